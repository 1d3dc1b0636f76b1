"""Choosing a camera's pose when the user gives none, and finding the ceiling that is in its way."""

import itertools
import logging
import math
import re
from typing import NamedTuple

import mujoco
import numpy as np
from numpy.typing import NDArray

from roqsim.errors import InputError, NotFoundError
from roqsim.geometry import vec3
from roqsim.optics.imaging import VISIBLE_GROUPS
from roqsim.physics.state import State
from roqsim.render.views import Moment, Orbit, axes

Geoms = NDArray[np.intp]
Points = NDArray[np.float64]

# A view from the front left, in degrees from a body's heading.
_THREE_QUARTER_AZIMUTH = 215.0
_FOCUS_ELEVATIONS = (-25.0, -40.0, -10.0, -60.0, -85.0)
_SIGNS = np.array(list(itertools.product((-1, 1), repeat=3)))
_CEILING_NAME = re.compile(r"(?i)(?<![a-z])(ceiling|roof)")
_HEADROOM = 1.8

_log = logging.getLogger("roqsim")


class FieldOfView(NamedTuple):
    """`fovy` is in degrees from top to bottom, and `aspect` is width over height.

    `free` is the left, top, right and bottom of the part that no panel covers, each from -1 to 1.
    """

    fovy: float
    aspect: float
    free: tuple[float, float, float, float] = (-1.0, -1.0, 1.0, 1.0)

    def slopes(self, margin: float) -> tuple[Points, Points]:
        """The slopes (right, down) of the free part's middle, and of half its size within the margin."""
        whole = math.tan(math.radians(self.fovy) / 2) * np.array([self.aspect, 1.0])
        first, last = np.reshape(self.free, (2, 2))
        return whole * (first + last) / 2, whole * (last - first) / 2 / margin

    def fit(self, points: Points, azimuth: float, elevation: float, margin: float = 1.04) -> Orbit:
        """The nearest camera at these angles that has every point in the free part, centred."""
        turn = axes(azimuth, elevation)
        local = points @ turn.T
        middle, slopes = self.slopes(margin)
        # Push each side of the frustum against the points; opposite sides meet at an eye.
        high = (local[:, :2] - (middle + slopes) * local[:, 2:]).max(axis=0)
        low = (local[:, :2] - (middle - slopes) * local[:, 2:]).min(axis=0)
        eye = ((low - high) / (2 * slopes)).min()
        depth = (local[:, 2].min() + local[:, 2].max()) / 2
        lookat = np.array([*((high + low) / 2 + middle * eye), depth]) @ turn
        return Orbit(vec3(lookat), max(float(depth - eye), 1e-3), azimuth, elevation)


def visible_solids(model: mujoco.MjModel) -> Geoms:
    """The visible geoms other than planes, because a floor would dwarf what stands on it."""
    drawn = VISIBLE_GROUPS.take(model.geom_group, mode="clip").astype(bool)
    return np.flatnonzero(drawn & (model.geom_type != mujoco.mjtGeom.mjGEOM_PLANE))


def corners(state: State, geoms: Geoms) -> Points:
    """The eight corners of each geom's bounding box, in the world."""
    state.update_poses()
    boxes, data = state.model.geom_aabb[geoms], state.data
    local = boxes[:, None, :3] + boxes[:, None, 3:] * _SIGNS
    turned = local @ data.geom_xmat[geoms].reshape(-1, 3, 3).transpose(0, 2, 1)
    return np.asarray(turned + data.geom_xpos[geoms, None]).reshape(-1, 3)


def _main_solids(state: State) -> Geoms:
    """The visible solids, without strays that are kilometres away from all the others."""
    state.update_poses()
    if not len(solids := visible_solids(state.model)):
        return solids
    centres = state.data.geom_xpos[solids]
    away = np.linalg.norm(centres - np.median(centres, axis=0), axis=1)
    return np.asarray(solids[~(away > max(1000.0, 100 * np.quantile(away, 0.9, method="lower")))])


def scene_points(state: State) -> Points:
    """Points that enclose the scene. In a world of planes alone, they enclose MuJoCo's extent."""
    points, statistic = corners(state, _main_solids(state)), state.model.stat
    return points if len(points) else statistic.center + _SIGNS * (0.5, 0.5, 0) * statistic.extent


