"""The messages of ros2_control's controllers."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from typing import Any, NamedTuple, Self

from roqsim.errors import InputError
from roqsim.geometry import Twist
from roqsim.messages import from_ros
from roqsim.messages.commands import JointTrajectory, TrajectoryPoint
from roqsim.messages.declaration import Fields, Stamped, declare
from roqsim.messages.motion import JointState

__all__ = [
    "AckermannCommand",
    "DynamicJointState",
    "Empty",
    "FollowJointTrajectory",
    "GripperCommand",
    "GripperResult",
    "LimitedVelocity",
    "MecanumState",
    "ParallelGripperCommand",
    "ParallelGripperResult",
    "QueryTrajectory",
    "SteeringState",
    "Tolerance",
    "TrajectoryFeedback",
    "TrajectoryResult",
    "TrajectorySample",
    "TrajectoryState",
]


@declare("geometry_msgs/msg/TwistStamped")
@dataclass(slots=True)
class LimitedVelocity(Stamped):
    """What a base's limits have left of its command."""

    twist: Twist


@declare("ackermann_msgs/msg/AckermannDrive")
class AckermannCommand(NamedTuple):
    """The command of a tricycle's wheel. As in ros2_control, `speed` is in rad/s."""

    steering_angle: float
    speed: float


@declare("control_msgs/msg/MecanumDriveControllerState")
@dataclass(slots=True)
class MecanumState(Stamped):
    """The measured speed of each wheel in rad/s, and the command after its limits."""

    frame: str
    front_left_wheel_velocity: float
    front_right_wheel_velocity: float
    back_left_wheel_velocity: float
    back_right_wheel_velocity: float
    reference_velocity: Twist


@declare("control_msgs/msg/SteeringControllerStatus")
@dataclass(slots=True)
class SteeringState(Stamped):
    """The states and commands of a car's joints, in the order in which the controller lists them."""

    frame: str
    traction_wheels_position: list[float]
    traction_wheels_velocity: list[float]
    steer_positions: list[float]
    traction_command: list[float]
    steering_angle_command: list[float]

    def to_ros(self) -> Any:
        """By position, because Jazzy has another name for `traction_command`."""
        return self.header, *astuple(self)[2:]


@declare("control_msgs/msg/DynamicJointState", shared=True)
@dataclass(slots=True)
class DynamicJointState(Stamped):
    """`values` has the value of each state interface, by joint and then by interface."""

    frame: str
    values: dict[str, dict[str, float]]

    def to_ros(self) -> Fields:
        values = [(list(each), list(each.values())) for each in self.values.values()]
        return {"header": self.header, "joint_names": list(self.values), "interface_values": values}


@declare("std_srvs/srv/Empty")
class Empty(NamedTuple):
    """The request of a service that takes no argument and gives no answer."""


class Tolerance(NamedTuple):
    """How far a joint may be from its trajectory. 0 keeps the default, and -1 turns the check off."""

    position: float = 0.0
    velocity: float = 0.0


@declare("control_msgs/action/FollowJointTrajectory")
class FollowJointTrajectory(NamedTuple):
    """A goal. The tolerances are by joint, and `goal_time_tolerance` is in seconds."""

    trajectory: JointTrajectory
    path_tolerance: Mapping[str, Tolerance] = {}
    goal_tolerance: Mapping[str, Tolerance] = {}
    goal_time_tolerance: float = 0.0

    @classmethod
    def from_ros(cls, goal: Any) -> Self:
        path, end = (
            {each.name: Tolerance(each.position, each.velocity) for each in tolerances}
            for tolerances in (goal.path_tolerance, goal.goal_tolerance)
        )
        time = from_ros.seconds(goal.goal_time_tolerance)
        return cls(JointTrajectory.from_ros(goal.trajectory), path, end, time)


@dataclass(slots=True)
class TrajectoryFeedback(Stamped):
    """`error` is `desired` minus `actual`."""

    joint_names: list[str]
    desired: TrajectoryPoint
    actual: TrajectoryPoint
    error: TrajectoryPoint


class TrajectoryResult(NamedTuple):
    """The code is 0 for success, -1 if the goal was interrupted, -4 off the path and -5 if it is late."""

    error_code: int
    error_string: str


@declare("control_msgs/msg/JointTrajectoryControllerState")
@dataclass(slots=True)
class TrajectoryState(Stamped):
    """Where the joints should be and where they are, and what the controller commands."""

    joint_names: list[str]
    reference: TrajectoryPoint
    feedback: TrajectoryPoint
    error: TrajectoryPoint
    output: TrajectoryPoint

    def columns(self) -> dict[str, Any]:
        return {
            f"{name}.{point}": getattr(self, point).positions[index]
            for index, name in enumerate(self.joint_names)
            for point in ("reference", "feedback", "error")
        }


@declare("control_msgs/srv/QueryTrajectoryState")
class QueryTrajectory(NamedTuple):
    """Asks where the trajectory puts the joints at a simulated `time`, in seconds."""

    time: float

    @classmethod
    def from_ros(cls, request: Any) -> Self:
        return cls(from_ros.seconds(request.time))


class TrajectorySample(NamedTuple):
    """The reply to a `QueryTrajectory`."""

    name: Sequence[str]
    position: Sequence[float]
    velocity: Sequence[float]
    acceleration: Sequence[float]
    success: bool = True


@declare("control_msgs/action/GripperCommand")
class GripperCommand(NamedTuple):
    """A goal. `max_effort` limits a gripper that is commanded by effort."""

    position: float
    max_effort: float = 0.0

    @classmethod
    def from_ros(cls, goal: Any) -> Self:
        return cls(goal.command.position, goal.command.max_effort)


class GripperResult(NamedTuple):
    """The feedback and the result of a `GripperCommand`."""

    position: float
    effort: float
    stalled: bool
    reached_goal: bool


@declare("control_msgs/action/ParallelGripperCommand")
class ParallelGripperCommand(NamedTuple):
    """A goal: the position of the gripper's joint."""

    position: float

    @classmethod
    def from_ros(cls, goal: Any) -> Self:
        if len(positions := goal.command.position) != 1:
            raise InputError(f"a gripper takes one position, not {len(positions)}")
        return cls(positions[0])


class ParallelGripperResult(NamedTuple):
    """The feedback and the result of a `ParallelGripperCommand`."""

    state: JointState
    stalled: bool
    reached_goal: bool
