"""The drive of a description. A field is None if the file does not state it."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from roqsim.geometry import Vec3


class Limits(NamedTuple):
    """Limits on one axis of a base. The minima are signed: `min_acceleration` brakes forward motion."""

    min_velocity: float | None = None
    max_velocity: float | None = None
    min_acceleration: float | None = None
    max_acceleration: float | None = None
    max_jerk: float | None = None


@dataclass
class Drive:
    """A mobile base's drive. A `planar` one moves the base without turning its wheels.

    `left` and `right` are joint names, from front to rear for a `mecanum` drive. `radii` are by joint,
    and `topics` by endpoint. `acceleration` limits each wheel's rim in a differential drive, and the
    base in the others. `covariance` is that of x, y and yaw. A `guessed` drive was added by a repair.

    An `ackermann` or `tricycle` drive has the joints `steering` and `traction` instead of sides. Its
    `separation` is that of the driven wheels, and `steering_separation` that of the steering axes.
    `wheel` limits a tricycle's wheel, in radians. `angular_command` is the component's key.
    """

    kind: Literal["differential", "mecanum", "planar", "ackermann", "tricycle"]
    left: list[str] = field(default_factory=list)
    right: list[str] = field(default_factory=list)
    steering: list[str] = field(default_factory=list)
    traction: list[str] = field(default_factory=list)
    radii: dict[str, float] = field(default_factory=dict)
    separation: float | None = None
    steering_separation: float | None = None
    wheelbase: float | None = None
    slip_factor: float = 1.0
    linear: Limits = field(default_factory=Limits)
    angular: Limits = field(default_factory=Limits)
    acceleration: float | None = None
    angular_acceleration: float | None = None
    wheel: Limits = field(default_factory=Limits)
    steering_angle: float | None = None
    steering_rate: float | None = None
    angular_command: str = "yaw_rate"
    torque: float | None = None
    timeout: float | None = None
    true_odometry: bool = False
    odom_frame: str = "odom"
    base_frame: str | None = None
    odom_rate: float | None = None
    covariance: Vec3 | None = None
    publish_odom: bool = True
    publish_tf: bool = True
    guessed: bool = False
    topics: dict[str, str] = field(default_factory=lambda: {"cmd_vel": "cmd_vel", "odom": "odom"})

    @property
    def joints(self) -> list[str]:
        """The joints of the driven wheels."""
        return self.left + self.right + self.traction

    @property
    def steers(self) -> bool:
        return self.kind in ("ackermann", "tricycle")
