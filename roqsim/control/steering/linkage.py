"""Joints that a model's equality constraints tie together, as gears or as a loop of links."""

from collections.abc import Iterator, Sequence

import mujoco
import numpy as np

_GEAR = int(mujoco.mjtEq.mjEQ_JOINT)
_LOOPS = int(mujoco.mjtEq.mjEQ_CONNECT), int(mujoco.mjtEq.mjEQ_WELD)
_CLOSED = 1e-5  # A loop with a smaller gap is closed, m or rad.


def lineage(model: mujoco.MjModel, dof: int) -> Iterator[int]:
    """The joint of a degree of freedom, and then the joints that carry it."""
    while dof >= 0:
        yield int(model.dof_jntid[dof])
        dof = int(model.dof_parentid[dof])


def gears(model: mujoco.MjModel) -> dict[int, tuple[int, float]]:
    """For each joint that follows another, that other joint and the ratio of their speeds."""
    return {
        int(model.eq_obj1id[index]): (int(model.eq_obj2id[index]), float(model.eq_data[index, 1]))
        for index in np.flatnonzero((model.eq_type == _GEAR) & model.eq_active0)
        if model.eq_obj2id[index] >= 0
    }


def _tied(model: mujoco.MjModel, index: int) -> set[int]:
    """The joints that one equality constrains."""
    ends = int(model.eq_obj1id[index]), int(model.eq_obj2id[index])
    if model.eq_type[index] == _GEAR:
        return set(ends) - {-1}
    if model.eq_type[index] not in _LOOPS:
        return set()
    on_sites = model.eq_objtype[index] == mujoco.mjtObj.mjOBJ_SITE
    bodies = (model.body_weldid[model.site_bodyid[end] if on_sites else end] for end in ends)
    first, second = (
        set(lineage(model, model.body_dofadr[body] + model.body_dofnum[body] - 1))
        for body in bodies
    )
    return first ^ second


class Linkage:
    """`joints` are all those that move when `joint` does, including itself."""

    def __init__(self, model: mujoco.MjModel, joint: int) -> None:
        self._model, self._joint = model, joint
        self.joints = {joint}
        self._equalities: list[int] = []
        left = {index: _tied(model, index) for index in np.flatnonzero(model.eq_active0).tolist()}
        while reached := [index for index, tied in left.items() if tied & self.joints]:
            self._equalities += reached
            self.joints = self.joints.union(*map(left.pop, reached))

    def sweep(self, step: float, watched: Sequence[int]) -> Iterator[list[float]]:
        """The positions of `watched` as the joint moves from rest by `step` at a time.

        It ends where the loop comes apart. Limits are not looked at.
        """
        model, data = self._model, mujoco.MjData(self._model)
        dofs = np.flatnonzero(np.isin(model.dof_jntid, list(self.joints - {self._joint})))
        while self._close(data, dofs):
            yield data.qpos[model.jnt_qposadr[watched]].tolist()
            data.qpos[model.jnt_qposadr[self._joint]] += step

    def _close(self, data: mujoco.MjData, dofs: np.ndarray) -> bool:
        """Move `dofs` until the constraints hold, by Newton's method. Returns whether they do."""
        model = self._model
        for _ in range(20):
            mujoco.mj_kinematics(model, data)
            mujoco.mj_comPos(model, data)
            mujoco.mj_makeConstraint(model, data)
            equalities = data.efc_type == int(mujoco.mjtConstraint.mjCNSTR_EQUALITY)
            rows = equalities & np.isin(data.efc_id, self._equalities)
            if np.abs(gaps := data.efc_pos[rows]).max(initial=0.0) < _CLOSED:
                return True
            motion, columns = np.zeros(model.nv), np.empty((len(dofs), data.nefc))
            for dof, column in zip(dofs, columns, strict=True):
                motion[dof] = 1.0
                mujoco.mj_mulJacVec(model, data, column, motion)
                motion[dof] = 0.0
            motion[dofs] = np.linalg.lstsq(columns.T[rows], -gaps, rcond=1e-6)[0]
            mujoco.mj_integratePos(model, data.qpos, motion, 1.0)
        return False
