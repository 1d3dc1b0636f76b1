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
    vertices: Array, faces: Indices, up: Array, most_for_ground: int, most: int
) -> tuple[list[Array], float]:
    """The points of each piece, and the depth of the free space that the worst one still covers.

    Ground gets its finer tolerance only while there are fewer than `most_for_ground` pieces. If the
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
        limit = most if pending[0][3].depth > TOLERANCE else most_for_ground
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
    thickness, width, _ = np.ptp(local, axis=0)
    tolerance = GROUND_TOLERANCE if part.region.ground[part.sources].any() else TOLERANCE
    if thickness <= tolerance:
        return _gap_in_plane(local, axes) if width > TOLERANCE else None
    if not part.region.solid:
        return _Fault(float(thickness), part.creases)
    if (fault := _gap_in_hull(part)) or thickness > 4 * TOLERANCE:
        return fault
    # In a thin curved plate, a ray across a hole leaves the hull through its side at once.
    return _gap_in_plane(local, axes) if width > 16 * TOLERANCE else None


def _gap_in_plane(local: Array, axes: Array) -> _Fault | None:
    """A flat part is convex if its whole outline runs along its hull."""
    rim = triangles.outline(local[:, 1:].reshape(-1, 3, 2))
    if not len(rim):
        return None
    sides = hulls.hull(rim.reshape(-1, 2)).equations
    sides = sides[:: len(rim) * len(sides) // _MOST_TESTS + 1]
    depths = -(rim.mean(axis=1) @ sides[:, :2].T + sides[:, 2]).max(axis=1)
    # An edge that cuts off a corner of the hull leaves a gap of up to twice its middle's depth.
    if not (inside := depths > TOLERANCE / 2).any():
        return None
    ends = rim[inside] @ axes[1:] + local[:, 0].mean() * axes[0]
    across = unit(triangles.cross(ends[:, 1] - ends[:, 0], axes[0]))[:, None]
    return _Fault(2 * float(depths.max()), np.concatenate((ends, across, -across), axis=1))


def _gap_in_hull(part: _Part) -> _Fault | None:
    """A part of a solid is convex if a ray outwards from any of its faces leaves the hull at once."""
    points = part.corners.reshape(-1, 3)
    centre = points.mean(axis=0)
    points = points[np.unique(triangles.keys(points), return_index=True)[1]]
    sides = hulls.hull(points - centre).equations
    count = len(part.corners)
    most = max(_MOST_TESTS // (len(_PROBES) * len(sides)), _FIRST_PROBES)
    for wanted in (_FIRST_PROBES, most):
        chosen = np.arange(count)
        if count > wanted:
            largest = lengths(triangles.area_vectors(part.corners)).argsort()[-wanted // 2 :]
            chosen = np.concatenate((largest, chosen[:: 2 * count // wanted]))
        probes, sources = _PROBES @ part.corners[chosen] - centre, part.sources[chosen]
        normals = part.normals[sources]
        # A side that a ray runs along does not stop it.
        slopes = np.maximum(normals @ sides[:, :3].T, 1e-9)[:, None]
        room = np.maximum(-(probes @ sides[:, :3].T + sides[:, 3]), 1e-5)
        depths = (room / slopes).min(axis=2).max(axis=1)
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
