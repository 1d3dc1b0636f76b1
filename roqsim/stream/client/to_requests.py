"""Turns the simulator's commands into requests, checked against the mirrored scene."""

from collections.abc import Callable
from pathlib import PurePosixPath
from urllib.parse import unquote

from roqsim.core import commands
from roqsim.core.commands import Body, Change
from roqsim.errors import InputError, NotFoundError
from roqsim.errors.refusals import (
    InvalidPoseError,
    MissingFileError,
    NameTakenError,
    UnsupportedError,
    UnsupportedFormatError,
)
from roqsim.geometry import Pose, Twist, checked_pose, quat, vec3
from roqsim.inputs.resources import Resolver
from roqsim.inputs.suffixes import MODEL_SUFFIXES
from roqsim.stream import requests
from roqsim.stream.mirror.mirror import Mirror
from roqsim.stream.protocol.appearance import as_text
from roqsim.stream.protocol.frame import Detail, Kind
from roqsim.stream.requests import BodyType, Request, SpawnKind

_BODY_TYPES = {
    None: BodyType.DYNAMIC,
    "physics": BodyType.DYNAMIC,
    "driven": BodyType.KINEMATIC,
    "static": BodyType.STATIC,
}
_SPAWN_KINDS = {
    **dict.fromkeys((".urdf", ".xml"), SpawnKind.ARTICULATED),
    **dict.fromkeys((".obj", ".stl", ".dae"), SpawnKind.MESH),
}
_WORLD_NAMES = ("", "world", "map")


class RequestBuilder:
    """`inspect` fetches an object's detail from the server, and updates the mirror."""

    def __init__(self, mirror: Mirror, inspect: Callable[[str], Detail | None]) -> None:
        self._mirror = mirror
        self._inspect = inspect

    def state(self, name: str) -> tuple[Pose, Twist]:
        """The pose and twist of an entity, or of the world frame."""
        if name in _WORLD_NAMES and name not in self._mirror.tags:
            return Pose(), Twist()
        detail, mirror = self._inspect(name), self._mirror
        shown = mirror.state.body_pose(mirror.root(name))
        return (detail.pose or shown, detail.twist) if detail else (shown, Twist())

    def request(self, change: Change | commands.SetEntityState) -> Request:
        """Raises InputError. The caller handles DragWire, which is more than one request."""
        match change:
            case commands.Spawn():
                return self._spawn(change)
            case commands.SpawnShape(shape, size, name, pose, twist, mass, motion, color, file):
                kind, body_type = SpawnKind[shape.upper()], _BODY_TYPES[motion]
                pose, look = checked_pose(pose), as_text(color)
                return requests.Spawn(
                    kind, name, size[:6], mass, pose, twist, body_type, look, file
                )
            case commands.Delete(name):
                return requests.Remove(self._mirror.find(name).tag)
            case commands.SaveWorld(path):
                return requests.SaveWorld(path)
            case commands.ApplyForce(body, point, per_kg):
                return requests.Force(self._tag(body), body.number, point, per_kg)
            case commands.ApplyTorque(body, torque):
                return requests.Torque(self._tag(body), body.number, torque)
            case commands.AttachWire(Body() as body, point):
                return requests.AttachWire(self._tag(body), body.number, point)
            case commands.AttachWire():
                return requests.AttachWire(0, 0, change.point)  # No object has the tag 0.
            case commands.SetPose(Body(name, 0), pose):
                return self._place(name, checked_pose(pose))
            case commands.SetPose():
                raise InputError("only an object's root can be given a pose")
            case commands.SetCoordinates(root, values):
                detail = self._inspect(root.entity)
                count = len(detail.coordinates) if detail else 0
                if len(values) != count:
                    raise InputError(f"{root.entity!r} has {count} coordinates, not {len(values)}")
                if detail and detail.floating and not detail.articulated:
                    pose = Pose(vec3(values[:3]), quat(values[3:7]))
                    return self._place(root.entity, checked_pose(pose))
                return requests.SetCoordinates(self._tag(root), tuple(values))
            case commands.SetEntityState(name, pose, twist, frame, accelerating):
                if twist not in (None, Twist()) or accelerating:
                    raise UnsupportedError("the stream can set a pose, but no velocity")
                if pose is None:
                    return self._place(name, self.state(name)[0])
                return self._place(name, self.state(frame)[0] @ checked_pose(pose))
        raise UnsupportedError(f"the stream has no request for {type(change).__name__}")

    def _tag(self, body: Body) -> int:
        self._mirror.root(body.entity)
        return self._mirror.tags[body.entity]

    def _place(self, name: str, pose: Pose) -> Request:
        tag = self._tag(Body(name))
        if self._mirror.find(name).kind is not Kind.ARTICULATED:
            return requests.SetPose(tag, pose)
        detail = self._inspect(name)
        if not (detail and detail.floating):
            raise UnsupportedError(f"{name!r} has a fixed base, which the stream cannot move")
        return requests.SetCoordinates(
            tag, pose.position + pose.orientation + detail.coordinates[7:]
        )

    def _spawn(self, spawn: commands.Spawn) -> Request:
        if spawn.text or spawn.namespace:
            raise UnsupportedError("a spawn over TCP needs a file on the server, and no namespace")
        if not spawn.model:
            raise MissingFileError("give a model, or a file that the server can read")
        if spawn.name in self._mirror.tags and not spawn.allow_renaming:
            raise NameTakenError(f"an entity named {spawn.name!r} exists; allow renaming")
        file = spawn.model
        if file.startswith("file://"):
            file = unquote(file.removeprefix("file://").removeprefix("localhost"))
        elif not PurePosixPath(file).suffix:  # A bare name needs the same install on the server.
            file = str(Resolver().find(file, "model", MODEL_SUFFIXES).absolute())
        if (kind := _SPAWN_KINDS.get(PurePosixPath(file).suffix.lower())) is None:
            raise UnsupportedFormatError(
                f"the stream spawns {', '.join(_SPAWN_KINDS)}, not {file!r}"
            )
        try:
            pose = self.state(spawn.frame)[0] @ checked_pose(spawn.pose or Pose())
        except NotFoundError as error:
            raise InvalidPoseError(f"the pose's frame is unknown: {error}") from None
        body_type = _BODY_TYPES[spawn.motion]
        return requests.Spawn(kind, spawn.name, (), 1.0, pose, spawn.twist, body_type, "", file)
