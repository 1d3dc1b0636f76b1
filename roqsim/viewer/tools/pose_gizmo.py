"""Arrows and rings on the world's axes, by which the user drags a preview of an object to a new pose."""

import math
from typing import NamedTuple

import numpy as np

from roqsim.geometry import Pose, multiply, normalized, quat, vec3
from roqsim.viewer.scene.camera import Pixel, Viewport
from roqsim.viewer.scene.objects import Points

# In pixels: an arrow's length, a ring's radius, and how near to a handle a click must be.
_ARM, _RING, _GRIP = 110.0, 75.0, 9.0
_AXES = np.eye(3)
_CIRCLE = np.linspace(0, math.tau, 49)[:, None]


class Handle(NamedTuple):
    axis: int
    turns: bool


class PoseGizmo:
    def __init__(self, pose: Pose) -> None:
        self.pose = pose
        self.moved = False
        self.held: Handle | None = None
        self._start = pose, 0.0

    def handles(self, viewport: Viewport) -> dict[Handle, Points]:
        """Each handle as a polyline in the world, scaled to a constant size on the screen."""
        scale = viewport.metres_per_pixel(self.pose.position)
        lines = {}
        for axis in range(3):
            along, u, v = np.roll(_AXES, -axis, axis=0)
            lines[Handle(axis, False)] = np.linspace(0.15, 1, 24)[:, None] * _ARM * along
            lines[Handle(axis, True)] = _RING * (np.cos(_CIRCLE) * u + np.sin(_CIRCLE) * v)
        return {handle: self.pose.position + scale * line for handle, line in lines.items()}

    def under(self, viewport: Viewport, pointer: Pixel) -> Handle | None:
        gaps = {
            handle: np.nan_to_num(np.hypot(*(viewport.project(line) - pointer).T), nan=1e9).min()
            for handle, line in self.handles(viewport).items()
        }
        nearest = min(gaps, key=gaps.__getitem__)
        return nearest if gaps[nearest] <= _GRIP else None

    def take(self, viewport: Viewport, pointer: Pixel) -> bool:
        """Hold the handle under the pointer, and return whether there is one."""
        self.held, self._start = self.under(viewport, pointer), (self.pose, 0.0)
        if (reading := self._reading(viewport, pointer)) is None:
            self.held = None
        else:
            self._start = self.pose, reading
        return self.held is not None

    def drag(self, viewport: Viewport, pointer: Pixel) -> None:
        if not self.held or (reading := self._reading(viewport, pointer)) is None:
            return
        (position, orientation), first = self._start
        change, along = reading - first, _AXES[self.held.axis]
        if self.held.turns:
            turn = quat((math.cos(change / 2), *(math.sin(change / 2) * along)))
            self.pose = Pose(position, normalized(multiply(turn, orientation)))
        else:
            self.pose = Pose(vec3(position + change * along), orientation)
        self.moved |= change != 0

    def _reading(self, viewport: Viewport, pointer: Pixel) -> float | None:
        """Metres along the held arrow, or radians around the held ring. None if it is seen edge on."""
        if not self.held:
            return None
        origin, direction = map(np.array, viewport.ray(pointer))
        origin -= self._start[0].position
        along, u, v = np.roll(_AXES, -self.held.axis, axis=0)
        slant = float(direction @ along)
        if not self.held.turns:
            if abs(slant) > 0.999:
                return None
            return float((origin @ along - slant * (origin @ direction)) / (1 - slant**2))
        if abs(slant) < 0.01:
            return None
        point = origin - direction * (origin @ along) / slant
        return math.atan2(point @ v, point @ u)
