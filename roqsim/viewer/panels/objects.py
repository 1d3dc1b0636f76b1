"""The object list, the ruler, and adding to, removing from and exporting the scene."""

import os
from dataclasses import astuple
from typing import get_args

from mujoco.studio.dear_imgui import dear_imgui as imgui

from roqsim.core import commands
from roqsim.core.plan import Motion
from roqsim.viewer.app import App
from roqsim.viewer.panels import widgets
from roqsim.viewer.panels.files import PathField
from roqsim.viewer.panels.widgets import button
from roqsim.viewer.scene.objects import Item, SceneView
from roqsim.viewer.sources.source import Ability
from roqsim.viewer.tools.file_browser import Wanted
from roqsim.viewer.tools.listing import ORDERS, Listing
from roqsim.viewer.tools.spawn_form import FILES, GROUNDS, SHAPES, SUFFIXES, SpawnForm

_ICONS = {
    **dict.fromkeys(("robot", "articulated"), "\uf085"),
    **dict.fromkeys(("fixture", "ground", "height map"), "\uf096"),
    "human": "\uf183",
    "sphere": "\uf111",
    "sensors": "\uf030",
}
_SOLID = "\uf1b2"
_MOST_ROWS = 13
_EXPORT = Wanted("Name the exported world", "new file", (".xml",))


class ObjectsPanel:
    def __init__(self, app: App) -> None:
        self._app = app
        self._listing, self._form = Listing(), SpawnForm()
        self._rows: list[Item | str] = []
        self._rows_of: object = None
        self._export = PathField(app, "Export path", "saved_world.xml")
        self._file = PathField(app, "File")

    def draw(self) -> None:
        app = self._app
        imgui.SeparatorText("Objects")
        if not app.scene:
            return
        self._list(app.scene)
        if app.can(Ability.EDIT):
            item = app.selected
            with widgets.enabled(item and item.removable):
                button(app, "Delete selected", app.send, commands.Delete(item.name if item else ""))
        if widgets.section("Measure", opened=False):
            self._measure(app.scene)
        if app.can(Ability.EDIT) and widgets.section("Add an object", opened=False):
            self._add()
        if app.can(Ability.EDIT) and widgets.section("Export the world", opened=False):
            self._export.draw("FILE.xml", _EXPORT, 4.5, app.capture.place)
            path = self._export.text
            imgui.SameLine()
            button(app, "Export", app.export_world, path.strip())
            widgets.note(
                f"As MJCF, to {os.path.normpath(app.capture.place / os.path.expanduser(path))}"
                if app.can(Ability.SESSION)
                else "As MJCF, on the server. A relative path starts at its world's folder, or for "
                "a bundled world at its working folder."
            )

    def _list(self, scene: SceneView) -> None:
        app, listing, em = self._app, self._listing, imgui.GetFontSize()
        listing.text = widgets.entry("Filter", "Name, type or tag", listing.text, 5.5)[1]
        imgui.SameLine()
        imgui.SetNextItemWidth(5 * em)
        listing.order = widgets.choice("##Sort", listing.order, list(ORDERS))
        imgui.SetItemTooltip("Sort by")
        widgets.check("Group by type", listing, "grouped")
        imgui.SameLine()
        widgets.check("Hide collisions", listing, "hide_collisions")
        if (wanted := (scene.objects, astuple(listing))) != self._rows_of:
            self._rows, self._rows_of = listing.rows(scene.objects.items), wanted
        visible_rows = min(max(len(self._rows), 1), _MOST_ROWS)
        height = (visible_rows + 0.8) * imgui.GetTextLineHeightWithSpacing()
        imgui.BeginChild("rows", imgui.Vec2(0, height), imgui.ChildFlags.Borders)
        clipper = imgui.ListClipper()
        clipper.Begin(len(self._rows))
        while clipper.Step():
            for row in self._rows[clipper.DisplayStart : clipper.DisplayEnd]:
                if isinstance(row, str):
                    imgui.TextDisabled(row)
                    continue
                label = f"{_ICONS.get(row.kind, _SOLID)}  {widgets.plain(row.name)}##{row.index}"
                if imgui.Selectable(label, row is app.selected):
                    app.select(row)
        imgui.EndChild()

    def _measure(self, scene: SceneView) -> None:
        app, measure = self._app, self._app.measure
        for label, points_needed in (("Off", 0), ("Ruler", 2), ("Angle", 3)):
            if imgui.RadioButton(label, measure.points_needed == points_needed):
                measure.use(points_needed)
            imgui.SameLine()
        button(app, "Clear", measure.use, measure.points_needed)
        with widgets.enabled(measure.points_needed and app.selected):
            if imgui.Button("Point at the selection") and app.selected:
                measure.add(scene.pose(app.selected).position)
        points = [
            (name, widgets.numbers(p, "m")) for name, p in zip("ABC", measure.points, strict=False)
        ]
        widgets.facts("points", points + [("=", measure.result)] * bool(measure.result))

    def _add(self) -> None:
        app, form = self._app, self._form
        form.shape = widgets.choice("Shape", form.shape, list(SHAPES))
        form.name = imgui.InputText("Name", form.name)[1]
        if form.shape in FILES:
            wanted = Wanted("Choose the file to add", "file", SUFFIXES[form.shape])
            self._file.draw(FILES[form.shape], wanted)
            form.file = self._file.text
        sizes = form.sizes[form.shape]
        for name, size in sizes.items():
            sizes[name] = imgui.InputDouble(name, size, 0, 0, "%g")[1]
        if form.shape != "model":
            form.color = imgui.ColorEdit4("Colour", form.color, imgui.ColorEditFlags.NoInputs)[1]
        if form.shape not in GROUNDS:
            if form.shape != "model":
                form.mass = imgui.InputDouble("Mass, kg", form.mass, 0, 0, "%g")[1]
            form.motion = widgets.choice("Motion", form.motion, get_args(Motion))
            widgets.check("At the camera's target", form, "at_target")
            if not form.at_target:
                form.position = imgui.DragFloatN("Position, m", form.position, 0.01)[1]
            form.angles = imgui.DragFloatN("Roll, pitch, yaw", form.angles, 0.5, 0, 0, "%.0f°")[1]
            form.velocity = imgui.DragFloatN("Velocity, m/s", form.velocity, 0.01, 0, 0, "%.2f")[1]
            form.spin = imgui.DragFloatN("Spin, rad/s", form.spin, 0.01, 0, 0, "%.2f")[1]
        button(app, "Add", self._spawn)

    def _spawn(self) -> None:
        command = self._form.command(self._app.camera.orbit.lookat)
        self._app.send(command, lambda name: self._app.notices.hint(f"added {name}"))
