"""A base that steers like a car."""

import math
from typing import Self

from pydantic import model_validator

from roqsim.components.common.steered_drive import SteeredDrive, SteeredDriveConfig
from roqsim.control.kinematics import Planar
from roqsim.control.steering.layout import Calibration
from roqsim.core.config import Positive, key


class AckermannDriveConfig(SteeredDriveConfig):
    steering_joints: tuple[str, ...] = key(
        ("left_steering_joint", "right_steering_joint"),
        "One or two, in any order.",
        min_length=1,
        max_length=2,
    )
    traction_joints: tuple[str, ...] = key(
        ("rear_left_wheel_joint", "rear_right_wheel_joint"),
        "The driven wheels, steered or not, in any order.",
        min_length=1,
    )
    traction_track: Positive | None = key(None, "Between the driven wheels, m; else measured.")
    steering_track: Positive | None = key(None, "Between the steering axes, m; else measured.")

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        joints = self.steering_joints + self.traction_joints
        if twice := [name for name in joints if joints.count(name) > 1]:
            raise ValueError(f"the joint {twice[0]!r} is named twice")
        return self


class AckermannDrive(SteeredDrive[AckermannDriveConfig]):
    """Follows `cmd_vel` by steering its front or rear wheels. It cannot turn on the spot.

    The command is the speed and the yaw rate of the middle of the unsteered axle. In a turn that is too
    tight it keeps the speed. Its odometry comes from the driven wheels and the steering angles.
    """

    config_type = AckermannDriveConfig

    def __init__(self, config: AckermannDriveConfig, label: str) -> None:
        calibration = Calibration(
            config.wheelbase, config.wheel_radius, config.traction_track, config.steering_track
        )
        joints = config.steering_joints, config.traction_joints
        super().__init__(config, label, joints, calibration)

    @property
    def _widest_angle(self) -> float:
        """A little less than the angle at which no speed of the wheels would move it forward."""
        return 1.5 - abs(math.atan(self._kinematics.motion(1.0, math.pi / 2)[0]))

    def _speed_per_pace(self, angle: float) -> float:
        return 1 / self._kinematics.motion(1.0, angle)[0]

    def _pace_of(self, motion: Planar, speed: float, angle: float) -> float:
        return motion[0]
