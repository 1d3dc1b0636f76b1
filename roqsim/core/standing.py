"""Putting a model on whatever is under it."""

from collections.abc import Sequence

import mujoco
import numpy as np
from numpy.typing import NDArray

from roqsim.core.pieces import is_piece
from roqsim.core.scene import Scene
from roqsim.geometry import Pose, multiply, quat, rotate, vec3
from roqsim.physics.state import State

Array = NDArray[np.float64]
Geoms = NDArray[np.intp]

_TYPE = mujoco.mjtGeom
# Where the ground is looked for, in shares of the footprint's half sides.
_PROBES = 0.7 * np.array([(x, y) for x in (0, -1, 1) for y in (0, -1, 1)])
# A model is placed under an overhang if it fits there, or if there is this much room, m.
_HEADROOM = 0.5
# Ground that is this near to a plane, as a share of the footprint, is a slope that tilts the model.
_EVEN = 0.02
_AROUND = np.array([(1, 0), (0.7, 0.7), (0, 1), (-0.7, 0.7), (-1, 0), (0, -1)])
# Where a world's floor is looked for, in shares of its sides, and the least area of a floor, m².
_SAMPLES, _SMALLEST_FLOOR = (np.mgrid[:9, :9].reshape(2, -1).T + 0.5) / 9, 9.0
_UP = np.array([0.0, 0.0, 1.0])


def stand(scene: Scene, state: State, roots: Sequence[int]) -> None:
    """Move each free or mocap body from its height on a floor at z = 0 to that on its ground.

    Of several surfaces with room above them, the ground is the one nearest to z = 0. Fixed things
    are placed before free ones, and large before small, so each can stand on those before it.
    """
    if not roots:
        return
    ground = _Ground(scene, state)
    for root in roots:
        ground.placed[ground.geoms(root)] = False
    free = state.model.body_mocapid < 0
    for root in sorted(roots, key=lambda root: (free[root], -ground.area(root))):
        ground.place(root)


def floor_level(scene: Scene, state: State) -> float:
    """The height of the ground in most of the area that a world's fixed things cover."""
    return _Ground(scene, state).level()


