"""Hiding from a planar scan the geoms that none of its beams can hit. No range changes.

MuJoCo tests every ray against every geom in range, and can be told to skip geoms only by their
group. So the rays are cast on a private copy of the model, in which two kinds are in a hidden group:
those wholly above or below the scan, and thin ones that stand between two beams.
"""

import copy
import functools
import math
import weakref
from typing import NamedTuple

import mujoco
import numpy as np
from numpy.typing import NDArray

from roqsim.core.geometry import MAX_COORDINATE
from roqsim.core.imaging import HIDDEN_GROUP, VISIBLE_GROUPS
from roqsim.core.state import State

Array = NDArray[np.float64]

# With fewer geoms, sorting them costs more than it saves.
_FEWEST_GEOMS = 100
# A slab ends on multiples of this many metres, so that scans at nearly one height share it.
_GRID = 0.004
# The widest geom that counts as thin, as a radius in metres.
_THIN = 0.1
# Looking between the beams pays if it saves this many tests of a ray against a geom. A scan looks
# again after this many sweeps, whether or not that paid.
_FEWEST_TESTS = 60_000
_SWEEPS_BETWEEN_LOOKS = 32

_HIDDEN = np.int32(HIDDEN_GROUP)  # The highest group.


class _Posts(NamedTuple):
    """Thin geoms, each inside an upright cylinder. `centres` is 3 x n, and `reach` is the greatest
    half height."""

    geoms: NDArray[np.intp]
    groups: NDArray[np.int32]
    centres: Array
    radii: Array
    reach: float


class _Slab:
    """The geoms between two heights at one revision of the state."""

    def __init__(self, state: State, groups: NDArray[np.int32]) -> None:
        self.groups = groups
        self._boxes, self._data = state.model.geom_aabb, state.data

    @functools.cached_property
    def posts(self) -> _Posts:
        geoms = np.flatnonzero(self.groups != HIDDEN_GROUP)
        boxes, axes = self._boxes[geoms], self._data.geom_xmat[geoms].reshape(-1, 3, 3)
        halves = boxes[:, 3:]
        rises = np.abs(axes[:, 2]) * halves
        reaches = rises.sum(axis=1)
        # Every corner is as far from the centre as any other, so the most level one is farthest out.
        least_rise = np.maximum(2 * rises.max(axis=1) - reaches, 0)
        radii = np.sqrt(np.maximum(np.einsum("ij,ij->i", halves, halves) - least_rise**2, 0))
        centres = self._data.geom_xpos[geoms] + np.einsum("ijk,ik->ij", axes, boxes[:, :3])
        thin = radii <= _THIN
        return _Posts(
            geoms[thin],
            self.groups[geoms[thin]],
            np.ascontiguousarray(centres[thin].T),
            radii[thin] + 1e-6,
            float(reaches[thin].max(initial=0)),
        )


class _Copy:
    """The model that all scans of one state share. `showing` is the slab that its groups are."""

    def __init__(self, source: mujoco.MjModel) -> None:
        self.source = source
        self.model = copy.copy(source)
        self.groups = self.model.geom_group
        self.showing: _Slab | None = None
        seen = VISIBLE_GROUPS[source.geom_group.clip(0, HIDDEN_GROUP)]
        self._shown = np.where(seen, source.geom_group, _HIDDEN)
        self._centres = source.geom_aabb[:, :3].copy()
        self._halves = source.geom_aabb[:, 3:].copy()
        self._revision = -1

    def slab(self, state: State, low: float, high: float) -> _Slab:
        if state.revision != self._revision:
            self._revision = state.revision
            self._slabs: dict[tuple[int, int], _Slab] = {}
            up = state.data.geom_xmat[:, 6:]
            middles = state.data.geom_xpos[:, 2] + np.einsum("ij,ij->i", up, self._centres)
            reaches = np.einsum("ij,ij->i", np.abs(up), self._halves)
            self._bottoms, self._tops = middles - reaches, middles + reaches
        ends = math.floor(low / _GRID - 1e-3), math.ceil(high / _GRID + 1e-3)
        if ends not in self._slabs:
            within = (self._tops >= ends[0] * _GRID) & (self._bottoms <= ends[1] * _GRID)
            self._slabs[ends] = _Slab(state, np.where(within, self._shown, _HIDDEN))
        return self._slabs[ends]


_copies: weakref.WeakKeyDictionary[State, _Copy] = weakref.WeakKeyDictionary()


class Fan:
    """Evenly spaced beams in the xy plane of a sensor. `axes` is its rotation in its body."""

    def __init__(self, angles: Array, increment: float, max_range: float, axes: Array) -> None:
        self._count, self._max_range = len(angles), max_range
        self._increment = increment
        self._normal = axes[:, 2].copy()
        # Bearings count from the middle of the fan, so that they wrap around in its gap.
        middle = (angles[0] + angles[-1]) / 2
        cos, sin = math.cos(middle), math.sin(middle)
        self._plane = np.array([[cos, sin, 0], [-sin, cos, 0]]) @ axes.T
        self._wait = 0.0 if 0 < increment < math.pi else math.inf

    def model(self, state: State, origin: Array, rotation: Array) -> mujoco.MjModel:
        """A model that gives the same hits as the state's, for a sweep from `origin` on a body that
        is turned by `rotation`. It holds until the next call. The poses must be up to date."""
        if state.model.ngeom < _FEWEST_GEOMS:
            return state.model
        shared = _copies.get(state)
        if shared is None or shared.source is not state.model:
            shared = _copies[state] = _Copy(state.model)
        x, y, _ = rotation.dot(self._normal).tolist()
        tilt, height = math.hypot(x, y), origin.item(2)
        rise = self._max_range * tilt
        if not abs(height) + rise < MAX_COORDINATE:  # The physics has diverged.
            return state.model
        slab = shared.slab(state, height - rise, height + rise)
        if shared.showing is not slab:
            shared.groups[:], shared.showing = slab.groups, slab
        self._wait -= 1
        if self._wait < 0:
            posts = slab.posts
            missed = self._between_beams(posts, origin, rotation, tilt)
            # Several times faster than indexing by a mask that has no pattern.
            shared.groups[posts.geoms] = np.maximum(posts.groups, missed * _HIDDEN)
            shared.showing = None
        return shared.model

    def _between_beams(
        self, posts: _Posts, origin: Array, rotation: Array, tilt: float
    ) -> NDArray[np.bool_]:
        plane = self._plane.dot(rotation.T)
        points, sensor = plane.dot(posts.centres), plane.dot(origin)
        x, y = points[0] - sensor[0], points[1] - sensor[1]
        distances = np.sqrt(x * x + y * y)
        bearings = np.arctan2(y, x) * (1 / self._increment)  # In increments.
        if self._count % 2 == 0:  # The middle of the fan is then between two beams.
            bearings += 0.5
        # Up to half an increment, the sine of an angle is at least this line through its ends.
        slope = 2 * math.sin(self._increment / 2)
        clearances = np.abs(bearings - np.rint(bearings)) * distances * slope
        missed: NDArray[np.bool_] = clearances > posts.radii + posts.reach * tilt
        saved = np.count_nonzero(missed & (distances < self._max_range)) * self._count
        self._wait = 0 if saved >= _FEWEST_TESTS else _SWEEPS_BETWEEN_LOOKS
        return missed
