"""The messages of Nav2's actions."""

from typing import Any, NamedTuple, Self

from roqsim.errors import InputError
from roqsim.messages.declaration import declare

__all__ = ["NavigateThroughPoses", "NavigationFeedback"]


@declare("nav2_msgs/action/NavigateThroughPoses")
class NavigateThroughPoses(NamedTuple):
    """A goal: x and y of each place to pass."""

    places: tuple[tuple[float, float], ...]
    frame: str = "map"

    @classmethod
    def from_ros(cls, goal: Any) -> Self:
        poses = getattr(goal.poses, "goals", goal.poses)  # Since Kilted, they are in a message.
        frames = {pose.header.frame_id for pose in poses} - {""}
        if len(frames) > 1:
            raise InputError(f"the poses are in several frames: {', '.join(sorted(frames))}")
        places = tuple((pose.pose.position.x, pose.pose.position.y) for pose in poses)
        return cls(places, *frames)


class NavigationFeedback(NamedTuple):
    number_of_poses_remaining: int
    distance_remaining: float
