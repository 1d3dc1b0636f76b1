"""What floats over the scene: messages, the list of keys, and the question before a save."""

import yaml
from mujoco.studio.dear_imgui import dear_imgui as imgui

from roqsim.viewer.app import App
from roqsim.viewer.keys import bindings
from roqsim.viewer.panels import widgets

_FITTED = int(imgui.WindowFlags.AlwaysAutoResize)


def notices(app: App, corner: tuple[float, float], width: float) -> None:
    if not (fresh := app.notices.fresh()):
        return
    with widgets.window(
        "Notices", corner, pivot=(0, 1), flags=_FITTED | int(imgui.WindowFlags.NoInputs)
    ):
        imgui.PushTextWrapPos(max(width - 16, 200))
        for notice in fresh:
            if notice.bad:
                imgui.TextColored(imgui.Vec4(*widgets.RED, 1), notice.text[:1000])
            else:
                imgui.TextUnformatted(notice.text)
        imgui.PopTextWrapPos()


def keys(app: App, top: float, bottom: float) -> None:
    if not app.layout.help:
        return
    imgui.SetNextWindowSizeConstraints(
        imgui.Vec2(0, 0), imgui.Vec2(app.controls.size[0], bottom - top - 16)
    )
    imgui.SetNextWindowFocus()
    at, size = (app.controls.size[0] / 2, top + 8), (31 * imgui.GetFontSize(), 0)
    with widgets.window("Keys", at, size, (0.5, 0)):
        imgui.SeparatorText("Keyboard and mouse")
        widgets.facts("keys", ((binding.keys, binding.meaning) for binding in bindings(app)))


def view_to_save(app: App) -> None:
    if not (app.layout.view_to_save and app.sight):
        return
    width, height = app.controls.size
    with widgets.window("Save", (width / 2, height / 2), (26 * imgui.GetFontSize(), 0), (0.5, 0.5)):
        imgui.TextUnformatted("Replace the world's sim.view with this?")
        widgets.note(str(app.sight.cast.file))
        spelt = yaml.safe_dump([app.layout.view_to_save], sort_keys=False, default_flow_style=None)
        imgui.TextWrapped(spelt[2:].replace("\n  ", "\n"))
        widgets.button(app, "Save", app.save_view)
        imgui.SameLine()
        widgets.button(app, "Cancel", app.escape)
