"""Reading a whole SDF file: a world with all that is in it, or one model."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from roqsim.description.gazebo.plugins import kind
from roqsim.description.mesh_formats.patches import Rgba
from roqsim.description.model import Description, Light
from roqsim.description.sdf.actors import Script, read_script
from roqsim.description.sdf.entities import Splitter
from roqsim.description.sdf.files import Files, LimitError
from roqsim.description.sdf.frames import Frame, Frames
from roqsim.description.sdf.joints import Connection, read_connection
from roqsim.description.sdf.lights import read_light
from roqsim.description.sdf.location import read_location
from roqsim.description.sdf.models import Model, read_tree
from roqsim.description.sdf.state import State
from roqsim.description.tags import Tag, color_of, pose_value
from roqsim.errors import Origin, Problem, WorldError
from roqsim.errors.refusals import ModelError, UnknownElementError
from roqsim.geometry import Pose, Vec3, vec3
from roqsim.inputs.resources import Resolver
from roqsim.physics.earth import Location

# The plugins of a world whose work the simulator does anyway.
_BUILT_IN_SYSTEMS = re.compile(
    r"(physics|usercommands|scenebroadcaster|sensors|imu|contact)(system)?(so)?$"
    r"|(navsat|magnetometer|forcetorque)(system)?(so)?$"
    r"|gazeboros(state|init|factory|properties)"
)


class Member(NamedTuple):
    """An entity of the file.

    It has a `description`, or the path of an included `urdf`. With neither, it is an actor with a
    skin, which is shown as a person. `script` is an actor's trajectory.
    """

    name: str
    pose: Pose
    origin: Origin
    description: Description | None = None
    urdf: Path | None = None
    script: Script | None = None
    static: bool = False


@dataclass
class Sdf:
    """`problems` are the errors of the parts that were left out. `unread` names what has no effect."""

    is_world: bool
    members: list[Member] = field(default_factory=list)
    lights: list[Light] = field(default_factory=list)
    gravity: Vec3 | None = None
    location: Location | None = None
    magnetic_field: Vec3 | None = None
    ambient: Rgba | None = None
    background: Rgba | None = None
    problems: list[Problem] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)


def read_sdf(
    source: Path | str, resolver: Resolver, xacro_args: Mapping[str, object], name: str = ""
) -> Sdf:
    """`source` is a file, or the text of one that messages call `name`. Raises InputError."""
    files, seen = Files(xacro_args), (source.resolve(),) if isinstance(source, Path) else ()
    if isinstance(source, Path):
        resolver = resolver.at(source.parent)
    resolver = resolver.near(resolver.base)
    root = files.read(source, resolver) if isinstance(source, Path) else files.parse(source, name)
    try:
        top = read_tree(root, files, resolver, seen)
        sdf = _Reader(top, files).read()
    except LimitError as error:
        raise WorldError(Problem("inputs", files.origin(root), str(error), error)) from None
    sdf.problems, sdf.warnings = files.problems, list(files.warnings)
    sdf.unread = [] if files.problems else files.unread()
    return sdf


class _Reader:
    def __init__(self, top: Model, files: Files) -> None:
        self._top, self._files = top, files
        self._frames, self._state = Frames(files), State(top, files)
        plugins = [kind(plugin) for plugin in top.tag.all("plugin")]
        self._for_gz = top.version >= (1, 8) or any(name.endswith("system") for name in plugins)

    def read(self) -> Sdf:
        top, files = self._top, self._files
        sdf = Sdf(top.kind == "world")
        if not sdf.is_world:
            with files.collecting(top.tag):
                if top.kind == "light":
                    top.tag.note_all()
                    return sdf
                pose = pose_value(top.tag.first("pose"))
                for member in self._members(top, []):
                    sdf.members.append(member._replace(pose=pose @ member.pose))
            return sdf
        with files.at(top.tag):
            self._read_settings(top.tag, sdf)
        joints = self._world_joints()
        for model in top.members():
            if model.name in self._state.deleted:
                model.tag.note_all()
                continue
            with files.collecting(model.place):
                if model.kind == "light":
                    self._add_light(sdf, model.name, model.tag, self._frames.pose(Frame(model)))
                else:
                    sdf.members += self._members(model, joints[model])
        for tag in top.tag.all("light", "state/insertions/light"):
            with files.collecting(tag):
                self._add_light(sdf, tag.name, tag, self._frames.placed(top, tag, Frame(top)))
        for tag in top.tag.all("frame"):
            with files.collecting(tag):
                self._frames.pose(self._frames.find(top, tag.name))
        for tag in top.tag.all("population"):
            with files.collecting(tag):
                raise UnknownElementError(
                    "<population> is not supported; list its models one by one"
                )
        return sdf

    def _read_settings(self, world: Tag, sdf: Sdf) -> None:
        gravity = world.vector(3, "gravity", "physics/gravity")
        sdf.gravity = vec3(gravity) if gravity else None
        magnetic = world.vector(3, "magnetic_field", "physics/magnetic_field")
        sdf.magnetic_field = vec3(magnetic) if magnetic else None
        if place := world.first("spherical_coordinates"):
            sdf.location = read_location(place, self._files, for_gz=self._for_gz)
        ambient, background = (world.text(f"scene/{name}") for name in ("ambient", "background"))
        sdf.ambient = color_of(ambient, "<ambient>") if ambient else None
        if background and not world.first("scene/sky"):
            sdf.background = color_of(background, "<background>")
        for tag in world.all("physics", "scene", "plugin"):
            if tag.element.tag != "plugin" or _BUILT_IN_SYSTEMS.search(kind(tag)):
                tag.note_all()

    def _add_light(self, sdf: Sdf, name: str, tag: Tag, pose: Pose) -> None:
        if light := read_light(tag, self._state.light_pose(name) or pose):
            sdf.lights += [] if name in self._state.deleted else [light]

    def _world_joints(self) -> dict[Model, list[Connection]]:
        """By the top-level model that each one fixes to the world."""
        joints, members = defaultdict(list), list(self._top.members())
        for tag in self._top.tag.all("joint"):
            with self._files.collecting(tag):
                connection = read_connection(Frame(self._top, tag), self._frames)
                ends = {end.model for end in (connection.parent, connection.child) if end}
                owners = [model for model in members if not ends.isdisjoint(model.tree())]
                if len(owners) != 1:
                    raise ModelError(
                        "a joint between two models is not supported; nest them in one"
                    )
                joints[owners[0]].append(connection)
        return joints

    def _members(self, model: Model, joints: list[Connection]) -> Iterator[Member]:
        origin, files = self._files.origin(model.place), self._files
        pose = self._state.pose(Frame(model)) or self._frames.pose(Frame(model))
        if model.urdf:
            yield Member(model.name, pose, origin, urdf=model.urdf, static=model.static)
            return
        script = None
        if model.kind == "actor":
            # gz takes a trajectory as relative to the actor's pose, and Gazebo Classic as absolute.
            frame = self._frames.pose(Frame(model)) if self._for_gz else Pose()
            script = read_script(model.tag, frame, files)
            pose = script.waypoints[0][1] if script else pose
            if model.tag.first("skin"):
                for tag in model.tag.all("skin", "animation", "link"):
                    tag.note_all()
                yield Member(model.name, pose, origin, script=script)
                return
        for name, at, description in Splitter(
            model, joints, self._frames, self._state, files
        ).entities():
            yield Member(name, pose if script else at, origin, description, script=script)
