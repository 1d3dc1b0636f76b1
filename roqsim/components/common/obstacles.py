"""Whether something that a driven body would crush is in its way."""

import math
import weakref
from typing import NamedTuple

import mujoco
import numpy as np
from numpy.typing import NDArray

from roqsim.core.names import Names
from roqsim.core.scope import Scope
from roqsim.physics.state import State

# A prop of less mass is pushed aside, kg.
_HEAVY = 5.0
# The gap that is kept, m.
_CLEARANCE = 0.05
# A prop that is pressed in by more than this cannot give way, m.
_SQUEEZE = 0.01


class _Tree(NamedTuple):
    """The solid geoms of a root body and all below it, and how far they can be from it."""

    geoms: list[int]
    reach: float


class _Bodies(NamedTuple):
    """All free bodies, and then the robots that are fixed. Those that are `protected` are never touched.

    `positions` indexes x and y of the first kind in `qpos`, and `bolted` has the roots of the second.
    """

    trees: list[_Tree]
    protected: list[bool]
    reaches: NDArray[np.float64]
    positions: NDArray[np.intp]
    bolted: list[int]


_by_scene: weakref.WeakKeyDictionary[Names, _Bodies] = weakref.WeakKeyDictionary()


class Obstacles:
    def __init__(self, scope: Scope, root: int) -> None:
        self._own, self._mocap = _tree(scope.model, root), int(scope.model.body_mocapid[root])
        if scope.names not in _by_scene:
            _by_scene[scope.names] = _bodies(scope.model)
        self._bodies = _by_scene[scope.names]

    def block(self, state: State, dx: float, dy: float, step: float) -> bool:
        """Whether a move of `step` metres in this direction would come too near one."""
        model, data, bodies = state.model, state.data, self._bodies
        places = data.qpos[bodies.positions]
        if bodies.bolted:
            state.update_poses()
            places = np.vstack((places, data.xpos[bodies.bolted, :2]))
        offsets = places - data.mocap_pos[self._mocap, :2]
        margin = _CLEARANCE + step
        near = np.hypot(offsets[:, 0], offsets[:, 1]) < bodies.reaches + (self._own.reach + margin)
        ends, length = np.empty(6), math.hypot(dx, dy)
        for index in near.nonzero()[0]:
            if bodies.trees[index].geoms == self._own.geoms:
                continue
            state.update_poses()
            least = margin if bodies.protected[index] else -_SQUEEZE
            for own in self._own.geoms:
                for other in bodies.trees[index].geoms:
                    gap = mujoco.mj_geomDistance(model, data, own, other, margin, ends)
                    x, y, z = (ends[3:] - ends[:3]) * math.copysign(1, gap)
                    # What is below it or beside it is not in its way.
                    if gap < least and x * dx + y * dy > 0.05 * math.hypot(x, y, z) * length:
                        return True
        return False


def _bodies(model: mujoco.MjModel) -> _Bodies:
    joints = np.flatnonzero(model.jnt_type == mujoco.mjtJoint.mjJNT_FREE)
    free = model.jnt_bodyid[joints]
    jointed = model.tree_dofnum[model.body_treeid[free]] > 6
    protected = jointed | (model.body_subtreemass[free] >= _HEAVY)
    on_joints = model.actuator_trntype == mujoco.mjtTrn.mjTRN_JOINT
    powered = model.body_rootid[model.jnt_bodyid[model.actuator_trnid[on_joints, 0]]]
    bolted = [root for root in np.setdiff1d(powered, free).tolist() if "/" in model.body(root).name]
    trees = [_tree(model, root) for root in (*free, *bolted)]
    reaches = np.array([tree.reach for tree in trees])
    positions = model.jnt_qposadr[joints][:, None] + np.arange(2)
    return _Bodies(trees, protected.tolist() + [True] * len(bolted), reaches, positions, bolted)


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
