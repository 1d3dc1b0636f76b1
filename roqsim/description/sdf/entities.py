"""One top-level model as entities: each is a tree of links, and has a description of its own.

Everything that is static or is joined to the world makes one entity. Each other set of links that
joints connect makes a further one, unless it overlaps with another.
"""

import functools
import math
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from typing import NamedTuple

from roqsim.core.plan import ORIGIN_LINK
from roqsim.description import ros2_control, topology
from roqsim.description.gazebo import drives, force_sensors, sensors
from roqsim.description.gazebo.control import read_control
from roqsim.description.gazebo.links import check_friction_frames
from roqsim.description.gazebo.plugins import Plugins
from roqsim.description.gazebo.topics import read_topics
from roqsim.description.model import Description, Joint, Link, Shape, bounds, unused
from roqsim.description.sdf import parts
from roqsim.description.sdf.files import Files
from roqsim.description.sdf.frames import Frame, Frames
from roqsim.description.sdf.joints import Connection, read_connection, read_joints
from roqsim.description.sdf.lights import read_light
from roqsim.description.sdf.links import read_link
from roqsim.description.sdf.models import Model
from roqsim.description.sdf.state import State
from roqsim.description.tags import Tag
from roqsim.errors.refusals import ModelError
from roqsim.geometry import IDENTITY, Pose

_UNMOVED = 0.01  # A hinge that was saved this near to its place in the file is still there, m.
_PLANE_THICKNESS = 0.001
_SAVED_PRECISION = 1e-4  # Gazebo Classic saves six digits.


class Entity(NamedTuple):
    """`pose` is that of the description's root link."""

    name: str
    pose: Pose
    description: Description


