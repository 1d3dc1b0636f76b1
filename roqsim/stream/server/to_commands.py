"""Turns a client's requests into commands, checked against the scene that the client last saw."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from roqsim.core import commands
from roqsim.core.commands import Body, RunState
from roqsim.core.plan import Motion
from roqsim.optics.imaging import Picture
from roqsim.physics.snapshot import Snapshot
from roqsim.stream import requests
from roqsim.stream.errors import ProtocolError
from roqsim.stream.protocol import sensor_notes
from roqsim.stream.protocol.appearance import as_color
from roqsim.stream.protocol.frame import Kind, Optics, SensorKind
from roqsim.stream.requests import BodyType, Request, SensorImage, SpawnKind
from roqsim.stream.server.describe import Solid

_MOTIONS: dict[BodyType, Motion] = {
    BodyType.DYNAMIC: "physics",
    BodyType.KINEMATIC: "driven",
    BodyType.STATIC: "static",
}

_log = logging.getLogger("roqsim")


def as_commands(batch: Sequence[Request], solids: Mapping[int, Solid]) -> Iterator[Any]:
    """The members of a Batch. Raises ProtocolError."""
    removed = set()
    for request in batch:
        match request:
            case requests.Spawn():
                yield _spawn(request)
            case requests.AttachWire(tag, index, point):
                yield commands.AttachWire(
                    _body(solids, tag, index) if tag in solids else None, point
                )
            case requests.Drag(stiffness, target):
                yield commands.DragWire(stiffness, target)
            case requests.Remove(tag) if tag in solids and tag not in removed:
                removed.add(tag)
                if entity := solids[tag].root.entity:
                    yield commands.Delete(entity)
                else:
                    _log.warning(
                        "%r cannot be removed: it is part of the scene's file", solids[tag].name
                    )
            case requests.SaveWorld(path):
                yield commands.SaveWorld(path)
            case requests.Pause():
                yield commands.SetRunState(RunState.PAUSED)
            case requests.Resume():
                yield commands.SetRunState(RunState.PLAYING)
            case requests.Step(count):
                yield commands.Step(count)
            case requests.Force(tag, index, point, per_kg):
                yield commands.ApplyForce(_body(solids, tag, index), point, per_kg)
            case requests.Torque(tag, index, torque):
                yield commands.ApplyTorque(_body(solids, tag, index), torque)
            case requests.SetPose(tag, pose):
                body = _body(solids, tag, 0)
                if solids[tag].kind is Kind.ARTICULATED:
                    raise ProtocolError(f"{solids[tag].name!r} takes coordinates, not a pose")
                yield commands.SetPose(body, pose)
            case requests.SetCoordinates(tag, coordinates):
                body = _body(solids, tag, 0)
                if solids[tag].kind is not Kind.ARTICULATED:
                    raise ProtocolError(f"{solids[tag].name!r} takes a pose, not coordinates")
                yield commands.SetCoordinates(body, coordinates)


def _body(solids: Mapping[int, Solid], tag: int, index: int) -> Body:
    if (solid := solids.get(tag)) is None:
        raise ProtocolError(f"no body has the tag {tag}")
    if not 0 <= index < (len(solid.bodies) if solid.kind is Kind.ARTICULATED else 1):
        raise ProtocolError(f"{solid.name!r} has no body {index}")
    return Body(solid.root.entity, solid.root.number + index)


def _spawn(request: requests.Spawn) -> commands.Spawn | commands.SpawnShape:
    if request.kind is SpawnKind.ARTICULATED:
        # DYNAMIC keeps the motion that the file implies, so that an arm's base stays fixed.
        motion = None if request.body_type is BodyType.DYNAMIC else _MOTIONS[request.body_type]
        return commands.Spawn(
            request.file,
            request.name,
            request.pose,
            allow_renaming=True,
            motion=motion,
            twist=request.twist,
        )
    shape: Any = request.kind.name.lower()
    return commands.SpawnShape(
        shape,
        request.size,
        request.name,
        request.pose,
        request.twist,
        request.mass,
        _MOTIONS[request.body_type],
        as_color(request.appearance),
        request.file,
    )


def as_pictures(
    images: Sequence[SensorImage], solids: Mapping[int, Solid], snapshot: Snapshot
) -> list[commands.SupplyPicture]:
    """Raises ProtocolError unless every image fits a manual camera."""
    pictures: dict[str, Picture] = {}
    for tag, name, pixels in images:
        carried = solids[tag].sensors if tag in solids else ()
        name = sensor_notes.split(name)[0]
        mounted = next((m for m in carried if m.sensor.name == name and m.sensor.manual), None)
        if mounted is None or not isinstance(optics := mounted.sensor.spec, Optics):
            raise ProtocolError(f"object {tag} has no manual camera named {name!r}")
        color = mounted.sensor.kind is SensorKind.RGB
        if pixels.shape != (optics.height, optics.width, *([4] if color else [])):
            kind, size = mounted.sensor.kind.name, f"{optics.width} x {optics.height}"
            raise ProtocolError(f"{name!r} takes an image of type {kind} and {size} pixels")
        picture = pictures.setdefault(mounted.address, Picture.empty())
        if color:
            picture.color = np.ascontiguousarray(pixels[..., 2::-1], np.uint8)
        else:
            picture.depth = np.asarray(pixels, np.float32)
    return [commands.SupplyPicture(camera, snapshot, shot) for camera, shot in pictures.items()]
