"""The pieces of a mesh. They are cached by the mesh's content, in memory and on disk."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from roqsim.description.meshes import Asset
from roqsim.geometry import Pose, Vec3, quat, vec3
from roqsim.inputs import disk_cache

# Raise it with any change to this package that changes the pieces.
_VERSION = 4
_ROW = 11

# The most pieces of a fixed mesh, and the number from which its tolerance is coarse.
MOST_FIXED, _MANY = 30_000, 12_000
# A mesh with more vertices on its hull is simplified by MuJoCo.
HULL_VERTICES = 200


class Fixed(NamedTuple):
    """The mesh never moves. `up` is the vertical in its frame."""

    up: Vec3


class Moving(NamedTuple):
    """The mesh gets at most `most` pieces, which are judged on a grid of up to `cells` cells.

    It stays whole if its hull stands out from it by no more than `allowed` metres.
    """

    most: int
    cells: int
    allowed: float


class Piece(NamedTuple):
    """A mesh, or else a box or a cylinder, whose third size is 0. Its pose is in the whole mesh."""

    pose: Pose
    size: Vec3
    mesh: Asset | None


class Split(NamedTuple):
    """`error` is how far a piece may stand out from the surface, m. A convex mesh has no pieces."""

    pieces: tuple[Piece, ...]
    error: float
    at_limit: bool = False


@functools.lru_cache(256)
def split(mesh: Asset, use: Fixed | Moving, scale: float = 1.0) -> Split:
    """`scale` is a factor that the whole model will get. The pieces do not have it yet."""
    key = repr((_VERSION, mesh.name, use, scale))
    numbers = np.frombuffer(
        disk_cache.cached("meshes", key, lambda: _computed(mesh, use, scale).tobytes())
    )
    error, count = numbers[0], int(numbers[1])
    rows = numbers[2:][: count * _ROW].reshape(count, _ROW)
    vertices = (numbers[2 + count * _ROW :] / scale).astype("<f4").tobytes()
    pieces, start = [], 0
    for row in (rows / (*[scale] * 3, 1, 1, 1, 1, *[scale] * 3, 1)).tolist():
        asset = None
        if corners := int(row[10]):  # MuJoCo's binary format, with no faces: it takes the hull's.
            head = corners.to_bytes(4, "little") + bytes(12)
            asset = Asset.of(head + vertices[start : (start := start + 12 * corners)], ".msh")
        pieces.append(Piece(Pose(vec3(row[:3]), quat(row[3:7])), vec3(row[7:10]), asset))
    most = use.most if isinstance(use, Moving) else _MANY
    return Split(tuple(pieces), float(error), bool(error and count >= most))


def _computed(mesh: Asset, use: Fixed | Moving, scale: float) -> NDArray[np.float64]:
    """The error, the number of pieces, a row for each as `hulls.piece` gives it, and their vertices."""
    from roqsim.description.convex import fixed, hulls, moving  # These import SciPy.

    count, *_, triangles = np.frombuffer(mesh.content, "<i4", 4).tolist()
    vertices = np.frombuffer(mesh.content, "<f4", 3 * count, 16).reshape(-1, 3).astype(np.float64)
    faces = np.frombuffer(mesh.content[-12 * triangles :], "<i4").reshape(-1, 3).astype(np.intp)
    vertices *= scale
    if isinstance(use, Fixed):
        parts, error = fixed.split(vertices, faces, np.array(use.up), _MANY, MOST_FIXED)
    else:
        parts, error = moving.split(vertices[faces], use.cells, use.most, use.allowed)
    pieces = [hulls.piece(points, moves=isinstance(use, Moving)) for points in parts]
    if len(pieces) == 1 and (isinstance(use, Moving) or len(pieces[0][1]) <= HULL_VERTICES):
        pieces = []
    rows, points = (row for row, _ in pieces), (points.ravel() for _, points in pieces)
    return np.concatenate(([error, len(pieces)], *rows, *points))
