"""The toolbar along the top, and a replay's timeline along the bottom. Each returns its height."""

from mujoco.studio.dear_imgui import dear_imgui as imgui

from roqsim.core.commands import Reset
from roqsim.viewer.app import App
from roqsim.viewer.panels import widgets
from roqsim.viewer.panels.widgets import button
from roqsim.viewer.sources.source import Ability

_NO_SCROLL = int(imgui.WindowFlags.NoScrollbar) | int(imgui.WindowFlags.NoScrollWithMouse)


def _height() -> float:
    return float(imgui.GetFrameHeight() + 2 * imgui.GetStyle().WindowPadding.y)


def toolbar(app: App) -> float:
    source, width = app.source, app.controls.size[0]
    with widgets.window("Toolbar", (0, 0), (width, _height()), flags=_NO_SCROLL):
        button(app, "\uf0c9###Panel", app.layout.toggle, "left", tip="Left panel (Tab)")
        imgui.SameLine(0, 16)
        if source.timeline or app.can(Ability.RUN):
            _transport(app)
        if app.scene:
            imgui.TextUnformatted(f"{app.scene.sim_time:.3f} s")
            imgui.SameLine(0, 16)
        imgui.TextUnformatted(widgets.plain(source.name))
        imgui.SameLine()
        color = (
            widgets.RED if not source.healthy else widgets.AMBER if source.paused else widgets.GREEN
        )
        imgui.TextColored(imgui.Vec4(*color, 1), source.status.partition("\n")[0])
        for text, color in _badges(app):
            imgui.SameLine(0, 16)
            imgui.TextColored(imgui.Vec4(*color, 1), text)
        buttons = 4 + app.has_panes
        imgui.SameLine(width - (buttons + 0.1) * imgui.GetFrameHeightWithSpacing())
        _cover_status()
        if app.has_panes:
            _pane_menu(app)
            imgui.SameLine()
        button(app, "\uf065###Full screen", app.toggle_full_screen, tip="Full screen (F11)")
        imgui.SameLine()
        button(app, "\uf05a###Inspector", app.layout.toggle, "right", tip="Inspector (Shift+Tab)")
        imgui.SameLine()
        button(app, "\uf128###Help", app.layout.toggle, "help", tip="Keys (F1)")
        imgui.SameLine()
        button(app, "\uf011###Quit", app.quit, tip="End the run" if app.attached else "Quit")
    return _height()


def _cover_status() -> None:
    """In a narrow pane, the texts would show between the buttons."""
    at, color = imgui.GetCursorScreenPos(), imgui.GetStyleColorVec4(imgui.Col.WindowBg)
    opaque = imgui.ColorConvertFloat4ToU32(imgui.Vec4(color.x, color.y, color.z, 1))
    corners = imgui.Vec2(at.x - 6, 0), imgui.Vec2(imgui.GetWindowWidth(), _height())
    imgui.GetWindowDrawList().AddRectFilled(*corners, opaque)


def _pane_menu(app: App) -> None:
    button(app, "\uf0db###Panes", imgui.OpenPopup, "panes", tip="Split or close this pane")
    if imgui.BeginPopup("panes"):
        if imgui.Selectable("Split right"):
            app.requests.append("split right")
        if imgui.Selectable("Split down"):
            app.requests.append("split down")
        with widgets.enabled(app.closable):
            if imgui.Selectable("Close this pane"):
                app.requests.append("close")
        imgui.EndPopup()


def _transport(app: App) -> None:
    timeline = app.source.timeline
    if timeline:
        button(app, "\uf049###Restart", timeline.restart, tip="Play from the start")
        imgui.SameLine()
        button(app, "\uf048###Back", app.step, -1, tip="One frame back (,)")
        imgui.SameLine()
    elif app.can(Ability.SESSION):
        button(app, "\uf0e2###Reset", app.send, Reset(), tip="Reset the world")
        imgui.SameLine()
    icon, verb = ("\uf04b", "Resume") if app.source.paused else ("\uf04c", "Pause")
    if imgui.Button(f"{icon}###Pause", imgui.Vec2(1.6 * imgui.GetFrameHeight(), 0)):
        app.toggle_pause()
    imgui.SetItemTooltip(f"{verb} (Space)")
    unit = "frame" if timeline else "step"
    for label, count, tip in (
        ("\uf051###Step", 1, f"One {unit} (.)"),
        ("\uf051 10###Step 10", 10, f"Ten {unit}s"),
    ):
        imgui.SameLine()
        button(app, label, app.step, count, tip=tip)
    imgui.SameLine(0, 16)


def _badges(app: App) -> list[tuple[str, tuple[float, float, float]]]:
    capture, shots = app.capture, app.shots
    recording = {
        f"[REC] {app.source.take_seconds:.1f} s": app.source.take,
        "[CAMERA TAKE]": shots and shots.take is not None,
        "[VIDEO]": capture.video or capture.sequence,
    }
    modes = {
        "flight": app.camera.flying,
        "ruler": app.measure.points_needed == 2,
        "angle": app.measure.points_needed == 3,
        "gizmo": app.gizmo,
    }
    return [
        *((text, widgets.RED) for text, on in recording.items() if on),
        *((text, widgets.AMBER) for text, on in modes.items() if on),
    ]


def timeline(app: App) -> float:
    head, (width, height), em = app.source.timeline, app.controls.size, imgui.GetFontSize()
    assert head
    with widgets.window("Timeline", (0, height - _height()), (width, _height()), flags=_NO_SCROLL):
        imgui.SetNextItemWidth(-(22.5 if app.shots else 17.5) * em)
        last = len(head.times) - 1
        changed, index = imgui.SliderInt("##Timeline", head.index, 0, last, f"frame %d of {last}")
        if changed:
            head.seek(index)
        imgui.SameLine()
        imgui.SetNextItemWidth(5.5 * em)
        changed, time = imgui.InputFloat("##Time", head.time, 0, 0, "%.3f s")
        if changed and time == time:
            head.seek_time(time)
        imgui.SameLine()
        imgui.SetNextItemWidth(7 * em)
        widgets.slider("##Speed", head, "speed", 0.05, 8, "speed %.2fx")
        imgui.SameLine()
        widgets.check("Loop", head, "loop")
        if app.shots:
            imgui.SameLine()
            button(app, "Add shot", app.shots.add, app.camera, tip=f"To {app.shots.path} (F9)")
    return _height()
