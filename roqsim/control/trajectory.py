"""Interpolating one joint's part of a trajectory."""

import bisect
import itertools
import logging
from collections.abc import Collection
from typing import NamedTuple

from roqsim.errors import InputError, NotFoundError
from roqsim.messages import JointTrajectory

# Seconds. A start later than this is a wall-clock stamp, which simulated time would never reach.
_LATEST_START = 3600.0
_LARGEST = 1e10  # Interpolating between larger values could overflow.

_log = logging.getLogger("roqsim")


class Knot(NamedTuple):
    """`velocity` is None if the segment that ends at this knot is linear."""

    time: float
    position: float
    velocity: float | None
    acceleration: float | None = None


class Track:
    """Linear between positions, cubic where velocities are given, and quintic between accelerations.

    It is at rest after the last knot. `time` is its present time, and starts at the first knot's.
    """

    def __init__(self, knots: list[Knot], time: float | None = None) -> None:
        self._knots = knots
        self._times = [knot.time for knot in knots]
        self.start = self._times[0]
        self.time = self.start if time is None else time

    @classmethod
    def holding(cls, position: float) -> "Track":
        return cls([Knot(0.0, position, None)])

    def sample(self, ahead: float = 0.0) -> tuple[float, float]:
        """Position and velocity, `ahead` seconds from the track's present time."""
        return self.derivatives(ahead)[:2]

    def derivatives(self, ahead: float) -> tuple[float, float, float]:
        """The same, with the acceleration."""
        time = self.time + ahead
        index = bisect.bisect_right(self._times, time)
        if index == len(self._knots):
            return self._knots[-1].position, 0.0, 0.0
        start, end = self._knots[index - 1], self._knots[index]
        span, rise = end.time - start.time, end.position - start.position
        s = (time - start.time) / span
        if end.velocity is None:
            return start.position + s * rise, rise / span, 0.0
        first, last = (start.velocity or 0.0) * span, end.velocity * span
        c2, c3, c4, c5 = 3 * rise - 2 * first - last, first + last - 2 * rise, 0.0, 0.0
        if start.acceleration is not None and end.acceleration is not None:
            c2, half = start.acceleration * span**2 / 2, end.acceleration * span**2 / 2
            c3 = 10 * rise - 6 * first - 4 * last - 3 * c2 + half
            c4 = -15 * rise + 8 * first + 7 * last + 3 * c2 - 2 * half
            c5 = 6 * rise - 3 * first - 3 * last - c2 + half
        return (
            start.position + s * (first + s * (c2 + s * (c3 + s * (c4 + s * c5)))),
            (first + s * (2 * c2 + s * (3 * c3 + s * (4 * c4 + s * 5 * c5)))) / span,
            (2 * c2 + s * (6 * c3 + s * (12 * c4 + s * 20 * c5))) / span / span,
        )


def delay(trajectory: JointTrajectory, now: float) -> float:
    """The seconds from `now` until the trajectory starts."""
    seconds = trajectory.start - now if trajectory.start else 0.0
    if seconds < _LATEST_START:
        return seconds
    _log.warning("a trajectory has a wall-clock stamp, so it starts now; set use_sim_time")
    return 0.0


def check(trajectory: JointTrajectory, joints: Collection[str]) -> None:
    """Raise InputError unless a controller of `joints` can follow the trajectory."""
    names, points = trajectory.names, trajectory.points
    for name in names:
        if name not in joints:
            raise NotFoundError("controlled joint", name, joints)
    if len(set(names)) != len(names):
        raise InputError("a trajectory names a joint twice")
    for index, point in enumerate(points):
        if len(point.positions) != len(names):
            raise InputError(f"point {index} needs a position for each of the {len(names)} joints")
        for what in ("velocities", "accelerations", "efforts"):
            if len(getattr(point, what)) not in (0, len(names)):
                raise InputError(f"point {index} needs {len(names)} {what}, or none")
        if not all(abs(value) < _LARGEST for value in itertools.chain((point.time,), *point[1:])):
            raise InputError(f"point {index} is not finite, or has a value beyond {_LARGEST:g}")
    times = [point.time for point in points]
    if min(times, default=0) < 0 or any(a >= b for a, b in itertools.pairwise(times)):
        raise InputError("a trajectory's times must rise from point to point, from 0 or more")
