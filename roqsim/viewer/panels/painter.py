"""Markers onto ImGui's background, which lies between the scene and the panels."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from mujoco.studio.dear_imgui import dear_imgui as imgui

from roqsim.viewer.app import App
from roqsim.viewer.camera import Viewport
from roqsim.viewer.cast import Points, Sight
from roqsim.viewer.markers import Color, Dots, Label, Line, markers

_NEAR = 0.02  # Metres ahead of the eye, where a line is cut.
_FAR_OFF = 1e5  # Pixels.


def paint(app: App, sight: Sight) -> None:
    canvas, viewport = imgui.GetBackgroundDrawList(), app.viewport
    for marker in markers(app, sight):
        match marker:
            case Line():
                _line(canvas, viewport, marker)
            case Dots(points, color, radius):
                for pixel in _visible(viewport, points):
                    canvas.AddCircleFilled(imgui.Vec2(*pixel), radius, _ink(color), 10)
            case Label(point, text):
                for x, y in _visible(viewport, point):
                    size = imgui.CalcTextSize(text)
                    corners = imgui.Vec2(x + 6, y + 6), imgui.Vec2(x + size.x + 14, y + size.y + 10)
                    canvas.AddRectFilled(*corners, _ink((0.1, 0.1, 0.1)), 3)
                    canvas.AddText(imgui.Vec2(x + 10, y + 8), _ink((1, 1, 1)), text)


def _ink(color: Color) -> int:
    return int(imgui.GetColorU32(imgui.Vec4(*color, 1)))


def _visible(viewport: Viewport, points: Any) -> list[list[float]]:
    pixels = viewport.project(np.reshape(points, (-1, 3)))
    return list(pixels[(np.abs(pixels) < _FAR_OFF).all(axis=1)].tolist())


def _segments(viewport: Viewport, points: Points) -> Iterator[Points]:
    """In pixels, less what is behind the camera."""
    ahead = (points - viewport.eye) @ viewport.axes[2] - _NEAR
    if (ahead > 0).all():
        yield from map(np.array, itertools.pairwise(viewport.project(points)))
        return
    for (a, b), (before, after) in zip(
        itertools.pairwise(points), itertools.pairwise(ahead), strict=True
    ):
        if max(before, after) > 0:
            cut = a + (b - a) * before / (before - after) if before * after < 0 else None
            yield viewport.project([a if before >= 0 else cut, b if after >= 0 else cut])


def _line(canvas: Any, viewport: Viewport, line: Line) -> None:
    ink = _ink(line.color)
    segments = [s for s in _segments(viewport, np.array(line.points)) if np.isfinite(s).all()]
    for start, end in segments:
        canvas.AddLine(imgui.Vec2(*start), imgui.Vec2(*end), ink, line.width)
    if line.arrow and segments:
        start, end = segments[-1]
        if (length := np.hypot(*(end - start))) > 4:
            along = (end - start) / length * 2 * line.width
            across = along[::-1] * (1, -1)
            corners = end + along, end - 1.5 * along + across, end - 1.5 * along - across
            canvas.AddTriangleFilled(*(imgui.Vec2(*corner) for corner in corners), ink)
