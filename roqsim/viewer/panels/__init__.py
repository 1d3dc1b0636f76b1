"""The viewer's panels, in Dear ImGui. They show an App and call its actions, and store only forms."""

import functools
import math
from collections.abc import Callable

from mujoco.studio import ux
from mujoco.studio.dear_imgui import dear_imgui as imgui

from roqsim.geometry import vec3
from roqsim.render.views import Orbit
from roqsim.viewer.app import App
from roqsim.viewer.display.screen import Screen
from roqsim.viewer.input.keys import KEYS
from roqsim.viewer.panels import bars, charts, dialogs, files, looks, painter, widgets
from roqsim.viewer.panels.connection import ConnectionPanel
from roqsim.viewer.panels.diagnostics import DiagnosticsPanel
from roqsim.viewer.panels.inspector import Inspector
from roqsim.viewer.panels.objects import ObjectsPanel
from roqsim.viewer.panels.record import RecordPanel
from roqsim.viewer.scene.camera import Insets
from roqsim.viewer.tools.controls import Controls

_KEYS = {name: getattr(imgui.Key, name) for name in KEYS}
_BUTTONS = {
    f"Mouse{name}": int(getattr(imgui.MouseButton, name)) for name in ("Left", "Right", "Middle")
}
_ANY_PANEL = int(imgui.HoveredFlags.AnyWindow) | int(
    imgui.HoveredFlags.AllowWhenBlockedByActiveItem
)
_REPEATING = ("Period", "Comma")
_GREYS = {
    "dark": (0.62, 0.63, 0.67),
    "light": (0.38, 0.38, 0.42),
}  # The themes' greys are too faint.
_WIDTH = 20.0  # The width of a side panel, in ems.


class Panels:
    def __init__(self, app: App, screen: Screen) -> None:
        self._app, self._screen = app, screen
        self._connection, self._objects = ConnectionPanel(app), ObjectsPanel(app)
        self._record, self._diagnostics = RecordPanel(app), DiagnosticsPanel(app)
        self._inspector = Inspector(app, screen)
        self._gizmo = ux.UxState()

    def controls(self, seconds: float) -> Controls:
        """The input of this frame. Keys are left out while a text field is active."""
        io = imgui.GetIO()
        held = {name for name, button in _BUTTONS.items() if imgui.IsMouseDown(button)}
        hit = {name for name, button in _BUTTONS.items() if imgui.IsMouseClicked(button)}
        if not imgui.IsAnyItemActive():
            held |= {name for name, key in _KEYS.items() if imgui.IsKeyDown(key)}
            hit |= {
                name for name, key in _KEYS.items() if imgui.IsKeyPressed(key, name in _REPEATING)
            }
        popup = imgui.IsPopupOpen("", imgui.PopupFlags.AnyPopup)
        pointer = self._app.controls.pointer
        if imgui.IsMousePosValid():
            pointer = io.MousePos.x, io.MousePos.y
        return Controls(
            seconds,
            (max(io.DisplaySize.x, 16.0), max(io.DisplaySize.y - self._screen.inset, 16.0)),
            pointer,
            io.MouseWheel,
            frozenset(held),
            frozenset(hit),
            io.KeyShift,
            io.KeyCtrl or io.KeySuper,
            popup or imgui.IsWindowHovered(_ANY_PANEL),
        )

    def draw(self) -> None:
        app = self._app
        ux.setup_theme(ux.GuiTheme.DARK if app.settings.theme == "dark" else ux.GuiTheme.LIGHT)
        imgui.GetStyle().WindowRounding = 0
        imgui.PushStyleColor(imgui.Col.TextDisabled, imgui.Vec4(*_GREYS[app.settings.theme], 1))
        if app.settled:  # Rescaling during a drag would move the slider under the pointer.
            imgui.GetStyle().FontScaleMain = app.settings.ui_scale
        # Claim the mouse for the tools, or Studio's browser client would move the camera itself.
        imgui.SetNextFrameWantCaptureMouse(True)
        width, height = app.controls.size
        top = bars.toolbar(app)
        bottom = height - (bars.timeline(app) if app.source.timeline else 0.0)
        side = min(_WIDTH * imgui.GetFontSize(), width / 2)
        app.layout.sizes = Insets(side, top, side, height - bottom)
        left, right = 0.0, width
        if app.scene is None and not app.attached and not app.layout.browser:
            with widgets.window(
                "Connect", (width / 2, top + 24), (min(1.5 * side, width), 0), (0.5, 0)
            ):
                self._connection.draw()
        elif app.layout.left and (app.scene or app.attached):
            left = side
            with widgets.window("Left", (0, top), (side, bottom - top)):
                self._left_tabs()
        if app.scene and app.layout.right:
            right -= side
            with widgets.window("Inspector", (right, top), (side, bottom - top)):
                self._inspector.draw(app.scene)
        if app.scene:
            for specks in app.specks():
                painter.sprinkle(specks)
            painter.paint(app.overlay_markers(), app.viewport)
            self._view_gizmo((left, top, right - left, bottom - top))
        dialogs.notices(app, (left + 8, bottom - 8), right - left - 16)
        dialogs.keys(app, top, bottom)
        dialogs.view_to_save(app)
        files.dialog(app)
        imgui.PopStyleColor()
        app.settled = not imgui.IsAnyItemActive()

    def _left_tabs(self) -> None:
        app = self._app
        pages: list[tuple[str, str, Callable[[], None]]] = [
            ("\uf1b3", "Objects", self._objects.draw),
            ("\uf06e", "View", functools.partial(looks.view, app)),
            ("\uf185", "Render", functools.partial(looks.render, app)),
            ("\uf03d", "Record", self._record.draw),
            ("\uf1e6", "Connection", self._connection.draw),
            ("\uf201", "Diagnostics", self._diagnostics.draw),
        ]
        if app.scene and app.scene.charts:
            pages.append(("\uf080", "Charts", functools.partial(charts.draw, app.scene.charts)))
        widgets.tabs("tabs", ((f" {icon} ###{title}", draw) for icon, title, draw in pages))

    def _view_gizmo(self, area: tuple[float, float, float, float]) -> None:
        app = self._app
        camera = app.camera.for_mujoco()
        if ux.view_gizmo_gui(app.draw_model.model, app.draw_model.data, camera, self._gizmo, area):
            orbit = Orbit(vec3(camera.lookat), camera.distance, camera.azimuth, camera.elevation)
            if math.isfinite(orbit.azimuth + orbit.elevation):
                app.camera.orbit, app.camera.orthographic = orbit, bool(camera.orthographic)
