"""Whether something that a driven body would crush is in its way."""

import math
import weakref
from typing import NamedTuple

import mujoco
import numpy as np
from numpy.typing import NDArray

from roqsim.core.names import Names
from roqsim.core.scope import Scope
from roqsim.core.state import State

# A prop of less mass is pushed aside, kg.
_HEAVY = 5.0
# The gap that is kept, m.
_CLEARANCE = 0.05


class _Tree(NamedTuple):
    """The solid geoms of a root body and all below it, and how far they can be from it."""

    geoms: list[int]
    reach: float


class _Crowd(NamedTuple):
    """The free robots and heavy props. `positions` indexes their x and y in `qpos`."""

    trees: list[_Tree]
    positions: NDArray[np.intp]
    reaches: NDArray[np.float64]


_crowds: weakref.WeakKeyDictionary[Names, _Crowd] = weakref.WeakKeyDictionary()


class Obstacles:
    def __init__(self, scope: Scope, root: int) -> None:
        self._own, self._mocap = _tree(scope.model, root), int(scope.model.body_mocapid[root])
        if scope.names not in _crowds:
            _crowds[scope.names] = _crowd(scope.model)
        self._crowd = _crowds[scope.names]

    def block(self, state: State, dx: float, dy: float, step: float) -> bool:
        """Whether a move of `step` metres in this direction would come too near one."""
        model, data, (trees, positions, reaches) = state.model, state.data, self._crowd
        margin = _CLEARANCE + step
        offsets = data.qpos[positions] - data.mocap_pos[self._mocap, :2]
        near = np.hypot(offsets[:, 0], offsets[:, 1]) < reaches + (self._own.reach + margin)
        ends = np.empty(6)
        for index in near.nonzero()[0]:
            state.update_poses()
            for own in self._own.geoms:
                for other in trees[index].geoms:
                    gap = mujoco.mj_geomDistance(model, data, own, other, margin, ends)
                    x, y, z = (ends[3:] - ends[:3]) * math.copysign(1, gap)
                    # What is below it or beside it is not in its way.
                    if gap < margin and x * dx + y * dy > 0.05 * math.hypot(x, y, z) * math.hypot(
                        dx, dy
                    ):
                        return True
        return False


def _crowd(model: mujoco.MjModel) -> _Crowd:
    joints = np.flatnonzero(model.jnt_type == mujoco.mjtJoint.mjJNT_FREE)
    roots = model.jnt_bodyid[joints]
    jointed = model.tree_dofnum[model.body_treeid[roots]] > 6
    kept = jointed | (model.body_subtreemass[roots] >= _HEAVY)
    trees = [_tree(model, root) for root in roots[kept]]
    positions = model.jnt_qposadr[joints[kept]][:, None] + np.arange(2)
    return _Crowd(trees, positions, np.array([tree.reach for tree in trees]))


def _tree(model: mujoco.MjModel, root: int) -> _Tree:
    bodies = np.flatnonzero(model.body_rootid == root)
    solid = (model.geom_contype | model.geom_conaffinity) != 0
    geoms = np.flatnonzero(solid & (model.body_rootid[model.geom_bodyid] == root))
    chains = {root: 0.0}
    for body in bodies[1:].tolist():
        joints = slice(model.body_jntadr[body], model.body_jntadr[body] + model.body_jntnum[body])
        slides = model.jnt_type[joints] == mujoco.mjtJoint.mjJNT_SLIDE
        travel = np.abs(model.jnt_range[joints][slides]).sum()
        chains[body] = (
            chains[model.body_parentid[body]] + math.hypot(*model.body_pos[body]) + travel
        )
    reaches = (
        chains[model.geom_bodyid[g]] + math.hypot(*model.geom_pos[g]) + model.geom_rbound[g]
        for g in geoms
    )
    return _Tree(geoms.tolist(), max(reaches, default=0.0))
