"""Fisheye and distorted pictures, resampled from one pinhole picture or from the faces of a cube."""

import functools
import math
from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from roqsim.geometry import Pose, Quat, from_rpy
from roqsim.optics.imaging import Channel, Lens, Picture, View
from roqsim.physics.state import State

# The orientations of the six faces of a cube, with the front first.
_TURNS = [from_rpy(0, quarters * math.pi / 2, 0) for quarters in (0, 1, -1)]
_TURNS += [from_rpy(math.pi / 2, 0, 0), from_rpy(-math.pi / 2, 0, 0), from_rpy(0, math.pi, 0)]
_LARGEST_FACE = 6144
# One face serves a lens whose rays all stay within this angle of the axis.
_WIDEST_SINGLE_FACE = math.radians(60)
# A picture of up to this many pixels costs little, so its faces are drawn twice as sharp.
_MOST_OVERSAMPLED = 200 * 200


class Backend(Protocol):
    def draws(self, lens: Lens) -> bool: ...

    def render(self, state: State, view: View, channels: Channel) -> Picture: ...


class _Face(NamedTuple):
    """A pinhole picture, and the pixels (`targets`) that are taken from its pixels (`sources`).

    `offsets` has the columns and rows from each source's centre to its target's ray, and
    `depth_scale` the target's depth per unit of depth in the face.
    """

    turn: Quat
    lens: Lens
    targets: NDArray[np.intp]
    sources: NDArray[np.intp]
    offsets: NDArray[np.float32]
    depth_scale: NDArray[np.float32]


def render(backend: Backend, state: State, view: View, channels: Channel) -> Picture:
    """Draw through any lens, resampling if the back end cannot draw through it directly.

    Pixels that have no ray are black. Their depth is NaN, as is that of pixels that look backwards.
    """
    if backend.draws(view.lens):
        return backend.render(state, view, channels)
    shape = (view.lens.height, view.lens.width)
    picture = Picture(
        np.zeros((*shape, 3), np.uint8),
        np.full(shape, np.nan, np.float32),
        np.full(shape, -1, np.int32),
    )
    for face in _faces(view.lens):
        drawn = backend.render(state, replace(view, lens=face.lens, turn=face.turn), channels)
        targets = face.targets
        if Channel.COLOR in channels:
            picture.color.reshape(-1, 3)[targets] = drawn.color.reshape(-1, 3).take(face.sources, 0)
        if Channel.DEPTH in channels:
            picture.depth.ravel()[targets] = _depth_on_rays(drawn.depth, face) * face.depth_scale
        if Channel.GEOMS in channels:
            picture.geoms.ravel()[targets] = drawn.geoms.take(face.sources)
    return picture


def _depth_on_rays(depth: NDArray[np.float32], face: _Face) -> NDArray[np.float32]:
    """Each source pixel's depth, extrapolated along its surface to the target pixel's ray.

    Inverse depth is linear across a plane. Of the slopes to the two neighbours the gentler one is
    used, and none if they disagree in sign, so no point lands between an edge and its background.
    """
    inverse = np.reciprocal(depth)
    nearest = inverse.take(face.sources)
    moved = nearest.copy()
    for stride, offsets in zip((1, face.lens.width), face.offsets, strict=True):
        before = nearest - inverse.take(face.sources - stride)
        after = inverse.take(face.sources + stride) - nearest
        moved += offsets * np.clip(after, np.minimum(before, 0), np.maximum(before, 0))
    with np.errstate(divide="ignore"):
        return np.reciprocal(moved)


@functools.lru_cache(maxsize=8)
def _faces(lens: Lens) -> list[_Face]:
    directions = lens.directions().reshape(-1, 3)
    pixels = np.flatnonzero(np.isfinite(directions[:, 2]))
    directions = directions[pixels]
    narrow = (directions[:, 2] >= math.cos(_WIDEST_SINGLE_FACE)).all()
    turns = _TURNS[:1] if narrow else _TURNS
    best = (
        directions @ np.array([Pose(orientation=turn).matrix[:, 2] for turn in turns]).T
    ).argmax(axis=1)
    return [
        _face(lens, turn, pixels[chosen], directions[chosen])
        for index, turn in enumerate(turns)
        if (chosen := best == index).any()
    ]


def _face(
    lens: Lens, turn: Quat, targets: NDArray[np.intp], directions: NDArray[np.float64]
) -> _Face:
    """The smallest picture that holds the directions, with a border of one pixel."""
    local = (directions @ Pose(orientation=turn).matrix).T
    slopes = local[:2] / local[2]
    sharpness = 2 if lens.width * lens.height <= _MOST_OVERSAMPLED else 1
    span = max(float(np.ptp(slopes, axis=1).max()), 1e-9)
    fx, fy = (min(sharpness * focal, _LARGEST_FACE / span) for focal in (lens.fx, lens.fy))
    places = slopes * [[fx], [fy]]
    # Faces share the lens's own pixel grid, so that a weak distortion moves few pixels.
    centre = np.array([lens.cx, lens.cy], np.float64) * sharpness % 1
    centre += 1 - np.rint(places.min(axis=1) + centre)
    places += centre[:, None]
    nearest = np.maximum(np.rint(places), 1).astype(np.intp)
    width, height = (nearest.max(axis=1) + 2).tolist()
    forward = np.where(directions[:, 2] > 1e-3, directions[:, 2], np.nan)
    return _Face(
        turn,
        Lens(width, height, fx, fy, float(centre[0]), float(centre[1]), lens.near, lens.far),
        targets,
        nearest[1] * width + nearest[0],
        (places - nearest).astype(np.float32),
        (forward / local[2]).astype(np.float32),
    )
