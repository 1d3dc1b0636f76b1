"""What every mobile base shares: a command that is limited and times out, and its odometry."""

import abc
import logging
import math
from collections.abc import Iterator, Sequence
from typing import Literal, TypeVar

from roqsim.control.joints import Joints
from roqsim.control.kinematics import Planar
from roqsim.control.limiter import AxisLimits, Limiter
from roqsim.control.odometry import DeadReckoning, MeanVelocity, true_twist
from roqsim.core.component import Component, ProducerConfig
from roqsim.core.component_info import ComponentInfo, MotionLimits
from roqsim.core.config import NonNegative, Positive, Rate, key
from roqsim.core.endpoints import Endpoint, Input, Output
from roqsim.core.scope import Scope
from roqsim.errors import InputError
from roqsim.geometry import Pose, Twist, checked_twist, vec3
from roqsim.messages import Diagonal, JointState, LimitedVelocity, Odometry, Transform, Transforms
from roqsim.messages.commands import SentTwist
from roqsim.physics.state import State

_UNMEASURED = 1e6
_VARIANCE = (1e-3, 1e-3, _UNMEASURED, _UNMEASURED, _UNMEASURED, 1e-3)
_LONGEST_TIMESTEP = 0.01
_LONGEST_SKIP = 0.0101  # s
_NO_LIMITS = AxisLimits.model_construct()

_log = logging.getLogger("roqsim")


class MobileConfig(ProducerConfig):
    """The keys of a base on wheels or on legs."""

    cmd_vel_timeout: NonNegative = key(
        1.5, "Simulated seconds that a command lasts; 0 is no timeout."
    )
    timeout_from_stamp: bool = key(
        False, "Count the timeout from a command's stamp, and drop one that is already too old."
    )
    stamped_cmd_vel: bool = key(False, "Listen for TwistStamped until a publisher shows its type.")
    linear_limits: AxisLimits = key(_NO_LIMITS, "Further limits along the way that it faces.")
    angular_limits: AxisLimits = key(
        _NO_LIMITS, "Further limits on turning; forward is to the left."
    )
    control_rate_hz: Rate = key(100.0, "Rate of the controller and of the odometry's integration.")
    odom_rate_hz: Rate = key(50.0, "Rate of `odom`, its transform and `joint_states`.")
    odom_source: str  # `commands`, `world`, or a subclass's name for what it measures.
    odom_velocity_window: NonNegative = key(
        0.0, "The measured velocity is reported as its mean over this many seconds."
    )
    odom_frame: str = key("odom", "TF frame that the odometry starts in.", min_length=1)
    base_frame: str | None = key(
        None, "Link whose pose the odometry gives: the root, or one fixed to it.", min_length=1
    )
    frame_prefix: str = key("", "Put before the frame ids of the odometry and its transform.")
    pose_covariance: Diagonal = key(_VARIANCE, "Reported variances of x, y, z, roll, pitch, yaw.")
    twist_covariance: Diagonal = key(_VARIANCE, "Reported variances of their rates.")
    publish_odom: bool = key(True, "Publish `odom`.")
    publish_tf: bool = key(True, "Publish the odometry's transform. Turn off if a filter does.")
    publish_joint_states: bool = key(True, "Publish the robot's joints.")
    publish_limited_velocity: bool = key(False, "Publish the command after its limits.")


class DriveConfig(MobileConfig):
    odom_source: Literal["wheels", "commands", "world"] = key(
        "wheels", "Dead reckoning from the wheels or the commands, or the true pose in the world."
    )
    max_wheel_torque: Positive | None = key(None, "Of each motor that the drive adds, N m.")


DriveConfigT = TypeVar("DriveConfigT", bound=MobileConfig)


