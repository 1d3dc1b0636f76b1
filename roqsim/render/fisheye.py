"""A fisheye picture, stitched from the faces of a cube of pinhole pictures."""

import functools
import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from roqsim.core.geometry import Quat, conjugate, from_rpy, rotate, vec3
from roqsim.core.imaging import Channel, Lens, Picture, View

_QUARTER = math.pi / 2
_TURNS = [
    from_rpy(*angles)
    for angles in (
        (0, 0, 0),
        (0, _QUARTER, 0),
        (0, -_QUARTER, 0),
        (_QUARTER, 0, 0),
        (-_QUARTER, 0, 0),
        (0, math.pi, 0),
    )
]
_LARGEST_FACE = 2048


class _Face(NamedTuple):
    """Which fisheye pixels come from which of the face's, and their depth per unit of its depth."""

    turn: Quat
    targets: NDArray[np.intp]
    sources: NDArray[np.intp]
    depth_scale: NDArray[np.float32]


def render(pinhole: Callable[[View], Picture], view: View, channels: Channel) -> Picture:
    """Pixels that look sideways or back have no depth along the axis, and get NaN."""
    face_lens, faces = _layout(view.lens)
    shape = (view.lens.height, view.lens.width)
    picture = Picture(
        np.zeros((*shape, 3), np.uint8),
        np.full(shape, np.nan, np.float32),
        np.full(shape, -1, np.int32),
    )
    for turn, targets, sources, depth_scale in faces:
        face = pinhole(replace(view, lens=face_lens, turn=turn))
        if Channel.COLOR in channels:
            picture.color.reshape(-1, 3)[targets] = face.color.reshape(-1, 3)[sources]
        if Channel.DEPTH in channels:
            picture.depth.ravel()[targets] = face.depth.ravel()[sources] * depth_scale
        if Channel.GEOMS in channels:
            picture.geoms.ravel()[targets] = face.geoms.ravel()[sources]
    return picture


@functools.lru_cache(maxsize=8)
def _layout(lens: Lens) -> tuple[Lens, list[_Face]]:
    side = min(math.ceil(2 * lens.fx), _LARGEST_FACE)  # As sharp as the fisheye at a face's centre.
    focal, centre = side / 2, (side - 1) / 2
    directions = lens.directions().reshape(-1, 3)
    in_faces = np.stack(
        [
            directions @ np.array([rotate(conjugate(turn), vec3(axis)) for axis in np.eye(3)])
            for turn in _TURNS
        ]
    )
    best = np.nan_to_num(in_faces[..., 2]).argmax(axis=0)
    faces = []
    for index, turn in enumerate(_TURNS):
        targets = np.flatnonzero((best == index) & np.isfinite(directions[:, 2]))
        if len(targets):
            local = in_faces[index, targets]
            column, row = np.clip(
                np.rint(centre + focal * local[:, :2] / local[:, 2:]), 0, side - 1
            ).T
            forward = np.where(directions[targets, 2] > 1e-3, directions[targets, 2], np.nan)
            sources = (row * side + column).astype(np.intp)
            faces.append(_Face(turn, targets, sources, (forward / local[:, 2]).astype(np.float32)))
    return Lens(side, side, focal, focal, centre, centre, lens.near, lens.far), faces
