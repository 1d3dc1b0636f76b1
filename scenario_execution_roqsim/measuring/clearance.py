"""The least gap, seen from above, between a robot's footprint and the obstacles at its height."""

import math
from collections.abc import Callable

import mujoco
import numpy as np
from numpy.typing import NDArray

from roqsim.core import shapes
from roqsim.export.occupancy import band_of
from roqsim.export.outlines import Band, outline
from roqsim.physics.state import State

Points = NDArray[np.float64]

_ANGLES = np.linspace(0, math.tau, 32, endpoint=False)
_BATCH = 200
_STILL = 1e-5
_LEVELS = 0.04  # Heights are rounded to this, m.
_UNTILTED = math.cos(0.1)
_PLANE, _HEIGHT_FIELD = int(mujoco.mjtGeom.mjGEOM_PLANE), int(mujoco.mjtGeom.mjGEOM_HFIELD)


def solid_geoms(state: State, root: int) -> NDArray[np.intp]:
    model = state.model
    solid = (model.geom_contype | model.geom_conaffinity) != 0
    return np.flatnonzero(solid & (model.body_rootid[model.geom_bodyid] == root))


def footprint(state: State, root: int) -> Points:
    """The corners of a convex polygon around a robot, anticlockwise, in the level frame of its root."""
    pose = state.body_pose(root)
    geoms = solid_geoms(state, root)
    axes, reach = shapes.reach_around(state.model, state.data, geoms, _ANGLES + pose.yaw)
    reach = reach - axes @ pose.position
    normals = np.column_stack((np.cos(_ANGLES), np.sin(_ANGLES)))
    pairs = np.stack((normals, np.roll(normals, -1, axis=0)), axis=1)
    corners = np.linalg.solve(pairs, np.column_stack((reach, np.roll(reach, -1)))[..., None])[
        ..., 0
    ]
    return np.asarray(corners[np.linalg.norm(corners - np.roll(corners, 1, axis=0), axis=1) > 1e-5])


class Clearance:
    """For one scene. Poses are gathered and then measured in batches, which is far cheaper."""

    def __init__(self, state: State, root: int, is_obstacle: Callable[[State, int], bool]) -> None:
        self.least = math.inf
        self._state, self._root, self._is_obstacle = state, root, is_obstacle
        model = state.model
        self._footprint = footprint(state, root)
        self._radius = float(np.linalg.norm(self._footprint, axis=1).max())
        band, z = band_of(state, solid_geoms(state, root)), state.body_pose(root).position[2]
        self._band = Band(band.low - z, band.high - z)
        # A geom's owner is the body that it moves with, such as a door on its hinge.
        roots, welds = model.body_rootid[model.geom_bodyid], model.body_weldid[model.geom_bodyid]
        self._owners = np.where(welds > 0, welds, roots)
        solid = (model.geom_contype | model.geom_conaffinity) != 0
        self._geoms = np.flatnonzero(solid & (roots != root) & (model.geom_type != _HEIGHT_FIELD))
        self._roots = np.unique([root, *self._owners[self._geoms]])
        self._positions: list[Points] = []
        self._orientations: list[Points] = []

    def sample(self) -> None:
        """The state's poses must be up to date."""
        data = self._state.data
        self._positions.append(data.xpos.take(self._roots, 0))
        self._orientations.append(data.xquat.take(self._roots, 0))
        if len(self._positions) == _BATCH:
            self.measure()

    def measure(self) -> None:
        """Bring `least` up to date. For what has moved, the robot is placed relative to it."""
        if not self._positions:
            return
        state = self._state
        state.update_poses()
        positions, orientations = np.array(self._positions), np.array(self._orientations)
        self._positions, self._orientations = [], []
        at, turned = state.data.xpos[self._roots], state.data.xquat[self._roots]
        then, now = _planar(positions, orientations), _planar(at, turned)
        own = np.searchsorted(self._roots, self._root)
        robot, heights, risen = then[:, own], positions[:, own, 2], at[:, 2] - positions[..., 2]
        changes = then - now, risen[..., None], orientations - turned
        moved = np.abs(np.concatenate(changes, axis=-1)).max(axis=(0, 2)) > _STILL
        owners = self._owners[self._geoms]
        self._approach_levels(robot, heights, self._geoms[~np.isin(owners, self._roots[moved])])
        for index in np.flatnonzero(moved & (self._roots != self._root)):
            owner, turn = self._roots[index], now[index, 2] - then[:, index, 2]
            offsets = _rotated((robot - then[:, index])[:, None, :2], turn)[:, 0]
            poses = np.column_stack((now[index, :2] + offsets, robot[:, 2] + turn))
            # A barrier that has swung down since was not where it is now.
            valid = _up(orientations[:, index]) @ _up(turned[index]) > _UNTILTED
            valid |= state.model.body_rootid[owner] == owner
            levels = heights + risen[:, index]
            self._approach_levels(poses[valid], levels[valid], self._geoms[owners == owner])

    def _approach_levels(self, poses: Points, heights: Points, geoms: NDArray[np.intp]) -> None:
        levels = heights[-1:] + np.round((heights - heights[-1:]) / _LEVELS) * _LEVELS
        for z in np.unique(levels).tolist():
            self._approach(poses[levels == z], geoms, Band(self._band.low + z, self._band.high + z))

    def _approach(self, poses: Points, geoms: NDArray[np.intp], band: Band) -> None:
        """Geoms are tried from the nearest bounding circle on, until none can be nearer."""
        state = self._state
        model, data = state.model, state.data
        shape = poses[:, None, :2] + _rotated(self._footprint[None], poses[:, 2])
        centres, reach = data.geom_xpos[geoms, :2], model.geom_rbound[geoms] + self._radius
        low, high = poses[:, :2].min(0), poses[:, :2].max(0)
        bounds = np.linalg.norm(centres - np.clip(centres, low, high), axis=1) - reach
        bounds[model.geom_type[geoms] == _PLANE] = -math.inf
        for index in np.argsort(bounds, kind="stable").tolist():
            if bounds[index] >= self.least or not self.least:
                return
            geom = int(geoms[index])
            if model.geom_type[geom] == _PLANE:
                normal = data.geom_xmat[geom, 2::3]
                if abs(normal[2]) < 0.5 and self._is_obstacle(state, geom):
                    gap = ((shape - centres[index]) @ normal[:2]).min() / np.hypot(*normal[:2])
                    self.least = min(self.least, max(float(gap), 0.0))
                continue
            near = np.linalg.norm(poses[:, :2] - centres[index], axis=1) - reach[index] < self.least
            if (
                near.any()
                and (found := outline(state, geom, band))
                and self._is_obstacle(state, geom)
            ):
                gaps = _to_sides(poses[near, None, :2], found.corners[None])
                close = gaps < min(self.least, gaps.min() + self._radius) + self._radius
                if close.any():
                    self.least = min(self.least, _gap(shape[near][close], found.corners[None]))


