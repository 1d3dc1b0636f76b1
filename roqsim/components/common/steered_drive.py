"""What cars and tricycles share: steering that takes time, and wheels that follow it without slip."""

import abc
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, Self, TypeVar

import mujoco
from pydantic import model_validator

from roqsim.components.common.drive import Drive, DriveConfig
from roqsim.control.joints import Joints
from roqsim.control.kinematics import Planar
from roqsim.control.limiter import AxisLimits, Limiter
from roqsim.control.steering.gear import SteeringGear
from roqsim.control.steering.layout import Calibration, Layout, measure
from roqsim.control.steering.servos import SteeringServos, actuator_of, add_servos
from roqsim.control.wheels import Wheel, Wheels, add_motors
from roqsim.core.assembly import scope_of
from roqsim.core.component_info import ComponentInfo
from roqsim.core.config import NonNegative, Positive, key
from roqsim.core.scope import Scope
from roqsim.geometry import Pose
from roqsim.physics.state import State

_UNLIMITED = 1e6
_STEERING_RATE = 10.0  # For steering whose speed nothing else limits, rad/s.
# With `slow_until_steered`, the wheels slow down from this error in steering, to no less than this share.
_NEARLY_STEERED, _CRAWL = math.pi / 6, 0.01
_AT_REST = (0.0, 0.0, 0.0)
_ON_THE_SPOT = (
    0.01  # A base whose turning radius is less than this share of its wheelbase can spin.
)


class SteeredDriveConfig(DriveConfig):
    wheelbase: Positive | None = key(None, "From steered to unsteered wheels, m; else measured.")
    wheel_radius: Positive | None = key(None, "Of the driven wheels, m; else measured.")
    max_linear_vel: Positive = key(1.0, "Top speed, m/s.")
    max_angular_vel: Positive | None = key(None, "Top rate of turn, rad/s.")
    wheel_accel_limit: NonNegative = key(1.0, "At the rim, m/s²; 0 is no limit.")
    max_steering_angle: Positive | None = key(
        None, "Of a wheel midway between the steered ones, rad. The joints' limits also hold."
    )
    min_steering_angle: float | None = key(
        None, "The limit to the right; minus `max_steering_angle` by default.", lt=0
    )
    max_steering_rate: Positive | None = key(None, "In rad/s. The joints' limits also hold.")
    max_steering_acceleration: Positive | None = key(None, "In rad/s².")
    slow_until_steered: bool = key(False, "Slow down while the steering is over 30 degrees off.")
    angular_command: Literal["yaw_rate", "steering_angle", "mirrored_steering_angle"] = key(
        "yaw_rate", "What `angular.z` is. A mirrored angle changes its sign in reverse."
    )
    test_cmd: tuple[float, float] = key((0.0, 0.0), "v and w to hold until the first command.")

    @model_validator(mode="after")
    def _yaw_rate_for_odometry(self) -> Self:
        if self.odom_source == "commands" and self.angular_command != "yaw_rate":
            raise ValueError("`odom_source: commands` needs `angular_command: yaw_rate`")
        return self


SteeredConfigT = TypeVar("SteeredConfigT", bound=SteeredDriveConfig)


