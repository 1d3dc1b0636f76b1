"""The panel on the right, which shows the selected object."""

import functools
from collections.abc import Callable

import numpy as np
from mujoco.studio import ux
from mujoco.studio.dear_imgui import dear_imgui as imgui

from roqsim.core import commands
from roqsim.viewer.app import App
from roqsim.viewer.display.screen import Screen
from roqsim.viewer.output import reports
from roqsim.viewer.panels import joints, widgets
from roqsim.viewer.panels.object_controls import ObjectControls
from roqsim.viewer.panels.sensors import SensorsPage
from roqsim.viewer.panels.widgets import button, numbers
from roqsim.viewer.scene.objects import Item, SceneView
from roqsim.viewer.sources.source import Ability
from roqsim.viewer.tools.signals import WholeTrace


class Inspector:
    def __init__(self, app: App, screen: Screen) -> None:
        self._app = app
        self._object_controls, self._sensors = ObjectControls(app), SensorsPage(app, screen)

    def draw(self, scene: SceneView) -> None:
        app, item = self._app, self._app.selected
        pages: list[tuple[str, Callable[[], object]]] = []
        if app.can(Ability.CONTROLS):
            pages.append(("Controls", self._controls))
        if item:
            imgui.SeparatorText(widgets.plain(item.name))
            jointed = ("Joints", functools.partial(joints.draw, app, scene, item))
            pages.append(("Object", functools.partial(self._object, scene, item)))
            if item.articulated:
                pages.insert(0 if app.inspecting else len(pages), jointed)
            if item.links and not app.inspecting:
                pages.append(("Signals", functools.partial(self._signals, scene, item)))
            if item.sensors:
                label = f"Sensors ({len(item.sensors)})###Sensors"
                pages.append((label, functools.partial(self._sensors.draw, scene, item)))
        if pages:
            widgets.tabs("pages", pages)
        else:
            widgets.note("Click an object, in the scene or in the list, to inspect it.")

    def _controls(self) -> None:
        app, draw_model = self._app, self._app.draw_model
        before = draw_model.data.ctrl.copy()
        ux.controls_gui(draw_model.model, draw_model.data, draw_model.options)
        for index in np.flatnonzero(draw_model.data.ctrl != before).tolist():
            app.send(commands.SetControl(index, float(draw_model.data.ctrl[index])))

    def _object(self, scene: SceneView, item: Item) -> None:
        app, model = self._app, scene.state.model
        pose, (linear, angular) = scene.pose(item), scene.twist(item)
        rows = [("Type", item.kind), ("Tag, index", f"{item.tag}, {item.index}")]
        if len(item.links) > 1:
            link = model.body(item.root + app.link).name.removeprefix(f"{item.name}/")
            rows.append(("Link", f"{link} ({app.link} of {len(item.links)})"))
        if len(item.geoms) == 1:
            (shape,) = reports.shapes(scene, item)
            rows += ("Shape", shape["type"]), ("Half sizes", numbers(shape["size"], "m"))
            rows.append(("Colour", numbers(shape["color"])))
        else:
            rows.append(("Shapes", str(len(item.geoms))))
        rows += ("Position", numbers(pose.position, "m")), ("w, x, y, z", numbers(pose.orientation))
        if item.links:
            rows += ("Velocity", numbers(linear, "m/s")), ("Angular", numbers(angular, "rad/s"))
            rows.append(("Speed", numbers([float(np.linalg.norm(linear))], "m/s")))
        widgets.facts("object", rows)
        self._object_controls.draw(scene, item)

    def _signals(self, scene: SceneView, item: Item) -> None:
        app, signals = self._app, self._app.signals
        trace, signals.shown = signals.traces[item.key], True
        widgets.member("Keep when deselected", signals.pinned, item.key)
        imgui.SameLine()
        button(app, "Export CSV", self._export, item)
        if isinstance(trace, WholeTrace) and trace.share < 1:
            widgets.note(f"Reading the replay: {trace.share:.0%}")
        if widgets.section("Channels", opened=False):
            for name in trace.columns:
                if imgui.Checkbox(widgets.plain(name), name in signals.plotted)[0]:
                    signals.toggle(name)
        now = scene.sim_time if app.source.timeline else None
        for name in signals.plotted:
            lines = [
                (widgets.plain(key[1]) + " (pinned)" * (key != item.key), *other.line(name))
                for key, other in signals.traces.items()
                if name in other.columns
            ]
            if lines:
                if len(signals.traces) == 1:  # A legend would only cover the line.
                    lines = [("##only", *lines[0][1:])]
                widgets.plot(widgets.plain(name), lines, 10, now)

    def _export(self, item: Item) -> None:
        app = self._app
        app.signals.export(item.key, app.capture.new_path(f"signals_{item.name}", ".csv"))
