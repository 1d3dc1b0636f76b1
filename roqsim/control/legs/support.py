"""The ground under four feet, and the forces with which the feet carry the body."""

import math
from collections.abc import Sequence

import numpy as np

from roqsim.geometry import Vec3

# The friction that the gait counts on, and the least force that keeps a foot down, N.
_FRICTION, _LEAST_LOAD = 0.6, 5.0
# How cheaply each part of the wrench is given up. Two feet cannot make a torque about their line.
_SLACK = np.diag([0.3, 0.3, 0.002, 0.001, 0.001, 0.004])
_STEEPEST = 0.7


def plane(points: Sequence[Vec3]) -> Vec3:
    """The least-squares plane: its slopes along x and y, and its height at the origin."""
    count = len(points)
    mean_x, mean_y, mean_z = (sum(axis) / count for axis in zip(*points, strict=True))
    xx = yy = 1e-4  # Points in a line give no slope across it.
    xy = xz = yz = 0.0
    for x, y, z in points:
        x, y, z = x - mean_x, y - mean_y, z - mean_z
        xx, yy, xy, xz, yz = xx + x * x, yy + y * y, xy + x * y, xz + x * z, yz + y * z
    determinant = xx * yy - xy * xy
    along = max(-_STEEPEST, min((xz * yy - yz * xy) / determinant, _STEEPEST))
    across = max(-_STEEPEST, min((yz * xx - xz * xy) / determinant, _STEEPEST))
    return along, across, mean_z - along * mean_x - across * mean_y


def share(
    wrench: Sequence[float], feet: Sequence[Vec3], weights: Sequence[float], ground: Vec3
) -> list[Vec3]:
    """The least forces on `feet` that make `wrench` about the origin, cut to what friction allows.

    A foot of less weight takes less of the load.
    """
    w = x = y = z = xx = yy = zz = xy = xz = yz = 0.0
    for (a, b, c), weight in zip(feet, weights, strict=True):
        wa, wb, wc = weight * a, weight * b, weight * c
        w, x, y, z = w + weight, x + wa, y + wb, z + wc
        xx, yy, zz = xx + wa * a, yy + wb * b, zz + wc * c
        xy, xz, yz = xy + wa * b, xz + wa * c, yz + wb * c
    gram = (
        (w, 0.0, 0.0, 0.0, z, -y),
        (0.0, w, 0.0, -z, 0.0, x),
        (0.0, 0.0, w, y, -x, 0.0),
        (0.0, -z, y, yy + zz, -xy, -xz),
        (z, 0.0, -x, -xy, xx + zz, -yz),
        (-y, x, 0.0, -xz, -yz, xx + yy),
    )
    fx, fy, fz, tx, ty, tz = np.linalg.solve(_SLACK + gram, np.array(wrench)).tolist()
    return [
        _in_cone(
            weight * (fx + ty * c - tz * b),
            weight * (fy + tz * a - tx * c),
            weight * (fz + tx * b - ty * a),
            ground,
        )
        for (a, b, c), weight in zip(feet, weights, strict=True)
    ]


def _in_cone(x: float, y: float, z: float, ground: Vec3) -> Vec3:
    nz = 1 / math.hypot(ground[0], ground[1], 1.0)
    nx, ny = -ground[0] * nz, -ground[1] * nz
    load = x * nx + y * ny + z * nz
    x, y, z = x - load * nx, y - load * ny, z - load * nz
    load = max(load, _LEAST_LOAD)
    kept = min(1.0, _FRICTION * load / (math.hypot(x, y, z) or 1.0))
    return load * nx + kept * x, load * ny + kept * y, load * nz + kept * z
