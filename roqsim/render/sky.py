"""The colour of a weather's sky in each direction. The clouds and the stars are always the same."""

import functools

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from roqsim.render.weather import Weather

Array = NDArray[np.float32]

_CLOUD_SIDE = 1024
_STAR_CELLS = 45  # Along a radius of the sky. A cell holds one star at most.
_STAR_RADIUS = 0.0016  # Radians.


def colors(weather: Weather, directions: Array) -> Array:
    """A row of sRGB for each row of unit `directions`, in world axes."""
    height = np.maximum(directions[:, 2:], 0)
    horizon, zenith = np.array((weather.horizon, weather.zenith), np.float32)
    color = zenith + (horizon - zenith) * np.exp(-4.5 * height)
    if weather.clouds:
        flat = directions[:, :2] / (height + 0.25)
        columns, rows = ((flat / 8.01 + 0.5) * _CLOUD_SIDE).astype(np.intp).T
        color *= 1 + weather.clouds * np.minimum(9 * height, 1) * _clouds()[rows, columns, None]
    if any(weather.sun_glow):
        gap = np.linalg.norm(directions - np.array(weather.sun, np.float32), axis=1, keepdims=True)
        glow = 0.4 * np.exp(-7 * gap) + 3 * np.clip((0.024 - gap) / 0.008, 0, 1)
        color += glow * np.minimum(60 * height, 1) * np.array(weather.sun_glow)
    if weather.stars:
        color += weather.stars * np.minimum(12 * height, 1) * _stars(directions)[:, None]
    return np.asarray(np.clip(color, 0, 1), np.float32)


@functools.lru_cache(maxsize=2)
def cube(weather: Weather) -> NDArray[np.uint8]:
    """The sky as the six faces of a MuJoCo skybox, one below the other."""
    side = 512 if weather.stars else 256
    steps = (np.arange(side, dtype=np.float32) + 0.5) * 2 / side - 1
    s, t = np.meshgrid(steps, steps)
    one = np.ones_like(s)
    faces = (one, -t, -s), (-one, -t, s), (s, one, t), (s, -one, -t), (s, -t, one), (-s, -t, -one)
    x, up, z = np.concatenate(faces, axis=1)  # OpenGL's cube has y up.
    directions = np.stack((x, -z, up), axis=-1).reshape(-1, 3)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    return np.rint(255 * colors(weather, directions)).astype(np.uint8).reshape(6 * side, side, 3)


@functools.cache
def _clouds() -> Array:
    """How much lighter or darker the cloud layer is at each place, as a share."""
    random, size = np.random.default_rng(0), (_CLOUD_SIDE, _CLOUD_SIDE)
    total = np.zeros(size, np.float32)
    for cells in (16, 32, 64, 128):
        noise = Image.fromarray(random.standard_normal((cells, cells), np.float32))
        total += np.asarray(noise.resize(size, Image.Resampling.BICUBIC)) * 1.7 / cells
    return total


def _stars(directions: Array) -> Array:
    cells = np.floor(directions * _STAR_CELLS)
    table = _star_table()
    star = table[(cells.astype(np.int64) @ (7919, 104729, 1299709)) % len(table)]
    centres = cells + 0.25 + 0.5 * star[:, :3]
    centres /= np.linalg.norm(centres, axis=1, keepdims=True)
    gaps = np.square(directions - centres).sum(axis=1) / _STAR_RADIUS**2
    return np.asarray(1.2 * star[:, 3] ** 9 * np.exp(-np.minimum(gaps, 20)))


@functools.cache
def _star_table() -> Array:
    """Rows of a place within a cell, and a brightness."""
    return np.random.default_rng(0).random((4099, 4), np.float32)
