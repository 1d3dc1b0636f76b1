"""Rigid transforms of many poses at once. A pose is a position and a quaternion (w, x, y, z).

These run for every frame. They are in plain numpy, so that serving does not have to import scipy.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.floating[Any]]

_ORDER = np.array([[0, 1, 2, 3], [1, 0, 3, 2], [2, 3, 0, 1], [3, 2, 1, 0]])
_SIGNS = np.array([[1, -1, -1, -1], [1, 1, 1, -1], [1, -1, 1, 1], [1, 1, -1, 1]])
_CONJUGATE = np.array([1, -1, -1, -1])


def times(b: Rows) -> Rows:
    """The matrices that multiply a quaternion by `b` from the right."""
    matrices: Rows = b[..., _ORDER] * _SIGNS
    return matrices


def multiply(a: Rows, b: Rows) -> Rows:
    product: Rows = (times(b) @ a[..., None])[..., 0]
    return product


def rotate(quaternions: Rows, vectors: Rows) -> Rows:
    pure = np.zeros((*vectors.shape[:-1], 4))
    pure[..., 1:] = vectors
    return multiply(multiply(quaternions, pure), quaternions * _CONJUGATE)[..., 1:]


def relative(poses: Rows, frames: Rows) -> Rows:
    """Each row of `poses`, expressed in the frame that the same row of `frames` gives."""
    inverse = frames[:, 3:] * _CONJUGATE
    positions = rotate(inverse, poses[:, :3] - frames[:, :3])
    return np.hstack((positions, multiply(inverse, poses[:, 3:])))
