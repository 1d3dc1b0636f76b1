"""What the mouse does in the scene. A gesture is chosen when a button goes down, and then stays."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from roqsim.core import commands
from roqsim.core.commands import Body
from roqsim.geometry import ZERO, Pose, Vec3, vec3
from roqsim.viewer.scene.camera import Pixel
from roqsim.viewer.scene.objects import Key
from roqsim.viewer.sources.source import Ability
from roqsim.viewer.tools.controls import Controls

if TYPE_CHECKING:
    from roqsim.viewer.app import App

_BUTTONS = ("MouseLeft", "MouseRight", "MouseMiddle")
_CLICK_SLACK = 4.0  # Pixels.
_DEGREES_PER_SCREEN = 200.0


@dataclass
class _Gesture:
    """A force or the wire holds the `link` of an object at `grip`, a point in the link's frame."""

    kind: Literal["orbit", "pan", "grab", "force", "wire"]
    button: str
    start: Pixel
    last: Pixel
    dragged: bool = False
    key: Key = (0, "")
    link: int = 0
    grip: Vec3 = ZERO
    first_point: Vec3 = ZERO


class Pointer:
    """`acceleration` is m/s² for each pixel of a drag, and `stiffness` N/m for each kg.

    `line` runs from the grip to the pointer, while a force or the wire acts.
    """

    def __init__(self) -> None:
        self.pushes = True
        self.acceleration = 0.1
        self.stiffness = 60.0
        self.line: tuple[Vec3, Vec3] | None = None
        self._gesture: _Gesture | None = None

    def update(self, app: "App", controls: Controls) -> None:
        self.line = None
        if not controls.on_panel:
            app.camera.zoom(controls.wheel)
            button = next((b for b in _BUTTONS if b in controls.hit), None)
            if button and not self._gesture:
                self._gesture = self._begin(app, controls, button)
        if not (gesture := self._gesture):
            return
        gesture.dragged |= math.dist(gesture.start, controls.pointer) > _CLICK_SLACK
        self._drag(app, gesture, controls.pointer)
        if gesture.button not in controls.held:
            self._gesture = self.line = None
            self._end(app, gesture)

    def _begin(self, app: "App", controls: Controls, button: str) -> _Gesture:
        at = controls.pointer
        if button != "MouseLeft":
            return _Gesture("pan", button, at, at)
        if app.gizmo and app.gizmo.take(app.viewport, at):
            return _Gesture("grab", button, at, at)
        forcing = controls.shift and self.pushes
        if (forcing or controls.ctrl) and app.can(Ability.PUSH) and not app.measure.points_needed:
            hit = app.pick(at)
            if hit and app.scene and hit.body and not hit.floor:
                app.select(app.scene.objects.owners[hit.geom], hit.body)
            else:
                hit = None
            if (item := app.selected) and item.links and app.scene:
                frame = app.scene.state.body_pose(item.root + app.link)
                point = hit.point if hit else frame.position
                grip = Pose(point).relative_to(frame).position
                if not forcing:
                    app.send(commands.AttachWire(item.links[app.link], point))
                kind: Literal["force", "wire"] = "force" if forcing else "wire"
                return _Gesture(kind, button, at, at, False, item.key, app.link, grip, point)
        return _Gesture("orbit", button, at, at)

    def _drag(self, app: "App", gesture: _Gesture, at: Pixel) -> None:
        viewport = app.viewport
        moved = np.subtract(at, gesture.last)
        if gesture.kind in ("force", "wire"):
            self._pull(app, gesture, at)
        elif gesture.kind == "grab":
            if app.gizmo:
                app.gizmo.drag(viewport, at)
        elif gesture.dragged and moved.any():
            gesture.last = at
            if gesture.kind == "orbit":
                app.camera.turn(*(moved * _DEGREES_PER_SCREEN / viewport.size[1]).tolist())
            else:
                scale = viewport.metres_per_pixel(viewport.orbit.lookat)
                app.camera.move(-scale * moved @ viewport.axes[:2])

    def _pull(self, app: "App", gesture: _Gesture, at: Pixel) -> None:
        item = app.scene.objects.by_key.get(gesture.key) if app.scene else None
        if not (item and app.scene and gesture.link < len(item.links)):
            return
        body: Body = item.links[gesture.link]
        point = (app.scene.state.body_pose(item.root + gesture.link) @ Pose(gesture.grip)).position
        across = np.subtract(at, gesture.start) @ app.viewport.axes[:2]
        reach = across * app.viewport.metres_per_pixel(gesture.first_point)
        if gesture.kind == "force":
            self.line = point, vec3(point + reach)
            app.repeat(commands.ApplyForce(body, point, vec3(across * self.acceleration)))
        else:
            self.line = point, vec3(gesture.first_point + reach)
            app.repeat(commands.DragWire(self.stiffness, self.line[1]))

    def _end(self, app: "App", gesture: _Gesture) -> None:
        if gesture.kind == "wire":
            app.send(commands.AttachWire(None))
        elif gesture.kind == "grab" and app.gizmo:
            app.gizmo.held = None
        elif gesture.kind == "orbit" and not gesture.dragged:
            hit = app.pick(gesture.start)
            if app.measure.points_needed:
                if hit:
                    app.measure.add(hit.point)
            elif hit and app.scene and not hit.floor:
                app.select(app.scene.objects.owners[hit.geom], hit.body)
            else:
                app.select(None)
