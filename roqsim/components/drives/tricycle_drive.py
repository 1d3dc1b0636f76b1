"""A base with one wheel that both drives and steers."""

import math
from collections.abc import Sequence
from typing import Self

from pydantic import model_validator

from roqsim.components.common.steered_drive import SteeredDrive, SteeredDriveConfig
from roqsim.control.kinematics import Planar
from roqsim.control.limiter import AxisLimits, Limiter
from roqsim.control.steering.layout import Calibration, Layout
from roqsim.core.config import Positive, key
from roqsim.core.scope import Scope
from roqsim.errors import InputError
from roqsim.physics.state import State


class TricycleDriveConfig(SteeredDriveConfig):
    steering_joint: str = key("steering_joint", "The joint that steers the wheel.")
    traction_joint: str = key("traction_joint", "The wheel's hinge.")
    max_wheel_speed: Positive | None = key(None, "Top speed of the wheel, rad/s.")
    wheel_limits: AxisLimits = key(
        AxisLimits.model_construct(), "Further limits on the wheel, in radians."
    )
    slow_until_steered: bool = key(True, "Slow down while the steering is over 30 degrees off.")

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        if self.steering_joint == self.traction_joint:
            raise ValueError(f"the joint {self.steering_joint!r} is named twice")
        return self


class TricycleDrive(SteeredDrive[TricycleDriveConfig]):
    """Follows `cmd_vel` with one steered wheel. With that wheel across, it turns on the spot.

    The command is the speed and the yaw rate of the middle of the unsteered axle. In a turn that is too
    tight it keeps the wheel's speed. Its odometry comes from that wheel's travel and angle.
    """

    config_type = TricycleDriveConfig

    def __init__(self, config: TricycleDriveConfig, label: str) -> None:
        joints = [config.steering_joint], [config.traction_joint]
        super().__init__(config, label, joints, Calibration(config.wheelbase, config.wheel_radius))
        self._spin = Limiter(config.max_wheel_speed or math.inf, config.wheel_limits)

    def _measure(self, scope: Scope) -> Layout:
        layout = super()._measure(scope)
        if any(tyre.pivot is None for tyre in layout.traction[0].tyres):
            raise InputError(
                f"{self.config.steering_joint!r} does not steer the wheel of "
                f"{self.config.traction_joint!r}; such a base is an `ackermann_drive`"
            )
        return layout

    @property
    def _radius(self) -> float:
        return abs(self._layout.traction[0].radius)

    @property
    def accelerations(self) -> Planar:
        forward, _, turn = super().accelerations
        rim = min(self.config.wheel_accel_limit or math.inf, self._spin.acceleration * self._radius)
        return min(forward, rim), 0.0, min(turn, rim / abs(self._kinematics.wheelbase))

    def reset(self, state: State) -> None:
        self._spin.reset()
        super().reset(state)

    def _speed_per_pace(self, angle: float) -> float:
        return 1.0

    def _pace_of(self, motion: Planar, speed: float, angle: float) -> float:
        return speed

    def _excess(self, rims: Sequence[float]) -> float:
        wanted = rims[0] / self._radius
        allowed = self._spin.clamp(wanted)
        return max(
            super()._excess(rims), wanted / allowed if allowed else math.inf if wanted else 1.0
        )

    def _ramp(self, pace: float, most: float, dt: float) -> float:
        stepped = self._spin.step(self._spin.clamp(pace / self._radius), dt) * self._radius
        pace = super()._ramp(stepped, most, dt)
        self._spin.velocity = pace / self._radius
        return pace
