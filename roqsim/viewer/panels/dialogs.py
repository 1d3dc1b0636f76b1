"""The windows over the scene: messages, the list of keys, and the dialog for saving the view."""

import yaml
from mujoco.studio.dear_imgui import dear_imgui as imgui

from roqsim.inputs.packages import is_installed
from roqsim.viewer.app import App
from roqsim.viewer.input.keys import bindings
from roqsim.viewer.panels import widgets

_FITTED = int(imgui.WindowFlags.AlwaysAutoResize)


def notices(app: App, corner: tuple[float, float], width: float) -> None:
    fresh, progress = app.notices.fresh(), app.notices.progress()
    if not (fresh or progress):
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
        for text in progress:
            imgui.TextColored(imgui.Vec4(*widgets.AMBER, 1), text)
        imgui.PopTextWrapPos()


def keys(app: App, top: float, bottom: float) -> None:
    if not app.layout.help or app.layout.view_to_save:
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
    if not (app.layout.view_to_save and app.scene and (file := app.scene.objects.file)):
        return
    width, height = app.controls.size
    size = min(26 * imgui.GetFontSize(), width), 0
    imgui.SetNextWindowFocus()
    with widgets.window("Save", (width / 2, height / 2), size, (0.5, 0.5)):
        if is_installed(file):
            imgui.TextWrapped(f"Save this view in a new world that extends {file.stem}?")
            widgets.note(f"It goes into {app.capture.place}")
        else:
            imgui.TextWrapped("Replace the world's sim.view with this?")
            widgets.note(str(file))
        formatted = yaml.safe_dump(
            [app.layout.view_to_save], sort_keys=False, default_flow_style=None
        )
        imgui.TextWrapped(formatted[2:].replace("\n  ", "\n"))
        widgets.button(app, "Save", app.save_view)
        imgui.SameLine()
        widgets.button(app, "Cancel", app.escape)
