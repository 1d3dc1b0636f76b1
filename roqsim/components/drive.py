"""What every mobile base shares: a command that times out, and dead reckoning."""

import abc
import math
from collections.abc import Iterator
from typing import TypeVar

from roqsim.components.joint_states import Joints
from roqsim.core.component import Component, ProducerConfig
from roqsim.core.config import NonNegative, Rate, key
from roqsim.core.endpoints import Endpoint, Input, Output
from roqsim.core.geometry import Pose, Twist, checked_twist, from_yaw
from roqsim.core.scope import Scope
from roqsim.core.state import State
from roqsim.messages import Diagonal, JointState, Odometry, Transform, Transforms

# Forward, left and about the vertical: a pose, a displacement or a velocity.
Planar = tuple[float, float, float]

_UNMEASURED = 1e6
_VARIANCE = (1e-3, 1e-3, _UNMEASURED, _UNMEASURED, _UNMEASURED, 1e-3)


class DriveConfig(ProducerConfig):
    cmd_vel_timeout: NonNegative = key(
        1.5, "Simulated seconds that a command lasts; 0 is for ever."
    )
    stamped_cmd_vel: bool = key(False, "Listen for TwistStamped until a publisher shows its type.")
    control_rate_hz: Rate = key(100.0, "Rate of the controller and of the odometry's integration.")
    odom_rate_hz: Rate = key(50.0, "Rate of `odom`, its transform and `joint_states`.")
    odom_frame: str = key("odom", "TF frame that the odometry starts in.", min_length=1)
    pose_covariance: Diagonal = key(_VARIANCE, "Reported variances of x, y, z, roll, pitch, yaw.")
    twist_covariance: Diagonal = key(_VARIANCE, "Reported variances of their rates.")
    publish_tf: bool = key(True, "Publish the odometry's transform. Turn off if a filter does.")
    publish_joint_states: bool = key(True, "Publish the robot's joints.")


DriveConfigT = TypeVar("DriveConfigT", bound=DriveConfig)


class Drive(Component[DriveConfigT], abc.ABC):
    """Odometry is committed at control ticks and only previewed between them, so reading it
    changes nothing."""

    needs_entity = True

    def __init__(self, config: DriveConfigT, label: str) -> None:
        super().__init__(config, label)
        self.control_rate_hz = config.control_rate_hz

    @abc.abstractmethod
    def _idle(self) -> Planar:
        """The velocity to hold when there is no command."""

    @abc.abstractmethod
    def _aim(self, velocity: Planar) -> None:
        """Take `velocity` as the target."""

    @abc.abstractmethod
    def _moved(self, state: State) -> Planar:
        """The measured motion since the last control tick, in the base's frame."""

    @abc.abstractmethod
    def _velocity(self, state: State) -> Planar:
        """The measured velocity, in the base's frame."""

    def bind(self, scope: Scope) -> None:
        self._base_frame = scope.frame_id(scope.frame().body)
        self._joints = Joints(scope)

    def endpoints(self) -> Iterator[Endpoint]:
        config, rate = self.config, self.config.odom_rate_hz
        yield Input("cmd_vel", Twist, "cmd_vel", self._command, config.stamped_cmd_vel)
        yield Output("odom", Odometry, "odom", rate, self._odometry)
        if config.publish_tf:
            yield Output("tf", Transforms, "tf", rate, self._transforms)
        if config.publish_joint_states:
            yield Output(
                "joint_states", JointState, "joint_states", rate, lambda s: self._joints.read(s)
            )

    def reset(self, state: State) -> None:
        self._pose: Planar = (0.0, 0.0, 0.0)
        self._time_left = math.inf
        self._aim(self._idle())

    def _command(self, _: State, twist: Twist) -> None:
        linear, angular = checked_twist(twist)
        self._aim((linear[0], linear[1], angular[2]))
        self._time_left = self.config.cmd_vel_timeout or math.inf

    def _tick(self, moved: Planar, dt: float) -> None:
        """Commit the odometry and age the command."""
        self._pose = _advance(self._pose, moved)
        if self._time_left < 1e-9:
            self._time_left = math.inf
            self._aim(self._idle())
        self._time_left -= dt

    def _odometry_pose(self, state: State) -> Pose:
        x, y, yaw = _advance(self._pose, self._moved(state))
        return Pose((x, y, 0.0), from_yaw(yaw))

    def _odometry(self, state: State) -> Odometry:
        config = self.config
        forward, left, turn = self._velocity(state)
        return Odometry(
            state.stamp,
            config.odom_frame,
            self._base_frame,
            self._odometry_pose(state),
            Twist((forward, left, 0.0), (0.0, 0.0, turn)),
            config.pose_covariance,
            config.twist_covariance,
        )

    def _transforms(self, state: State) -> Transforms:
        pose = self._odometry_pose(state)
        return Transforms(state.stamp, [Transform(self.config.odom_frame, self._base_frame, pose)])


def _advance(pose: Planar, moved: Planar) -> Planar:
    """One midpoint step of dead reckoning."""
    x, y, yaw = pose
    forward, left, turn = moved
    heading = yaw + 0.5 * turn
    cos, sin = math.cos(heading), math.sin(heading)
    return x + forward * cos - left * sin, y + forward * sin + left * cos, yaw + turn


def clamp(value: float, limit: float) -> float:
    return max(-limit, min(limit, value))
