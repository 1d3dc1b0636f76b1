"""A base that moves in any direction."""

import math
from collections.abc import Sequence
from typing import Self

import mujoco
from pydantic import model_validator

from roqsim.components.common.drive import Drive, DriveConfig
from roqsim.control import layout, traction
from roqsim.control.kinematics import Mecanum, Planar, seen_from
from roqsim.control.limiter import AxisLimits, Limiter
from roqsim.control.odometry import true_twist
from roqsim.control.wheels import Wheel, Wheels, add_motors
from roqsim.core.config import NonNegative, Positive, key
from roqsim.core.scope import Scope
from roqsim.core.servos import velocity_servo
from roqsim.errors import InputError
from roqsim.geometry import Pose
from roqsim.physics.state import Frame, State

_Four = tuple[str, str, str, str]
# The axis of the roller on the ground, ahead and to the left, for each of `wheels`.
_ROLLERS = ((1, -1), (1, 1), (1, 1), (1, -1))


class OmniDriveConfig(DriveConfig):
    base_body: str | None = key(None, "The link that moves; the root by default.")
    base_joint: str | None = key(None, "Its free joint, if you want that checked.")
    vx_actuator: str = key("base_vx", "Velocity actuator along x, if the model pushes its base so.")
    vy_actuator: str = key("base_vy", "Velocity actuator along y.")
    wz_actuator: str = key("base_wz", "Velocity actuator about z.")
    max_linear_vel: Positive = key(1.0, "Forward, m/s.")
    max_lateral_vel: Positive | None = key(None, "Sideways, m/s; as forward by default.")
    max_combined_linear_vel: NonNegative = key(0.0, "In any direction, m/s; 0 is no limit.")
    max_angular_vel: Positive = key(2.09, "Top rate of turn, rad/s.")
    accel_limit: NonNegative = key(1.0, "In any direction, m/s²; 0 is no limit.")
    angular_accel_limit: NonNegative = key(2.09, "In turning, rad/s²; 0 is no limit.")
    lateral_limits: AxisLimits = key(AxisLimits.model_construct(), "Further limits to the left.")
    wheels: _Four | None = key(None, "Joints: front left, front right, rear left, rear right.")
    wheel_actuators: _Four | None = key(None, "Their velocity actuators; added if missing.")
    wheel_radius: Positive = key(0.075, "Radius of the wheels, m.")
    wheel_separation: Positive = key(0.44, "Between left and right, m.")
    axis_separation: Positive = key(0.46, "Between front and rear, m.")
    test_cmd: Planar = key((0.0, 0.0, 0.0), "vx, vy and w to hold until the first command.")

    @model_validator(mode="after")
    def _paired(self) -> Self:
        if self.wheel_actuators and not self.wheels:
            raise ValueError("`wheel_actuators` needs `wheels`")
        return self


