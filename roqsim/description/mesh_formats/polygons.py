"""Splitting polygons, strips and fans into triangles.

The corners of all faces lie in one sequence, and `sizes` says how many each face takes. Each result has
n x 3 indices into that sequence, face by face, wound as the faces are.
"""

from collections.abc import Sequence

import numpy as np

from roqsim.description.mesh_formats.patches import Floats, Indices, check_triangles

# Ear clipping takes quadratic time at worst.
MAX_CONCAVE_CORNERS = 20_000
_FAN_CORNERS = 6


def fans(sizes: Indices) -> Indices:
    first, step = _steps(sizes)
    return np.column_stack((first, first + step + 1, first + step + 2))


def strips(sizes: Indices) -> Indices:
    first, step = _steps(sizes)
    odd = step % 2
    return np.column_stack((first + step + odd, first + step + 1 - odd, first + step + 2))


def _steps(sizes: Indices) -> tuple[Indices, Indices]:
    """For each triangle, the first corner of its face and its own number within the face."""
    counts = np.maximum(sizes - 2, 0)
    check_triangles(int(counts.sum()))
    step = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    return np.repeat(np.cumsum(sizes) - sizes, counts), step


def polygons(sizes: Indices, points: Floats) -> Indices:
    """`points` has the position of each corner. A polygon may be concave."""
    triangles = fans(sizes)
    if sizes.max(initial=0) <= 3:
        return triangles
    firsts, sizes = (np.cumsum(sizes) - sizes)[sizes > 2], sizes[sizes > 2]
    starts = np.cumsum(sizes - 2) - (sizes - 2)
    # A fan covers its polygon exactly if none of its triangles faces backwards. Most polygons have
    # a corner for which that holds, and trying one corner of all at once is much the faster way.
    pending = np.flatnonzero(sizes > 3)
    for corner in range(_FAN_CORNERS):
        counts = sizes[pending] - 2
        owner, heads = np.repeat(pending, counts), np.cumsum(counts) - counts
        step = np.arange(len(owner)) - np.repeat(heads, counts)
        fan = np.column_stack((0 * step, step + 1, step + 2)) + corner
        fan = firsts[owner, None] + fan % sizes[owner, None]
        areas = _area_vectors(points[fan])
        normals = np.add.reduceat(areas, heads)
        facing = np.einsum("ij,ij->i", areas, np.repeat(normals, counts, axis=0))
        fails = np.minimum.reduceat(facing, heads) < -1e-9 * (normals**2).sum(axis=1)
        covers = np.repeat(~fails, counts)
        triangles[(starts[owner] + step)[covers]] = fan[covers]
        if not (pending := pending[fails]).size:
            return triangles
    for start, first, size in np.column_stack((starts, firsts, sizes))[pending].tolist():
        # An outline that crosses itself has no inside, and stays a fan.
        if (ears := with_holes([size], points[first : first + size])) is not None:
            triangles[start : start + size - 2] = -1
            triangles[start : start + len(ears)] = first + ears
    return triangles[triangles[:, 0] >= 0]


def with_holes(sizes: Sequence[int], points: Floats) -> Indices | None:
    """Triangulate one polygon, given as its outline and then its holes. None if the edges cross."""
    from mapbox_earcut import triangulate_float64

    if len(points) > MAX_CONCAVE_CORNERS:
        raise ValueError(f"a concave face has more than the limit of {MAX_CONCAVE_CORNERS} corners")
    if not np.isfinite(points).all():
        return None
    ends = np.cumsum(sizes, dtype=np.uint32)
    points = points.astype(np.float64) - points[0]
    rings = [
        _ring_area_vector(points[end - size : end]) for size, end in zip(sizes, ends, strict=True)
    ]
    axis = np.abs(rings[0]).argmax()
    flat = np.ascontiguousarray(points[:, [axis - 2, axis - 1]])
    ears: Indices = triangulate_float64(flat, ends).reshape(-1, 3).astype(np.int64)
    u, v = flat[ears[:, 1]] - flat[ears[:, 0]], flat[ears[:, 2]] - flat[ears[:, 0]]
    areas = u[:, 0] * v[:, 1] - u[:, 1] * v[:, 0]
    inside = abs(rings[0][axis]) - sum(abs(ring[axis]) for ring in rings[1:])
    if abs(np.abs(areas).sum() - inside) > 1e-3 * inside:
        return None
    return ears[:, ::-1] if areas.sum() * rings[0][axis] < 0 else ears


def _area_vectors(corners: Floats) -> Floats:
    """Each triangle's normal, with twice its area as the length."""
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])


def _ring_area_vector(ring: Floats) -> Floats:
    """A closed outline's normal, with twice its area as the length, by Newell's method."""
    products = ring.T @ np.concatenate((ring[1:], ring[:1]))
    vector: Floats = (products - products.T)[(1, 2, 0), (2, 0, 1)]
    return vector