class Drive(Component[DriveConfigT], abc.ABC):
    """Odometry is committed at control ticks and only previewed between them, so reading it
    changes nothing. While its wheels hold a steady speed, every other tick is skipped.

    `limiters` are forward, sideways and turning. Motions are in the drive's own frame.
    """

    needs_entity = True
    publishes_joint_states = True
    reports_command = False  # If so, a recording keeps the limited command.
    limiters: tuple[Limiter, Limiter, Limiter]

    def __init__(self, config: DriveConfigT, label: str) -> None:
        super().__init__(config, label)
        self.control_rate_hz = config.control_rate_hz
        self._odometer = DeadReckoning()
        self._last_encoders: Sequence[float] = ()
        self._warned = False
        self._open_loop = config.odom_source == "commands"
        measured = config.odom_source not in ("commands", "world")
        window = config.odom_velocity_window if measured else 0.0
        self._mean = MeanVelocity(window) if window else None
        self._keeps_command = (
            self._open_loop or config.publish_limited_velocity or self.reports_command
        )

    def describe(self) -> ComponentInfo:
        x, y, turn = (limiter.highest for limiter in self.limiters)
        each_axis = (x, 0.0, 0.0), (0.0, y, 0.0), (0.0, 0.0, turn)
        speed = vec3(self._attainable(velocity)[axis] for axis, velocity in enumerate(each_axis))
        reverse = vec3(map(min, speed, (abs(limiter.lowest) for limiter in self.limiters)))
        braking = (limiter.deceleration for limiter in self.limiters)
        deceleration = vec3(map(min, self.accelerations, braking))
        limits = MotionLimits(speed, reverse, self.accelerations, deceleration, self.allowed)
        facts = {"Top speed": f"{speed[0]:.3g} m/s, {speed[2]:.3g} rad/s"}
        return ComponentInfo("drive", facts=facts, limits=limits)

    @property
    @abc.abstractmethod
    def accelerations(self) -> Planar:
        """The limit along each axis, or infinity."""

    @abc.abstractmethod
    def _bind_base(self, scope: Scope) -> Pose:
        """Look up what moves the base. Returns the drive's frame in the root link."""

    @abc.abstractmethod
    def _idle(self) -> Planar:
        """The velocity to hold from a reset until the first command."""

    @abc.abstractmethod
    def _attainable(self, velocity: Planar) -> Planar:
        """The velocity, slowed to the limits that concern several axes at once."""

    @abc.abstractmethod
    def _set_velocity(self, velocity: Planar) -> None:
        """Take a new velocity from the limiters."""

    @abc.abstractmethod
    def _actuate(self, state: State, dt: float, skipped: float) -> bool:
        """Write the controls for the next `dt` seconds, and say whether they would do for twice that.

        `skipped` is for how long the last ones held beyond their `dt`.
        """

    @abc.abstractmethod
    def _encoders(self, state: State) -> Sequence[float]:
        """The readings from which motion is measured."""

    @abc.abstractmethod
    def _moved(self, state: State, encoders: Sequence[float], *, noisy: bool) -> Planar:
        """The measured motion since the last control tick, whose readings are `_last_encoders`."""

    @abc.abstractmethod
    def _velocity(self, state: State) -> Planar:
        """The measured velocity."""

    def bind(self, scope: Scope) -> None:
        root, name = scope.frame(), self.config.base_frame
        prefix, root_id = self.config.frame_prefix, scope.frame_id(root.body)
        self._odom_id, self._root_id = prefix + self.config.odom_frame, prefix + root_id
        self._base_id, self._base = prefix + (name or root_id), scope.frame(name)
        if scope.model.body_weldid[self._base.body] != scope.model.body_weldid[root.body]:
            raise InputError(f"`base_frame` must be fixed to the root link, and {name!r} moves")
        in_root = scope.rest_pose(self._base.body) @ self._base.offset
        self._root_in_base = None if self._base == root else Pose().relative_to(in_root)
        self._joints = Joints(scope)
        self._odometer.locate(in_root.relative_to(self._bind_base(scope)))
        if scope.model.opt.timestep > _LONGEST_TIMESTEP and not self._warned:
            self._warned = True
            _log.warning(
                "%s: sim.timestep is %g s; above %g s a base does not move as it should",
                *(scope.entity.name if scope.entity else "", scope.model.opt.timestep),
                _LONGEST_TIMESTEP,
            )

    def endpoints(self) -> Iterator[Endpoint]:
        config, rate = self.config, self.config.odom_rate_hz
        yield Input("cmd_vel", Twist, "cmd_vel", self._command, config.stamped_cmd_vel)
        if config.publish_odom:
            yield Output("odom", Odometry, "odom", rate, self.odometry)
        if config.publish_tf:
            yield Output("tf", Transforms, "tf", rate, self._transforms)
        if config.publish_joint_states:
            yield Output(
                "joint_states", JointState, "joint_states", rate, lambda s: self._joints.read(s)
            )
        if config.publish_limited_velocity:
            rate = config.control_rate_hz
            yield Output(
                "cmd_vel_out", LimitedVelocity, "cmd_vel_out", rate, self._limited_velocity
            )

    def reset(self, state: State) -> None:
        self._odometer.pose = (0.0, 0.0, 0.0)
        self._last_encoders = self._encoders(state)
        self._time_left, self._steady, self._skipped = math.inf, False, 0.0
        self._limited: Planar = (0.0, 0.0, 0.0)
        self._last_step = state.step
        if self._mean:
            self._mean.reset(state.data.time)
        for limiter in self.limiters:
            limiter.reset()
        self._set_velocity(self._limited)
        self._set_target(self._idle())

    def memory(self) -> Sequence[float]:
        command = (self._last_step, *self._limited) if self._keeps_command else ()
        mean = self._mean.memory() if self._mean else ()
        return *self._odometer.pose, *command, *mean, *self._last_encoders

    def recall(self, memory: Sequence[float]) -> None:
        x, y, yaw, *rest = memory
        self._odometer.pose = x, y, yaw
        if self._keeps_command:
            step, x, y, turn, *rest = rest
            self._last_step, self._limited = int(step), (x, y, turn)
        if self._mean:
            self._mean.recall(rest[:4])
        self._last_encoders = rest[4:] if self._mean else rest

    def control(self, state: State, dt: float) -> None:
        if self._steady and self._limited == self._target and self._time_left > dt:
            self._steady, self._skipped = False, dt
            self._time_left -= dt
            return
        encoders, odometer = self._encoders(state), self._odometer
        if self._open_loop:
            moved = self._commanded_motion(state)
        else:
            moved = self._moved(state, encoders, noisy=True)
        odometer.pose = odometer.after(moved)
        self._last_encoders, self._last_step = encoders, state.step
        if self._mean:
            self._mean.add(state.data.time, moved)
        if self._time_left < 1e-9:
            self._time_left = math.inf
            self._set_target((0.0, 0.0, 0.0))
        self._time_left -= dt
        if self._limited != self._target:
            self._limited = self._limit(self._target, dt)
            self._set_velocity(self._limited)
        self._steady = self._actuate(state, dt, self._skipped) and dt <= _LONGEST_SKIP
        self._skipped = 0.0

    def _limit(self, target: Planar, dt: float) -> Planar:
        forward, left, turn = self.limiters
        return forward.step(target[0], dt), left.step(target[1], dt), turn.step(target[2], dt)

    def _command(self, state: State, twist: Twist) -> None:
        linear, angular = checked_twist(twist)
        left = timeout = self.config.cmd_vel_timeout or math.inf
        if self.config.timeout_from_stamp and isinstance(twist, SentTwist) and twist.time:
            # A stamp in the future is the wall clock's, and must not make the command last longer.
            left -= (age := max(state.stamp / 1e9 - twist.time, 0.0))
            if left <= 0:
                raise InputError(f"its stamp is {age:.3g} s old, and the timeout is {timeout:g} s")
        self._set_target((linear[0], linear[1], angular[2]))
        self._time_left = left

    def _commanded_motion(self, state: State) -> Planar:
        """How far the limited command has led since the last control tick."""
        seconds = max(state.step - self._last_step, 0) * state.model.opt.timestep
        x, y, turn = self._limited
        return x * seconds, y * seconds, turn * seconds

    def _limited_velocity(self, state: State) -> LimitedVelocity:
        x, y, turn = self._limited
        return LimitedVelocity(state.stamp, Twist((x, y, 0.0), (0.0, 0.0, turn)))

    def _set_target(self, velocity: Planar) -> None:
        self._target = self.allowed(velocity)

    def allowed(self, velocity: Planar) -> Planar:
        """What its speed limits leave of a command."""
        forward, left, turn = self.limiters
        clamped = forward.clamp(velocity[0]), left.clamp(velocity[1]), turn.clamp(velocity[2])
        return self._attainable(clamped)

    def _pose(self, state: State) -> Pose:
        if self.config.odom_source == "world":
            return state.pose(self._base)
        return self._odometer.spatial_pose(self._preview(state))

    def _preview(self, state: State) -> Planar:
        if self._open_loop:
            return self._commanded_motion(state)
        return self._moved(state, self._encoders(state), noisy=False)

    def odometry(self, state: State) -> Odometry:
        config = self.config
        if config.odom_source == "world":
            twist = true_twist(state, self._base)
        elif self._open_loop:
            twist = self._odometer.twist(self._limited)
        elif self._mean:
            twist = self._odometer.twist(self._mean.at(state.data.time, self._preview(state)))
        else:
            twist = self._odometer.twist(self._velocity(state))
        return Odometry(
            state.stamp,
            self._odom_id,
            self._base_id,
            self._pose(state),
            twist,
            config.pose_covariance,
            config.twist_covariance,
        )

    def _transforms(self, state: State) -> Transforms:
        """The transform goes to the root link, since any other link already has a parent."""
        pose = self._pose(state)
        if self._root_in_base:
            pose @= self._root_in_base
        return Transforms(state.stamp, [Transform(self._odom_id, self._root_id, pose)])
