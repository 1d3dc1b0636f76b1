"""Splitting a mesh that moves into few pieces.

The worst piece is cut in two, until all fit or there are too many. A grid of the space around the mesh
says how well one fits, so neither what is hidden inside nor faults in the triangles cost any pieces.
"""

import heapq
import itertools
from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from roqsim.description.convex import hulls, triangles
from roqsim.description.convex.triangles import Array, Plane, lengths

_FINEST_CELL = 0.004
# A point within this many cells of the surface's own is on the surface.
_NEAR = 1.5
_SAMPLES_AT_ONCE = 500_000
_FACES_TRIED = 4
_POINTS_WEIGHED = 1500


class _Space:
    """The distance to a mesh from each place that can be reached from outside it."""

    def __init__(self, corners: Array, cells: int) -> None:
        low, high = corners.min(axis=(0, 1)), corners.max(axis=(0, 1))
        self.cell = _FINEST_CELL
        while np.prod((high - low) / self.cell + 4) > cells:
            self.cell *= 1.05
        self._origin = low - 1.5 * self.cell
        surface = np.zeros(((high - low) / self.cell).astype(int) + 4, np.bool_)
        for points in _samples(corners, 0.7 * self.cell):
            surface[self._index(points)] = True
        spaces = ndimage.label(~surface)[0]
        self._distances = ndimage.distance_transform_edt(spaces == spaces[0, 0, 0])

    def _index(self, points: Array) -> tuple[triangles.Indices, ...]:
        return tuple(((points - self._origin) / self.cell).astype(np.intp).T)

    def distances(self, points: Array) -> Array:
        """In metres. It is 0 near the surface and inside."""
        cells = self._distances[self._index(points)]
        return np.where(cells > _NEAR, cells * self.cell, 0.0)

    def farthest(self, corners: Array) -> tuple[float, Array]:
        """The greatest distance on the hull of some triangles, and where it is."""
        found = hulls.hull(hulls.thickened(corners.reshape(-1, 3)))
        points = np.concatenate(list(_samples(found.points[found.simplices], 1.5 * self.cell)))
        distances = self.distances(points)
        return float(distances.max()), points[distances.argmax()]


def split(corners: Array, cells: int, most: int, allowed: float) -> tuple[list[Array], float]:
    """The points of each piece, and how far the worst one may stand out from the surface.

    The mesh stays whole if its hull stands out by no more than `allowed`.
    """
    space = _Space(corners, cells)
    depth, deepest = space.farthest(corners)
    serial = itertools.count()
    parts = [(-depth if depth > allowed else 0.0, next(serial), corners, deepest)]
    while parts[0][0] and len(parts) < most:
        *_, corners, deepest = heapq.heappop(parts)
        halves = _halves(corners, deepest, space)
        for half in halves:
            depth, deepest = space.farthest(half) if len(halves) > 1 else (0.0, deepest)
            heapq.heappush(parts, (-depth, next(serial), half, deepest))
    return [part[2].reshape(-1, 3) for part in parts], max(-parts[0][0], _NEAR * space.cell)


def _samples(corners: Array, spacing: float) -> Iterator[Array]:
    """Points all over some triangles, in rows along the longest edge of each."""
    edges = lengths(corners[:, triangles.NEXT] - corners)
    order = (edges.argmax(axis=1) + np.arange(3)[:, None]) % 3
    a, b, c = corners[np.arange(len(corners)), order]
    longest = edges.max(axis=1)
    heights = 2 * lengths(triangles.area_vectors(corners)) / np.maximum(longest, 1e-12)
    columns, rows = (np.ceil(side / spacing).astype(np.intp) + 1 for side in (longest, heights))
    counts = rows * columns
    for batch in triangles.groups(counts.cumsum() // _SAMPLES_AT_ONCE):
        owner = batch.repeat(counts[batch])
        number = np.arange(len(owner)) - (counts[batch].cumsum() - counts[batch]).repeat(
            counts[batch]
        )
        row, column = np.divmod(number, columns[owner])
        along = (column / np.maximum(columns - 1, 1)[owner])[:, None]
        upward = (row / np.maximum(rows - 1, 1)[owner])[:, None]
        base = a[owner] + (b - a)[owner] * along
        yield base + (c[owner] - base) * upward


def _halves(corners: Array, deepest: Array, space: _Space) -> list[Array]:
    """The two parts whose hulls are smallest, or the whole if no plane cuts it."""
    best, least = [corners], np.inf
    for plane in _planes(corners, deepest, space):
        halves = [side.corners for side in triangles.cut(corners, plane, plane.normal)]
        if all(map(len, halves)) and (size := sum(_size(h, space.cell) for h in halves)) < least:
            best, least = halves, size
    return best


def _planes(corners: Array, deepest: Array, space: _Space) -> Iterator[Plane]:
    """The planes of the largest faces within the hull, and those through its middle or worst place."""
    vectors = triangles.area_vectors(corners)
    points, areas, normals = corners.reshape(-1, 3), lengths(vectors), triangles.unit(vectors)
    middles = corners.mean(axis=1)
    normals *= np.sign(normals @ triangles.OBLIQUE)[:, None]
    planes = np.column_stack((normals, triangles.dot(normals, middles)))
    names = triangles.keys(planes[:, :3], 0.0103) + np.rint(planes[:, 3] / 1.03e-3).astype(np.int64)
    _, first, plane = np.unique(names, return_index=True, return_inverse=True)
    largest = planes[first[np.argsort(-np.bincount(plane, areas))[: 4 * _FACES_TRIED]]]
    heights = points @ largest[:, :3].T - largest[:, 3]
    inner = largest[np.minimum(heights.max(axis=0), -heights.min(axis=0)) > triangles.IN_PLANE]
    for row in inner[:_FACES_TRIED]:  # A face's normal may be wrong, so it can go with either half.
        yield from (Plane(row[:3], row[3]), Plane(-row[:3], -row[3]))
    for axis in (*np.eye(3), triangles.principal_axes(points)[2]):
        along = points @ axis
        middle = (along.min() + along.max()) / 2
        yield Plane(axis, middle)
        if abs(deepest @ axis - middle) > space.cell:
            yield Plane(axis, deepest @ axis)


def _size(corners: Array, margin: float) -> float:
    """The hull's volume. Of two cuts that save none, as in a bowl, that which leaves it shorter wins."""
    points = corners.reshape(-1, 3)
    ends = points[np.concatenate((points.argmin(axis=0), points.argmax(axis=0)))]
    found = hulls.hull(np.concatenate((ends, points[:: len(points) // _POINTS_WEIGHED + 1])))
    diagonal = lengths(np.ptp(ends, axis=0))
    return float(found.volume + margin * found.area / 4 + diagonal**3 / 200)
