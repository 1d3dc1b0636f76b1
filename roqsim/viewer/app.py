"""The viewer's work for each frame. Nothing here needs a display; `panels` draws the result."""

from collections.abc import Callable, Iterator
from contextlib import closing

from roqsim.render.views import Orbit
from roqsim.viewer.input import prompts
from roqsim.viewer.input.keys import Keyboard
from roqsim.viewer.input.pointer import Pointer
from roqsim.viewer.looks import look_of
from roqsim.viewer.opening import Opener
from roqsim.viewer.options import Options
from roqsim.viewer.sources.servers import Connection
from roqsim.viewer.sources.source import Ability, Source
from roqsim.viewer.state import ViewerState
from roqsim.viewer.tools import markers, particles
from roqsim.viewer.tools.controls import Controls


class App(ViewerState):
    """The viewer's state, together with the inputs that change it."""

    def __init__(
        self, options: Options, source: Source | None = None, *, attached: bool = False
    ) -> None:
        super().__init__(options, source, attached=attached)
        self.pointer, self.keyboard, self.opener = Pointer(), Keyboard(), Opener(self)
        self.after_update: Callable[[], None] = lambda: None

    def close(self) -> None:
        with closing(self.opener):
            super().close()

    def update(self, controls: Controls) -> None:
        """Do the work of one frame."""
        self.controls = controls
        self.notices.attempt(self._poll)
        self.refit_camera()
        self.signals.update()
        self.keyboard.update(self, controls)
        self.pointer.update(self, controls)
        if self.options.lookat and self.options.force_lookat:
            self.camera.place(Orbit.between(*self.options.lookat))
        self.notices.attempt(self._update_draw_model)
        self.capture.ceiling = self.switches.ceiling
        self.capture.look = look_of(self.settings, self.scene.state.model if self.scene else None)
        self.notices.attempt(self.capture.update, self.scene, self.viewport)
        if self.shots:
            self.shots.ceiling = self.switches.ceiling
            self.shots.weather, self.shots.hour = self.settings.weather, self.settings.time_of_day
            self.shots.update(self.camera)
        self.notices.update()
        self.preferences.flush()
        self.after_update()

    def _poll(self) -> None:
        source = self.source
        try:
            scene = source.poll(self.update_rate, self.selected)
        finally:
            self.running &= not source.ended
            while source.problems:
                self.notices.warn(source.problems.popleft())
        reconnects = self.settings.auto_connect or self.options.wait_for_server
        if isinstance(source, Connection) and source.lost and not reconnects:
            self.notices.warn(source.status)
            self.show(Source())
            return
        if scene:
            self.set_scene(scene)
        while self.scene and source.prompts:
            self.notices.attempt(prompts.handle, self, source.prompts.popleft())

    def _update_draw_model(self) -> None:
        draw_model, shown, settings = self.draw_model, self.switches, self.settings
        draw_model.compile(self.scene, settings, settled=self.settled)
        draw_model.show(collisions=shown.collisions, ceiling=shown.ceiling, x_ray=shown.x_ray)
        draw_model.set_lens(self.viewport.fovy, settings.camera_near, settings.camera_far)
        if self.gizmo and not (self.selected and self.can(Ability.PLACE)):
            self.gizmo = None
        if self.scene:
            gizmo, item = self.gizmo, self.selected
            if gizmo and item and not gizmo.moved:
                gizmo.pose = self.scene.pose(item)
            draw_model.pose(self.scene, (item, gizmo.pose) if gizmo and item else None)
            self.hits.update(self.scene, item, shown)

    def specks(self) -> Iterator[particles.Specks]:
        if not (scene := self.scene):
            return
        if scene.point_clouds and self.switches.point_clouds:
            yield particles.of_clouds(scene.point_clouds, self.viewport, self.draw_model)
        if (weather := self.capture.look.weather) and (
            falling := particles.of_weather(weather, scene.sim_time, self.viewport, self.draw_model)
        ):
            yield falling

    def overlay_markers(self) -> Iterator[markers.Marker]:
        if self.scene:
            yield from markers.for_scene(self.scene, self.switches, self.selected)
        yield from markers.for_tools(self.pointer.line, self.measure)
        if self.gizmo:
            yield from markers.for_gizmo(self.gizmo, self.viewport, self.controls.pointer)
