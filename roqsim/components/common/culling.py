"""Hiding from a planar scan the geoms that none of its beams can hit. No range changes.

MuJoCo tests every ray against every geom in range, and can be told to skip geoms only by their
group. So the rays are cast on a private copy of the model, in which two kinds are in a hidden group:
those wholly above or below the scan, and thin ones that stand between two beams.
"""

import copy
import functools
import itertools
import math
import weakref
from typing import NamedTuple

import mujoco
import numpy as np
from numpy.typing import NDArray

from roqsim.geometry import MAX_COORDINATE
from roqsim.optics.imaging import HIDDEN_GROUP, VISIBLE_GROUPS
from roqsim.physics.state import State

Array = NDArray[np.float64]

# With fewer geoms, sorting them costs more than it saves.
_FEWEST_GEOMS = 100
# A slab ends on multiples of this many metres, so that scans at nearly one height share it.
_GRID = 0.004
# The widest geom that counts as thin, as a radius in metres.
_THIN = 0.1
# Looking between the beams pays if it saves this many tests of a ray against a geom. A lidar decides
# that again after the second number of sweeps.
_FEWEST_TESTS = 40_000
_SWEEPS_PER_DECISION = 32
# The most geoms on a robot's moving links that can stay visible, and the most slabs to keep then.
_MOST_KEPT, _MOST_SLABS = 12, 16

_HIDDEN = np.int32(HIDDEN_GROUP)  # The highest group.
_ROUND = [
    int(mujoco.mjtGeom.mjGEOM_SPHERE),
    int(mujoco.mjtGeom.mjGEOM_CAPSULE),
    int(mujoco.mjtGeom.mjGEOM_CYLINDER),
]


class _ThinGeoms(NamedTuple):
    """Thin geoms, each inside an upright cylinder. A column of `places` is x, y and 1."""

    geoms: NDArray[np.intp]
    groups: NDArray[np.int32]
    places: Array
    squared_radii: Array


class _Slab:
    """The geoms between two heights at one revision of the state, and those that are `kept`."""

    def __init__(self, state: State, groups: NDArray[np.int32], kept: NDArray[np.bool_]) -> None:
        self.groups, self._kept = groups, kept
        self._model, self._data = state.model, state.data

    @functools.cached_property
    def thin(self) -> _ThinGeoms:
        geoms = np.flatnonzero((self.groups != HIDDEN_GROUP) & ~self._kept)
        boxes, axes = self._model.geom_aabb[geoms], self._data.geom_xmat[geoms].reshape(-1, 3, 3)
        x, y, z = boxes[:, 3:].T
        across = np.where(np.isin(self._model.geom_type[geoms], _ROUND), x, np.hypot(x, y))
        radii = across + z * np.hypot(axes[:, 0, 2], axes[:, 1, 2]) + 1e-6
        centres = self._data.geom_xpos[geoms] + np.einsum("ijk,ik->ij", axes, boxes[:, :3])
        thin = radii <= _THIN
        places = np.ones((3, np.count_nonzero(thin)))
        places[:2] = centres[thin, :2].T
        return _ThinGeoms(geoms[thin], self.groups[geoms[thin]], places, radii[thin] ** 2)


