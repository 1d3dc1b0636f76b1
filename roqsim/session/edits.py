"""Pushes and moves bodies. `check` may refuse an edit, after which `perform` cannot fail."""

from collections.abc import Iterable

import mujoco
import numpy as np
from numpy.typing import NDArray

from roqsim.core import commands, ground_truth
from roqsim.core.commands import Body, Edit
from roqsim.core.scene import Scene
from roqsim.core.simulation import Simulation
from roqsim.errors import InputError
from roqsim.geometry import MAX_COORDINATE, Pose, Twist, checked_pose, quat

_JOINT = mujoco.mjtJoint
# The index of the quaternion within a joint's coordinates.
_QUATERNION_AT = {int(_JOINT.mjJNT_FREE): 3, int(_JOINT.mjJNT_BALL): 0}


def target(edit: Edit) -> Body | None:
    if isinstance(edit, commands.DragWire):
        return None
    return edit.root if isinstance(edit, commands.SetCoordinates) else edit.body


def check(edit: Edit, scene: Scene) -> None:
    """Raise InputError if `edit` cannot be applied to `scene`."""
    body = target(edit)
    index, model = scene.body(body) if body else 0, scene.model
    match edit:
        case commands.ApplyForce(_, point, per_kg):
            _check_numbers("a force and its point", point + per_kg)
        case commands.ApplyTorque(_, torque):
            _check_numbers("a torque", torque)
        case commands.AttachWire(_, point):
            _check_numbers("a wire's point", point)
        case commands.DragWire(stiffness, point):
            _check_numbers("a wire's stiffness and target", (stiffness, *point))
            if stiffness < 0:
                raise InputError(f"a wire's stiffness cannot be {stiffness:g}")
        case commands.SetPose(_, pose):
            checked_pose(pose)
            if not ground_truth.movable(model, index):
                raise InputError(f"{model.body(index).name!r} is fixed, and cannot be given a pose")
        case commands.SetCoordinates(_, values):
            _check_numbers("coordinates", values)
            joints, positions, _ = tree_joints(model, index)
            if len(values) != (count := positions.stop - positions.start):
                name = model.body(index).name
                raise InputError(f"{name!r} has {count} coordinates, not {len(values)}")
            for joint in joints:
                if (offset := _QUATERNION_AT.get(int(model.jnt_type[joint]))) is not None:
                    start = model.jnt_qposadr[joint] - positions.start + offset
                    checked_pose(Pose(orientation=quat(values[start : start + 4])))


def _check_numbers(what: str, values: Iterable[float]) -> None:
    if not all(abs(value) <= MAX_COORDINATE for value in values):
        raise InputError(f"{what} must be finite and within {MAX_COORDINATE:g}")


def perform(edit: Edit, simulation: Simulation) -> None:
    scene, state, loads = simulation.scene, simulation.state, simulation.loads
    match edit:
        case commands.ApplyForce(body, point, per_kg):
            loads.push(body, point, per_kg)
        case commands.ApplyTorque(body, torque):
            loads.turn(body, torque)
        case commands.AttachWire(held, point):
            loads.attach(held, point)
        case commands.DragWire(stiffness, point):
            loads.drag(stiffness, point)
        case commands.SetPose(body, pose):
            ground_truth.place(state, scene.body(body), checked_pose(pose), Twist())
        case commands.SetCoordinates(root, values):
            _, positions, velocities = tree_joints(state.model, scene.body(root))
            state.data.qpos[positions], state.data.qvel[velocities] = values, 0.0
            state.jumped(scene.body(root))


def tree_joints(model: mujoco.MjModel, root: int) -> tuple[NDArray[np.intp], slice, slice]:
    """The joints of a top-level body and those below it, and their spans of qpos and qvel."""
    joints = np.flatnonzero(model.body_rootid[model.jnt_bodyid] == root)
    if not len(joints):
        return joints, slice(0, 0), slice(0, 0)
    first, after = joints[0], joints[-1] + 1
    positions = np.append(model.jnt_qposadr, model.nq)
    velocities = np.append(model.jnt_dofadr, model.nv)
    return (
        joints,
        slice(positions[first], positions[after]),
        slice(velocities[first], velocities[after]),
    )
