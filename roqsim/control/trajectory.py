"""Interpolating one joint's part of a trajectory."""

import bisect
import itertools
import math
from collections.abc import Collection
from typing import NamedTuple

from roqsim.errors import InputError, NotFoundError
from roqsim.messages import JointTrajectory


class Knot(NamedTuple):
    """`velocity` is None if the segment that ends at this knot is linear."""

    time: float
    position: float
    velocity: float | None


class Track:
    """Linear between positions, cubic where velocities are given, and at rest after the last knot."""

    def __init__(self, knots: list[Knot]) -> None:
        self._knots = knots
        self._times = [knot.time for knot in knots]
        self.time = self._times[0]

    @classmethod
    def holding(cls, position: float) -> "Track":
        return cls([Knot(0.0, position, None)])

    def sample(self, ahead: float = 0.0) -> tuple[float, float]:
        """Position and velocity, `ahead` seconds from the track's present time."""
        time = self.time + ahead
        index = bisect.bisect_right(self._times, time)
        if index == len(self._knots):
            return self._knots[-1].position, 0.0
        start, end = self._knots[index - 1], self._knots[index]
        span, rise = end.time - start.time, end.position - start.position
        s = (time - start.time) / span
        if end.velocity is None:
            return start.position + s * rise, rise / span
        first, last = (start.velocity or 0.0) * span, end.velocity * span
        square, cube = 3 * rise - 2 * first - last, first + last - 2 * rise
        return (
            start.position + s * (first + s * (square + s * cube)),
            (first + s * (2 * square + 3 * s * cube)) / span,
        )


def check(trajectory: JointTrajectory, joints: Collection[str]) -> None:
    """Raise InputError unless a controller of `joints` can follow the trajectory."""
    names, points = trajectory.names, trajectory.points
    for name in names:
        if name not in joints:
            raise NotFoundError("controlled joint", name, joints)
    if len(set(names)) != len(names):
        raise InputError("a trajectory names a joint twice")
    for index, point in enumerate(points):
        if len(point.positions) != len(names) or len(point.velocities) not in (0, len(names)):
            raise InputError(f"point {index} needs a position for each of the {len(names)} joints")
        if not all(map(math.isfinite, (point.time, *point.positions, *point.velocities))):
            raise InputError(f"point {index} is not finite")
    times = [point.time for point in points]
    if min(times, default=0) < 0 or any(a >= b for a, b in itertools.pairwise(times)):
        raise InputError("a trajectory's times must rise from point to point, from 0 or more")
