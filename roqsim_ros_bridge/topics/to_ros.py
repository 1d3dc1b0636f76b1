"""The simulator's values as ROS's small messages."""

from collections.abc import Sequence
from typing import Any

from geometry_msgs.msg import Pose, Vector3
from std_msgs.msg import Header

from roqsim import geometry
from roqsim.messages.ros_classes import build


def header(stamp: int, frame: str) -> Any:
    return build(Header, (stamp, frame))


def vector(values: Sequence[float]) -> Any:
    return build(Vector3, values)


def pose(value: geometry.Pose) -> Any:
    return build(Pose, value)
