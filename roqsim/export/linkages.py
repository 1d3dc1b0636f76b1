"""Closed linkages, which a URDF's tree cannot hold."""

from typing import NamedTuple

import mujoco
import numpy as np

from roqsim.export.solids import Selection, common_ancestor
from roqsim.geometry import Pose, quat, vec3

_CLOSING = int(mujoco.mjtEq.mjEQ_CONNECT), int(mujoco.mjtEq.mjEQ_WELD)


class Merged(NamedTuple):
    """The body that carries a linkage, and the pose in it of one of the linkage's bodies."""

    host: int
    pose: Pose


def merged_bodies(selection: Selection, data: mujoco.MjData) -> dict[int, Merged]:
    """The bodies of each closed loop and all that they carry, as they stand in `data`."""
    model, looped = selection.model, set()
    for equality in np.flatnonzero(np.isin(model.eq_type, _CLOSING) & model.eq_active0):
        ends = [int(model.eq_obj1id[equality]), int(model.eq_obj2id[equality])]
        if model.eq_objtype[equality] == mujoco.mjtObj.mjOBJ_SITE:
            ends = model.site_bodyid[ends].tolist()
        if set(ends) <= set(selection.bodies):
            top = common_ancestor(model, ends)
            for body in ends:
                while body != top:
                    looped.add(body)
                    body = int(model.body_parentid[body])
    merged: dict[int, Merged] = {}
    for body in selection.bodies:
        parent = int(model.body_parentid[body])
        if parent in merged or (body in looped and model.body_jntnum[body]):
            host = merged[parent].host if parent in merged else parent
            merged[body] = Merged(host, _pose(data, body).relative_to(_pose(data, host)))
    return merged


def _pose(data: mujoco.MjData, body: int) -> Pose:
    return Pose(vec3(data.xpos[body]), quat(data.xquat[body]))
