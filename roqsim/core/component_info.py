"""What a component says about itself, so that nothing else needs to know its class or its name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from roqsim.errors import InputError
from roqsim.geometry import Vec3
from roqsim.optics.imaging import Picture, View
from roqsim.physics.snapshot import Snapshot
from roqsim.physics.state import Frame


class MotionLimits(NamedTuple):
    """The limits of a mobile base. Each has three magnitudes: forward, sideways and turning.

    They are in SI units and may be infinite. `allowed` returns what the limits leave of a commanded
    velocity, for a base whose axes limit each other. A base that cannot turn on the spot has a smallest
    `turning_radius`. One that `takes_steering_angle` reads that from a command, in place of a yaw rate.
    """

    speed: Vec3
    reverse: Vec3
    acceleration: Vec3
    deceleration: Vec3
    allowed: Callable[[Vec3], Vec3] | None = None
    turning_radius: float = 0.0
    takes_steering_angle: bool = False

    def limited(self, velocity: Vec3) -> Vec3:
        if self.allowed:
            return self.allowed(velocity)
        x, y, turn = (
            min(max(value, -back), ahead)
            for value, back, ahead in zip(velocity, self.reverse, self.speed, strict=True)
        )
        return x, y, turn


class Sweep(NamedTuple):
    """The beams of a lidar, in radians and metres."""

    rays: int
    angles: tuple[float, float]
    ranges: tuple[float, float]
    rate_hz: float
    channels: int = 1
    elevations: tuple[float, float] = (0.0, 0.0)


class Depth(NamedTuple):
    """The range and the errors of a depth image, in metres."""

    near: float
    far: float
    bias: float
    stddev: float


class Optics(NamedTuple):
    """A camera. `supply` takes the pictures of one that a TCP client draws."""

    view: View
    rate_hz: float
    depth: Depth | None = None
    supply: Callable[[Snapshot, Picture], None] | None = None


class JointAction(NamedTuple):
    """The endpoint of an action, and the joints that it moves.

    `stroke` has a gripper's open and closed position, if they are known.
    """

    endpoint: str
    joints: tuple[str, ...]
    stroke: tuple[float, float] | None = None


@dataclass(frozen=True)
class ComponentInfo:
    """`kind` is a word for people, such as "lidar", and `facts` are rows for the viewer's table.

    `mount` is where a sensor is, with x forward and z up. `frame_id` is the frame of its messages.
    """

    kind: str = "sensor"
    mount: Frame | None = None
    frame_id: str = ""
    facts: Mapping[str, str] = field(default_factory=dict)
    limits: MotionLimits | None = None
    sweep: Sweep | None = None
    optics: Optics | None = None
    actions: tuple[JointAction, ...] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.mount, Frame | None):
            raise InputError(f"`mount` must be a Frame from `scope.frame`, not {self.mount!r}")
