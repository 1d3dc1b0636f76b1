"""The pose and velocity of a base, by dead reckoning or from the true state."""

import math

from roqsim.control.kinematics import Planar, seen_from
from roqsim.geometry import Pose, Twist, conjugate, from_yaw, multiply
from roqsim.physics.state import Frame, State


class DeadReckoning:
    """Integrates the motion of a drive's frame, and reports it for another frame of the same base.

    The reported frame starts at the origin. `pose` is its x, y and yaw.
    """

    def __init__(self) -> None:
        self.pose: Planar = (0.0, 0.0, 0.0)

    def locate(self, frame: Pose) -> None:
        """Set the frame to report. `frame` is its pose in the drive's frame."""
        place = (*frame.position[:2], frame.yaw)
        self._place = place if max(map(abs, place)) > 1e-9 else None
        tilt = multiply(from_yaw(-frame.yaw), frame.orientation)
        self._tilt = tilt if max(map(abs, tilt[1:])) > 1e-9 else None

    def after(self, moved: Planar) -> Planar:
        """`pose` after a further small motion of the drive."""
        x, y, yaw = self.pose
        forward, left, turn = seen_from(moved, self._place) if self._place else moved
        heading = yaw + 0.5 * turn
        cos, sin = math.cos(heading), math.sin(heading)
        return x + forward * cos - left * sin, y + forward * sin + left * cos, yaw + turn

    def spatial_pose(self, moved: Planar) -> Pose:
        x, y, yaw = self.after(moved)
        turn = from_yaw(yaw)
        return Pose((x, y, 0.0), multiply(turn, self._tilt) if self._tilt else turn)

    def twist(self, velocity: Planar) -> Twist:
        """The velocity of the reported frame, in its own axes."""
        forward, left, turn = seen_from(velocity, self._place) if self._place else velocity
        twist = Twist((forward, left, 0.0), (0.0, 0.0, turn))
        return twist.rotated(conjugate(self._tilt)) if self._tilt else twist


def true_twist(state: State, frame: Frame) -> Twist:
    """The true velocity of a frame, in its own axes."""
    return state.twist(frame).rotated(conjugate(state.pose(frame).orientation))
