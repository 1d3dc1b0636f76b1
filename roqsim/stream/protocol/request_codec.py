"""Encodes and decodes a client's frames. Decoding does every check that does not need the scene."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from roqsim.geometry import Pose, Twist, Vec3, quat, vec3
from roqsim.stream import requests
from roqsim.stream.errors import ProtocolError
from roqsim.stream.protocol import profile as wire
from roqsim.stream.protocol.binary import Reader, Writer
from roqsim.stream.protocol.frame import SensorKind
from roqsim.stream.protocol.profile import WireProfile
from roqsim.stream.requests import BodyType, Request, SensorImage, SpawnKind

_UPDATE, _SENSOR_UPDATE = 0, 1
_SAVE, _COORDINATES = 11, 106
# The code and the layout of each request that has a fixed size. Its fields are packed in order.
_FIXED_SIZE: dict[type[Any], tuple[int, str]] = {
    requests.AttachWire: (8, "<Ii3d"),
    requests.Drag: (9, "<f3d"),
    requests.Remove: (10, "<I"),
    requests.Pause: (100, "<"),
    requests.Resume: (101, "<"),
    requests.Step: (102, wire.STEP_LAYOUT),
    requests.Force: (103, wire.FORCE_LAYOUT),
    requests.Torque: (104, wire.TORQUE_LAYOUT),
    requests.SetPose: (105, wire.POSE_LAYOUT),
}
_BY_CODE = {code: (kind, layout) for kind, (code, layout) in _FIXED_SIZE.items()}

# The indices in a spawn's size that must be above zero.
_DIMENSIONS = {
    SpawnKind.BOX: (0, 1, 2),
    SpawnKind.SPHERE: (0,),
    SpawnKind.CYLINDER: (0, 1),
    SpawnKind.CAPSULE: (0,),
    SpawnKind.HEIGHT_MAP: (2, 3),
}
_WEIGHTLESS = (SpawnKind.HEIGHT_MAP, SpawnKind.PLANE, SpawnKind.ARTICULATED)
_FILES = {SpawnKind.HEIGHT_MAP: (".png",), SpawnKind.ARTICULATED: (".urdf", ".xml")}


class Update(NamedTuple):
    features: int
    selected: int = 0
    requests: tuple[Request, ...] = ()


class SensorUpdate(NamedTuple):
    features: int
    images: tuple[SensorImage, ...] = ()


def encode(message: Update | SensorUpdate, profile: WireProfile) -> bytes:
    out = Writer()
    out.pack("<iQ", profile.version, message.features)
    if isinstance(message, Update):
        out.pack("<iIi", _UPDATE, message.selected, len(message.requests))
        for request in message.requests:
            _write_request(out, request)
    else:
        out.pack("<i", _SENSOR_UPDATE)
        out.pack(wire.SENSOR_UPDATE_LAYOUT, len(message.images))
        for tag, name, pixels in message.images:
            color = pixels.ndim == 3
            out.pack("<Ii", tag, SensorKind.RGB if color else SensorKind.DEPTH)
            out.text(name)
            out.pack("<ii", pixels.shape[1], pixels.shape[0])
            out.block("u1" if color else "<f4", pixels)
    return bytes(out)


def _write_request(out: Writer, request: Request) -> None:
    match request:
        case requests.Spawn(kind, name, size, mass, (position, turn), (linear, angular)):
            out.pack("<i", kind)
            out.text(name)
            out.text(request.appearance)
            out.pack("<7f", mass, *size, *[0.0] * (6 - len(size)))
            out.pack("<13fi", *position, *linear, *angular, *turn, request.body_type)
            out.text(request.file)
        case requests.SaveWorld(path):
            out.pack("<i", _SAVE)
            out.text(path)
        case requests.SetCoordinates(tag, coordinates):
            out.pack("<i", _COORDINATES)
            out.pack(wire.COORDINATES_LAYOUT, tag)
            out.pack(f"<i{len(coordinates)}f", len(coordinates), *coordinates)
        case _ if type(request) in _FIXED_SIZE:
            code, layout = _FIXED_SIZE[type(request)]
            out.pack("<i", code)
            out.pack(layout, *_flattened(vars(request).values()))
        case _:
            raise ProtocolError(f"{request!r} is not a request")


def _flattened(values: Iterable[Any]) -> Iterator[Any]:
    for value in values:
        yield from _flattened(value) if isinstance(value, tuple | list | np.ndarray) else (value,)


def decode(payload: bytes, profile: WireProfile) -> Update | SensorUpdate:
    """Raises ProtocolError."""
    reader = Reader(payload)
    features = reader.header(profile, offer=True)
    message: Update | SensorUpdate
    if (kind := reader.integer("message type")) == _UPDATE:
        message = _read_update(reader, features, wire.has(features, profile.sim_control))
    elif kind == _SENSOR_UPDATE:
        count = reader.count("image", wire.MAX_REQUESTS)
        message = SensorUpdate(features, tuple(_read_image(reader) for _ in range(count)))
    else:
        raise reader.error(f"message type {kind} is unknown")
    reader.finish()
    return message


def _read_update(reader: Reader, features: int, may_control: bool) -> Update:
    (selected,) = reader.unpack("<I", "selected tag")
    count = reader.count("request", wire.MAX_REQUESTS)
    batch = tuple(_read_request(reader) for _ in range(count))
    for request in batch:
        if isinstance(request, requests.Control) and not may_control:
            raise ProtocolError(f"{type(request).__name__} needs the sim control feature")
        if isinstance(request, requests.SaveWorld) and count > 1:
            raise ProtocolError("a world save must be alone in its frame")
    return Update(features, selected, batch)


def _read_request(reader: Reader) -> Request:
    code = reader.integer("request code")
    if 0 <= code < len(SpawnKind):
        return _read_spawn(reader, SpawnKind(code))
    if code == _SAVE:
        return requests.SaveWorld(reader.text("path"))
    if code == _COORDINATES:
        (tag,) = reader.unpack(wire.COORDINATES_LAYOUT, "a tag")
        values = reader.block("<f4", (reader.count("coordinate"),), "coordinates")
        return requests.SetCoordinates(tag, tuple(values.tolist()))
    if code not in _BY_CODE:
        raise reader.error(f"request code {code} is unknown")
    kind, layout = _BY_CODE[code]
    numbers = iter(reader.unpack(layout, f"a {kind.__name__} request"))
    request: Request = kind(*(_take_field(field.type, numbers) for field in fields(kind)))
    if isinstance(request, requests.Drag) and request.stiffness < 0:
        raise reader.error(f"a wire's stiffness cannot be {request.stiffness:g}")
    if isinstance(request, requests.Step) and not 1 <= request.count <= wire.MAX_STEPS:
        raise reader.error(f"a step count is from 1 to {wire.MAX_STEPS}, not {request.count}")
    return request


def _take_field(kind: object, numbers: Iterator[Any]) -> Any:
    if kind is Pose:
        return _pose(list(islice(numbers, 3)), list(islice(numbers, 4)))
    return vec3(islice(numbers, 3)) if kind is Vec3 else next(numbers)


def _read_spawn(reader: Reader, kind: SpawnKind) -> requests.Spawn:
    name, appearance = reader.text("name"), reader.text("appearance")
    mass, *size = reader.unpack("<7f", "a spawn's mass and size")
    state = reader.unpack("<13f", "a spawn's state")
    body_type, file = reader.code(BodyType, "body type"), reader.text("file")
    what = f"a spawned {kind.name.lower().replace('_', ' ')}"
    if mass <= 0 and kind not in _WEIGHTLESS:
        raise ProtocolError(f"{what} needs a mass above zero, not {mass:g}")
    negative_height = kind is SpawnKind.CAPSULE and size[1] < 0
    if negative_height or any(size[slot] <= 0 for slot in _DIMENSIONS.get(kind, ())):
        raise ProtocolError(f"{what} needs dimensions above zero, not {size}")
    if kind in _FILES and not file.lower().endswith(_FILES[kind]):
        raise ProtocolError(f"{what} needs a {' or '.join(_FILES[kind])} file, not {file!r}")
    if kind is SpawnKind.MESH and "." not in file.rpartition("/")[2]:
        raise ProtocolError(f"{what} needs a file with an extension, not {file!r}")
    pose, twist = _pose(state[:3], state[9:]), Twist(vec3(state[3:6]), vec3(state[6:9]))
    return requests.Spawn(kind, name, tuple(size), mass, pose, twist, body_type, appearance, file)


def _pose(position: Sequence[float], orientation: Sequence[float]) -> Pose:
    if abs(math.hypot(*orientation) - 1) > wire.QUATERNION_TOLERANCE:
        raise ProtocolError(f"the quaternion {tuple(orientation)} is not of unit length")
    return Pose(vec3(position), quat(orientation))


def _read_image(reader: Reader) -> SensorImage:
    (tag,) = reader.unpack("<I", "owner tag")
    kind, name = reader.code(SensorKind, "sensor type"), reader.text("sensor name")
    width, height = reader.unpack("<ii", "image size")
    check_image_size(width, height)
    if kind is SensorKind.RGB:
        return SensorImage(tag, name, reader.block("u1", (height, width, 4), "pixels"))
    if kind is SensorKind.DEPTH:
        return SensorImage(tag, name, reader.block("<f4", (height, width), "depths", raw=True))
    raise reader.error(f"a sensor of type {kind.name} takes no image")


def check_image_size(width: int, height: int) -> None:
    sides = min(width, height) >= 1 and max(width, height) <= wire.MAX_IMAGE_SIDE
    if not sides or width * height > wire.MAX_IMAGE_PIXELS:
        raise ProtocolError(
            f"a camera has 1 to {wire.MAX_IMAGE_SIDE} pixels a side and at most "
            f"{wire.MAX_IMAGE_PIXELS} in all, not {width} x {height}"
        )
