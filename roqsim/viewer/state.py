"""What the viewer shows and has selected, and the actions that change it."""

import os
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from roqsim.core import commands
from roqsim.core.commands import Command, RunState
from roqsim.errors import InputError
from roqsim.geometry import Pose
from roqsim.inputs.packages import is_installed
from roqsim.render import framing
from roqsim.render.views import Orbit
from roqsim.viewer.notices import Notices
from roqsim.viewer.options import Options
from roqsim.viewer.output.capture import Capture
from roqsim.viewer.output.shot_recorder import SHOTS_FILE, ShotRecorder
from roqsim.viewer.output.view_saving import extend_with_view, save_view
from roqsim.viewer.process.pipe import ExportWorld, ToggleTake
from roqsim.viewer.scene.camera import SCENE_MARGIN, Camera, Insets, Pixel, Viewport, outline
from roqsim.viewer.scene.draw_model import DrawModel, Hit
from roqsim.viewer.scene.objects import Item, Key, SceneView
from roqsim.viewer.settings import Preferences, Settings, settings_path
from roqsim.viewer.sources.replay import Replay
from roqsim.viewer.sources.source import Ability, Source
from roqsim.viewer.tools import markers
from roqsim.viewer.tools.controls import Controls
from roqsim.viewer.tools.file_browser import FileBrowser
from roqsim.viewer.tools.measure import Measure
from roqsim.viewer.tools.pose_gizmo import PoseGizmo
from roqsim.viewer.tools.previews import Previews
from roqsim.viewer.tools.signals import Signals

Request = Literal["split right", "split down", "close", "full screen"]


@dataclass
class Layout:
    """Which panels are open, and their `sizes` when open. `view_to_save` opens the save dialog."""

    left: bool
    right: bool
    help: bool = False
    view_to_save: dict[str, Any] | None = None
    browser: FileBrowser | None = None
    sizes: Insets = Insets()  # noqa: RUF009 - it is a tuple

    @property
    def insets(self) -> Insets:
        left, top, right, bottom = self.sizes
        return Insets(left * self.left, top, right * self.right, bottom)

    def toggle(self, panel: str) -> None:
        setattr(self, panel, not getattr(self, panel))


