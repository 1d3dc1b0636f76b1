"""Mouse gestures in the scene. A gesture is chosen when a button goes down, and lasts until it is up."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from roqsim.core import commands
from roqsim.geometry import ZERO, Pose, Vec3, vec3
from roqsim.viewer.scene.camera import Pixel
from roqsim.viewer.scene.objects import Key
from roqsim.viewer.sources.source import Ability
from roqsim.viewer.state import ViewerState
from roqsim.viewer.tools.controls import Controls

_BUTTONS = ("MouseLeft", "MouseRight", "MouseMiddle")
_CLICK_SLACK = 4.0  # Pixels.
_DEGREES_PER_SCREEN = 200.0


@dataclass
class _Gesture:
    """A force or the wire acts on an object's `link` at `grip`, a point in that link's frame."""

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

    def update(self, viewer: ViewerState, controls: Controls) -> None:
        self.line = None
        if not controls.on_panel:
            viewer.camera.zoom(controls.wheel)
            button = next((b for b in _BUTTONS if b in controls.hit), None)
            if button and not self._gesture:
                self._gesture = self._begin(viewer, controls, button)
        if not (gesture := self._gesture):
            return
        gesture.dragged |= math.dist(gesture.start, controls.pointer) > _CLICK_SLACK
        self._drag(viewer, gesture, controls.pointer)
        if gesture.button not in controls.held:
            self._gesture = self.line = None
            self._end(viewer, gesture)

    def _begin(self, viewer: ViewerState, controls: Controls, button: str) -> _Gesture:
        at = controls.pointer
        if button != "MouseLeft":
            return _Gesture("pan", button, at, at)
        if viewer.gizmo and viewer.gizmo.take(viewer.viewport, at):
            return _Gesture("grab", button, at, at)
        forcing = controls.shift and self.pushes
        if (
            (forcing or controls.ctrl)
            and viewer.can(Ability.PUSH)
            and not viewer.measure.points_needed
        ):
            hit = viewer.pick(at)
            if hit and viewer.scene and hit.body and not hit.floor:
                viewer.select(viewer.scene.objects.owners[hit.geom], hit.body)
            else:
                hit = None
            if (item := viewer.selected) and item.links and viewer.scene:
                frame = viewer.scene.state.body_pose(item.root + viewer.link)
                point = hit.point if hit else frame.position
                grip = Pose(point).relative_to(frame).position
                if not forcing:
                    viewer.send(commands.AttachWire(item.links[viewer.link], point))
                kind: Literal["force", "wire"] = "force" if forcing else "wire"
                return _Gesture(kind, button, at, at, False, item.key, viewer.link, grip, point)
        return _Gesture("orbit", button, at, at)

    def _drag(self, viewer: ViewerState, gesture: _Gesture, at: Pixel) -> None:
        viewport = viewer.viewport
        moved = np.subtract(at, gesture.last)
        if gesture.kind in ("force", "wire"):
            self._pull(viewer, gesture, at)
        elif gesture.kind == "grab":
            if viewer.gizmo:
                viewer.gizmo.drag(viewport, at)
        elif gesture.dragged and moved.any():
            gesture.last = at
            if gesture.kind == "orbit":
                viewer.camera.turn(*(moved * _DEGREES_PER_SCREEN / viewport.size[1]).tolist())
            else:
                scale = viewport.metres_per_pixel(viewport.orbit.lookat)
                viewer.camera.move(-scale * moved @ viewport.axes[:2])

    def _pull(self, viewer: ViewerState, gesture: _Gesture, at: Pixel) -> None:
        item = viewer.scene.objects.by_key.get(gesture.key) if viewer.scene else None
        if not (item and viewer.scene and gesture.link < len(item.links)):
            return
        body = item.links[gesture.link]
        point = (
            viewer.scene.state.body_pose(item.root + gesture.link) @ Pose(gesture.grip)
        ).position
        across = np.subtract(at, gesture.start) @ viewer.viewport.axes[:2]
        reach = across * viewer.viewport.metres_per_pixel(gesture.first_point)
        if gesture.kind == "force":
            self.line = point, vec3(point + reach)
            viewer.repeat(commands.ApplyForce(body, point, vec3(across * self.acceleration)))
        else:
            self.line = point, vec3(gesture.first_point + reach)
            viewer.repeat(commands.DragWire(self.stiffness, self.line[1]))

    def _end(self, viewer: ViewerState, gesture: _Gesture) -> None:
        if gesture.kind == "wire":
            viewer.send(commands.AttachWire(None))
        elif gesture.kind == "grab" and viewer.gizmo:
            viewer.gizmo.held = None
        elif gesture.kind == "orbit" and not gesture.dragged:
            hit = viewer.pick(gesture.start)
            if viewer.measure.points_needed:
                if hit:
                    viewer.measure.add(hit.point)
            elif hit and viewer.scene and not hit.floor:
                viewer.select(viewer.scene.objects.owners[hit.geom], hit.body)
            else:
                viewer.select(None)