class _CulledModel:
    """The model that all scans of one state share."""

    def __init__(self, state: State) -> None:
        source = self.source = state.model
        self.model = copy.copy(source)
        self._groups = self.model.geom_group
        self._showing: _Slab | None = None
        self._thin_hidden = False
        seen = VISIBLE_GROUPS[source.geom_group.clip(0, HIDDEN_GROUP)]
        self._shown = np.where(seen, source.geom_group, _HIDDEN)
        self._centres = source.geom_aabb[:, :3].copy()
        self._halves = source.geom_aabb[:, 3:].copy()
        self._revision = -1
        self._slabs: dict[tuple[int, int], _Slab] = {}
        # A lone, simple robot is never hidden. The slabs then stay true until a static entity is moved.
        bodies = source.geom_bodyid
        unmerged = np.ones(source.nbody, bool) if state.mergeable is None else ~state.mergeable
        on_links = np.count_nonzero(
            seen & unmerged[bodies] & (source.body_rootid[bodies] != bodies)
        )
        driven = (unmerged & (source.body_mocapid >= 0)).any()
        self._lasting = source.ntree == 1 and not driven and on_links <= _MOST_KEPT
        self._arrangement: object = None
        self._kept = (source.body_treeid[bodies] >= 0) & self._lasting

    def slab(self, state: State, low: float, high: float) -> _Slab:
        lasts = self._lasting and 0 < len(self._slabs) < _MOST_SLABS
        if state.mergeable is not None:
            arrangement = state.merged and state.merged.arrangement
            lasts &= arrangement is not None and arrangement is self._arrangement
            self._arrangement = arrangement
        if state.revision != self._revision and not lasts:
            self._revision, self._slabs = state.revision, {}
            up = state.data.geom_xmat[:, 6:]
            middles = state.data.geom_xpos[:, 2] + np.einsum("ij,ij->i", up, self._centres)
            reaches = np.einsum("ij,ij->i", np.abs(up), self._halves)
            self._bottoms, self._tops = middles - reaches, middles + reaches
        ends = math.floor(low / _GRID - 1e-3), math.ceil(high / _GRID + 1e-3)
        if ends not in self._slabs:
            within = (self._tops >= ends[0] * _GRID) & (self._bottoms <= ends[1] * _GRID)
            groups = np.where(within | self._kept, self._shown, _HIDDEN)
            self._slabs[ends] = _Slab(state, groups, self._kept)
        return self._slabs[ends]

    def show(self, slab: _Slab, missed: NDArray[np.bool_] | None) -> None:
        """Hide all but the slab's geoms, and also those of its thin geoms that are `missed`."""
        if self._showing is not slab or (self._thin_hidden and missed is None):
            self._groups[:] = slab.groups
        self._showing, self._thin_hidden = slab, missed is not None
        if missed is not None:  # Several times faster than indexing by a mask with no pattern.
            self._groups[slab.thin.geoms] = np.maximum(slab.thin.groups, missed * _HIDDEN)


_culled: weakref.WeakKeyDictionary[State, _CulledModel] = weakref.WeakKeyDictionary()


class Fan:
    """Evenly spaced beams in the xy plane of a sensor. `axes` is its rotation in its body."""

    def __init__(self, angles: Array, increment: float, max_range: float, axes: Array) -> None:
        self._count, self._increment, self._max_range = len(angles), increment, max_range
        # Bearings count from the middle of the fan, so that they wrap around in its gap.
        middle = (angles[0] + angles[-1]) / 2
        cos, sin = math.cos(middle), math.sin(middle)
        self._axes = axes @ np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
        # Up to half an increment, the sine of an angle is at least this times its share of one.
        self._slope = 2 * math.sin(increment / 2)
        self._sweeps = itertools.cycle(range(_SWEEPS_PER_DECISION))
        self._hiding_thin = False

    def model(self, state: State, origin: Array, rotation: Array) -> mujoco.MjModel:
        """A model that gives the same hits as the state's, for a sweep from `origin` on a body that
        is turned by `rotation`. It holds until the next call. The poses must be up to date."""
        shared = _culled.get(state)
        if shared is None or shared.source is not state.model:
            if state.model.ngeom < _FEWEST_GEOMS:
                return state.model
            shared = _culled[state] = _CulledModel(state)
        axes, place = rotation.dot(self._axes).tolist(), origin.tolist()
        height, rise = place[2], self._max_range * math.hypot(axes[0][2], axes[1][2])
        if not abs(height) + rise < MAX_COORDINATE:  # The physics has diverged.
            return state.model
        slab = shared.slab(state, height - rise, height + rise)
        if next(self._sweeps) == 0 and 0 < self._increment < math.pi:
            missed, squares = self._between_beams(slab.thin, place, axes)
            near = np.count_nonzero(missed & (squares < (self._slope * self._max_range) ** 2))
            self._hiding_thin = bool(near * self._count >= _FEWEST_TESTS)
        shared.show(
            slab, self._between_beams(slab.thin, place, axes)[0] if self._hiding_thin else None
        )
        return shared.model

    def _between_beams(
        self, thin: _ThinGeoms, place: list[float], axes: list[list[float]]
    ) -> tuple[NDArray[np.bool_], Array]:
        """Which thin geoms no beam can hit, and the square of the beams' spacing at each.

        The adjugate takes a level offset to the point of the fan's plane above it, shrunk by the
        cosine of the tilt. That shrinks a geom's oval cut through the plane to fit its radius.
        """
        (a, b, _), (c, d, _), (_, _, upright) = axes
        scale, (x, y, _) = math.copysign(self._slope, upright), place
        a, b, c, d = scale * a, scale * b, scale * c, scale * d
        points = np.dot(((d, -b, b * y - d * x), (-c, a, c * x - a * y)), thin.places)
        bearings = np.arctan2(points[1], points[0])
        bearings *= 1 / self._increment
        if self._count % 2 == 0:  # The middle of the fan is then between two beams.
            bearings += 0.5
        bearings -= np.rint(bearings)
        points *= points
        squares = points[0] + points[1]
        return bearings * bearings * squares > thin.squared_radii, squares
