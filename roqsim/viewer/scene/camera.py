"""The user's camera, and the conversion between pixels and points in the world."""

import functools
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import mujoco
import numpy as np

from roqsim.geometry import Vec3, vec3
from roqsim.optics.imaging import View
from roqsim.render import framing
from roqsim.render.framing import FieldOfView
from roqsim.render.views import BEHIND, FlatView, Orbit, Size, axes
from roqsim.viewer.scene.objects import Item, Points, SceneView

Pixel = tuple[float, float]

# Azimuth and elevation of the orthographic views.
SIDES = {
    "Top": (90.0, -90.0),
    "Bottom": (90.0, 90.0),
    "Front": (180.0, 0.0),
    "Back": (0.0, 0.0),
    "Left": (-90.0, 0.0),
    "Right": (90.0, 0.0),
}
# The part of the screen between the panels is this much larger than the framed scene.
SCENE_MARGIN = 1.1
_LEAST_FREE = 0.1  # Framing ignores panels that leave less than this share of the screen.
_OVERVIEW = 110.0, -45.0
_THREE_QUARTER_VIEW = 215.0, -22.0  # From the front left.
_FLIGHT_PIVOT = 1.5  # Metres ahead of the eye.
_DISTANCES = 0.02, 1e4


class Insets(NamedTuple):
    """The pixels that panels cover at each edge of the screen."""

    left: float = 0.0
    top: float = 0.0
    right: float = 0.0
    bottom: float = 0.0


@dataclass(frozen=True)
class Viewport:
    """A camera on a screen. `fovy` is in degrees, and spans the shorter side, as in Studio.

    A `standoff` above 0 makes the view orthographic. The eye is then that many metres from the
    orbit's centre, and the scale is the one that the perspective view has at that centre.
    """

    orbit: Orbit
    size: Pixel
    fovy: float
    standoff: float = 0.0
    insets: Insets = Insets()  # noqa: RUF009 - it is a tuple

    @property
    def orthographic(self) -> bool:
        return self.standoff > 0

    @functools.cached_property
    def eye(self) -> Vec3:
        return self.orbit._replace(distance=self.standoff or self.orbit.distance).eye

    @property
    def focal(self) -> float:
        """The focal length in pixels."""
        return 0.5 * min(self.size) / math.tan(math.radians(self.fovy) / 2)

    @property
    def field(self) -> FieldOfView:
        fovy = math.degrees(2 * math.atan(0.5 * self.size[1] / self.focal))
        before, after = 2 * np.reshape(self.insets, (2, 2)) / self.size
        covered = before + after > 2 * (1 - _LEAST_FREE)
        left, top = np.where(covered, -1.0, before - 1).tolist()
        right, bottom = np.where(covered, 1.0, 1 - after).tolist()
        return FieldOfView(fovy, self.size[0] / self.size[1], (left, top, right, bottom))

    @functools.cached_property
    def axes(self) -> Points:
        return axes(self.orbit.azimuth, self.orbit.elevation)

    def metres_per_pixel(self, point: Vec3) -> float:
        depth = float(np.subtract(point, self.orbit.eye) @ self.axes[2])
        return (self.orbit.distance if self.orthographic else max(depth, 1e-3)) / self.focal

    def ray(self, pixel: Pixel) -> tuple[Vec3, Vec3]:
        """The origin and unit direction of the ray through `pixel`."""
        turn = self.axes
        across = (np.subtract(pixel, np.divide(self.size, 2)) / self.focal) @ turn[:2]
        if self.orthographic:
            return vec3(self.eye + across * self.orbit.distance), vec3(turn[2])
        return self.orbit.eye, vec3((turn[2] + across) / np.linalg.norm(turn[2] + across))

    def project(self, points: Any) -> Points:
        """The pixel of each point, or NaN for a point behind the camera."""
        local = np.subtract(points, self.eye) @ self.axes.T
        depth = np.where(local[..., 2:] > 1e-3, local[..., 2:], np.nan)
        if self.orthographic:
            depth = depth * 0 + self.orbit.distance
        return np.asarray(local[..., :2] / depth * self.focal + np.divide(self.size, 2))

    def view(self, size: Size) -> View:
        """The same picture for the offscreen renderer."""
        orbit, fovy = self.orbit, self.field.fovy
        if not self.orthographic:
            return orbit.view(size, fovy)
        frame = orbit._replace(distance=self.standoff).view(size, fovy).frame
        height = self.size[1] * orbit.distance / self.focal
        return FlatView.ahead_of(frame, size, height, self.standoff)


