"""The triangles of SDFormat's shapes that MuJoCo does not have."""

import math
from collections.abc import Sequence

import numpy as np

from roqsim.description.mesh_formats.patches import Floats
from roqsim.description.mesh_formats.polygons import with_holes
from roqsim.description.tags import Tag, numbers
from roqsim.errors.refusals import ModelError

_CONE_SIDES = 48
_MAX_POINTS, _MAX_OUTLINES = 2000, 200


def cone(radius: float, half_length: float) -> Floats:
    """Its tip is on +z, and the origin is halfway up."""
    angles = np.linspace(0, math.tau, _CONE_SIDES, endpoint=False)
    rim = np.column_stack(
        (radius * np.cos(angles), radius * np.sin(angles), 0 * angles - half_length)
    )
    following, tip = np.roll(rim, -1, axis=0), np.broadcast_to((0, 0, half_length), rim.shape)
    return np.concatenate((np.stack((rim, following, tip), 1), np.stack((following, rim, -tip), 1)))


def textured_box(half: Floats) -> tuple[Floats, Floats]:
    """Triangles and their texture coordinates. As in Gazebo, the image is upright on each side."""
    uv = np.array([[(0, 0), (1, 0), (1, 1)], [(0, 0), (1, 1), (0, 1)]], float)
    x, y, z = np.eye(3)
    faces = []
    for normal, up in ((x, z), (-x, z), (y, z), (-y, z), (z, x), (-z, -x)):
        faces.append(normal + (2 * uv - 1) @ np.stack((np.cross(up, normal), up)))
    return np.concatenate(faces) * half, np.tile(uv, (6, 1, 1))


def extrusion(polylines: Sequence[Tag]) -> Floats:
    """Closed outlines, raised from z = 0 to the first one's height. One within another is a hole."""
    height = polylines[0].number("height", default=1.0)
    if len(polylines) > _MAX_OUTLINES or sum(len(tag.element) for tag in polylines) > _MAX_POINTS:
        raise ModelError(f"the limit is {_MAX_OUTLINES} polylines with {_MAX_POINTS} points in all")
    rings = list(map(_ring, polylines))
    around = [[n for n, other in enumerate(rings) if _encloses(other, ring)] for ring in rings]
    triangles: list[Floats] = []
    for index, outline in enumerate(rings):
        if len(around[index]) % 2:
            continue
        depth = len(around[index]) + 1
        inside = zip(rings, around, strict=True)
        holes = [ring[::-1] for ring, outer in inside if index in outer and len(outer) == depth]
        points = np.concatenate((outline, *holes))
        if (faces := with_holes([len(ring) for ring in (outline, *holes)], points)) is None:
            raise ModelError("the edges of a <polyline> cross")
        up = np.array((0.0, 0.0, height))
        triangles += points[faces[:, ::-1]], points[faces] + up
        for ring in (outline, *holes):
            following = np.roll(ring, -1, axis=0)
            triangles.append(np.stack((ring, following, following + up), 1))
            triangles.append(np.stack((ring, following + up, ring + up), 1))
    return np.concatenate(triangles)


def _ring(polyline: Tag) -> Floats:
    """Its distinct corners at z = 0, anticlockwise."""
    polyline.first("height").note()
    ring = np.array([(*numbers(tag.value, 2, "<point>"), 0.0) for tag in polyline.all("point")])
    ring = ring[np.abs(ring - np.roll(ring, 1, axis=0)).max(axis=1) > 1e-9] if len(ring) else ring
    if len(ring) < 3:
        raise ModelError("a <polyline> needs three different points")
    return ring if np.cross(ring, np.roll(ring, -1, axis=0))[:, 2].sum() > 0 else ring[::-1]


def _encloses(outer: Floats, inner: Floats) -> bool:
    """By the parity of the edges that a ray along x crosses."""
    (x, y, _), start, end = inner[0], outer, np.roll(outer, -1, axis=0)
    crossing = (start[:, 1] > y) != (end[:, 1] > y)
    start, end = start[crossing], end[crossing]
    at = start[:, 0] + (y - start[:, 1]) * (end[:, 0] - start[:, 0]) / (end[:, 1] - start[:, 1])
    return outer is not inner and bool(np.count_nonzero(at > x) % 2)
