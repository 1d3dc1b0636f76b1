"""Where raindrops and snowflakes are. Their places depend only on the simulated time and the eye."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from roqsim.geometry import Vec3, vec3
from roqsim.render.weather import Weather

Points = NDArray[np.float64]

# The same number of particles fills a cube of each side, in metres, and the cubes repeat for ever.
# Only the cubes around the eye are drawn, so distant particles are sparser.
_SIDES = 3.0, 7.0, 16.0
_COUNT = 6000
_NEAREST = 0.3  # Metres from the eye.


class _Fall(NamedTuple):
    """`seconds` is the length of a streak. `width` and `sway` are metres."""

    velocity: Vec3
    seconds: float
    width: float
    sway: float
    opacity: float


_FALLS = {
    "rain": _Fall((1.0, 0.5, -7.0), 0.022, 0.002, 0.0, 0.5),
    "snow": _Fall((0.25, 0.12, -0.9), 0.0, 0.014, 0.08, 0.9),
}


class Particles(NamedTuple):
    """Streaks from `heads` to `tails`, `width` metres wide. A flake's two ends are the same.

    A particle keeps its row, which is NaN while it is too near the eye to be drawn.
    """

    heads: Points
    tails: Points
    width: float
    color: Vec3
    opacity: float

    def pixel_widths(self, depths: Points, focal: float) -> Points:
        """Distant particles are drawn wider than they are, so that they can be seen."""
        return np.asarray(np.clip(self.width / depths, 0.0012, 0.011) * focal)


def around(weather: Weather, eye: Vec3, time: float) -> Particles | None:
    if not weather.precipitation:
        return None
    fall = _FALLS[weather.precipitation]
    starts, phases = _scattered()
    sides = np.array(_SIDES)[:, None, None]
    places = starts * sides + np.multiply(fall.velocity, time)
    if fall.sway:
        places[..., :2] += fall.sway * np.sin(1.5 * time + phases)
    offsets = places - eye
    offsets = (offsets - sides * np.rint(offsets / sides)).reshape(-1, 3)
    offsets[np.einsum("ij,ij->i", offsets, offsets) < _NEAREST**2] = np.nan
    heads = eye + offsets
    tails = heads - np.multiply(fall.velocity, fall.seconds)
    color = vec3(np.minimum(np.add(weather.horizon, 0.3), 1))
    return Particles(heads, tails, fall.width, color, fall.opacity)


@functools.cache
def _scattered() -> tuple[Points, Points]:
    random = np.random.default_rng(0)
    return random.random((len(_SIDES), _COUNT, 3)), random.uniform(0, 2 * np.pi, (_COUNT, 2))
