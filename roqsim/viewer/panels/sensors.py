"""The selected object's sensors, with their readings and pictures."""

from typing import Any

import numpy as np
from mujoco.studio.dear_imgui import dear_imgui as imgui

from roqsim.errors import RoqsimError
from roqsim.viewer.app import App
from roqsim.viewer.display.screen import Screen
from roqsim.viewer.panels import widgets
from roqsim.viewer.scene.objects import Item, SceneView, Sensor
from roqsim.viewer.tools.previews import Preview

_MOST_READINGS = 100
_LONGEST_TEXT = 300


class SensorsPage:
    def __init__(self, app: App, screen: Screen) -> None:
        self._app, self._screen = app, screen
        self._textures: dict[object, tuple[int, Preview]] = {}  # By the place on the page.

    def draw(self, scene: SceneView, item: Item) -> None:
        shown = self._app.switches
        for place, sensor in enumerate(item.sensors):
            name = widgets.plain(sensor.name.removeprefix(f"{item.name}."))
            with widgets.scope(place):
                if not widgets.section(name if sensor.kind in name else f"{name} ({sensor.kind})"):
                    continue
                if sensor.mounted:
                    widgets.member("Frame", shown.frames, (item.tag, sensor))
                if sensor.hits:
                    imgui.SameLine()
                    widgets.member("Hits", shown.muted, (item.tag, sensor), inverted=True)
                if sensor.picture:
                    imgui.SameLine()
                    widgets.member("Frustum", shown.frustums, (item.tag, sensor))
                    rows = self._picture(scene, item, sensor, place)
                else:
                    rows = self._readings(scene.readings(item, sensor), place)
                widgets.facts("facts", [*sensor.facts, *rows])

    def _readings(self, readings: dict[str, Any], place: int) -> list[tuple[str, str]]:
        """The parts of a vector share a row. An array of RGB bytes is drawn as a picture."""
        rows: dict[str, list[str]] = {}
        for name, value in list(readings.items())[:_MOST_READINGS]:
            if (
                isinstance(value, np.ndarray)
                and value.shape[2:] == (3,)
                and value.dtype == np.uint8
            ):
                self._draw_image((place, name), Preview(value, 0.0))
            vector, _, axis = name.rpartition(".")
            if vector and axis in ("w", "x", "y", "z"):
                rows.setdefault(vector, []).append(f"{axis} {_text(value)}")
            elif isinstance(value, float):  # Seven decimals of a latitude are a centimetre.
                rows[name] = [np.format_float_positional(round(value, 7) + 0, min_digits=3)]
            else:
                rows[name] = [_text(value)]
        return [(name, "  ".join(texts)) for name, texts in rows.items()]

    def _picture(
        self, scene: SceneView, item: Item, sensor: Sensor, place: int
    ) -> list[tuple[str, str]]:
        try:
            preview = self._app.previews.get(scene, item, sensor)
        except RoqsimError as error:
            self._app.notices.warn(str(error))
            return []
        if preview is None:
            widgets.note("Drawing the first picture")
            return []
        self._draw_image(place, preview)
        seen = [("In view", "{:.2f} to {:.2f} m".format(*preview.span))] if preview.span else []
        return [*seen, ("Drawn in", f"{preview.seconds * 1e3:.0f} ms")]

    def _draw_image(self, place: object, preview: Preview) -> None:
        texture, uploaded = self._textures.get(place, (0, None))
        if preview is not uploaded:
            texture = self._screen.upload(texture, preview.pixels)
            self._textures[place] = texture, preview
        height, width, _ = preview.pixels.shape
        scale = 0.96 * imgui.GetContentRegionAvail().x / max(width, height)
        imgui.Image(texture, imgui.Vec2(width * scale, height * scale))


def _text(value: object) -> str:
    if isinstance(value, np.ndarray):
        size = " x ".join(map(str, value.shape))
        finite = value[np.isfinite(value)] if value.dtype.kind in "fiu" else value[:0]
        span = f", {finite.min():.4g} to {finite.max():.4g}" if finite.size else ""
        return f"{size} values{span}"
    return widgets.numbers([value]) if isinstance(value, float) else str(value)[:_LONGEST_TEXT]
