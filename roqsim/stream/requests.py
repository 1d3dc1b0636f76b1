"""What a client can ask. Points and vectors are in the world, and paths are the server's."""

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
    """`size` is a box's extents, a radius, a radius and a height, or a plane's height.

    For a height map it is the centre x and y, the extent x and y, and the scale and offset that
    turn a pixel into metres. A height map, a mesh and an articulated system need a `file`.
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
    """It must be the only request of its update."""

    path: str


@dataclass(frozen=True)
class Pause:
    pass


@dataclass(frozen=True)
class Resume:
    """Steps that are still queued are dropped."""


@dataclass(frozen=True)
class Step:
    """The steps are queued, so the reply may come before the last of them."""

    count: int = 1


@dataclass(frozen=True)
class Force:
    """`per_kg` times the body's mass, for 0.12 simulated seconds."""

    tag: int
    body: int
    point: Vec3
    per_kg: Vec3


@dataclass(frozen=True)
class Torque:
    """In N m, for 0.12 simulated seconds."""

    tag: int
    body: int
    torque: Vec3


@dataclass(frozen=True)
class SetPose:
    """For a single body."""

    tag: int
    pose: Pose


@dataclass(frozen=True)
class SetCoordinates:
    """For an articulated system, in the order of its Detail."""

    tag: int
    coordinates: tuple[float, ...]


Control = Pause | Resume | Step | Force | Torque | SetPose | SetCoordinates
Request = Spawn | AttachWire | Drag | Remove | SaveWorld | Control


class SensorImage(NamedTuple):
    """A manual camera's picture, top row first: rows x columns of metres, or x 4 bytes of BGRA."""

    tag: int
    name: str
    pixels: NDArray[np.uint8] | NDArray[np.float32]
