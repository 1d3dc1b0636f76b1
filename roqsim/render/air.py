"""Paints a look's sky, fog, rain and snow into a pinhole picture, by the picture's depth."""

import functools

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from roqsim.geometry import Pose
from roqsim.optics.imaging import Lens, Picture, View
from roqsim.physics.state import State
from roqsim.render import precipitation, sky
from roqsim.render.look import Look
from roqsim.render.views import FlatView

_GAMMA = 2.2


def changes(look: Look, *, has_sky: bool) -> bool:
    """Whether `paint` has anything to do. `has_sky` says that the model has a skybox."""
    return bool(look.weather or look.fog or (look.background and not (look.sky and has_sky)))


def paint(
    picture: Picture, look: Look, state: State, view: View, time: float, *, has_sky: bool
) -> None:
    """`picture` needs its colour and its depth. An orthographic view gets no rain or snow."""
    pose, weather = state.pose(view.frame) @ Pose(orientation=view.turn), look.weather
    flat, axes = isinstance(view, FlatView), pose.matrix.astype(np.float32)
    directions = _directions(view.lens, flat=flat)
    empty = np.isinf(picture.depth)
    if weather and look.sky:
        picture.color[empty] = np.rint(255 * sky.colors(weather, directions[empty] @ axes.T))
    elif look.background and not (look.sky and has_sky):
        picture.color[empty] = np.rint(np.multiply(look.background, 255))
    if look.extinction and (tint := weather.horizon if weather else look.background):
        clear = np.exp(-look.extinction * picture.depth / directions[..., 2])
        if weather:  # Its sky already has the colour of its air.
            clear[empty] = 1
        picture.color = _mixed(picture.color, tint, clear)
    if weather and not flat and (falling := precipitation.around(weather, pose.position, time)):
        _add_particles(picture, falling, pose, view.lens)


@functools.lru_cache(maxsize=6)
def _directions(lens: Lens, *, flat: bool) -> NDArray[np.float32]:
    if flat:
        return np.broadcast_to(np.array((0, 0, 1), np.float32), (lens.height, lens.width, 3))
    return lens.directions().astype(np.float32)


def _mixed(
    color: NDArray[np.uint8], tint: tuple[float, ...], kept: NDArray[np.float32]
) -> NDArray[np.uint8]:
    """Mix amounts of light, as the air does, and not sRGB values."""
    linear = (np.arange(256, dtype=np.float32) / 255) ** _GAMMA
    air = np.array(tint, np.float32) ** _GAMMA
    light = air + (linear[color] - air) * kept[..., None]
    return np.asarray(np.rint(255 * np.maximum(light, 0) ** (1 / _GAMMA)).astype(np.uint8))


def _add_particles(
    picture: Picture, falling: precipitation.Particles, pose: Pose, lens: Lens
) -> None:
    ends = (np.stack((falling.heads, falling.tails), axis=1) - pose.position) @ pose.matrix
    ends = ends[(ends[..., 2] > 0.05).all(axis=1)]
    pixels = ends[..., :2] / ends[..., 2:] * (lens.fx, lens.fy) + (lens.cx, lens.cy)
    columns, rows = np.rint(pixels[:, 0]).astype(np.intp).T
    seen = (columns >= 0) & (columns < lens.width) & (rows >= 0) & (rows < lens.height)
    seen[seen] = ends[seen, 0, 2] < picture.depth[rows[seen], columns[seen]]
    widths = falling.pixel_widths(ends[seen, 0, 2], lens.fy)
    image = Image.fromarray(picture.color)
    canvas, rgb = ImageDraw.Draw(image, "RGBA"), [round(255 * part) for part in falling.color]
    for (head, tail), width in zip(pixels[seen].tolist(), widths.tolist(), strict=True):
        fill = *rgb, round(255 * falling.opacity * min(width, 1))
        if head == tail:
            (x, y), radius = head, width / 2
            canvas.ellipse((x - radius, y - radius, x + radius, y + radius), fill)
        else:
            canvas.line((*head, *tail), fill, max(round(width), 1))
    picture.color = np.array(image)
