"""Splitting a mesh that never moves, as finely as it takes.

Each region is cut by planes through its creases, until the hull of each part covers no free space.
The hulls contain every triangle at each stage, so stopping early never opens a hole.
"""

import heapq
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from roqsim.description.convex import hulls, triangles
from roqsim.description.convex.regions import SHARP, Region, regions
from roqsim.description.convex.triangles import Array, Indices, Plane, dot, lengths, unit

# How far a piece may stand out from the surface, and from ground, where wheels would feel a step, m.
TOLERANCE, GROUND_TOLERANCE = 0.008, 0.001

# The first of them for a mesh that needs very many pieces, m.
COARSE_TOLERANCE = 0.02

# A face with a smaller cosine to a flat part's normal stands on edge. A thinner solid is a plate, m.
_ON_EDGE, _PLATE = 0.3, 0.03
_CREASES_TRIED = 16
_CREASES_COUNTED = 2000
_FIRST_PROBES = 48
# The most tests of a point against a face of one hull.
_MOST_TESTS = 10_000_000
_FEW_TRIANGLES = 5
# Where a triangle is probed: at its middle and near its corners.
_PROBES = np.vstack((np.full(3, 1 / 3), 0.05 + 0.85 * np.eye(3)))


class _Part(NamedTuple):
    """Some of a region. `sources` has the region's triangle that each of `corners` was cut from."""

    region: Region
    normals: Array
    corners: Array
    sources: Indices
    creases: Array


class _Fault(NamedTuple):
    """The depth of free space that a part's hull covers, and the planes that would remove it."""

    depth: float
    creases: Array
    plane: Plane | None = None


def split(
    vertices: Array, faces: Indices, up: Array, many: int, most: int
) -> tuple[list[Array], float]:
    """The points of each piece, and the depth of the free space that the worst one still covers.

    From `many` pieces on, only the coarse tolerance applies, and at `most` the splitting ends. If the
    mesh has more separate regions than `most`, there are no pieces and the depth is infinite.
    """
    found = list(itertools.islice(regions(vertices, faces, up), most + 1))
    if len(found) > most:
        return [], np.inf
    done: list[Array] = []
    pending: list[tuple[float, int, _Part, _Fault]] = []
    serial = itertools.count()

    def add(part: _Part) -> None:
        if fault := _fault(part):
            heapq.heappush(pending, (-fault.depth, next(serial), part, fault))
        else:
            done.append(part.corners)

    for region in found:
        normals = triangles.area_vectors(region.corners)
        # A triangle with no width has no direction, and its neighbours cover it.
        wide = lengths(normals) > 1e-5 * lengths(np.ptp(region.corners, axis=1))
        if len(sources := np.flatnonzero(wide)):
            add(_Part(region, unit(normals), region.corners[sources], sources, region.creases))
    while pending:
        limit = most if pending[0][3].depth > COARSE_TOLERANCE else many
        if len(done) + len(pending) >= limit:
            break
        *_, part, fault = heapq.heappop(pending)
        if not part.region.solid and len(np.unique(part.sources)) <= _FEW_TRIANGLES:
            # What convex cells leave of one triangle is convex.
            done += (part.corners[group] for group in triangles.groups(part.sources))
        elif halves := next(filter(None, (_cut(part, p) for p in _planes(part, fault, up))), None):
            for half in halves:
                add(half)
        else:
            done.append(part.corners)
    done += (part.corners for _, _, part, _ in pending)
    return [corners.reshape(-1, 3) for corners in done], pending[0][3].depth if pending else 0.0


