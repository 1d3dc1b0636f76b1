"""Operations on loose triangles. `corners` is always N x 3 corners x 3 coordinates, in metres."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

Array = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

# A vertex this near to a plane is in it, m.
IN_PLANE = 3e-4
# Vertices that round to the same multiple of this are one, m. It is odd so that no round number is a tie.
WELD = 1.03e-4
# No face is likely to be parallel to this, so it tells the two sides of a plane apart.
OBLIQUE = np.array([0.31, 0.53, 0.79])
NEXT = np.array([1, 2, 0])

_LAST = np.array([2, 0, 1])
_PRIMES = np.array([0x1E3779B97F4A7C15, 0x42B2AE3D27D4EB4F, 0x165667B19E3779F9])


class Plane(NamedTuple):
    normal: Array
    offset: float

    def heights(self, points: Array) -> Array:
        heights = points @ self.normal - self.offset
        heights[np.abs(heights) < IN_PLANE] = 0.0
        return heights


class Side(NamedTuple):
    """Triangles, and for each the index of the triangle that it was cut from."""

    corners: Array
    origins: Indices


def cross(first: Array, second: Array) -> Array:
    """Row by row. On short arrays it takes a third of the time of NumPy's."""
    a, b, c, d = (rows.take(order, -1) for rows in (first, second) for order in (NEXT, _LAST))
    return np.asarray(a * d - b * c)


def dot(first: Array, second: Array) -> Array:
    return np.asarray(np.einsum("...i,...i->...", first, second))


def lengths(vectors: Array) -> Array:
    return np.sqrt(dot(vectors, vectors))


def unit(vectors: Array) -> Array:
    """A zero vector stays zero."""
    return np.asarray(vectors / np.maximum(lengths(vectors), 1e-300)[..., None])


def area_vectors(corners: Array) -> Array:
    return cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2


def keys(points: Array, spacing: float = WELD) -> NDArray[np.int64]:
    """A hash of each point's cell in a grid."""
    cells = np.rint(points / spacing).astype(np.int64)
    return np.asarray(cells @ _PRIMES[: points.shape[-1]])


def principal_axes(points: Array) -> Array:
    """Rows of unit length, from the direction of least spread to that of the most."""
    centred = points - points.mean(axis=0)
    return np.asarray(np.linalg.eigh(centred.T @ centred)[1].T)


def components(count: int, first: Indices, second: Indices) -> Indices:
    """A label for each node of a graph, given the two ends of its links."""
    links = coo_matrix((np.ones(len(first), np.bool_), (first, second)), (count, count))
    return np.asarray(connected_components(links, directed=False)[1], np.intp)


def equal_pairs(values: NDArray[Any]) -> tuple[Indices, Indices]:
    """Pairs of indices that chain together all equal values."""
    order = values.argsort(kind="stable")
    same = np.flatnonzero(values[order[1:]] == values[order[:-1]])
    return order[same], order[same + 1]


def groups(labels: Indices) -> list[Indices]:
    """The indices of each label that occurs, in the labels' order."""
    order = labels.argsort(kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1) if len(order) else []


def cut(corners: Array, plane: Plane, facing: Array) -> tuple[Side, Side]:
    """The parts in front of a plane and behind it.

    A triangle in the plane goes to the side from which its normal in `facing` points away.
    """
    heights = plane.heights(corners)
    ahead, behind = (heights > 0).any(axis=1), (heights < 0).any(axis=1)
    in_front = np.where(ahead | behind, ahead, facing @ plane.normal < 0)
    whole = ~(ahead & behind)
    crossing, kept = np.flatnonzero(~whole), np.flatnonzero(whole)
    heights = heights[crossing]
    # The corner `a` is alone on its side, and the plane meets its edges at `p` and `q`.
    a_in_front = (heights > 0).sum(axis=1) == 1
    first = np.where(a_in_front, heights.argmax(axis=1), heights.argmin(axis=1))
    order = (first + np.arange(3)[:, None]) % 3
    a, b, c = corners[crossing, order]
    at_a, at_b, at_c = heights[np.arange(len(crossing)), order]
    p = a + (b - a) * (at_a / (at_a - at_b))[:, None]
    q = a + (c - a) * (at_a / (at_a - at_c))[:, None]
    parts = np.array([(a, p, q), (p, b, c), (p, c, q)]).transpose(0, 2, 1, 3).reshape(-1, 3, 3)
    corners = np.concatenate((corners[kept], parts))
    origins = np.concatenate((kept, crossing, crossing, crossing))
    in_front = np.concatenate((in_front[kept], a_in_front, ~a_in_front, ~a_in_front))
    real = np.concatenate((np.ones(len(kept) + len(crossing), np.bool_), at_b != 0, at_c != 0))
    front, back = real & in_front, real & ~in_front
    return Side(corners[front], origins[front]), Side(corners[back], origins[back])


def outline(flat: Array) -> Array:
    """The edges that bound the area which triangles in a plane cover, as N x 2 ends x 2 coordinates.

    Each has the area on its left. An edge is inside if other triangles lie all along its right.
    Where triangles overlap, some edges that are inside are returned too.
    """
    first, second = flat[:, 1] - flat[:, 0], flat[:, 2] - flat[:, 0]
    turning = np.sign(first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0]).repeat(3)
    starts, ends = flat.reshape(-1, 2), flat[:, NEXT].reshape(-1, 2)
    start, end = keys(starts), keys(ends)
    ordered = np.where(start < end, 1, -1)
    names = np.minimum(start, end) * 1_000_003 + np.maximum(start, end)
    _, chosen, edge = np.unique(names, return_index=True, return_inverse=True)
    counts = np.bincount(edge, turning * ordered) * ordered[chosen]
    unpaired = (counts != 0) & (start != end)[chosen]
    starts, ends, counts = starts[chosen[unpaired]], ends[chosen[unpaired]], counts[unpaired]
    if not len(counts):
        return np.empty((0, 2, 2))
    # Along each line, add up the edges that run one way and those that run back.
    along = unit(ends - starts)
    along *= np.where(along @ (0.8, 0.61) < 0, -1, 1)[:, None]
    middle = starts - starts.mean(axis=0)
    offsets = along[:, 0] * middle[:, 1] - along[:, 1] * middle[:, 0]
    lines = np.tile(keys(np.column_stack((along, offsets)), 10 * WELD), 2)
    points = np.concatenate((starts, ends))
    places = dot(points, np.tile(along, (2, 1)))
    order = np.lexsort((places, lines))
    totals = np.concatenate((counts, -counts))[order].cumsum()[:-1]
    spans = np.flatnonzero((totals != 0) & (np.diff(places[order]) > 2 * WELD))
    back = totals[spans] < 0
    return np.stack((points[order[spans + back]], points[order[spans + ~back]]), axis=1)
