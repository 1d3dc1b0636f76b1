"""The View and Render tabs."""

import math

from mujoco.studio import ux
from mujoco.studio.dear_imgui import dear_imgui as imgui

from roqsim.viewer.app import App
from roqsim.viewer.panels import widgets
from roqsim.viewer.panels.widgets import button, section, settings
from roqsim.viewer.scene.camera import SIDES

_SWITCHES = {
    "collisions": "Collision shapes",
    "x_ray": "X-ray",
    "world_frame": "World frame",
    "body_frames": "Body frames",
    "centres": "Centres of mass",
    "all_lidars": "All lidar hits",
    "contact_points": "Contact points",
    "contact_forces": "Contact forces",
}
_BOOKMARKS = range(1, 5)


def view(app: App) -> None:
    imgui.SeparatorText("View")
    if section("Show"):
        _switches(app)
    if section("Camera"):
        _camera(app)
    if section("Lens", opened=False):
        settings(app, "camera_speed", "camera_fov_deg", "camera_near", "camera_far")
        widgets.note("A field of view of 0 is the world's own.")
    if section("Interface", opened=False):
        settings(app, "theme", "ui_scale", "max_fps")


def _switches(app: App) -> None:
    shown = app.switches
    roofed = {"ceiling": "Ceiling"} if math.isfinite(app.draw_model.ceiling_height) else {}
    if imgui.BeginTable("switches", 2):
        clouds = {"point_clouds": "Point clouds"} if app.scene and app.scene.point_clouds else {}
        for name, label in (_SWITCHES | roofed | clouds).items():
            imgui.TableNextColumn()
            widgets.check(label, shown, name)
        imgui.EndTable()
    if shown.contact_points:
        widgets.slider("Point size", shown, "point_radius", 1, 12, "%.0f px")
    if shown.contact_forces:
        widgets.slider("Arrow length", shown, "force_length", 0.02, 3, "%.2f m")
        widgets.check("That length is 100 N, not the most", shown, "absolute")
    ux.label_selection_gui(app.draw_model.options)


def _camera(app: App) -> None:
    camera = app.camera
    button(app, "Reset", app.reset_camera)
    imgui.SameLine()
    button(app, "Frame all", app.frame_scene)
    imgui.SameLine()
    with widgets.enabled(app.selected):
        button(app, "Frame selection", app.frame_selection)
    for number, side in enumerate(SIDES):
        if number % 3:
            imgui.SameLine()
        if imgui.Button(side, imgui.Vec2(4.5 * imgui.GetFontSize(), 0)):
            app.look_from(side)
    widgets.check("Orthographic", camera, "orthographic")
    imgui.SameLine()
    if imgui.Checkbox("Flight", camera.flying)[0]:
        app.toggle_flight()
    target = widgets.plain(camera.track or "the selection")
    if imgui.Checkbox(f"Track {target}###Track", bool(camera.track))[0]:
        if camera.track:
            camera.release()
        else:
            app.toggle_tracking()
    if camera.track:
        widgets.check("Follow its heading", camera, "follow_heading")
    for verb, action in (("Set", app.set_bookmark), ("Go to", app.go_to_bookmark)):
        imgui.AlignTextToFramePadding()
        imgui.TextUnformatted(f"{verb} bookmark")
        for slot in _BOOKMARKS:
            imgui.SameLine(8 * imgui.GetFontSize() if slot == 1 else 0)
            with widgets.enabled(verb == "Set" or slot in app.bookmarks):
                button(app, f" {slot} ###{verb} {slot}", action, slot)
    if app.scene and app.scene.objects.file:
        button(app, "Save into the world", app.offer_view, tip="As sim.view (F8)")


def _time_of_day(app: App) -> None:
    hour = app.settings.time_of_day
    clock = "{:02}:{:02}".format(*divmod(round(60 * hour), 60))
    changed, hour = imgui.SliderFloat("Time of day", hour, 0, 24, clock, imgui.SliderFlags.NoInput)
    if changed:
        app.preferences.change(time_of_day=round(4 * hour) / 4)


def render(app: App) -> None:
    imgui.SeparatorText("Render")
    settings(app, "quality")
    settings(app, "weather")
    weather = app.settings.weather != "none"
    with widgets.enabled(weather and app.settings.weather != "night"):
        _time_of_day(app)
    if section("Light"):
        with widgets.enabled(not weather):
            settings(app, "world_lights")
        with widgets.enabled(weather or not app.settings.world_lights):
            settings(app, "light_strength", "ambient_strength")
        with widgets.enabled(not (weather or app.settings.world_lights)):
            settings(app, "light_yaw_deg", "light_pitch_deg")
        settings(app, "sky", "background")
    if section("Shadows and reflections"):
        settings(app, "shadows", "shadow_type", "shadow_resolution")
        settings(app, "reflections", "ambient_occlusion")
    if section("Post-processing"):
        settings(app, "tone_mapping", "exposure", "contrast", "saturation")
        settings(app, "bloom", "fog_density", "vignette")
    button(app, "Reset rendering", app.preferences.reset_rendering)
