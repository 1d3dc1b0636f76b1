"""Rain, snow and a server's point clouds, as the pixels of those particles that can be seen."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from roqsim.render import precipitation
from roqsim.render.weather import Weather
from roqsim.stream.protocol.frame import PointCloud
from roqsim.viewer.scene.camera import Viewport
from roqsim.viewer.scene.draw_model import DrawModel
from roqsim.viewer.scene.objects import Points

# Each point costs a call to ImGui and a ray in every frame.
MOST_POINTS = 5000
_MOST_FALLING = 1500
_GOLDEN_RATIO = (1 + 5**0.5) / 2
_POINT_SIZES = 2.0, 20.0  # Pixels.


class Specks(NamedTuple):
    """A row for each streak or dot: its two ends and its width in pixels, and its RGBA."""

    starts: Points
    ends: Points
    widths: Points
    colors: Points
    round: bool = False


def of_weather(
    weather: Weather, time: float, viewport: Viewport, model: DrawModel
) -> Specks | None:
    falling = precipitation.around(weather, viewport.eye, time)
    if viewport.orthographic or not falling:
        return None
    seen = _thinned(_on_screen(falling.heads, viewport), _MOST_FALLING)
    seen = seen[model.in_sight(viewport, falling.heads[seen])]
    heads, tails = falling.heads[seen], falling.tails[seen]
    widths = falling.pixel_widths((heads - viewport.eye) @ viewport.axes[2], viewport.focal)
    colors = np.tile((*falling.color, falling.opacity), (len(seen), 1))
    return Specks(viewport.project(heads), viewport.project(tails), widths, colors, round=True)


def of_clouds(clouds: Sequence[PointCloud], viewport: Viewport, model: DrawModel) -> Specks:
    """The points on the screen are thinned evenly to MOST_POINTS. The nearest come last."""
    rows = np.concatenate([cloud.points for cloud in clouds], dtype=np.float64)
    sizes = np.repeat([c.point_size for c in clouds], [len(c.points) for c in clouds])
    seen = _thinned(_on_screen(rows[:, :3], viewport), MOST_POINTS)
    seen = seen[model.in_sight(viewport, rows[seen, :3])]
    seen = seen[np.argsort(-rows[seen, :3] @ viewport.axes[2])]
    pixels = viewport.project(rows[seen, :3])
    widths = np.clip(np.nan_to_num(sizes[seen]), *_POINT_SIZES)
    return Specks(pixels, pixels, widths, np.clip(rows[seen, 3:], 0, 1))


def _thinned(indices: NDArray[np.intp], most: int) -> NDArray[np.intp]:
    """Mostly the same ones in each frame. A fixed stride would flicker, and show as stripes."""
    if len(indices) <= most:
        return indices
    return indices[np.argpartition(indices * _GOLDEN_RATIO % 1, most)[:most]]


def _on_screen(points: Points, viewport: Viewport) -> NDArray[np.intp]:
    pixels = viewport.project(points)
    return np.flatnonzero(((pixels >= 0) & (pixels < viewport.size)).all(axis=1))
