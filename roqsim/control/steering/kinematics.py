"""Conversions between the motion of a steered base and the angles and speeds of its wheels.

Positions are ahead of and to the left of the middle of the unsteered axle. The steered wheels act as one
wheel midway between them. The base's `angle` and `speed` are those of that wheel, so they also describe
a turn on the spot. A positive angle points it to the left.
"""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from roqsim.control.kinematics import Planar


class Pivot(NamedTuple):
    """A steering axis. Its wheel touches the ground `lead` ahead of it, and `scrub` to its left."""

    x: float
    y: float
    lead: float = 0.0
    scrub: float = 0.0


class Tyre(NamedTuple):
    """A wheel that `pivot` steers, by its index, or else one at `y` on the unsteered axle."""

    y: float
    pivot: int | None = None


class Steered:
    """`wheelbase` is negative for a base that steers at the rear."""

    def __init__(self, pivots: Sequence[Pivot]) -> None:
        self.pivots = pivots
        self.wheelbase = fmean(pivot.x + pivot.lead for pivot in pivots)
        self._middle = fmean(pivot.y for pivot in pivots)

    def motion(self, speed: float, angle: float) -> Planar:
        turn = speed * math.sin(angle) / self.wheelbase
        return speed * math.cos(angle) + turn * self._middle, 0.0, turn

    def speed_and_angle(self, motion: Planar) -> tuple[float, float]:
        """The angle is within a quarter turn of straight ahead."""
        ahead, across = motion[0] - motion[2] * self._middle, motion[2] * self.wheelbase
        way = -1.0 if ahead < 0 else 1.0
        return way * math.hypot(ahead, across), math.atan2(way * across, abs(ahead))

    def pivot_angles(self, angle: float) -> list[float]:
        """The angles at which no wheel slips sideways."""
        forward, _, turn = self.motion(1.0, angle)
        angles = []
        for x, y, lead, _ in self.pivots:
            ahead, across = forward - turn * y, turn * x
            trailing = lead * turn / (math.hypot(ahead, across) or 1.0)
            angles.append(math.atan2(across, ahead) + math.asin(max(-1.0, min(trailing, 1.0))))
        return angles

    def angle(self, pivot_angles: Sequence[float | None]) -> float:
        """The angle at which the wheels' sideways slips cancel. A pivot with None is left out."""
        across = ahead = 0.0
        for (x, y, lead, _), angle in zip(self.pivots, pivot_angles, strict=True):
            if angle is not None:
                sin = math.sin(angle)
                across += sin
                ahead += (x * math.cos(angle) + (y - self._middle) * sin + lead) / self.wheelbase
        return math.atan2(across, ahead)

    def shift(self, angle: float, pivot_angles: Sequence[float], turned: Sequence[float]) -> Planar:
        """The motion that steering by `turned` causes, if wheels touch ahead of or behind their pivots."""
        swept = sum(pivot.lead * turn for pivot, turn in zip(self.pivots, turned, strict=True))
        forward, _, turn = self.motion(1.0, angle + math.pi / 2)
        sideways = sum(
            turn * (x * math.cos(a) + lead) - (forward - turn * y) * math.sin(a)
            for (x, y, lead, _), a in zip(self.pivots, pivot_angles, strict=True)
        )
        return -forward * swept / sideways, 0.0, -turn * swept / sideways

    def rolling(self, tyre: Tyre, motion: Planar, pivot_angles: Sequence[float]) -> float:
        """How far a wheel's rim travels in a motion of the base, while the steering is still."""
        forward, _, turn = motion
        if tyre.pivot is None:
            return forward - turn * tyre.y
        (x, y, _, scrub), angle = self.pivots[tyre.pivot], pivot_angles[tyre.pivot]
        return (forward - turn * y) * math.cos(angle) + turn * (x * math.sin(angle) - scrub)
