"""A differential or skid-steer base with wheel odometry."""

import math
from collections.abc import Sequence
from typing import Self

import mujoco
from pydantic import model_validator

from roqsim.components.common.drive import Drive, DriveConfig
from roqsim.control import layout
from roqsim.control.kinematics import Differential, Planar
from roqsim.control.limiter import AxisLimits, Limiter
from roqsim.control.wheels import Wheel, Wheels, add_motors
from roqsim.core.config import NonNegative, Positive, key
from roqsim.core.scope import Scope
from roqsim.geometry import Pose
from roqsim.physics.state import State


class DiffDriveConfig(DriveConfig):
    wheel_radius: Positive = key(0.03575, "Radius of the wheels, m.")
    wheel_radii: dict[str, Positive] = key({}, "By joint, for wheels of another radius, m.")
    wheel_separation: Positive = key(0.233, "Between the left and right wheels, m.")
    max_linear_vel: Positive = key(0.31, "Top speed, m/s.")
    max_angular_vel: Positive = key(1.9, "Top rate of turn, rad/s.")
    wheel_accel_limit: NonNegative = key(0.9, "At the rim, m/s²; 0 is no limit.")
    slip_factor: Positive = key(1.0, "Effective over true separation: above 1 for skid steer.")
    odom_noise: NonNegative = key(0.0, "Each side's odometry error after 1 m, as a deviation in m.")
    left_actuator: str = key("left_wheel_motor", "A velocity actuator.")
    right_actuator: str = key("right_wheel_motor", "A velocity actuator.")
    left_joint: str = key("left_wheel_joint", "The wheel's hinge.")
    right_joint: str = key("right_wheel_joint", "The wheel's hinge.")
    left_actuators: tuple[str, ...] = key((), "For several wheels; `JOINT_motor` by default.")
    right_actuators: tuple[str, ...] = key((), "In place of `right_actuator`.")
    left_joints: tuple[str, ...] = key((), "In place of `left_joint`, in the actuators' order.")
    right_joints: tuple[str, ...] = key((), "In place of `right_joint`.")
    test_cmd: tuple[float, float] = key((0.0, 0.0), "v and w to hold until the first command.")

    @model_validator(mode="after")
    def _paired(self) -> Self:
        if any(len(joints) != len(actuators) for joints, actuators in self.sides):
            raise ValueError("each side needs as many actuators as joints")
        if unknown := self.wheel_radii.keys() - {
            name for joints, _ in self.sides for name in joints
        }:
            raise ValueError(f"`wheel_radii` has {min(unknown)!r}, which is not one of the wheels")
        return self

    @property
    def sides(self) -> list[tuple[tuple[str, ...], tuple[str, ...]]]:
        """The joints and the actuators of the left side, then of the right."""
        return [
            _side(self.left_joint, self.left_actuator, self.left_joints, self.left_actuators),
            _side(self.right_joint, self.right_actuator, self.right_joints, self.right_actuators),
        ]


def _side(
    joint: str, actuator: str, joints: tuple[str, ...], actuators: tuple[str, ...]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    if len(joints) > 1 and not actuators:
        actuators = tuple(f"{name}_motor" for name in joints)
    return joints or (joint,), actuators or (actuator,)


class DiffDrive(Drive[DiffDriveConfig]):
    """Follows `cmd_vel` within its limits, and estimates its pose from its wheels alone."""

    config_type = DiffDriveConfig

    def __init__(self, config: DiffDriveConfig, label: str) -> None:
        super().__init__(config, label)
        self.limiters = (
            Limiter(config.max_linear_vel, config.linear_limits),
            Limiter(0.0, AxisLimits.model_construct()),
            Limiter(config.max_angular_vel, config.angular_limits),
        )
        self._kinematics = Differential(config.wheel_separation * config.slip_factor)
        self._listed = [
            Wheel(joint, actuator, side, config.wheel_radii.get(joint, config.wheel_radius))
            for side, (joints, actuators) in enumerate(config.sides)
            for joint, actuator in zip(joints, actuators, strict=True)
        ]
        self._wheels = Wheels(self, len(self._listed), config.wheel_accel_limit)

    @property
    def accelerations(self) -> Planar:
        rim, (forward, _, turn) = self.config.wheel_accel_limit or math.inf, self.limiters
        turning = 2 * rim / self._kinematics.track
        return min(rim, forward.acceleration), 0.0, min(turning, turn.acceleration)

    def build(self, spec: mujoco.MjSpec) -> None:
        add_motors(spec, self._listed, self.config.max_wheel_torque)

    def _bind_base(self, scope: Scope) -> Pose:
        axles = {wheel: layout.axle(scope, wheel.joint) for wheel in self._listed}
        left, right = ([a for w, a in axles.items() if w.group == side] for side in (0, 1))
        heading = layout.heading(left, right)
        self._wheels.bind(
            scope,
            [
                w._replace(radius=math.copysign(w.radius, axles[w].rolls(heading)))
                for w in self._listed
            ],
        )
        self._noise = scope.noise() if self.config.odom_noise else None
        return layout.middle(left + right, heading)

    def reset(self, state: State) -> None:
        self._wheels.reset(state)
        super().reset(state)

    def _idle(self) -> Planar:
        return self.config.test_cmd[0], 0.0, self.config.test_cmd[1]

    def _attainable(self, velocity: Planar) -> Planar:
        excess = self._wheels.excess(self._kinematics.to_wheels(velocity))
        return velocity[0] / excess, 0.0, velocity[2] / excess

    def _set_velocity(self, velocity: Planar) -> None:
        self._wheels.target = tuple(self._kinematics.to_wheels(velocity))

    def _actuate(self, state: State, dt: float, skipped: float) -> bool:
        return self._wheels.run(state, dt, skipped)

    def _encoders(self, state: State) -> Sequence[float]:
        return self._wheels.travel(state)

    def _moved(self, state: State, encoders: Sequence[float], *, noisy: bool) -> Planar:
        left, right = encoders[0] - self._last_encoders[0], encoders[1] - self._last_encoders[1]
        if noisy and self._noise:
            errors = self.config.odom_noise * self._noise.at(state.step).standard_normal(2)
            left += float(errors[0]) * math.sqrt(abs(left))
            right += float(errors[1]) * math.sqrt(abs(right))
        return self._kinematics.from_wheels((left, right))

    def _velocity(self, state: State) -> Planar:
        return self._kinematics.from_wheels(self._wheels.speeds(state))
