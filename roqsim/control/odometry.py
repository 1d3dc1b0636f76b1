"""The pose and velocity of a base, by dead reckoning or from the true state."""

import math
from collections import deque
from collections.abc import Sequence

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


class MeanVelocity:
    """The mean velocity of a base over the last `window` seconds, from its motion at each tick."""

    def __init__(self, window: float) -> None:
        self._window = window

    def reset(self, time: float) -> None:
        # The time of each tick, and the sums of the motions up to it.
        self._sums = deque([(time, 0.0, 0.0, 0.0)])

    def add(self, time: float, moved: Planar) -> None:
        sums = self._sums
        before, x, y, turn = sums[-1]
        if time <= before:  # The clock was reset.
            sums.clear()
        sums.append((time, x + moved[0], y + moved[1], turn + moved[2]))
        while sums[0][0] < time - self._window + 1e-9 and len(sums) > 1:
            sums.popleft()

    def at(self, time: float, moved: Planar) -> Planar:
        """`moved` is the motion since the last tick."""
        start, x, y, turn = self.memory()
        if (seconds := time - start) < 1e-9:
            return 0.0, 0.0, 0.0
        return (x + moved[0]) / seconds, (y + moved[1]) / seconds, (turn + moved[2]) / seconds

    def memory(self) -> Sequence[float]:
        """The start of the window, and the motion from then to the last tick."""
        first, last = self._sums[0], self._sums[-1]
        return first[0], last[1] - first[1], last[2] - first[2], last[3] - first[3]

    def recall(self, memory: Sequence[float]) -> None:
        start, x, y, turn = memory
        self._sums = deque([(start, 0.0, 0.0, 0.0), (start, x, y, turn)])


def true_twist(state: State, frame: Frame) -> Twist:
    """The true velocity of a frame, in its own axes."""
    return state.twist(frame).rotated(conjugate(state.pose(frame).orientation))
