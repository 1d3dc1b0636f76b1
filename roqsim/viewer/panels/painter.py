"""Draws markers on ImGui's background layer, between the scene and the panels."""

import functools
import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np
from mujoco.studio.dear_imgui import dear_imgui as imgui

from roqsim.viewer.scene.camera import Viewport
from roqsim.viewer.tools.markers import Color, Dots, Label, Line, Marker
from roqsim.viewer.tools.particles import Specks

_NEAR = 0.02  # Lines are clipped this many metres ahead of the eye.
_FAR_OFF = 1e5  # Pixels.


def paint(markers: Iterable[Marker], viewport: Viewport) -> None:
    canvas, drawn = imgui.GetBackgroundDrawList(), list(markers)
    _lines(canvas, viewport, [marker for marker in drawn if isinstance(marker, Line)])
    for marker in drawn:
        match marker:
            case Dots(points, color, radius):
                for pixel in _visible(viewport, points):
                    canvas.AddCircleFilled(imgui.Vec2(*pixel), radius, _packed_color(color), 10)
            case Label(point, text):
                for x, y in _visible(viewport, point):
                    size = imgui.CalcTextSize(text)
                    corners = imgui.Vec2(x + 6, y + 6), imgui.Vec2(x + size.x + 14, y + size.y + 10)
                    canvas.AddRectFilled(*corners, _packed_color((0.1, 0.1, 0.1)), 3)
                    canvas.AddText(imgui.Vec2(x + 10, y + 8), _packed_color((1, 1, 1)), text)


def sprinkle(specks: Specks) -> None:
    canvas, point = imgui.GetBackgroundDrawList(), imgui.Vec2
    colors = np.rint(255 * specks.colors).astype(np.uint8).view("<u4").ravel()
    rows = np.column_stack((specks.starts, specks.ends, specks.widths))
    kept = (np.abs(rows) < _FAR_OFF).all(axis=1)
    for (x, y, to_x, to_y, width), color in zip(
        rows[kept].tolist(), colors[kept].tolist(), strict=True
    ):
        half = width / 2
        if (x, y) != (to_x, to_y):
            canvas.AddLine(point(x, y), point(to_x, to_y), color, width)
        elif specks.round:
            canvas.AddCircleFilled(point(x, y), max(half, 0.6), color, 7)
        else:
            canvas.AddRectFilled(point(x - half, y - half), point(x + half, y + half), color)


@functools.cache
def _packed_color(color: Color) -> int:
    return int(imgui.ColorConvertFloat4ToU32(imgui.Vec4(*color, 1)))


def _visible(viewport: Viewport, points: Any) -> list[list[float]]:
    pixels = viewport.project(np.reshape(points, (-1, 3)))
    return list(pixels[(np.abs(pixels) < _FAR_OFF).all(axis=1)].tolist())


def _lines(canvas: Any, viewport: Viewport, lines: list[Line]) -> None:
    """Clip and project all segments as one array, because there may be thousands."""
    segments = [(line, pair) for line in lines for pair in itertools.pairwise(line.points)]
    ends = np.array([pair for _, pair in segments], float).reshape(-1, 2, 3)
    ahead = ((ends - viewport.eye) @ viewport.axes[2] - _NEAR)[..., None]
    with np.errstate(all="ignore"):
        cuts = ends + (ends[:, ::-1] - ends) * ahead / (ahead - ahead[:, ::-1])
        pixels = viewport.project(np.where(ahead >= 0, ends, cuts))
    shown = (ahead >= 0).any(axis=(1, 2)) & np.isfinite(pixels).all(axis=(1, 2))
    for (line, _), (start, end) in itertools.compress(
        zip(segments, pixels.tolist(), strict=True), shown
    ):
        packed = _packed_color(line.color)
        canvas.AddLine(imgui.Vec2(*start), imgui.Vec2(*end), packed, line.width)
        tail, tip = complex(*start), complex(*end)
        if line.arrow and abs(tip - tail) > 4:
            along = (tip - tail) / abs(tip - tail) * 2 * line.width
            corners = (tip + along * turn for turn in (1, -1.5 + 1j, -1.5 - 1j))
            canvas.AddTriangleFilled(*(imgui.Vec2(c.real, c.imag) for c in corners), packed)