class Splitter:
    """`outer` are the joints of the world that belong to this model."""

    def __init__(
        self, model: Model, outer: Sequence[Connection], frames: Frames, state: State, files: Files
    ) -> None:
        self._model, self._frames, self._state, self._files = model, frames, state, files
        own = [f for part in model.tree() for f in frames.names(part).values() if f.model is part]
        self._links = [frame for frame in own if frame.kind == "link"]
        topology.check_size(model.name, links=len(self._links))
        self._joints_at: dict[Frame | None, list[Connection]] = defaultdict(list)
        connections = list(outer)
        for part in model.tree():
            for tag in part.tag.all("joint"):
                with files.at(tag):
                    connections.append(read_connection(Frame(part, tag), frames))
        self._static = parts.static_links(self._links, connections)
        for connection in connections:
            self._joints_at[connection.parent].append(connection)
            self._joints_at[connection.child].append(connection)
        for frame in own:  # A frame that nothing uses is still checked.
            if frame.kind == "frame":
                frames.pose(frame), frames.link(frame)
        self._names = _names(self._links, model) | _names([c.joint for c in connections], model)
        self._placed: set[Frame] = set()
        self._used: set[Connection] = set()
        self._origin = frames.pose(Frame(model))
        self._pose = state.pose(Frame(model)) or self._origin
        self._link = functools.cache(self._read_link)

    def entities(self) -> list[Entity]:
        """The first has the model's name and frame. It is the one with the canonical link."""
        canonical, found = self._frames.link(Frame(self._model)), []
        if self._static or self._joints_at[None]:
            self._pose = self._saved_mount(canonical) or self._pose
            fixed = [link for link in self._links if link in self._static]
            found.append(self._entity(fixed, canonical, anchored=True))
        free: dict[Frame, set[Frame]] = {}
        seen = set(self._placed)
        for link in filter(None, (canonical, *self._links)):
            if link not in seen:
                members = parts.joined(link, self._joints_at)
                free[parts.root_above(link, self._joints_at)] = members
                seen.update(members)
        boxes = {root: self._box(links) if len(free) > 1 else None for root, links in free.items()}
        for roots in parts.clusters(boxes):
            if sum(boxes[root] is not None for root in roots) > 1:
                note = "links that overlap and that no joint connects are fixed to each other"
                self._files.warn(self._model.tag, note)
            found.append(self._entity(roots, canonical, anchored=False))
        return sorted(found, key=lambda entity: entity.name != self._model.name)

    def _read_link(self, link: Frame) -> Link:
        scale = self._state.scale(link.model)
        read = read_link(link, self._names[link], scale, self._frames, self._files)
        if link not in self._static:
            for shape in (*read.collisions, *read.visuals):
                _make_movable(shape)
        return read

    def _box(self, links: set[Frame]) -> parts.Box | None:
        shapes = [
            (self._frames.pose(k), shape) for k in links for shape in self._link(k).collisions
        ]
        return bounds(shapes) if shapes else None

    def _saved_origin(self, link: Frame) -> Pose | None:
        """The pose of the model that puts a link, with all joints at zero, where it was saved.

        As in Gazebo Classic, that wins over the model's own saved pose.
        """
        if not (saved := self._state.pose(link)):
            return None
        implied = saved @ self._origin.relative_to(self._frames.pose(link))
        shift, (_, *turn) = implied.relative_to(self._pose)
        return implied if max(map(abs, (*shift, *turn))) > _SAVED_PRECISION else self._pose

    def _saved_mount(self, canonical: Frame | None) -> Pose | None:
        """Where the fixed part was saved. A model's own saved pose moves with its canonical link."""
        if self._static:
            return (
                self._saved_origin(canonical) if canonical and canonical in self._static else None
            )
        joint, kind, parent, child = self._joints_at[None][0]
        saved = self._saved_origin(child or parent or joint)
        if kind == "fixed" or not saved:
            return saved
        at = self._frames.pose(joint)
        shift = math.dist((saved @ at.relative_to(self._origin)).position, at.position)
        return self._origin if kind == "prismatic" or shift < _UNMOVED else None

    def _entity(self, fixed: list[Frame], canonical: Frame | None, *, anchored: bool) -> Entity:
        """`fixed` are the links that are fixed to the entity's frame."""
        description = Description(self._model.name, {}, {}, anchored=anchored, explicit=True)
        origin = Link(unused(ORIGIN_LINK, set(self._names.values())))
        description.links[origin.name] = origin
        members = self._grow(description, fixed, origin.name, from_world=anchored)
        frame, name = self._origin, self._model.name
        pose = self._pose if anchored else self._saved_origin(fixed[0]) or self._pose
        if canonical not in members:
            name = f"{name}::{self._names[members[0]]}"
            if not anchored:
                frame = self._frames.pose(members[0])
                pose @= frame.relative_to(self._origin)
        for link in fixed:
            saved = (
                None if link == (canonical if anchored else fixed[0]) else self._state.pose(link)
            )
            offset = (
                saved.relative_to(pose) if saved else self._frames.pose(link).relative_to(frame)
            )
            child = self._names[link]
            joint = Joint(
                unused(f"{child}_fixed", set(description.joints)),
                "fixed",
                origin.name,
                child,
                offset,
            )
            description.joints[joint.name] = joint
        _remove_origin(description, origin.name)
        self._order(description)
        self._read_devices(description, members, frame)
        if self._model.version < (1, 8):
            _bound_upright_planes(description, pose)
        return Entity(name, pose, description)

    def _grow(
        self, description: Description, fixed: list[Frame], origin: str, *, from_world: bool
    ) -> list[Frame]:
        """Add `fixed`, and every link that joints lead to. Returns them all."""
        members: list[Frame] = []
        pending: deque[Frame | None] = deque([None] if from_world else [])

        def add(link: Frame) -> None:
            self._placed.add(link)
            members.append(link)
            pending.append(link)
            description.links[self._names[link]] = self._link(link)

        for link in fixed:
            add(link)
        while pending:
            near = pending.popleft()
            for connection in self._joints_at[near]:
                far = connection.parent if connection.child == near else connection.child
                if connection in self._used or not connection.joint.tag:
                    continue
                self._used.add(connection)
                if all(end is None or end in self._static for end in (near, far)):
                    connection.joint.tag.note_all()
                    continue
                closes = far is None or far in self._placed
                if far and not closes:
                    add(far)
                with self._files.at(connection.joint.tag):
                    self._connect(description, connection, near, far, origin, closes=closes)
        return members

    def _connect(
        self,
        description: Description,
        connection: Connection,
        near: Frame | None,
        far: Frame | None,
        origin: str,
        *,
        closes: bool,
    ) -> None:
        start, end = (self._frames.pose(link) if link else self._origin for link in (near, far))
        name, reverse = self._names[connection.joint], far == connection.parent
        joints = read_joints(connection, name, end, self._frames, reverse=reverse)
        first, last = joints[0], joints[-1]
        first.parent, last.child = (self._names[link] if link else origin for link in (near, far))
        first.pose = end.relative_to(start)
        if closes:
            if len(joints) > 1 or first.kind == "prismatic" or first.limits or first.mimic:
                raise ModelError(
                    f"the joint {name!r} closes a loop of links, which only a fixed, a ball or an "
                    "unlimited revolute joint can do"
                )
            description.loops.append(first)
            return
        if first is not last:  # Two axes are two joints, with a link between them.
            first.child = last.parent = unused(f"{name}_cross", set(self._names.values()))
            description.links[first.child] = Link(first.child)
        else:
            saved = [self._state.pose(link) if link else self._pose for link in (near, far)]
            ends = (saved[0], saved[1]) if saved[0] and saved[1] else None
            first.initial = self._state.position(connection.joint, first, ends) or first.initial
        description.joints |= {joint.name: joint for joint in joints}

    def _order(self, description: Description) -> None:
        links = description.links.values()
        topology.check_size(
            self._model.name,
            moving_joints=sum(joint.kind != "fixed" for joint in description.joints.values()),
            shapes=sum(len(link.collisions) + len(link.visuals) for link in links),
        )
        for link in links:
            check_friction_frames(link, description)
        root, description.joints = topology.tree(list(description.links), description.joints)
        order = (root, *(joint.child for joint in description.joints.values()))
        description.links = {name: description.links[name] for name in order}
        for joint in description.joints.values():
            if joint.mimic:
                joint.mimic = joint.mimic._replace(
                    leader=description.joint_name(joint.mimic.leader)
                )
        topology.resolve_mimics(description.joints)

    def _read_devices(self, description: Description, members: list[Frame], frame: Pose) -> None:
        """A model's plugins and lights go with its canonical link."""
        frames, plugins, root = self._frames, Plugins(), next(iter(description.links.values()))
        for link in members:
            if link.tag and link.tag.first("sensor"):
                with self._files.at(link.tag.first("sensor")):
                    place = functools.partial(self._sensor_pose, link)
                    sensors.read_sensors(link.tag.loosely(), self._names[link], description, place)
        for connection in dict.fromkeys(c for link in members for c in self._joints_at[link]):
            self._read_joint_sensors(description, connection)
        for part in self._model.tree():
            if frames.link(Frame(part)) in members:
                for tag in (part.tag.loosely(), part.include.loosely()):
                    plugins.add(tag)
                    ros2_control.read_interfaces(tag, description.joints)
                topology.resolve_mimics(description.joints)
                for tag in part.tag.all("light"):
                    with self._files.at(tag):
                        pose = frames.placed(part, tag, Frame(part)).relative_to(frame)
                        root.lights += filter(None, [read_light(tag, pose)])
        if not self._static.issuperset(members):  # A drive cannot move a static model.
            description.drive = drives.read_drive(plugins, description)
        sensors.read_model_sensors(plugins, description)
        own = [part for part in self._model.tree() if frames.link(Frame(part)) in members]
        read_control((t.loosely() for p in own for t in (p.tag, p.include)), plugins, description)
        plugins.read_commanded_joints(description.joints)
        places = [*members, *(c.joint for link in members for c in self._joints_at[link])]
        holders = {self._names[place]: place.tag.element for place in places if place.tag}
        blocks = (tag.element for part in own for tag in (part.tag, part.include))
        read_topics(description, holders.items(), blocks)

    def _read_joint_sensors(self, description: Description, connection: Connection) -> None:
        """Those of a joint that closes a loop stay unread."""
        frame, _, parent, child = connection
        name, root = self._names[frame], next(iter(description.links))
        if not (frame.tag and frame.tag.first("sensor") and child) or child in self._static:
            return
        if any(loop.name == name for loop in description.loops):
            return
        pose, own = self._frames.pose(child), self._frames.pose(frame)
        above = self._frames.pose(parent) if parent else self._origin
        ends = self._names[parent] if parent else root, self._names[child]
        stated = Joint(name, "", *ends, pose.relative_to(above), anchor=own.relative_to(pose)[0])
        with self._files.at(frame.tag.first("sensor")):
            force_sensors.read_joint_sensors(
                frame.tag.loosely(),
                stated,
                description,
                lambda sensor: self._frames.placed(frame.model, sensor, frame).relative_to(pose),
            )

    def _sensor_pose(self, link: Frame, sensor: Tag) -> Pose:
        return self._frames.placed(link.model, sensor, link).relative_to(self._frames.pose(link))


