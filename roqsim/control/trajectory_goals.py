"""Turning a trajectory into tracks, by the rules of ros2_control's trajectory controller."""

import itertools
import math
from collections.abc import Iterator, Sequence

from roqsim.control.trajectory import Knot
from roqsim.errors import InputError
from roqsim.messages import JointTrajectory, TrajectoryPoint

_AT_REST = 1.2e-7  # The rounding error of a 32-bit number.


def integrated(
    trajectory: JointTrajectory, starts: Sequence[tuple[float, float]]
) -> JointTrajectory:
    """Fill in missing positions from velocities, and missing velocities from accelerations.

    `starts` has the position and the velocity of each joint at time zero.
    """
    count = len(starts)
    last = TrajectoryPoint(0.0, *zip(*starts, strict=True))
    points = []
    for index, point in enumerate(trajectory.points):
        if not point.positions:
            if count not in (len(point.velocities), len(point.accelerations)):
                raise InputError(f"point {index} needs positions, velocities or accelerations")
            half, rest = (point.time - last.time) / 2, (0.0,) * count
            before = last.velocities or rest
            rows = zip(before, last.accelerations or rest, point.accelerations, strict=False)
            speeds = point.velocities or tuple(v + (a + b) * half for v, a, b in rows)
            rows = zip(last.positions, before, speeds, strict=False)
            positions = tuple(x + (a + b) * half for x, a, b in rows)
            point = point._replace(positions=positions, velocities=speeds)
        points.append(last := point)
    return trajectory._replace(points=tuple(points))


def check_end(trajectory: JointTrajectory) -> None:
    for name, speed in zip(trajectory.names, trajectory.points[-1].velocities, strict=False):
        if abs(speed) > _AT_REST:
            raise InputError(f"the trajectory ends with {name!r} moving at {speed:g}")


def knots(
    trajectory: JointTrajectory, name: str, start: Knot, delay: float, *, endless: bool
) -> list[Knot]:
    """A joint's way from `start`, which is at time 0. The trajectory begins `delay` seconds later.

    An `endless` joint takes the shorter way round to the first point.
    """
    index, points = trajectory.names.index(name), trajectory.points
    gap = points[0].positions[index] - start.position
    turns = gap - math.remainder(gap, math.tau) if endless else 0.0
    found = [start] if delay + points[0].time > 0 else []
    has_velocity = True
    for point in points:
        # A segment is curved only if both of its ends have velocities.
        speed = point.velocities[index] if point.velocities and has_velocity else None
        change = point.accelerations[index] if point.accelerations else None
        found.append(Knot(delay + point.time, point.positions[index] - turns, speed, change))
        has_velocity = bool(point.velocities)
    return found


def stepwise(smooth: Sequence[Knot]) -> Iterator[Knot]:
    """With no interpolation, each point is commanded from the time of the one before it."""
    yield smooth[0]
    for before, knot in itertools.pairwise(smooth):
        for time in (before.time, knot.time):
            yield Knot(time, knot.position, None)