def _fault(part: _Part) -> _Fault | None:
    if part.sources.min() == part.sources.max():
        return None
    points = part.corners.reshape(-1, 3)
    axes = triangles.principal_axes(points)
    local = points @ axes.T
    thickness, width, _ = np.ptp(local, axis=0).tolist()
    tolerance = GROUND_TOLERANCE if part.region.ground[part.sources].any() else TOLERANCE
    # A ray along a gap in a rod, or across a hole in a curved plate, leaves the hull by its side.
    if width < 2 * _PLATE:
        fault = _gap_in_line(local[:, 2].reshape(-1, 3), axes[2])
        if fault or (thickness <= tolerance and width <= TOLERANCE):
            return fault
    # Faces that stand on edge do not show in the outline.
    flat = thickness <= tolerance and np.abs(part.normals[part.sources] @ axes[0]).min() > _ON_EDGE
    if flat:
        return _gap_in_plane(local, axes)
    if not part.region.solid:
        return _Fault(thickness if thickness > tolerance else width, part.creases)
    plate = thickness < _PLATE and width > min(2 * _PLATE, 4 * thickness)
    return _gap_in_hull(part) or (_gap_in_plane(local, axes) if plate else None)


def _gap_in_line(places: Array, axis: Array) -> _Fault | None:
    """`places` has the position of each corner along a thin rod."""
    starts, ends = np.sort(places.min(axis=1)), np.sort(places.max(axis=1))
    gaps = starts[1:] - ends[:-1]
    if gaps[widest := gaps.argmax()] <= TOLERANCE:
        return None
    middle = Plane(axis, ends[widest] + gaps[widest] / 2)
    return _Fault(float(gaps[widest]), np.empty((0, 4, 3)), middle)