def _names(frames: list[Frame], top: Model) -> dict[Frame, str]:
    """A frame keeps its own name if that is unique, and otherwise gets its models' names too."""
    counts = Counter(frame.tag.name for frame in frames if frame.tag)
    names, taken = {}, {"world"}
    for frame in frames:
        name = frame.tag.name if frame.tag else ""
        for model in parts.lineage(frame.model) if counts[name] > 1 else ():
            if model is top:
                break
            name = name if model.merged else f"{model.name}::{name}"
        names[frame] = unused(name, taken)
    return names


def _remove_origin(description: Description, origin: str) -> None:
    """Make a link that is fixed at the model's frame the root, in place of the added one."""
    joints = [joint for joint in description.joints.values() if joint.parent == origin]
    for joint in joints:
        offset = (*joint.pose.position, *joint.pose.orientation[1:])
        if joint.kind == "fixed" and max(map(abs, offset)) < 1e-12:
            del description.links[origin], description.joints[joint.name]
            for other in (*joints, *description.loops):
                other.parent = joint.child if other.parent == origin else other.parent
                other.child = joint.child if other.child == origin else other.child
            return


def _bound_upright_planes(description: Description, pose: Pose) -> None:
    """Worlds for Gazebo Classic hang pictures as planes. Without end, each would cut the world in two."""
    for name, at in description.rest_poses().items():
        link = description.links[name]
        for shape in (*link.collisions, *link.visuals):
            if shape.kind == "plane" and abs((pose @ at @ shape.pose).matrix[2, 2]) < 0.5:
                _make_movable(shape)


def _make_movable(shape: Shape) -> None:
    if shape.kind == "plane":
        shape.kind, shape.size = "box", (*shape.size[:2], _PLANE_THICKNESS / 2)
        shape.pose @= Pose((0.0, 0.0, -_PLANE_THICKNESS / 2), IDENTITY)
    elif shape.kind == "hfield":
        raise ModelError("a <heightmap> must be in a static model")
