"""ROS's small messages as the simulator's values."""

from typing import Any

from roqsim.geometry import Pose, Twist, Vec3


def seconds(time: Any) -> float:
    return float(time.sec + time.nanosec / 1e9)


def vector(message: Any) -> Vec3:
    return message.x, message.y, message.z


def pose(message: Any) -> Pose:
    turn = message.orientation
    return Pose(vector(message.position), (turn.w, turn.x, turn.y, turn.z))


def twist(message: Any) -> Twist:
    """From a Twist, a TwistStamped or an Accel."""
    message = getattr(message, "twist", message)
    return Twist(vector(message.linear), vector(message.angular))
