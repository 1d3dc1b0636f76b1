"""The inverses of OpenCV's lens models, which say where each pixel of a distorted picture looks.

Coordinates are normalised: a pixel's offset from the principal point, over the focal length. A
model is valid from the axis out to where the distorted radius stops growing. Beyond that it folds
back on itself, so the pixels there have no ray, and get NaN.
"""

import math

import numpy as np
from numpy.polynomial import Polynomial
from numpy.typing import NDArray

Array = NDArray[np.float64]

_TABLE_SIZE = 2**14
_WIDEST_PINHOLE_ANGLE = math.radians(89.9)
_MOST_ITERATIONS = 30
_TOLERANCE = 1e-10
_POINTS_A_BATCH = 2**15


def fisheye_angles(radii: Array, coefficients: tuple[float, ...]) -> Array:
    """The angle from the axis at each distorted radius. The coefficients are k1 to k4, or none."""
    angles = np.linspace(0, math.pi, _TABLE_SIZE)
    distorted = angles * Polynomial((1, *coefficients))(angles**2)
    count = _rising(distorted)
    return np.interp(radii, distorted[:count], angles[:count], right=np.nan)


def undistort(x: Array, y: Array, coefficients: tuple[float, ...]) -> tuple[Array, Array]:
    """The pinhole coordinates that are imaged at `x` and `y`.

    The coefficients are k1, k2, p1, p2 and k3, and optionally k4, k5 and k6.
    """
    model = _BrownConrady(coefficients)
    points = np.stack((x.ravel(), y.ravel()))
    with np.errstate(all="ignore"):  # The iteration diverges for pixels that have no ray.
        for start in range(0, x.size, _POINTS_A_BATCH):
            batch = points[:, start : start + _POINTS_A_BATCH]
            batch[:] = model.invert(batch)
    return points[0].reshape(x.shape), points[1].reshape(x.shape)


def _rising(values: Array) -> int:
    """The number of values at the start that each exceed the one before."""
    return 1 + int(np.append(np.diff(values) > 0, False).argmin())


class _BrownConrady:
    def __init__(self, coefficients: tuple[float, ...]) -> None:
        k1, k2, self._p1, self._p2, k3, *rational = coefficients
        self._numerator, self._denominator = Polynomial((1, k1, k2, k3)), Polynomial((1, *rational))
        radii = np.tan(np.linspace(0, _WIDEST_PINHOLE_ANGLE, _TABLE_SIZE))
        distorted = radii * self._numerator(radii**2) / self._denominator(radii**2)
        count = _rising(distorted)
        self._radii, self._distorted_radii = radii[:count], distorted[:count]

    def invert(self, targets: Array) -> Array:
        """Newton's method, started from the inverse of the radial part. Points are columns."""
        distorted = np.hypot(*targets)
        radii = np.interp(distorted, self._distorted_radii, self._radii)
        # The model has no slope at the fold, so the first guess stays clear of it.
        points = targets * np.minimum(radii, 0.95 * self._radii[-1]) / np.maximum(distorted, 1e-12)
        solved, pending = np.full_like(targets, np.nan), np.arange(len(distorted))
        for _ in range(_MOST_ITERATIONS):
            imaged, (xx, xy, yy) = self._distort(points)
            dx, dy = targets[:, pending] - imaged
            determinant = xx * yy - xy * xy
            inside = (determinant > 0) & (np.hypot(*points) <= self._radii[-1])
            converged = np.hypot(dx, dy) < _TOLERANCE
            solved[:, pending[inside & converged]] = points[:, inside & converged]
            points += np.stack((yy * dx - xy * dy, xx * dy - xy * dx)) / determinant
            points, pending = points[:, inside & ~converged], pending[inside & ~converged]
            if not len(pending):
                break
        return solved

    def _distort(self, points: Array) -> tuple[Array, tuple[Array, Array, Array]]:
        """The distorted points, and the entries xx, xy and yy of the symmetric Jacobian."""
        (x, y), p1, p2 = points, self._p1, self._p2
        squared = x * x + y * y
        divisor = self._denominator(squared)
        scale = self._numerator(squared) / divisor
        slope = self._numerator.deriv()(squared) - scale * self._denominator.deriv()(squared)
        slope /= divisor
        imaged_x = scale * x + 2 * p1 * x * y + p2 * (squared + 2 * x * x)
        imaged_y = scale * y + p1 * (squared + 2 * y * y) + 2 * p2 * x * y
        return np.stack((imaged_x, imaged_y)), (
            scale + 2 * slope * x * x + 2 * p1 * y + 6 * p2 * x,
            2 * (slope * x * y + p1 * x + p2 * y),
            scale + 2 * slope * y * y + 6 * p1 * y + 2 * p2 * x,
        )
