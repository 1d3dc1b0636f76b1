"""Convex hulls of any points, even flat ones, and the pieces that are made from them."""

import itertools
from typing import Any

import mujoco
import numpy as np
from scipy.spatial import ConvexHull, QhullError

from roqsim.description.convex import triangles
from roqsim.description.convex.triangles import Array

# MuJoCo cannot make the hull of a flat mesh, m.
THINNEST = 2e-4

# A piece with more points than this loses those that stand out by less than a distance, m.
_FEW_VERTICES, _NEGLIGIBLE = 32, 5e-4
_BOX_CORNERS = np.array(list(itertools.product((-1, 1), repeat=3)))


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


def piece(points: Array, least: float = THINNEST) -> tuple[Array, Array]:
    """The hull of the points as a row and its vertices, which are relative to the row's position.

    The row is a position, a quaternion, the half sides of a box, and the number of vertices. A box
    has no vertices, because it is cheaper to compile and to collide than a mesh is.
    """
    points = points[np.unique(triangles.keys(points), return_index=True)[1]]
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    points = thickened(points - centre, least)
    negligible = THINNEST / 20
    if len(points) > _FEW_VERTICES:
        thickness = np.ptp(points @ triangles.principal_axes(points)[0])
        negligible = min(_NEGLIGIBLE, thickness / 20)
    found = hull(points, f"C-{THINNEST / 20:f} W{negligible:f}")  # Merge faces, and drop points.
    points = found.points[found.vertices]
    if 8 <= len(points) <= _FEW_VERTICES:
        normals = found.equations[:, :3]
        x = normals[
            triangles.lengths(triangles.area_vectors(found.points[found.simplices])).argmax()
        ]
        y = normals[np.abs(normals @ x).argmin()]
        y = triangles.unit(y - x * (x @ y))
        axes = np.array([x, y, triangles.cross(x, y)])
        local = points @ axes.T
        middle, half = (local.max(axis=0) + local.min(axis=0)) / 2, np.ptp(local, axis=0) / 2
        misses = triangles.lengths(middle + half * _BOX_CORNERS[:, None] - local).min(axis=1)
        if misses.max() < THINNEST / 2:
            turn = np.empty(4)
            mujoco.mju_mat2Quat(turn, axes.T.ravel())
            return np.concatenate((centre + middle @ axes, turn, half, [0])), points[:0]
    # Rounded and sorted, so that pieces of the same shape share one mesh.
    points = points.round(5) + 0.0
    return np.array([*centre, 1, 0, 0, 0, 0, 0, 0, len(points)]), points[np.lexsort(points.T)]
