"""What is drawn besides the world: lines, dots and labels over the picture, and lidar hits in it."""

import itertools
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from roqsim.geometry import Pose, Vec3
from roqsim.viewer.scene.camera import Pixel, Viewport
from roqsim.viewer.scene.objects import Item, Points, SceneView, Sensor, placed
from roqsim.viewer.tools.measure import Measure
from roqsim.viewer.tools.pose_gizmo import PoseGizmo

Color = tuple[float, float, float]

_AXIS_COLORS = (0.95, 0.25, 0.25), (0.3, 0.85, 0.3), (0.3, 0.5, 1.0)
_YELLOW, _ORANGE = (1.0, 0.85, 0.1), (1.0, 0.55, 0.1)
_CYAN, _PINK = (0.1, 0.85, 0.95), (1.0, 0.3, 0.8)
_MOST = 400  # The most body frames, contacts or lidar hits that are drawn.
_SCAN_PERIOD = 0.1  # Wall seconds.
_LONGEST_FRUSTUM = 10.0
_NEWTONS_PER_METRE = 100.0


class Line(NamedTuple):
    points: Any
    color: Color
    width: float = 2.0
    arrow: bool = False


class Dots(NamedTuple):
    points: Any
    color: Color
    radius: float


class Label(NamedTuple):
    point: Any
    text: str


Marker = Line | Dots | Label


@dataclass
class Switches:
    """What to show. The sets hold sensors as (tag, sensor).

    `force_length` is the arrow length in metres of the greatest force, or of 100 N if `absolute`. The
    selected object's lidar hits are shown unless the lidar is in `muted`.
    """

    collisions: bool = False
    x_ray: bool = False
    ceiling: bool = True
    world_frame: bool = False
    body_frames: bool = False
    centres: bool = False
    contact_points: bool = False
    contact_forces: bool = False
    absolute: bool = False
    all_lidars: bool = False
    point_clouds: bool = True
    point_radius: float = 4.0
    force_length: float = 0.5
    frustums: set[tuple[int, Sensor]] = field(default_factory=set)
    frames: set[tuple[int, Sensor]] = field(default_factory=set)
    muted: set[tuple[int, Sensor]] = field(default_factory=set)


def for_scene(scene: SceneView, shown: Switches, selected: Item | None) -> Iterator[Marker]:
    if shown.world_frame:
        yield from _triad(Pose(), 1.0)
    if shown.body_frames:
        bodies = (item.root + n for item in scene.objects.items for n in range(len(item.links)))
        for body in itertools.islice(bodies, _MOST):
            yield from _triad(scene.state.body_pose(body), 0.12)
    if shown.centres:
        yield Dots(scene.centres_of_mass()[:_MOST], _PINK, 5.0)
    if shown.contact_points:
        yield Dots(scene.contacts().points[:_MOST], _YELLOW, shown.point_radius)
    if shown.contact_forces:
        yield from _forces(scene, shown, selected)
    for item, sensor in _sensors(scene):
        if (item.tag, sensor) in shown.frames:
            yield from _triad(scene.sensor_pose(item, sensor), 0.3)
        if (item.tag, sensor) in shown.frustums:
            yield from _frustum(scene, item, sensor)


class LidarHits:
    """Scans once in each _SCAN_PERIOD, because a scan is slow. `points` is thinned to _MOST."""

    def __init__(self) -> None:
        self.points: Points = np.empty((0, 3))
        self._lidars: list[tuple[Item, Sensor]] = []
        self._scanned = -math.inf

    def update(self, scene: SceneView, selected: Item | None, shown: Switches) -> None:
        lidars = [
            (item, sensor)
            for item, sensor in _sensors(scene)
            if sensor.hits
            and (shown.all_lidars or item is selected)
            and (item.tag, sensor) not in shown.muted
        ]
        if lidars != self._lidars or time.monotonic() - self._scanned > _SCAN_PERIOD:
            hits = np.concatenate([np.empty((0, 3)), *itertools.starmap(scene.hits, lidars)])
            self.points = hits[np.linspace(0, len(hits) - 1, min(len(hits), _MOST)).astype(int)]
            self._lidars, self._scanned = lidars, time.monotonic()


def _sensors(scene: SceneView) -> Iterator[tuple[Item, Sensor]]:
    return ((item, sensor) for item in scene.objects.items for sensor in item.sensors)


def _triad(pose: Pose, length: float) -> Iterator[Line]:
    for tip, color in zip(placed(pose, length * np.eye(3)), _AXIS_COLORS, strict=True):
        yield Line((pose.position, tip), color)


def _forces(scene: SceneView, shown: Switches, selected: Item | None) -> Iterator[Line]:
    """A force on the selection is drawn as it acts on the selection. Other forces point upwards."""
    points, forces, items = (column[:_MOST] for column in scene.contacts())
    signs = np.where(forces[:, 2] < 0, -1.0, 1.0)
    if selected:
        signs[items[:, 0] == selected.index], signs[items[:, 1] == selected.index] = -1.0, 1.0
    greatest = np.linalg.norm(forces, axis=1).max(initial=1e-9)
    scale = shown.force_length / (_NEWTONS_PER_METRE if shown.absolute else greatest)
    for point, force in zip(points, forces * signs[:, None] * scale, strict=True):
        yield Line((point, point + force), _ORANGE, arrow=True)


def _frustum(scene: SceneView, item: Item, sensor: Sensor) -> Iterator[Line]:
    """The outline of a camera's view, without distortion. A fisheye's is cut off at 160 degrees."""
    view = scene.camera(item, sensor)
    lens, depth = view.lens, sensor.kind == "depth"
    left, right, top, bottom = (
        np.tan(np.clip(lens.edges, -1.4, 1.4)) if lens.fisheye else lens.edges
    )
    rim = np.array([(left, top, 1), (right, top, 1), (right, bottom, 1), (left, bottom, 1)])
    pose = scene.state.pose(view.frame)
    corners = placed(pose, rim * (sensor.reach[1] if depth else min(lens.far, _LONGEST_FRUSTUM)))
    color = _ORANGE if depth else _CYAN
    yield Line([*corners, corners[0]], color, 1.5)
    yield from (Line((pose.position, corner), color, 1.5) for corner in corners)


def for_tools(pull: tuple[Vec3, Vec3] | None, measure: Measure) -> Iterator[Marker]:
    """The arrow of a force or a wire, and the points and result of a measurement."""
    if pull:
        yield Line(pull, _PINK, 3.0, arrow=True)
    if points := measure.points:
        yield Line(points, _YELLOW)
        yield Dots(points, _YELLOW, 4.0)
        if result := measure.result:
            yield Label(points[1] if len(points) == 3 else np.mean(points, axis=0), result)


def for_gizmo(gizmo: PoseGizmo, viewport: Viewport, pointer: Pixel) -> Iterator[Marker]:
    highlighted = gizmo.held or gizmo.under(viewport, pointer)
    for handle, path in gizmo.handles(viewport).items():
        color = _YELLOW if handle == highlighted else _AXIS_COLORS[handle.axis]
        yield Line(path if handle.turns else path[[0, -1]], color, 3.0, not handle.turns)