class _Ground:
    def __init__(self, scene: Scene, state: State) -> None:
        self._state = state
        model = self._model = state.model
        self._roots = model.body_rootid[model.geom_bodyid]
        self._solid = (model.geom_contype | model.geom_conaffinity) != 0
        self._fixed = model.body_treeid[model.geom_bodyid] < 0
        agents = [scene.frame(n).body for n, e in scene.entities.items() if e.kind != "prop"]
        self._of_agents = np.isin(self._roots, agents)
        self._agents = set(agents)
        self._planes = model.geom_type == _TYPE.mjGEOM_PLANE
        self.placed = self._solid.copy()
        self._low, self._high = np.empty((2, model.ngeom, 3))
        self._measure(np.arange(model.ngeom))

    def _measure(self, geoms: Geoms) -> None:
        """Update the bounding boxes of `geoms` along the world's axes."""
        self._state.update_poses()
        data, boxes = self._state.data, self._model.geom_aabb[geoms]
        axes = data.geom_xmat[geoms].reshape(-1, 3, 3)
        centres = data.geom_xpos[geoms] + np.einsum("nij,nj->ni", axes, boxes[:, :3])
        reach = np.einsum("nij,nj->ni", np.abs(axes), boxes[:, 3:])
        reach[self._planes[geoms]] = np.inf
        self._low[geoms], self._high[geoms] = centres - reach, centres + reach

    def geoms(self, root: int) -> Geoms:
        return np.flatnonzero(self._roots == root)

    def _extent(self, root: int) -> tuple[Geoms, Array, Array]:
        """A model's solid geoms, or all if none is solid, and the corners of their bounding box."""
        geoms = self.geoms(root)
        geoms = geoms[~self._planes[geoms]]
        geoms = geoms[self._solid[geoms]] if self._solid[geoms].any() else geoms
        if not len(geoms):
            return geoms, self._state.data.xpos[root].copy(), self._state.data.xpos[root].copy()
        return geoms, self._low[geoms].min(axis=0), self._high[geoms].max(axis=0)

    def area(self, root: int) -> float:
        _, low, high = self._extent(root)
        return round(float(np.prod((high - low)[:2])), 9)

    def level(self) -> float:
        fixed = self._solid & self._fixed & ~self._of_agents
        planes = np.flatnonzero(fixed & self._planes).tolist()
        below = self._top(np.zeros(2), planes, _HEADROOM, free=False)
        base, bounded = below[0] if below else 0.0, np.flatnonzero(fixed & ~self._planes)
        if not len(bounded):
            return base
        low, high = self._low[bounded], self._high[bounded]
        corner, sides = low.min(axis=0)[:2], (high.max(axis=0) - low.min(axis=0))[:2]
        tops = []
        for point in corner + _SAMPLES * sides:
            under = bounded[((low[:, :2] <= point) & (point <= high[:, :2])).all(axis=1)]
            if top := self._top(point, [*planes, *under.tolist()], _HEADROOM, free=False):
                tops.append(top[0])
        level = sorted(tops)[(len(tops) - 1) // 2] if tops else base
        # The top of a crate is no floor, because it is small or has nothing on it.
        area = sides.prod() * len(tops) / len(_SAMPLES)
        return (
            level if area >= _SMALLEST_FLOOR and high[:, 2].max() > level + _HEADROOM / 2 else base
        )

    def place(self, root: int) -> None:
        own, low, high = self._extent(root)
        free = self._model.body_mocapid[root] < 0
        near = (self._low[:, :2] <= high[:2]) & (self._high[:, :2] >= low[:2])
        able = self.placed & near[:, 0] & near[:, 1] & (self._roots != root)
        if root in self._agents or not free:
            able &= ~self._of_agents
        if free and self._solid[own].any():  # It would fall through what it does not collide with.
            types, affinities = self._model.geom_contype, self._model.geom_conaffinity
            able &= (
                types & np.bitwise_or.reduce(affinities[own])
                | affinities & np.bitwise_or.reduce(types[own])
            ) != 0
        supports = [g for g in np.flatnonzero(able).tolist() if free or self._holds_fixed_things(g)]
        if not all(map(self._is_the_floor, supports)):
            points = (low + high)[:2] / 2 + _PROBES * (high - low)[:2] / 2
            room = min(float(high[2] - low[2]), _HEADROOM)
            found = [(p, *top) for p in points if (top := self._top(p, supports, room, free))]
            if found:
                places, heights, geoms = map(np.array, zip(*found, strict=True))
                pieces = np.array([g for g in supports if is_piece(self._model, g)], np.intp)
                self._put(root, own if free else own[:0], places, heights, geoms, pieces)
                self._measure(self.geoms(root))
        geoms = self.geoms(root)
        self.placed[geoms] = self._solid[geoms]

    def _is_the_floor(self, geom: int) -> bool:
        data = self._state.data
        return bool(
            self._planes[geom] and data.geom_xmat[geom, 8] == 1 and not data.geom_xpos[geom, 2]
        )

    def _holds_fixed_things(self, geom: int) -> bool:
        """A fixed thing stays inside a wall or a post, and is not put on something that can move."""
        if int(self._model.geom_type[geom]) in (_TYPE.mjGEOM_PLANE, _TYPE.mjGEOM_HFIELD):
            return True
        height, thickness = (
            self._high[geom, 2] - self._low[geom, 2],
            self._model.geom_aabb[geom, 3:],
        )
        upright = np.abs(self._state.data.geom_xmat[geom, 6:]).argmax()
        wide = height < 4 * np.delete(thickness, upright).min()
        return bool(self._fixed[geom] and (wide or self._is_amid_pieces(geom, height)))

    def _is_amid_pieces(self, geom: int, height: float) -> bool:
        """Whether a narrow piece of a mesh has high ground on all sides, as in a hill and not a wall."""
        if not is_piece(self._model, geom):
            return False
        level = self._high[geom, 2] - height / 2
        high = (self._roots == self._roots[geom]) & self._solid & (self._high[:, 2] > level)
        for point in (self._low[geom] + self._high[geom])[:2] / 2 + height / 4 * _AROUND:
            over = ((self._low[:, :2] <= point) & (self._high[:, :2] >= point)).all(axis=1)
            spans = (self._span(other, point) for other in np.flatnonzero(high & over).tolist())
            if not any(span and span[1] > level for span in spans):
                return False
        return True

    def _top(
        self, point: Array, geoms: Sequence[int], room: float, free: bool
    ) -> tuple[float, int] | None:
        """The height of the ground at a point, and the geom that it is."""
        spans = [(*span, geom) for geom in geoms if (span := self._span(geom, point))]
        if free:  # What it rests on is a mesh's hull, which may be above the surface that is drawn.
            spans = [(low, max(top, self._hull_top(g, point)), g) for low, top, g in spans]
        tops = [
            (top, geom)
            for _, top, geom in spans
            if not any(bottom < top + room and other > top + 1e-9 for bottom, other, _ in spans)
        ]
        return min(tops, key=lambda top: abs(top[0]), default=None)

    def _hull_top(self, geom: int, point: Array) -> float:
        """The height of a mesh's convex hull at a point. Minus infinity for any other geom."""
        model, data = self._model, self._state.data
        if int(model.geom_type[geom]) != _TYPE.mjGEOM_MESH:
            return -np.inf
        mesh, position = model.geom_dataid[geom], data.geom_xpos[geom]
        faces = model.mesh_polyadr[mesh] + np.arange(model.mesh_polynum[mesh])
        corners = model.mesh_vertadr[mesh] + model.mesh_polyvert[model.mesh_polyvertadr[faces]]
        normals = model.mesh_polynormal[faces]
        reach = np.einsum("ij,ij->i", normals, model.mesh_vert[corners])
        normals = normals @ data.geom_xmat[geom].reshape(3, 3).T
        upward = normals[:, 2] > 1e-6
        heights = (reach - normals[:, :2] @ (point - position[:2]))[upward] / normals[upward, 2]
        return float(position[2] + heights.min()) if len(heights) else -np.inf

    def _span(self, geom: int, point: Array) -> tuple[float, float] | None:
        """The least and the greatest height at which a vertical line is inside a geom."""
        model, data = self._model, self._state.data
        position, axes = data.geom_xpos[geom], data.geom_xmat[geom]
        kind = int(model.geom_type[geom])
        if kind == _TYPE.mjGEOM_PLANE:
            if axes[8] < 0.1:
                return None
            return -np.inf, float(position[2] - (point - position[:2]) @ axes[2:6:3] / axes[8])
        ends = []
        for height, way in ((self._low[geom, 2] - 1, 1.0), (self._high[geom, 2] + 1, -1.0)):
            start, direction = np.append(point, height), way * _UP
            if kind == _TYPE.mjGEOM_HFIELD:
                distance = mujoco.mj_rayHfield(model, data, geom, start, direction)
            elif kind in (_TYPE.mjGEOM_MESH, _TYPE.mjGEOM_SDF):
                distance = mujoco.mj_rayMesh(model, data, geom, start, direction)
            else:
                size = model.geom_size[geom]
                distance = mujoco.mju_rayGeom(position, axes, size, start, direction, kind)
            if distance < 0:
                return None
            ends.append(round(float(height + way * distance), 12))
        return -np.inf if kind == _TYPE.mjGEOM_HFIELD else ends[0], ends[1]

    def _put(
        self, root: int, own: Geoms, places: Array, heights: Array, geoms: Geoms, pieces: Geoms
    ) -> None:
        """With `own` geoms, it also leans with a slope and is lifted clear of bumps.

        Those are the `geoms` at the `places`, and the low ones among the `pieces` of meshes nearby.
        """
        (x, y, z), orientation = self._state.body_pose(root)
        middle = float(np.sort(heights)[(len(heights) - 1) // 2])
        pose, spread = Pose((x, y, z + middle), orientation), float(np.ptp(places, axis=0).max())
        ground = np.abs(heights - middle) <= spread / 2  # The rest is a wall beside it, or a drop.
        if len(own) and np.count_nonzero(ground) > 3 and np.ptp(heights[ground]) > 1e-6:
            terms = np.column_stack((places[ground] - (x, y), np.ones(np.count_nonzero(ground))))
            plane = np.linalg.lstsq(terms, heights[ground], rcond=None)[0]
            level = rotate(orientation, (0.0, 0.0, 1.0))[2] > 1 - 1e-9
            if level and np.abs(terms @ plane - heights[ground]).max() < _EVEN * spread:
                lean = np.empty(4)
                mujoco.mju_quatZ2Vec(lean, np.array((-plane[0], -plane[1], 1.0)))
                height = plane[2] + z * float(np.hypot(1, np.hypot(*plane[:2])))
                pose = Pose(vec3((x, y, height)), multiply(quat(lean), orientation))
        bumps = {
            *geoms[ground],
            *pieces[self._high[pieces, 2] <= heights[ground].max() + spread / 8],
        }
        for _ in range(20):
            self._set_pose(root, pose)
            depth = max((self._depth(a, b) for a in own for b in bumps), default=0.0)
            if depth < 1e-4 or pose.position[2] > z + middle + spread:
                return
            pose = Pose((0.0, 0.0, depth)) @ pose

    def _depth(self, first: int, second: int) -> float:
        if not self._solid[first]:
            return 0.0
        return -float(
            mujoco.mj_geomDistance(self._model, self._state.data, first, second, 0.0, None)
        )

    def _set_pose(self, root: int, pose: Pose) -> None:
        model, state = self._model, self._state
        if (mocap := model.body_mocapid[root]) >= 0:
            state.data.mocap_pos[mocap], state.data.mocap_quat[mocap] = pose
        else:
            start = model.jnt_qposadr[model.body_jntadr[root]]
            state.data.qpos[start : start + 7] = pose.position + pose.orientation
        state.changed()
        state.update_poses()
