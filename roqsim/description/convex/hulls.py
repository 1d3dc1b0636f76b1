"""Convex hulls of any points, even flat ones, and the pieces that are made from them."""

import itertools
from typing import Any, NamedTuple

import mujoco
import numpy as np
from scipy.spatial import ConvexHull, QhullError

from roqsim.description.convex import triangles
from roqsim.description.convex.triangles import Array

# MuJoCo cannot make the hull of a flat mesh, m.
THINNEST = 2e-4

# A piece with more points than this loses those that stand out by less than a distance, m.
_FEW_VERTICES, _NEGLIGIBLE = 32, 5e-4
# The least thickness of a piece that moves, and how far a cylinder may stand out from a piece, m.
_THINNEST_MOVING, _ROUND = 0.002, 0.001
_BOX_CORNERS = np.array(list(itertools.product((-1, 1), repeat=3)))


class _Fit(NamedTuple):
    middle: Array
    axes: Array
    size: Array


def hull(points: Array, options: str = "") -> Any:
    """SciPy's hull, in two or three dimensions."""
    try:
        return ConvexHull(points, qhull_options=options)
    except QhullError:  # The points are too nearly in one line or plane for its precision.
        shake = np.eye(points.shape[1]) * THINNEST / 4
        around = points + np.concatenate((shake, -shake))[:, None]
        return ConvexHull(around.reshape(-1, points.shape[1]), qhull_options="QJ")


def thickened(points: Array, least: float = THINNEST) -> Array:
    """The points, spread to both sides along each direction in which they span less than `least`."""
    for axis in triangles.principal_axes(points):
        if (lacking := least - np.ptp(points @ axis)) < least / 100:
            break
        lacking = max(lacking, least / 2)
        points = np.concatenate((points + axis * lacking / 2, points - axis * lacking / 2))
    return points


def piece(points: Array, *, moves: bool = False) -> tuple[Array, Array]:
    """The hull of the points as a row and its vertices, which are relative to the row's position.

    The row is a position, a quaternion, a size as MuJoCo has it, and the number of vertices. A box or a
    cylinder has no vertices; it is cheaper to compile and to collide than a mesh is.
    """
    points = points[np.unique(triangles.keys(points), return_index=True)[1]]
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    points = thickened(points - centre, _THINNEST_MOVING if moves else THINNEST)
    negligible, axes = THINNEST / 20, None
    if len(points) > _FEW_VERTICES:
        axes = triangles.principal_axes(points)
        negligible = min(_NEGLIGIBLE, np.ptp(points @ axes[0]) / 20)
    found = hull(points, f"C-{THINNEST / 20:f} W{negligible:f}")  # Merge faces, and drop points.
    fit = _box(found)
    if not (fit or moves or axes is None):  # A cylinder that moves would roll more freely.
        fit = _cylinder(found, axes) or _cylinder(found, axes[triangles.NEXT])
    if fit:
        turn, right_handed = np.empty(4), fit.axes * np.linalg.det(fit.axes)
        mujoco.mju_mat2Quat(turn, right_handed.T.ravel())
        return np.concatenate((centre + fit.middle, turn, fit.size, [0])), points[:0]
    # Rounded and sorted, so that pieces of the same shape share one mesh.
    points = found.points[found.vertices].round(5) + 0.0
    return np.array([*centre, 1, 0, 0, 0, 0, 0, 0, len(points)]), points[np.lexsort(points.T)]


def _box(found: Any) -> _Fit | None:
    points, normals = found.points[found.vertices], found.equations[:, :3]
    if not 8 <= len(points) <= _FEW_VERTICES:
        return None
    x = normals[triangles.lengths(triangles.area_vectors(found.points[found.simplices])).argmax()]
    y = normals[np.abs(normals @ x).argmin()]
    y = triangles.unit(y - x * (x @ y))
    axes = np.array([x, y, triangles.cross(x, y)])
    local = points @ axes.T
    middle, half = (local.max(axis=0) + local.min(axis=0)) / 2, np.ptp(local, axis=0) / 2
    misses = triangles.lengths(middle + half * _BOX_CORNERS[:, None] - local).min(axis=1)
    return _Fit(middle @ axes, axes, half) if misses.max() < THINNEST / 2 else None


def _cylinder(found: Any, axes: Array) -> _Fit | None:
    """A cylinder along the last of `axes` that holds the points, and barely passes any face."""
    local = found.points @ axes.T
    middle = np.append(local[:, :2].mean(axis=0), (local[:, 2].min() + local[:, 2].max()) / 2)
    radius, half = triangles.lengths((local - middle)[:, :2]).max(), np.ptp(local[:, 2]) / 2
    normals = found.equations[:, :3] @ axes.T
    reach = (
        normals @ middle + radius * triangles.lengths(normals[:, :2]) + half * abs(normals[:, 2])
    )
    if (reach + found.equations[:, 3]).max() > _ROUND:
        return None
    return _Fit(middle @ axes, axes, np.array([radius, half, 0.0]))
