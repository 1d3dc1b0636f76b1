"""A base that moves in any direction."""

import math
from collections.abc import Sequence
from typing import Self

import mujoco
from pydantic import model_validator

from roqsim.components.drive import Drive, DriveConfig, Planar, clamp
from roqsim.components.joint_states import Joints
from roqsim.core.config import NonNegative, Positive, key
from roqsim.core.geometry import conjugate
from roqsim.core.scope import Scope
from roqsim.core.servos import velocity_servo
from roqsim.core.state import Frame, State
from roqsim.errors import InputError

_Four = tuple[str, str, str, str]
# How each mecanum wheel answers to sideways motion and to turning, in the order of `wheels`.
_ROLLERS = ((-1, -1), (1, 1), (1, -1), (-1, 1))
# Gains and force limits of added actuators, per kilogram: 1/s and m/s².
_RESPONSE, _PUSH = 400.0, 4.0


class OmniDriveConfig(DriveConfig):
    base_body: str | None = key(None, "The link that moves; the root by default.")
    base_joint: str | None = key(None, "Its free joint, if you want that checked.")
    vx_actuator: str = key("base_vx", "Velocity actuator along x. It is added if missing.")
    vy_actuator: str = key("base_vy", "Velocity actuator along y.")
    wz_actuator: str = key("base_wz", "Velocity actuator about z.")
    max_linear_vel: Positive = key(1.0, "Forward, m/s.")
    max_lateral_vel: Positive | None = key(None, "Sideways, m/s; as forward by default.")
    max_combined_linear_vel: NonNegative = key(0.0, "In any direction, m/s; 0 is no limit.")
    max_angular_vel: Positive = key(2.09, "rad/s.")
    accel_limit: NonNegative = key(1.0, "m/s²; 0 is no limit.")
    angular_accel_limit: NonNegative = key(2.09, "rad/s²; 0 is no limit.")
    wheels: _Four | None = key(None, "Joints: front left, front right, rear left, rear right.")
    wheel_actuators: _Four | None = key(None, "Their velocity actuators.")
    wheel_radius: Positive = key(0.075, "m.")
    wheel_separation: Positive = key(0.44, "Between left and right, m.")
    axis_separation: Positive = key(0.46, "Between front and rear, m.")
    test_cmd: Planar = key((0.0, 0.0, 0.0), "vx, vy and w to hold when there is no command.")

    @model_validator(mode="after")
    def _paired(self) -> Self:
        if bool(self.wheels) != bool(self.wheel_actuators):
            raise ValueError("give both `wheels` and `wheel_actuators`, or neither")
        return self


