"""The Diagnostics tab: frame and update rates, traffic, assets and past messages."""

import time

import numpy as np
from mujoco.studio.dear_imgui import dear_imgui as imgui

from roqsim.viewer.app import App
from roqsim.viewer.output import reports
from roqsim.viewer.panels import widgets
from roqsim.viewer.panels.widgets import button, section
from roqsim.viewer.scene.objects import SceneView
from roqsim.viewer.sources.servers import Connection
from roqsim.viewer.sources.source import Packet

# In wall seconds: the span of the graphs, the span of the averages, and the refresh period.
_SPAN, _WINDOW, _PERIOD = 10.0, 2.0, 0.2


class DiagnosticsPanel:
    def __init__(self, app: App) -> None:
        self._app = app
        self._packets: list[Packet] = []
        self._refreshed = 0.0

    def draw(self) -> None:
        app, source = self._app, self._app.source
        imgui.SeparatorText("Diagnostics")
        if (now := time.monotonic()) - self._refreshed > _PERIOD:
            self._packets, self._refreshed = source.recent(_SPAN), now
        rows = [("Frames", f"{imgui.GetIO().Framerate:.0f} a second")]
        if scene := app.scene:
            sensors = sum(len(item.sensors) for item in scene.objects.items)
            objects, shapes = len(scene.objects.items), scene.state.model.ngeom
            rows.append(("Scene", f"{objects} objects, {shapes} shapes, {sensors} sensors"))
        widgets.facts("figures", rows + self._figures())
        if not source.timeline:
            widgets.slider("Updates/s", app, "update_rate", 15, 120, "%.0f")
            if imgui.IsItemDeactivatedAfterEdit():
                app.preferences.change(update_rate_hz=app.update_rate)
            if section("Traffic"):
                self._graphs()
            if section("Packets", opened=False):
                rows = [
                    (f"{arrival - now:.2f} s", f"{size} bytes in {round_trip * 1e3:.1f} ms")
                    for arrival, size, round_trip in reversed(self._packets[-12:])
                ]
                widgets.facts("packets", rows)
        if isinstance(source, Connection):
            widgets.check("Log every field that arrives", source, "verbose")
            widgets.note(
                "The stream is neither encrypted nor authenticated. "
                "Use loopback, a tunnel or a network that you trust."
            )
        if app.scene and section("Assets", opened=False):
            self._assets(app.scene)
        if section("Messages", opened=False):
            for notice in reversed(app.notices.all):
                widgets.note(notice.text, widgets.RED if notice.bad else None)

    def _figures(self) -> list[tuple[str, str]]:
        if not (recent := [p for p in self._packets if p.arrival > self._refreshed - _WINDOW]):
            return []
        _, sizes, trips = np.array(recent).T
        trips *= 1e3
        updates = f"{len(recent) / _WINDOW:.0f} a second, {sizes.sum() / _WINDOW / 1e3:.1f} kB/s"
        spread = f"mean {trips.mean():.1f}, jitter {trips.std():.1f}, most {trips.max():.1f}"
        return [("Updates", updates), ("Round trip", f"{trips[-1]:.1f} ms, {spread}")]

    def _graphs(self) -> None:
        arrivals, sizes, trips = np.array(self._packets).reshape(-1, 3).T
        ages = arrivals - self._refreshed
        amounts, edges = np.histogram(ages, 20, (-_SPAN, 0), weights=sizes / 1e3 / (_SPAN / 20))
        widgets.plot("##received", [("received, kB/s", edges[1:].tolist(), amounts.tolist())], 7)
        widgets.plot("##trip", [("round trip, ms", ages.tolist(), (trips * 1e3).tolist())], 7)

    def _assets(self, scene: SceneView) -> None:
        app = self._app
        for file, found in scene.objects.assets.items():
            status, color = ("found", None) if found else ("missing", widgets.RED)
            widgets.note(f"{status}: {file}", color)
        if not scene.objects.assets:
            widgets.note("The scene names no mesh files that the viewer has to find.")
        if isinstance(app.source, Connection):
            button(app, "Look again", app.opener.refresh_assets)
            imgui.SameLine()
        button(app, "Export the scene as JSON", self._export, scene)

    def _export(self, scene: SceneView) -> None:
        app = self._app
        path = app.options.export_scene or app.capture.new_path("scene", ".json")
        reports.write_scene(scene, path)
        app.notices.say(f"wrote {path}")
