"""One top-level model as entities: each is a tree of links, and has a description of its own.

Everything that is static or is joined to the world makes one entity. Each other set of links that
joints connect makes a further one.
"""

import functools
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from roqsim.description import ros2_control, topology
from roqsim.description.gazebo import drives, sensors
from roqsim.description.gazebo.links import check_friction_frames
from roqsim.description.gazebo.plugins import Plugins
from roqsim.description.model import Description, Joint, Link, Shape, unused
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

# The root link that is added where no link of the file is at the model's own frame.
ORIGIN_LINK = "model_origin"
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
        self._static = {link for link in self._links if _is_static(link)}
        self._joints_at: dict[Frame | None, list[Connection]] = defaultdict(list)
        connections = list(outer)
        for part in model.tree():
            for tag in part.tag.all("joint"):
                with files.at(tag):
                    connections.append(read_connection(Frame(part, tag), frames))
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
        self._pose = self._start()

    def _start(self) -> Pose:
        """As in Gazebo Classic, the saved pose of the canonical link wins over that of its model."""
        pose = self._state.pose(Frame(self._model)) or self._origin
        link = self._frames.link(Frame(self._model))
        if not (link and (saved := self._state.pose(link))):
            return pose
        if self._joints_at[None] and link not in self._static:  # Its joints explain where it is.
            return pose
        implied = saved @ self._origin.relative_to(self._frames.pose(link))
        shift, (_, *turn) = implied.relative_to(pose)
        return implied if max(map(abs, (*shift, *turn))) > _SAVED_PRECISION else pose

    def entities(self) -> list[Entity]:
        """The first has the model's name and frame. It is the one with the canonical link."""
        canonical, found = self._frames.link(Frame(self._model)), []
        anchored = bool(self._static or self._joints_at[None])
        if anchored:
            found.append(self._entity(None, canonical))
        for link in filter(None, (canonical, *self._links)):
            if link not in self._placed:
                found.append(self._entity(self._root_above(link), canonical))
        return sorted(found, key=lambda entity: entity.name != self._model.name)

    def _root_above(self, link: Frame) -> Frame:
        seen = {link}
        while parent := next((c.parent for c in self._joints_at[link] if c.child == link), None):
            if parent in seen:
                break
            seen.add(link := parent)
        return link

    def _entity(self, root: Frame | None, canonical: Frame | None) -> Entity:
        """With no root, it is the part of the model that is fixed to the world."""
        description = Description(self._model.name, {}, {}, anchored=root is None, explicit=True)
        fixed = [link for link in self._links if link in self._static] if root is None else [root]
        origin = Link(unused(ORIGIN_LINK, set(self._names.values())))
        description.links[origin.name] = origin
        members = self._grow(description, fixed, origin.name, from_world=root is None)
        main = canonical in members
        frame, pose, name = self._origin, self._pose, self._model.name
        if not main:
            first = root or members[0]
            name = f"{name}::{self._names[first]}"
            if root:
                frame = self._frames.pose(root)
                pose = self._state.pose(root) or pose @ frame.relative_to(self._origin)
        for link in fixed:
            saved = self._state.pose(link) if root is None and link != canonical else None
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
            scale = self._state.scale(link.model)
            read = read_link(link, self._names[link], scale, self._frames, self._files)
            if link not in self._static:
                for shape in (*read.collisions, *read.visuals):
                    _make_movable(shape)
            description.links[read.name] = read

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
        for part in self._model.tree():
            if frames.link(Frame(part)) in members:
                for tag in (part.tag.loosely(), part.include.loosely()):
                    plugins.add(tag)
                    ros2_control.read_interfaces(tag, description.joints)
                for tag in part.tag.all("light"):
                    with self._files.at(tag):
                        pose = frames.placed(part, tag, Frame(part)).relative_to(frame)
                        root.lights += filter(None, [read_light(tag, pose)])
        if not self._static.issuperset(members):  # A drive cannot move a static model.
            description.drive = drives.read_drive(plugins, description)
        sensors.read_model_imus(plugins, description)
        plugins.read_commanded_joints(description.joints)

    def _sensor_pose(self, link: Frame, sensor: Tag) -> Pose:
        return self._frames.placed(link.model, sensor, link).relative_to(self._frames.pose(link))


def _is_static(link: Frame) -> bool:
    """No force moves a kinematic link, and only a plugin could."""
    return (
        bool(link.tag and link.tag.flag("kinematic"))
        or link.model.static
        or any(model.kind == "actor" for model in _lineage(link.model))
    )


def _lineage(model: Model | None) -> Iterable[Model]:
    while model:
        yield model
        model = model.parent


def _names(frames: list[Frame], top: Model) -> dict[Frame, str]:
    """A frame keeps its own name if that is unique, and otherwise gets its models' names too."""
    counts = Counter(frame.tag.name for frame in frames if frame.tag)
    names, taken = {}, {"world"}
    for frame in frames:
        name = frame.tag.name if frame.tag else ""
        for model in _lineage(frame.model) if counts[name] > 1 else ():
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