class OmniDrive(Drive[OmniDriveConfig]):
    """Follows `cmd_vel` forward, sideways and turning, with force-limited actuators on the base.

    With `wheels`, those turn as mecanum wheels would and the odometry comes from them. Without,
    the odometry integrates the base's true velocity.
    """

    config_type = OmniDriveConfig

    @property
    def _actuators(self) -> tuple[str, str, str]:
        return self.config.vx_actuator, self.config.vy_actuator, self.config.wz_actuator

    def build(self, spec: mujoco.MjSpec) -> None:
        if any(spec.actuator(name) for name in self._actuators):
            return
        try:
            model = spec.copy().compile()
        except ValueError:  # The entity's own compilation reports it.
            return
        mass, turning = float(model.body_subtreemass[1]), float(model.body_inertia[1].max())
        site = spec.worldbody.first_body().add_site(name=f"{self.label}_thrust", group=5)
        for name, axis, inertia in zip(
            self._actuators, (0, 1, 5), (mass, mass, turning), strict=True
        ):
            actuator = spec.add_actuator(
                name=name, target=site.name, trntype=mujoco.mjtTrn.mjTRN_SITE
            )
            actuator.set_to_velocity(kv=_RESPONSE * inertia)
            actuator.gear = [float(index == axis) for index in range(6)]
            limit = _PUSH * inertia * (4 if axis == 5 else 1)
            actuator.forcerange = (-limit, limit)

    def bind(self, scope: Scope) -> None:
        super().bind(scope)
        config = self.config
        self._base = Frame(scope.frame(config.base_body).body)
        if (
            config.base_joint
            and scope.model.jnt_bodyid[scope.id("joint", config.base_joint)] != self._base.body
        ):
            raise InputError(f"the joint {config.base_joint!r} does not move the base")
        self._thrusters = [velocity_servo(scope, name) for name in self._actuators]
        self._motors = [velocity_servo(scope, name) for name in config.wheel_actuators or ()]
        self._wheels = Joints(scope, config.wheels) if config.wheels else None
        self._lever = (config.wheel_separation + config.axis_separation) / 2

    def reset(self, state: State) -> None:
        super().reset(state)
        self._speed: Planar = (0.0, 0.0, 0.0)
        self._mark(state)

    def _mark(self, state: State) -> None:
        """Note what the next motion is measured from."""
        self._marked = state.data.time
        self._angles = [state.qpos[i] for i in self._wheels.positions] if self._wheels else []

    def memory(self) -> Sequence[float]:
        return *self._pose, self._marked, *self._angles

    def recall(self, memory: Sequence[float]) -> None:
        x, y, yaw, self._marked, *self._angles = memory
        self._pose = x, y, yaw

    def control(self, state: State, dt: float) -> None:
        config = self.config
        self._tick(self._moved(state), dt)
        self._mark(state)
        (x, y, turn), (to_x, to_y, to_turn) = self._speed, self._target
        gap = math.hypot(to_x - x, to_y - y)
        share = min(1.0, config.accel_limit * dt / gap) if gap and config.accel_limit else 1.0
        turn += clamp(to_turn - turn, config.angular_accel_limit * dt or math.inf)
        self._speed = x, y, turn = x + share * (to_x - x), y + share * (to_y - y), turn
        for motor, (sideways, turning) in zip(self._motors, _ROLLERS, strict=False):
            rim = x + sideways * y + turning * self._lever * turn
            state.ctrl[motor.ctrl] = motor.scale * rim / config.wheel_radius
        if self._thrusters[0].joint >= 0:  # On a joint, they push along the world's axes.
            yaw = state.pose(self._base).yaw
            x, y = x * math.cos(yaw) - y * math.sin(yaw), x * math.sin(yaw) + y * math.cos(yaw)
        for thruster, speed in zip(self._thrusters, (x, y, turn), strict=True):
            state.ctrl[thruster.ctrl] = thruster.scale * speed

    def _idle(self) -> Planar:
        return self.config.test_cmd

    def _aim(self, velocity: Planar) -> None:
        config = self.config
        x = clamp(velocity[0], config.max_linear_vel)
        y = clamp(velocity[1], config.max_lateral_vel or config.max_linear_vel)
        excess = max(1.0, math.hypot(x, y) / (config.max_combined_linear_vel or math.inf))
        self._target = x / excess, y / excess, clamp(velocity[2], config.max_angular_vel)

    def _moved(self, state: State) -> Planar:
        if self._wheels:
            now = (state.qpos[i] for i in self._wheels.positions)
            return self._from_wheels([a - b for a, b in zip(now, self._angles, strict=True)])
        elapsed = max(0.0, state.data.time - self._marked)
        x, y, turn = self._velocity(state)
        return x * elapsed, y * elapsed, turn * elapsed

    def _velocity(self, state: State) -> Planar:
        if self._wheels:
            return self._from_wheels([state.qvel[i] for i in self._wheels.velocities])
        to_base = conjugate(state.pose(self._base).orientation)
        linear, angular = state.twist(self._base).rotated(to_base)
        return linear[0], linear[1], angular[2]

    def _from_wheels(self, turns: list[float]) -> Planar:
        quarter = self.config.wheel_radius / 4
        pairs = list(zip(turns, _ROLLERS, strict=True))
        return (
            quarter * sum(turns),
            quarter * sum(turn * roller[0] for turn, roller in pairs),
            quarter * sum(turn * roller[1] for turn, roller in pairs) / self._lever,
        )
