"""The fields for driving, pushing and placing the selected object."""

import math
import warnings

from mujoco.studio.dear_imgui import dear_imgui as imgui

from roqsim.core import commands
from roqsim.geometry import ZERO, Pose, Vec3, add, from_rpy, vec3
from roqsim.viewer.app import App
from roqsim.viewer.panels import widgets
from roqsim.viewer.panels.widgets import button, section
from roqsim.viewer.scene.objects import Item, Key, SceneView
from roqsim.viewer.sources.source import Ability


class ObjectControls:
    def __init__(self, app: App) -> None:
        self._app = app
        self._force: Vec3 = (0.0, 0.0, 20.0)
        self._torque: Vec3 = (0.0, 0.0, 1.0)
        self._offset = self._position = self._angles = ZERO
        self._edited: Key | None = None  # The pose fields follow the object until they are edited.

    def draw(self, scene: SceneView, item: Item) -> None:
        app = self._app
        if item is app.drivable and section("Drive with the arrow keys"):
            widgets.slider("Speed", app.keyboard, "speed", 0.05, 3, "%.2f m/s")
            widgets.slider("Turn rate", app.keyboard, "turn_rate", 0.1, 4, "%.2f rad/s")
        if item.movable and app.can(Ability.PLACE) and section("Pose"):
            self._pose(scene, item)
        if item.links and app.can(Ability.PUSH) and section("Force and wire", opened=False):
            self._push(scene, item)

    def _pose(self, scene: SceneView, item: Item) -> None:
        app = self._app
        gizmo = app.gizmo
        if self._edited != item.key or (gizmo and gizmo.held):
            self._show(gizmo.pose if gizmo else scene.pose(item))
        moved, self._position = imgui.DragFloatN("Position, m", self._position, 0.01, 0, 0, "%.2f")
        turned, self._angles = imgui.DragFloatN(
            "Roll, pitch, yaw", self._angles, 0.5, 0, 0, "%.0f°"
        )
        if moved or turned:
            self._edited = item.key
        button(app, "Sync", self._follow, tip="Follow the present pose again")
        imgui.SameLine()
        pose = Pose(vec3(self._position), from_rpy(*map(math.radians, self._angles)))
        button(app, "Set pose", app.set_pose, item, pose, self._follow)
        imgui.SameLine()
        if imgui.Checkbox("Gizmo", app.gizmo is not None)[0]:
            app.toggle_gizmo()

    def _follow(self) -> None:
        self._edited = None

    def _show(self, pose: Pose) -> None:
        from scipy.spatial.transform import Rotation

        if math.isfinite(sum(pose.orientation)):  # After a divergence it may not be.
            with warnings.catch_warnings(action="ignore"):  # In gimbal lock any solution will do.
                self._angles = vec3(Rotation.from_matrix(pose.matrix).as_euler("xyz", degrees=True))
        self._position, self._edited = pose.position, None

    def _push(self, scene: SceneView, item: Item) -> None:
        app, body = self._app, item.links[self._app.link]
        self._force = imgui.DragFloatN("Force, N/kg", self._force, 0.1, 0, 0, "%.1f")[1]
        self._offset = imgui.DragFloatN("At offset, m", self._offset, 0.01, 0, 0, "%.2f")[1]
        self._torque = imgui.DragFloatN("Torque, N m", self._torque, 0.1, 0, 0, "%.1f")[1]
        point = add(scene.state.body_pose(item.root + app.link).position, vec3(self._offset))
        button(app, "Apply force", app.send, commands.ApplyForce(body, point, vec3(self._force)))
        imgui.SameLine()
        button(app, "Apply torque", app.send, commands.ApplyTorque(body, vec3(self._torque)))
        widgets.check("Shift+drag pushes", app.pointer, "pushes")
        widgets.slider("Per pixel", app.pointer, "acceleration", 0.01, 5, "%.2f N/kg")
        widgets.slider("Wire stiffness", app.pointer, "stiffness", 1, 600, "%.0f N/m/kg")
