"""A robot's outline on the floor, as a convex polygon of few corners."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from roqsim.core import shapes
from roqsim.geometry import Pose
from roqsim.physics.state import State

Corners = tuple[tuple[float, float], ...]

_DIRECTIONS = 72
_MOST_CORNERS = 8
# Metres: a side is dropped anyway if that moves the outline by less than this.
_NEGLIGIBLE = 0.015
# A robot is round if its reach in every direction is at least this share of the greatest.
_ROUND = 0.85


class Outline:
    """How far some geoms reach from a frame's origin, in each direction about its heading."""

    def __init__(self, state: State, geoms: Iterable[int], frame: Pose) -> None:
        self._angles = np.linspace(0, math.tau, _DIRECTIONS, endpoint=False)
        turned = self._angles + frame.yaw
        axes, farthest = shapes.reach_around(state.model, state.data, geoms, turned)
        self._reach: NDArray[np.float64] = farthest - axes @ frame.position

    @property
    def radius(self) -> float:
        return float(self._reach.max())

    @property
    def is_round(self) -> bool:
        return bool(self._reach.min() >= _ROUND * self.radius)

    def polygon(self, margin: float) -> Corners:
        """Anticlockwise. Each side is `margin` away from the geoms at their nearest."""
        sides = list(range(_DIRECTIONS))
        while True:
            # The front, the back and both flanks stay, so the length and the width are true.
            growth, side = min(
                (
                    (self._growth(sides[n - 1], side, sides[(n + 1) % len(sides)]), side)
                    for n, side in enumerate(sides)
                    if side % (_DIRECTIONS // 4)
                ),
                default=(math.inf, 0),
            )
            if len(sides) <= _MOST_CORNERS and growth > _NEGLIGIBLE:
                return tuple(self._corner(sides[n - 1], s, margin) for n, s in enumerate(sides))
            sides.remove(side)

    def _growth(self, before: int, side: int, after: int) -> float:
        """How far beyond a side its two neighbours meet."""
        x, y = self._corner(before, after, 0.0)
        angle = self._angles[side]
        return float(x * math.cos(angle) + y * math.sin(angle) - self._reach[side])

    def _corner(self, first: int, second: int, margin: float) -> tuple[float, float]:
        a, b = self._angles[first], self._angles[second]
        p, q = self._reach[first] + margin, self._reach[second] + margin
        turn = math.sin(b - a)
        x, y = p * math.sin(b) - q * math.sin(a), q * math.cos(a) - p * math.cos(b)
        return float(x / turn), float(y / turn)