class SteeredDrive(Drive[SteeredConfigT]):
    """A command becomes a steering angle and a pace, which is the speed that the subclass controls.

    The wheels' speeds fit the measured steering angle, so they do not scrub while the steering moves.
    """

    def __init__(
        self,
        config: SteeredConfigT,
        label: str,
        joints: tuple[Sequence[str], Sequence[str]],
        calibration: Calibration,
    ) -> None:
        """`joints` are those for steering and those for traction."""
        super().__init__(config, label)
        self.limiters = (
            Limiter(config.max_linear_vel, config.linear_limits),
            Limiter(0.0, AxisLimits.model_construct()),
            Limiter(config.max_angular_vel or _UNLIMITED, config.angular_limits),
        )
        self._steering_joints, self._traction_joints = joints
        self._calibration = calibration
        self._by_angle = config.angular_command != "yaw_rate"
        self._servos = SteeringServos(self._steering_joints)
        self._measured = False
        self._recalled: Sequence[float] = ()  # A recording's joint commands.

    @property
    def _widest_angle(self) -> float:
        return math.pi / 2

    @abc.abstractmethod
    def _speed_per_pace(self, angle: float) -> float:
        """The speed of the steered wheel at a pace of 1 m/s."""

    def _ramp(self, pace: float, most: float, dt: float) -> float:
        """The pace for the next `dt` seconds, on the way to `pace`. It may change by `most`."""
        return max(self._pace - most, min(pace, self._pace + most))

    def _measure(self, scope: Scope) -> Layout:
        return measure(scope, self._steering_joints, self._traction_joints, self._calibration)

    def build(self, spec: mujoco.MjSpec) -> None:
        if not all(map(spec.joint, (*self._steering_joints, *self._traction_joints))):
            return  # `bind` reports it.
        scope = scope_of(spec)
        layout = self._measure(scope)
        add_servos(spec, scope, layout)
        add_motors(spec, _driven_wheels(scope, layout), self.config.max_wheel_torque)

    def _bind_base(self, scope: Scope) -> Pose:
        if not self._measured:
            self._fit(scope)
        layout = self._layout
        self._wheels.bind(scope, _driven_wheels(scope, layout))
        self._servos.bind(scope, layout.inputs)
        self._knuckles = Joints(scope, [knuckle.joint for knuckle in layout.knuckles])
        return layout.frame

    def _fit(self, scope: Scope) -> None:
        """Work out all that depends on the model, but not on its ids."""
        config = self.config
        self._layout = layout = self._measure(scope)
        self._kinematics = layout.kinematics
        self._gear = gear = SteeringGear(scope, layout, self._steering_joints)
        widest = config.max_steering_angle or math.inf
        self._lowest = max(gear.lowest, config.min_steering_angle or -widest, -self._widest_angle)
        self._highest = min(gear.highest, widest, self._widest_angle)
        self._rate_limit = min(gear.fastest, config.max_steering_rate or _STEERING_RATE)
        self._hardest = min(gear.hardest, config.max_steering_acceleration or math.inf)
        self._wheels = Wheels(self, len(layout.traction), 0.0)
        self._measured = True

    def describe(self) -> ComponentInfo:
        info, (forward, _, turn) = super().describe(), self.limiters
        assert info.limits
        locks = [self._motion(1.0, angle) for angle in (self._lowest, self._highest)]
        radius = max(abs(ahead / turning) for ahead, _, turning in locks)
        passes_zero = any(ahead < 0 for ahead, _, _ in locks)  # Its steered wheel is off centre.
        if passes_zero or radius < _ON_THE_SPOT * abs(self._kinematics.wheelbase):
            radius = 0.0
        speed = info.limits.speed[0]
        fastest = min(abs(self._motion(speed, angle)[2]) for angle in (self._lowest, self._highest))
        left, right = (min(fastest, abs(limit)) for limit in (turn.highest, turn.lowest))
        if not (radius or self._by_angle):
            left, right = info.limits.speed[2], info.limits.reverse[2]
        limits = info.limits._replace(
            speed=(speed, 0.0, left),
            reverse=(min(speed, -forward.lowest), 0.0, right),
            turning_radius=radius,
            takes_steering_angle=self._by_angle,
        )
        facts = {"Top speed": f"{speed:.3g} m/s", "Turning radius": f"{radius:.3g} m"}
        return replace(info, facts=facts, limits=limits)

    @property
    def accelerations(self) -> Planar:
        forward, _, turn = self.limiters
        rim = self.config.wheel_accel_limit or math.inf
        return min(rim, forward.acceleration), 0.0, turn.acceleration

    def joint_commands(self) -> dict[str, float]:
        """The present command of each joint: rad/s for traction, and rad for steering."""
        joints = *self._traction_joints, *self._steering_joints
        if self._recalled:
            return dict(zip(joints, self._recalled, strict=True))
        commands = dict(zip(self._gear.joints, self._positions, strict=True))
        for traction, rim in zip(self._layout.traction, self._wheels.commanded, strict=True):
            commands |= {j: ratio * rim / traction.radius for j, ratio in traction.geared.items()}
        return {joint: commands[joint] for joint in joints}

    def memory(self) -> Sequence[float]:
        commands = self.joint_commands().values() if self.reports_command else ()
        return *commands, *super().memory()

    def recall(self, memory: Sequence[float]) -> None:
        count = self.reports_command * (len(self._traction_joints) + len(self._steering_joints))
        self._recalled = memory[:count]
        super().recall(memory[count:])

    def reset(self, state: State) -> None:
        self._wheels.reset(state)
        self._servos.reset(state)
        angle = self._kinematics.angle(self._pivot_angles(state))
        self._angle = self._wanted_angle = self._within_lock(angle)
        self._positions = self._gear.positions(self._angle)
        self._pace = self._rate = 0.0
        self._recalled = ()
        super().reset(state)

    def _idle(self) -> Planar:
        return self.config.test_cmd[0], 0.0, self.config.test_cmd[1]

    def _within_lock(self, angle: float) -> float:
        return max(self._lowest, min(angle, self._highest))

    def _motion(self, pace: float, angle: float) -> Planar:
        return self._kinematics.motion(pace * self._speed_per_pace(angle), angle)

    def _pace_and_angle(self, command: Planar) -> tuple[float, float]:
        """The angle is within the lock."""
        if self._by_angle:
            mirrored = self.config.angular_command == "mirrored_steering_angle" and command[0] < 0
            return command[0], self._within_lock(-command[2] if mirrored else command[2])
        speed, angle = self._kinematics.speed_and_angle(command)
        return self._pace_of(command, speed, self._within_lock(angle)), self._within_lock(angle)

    @abc.abstractmethod
    def _pace_of(self, motion: Planar, speed: float, angle: float) -> float:
        """The pace for a motion that needs `speed` of the steered wheel, which will be at `angle`."""

    def _rims(self, angle: float, pivot_angles: Sequence[float]) -> list[float]:
        """The rim speed of each motor's wheels for each m/s of the steered wheel."""
        return self._rolled(self._kinematics.motion(1.0, angle), pivot_angles)

    def _rolled(self, motion: Planar, pivot_angles: Sequence[float]) -> list[float]:
        rolling = self._kinematics.rolling
        return [
            sum(rolling(tyre, motion, pivot_angles) for tyre in tyres) / len(tyres)
            for _, tyres, _, _ in self._layout.traction
        ]

    def _scrubbed(self, turned: Sequence[float]) -> list[float]:
        """The rim travel of each motor's wheels as they roll around their pivots, which have `turned`."""
        pivots = self._kinematics.pivots
        return [
            -sum(pivots[i].scrub * turned[i] for _, i in tyres if i is not None) / len(tyres)
            for _, tyres, _, _ in self._layout.traction
        ]

    def _excess(self, rims: Sequence[float]) -> float:
        return self._wheels.excess(rims)

    def _attainable(self, velocity: Planar) -> Planar:
        pace, angle = self._pace_and_angle(velocity)
        speed = pace * self._speed_per_pace(angle)
        rims = self._rims(angle, self._kinematics.pivot_angles(angle))
        pace /= self._excess([speed * rim for rim in rims])
        if self._by_angle:
            return pace, 0.0, math.copysign(angle, velocity[2])
        forward, _, turn = self._motion(pace, angle)
        return forward if abs(forward) > 1e-12 else 0.0, 0.0, turn

    def _limit(self, target: Planar, dt: float) -> Planar:
        """Unless turning has limits of its own, it changes with the speed, which keeps the arc."""
        forward, _, turn = super()._limit(target, dt)
        arc, limiter = target if any(target) else self._limited, self.limiters[2]
        if arc[0] and forward != target[0] and not (self._by_angle or limiter.eases):
            turn = limiter.clamp(forward * arc[2] / arc[0])
        return forward, 0.0, turn

    def _set_velocity(self, velocity: Planar) -> None:
        """A base that is told to stop keeps its steering until it has stopped."""
        self._wanted_pace, angle = self._pace_and_angle(velocity)
        self._stopping = velocity == _AT_REST and not self._by_angle
        if not self._stopping:
            self._wanted_angle = angle

    def _actuate(self, state: State, dt: float, skipped: float) -> bool:
        self._recalled = ()
        if self._stopping and not self._pace:
            self._wanted_angle = 0.0
        before = self._angle
        pivot_angles = self._pivot_angles(state)
        measured = self._kinematics.angle(pivot_angles)
        self._steer(state, dt)
        turned = [0.0] * len(pivot_angles)
        if change := self._angle - before:  # Look ahead to the middle of the tick.
            ends = map(self._kinematics.pivot_angles, (before, self._angle))
            turned = [end - start for start, end in zip(*ends, strict=True)]
            pivot_angles = [a + turn / 2 for a, turn in zip(pivot_angles, turned, strict=True)]
        angle = measured + change / 2
        scale = self._speed_per_pace(self._within_lock(angle))
        rims = [scale * rim for rim in self._rims(angle, pivot_angles)]
        pace = self._wanted_pace
        if self.config.slow_until_steered:
            off = max(math.cos(self._wanted_angle - measured), _CRAWL)
            pace *= min(off / math.cos(_NEARLY_STEERED), 1.0)
        pace /= self._excess([pace * rim for rim in rims])
        most = (self.config.wheel_accel_limit or math.inf) * dt / (max(map(abs, rims)) or 1.0)
        self._pace = self._ramp(pace, most, dt)
        pairs = zip(rims, self._scrubbed(turned), strict=True)
        self._wheels.target = tuple(self._pace * rim + scrubbed / dt for rim, scrubbed in pairs)
        self._wheels.run(state, dt, skipped)
        return False

    def _steer(self, state: State, dt: float) -> None:
        start = self._positions
        if (gap := self._wanted_angle - self._angle) or self._rate:
            rate = min(abs(gap) / dt, self._rate_limit)
            most = self._hardest * dt
            if most < math.inf:  # It must be able to stop at the target.
                rate = min(rate, math.sqrt(most * most / 4 + 2 * most / dt * abs(gap)) - most / 2)
            self._rate = max(self._rate - most, min(math.copysign(rate, gap), self._rate + most))
            self._angle = self._within_lock(self._angle + self._rate * dt)
            if abs(self._wanted_angle - self._angle) < 1e-9:
                self._angle = self._wanted_angle
            self._positions = self._gear.positions(self._angle)
        self._servos.move(state, start, self._positions, dt)

    def _pivot_angles(self, state: State) -> list[float]:
        pairs = zip(self._knuckles.positions, self._layout.knuckles, strict=True)
        return [state.qpos[address] * knuckle.sign for address, knuckle in pairs]

    def _encoders(self, state: State) -> Sequence[float]:
        """The travel of each motor's wheels, and the angle of each pivot."""
        return self._wheels.travel(state) + self._pivot_angles(state)

    def _moved(self, state: State, encoders: Sequence[float], *, noisy: bool) -> Planar:
        count = len(self._layout.traction)
        change = [now - then for now, then in zip(encoders, self._last_encoders, strict=True)]
        midway = [now - by / 2 for now, by in zip(encoders[count:], change[count:], strict=True)]
        return self._fitted(change[:count], midway, change[count:])

    def _velocity(self, state: State) -> Planar:
        pairs = zip(self._knuckles.velocities, self._layout.knuckles, strict=True)
        rates = [state.qvel[address] * knuckle.sign for address, knuckle in pairs]
        return self._fitted(self._wheels.speeds(state), self._pivot_angles(state), rates)

    def _fitted(
        self, travel: Sequence[float], pivot_angles: Sequence[float], turned: Sequence[float]
    ) -> Planar:
        """The motion along the steered arc that best explains the wheels' travel."""
        angle = self._kinematics.angle(pivot_angles)
        rims = self._rims(angle, pivot_angles)
        shift = self._kinematics.shift(angle, pivot_angles, turned)
        rows = zip(
            rims, travel, self._scrubbed(turned), self._rolled(shift, pivot_angles), strict=True
        )
        along = sum(rim * (rolled - scrubbed - shifted) for rim, rolled, scrubbed, shifted in rows)
        speed = along / (sum(rim * rim for rim in rims) or 1.0)
        forward, _, turn = self._kinematics.motion(speed, angle)
        return forward + shift[0], 0.0, turn + shift[2]


def _driven_wheels(scope: Scope, layout: Layout) -> list[Wheel]:
    return [
        Wheel(joint, actuator_of(scope, joint) or f"{joint}_motor", group, radius)
        for group, (joint, _, radius, _) in enumerate(layout.traction)
    ]
