"""The messages that inputs and services take, and a service's reply."""

from typing import Any, NamedTuple, Self

from roqsim.geometry import Twist
from roqsim.messages import from_ros
from roqsim.messages.declaration import Fields, declare

__all__ = ["Answer", "JointTrajectory", "JointValues", "TrajectoryPoint", "Trigger", "Twist"]


class SentTwist(Twist):
    """A velocity command whose sender stamped it with the simulated `time`, in seconds."""

    time = 0.0


def _command(message: Any) -> Twist:
    command = SentTwist(*from_ros.twist(message))
    if header := getattr(message, "header", None):
        command.time = from_ros.seconds(header.stamp)
    return command


declare("geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped", from_ros=_command)(Twist)


class TrajectoryPoint(NamedTuple):
    """`time` is in seconds from the trajectory's start.

    Without `velocities`, the joints move to this point at a constant speed.
    """

    time: float
    positions: tuple[float, ...]
    velocities: tuple[float, ...] = ()
    accelerations: tuple[float, ...] = ()
    efforts: tuple[float, ...] = ()

    def to_ros(self) -> Fields:
        series = {
            name: getattr(self, name) for name in ("positions", "velocities", "accelerations")
        }
        return series | {"effort": self.efforts, "time_from_start": round(self.time * 1e9)}


@declare("trajectory_msgs/msg/JointTrajectory")
class JointTrajectory(NamedTuple):
    """`start` is a simulated time in seconds, and 0 means now. With no points, the joints stop."""

    names: tuple[str, ...]
    points: tuple[TrajectoryPoint, ...]
    start: float = 0.0

    def to_ros(self) -> Fields:
        header = {"stamp": round(self.start * 1e9)}
        return {"header": header, "joint_names": self.names, "points": list(self.points)}

    @classmethod
    def from_ros(cls, message: Any) -> Self:
        points = (
            TrajectoryPoint(
                from_ros.seconds(p.time_from_start),
                *map(tuple, (p.positions, p.velocities, p.accelerations, p.effort)),
            )
            for p in message.points
        )
        start = from_ros.seconds(message.header.stamp)
        return cls(tuple(message.joint_names), tuple(points), start)


@declare("std_msgs/msg/Float64MultiArray")
class JointValues(NamedTuple):
    """One position or velocity for each of a controller's joints, in their order."""

    values: tuple[float, ...]

    def to_ros(self) -> Fields:
        return {"data": self.values}

    @classmethod
    def from_ros(cls, message: Any) -> Self:
        return cls(tuple(message.data))


@declare("std_srvs/srv/Trigger")
class Trigger(NamedTuple):
    """The request of a service that takes no argument."""


class Answer(NamedTuple):
    """The reply of a service that takes a `bool` or a `Trigger`."""

    success: bool
    message: str
