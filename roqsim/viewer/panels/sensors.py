"""The selected object's sensors, with their pictures."""

from mujoco.studio.dear_imgui import dear_imgui as imgui

from roqsim.errors import RoqsimError
from roqsim.viewer.app import App
from roqsim.viewer.display.screen import Screen
from roqsim.viewer.panels import widgets
from roqsim.viewer.scene.objects import Item, SceneView, Sensor
from roqsim.viewer.tools.previews import Preview


class SensorsPage:
    def __init__(self, app: App, screen: Screen) -> None:
        self._app, self._screen = app, screen
        self._textures: dict[int, tuple[int, Preview]] = {}  # By the place in the list.

    def draw(self, scene: SceneView, item: Item) -> None:
        shown = self._app.switches
        for place, sensor in enumerate(item.sensors):
            name = widgets.plain(sensor.name.removeprefix(f"{item.name}."))
            with widgets.scope(place):
                if not widgets.section(name if sensor.kind in name else f"{name} ({sensor.kind})"):
                    continue
                widgets.member("Frame", shown.frames, (item.tag, sensor))
                rows = list(sensor.facts)
                if sensor.kind == "imu":
                    felt, spin = scene.inertial(item, sensor)
                    rows += (
                        ("Acceleration", widgets.numbers(felt)),
                        ("Angular rate", widgets.numbers(spin)),
                    )
                elif sensor.kind == "lidar":
                    imgui.SameLine()
                    widgets.member("Hits", shown.muted, (item.tag, sensor), inverted=True)
                else:
                    imgui.SameLine()
                    widgets.member("Frustum", shown.frustums, (item.tag, sensor))
                    rows += self._picture(scene, item, sensor, place)
                widgets.facts("facts", rows)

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
        texture, uploaded = self._textures.get(place, (0, None))
        if preview is not uploaded:
            texture = self._screen.upload(texture, preview.pixels)
            self._textures[place] = texture, preview
        height, width, _ = preview.pixels.shape
        scale = 0.96 * imgui.GetContentRegionAvail().x / max(width, height)
        imgui.Image(texture, imgui.Vec2(width * scale, height * scale))
        seen = [("In view", "{:.2f} to {:.2f} m".format(*preview.span))] if preview.span else []
        return [*seen, ("Drawn in", f"{preview.seconds * 1e3:.0f} ms")]