class OmniDrive(Drive[OmniDriveConfig]):
    """Follows `cmd_vel` forward, sideways and turning.

    With `wheels`, it rolls on mecanum wheels and its odometry comes from them. Without, its
    underside pushes against the ground within the friction there, and its odometry integrates the
    base's true velocity. A model that has `vx_actuator` is pushed by its own actuators.
    """

    config_type = OmniDriveConfig

    def __init__(self, config: OmniDriveConfig, label: str) -> None:
        super().__init__(config, label)
        self.limiters = (
            Limiter(config.max_linear_vel, config.linear_limits),
            Limiter(config.max_lateral_vel or config.max_linear_vel, config.lateral_limits),
            Limiter(config.max_angular_vel, config.angular_limits),
        )
        self._kinematics = Mecanum((config.wheel_separation + config.axis_separation) / 2)
        joints = config.wheels or ()
        actuators = config.wheel_actuators or [f"{joint}_motor" for joint in joints]
        self._listed = [
            Wheel(joint, actuators[index], index, config.wheel_radius)
            for index, joint in enumerate(joints)
        ]
        self._wheels = Wheels(self, 4, 0.0) if joints else None
        self._actuators = config.vx_actuator, config.vy_actuator, config.wz_actuator

    @property
    def accelerations(self) -> Planar:
        forward, left, turn = (limiter.acceleration for limiter in self.limiters)
        linear, angular = self.config.accel_limit, self.config.angular_accel_limit
        return (
            min(forward, linear or forward),
            min(left, linear or left),
            min(turn, angular or turn),
        )

    def build(self, spec: mujoco.MjSpec) -> None:
        add_motors(spec, self._listed, self.config.max_wheel_torque)
        if any(spec.actuator(name) for name in self._actuators):
            return
        tyres = [traction.tyres(spec, wheel.joint) for wheel in self._listed]
        if tyres and all(tyres):
            traction.add_rollers(spec, [w.joint for w in self._listed], _ROLLERS)
        else:
            traction.add_underside(spec, self.config.base_body, self._actuators)

    def _bind_base(self, scope: Scope) -> Pose:
        config = self.config
        self._body = Frame(scope.frame(config.base_body).body)
        if (
            config.base_joint
            and scope.model.jnt_bodyid[scope.id("joint", config.base_joint)] != self._body.body
        ):
            raise InputError(f"the joint {config.base_joint!r} does not move the base")
        self._base_actuators = []
        if not self._wheels or any(name in scope.ids("actuator") for name in self._actuators):
            self._base_actuators = [velocity_servo(scope, name) for name in self._actuators]
        if not self._wheels:
            return Pose()
        axles = [layout.axle(scope, wheel.joint) for wheel in self._listed]
        heading = layout.heading(axles[::2], axles[1::2])
        self._wheels.bind(
            scope,
            [
                wheel._replace(radius=math.copysign(wheel.radius, axle.rolls(heading)))
                for wheel, axle in zip(self._listed, axles, strict=True)
            ],
        )
        middle = layout.middle(axles, heading)
        # The command is for the middle of the wheels, unless actuators push the base's origin.
        self._middle = (*middle.position[:2], heading) if self._base_actuators else (0.0, 0.0, 0.0)
        return middle

    def reset(self, state: State) -> None:
        if self._wheels:
            self._wheels.reset(state)
        super().reset(state)

    def _idle(self) -> Planar:
        return self.config.test_cmd

    def _attainable(self, velocity: Planar) -> Planar:
        x, y, turn = velocity
        excess = max(1.0, math.hypot(x, y) / (self.config.max_combined_linear_vel or math.inf))
        x, y = x / excess, y / excess
        excess = self._wheels.excess(self._wheel_speeds((x, y, turn))) if self._wheels else 1.0
        return x / excess, y / excess, turn / excess

    def _limit(self, target: Planar, dt: float) -> Planar:
        """`accel_limit` holds in any direction, so both axes arrive together."""
        config, (x, y, turn) = self.config, self._limited
        to_x, to_y, to_turn = super()._limit(target, dt)
        gap = math.hypot(to_x - x, to_y - y)
        if 0 < (most := config.accel_limit * dt) < gap:
            to_x, to_y = x + (to_x - x) * most / gap, y + (to_y - y) * most / gap
        if 0 < (most := config.angular_accel_limit * dt) < abs(to_turn - turn):
            to_turn = turn + math.copysign(most, to_turn - turn)
        for limiter, velocity in zip(self.limiters, (to_x, to_y, to_turn), strict=True):
            limiter.velocity = velocity
        return to_x, to_y, to_turn

    def _wheel_speeds(self, velocity: Planar) -> Sequence[float]:
        return self._kinematics.to_wheels(seen_from(velocity, self._middle))

    def _set_velocity(self, velocity: Planar) -> None:
        if self._wheels:
            self._wheels.target = tuple(self._wheel_speeds(velocity))

    def _actuate(self, state: State, dt: float, skipped: float) -> bool:
        if self._wheels:
            self._wheels.run(state, dt, skipped)
        if self._base_actuators:
            velocity = self._limited
            if self._base_actuators[0].joint >= 0:  # On a joint, they push along the world's axes.
                velocity = seen_from(velocity, (0.0, 0.0, -state.pose(self._body).yaw))
            for actuator, speed in zip(self._base_actuators, velocity, strict=True):
                state.ctrl[actuator.ctrl] = actuator.scale * speed
        return False

    def _encoders(self, state: State) -> Sequence[float]:
        """The time, and each wheel's angle."""
        return state.data.time, *(self._wheels.angles(state) if self._wheels else ())

    def _moved(self, state: State, encoders: Sequence[float], *, noisy: bool) -> Planar:
        elapsed, *turns = (
            now - then for now, then in zip(encoders, self._last_encoders, strict=True)
        )
        if self._wheels:
            return self._kinematics.from_wheels(self._wheels.travel_for(turns))
        x, y, turn = (max(0.0, elapsed) * speed for speed in self._velocity(state))
        return x, y, turn

    def _velocity(self, state: State) -> Planar:
        if self._wheels:
            return self._kinematics.from_wheels(self._wheels.speeds(state))
        linear, angular = true_twist(state, self._body)
        return linear[0], linear[1], angular[2]