class ViewerState:
    """Owns its source. An `attached` viewer belongs to a run, and cannot open anything else.

    Actions raise RoqsimError, so call them through `notices.attempt`. Set `settled` to False while
    the user holds a slider. `requests` are for the screen, or for the host of the panes.
    """

    def __init__(
        self, options: Options, source: Source | None = None, *, attached: bool = False
    ) -> None:
        self.options, self.attached = options, attached
        self.running = self.settled = True
        self.has_panes = self.closable = False
        self.requests: deque[Request] = deque()
        self.notices = Notices()
        self.preferences = Preferences(
            settings_path(), self.notices.warn, save=options.save_settings
        )
        self.update_rate = options.update_rate or self.settings.update_rate_hz
        self.layout: Layout = Layout(options.left_ui, options.right_ui)
        self.controls = Controls(size=options.size)
        self.draw_model, self.switches = DrawModel(), markers.Switches()
        self.camera: Camera = Camera()
        self.bookmarks: dict[int, Camera] = {}
        self.measure: Measure = Measure()
        self.capture, self.previews = Capture(options.folder, self.notices), Previews()
        self._repeating: dict[type, Future[Any]] = {}
        self.source = Source()
        self.shots: ShotRecorder | None = None
        self.signals = Signals(self.source, self.notices)
        self.show(source or self.source)

    def show(self, source: Source) -> None:
        """Close the present source, and show `source`."""
        self._keep_camera_take()
        self.signals.close()
        old, self.source = self.source, source
        if old is not source:
            old.close()
        self.scene: SceneView | None = None
        self.gizmo: PoseGizmo | None = None
        self.shots = self.layout.view_to_save = None
        self.signals = Signals(source, self.notices)
        self._opening: tuple[Camera, object] | None = None
        self.hits = markers.LidarHits()
        self._link = 0
        self._selected: Key | None = None
        self.layout.right = self.options.right_ui
        self._repeating.clear()
        if isinstance(source, Replay):
            self.shots = ShotRecorder(
                source, self._shots_file, self.options.render_size, self.notices
            )

    def _shots_file(self) -> Path:
        """A folder typed in the panel comes first, then --shots, then --screenshot-dir."""
        named, capture = self.options.shots, self.capture
        if named and capture.folder == self.options.folder:
            return named.absolute()
        return capture.place / (named.name if named else SHOTS_FILE)

    def close(self) -> None:
        with ExitStack() as closing:
            closing.callback(self.notices.update)
            for part in (self.capture, self.previews, self.source, self.signals):
                closing.callback(part.close)
            self._keep_camera_take()
            self.preferences.flush(now=True)

    def _keep_camera_take(self) -> None:
        if self.shots and self.shots.take:
            self.notices.attempt(self.shots.toggle_take)

    def quit(self) -> None:
        self.running = False

    def toggle_full_screen(self) -> None:
        self.requests.append("full screen")

    @property
    def settings(self) -> Settings:
        return self.preferences.values

    @property
    def title(self) -> str:
        name = self.scene.objects.world if self.scene else self.source.name
        return f"{name} - roqsim" if name else "roqsim"

    @property
    def viewport(self) -> Viewport:
        fovy = max(self.settings.camera_fov_deg or self.draw_model.own_fovy, 1.0)
        standoff = 2 * self.draw_model.model.stat.extent if self.camera.orthographic else 0.0
        return Viewport(self.camera.orbit, self.controls.size, fovy, standoff, self.layout.insets)

    @property
    def selected(self) -> Item | None:
        return (
            self.scene.objects.by_key.get(self._selected) if self.scene and self._selected else None
        )

    @property
    def link(self) -> int:
        """The index of the selected link, or 0 if the object no longer has that many links."""
        item = self.selected
        return self._link if item and self._link < len(item.links) else 0

    @property
    def drivable(self) -> Item | None:
        """The selected robot, or else the only one."""
        if not (self.scene and self.can(Ability.SESSION)) or self.can(Ability.CONTROLS):
            return None
        robots = [item for item in self.scene.objects.items if item.cmd_vel]
        return self.selected if self.selected in robots else robots[0] if len(robots) == 1 else None

    @property
    def inspecting(self) -> bool:
        """Whether the source is a model that can only be posed, as with --inspect."""
        return self.source.abilities == Ability.PLACE

    def can(self, ability: Ability) -> bool:
        return ability in self.source.abilities

    def set_scene(self, scene: SceneView) -> None:
        """Take the newest scene from the source. The first scene of a world places the camera."""
        before, self.scene = self.scene, scene
        if before is None or before.objects.world != scene.objects.world:
            self.notices.attempt(self.draw_model.compile, scene, self.settings)
            if self.inspecting:
                self.select(max(scene.objects.items, key=lambda i: len(i.links), default=None))
            self._place_camera(scene)
        self.camera.follow(scene)
        self.signals.sample(scene, self.selected)

    def send(self, command: Command[Any], then: Callable[[Any], object] | None = None) -> None:
        self.notices.watch(self.source.submit(command), then)

    def repeat(self, command: Command[Any]) -> None:
        """Send a command that recurs every frame, unless the last of its type is still pending."""
        last = self._repeating.get(type(command))
        if last is None or last.done():
            self.notices.watch(future := self.source.submit(command))
            self._repeating[type(command)] = future

    def toggle_pause(self) -> None:
        if timeline := self.source.timeline:
            timeline.toggle()
        else:
            target = RunState.PLAYING if self.source.paused else RunState.PAUSED
            self.send(commands.Batch((commands.SetRunState(target),)))

    def step(self, count: int) -> None:
        """Pause, and take `count` steps, or move that many frames in a replay."""
        if timeline := self.source.timeline:
            timeline.seek(timeline.index + count)
        else:
            self.send(commands.Batch((commands.Step(count),)))

    def toggle_take(self) -> None:
        verb = "wrote the take" if self.source.take else "recording a take to"
        folder = self.capture.place if self.capture.folder != Path() else None
        self.send(ToggleTake(folder), lambda path: self.notices.hint(f"{verb} {path}"))

    def export_world(self, name: str) -> None:
        """A server writes the file on its own machine, and does not report the full path."""
        if self.can(Ability.SESSION):
            export = ExportWorld(os.path.expanduser(name), self.capture.place)
            self.send(export, lambda path: self.notices.hint(f"wrote {path}"))
        else:
            self.send(
                commands.SaveWorld(name), lambda _: self.notices.say(f"the server saved {name}")
            )

    def pick(self, pixel: Pixel) -> Hit | None:
        hit = self.draw_model.pick(*self.viewport.ray(pixel))
        return hit if hit and self.scene and hit.geom in self.scene.objects.owners else None

    def select(self, item: Item | None, body: int | None = None) -> None:
        """`body` is the id of the link that was clicked."""
        if (key := item.key if item else None) != self._selected:
            self._release_gizmo()
            self._selected = key
            self.layout.right = item is not None or self.options.right_ui
            if self.scene:
                self.signals.sample(self.scene, item)
        self._link = body - item.root if item and item.links and body is not None else 0

    def toggle_gizmo(self) -> None:
        if self.gizmo:
            self._release_gizmo()
        elif self.scene and (item := self.selected) and item.movable:
            self.gizmo = PoseGizmo(self.scene.pose(item))
        else:
            raise InputError("select an object that can be moved")

    def set_pose(self, item: Item, pose: Pose, then: Callable[[], object]) -> None:
        """Place `item`, and discard any move of the gizmo that was not yet applied."""
        if self.gizmo:
            self.gizmo.moved = False
        self.send(commands.SetPose(item.links[0], pose), lambda _: then())

    def _release_gizmo(self) -> None:
        gizmo, self.gizmo = self.gizmo, None
        if gizmo and gizmo.moved and (item := self.selected):
            self.send(commands.SetPose(item.links[0], gizmo.pose))

    def escape(self) -> None:
        if self.layout.browser:
            self.layout.browser = None
        elif self.layout.view_to_save or self.layout.help:
            self.layout.view_to_save, self.layout.help = None, False
        elif self.measure.points_needed:
            self.measure.use(0)
        elif self.gizmo:
            self._release_gizmo()
        else:
            self.select(None)

    def _place_camera(self, scene: SceneView) -> None:
        self.reset_camera()
        if self.options.auto_frame:
            self.frame_scene()
        if self.options.lookat:
            self.camera.place(Orbit.between(*self.options.lookat))
        elif self.camera.track and self.options.follow_offset:
            self.camera.start_tracking(scene, self.camera.track, self.options.follow_offset)
        self.switches.ceiling = self.camera.orbit.eye[2] < self.draw_model.ceiling_height
        self._opening = replace(self.camera), (self.controls.size, self.layout.sizes)

    def refit_camera(self) -> None:
        """Frame the scene again when the screen's size changes, unless the camera has been moved."""
        if self.scene and self._opening:
            camera, screen = self._opening
            if camera != self.camera:
                self._opening = None
            elif screen != (self.controls.size, self.layout.sizes):
                self._place_camera(self.scene)

    def reset_camera(self) -> None:
        if self.scene:
            self.camera = Camera.opening(self.scene, self.viewport.field)

    def frame_scene(self) -> None:
        if self.scene:
            self.camera.frame(
                framing.scene_points(self.scene.state), self.viewport.field, SCENE_MARGIN
            )

    def frame_selection(self) -> None:
        if self.scene and (item := self.selected):
            self.camera.frame(outline(self.scene, item), self.viewport.field, 2.0)

    def look_from(self, side: str) -> None:
        if self.scene:
            self.camera.look_from(side, framing.scene_points(self.scene.state), self.viewport.field)

    def toggle_tracking(self) -> None:
        item = self.selected
        if self.scene and item and item.links and item.name != self.camera.track:
            self.camera.start_tracking(self.scene, item.name, self.options.follow_offset)
        else:
            self.camera.release()

    def toggle_flight(self) -> None:
        self.camera.toggle_flight()
        self.notices.hint(
            "Flight: the arrows fly" if self.camera.flying else "Mouse: drag to orbit"
        )

    def set_bookmark(self, slot: int) -> None:
        self.bookmarks[slot] = replace(self.camera)

    def go_to_bookmark(self, slot: int) -> None:
        self.camera = replace(self.bookmarks[slot])

    def offer_view(self) -> None:
        if not (self.scene and self.scene.objects.file):
            raise InputError("there is no world YAML to save the view into")
        self.layout.view_to_save = self.camera.stated()

    def save_view(self) -> None:
        """An installed world is never edited. The view goes into a new world that extends it."""
        view, self.layout.view_to_save = self.layout.view_to_save, None
        if view and self.scene and (file := self.scene.objects.file):
            if is_installed(file):
                installed, file = file, self.capture.unused(file.name)
                extend_with_view(installed, view, file)
            else:
                save_view(file, view)
            self.notices.say(f"saved the view into {file}")

    def screenshot(self) -> None:
        if not self.scene:
            raise InputError("there is no scene to take a picture of")
        self.capture.screenshot(self.scene, self.viewport)