def _gap_in_plane(local: Array, axes: Array) -> _Fault | None:
    """A flat part is convex if a ray outwards from any edge of its outline leaves the hull at once."""
    rim = triangles.outline(local[:, 1:].reshape(-1, 3, 2))
    if not len(rim):
        return None
    sides = hulls.hull(rim.reshape(-1, 2)).equations
    sides = sides[:: len(rim) * len(sides) // _MOST_TESTS + 1]
    along = rim[:, 1] - rim[:, 0]
    room = -(rim.mean(axis=1) @ sides[:, :2].T + sides[:, 2])
    depths = _to_hull(room, unit(along[:, ::-1] * (1, -1)) @ sides[:, :2].T)
    # Rounding leaves tiny steps in a straight edge, and a ray from one runs along that edge.
    depths[np.maximum(lengths(along), room.min(axis=1)) < 2 * triangles.IN_PLANE] = 0.0
    # An edge that cuts off a corner of the hull leaves a gap of up to twice its middle's depth.
    if not (inside := depths > TOLERANCE / 2).any():
        return None
    ends = rim[inside] @ axes[1:] + local[:, 0].mean() * axes[0]
    across = unit(triangles.cross(ends[:, 1] - ends[:, 0], axes[0]))[:, None]
    return _Fault(2 * float(depths.max()), np.concatenate((ends, across, -across), axis=1))


def _to_hull(room: Array, slopes: Array) -> Array:
    """How far rays run in a hull, from their distances and cosines to each of its sides."""
    return np.asarray((np.maximum(room, 1e-5) / np.maximum(slopes, 1e-9)).min(axis=-1))


def _gap_in_hull(part: _Part) -> _Fault | None:
    """A part of a solid is convex if a ray outwards from any of its faces leaves the hull at once."""
    points = part.corners.reshape(-1, 3)
    centre = points.mean(axis=0)
    points = points[np.unique(triangles.keys(points), return_index=True)[1]]
    hull, count = hulls.hull(points - centre), len(part.corners)
    if part.creases is part.region.creases:  # The whole solid is convex if it fills its hull.
        volume = dot(triangles.area_vectors(part.corners), part.corners[:, 0] - centre).sum() / 3
        if abs(hull.volume - volume) < TOLERANCE**3:
            return None
    sides = hull.equations
    most = max(_MOST_TESTS // (len(_PROBES) * len(sides)), _FIRST_PROBES)
    for wanted in (_FIRST_PROBES, most):
        chosen = np.arange(count)
        if count > wanted:
            largest = lengths(triangles.area_vectors(part.corners)).argsort()[-wanted // 2 :]
            chosen = np.concatenate((largest, chosen[:: 2 * count // wanted]))
        probes, sources = _PROBES @ part.corners[chosen] - centre, part.sources[chosen]
        normals = part.normals[sources]
        room = -sides[:, 3] - probes @ sides[:, :3].T
        depths = _to_hull(room, (normals @ sides[:, :3].T)[:, None]).max(axis=1)
        depths[depths <= np.where(part.region.ground[sources], GROUND_TOLERANCE, TOLERANCE)] = 0.0
        if depths[worst := depths.argmax()]:
            plane = Plane(normals[worst], normals[worst] @ part.corners[chosen[worst], 0])
            return _Fault(float(depths[worst]), part.creases, plane)
        if count <= wanted:
            break
    return None


def _planes(part: _Part, fault: _Fault, up: Array) -> Iterator[Plane]:
    """The best plane to cut by, and then others for the case that it leaves the part whole."""
    if len(fault.creases):
        yield _through_creases(fault.creases, up)
    if fault.plane:
        yield fault.plane
    points = part.corners.reshape(-1, 3)
    along = points @ (axis := triangles.principal_axes(points)[2])
    if np.ptp(along) > TOLERANCE:
        yield Plane(axis, (along.min() + along.max()) / 2)


def _through_creases(creases: Array, up: Array) -> Plane:
    """A plane that contains many creases, crosses few, and divides the others evenly."""
    creases = creases[:: len(creases) // _CREASES_COUNTED + 1]
    starts, ends, one, other = creases.transpose(1, 0, 2)
    weights = lengths(ends - starts) * lengths(one - other)
    total = weights.cumsum()
    shares = (np.arange(_CREASES_TRIED) + 0.5) / _CREASES_TRIED
    tried = np.unique(total.searchsorted(shares * total[-1]))
    one, other, along = one[tried], other[tried], (ends - starts)[tried]
    # A sharp crease is cut along either face. A shallow one is cut across, and upright in ground.
    mean = unit(one + other)
    across = unit(triangles.cross(along, np.where(np.abs(mean @ up)[:, None] > 0.5, up, mean)))
    sharp = dot(one, other) < SHARP
    normals = np.concatenate((one[sharp], other[sharp], across[~sharp]))
    offsets = dot(normals, starts[np.concatenate((tried[sharp], tried[sharp], tried[~sharp]))])
    first, second = (normals @ points.T - offsets[:, None] for points in (starts, ends))
    low, high, near = np.minimum(first, second), np.maximum(first, second), triangles.IN_PLANE
    contained = ((low > -near) & (high < near)) @ weights
    crossed = ((low < -near) & (high > near)) @ weights
    middles = (first + second) / 2
    balance = np.minimum(np.maximum(middles, 0) @ weights, np.maximum(-middles, 0) @ weights)
    best = (contained - crossed / 2 + balance / (np.abs(middles).max() + near)).argmax()
    return Plane(normals[best], offsets[best])


def _cut(part: _Part, plane: Plane) -> list[_Part]:
    """The two halves, or nothing if one would be empty."""
    sides = triangles.cut(part.corners, plane, part.normals[part.sources])
    if not all(len(side.origins) for side in sides):
        return []
    halves, heights = [], plane.heights(part.creases[:, :2])
    for (corners, origins), sign in zip(sides, (1, -1), strict=True):
        reaching = (sign * heights > 0).any(axis=1)
        creases, own = part.creases[reaching], sign * heights[reaching]
        rows, ends = np.nonzero(own < 0)
        outer, inner = own[rows, ends], own[rows, 1 - ends]
        inwards = creases[rows, 1 - ends] - creases[rows, ends]
        creases[rows, ends] += inwards * (outer / (outer - inner))[:, None]
        halves.append(_Part(part.region, part.normals, corners, part.sources[origins], creases))
    return halves
