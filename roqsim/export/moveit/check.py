"""Comparing an exported URDF with the model that it came from."""

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from roqsim.errors import RoqsimError
from roqsim.export.moveit.robot import Robot

_POSES = 200
_TOLERANCE = 1e-6  # m and rad


def check_kinematics(robot: Robot) -> dict[str, float]:
    """The largest errors of any link at random poses. Raises RoqsimError if one is too large."""
    model, tree, urdf = robot.selection.model, robot.tree, robot.urdf
    data = mujoco.MjData(model)
    links = [*urdf.bodies, *urdf.frames]
    ids = [tree.model.body(link).id for link in links]
    bodies, sites = list(urdf.bodies.values()), list(urdf.frames.values())
    own = model.jnt_qposadr[list(urdf.joints.values())]
    exported = [tree.model.joint(name).id for name in urdf.joints]
    known = np.isin(tree.free, list(urdf.joints))  # The three axes of a ball joint stay at zero.
    distances, angles = np.zeros((2, len(links)))
    for pose in tree.random_poses(_POSES) * known:
        tree.place(pose)
        data.qpos[own] = tree.data.qpos[exported]
        _couple(robot, data)
        mujoco.mj_kinematics(model, data)
        positions = np.concatenate((data.xpos[bodies], data.site_xpos[sites]))
        axes = np.concatenate((data.xmat[bodies], data.site_xmat[sites])).reshape(-1, 3, 3)
        root = robot.selection.root
        placed = Rotation.from_quat(np.roll(model.body_quat[root], -1))
        origin = model.body_pos[root]
        if model.body_parentid[root]:
            placed, origin = Rotation.from_matrix(data.xmat[root].reshape(3, 3)), data.xpos[root]
        moved = placed.apply(tree.data.xpos[ids]) + origin - positions
        turned = placed * Rotation.from_matrix(tree.data.xmat[ids].reshape(-1, 3, 3))
        distances = np.maximum(distances, np.linalg.norm(moved, axis=1))
        angles = np.maximum(angles, (turned.inv() * Rotation.from_matrix(axes)).magnitude())
    worst = np.maximum(distances, angles).argmax()
    if max(distances[worst], angles[worst]) > _TOLERANCE:
        raise RoqsimError(
            f"the URDF differs from the model: {links[worst]} is off by up to "
            f"{distances[worst]:.3g} m and {angles[worst]:.3g} rad"
        )
    return {"poses": _POSES, "position": float(distances.max()), "angle": float(angles.max())}


def _couple(robot: Robot, data: mujoco.MjData) -> None:
    """Move coupled joints as the model says. A mimic that is wrong or missing then shows."""
    model = robot.selection.model
    own = np.isin(model.eq_obj1id, list(robot.urdf.joints.values()))
    coupled = np.flatnonzero(own & (model.eq_type == mujoco.mjtEq.mjEQ_JOINT) & model.eq_active0)
    for equality in np.tile(coupled, len(coupled)):  # A leader may itself follow.
        follower, leader = model.eq_obj1id[equality], model.eq_obj2id[equality]
        moved = (data.qpos - model.qpos0)[model.jnt_qposadr[leader]] if leader >= 0 else 0.0
        address = model.jnt_qposadr[follower]
        data.qpos[address] = model.qpos0[address] + np.polyval(
            model.eq_data[equality, 4::-1], moved
        )
