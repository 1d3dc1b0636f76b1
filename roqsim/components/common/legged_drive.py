"""What robots that walk share: their limits, their odometry, and running a policy."""

import logging
import math
from collections.abc import Sequence
from typing import ClassVar, Literal, Self, TypeVar

from pydantic import PrivateAttr

from roqsim.components.common.drive import Drive, MobileConfig
from roqsim.control.kinematics import Planar
from roqsim.control.legs.policy import Policy, PolicyRunner
from roqsim.control.legs.trunk import Attitude, Trunk
from roqsim.control.limiter import AxisLimits, Limiter
from roqsim.core.config import NonNegative, Positive, key
from roqsim.core.scope import Scope
from roqsim.errors import InputError
from roqsim.geometry import Pose, conjugate, from_yaw, multiply, vec3
from roqsim.physics.state import State

_NO_LIMITS = AxisLimits.model_construct()
_LONGEST_TIMESTEP = 0.005
_FALLEN = 0.5  # The cosine of its tilt.
# Keeping its station, it walks back at this rate, 1/s, and at most this fast, m/s or rad/s.
_RETURN_RATE, _RETURN_SPEED = 2.0, 0.3

_log = logging.getLogger("roqsim")


class LeggedConfig(MobileConfig):
    """Components open no files, so the world's loader reads the policy and calls `with_policy`."""

    # The key and the environment variable that name a policy, and the joints' family.
    policy_key: ClassVar[str]
    policy_variable: ClassVar[str]
    family: ClassVar[Literal["spot", "g1"]]

    odom_source: Literal["body", "commands", "world"] = key(
        "body", "Dead reckoning from the body's motion or the commands, or the true pose."
    )
    max_linear_vel: Positive
    max_lateral_vel: NonNegative
    max_angular_vel: Positive
    accel_limit: Positive = key(1.5, "Forward and sideways, m/s².")
    angular_accel_limit: Positive = key(3.0, "On turning, rad/s².")
    odom_noise: NonNegative = key(0.0, "The odometry's error after 1 m or 1 rad, as a deviation.")
    test_cmd: tuple[float, float, float] = key(
        (0.0, 0.0, 0.0), "vx, vy and w to hold until the first command."
    )
    station_keeping: bool = key(False, "Told nothing, a policy walks back to where it stopped.")
    _policy: Policy | None = PrivateAttr(None)

    @property
    def loaded_policy(self) -> Policy | None:
        return self._policy

    def with_policy(self, policy: Policy) -> Self:
        config = self.model_copy()
        config._policy = policy
        return config


LeggedConfigT = TypeVar("LeggedConfigT", bound=LeggedConfig)


def _eased(limits: AxisLimits, most: float) -> AxisLimits:
    defaults = {"max_acceleration": most, "max_deceleration": most}
    return limits.model_copy(update={k: v for k, v in defaults.items() if not getattr(limits, k)})