def _planar(positions: Points, orientations: Points) -> Points:
    """x, y and yaw along the last axis."""
    w, x, y, z = np.moveaxis(orientations, -1, 0)
    yaw = np.arctan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))
    return np.concatenate((positions[..., :2], yaw[..., None]), axis=-1)


def _up(orientations: Points) -> Points:
    """The world's z axis in each frame, which a turn about that axis leaves as it is."""
    w, x, y, z = np.moveaxis(orientations, -1, 0)
    return np.stack((2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)), axis=-1)


def _rotated(points: Points, angles: Points) -> Points:
    cos, sin, x, y = (
        np.cos(angles)[:, None],
        np.sin(angles)[:, None],
        points[..., 0],
        points[..., 1],
    )
    return np.stack((cos * x - sin * y, sin * x + cos * y), axis=-1)


def _offsets(points: Points, polygons: Points) -> tuple[Points, Points, Points, Points]:
    """x and y of each side, and of each point from each side's start: by sample, point and side."""
    sides = (np.roll(polygons, -1, axis=1) - polygons)[:, None]
    x, y = (points[:, :, None, axis] - polygons[:, None, :, axis] for axis in (0, 1))
    return sides[..., 0], sides[..., 1], x, y


def _to_sides(points: Points, polygons: Points) -> Points:
    """For each sample, the least distance from its points to its polygon's sides."""
    dx, dy, x, y = _offsets(points, polygons)
    along = np.clip((x * dx + y * dy) / np.maximum(dx * dx + dy * dy, 1e-24), 0, 1)
    return np.asarray(np.sqrt(((x - along * dx) ** 2 + (y - along * dy) ** 2).min(axis=(1, 2))))


def _beyond_a_side(points: Points, polygons: Points) -> NDArray[np.bool_]:
    dx, dy, x, y = _offsets(points, polygons)
    return np.asarray(np.any(np.all(dx * y - dy * x < 0, axis=1), axis=1))


def _gap(first: Points, second: Points) -> float:
    """Between convex polygons that run anticlockwise, over all samples."""
    if not (_beyond_a_side(first, second) | _beyond_a_side(second, first)).all():
        return 0.0
    return float(min(_to_sides(first, second).min(), _to_sides(second, first).min()))
