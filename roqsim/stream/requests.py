"""What a client can request. Points and vectors are in world coordinates; paths are on the server."""

import enum
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from roqsim.geometry import Pose, Twist, Vec3


class SpawnKind(enum.IntEnum):
    BOX = 0
    SPHERE = 1
    CYLINDER = 2
    CAPSULE = 3
    HEIGHT_MAP = 4
    MESH = 5
    PLANE = 6
    ARTICULATED = 7


class BodyType(enum.IntEnum):
    DYNAMIC = 0
    KINEMATIC = 1
    STATIC = 2


@dataclass(frozen=True)
class Spawn:
    """Add an object. A height map, a mesh and an articulated system need a `file`.

    `size` is a box's extents, a radius, a radius and a height, or a plane's height. For a height map
    it is the centre x and y, the extent x and y, and the scale and offset from a pixel to metres.
    """

    kind: SpawnKind
    name: str = ""
    size: tuple[float, ...] = ()
    mass: float = 1.0
    pose: Pose = Pose()
    twist: Twist = Twist()
    body_type: BodyType = BodyType.DYNAMIC
    appearance: str = ""
    file: str = ""


@dataclass(frozen=True)
class AttachWire:
    tag: int
    body: int
    point: Vec3


@dataclass(frozen=True)
class Drag:
    """Pull the wire, with a `stiffness` in N/m per kg, until an update comes without a Drag."""

    stiffness: float
    target: Vec3


@dataclass(frozen=True)
class Remove:
    tag: int


@dataclass(frozen=True)
class SaveWorld:
    """Save the world as MJCF. This must be the only request of its update."""

    path: str


@dataclass(frozen=True)
class Pause:
    pass


@dataclass(frozen=True)
class Resume:
    """Play the simulation, and drop the steps that are still queued."""


@dataclass(frozen=True)
class Step:
    """Pause, and queue `count` steps. The reply may come before the last of them."""

    count: int = 1


@dataclass(frozen=True)
class Force:
    """Push a body at `point` with `per_kg` times its mass, for 0.12 simulated seconds."""

    tag: int
    body: int
    point: Vec3
    per_kg: Vec3


@dataclass(frozen=True)
class Torque:
    """Turn a body with `torque` in N m, for 0.12 simulated seconds."""

    tag: int
    body: int
    torque: Vec3


@dataclass(frozen=True)
class SetPose:
    """Place an object that is a single body."""

    tag: int
    pose: Pose


@dataclass(frozen=True)
class SetCoordinates:
    """Set the joints of an articulated system, in the order of its Detail's coordinates."""

    tag: int
    coordinates: tuple[float, ...]


Control = Pause | Resume | Step | Force | Torque | SetPose | SetCoordinates
Request = Spawn | AttachWire | Drag | Remove | SaveWorld | Control


class SensorImage(NamedTuple):
    """A manual camera's image, top row first: depths in metres, or 4 bytes of BGRA for each pixel."""

    tag: int
    name: str
    pixels: NDArray[np.uint8] | NDArray[np.float32]