class LeggedDrive(Drive[LeggedConfigT]):
    """The encoders are the root's place in the world. Only their changes count, and not in a jump."""

    def __init__(self, config: LeggedConfigT, label: str) -> None:
        super().__init__(config, label)
        self.limiters = (
            Limiter(config.max_linear_vel, _eased(config.linear_limits, config.accel_limit)),
            Limiter(config.max_lateral_vel, _eased(_NO_LIMITS, config.accel_limit)),
            Limiter(
                config.max_angular_vel, _eased(config.angular_limits, config.angular_accel_limit)
            ),
        )
        self._runner: PolicyRunner | None = None
        if policy := config.loaded_policy:
            self._runner, self.control_rate_hz = PolicyRunner(policy), policy.rate_hz

    @property
    def accelerations(self) -> Planar:
        return vec3(limiter.acceleration for limiter in self.limiters)

    def _bind_base(self, scope: Scope) -> Pose:
        if (timestep := scope.model.opt.timestep) > _LONGEST_TIMESTEP:
            raise InputError(
                f"sim.timestep is {timestep:g} s, and walking needs {_LONGEST_TIMESTEP:g} s or less"
            )
        self._trunk, self._name = Trunk(scope), scope.entity.name if scope.entity else ""
        self._noise = scope.noise() if self.config.odom_noise else None
        if self._runner:
            self._runner.bind(scope)
        return Pose()

    def reset(self, state: State) -> None:
        self._station: Planar | None = None
        self._fallen = self._failed = False
        state.jump_listeners[self] = self._jumped
        if self._runner:
            self._runner.reset()
        super().reset(state)

    def _jumped(self, root: int) -> None:
        if root == self._trunk.body:
            self._last_encoders, self._station = (0.0, 0.0, 0.0, 0.0), None

    def _idle(self) -> Planar:
        return self.config.test_cmd

    def _attainable(self, velocity: Planar) -> Planar:
        """The top speeds forward and sideways span an ellipse."""
        forward, left, _ = self.limiters
        x, y, turn = velocity
        excess = max(1.0, math.hypot(max(x, 0.0) / forward.highest, y / (left.highest or 1.0)))
        return x / excess, y / excess, turn

    def _set_velocity(self, velocity: Planar) -> None:
        self._station = None

    def _actuate(self, state: State, dt: float, skipped: float) -> bool:
        body = self._trunk.attitude(state)
        fallen = body.uprightness < _FALLEN
        if fallen and not self._fallen:
            _log.warning("%s has fallen over at %.2f s", self._name, state.data.time)
        self._fallen = fallen or (self._fallen and body.uprightness < 0.99)
        self._walk(state, body, dt)
        return False

    def _walk(self, state: State, body: Attitude, dt: float) -> None:
        runner, command = self._runner, self._limited
        if runner is None:
            raise InputError(f"{self._name}.{self.label} has no policy")
        if self.config.station_keeping and not any(command):
            command = self._way_back(state)
        if not runner.run(state, body, command, dt) and not self._failed:
            self._failed = True
            _log.warning("%s: its policy's action is not finite, so it holds the last", self._name)
        if runner.has_gains:
            state.before_each_step(self, runner.servo, dt)

    def _way_back(self, state: State) -> Planar:
        place = self._trunk.place(state)
        self._station = self._station or place
        gaps = _step(place, self._station, place[2])
        return vec3(max(-_RETURN_SPEED, min(_RETURN_RATE * gap, _RETURN_SPEED)) for gap in gaps)

    def _encoders(self, state: State) -> Sequence[float]:
        """The last value is 0 after a jump."""
        return *self._trunk.place(state), 1.0

    def _moved(self, state: State, encoders: Sequence[float], *, noisy: bool) -> Planar:
        last = self._last_encoders
        if not last[3]:
            return 0.0, 0.0, 0.0
        heading = last[2] + math.remainder(encoders[2] - last[2], math.tau) / 2
        moved = _step(last, encoders, heading)
        if not (noisy and self._noise):
            return moved
        errors = self.config.odom_noise * self._noise.at(state.step).standard_normal(3)
        return vec3(m + e * math.sqrt(abs(m)) for m, e in zip(moved, errors.tolist(), strict=True))

    def _velocity(self, state: State) -> Planar:
        body = self._trunk.attitude(state)
        return body.velocity[0], body.velocity[1], body.spin[2]

    def _pose(self, state: State) -> Pose:
        """It has the body's tilt, as an IMU gives it, so that scans of the floor are placed there."""
        pose = super()._pose(state)
        if self.config.odom_source == "world":
            return pose
        true = state.pose(self._base)
        tilt = multiply(conjugate(from_yaw(true.yaw)), true.orientation)
        return Pose(pose.position, multiply(from_yaw(pose.yaw), tilt))


def _step(start: Sequence[float], end: Sequence[float], heading: float) -> Planar:
    """From one place to another, along and across a heading."""
    x, y, cos, sin = end[0] - start[0], end[1] - start[1], math.cos(heading), math.sin(heading)
    return cos * x + sin * y, cos * y - sin * x, math.remainder(end[2] - start[2], math.tau)
