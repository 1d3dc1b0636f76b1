"""A picture of a navigation stack's costmap, with its plan and its robot."""

import functools
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from roqsim.render.views import Size

CostmapKind = Literal["global", "local"]
Points = NDArray[np.float64]

_PLATE, _UNKNOWN, _PLAN, _ROBOT, _TRUTH = "#101418", "#8a9199", "#0a9a3c", "#1565e0", "#d81b60"
# Lines are drawn this much larger and then reduced, which smooths them.
_OVERSAMPLING = 2


class Grid(NamedTuple):
    """`cells` are rows along y, of 0 to 100 or -1 for unknown. `origin` is x, y and yaw in `frame`."""

    frame: str
    origin: tuple[float, float, float]
    resolution: float
    cells: NDArray[np.int8]


class Figure(NamedTuple):
    """A robot from above. `heading` is the line from its base to its front."""

    outline: Points
    heading: Points


class Belief(NamedTuple):
    """What a stack held at one moment, in the frame of its grid.

    `believed` is where it took its robot to be, if that is known. `true` is given in the map's frame.
    """

    grid: Grid
    plan: Points
    believed: Figure | None
    true: Figure | None


class Navigation(Protocol):
    """What was recorded of the navigation stacks in a run."""

    @property
    def costmaps(self) -> Mapping[str, Sequence[CostmapKind]]:
        """The costmaps of each robot that has one."""

    def belief(self, robot: str, kind: CostmapKind, time: float) -> Belief | None:
        """None before the first costmap, and while the robot is not in the world."""


def costmap_picture(belief: Belief | None, title: str, most: Size) -> Image.Image:
    """The grid's x points right and its y up. The picture is no larger than `most`."""
    text = max(min(most.width // 28, most.height // 20), 9)
    border, bar, font = 2, text * 8 // 5, _font(text)
    if not belief:
        title += ", none at this time"
        picture = Image.new(
            "RGB", (max(round(font.getlength(title)) + text, most.width), bar), _PLATE
        )
        ImageDraw.Draw(picture).text((text // 2, bar // 2), title, "white", font, anchor="lm")
        return picture
    rows, columns = belief.grid.cells.shape
    scale = min((most.width - 2 * border) / columns, (most.height - 2 * bar) / rows)
    size = max(round(columns * scale), 1), max(round(rows * scale), 1)
    picture = Image.new("RGB", (size[0] + 2 * border, size[1] + 2 * bar), _PLATE)
    picture.paste(_map(belief, size, text / 7), (border, bar))
    pen = ImageDraw.Draw(picture)
    pen.text((text // 2, bar // 2), title, "white", font, anchor="lm")
    left: float = text // 2
    entries = (
        ("plan", _PLAN, len(belief.plan)),
        ("believed", _ROBOT, belief.believed),
        ("true", _TRUTH, belief.true),
    )
    for label, colour, drawn in entries:
        if drawn:
            y = picture.height - bar // 2
            pen.line((left, y, left + text, y), colour, max(text // 4, 2))
            pen.text((left + 1.3 * text, y), label, "white", font, anchor="lm")
            left += 2.2 * text + font.getlength(label)
    return picture


def _map(belief: Belief, size: tuple[int, int], line: float) -> Image.Image:
    grid = belief.grid
    large = size[0] * _OVERSAMPLING, size[1] * _OVERSAMPLING
    image = Image.fromarray(_colours()[grid.cells[::-1].view(np.uint8)])
    # Averaging keeps a thin wall that is smaller than a pixel.
    shrinks = large[0] < image.width
    image = image.resize(large, Image.Resampling.BOX if shrinks else Image.Resampling.NEAREST)
    x, y, yaw = grid.origin
    axes = np.array([[np.cos(yaw), -np.sin(yaw)], [np.sin(yaw), np.cos(yaw)]])
    extent = np.array(grid.cells.shape[::-1]) * grid.resolution

    def pixels(points: Points) -> list[float]:
        # Pillow takes long over a line that ends very far outside the picture.
        shares = np.clip((points - (x, y)) @ axes / extent, -100, 100)
        return list(map(float, ((shares * (1, -1) + (0, 1)) * large).ravel()))

    pen, width = ImageDraw.Draw(image), max(round(line * _OVERSAMPLING), 2)
    if len(belief.plan) > 1:
        pen.line(pixels(belief.plan), _PLAN, width)
    if figure := belief.believed:
        pen.polygon(pixels(figure.outline), _ROBOT)
        pen.line(pixels(figure.heading), "white", max(width * 2 // 3, 2))
    if figure := belief.true:
        pen.polygon(pixels(figure.outline), None, _TRUTH, max(width // 2, 2))
        if not belief.believed:
            pen.line(pixels(figure.heading), _TRUTH, max(width // 2, 2))
    return image.reduce(_OVERSAMPLING)


@functools.cache
def _colours() -> NDArray[np.uint8]:
    """By a cell's value as a byte. Nav2 gives 99 where the robot's centre would mean a collision."""
    colours: NDArray[np.uint8] = np.array(Image.new("RGB", (256, 1), _UNKNOWN))[0]
    colours[0], colours[99], colours[100] = (250, 250, 250), (226, 128, 72), (20, 20, 20)
    colours[1:99] = np.linspace((253, 246, 222), (246, 186, 104), 98)
    return colours


_font = functools.cache(ImageFont.load_default)
