"""The ruler and the protractor."""

import math

import numpy as np

from roqsim.geometry import Vec3, subtract


class Measure:
    """`points_needed` is 0 when off, 2 for a distance, and 3 for the angle at the second point."""

    def __init__(self) -> None:
        self.points_needed = 0
        self.points: list[Vec3] = []

    def use(self, points_needed: int) -> None:
        self.points_needed, self.points = points_needed, []

    def cycle(self) -> None:
        self.use({0: 2, 2: 3, 3: 0}[self.points_needed])

    def add(self, point: Vec3) -> None:
        """Add a point. After a complete measurement, this starts a new one."""
        self.points = [*self.points[: len(self.points) % self.points_needed], point]

    @property
    def result(self) -> str:
        if not self.points_needed or len(self.points) < self.points_needed:
            return ""
        if self.points_needed == 2:
            return f"{math.dist(*self.points):.3f} m"
        first, corner, last = self.points
        a, b = subtract(first, corner), subtract(last, corner)
        return f"{math.degrees(math.atan2(np.linalg.norm(np.cross(a, b)), np.dot(a, b))):.1f}°"