@dataclass
class Camera:
    """`orbit` is in world axes, even while the camera follows the `heading` of a tracked object."""

    orbit: Orbit = Orbit((0.0, 0.0, 0.0), 4.0, *_OVERVIEW)  # noqa: RUF009 - it is a tuple
    track: str | None = None
    follow_heading: bool = False
    heading: float = 0.0
    orthographic: bool = False
    flying: bool = False
    distance_before_flight: float = 0.0

    @classmethod
    def opening(cls, scene: SceneView, field: FieldOfView) -> "Camera":
        """The world's `sim.view`. Missing keys frame the only entity, or else the whole scene."""
        stated = {name: value for name, value in scene.objects.view.items() if value is not None}
        track, follows = stated.pop("track", None), bool(stated.pop("follow_heading", False))
        entities = [item for item in scene.objects.items if item.removable]
        tracked = [item for item in entities if item.name == track]
        if subjects := tracked or (entities if len(entities) == 1 else []):
            azimuth, elevation = _THREE_QUARTER_VIEW
            points, margin = outline(scene, subjects[0]), 2.2
        else:
            azimuth, elevation = _OVERVIEW
            points, margin = framing.scene_points(scene.state), SCENE_MARGIN
        azimuth = stated.get("azimuth", BEHIND if track and follows else azimuth)
        orbit = field.fit(points, azimuth, stated.get("elevation", elevation), margin)
        if "lookat" in stated:
            stated["lookat"] = vec3(stated["lookat"])
        camera = cls(orbit._replace(**stated), track, follows and bool(track), BEHIND)
        camera.follow(scene)
        return camera

    def follow(self, scene: SceneView) -> None:
        """Move with the tracked object. The camera stays where it is while that object is absent."""
        anchor = scene.anchor(self.track) if self.track else None
        if anchor and all(map(math.isfinite, (*anchor[0], anchor[1]))):
            turn = math.remainder(anchor[1] - self.heading, 360) if self.follow_heading else 0.0
            self.orbit = self.orbit._replace(lookat=anchor[0], azimuth=self.orbit.azimuth + turn)
            self.heading = anchor[1]

    def start_tracking(self, scene: SceneView, name: str, offset: Vec3 | None = None) -> None:
        """`offset` is from the target to the eye."""
        self.track, self.follow_heading, self.flying = name, False, False
        if offset:
            self.orbit = Orbit.between(offset, (0.0, 0.0, 0.0))
        self.follow(scene)

    def release(self) -> None:
        self.track, self.follow_heading = None, False

    def place(self, orbit: Orbit) -> None:
        self.release()
        self.orbit, self.flying = orbit, False

    def frame(self, points: Points, field: FieldOfView, margin: float) -> None:
        angles = self.orbit.azimuth, self.orbit.elevation
        fit = functools.partial(_fit_flat, field) if self.orthographic else field.fit
        self.place(fit(points, *angles, margin))

    def look_from(self, side: str, points: Points, field: FieldOfView) -> None:
        self.place(_fit_flat(field, points, *SIDES[side], SCENE_MARGIN))
        self.orthographic = True

    def turn(self, right: float, down: float) -> None:
        """Orbit by that many degrees."""
        elevation = max(-90.0, min(self.orbit.elevation - down, 90.0))
        self.orbit = self.orbit._replace(azimuth=self.orbit.azimuth - right, elevation=elevation)

    def zoom(self, notches: float) -> None:
        distance = self.orbit.distance * 0.88 ** max(-20.0, min(notches, 20.0))
        self.orbit = self.orbit._replace(distance=max(_DISTANCES[0], min(distance, _DISTANCES[1])))

    def move(self, shift: Any) -> None:
        """Move by a vector in world axes, and stop tracking."""
        self.release()
        self.orbit = self.orbit._replace(lookat=vec3(np.add(self.orbit.lookat, shift)))

    def travel(self, ahead: float, right: float, up: float) -> None:
        """Move by metres along the line of sight, horizontally to the right, and straight up."""
        turn = axes(self.orbit.azimuth, self.orbit.elevation)
        self.move(ahead * turn[2] + right * turn[0] + (0.0, 0.0, up))

    def toggle_flight(self) -> None:
        """In flight, a drag turns about a point just ahead. Toggling does not change the picture."""
        self.release()
        self.flying, self.orthographic = not self.flying, False
        orbit = self.orbit
        distance = _FLIGHT_PIVOT if self.flying else self.distance_before_flight
        self.distance_before_flight = orbit.distance
        lookat = orbit.eye + distance * axes(orbit.azimuth, orbit.elevation)[2]
        self.orbit = orbit._replace(lookat=vec3(lookat), distance=distance)

    def for_mujoco(self) -> mujoco.MjvCamera:
        camera = mujoco.MjvCamera()
        camera.lookat[:], camera.distance, camera.azimuth, camera.elevation = self.orbit
        camera.orthographic = self.orthographic
        return camera

    def stated(self, *, free: bool = False) -> dict[str, Any]:
        """The camera as the keys of `sim.view`. `free` gives the present picture without tracking."""
        lookat, distance, azimuth, elevation = self.orbit
        keys: dict[str, Any] = {"lookat": [round(value, 3) + 0.0 for value in lookat]}
        if self.track and not free:
            keys = {"track": self.track}
            if self.follow_heading:
                keys["follow_heading"] = True
                azimuth += BEHIND - self.heading
        return keys | {
            "distance": round(float(distance), 3),
            "azimuth": round(float(azimuth) % 360, 2),
            "elevation": round(float(elevation), 2) + 0.0,
        }


def _fit_flat(
    field: FieldOfView, points: Points, azimuth: float, elevation: float, margin: float
) -> Orbit:
    """As `FieldOfView.fit`, for an orthographic view."""
    turn = axes(azimuth, elevation)
    local = points @ turn.T
    middle, slopes = field.slopes(margin)
    distance = max(float((np.ptp(local[:, :2], axis=0) / 2 / slopes).max()), 0.1)
    centre = (local.min(axis=0) + local.max(axis=0)) / 2 - (*(middle * distance), 0.0)
    return Orbit(vec3(centre @ turn), distance, azimuth, elevation)


def outline(scene: SceneView, item: Item) -> Points:
    """Points that enclose an object, for framing it."""
    solids = np.intersect1d(item.geoms, framing.visible_solids(scene.state.model))
    if len(solids):
        return framing.corners(scene.state, solids)
    return np.add(scene.pose(item).position, [(-0.5, -0.5, -0.5), (0.5, 0.5, 0.5)])
