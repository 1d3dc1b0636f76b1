"""A differential or skid-steer base with wheel odometry."""

import math
from collections.abc import Sequence
from typing import Self

import mujoco
from pydantic import model_validator

from roqsim.components.drive import Drive, DriveConfig, Planar, clamp
from roqsim.components.joint_states import Joints
from roqsim.core.config import NonNegative, Positive, key
from roqsim.core.geometry import rotate, vec3
from roqsim.core.scope import Scope
from roqsim.core.servos import velocity_servo
from roqsim.core.state import State

# Of a motor that `build` adds: its armature over the robot's inertia at that wheel, and its gain over
# its armature, 1/s. A skid steer needs the stiffer one, because its tyres drag in every turn.
_ARMATURE = 1.5
_GAIN, _SKID_GAIN = 500.0, 4000.0


class DiffDriveConfig(DriveConfig):
    wheel_radius: Positive = key(0.03575, "m.")
    wheel_separation: Positive = key(0.233, "Between the left and right wheels, m.")
    max_linear_vel: Positive = key(0.31, "m/s.")
    max_angular_vel: Positive = key(1.9, "rad/s.")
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
    test_cmd: tuple[float, float] = key((0.0, 0.0), "v and w to hold when there is no command.")

    @model_validator(mode="after")
    def _paired(self) -> Self:
        if any(len(joints) != len(actuators) for joints, actuators in self.sides):
            raise ValueError("each side needs as many actuators as joints")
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
    """Follows `cmd_vel` within its limits, and reckons its pose from the wheels alone."""

    config_type = DiffDriveConfig

    def build(self, spec: mujoco.MjSpec) -> None:
        """Give a velocity actuator to each named wheel that has no actuator, as in a URDF."""
        wheels = [pair for side in self.config.sides for pair in zip(*side, strict=True)]
        for name, actuator in wheels:
            joint = spec.joint(name)
            if not joint or spec.actuator(actuator) or name in (a.target for a in spec.actuators):
                continue
            mass = sum(body.mass for body in spec.bodies) or 10.0  # Or its geoms have the masses.
            load = mass * self.config.wheel_radius**2 / len(wheels)
            joint.armature = max(joint.armature, _ARMATURE * load)
            joint.damping[:], joint.frictionloss = 0.0, 0.0  # A speed controller makes up for them.
            servo = spec.add_actuator(name=actuator, target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
            servo.set_to_velocity(joint.armature * (_SKID_GAIN if len(wheels) > 2 else _GAIN))

    def bind(self, scope: Scope) -> None:
        super().bind(scope)
        config = self.config
        self._track = config.wheel_separation * config.slip_factor
        self._noise = scope.noise() if config.odom_noise else None
        # For each wheel: its address, and the factors between it and each side's rim travel.
        self._angles: list[tuple[int, float, float]] = []
        self._rates: list[tuple[int, float, float]] = []
        self._motors: list[tuple[int, float, float]] = []
        for (left, right), (names, actuators) in zip(((1, 0), (0, 1)), config.sides, strict=True):
            joints = Joints(scope, names)
            for index, actuator in enumerate(actuators):
                radius = config.wheel_radius * _forward_sign(scope, joints.ids[index])
                share = radius / len(names)
                self._angles.append((joints.positions[index], left * share, right * share))
                self._rates.append((joints.velocities[index], left * share, right * share))
                _, ctrl, scale, *_ = velocity_servo(scope, actuator)
                self._motors.append((ctrl, left * scale / radius, right * scale / radius))

    def reset(self, state: State) -> None:
        super().reset(state)
        self._speeds = (0.0, 0.0)
        self._travel = _rims(state.qpos, self._angles)

    def memory(self) -> Sequence[float]:
        return self._pose + self._travel

    def recall(self, memory: Sequence[float]) -> None:
        x, y, yaw, left, right = memory
        self._pose, self._travel = (x, y, yaw), (left, right)

    def control(self, state: State, dt: float) -> None:
        left_before, right_before = self._travel
        left, right = self._travel = _rims(state.qpos, self._angles)
        left, right = left - left_before, right - right_before
        if self._noise:
            errors = self.config.odom_noise * self._noise.at(state.step).standard_normal(2)
            left += float(errors[0]) * math.sqrt(abs(left))
            right += float(errors[1]) * math.sqrt(abs(right))
        self._tick(self._planar(left, right), dt)
        if self._speeds != self._target:
            self._ramp(state, dt)

    def _ramp(self, state: State, dt: float) -> None:
        """Both sides reach their targets together, which keeps the path's shape."""
        (left, right), (left_target, right_target) = self._speeds, self._target
        gap = max(abs(left_target - left), abs(right_target - right))
        allowed = self.config.wheel_accel_limit * dt
        if 0 < allowed < gap:
            left += (left_target - left) * allowed / gap
            right += (right_target - right) * allowed / gap
        else:
            left, right = self._target
        self._speeds = left, right
        for ctrl, per_left, per_right in self._motors:
            state.ctrl[ctrl] = per_left * left + per_right * right

    def _idle(self) -> Planar:
        return self.config.test_cmd[0], 0.0, self.config.test_cmd[1]

    def _aim(self, velocity: Planar) -> None:
        forward = clamp(velocity[0], self.config.max_linear_vel)
        spread = 0.5 * self._track * clamp(velocity[2], self.config.max_angular_vel)
        self._target = forward - spread, forward + spread

    def _moved(self, state: State) -> Planar:
        left, right = _rims(state.qpos, self._angles)
        return self._planar(left - self._travel[0], right - self._travel[1])

    def _velocity(self, state: State) -> Planar:
        return self._planar(*_rims(state.qvel, self._rates))

    def _planar(self, left: float, right: float) -> Planar:
        return 0.5 * (left + right), 0.0, (right - left) / self._track


def _rims(values: list[float], wheels: list[tuple[int, float, float]]) -> tuple[float, float]:
    """The mean rim travel or speed of the left and of the right side."""
    left = right = 0.0
    for address, to_left, to_right in wheels:
        value = values[address]
        left += value * to_left
        right += value * to_right
    return left, right


def _forward_sign(scope: Scope, joint: int) -> float:
    """1 if turning the joint positively rolls the base forward, else -1."""
    model = scope.model
    axle = scope.rest_pose(int(model.jnt_bodyid[joint])).orientation
    x, y, _ = rotate(axle, vec3(model.jnt_axis[joint]))
    return math.copysign(1.0, y if abs(y) >= abs(x) else -x)  # Some URDFs face along y.