class Target(NamedTuple):
    """Something to take a picture of. `heading` is in degrees. A lone geom is not `trackable`."""

    geoms: Geoms
    points: Points
    heading: float
    trackable: bool = True

    @classmethod
    def named(cls, moment: Moment, name: str) -> "Target":
        """An entity, a body or a site's body with all that it carries, or else a geom."""
        state, model = moment.state, moment.state.model
        try:
            frame = moment.scene.frame(name)
        except NotFoundError as unknown:
            try:
                geoms = np.array([moment.scene.names.find(["geom"], name)[1]])
            except NotFoundError:
                raise unknown from None
            if model.geom_type[geoms[0]] == mujoco.mjtGeom.mjGEOM_PLANE:
                raise InputError(f"{name!r} is a plane, which has no size to frame") from None
            return cls(geoms, corners(state, geoms), 0.0, trackable=False)
        below = np.arange(model.nbody) == frame.body
        for body in range(frame.body + 1, model.nbody):
            below[body] = below[model.body_parentid[body]]
        geoms, pose = visible_solids(model), state.pose(frame)
        geoms = geoms[below[model.geom_bodyid[geoms]]]
        points = corners(state, geoms) if len(geoms) else pose.position + 0.2 * _SIGNS
        return cls(geoms, points, math.degrees(pose.yaw))

    @property
    def diameter(self) -> float:
        return float(np.linalg.norm(np.ptp(self.points, axis=0)))


def focus(state: State, target: Target, field: FieldOfView, margin: float) -> Orbit:
    """A three-quarter view of `target`, or the nearest view from which most of it is in sight."""
    boxes = target.points.reshape(-1, 8, 3)
    centres = boxes.mean(axis=1, keepdims=True)
    samples = (centres + 0.5 * (boxes - centres)).reshape(-1, 3)
    samples = samples[:: 1 + len(samples) // 100]
    turns = sorted(range(-165, 181, 15), key=abs)
    best: tuple[float, Orbit] | None = None
    for room, elevation, turn in itertools.product((margin, 1.04), _FOCUS_ELEVATIONS, turns):
        azimuth = (target.heading + _THREE_QUARTER_AZIMUTH + turn) % 360
        orbit = field.fit(target.points, azimuth, elevation, room)
        share = _share_in_sight(state, np.array(orbit.eye), samples, target.geoms)
        if share == 1:
            return orbit
        if best is None or share > best[0] + 0.02:
            best = share, orbit
    assert best
    if best[0] < 0.5:
        _log.warning("no viewpoint has a clear line of sight; try --no-ceiling, or --view")
    return best[1]


def _share_in_sight(state: State, eye: Points, samples: Points, own: Geoms) -> float:
    rays = samples - eye
    hit, reach = np.empty(len(rays), np.int32), np.empty(len(rays))
    mujoco.mj_multiRay(
        state.model, state.data, eye, rays.ravel(), VISIBLE_GROUPS, True, -1,
        hit, reach, None, len(rays), mujoco.mjMAXVAL,
    )  # fmt: skip
    return float(np.mean((hit < 0) | (reach >= 1) | np.isin(hit, own)))


def ceiling_height(state: State) -> float:
    """The height from which the ceiling hides the scene, in metres. It is infinite if there is none."""
    geoms = ceiling(state)
    return float(state.data.geom_xpos[geoms, 2].min(initial=math.inf))


def ceiling(state: State) -> Geoms:
    """Fixed geoms that are named a ceiling or roof, or that together cover a third of the scene.

    Geoms that lie wholly above the underside of such a roof are included.
    """
    model = state.model
    state.update_poses()
    fixed = model.body_treeid[model.geom_bodyid] < 0
    found = {geom for geom in np.flatnonzero(fixed).tolist() if _is_named_ceiling(model, geom)}
    down = state.data.geom_xmat[:, 8] < -0.99
    planes = np.flatnonzero(down & (model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE))
    found.update(planes.tolist())
    solids = _main_solids(state)
    if len(solids := solids[fixed[solids]]):
        boxes = corners(state, solids).reshape(-1, 8, 3)
        low, extent = boxes.min(axis=1), np.ptp(boxes, axis=1)
        # Only slabs in the upper third count, so that shelves and upper floors stay.
        bottom, top = min(low[:, 2].min(), 0.0), boxes[..., 2].max()
        high = low[:, 2] >= bottom + max(_HEADROOM, (top - bottom) * 2 / 3)
        slabs = high & (extent[:, 2] < extent[:, :2].min(axis=1) / 2)
        footprint = np.ptp(boxes.reshape(-1, 3), axis=0)[:2].prod()
        if extent[slabs, :2].prod(axis=1).sum() > footprint / 3:
            found.update(solids[low[:, 2] >= low[slabs, 2].min()].tolist())
    return np.array(sorted(found), np.intp)


def _is_named_ceiling(model: mujoco.MjModel, geom: int) -> bool:
    names = model.geom(geom).name, model.body(model.geom_bodyid[geom]).name
    return any(map(_CEILING_NAME.search, names))
