"""What a frame reports besides poses. The forces of the given state must be up to date."""

from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from roqsim import geometry
from roqsim.core.ground_truth import movable
from roqsim.core.plan import FRAME_GROUP
from roqsim.geometry import Pose, quat, vec3
from roqsim.physics.state import Frame, State
from roqsim.session.edits import tree_joints
from roqsim.stream.protocol.frame import (
    Detail,
    Floats,
    Instances,
    Joint,
    JointKind,
    Kind,
    Mask,
    Shape,
)
from roqsim.stream.server.describe import Solid

_JOINTS = {
    int(mujoco.mjtJoint.mjJNT_FREE): JointKind.FLOATING,
    int(mujoco.mjtJoint.mjJNT_BALL): JointKind.SPHERICAL,
    int(mujoco.mjtJoint.mjJNT_SLIDE): JointKind.PRISMATIC,
    int(mujoco.mjtJoint.mjJNT_HINGE): JointKind.REVOLUTE,
}
_PULLEY = -2


def contacts(state: State) -> tuple[Floats, NDArray[np.int32]]:
    """For each active contact: its point and the force on its second side, and the two sides' ids.

    A side's id is a geom's id, or the number of geoms plus a flex's id.
    """
    model, data = state.model, state.data
    if not data.ncon:
        return np.empty((0, 6), np.float32), np.empty((0, 2), np.int32)
    found = data.contact
    active = found.efc_address >= 0
    first, frames = found.efc_address[active], found.frame[active].reshape(-1, 3, 3)
    dimensions = found.dim[active, None]
    pyramidal = model.opt.cone == mujoco.mjtCone.mjCONE_PYRAMIDAL
    used = np.maximum(2 * dimensions - 2, 1) if pyramidal else dimensions
    slots = np.arange(10 if pyramidal else 3)
    local = data.efc_force.take(first[:, None] + slots, mode="clip") * (slots < used)
    if pyramidal:  # The rows are the pyramid's edges, in opposite pairs.
        tangents = (local[:, 0:4:2] - local[:, 1:4:2]) * found.friction[active, :2]
        local = np.column_stack((local.sum(axis=1), tangents * (dimensions > 1)))
    loads = np.hstack((found.pos[active], (local[:, None] @ frames)[:, 0]), dtype=np.float32)
    geoms = found.geom[active]
    return loads, np.where(geoms >= 0, geoms, model.ngeom + found.flex[active])


def external_loads(state: State) -> tuple[Floats, Floats]:
    """Forces and torques, each at the centre of mass of its body."""
    applied, centres = state.data.xfrc_applied, state.data.xipos
    if not applied.any():
        return np.empty((0, 6), np.float32), np.empty((0, 6), np.float32)
    forces, torques = (
        np.hstack((centres, vectors), dtype=np.float32)[vectors.any(axis=1)]
        for vectors in (applied[:, :3], applied[:, 3:])
    )
    return forces, torques


def imu(state: State, frame: Frame) -> tuple[float, ...]:
    """The true acceleration and angular rate, without the component's noise and bias."""
    inward = geometry.conjugate(state.pose(frame).orientation)
    felt, spin = state.proper_acceleration(frame).linear, state.twist(frame).angular
    return geometry.rotate(inward, felt) + geometry.rotate(inward, spin)


def tendon_ends(state: State, tendon: int) -> Any:
    """The start and end of each straight segment of a tendon."""
    data = state.data
    span = slice(data.ten_wrapadr[tendon], data.ten_wrapadr[tendon] + data.ten_wrapnum[tendon])
    points, real = data.wrap_xpos.reshape(-1, 3)[span], data.wrap_obj.ravel()[span] != _PULLEY
    return np.stack((points[:-1], points[1:]), axis=1)[real[:-1] & real[1:]]


def polyline(ends: Any, width: float, rgba: Any) -> Instances:
    """One instance for each segment, placed at the segment's middle with z along it."""
    along = ends[:, 1] - ends[:, 0]
    along[along[:, 2] < 0] *= -1  # Pointing upwards avoids the singular half turn.
    lengths = np.linalg.norm(along, axis=1)
    turns = np.column_stack((lengths + along[:, 2] + 1e-12, -along[:, 1], along[:, 0]))
    rows = np.zeros((len(ends), 11), np.float32)
    rows[:, 1:3], rows[:, 3], rows[:, 4:7] = width, lengths, ends.mean(axis=1)
    rows[:, 7:10] = turns / np.linalg.norm(turns, axis=1, keepdims=True)
    return Instances(Shape.POLYLINE, Mask.CONSTRAINT, np.array([rgba, rgba], np.float32), rows)


class Inspector:
    """Makes the Detail of one object. A new model needs a new Inspector."""

    def __init__(self, model: mujoco.MjModel, solid: Solid) -> None:
        self.solid = solid
        root = solid.bodies[0]
        joints, self._positions, self._velocities = tree_joints(model, root)
        prefix = f"{solid.root.entity}/"
        self._joints = [
            (joint, model.joint(joint).name.removeprefix(prefix) or f"joint_{index}", _JOINTS[kind])
            for index, (joint, kind) in enumerate(zip(joints, model.jnt_type[joints], strict=True))
        ]
        self._floating = bool(self._joints) and self._joints[0][2] is JointKind.FLOATING
        named = [(model.body(body).name, Frame(body)) for body in solid.bodies]
        own = model.body_rootid[model.site_bodyid] == root
        for site in map(model.site, np.flatnonzero(own & (model.site_group == FRAME_GROUP))):
            offset = Pose(vec3(site.pos), quat(site.quat))
            named.append((site.name, Frame(int(site.bodyid[0]), offset)))
        self._frames = [(name.removeprefix(prefix), frame) for name, frame in named if name]

    def detail(self, state: State) -> Detail:
        data, root = state.data, self.solid.bodies[0]
        pose, twist = state.body_pose(root), state.twist(Frame(root))
        centre = vec3(data.subtree_com[root])
        if self.solid.kind is not Kind.ARTICULATED:
            joint = Joint("ROOT", JointKind.FLOATING, pose.position)
            held = centre if movable(state.model, root) else None
            return Detail(False, pose[0] + pose[1], twist[0] + twist[1], (joint,), (), held)
        velocities = data.qvel[self._velocities].tolist()
        if self._floating:  # MuJoCo has the angular part in the body's own axes.
            velocities[3:6] = twist.angular
        return Detail(
            True,
            tuple(data.qpos[self._positions].tolist()),
            tuple(velocities),
            tuple(
                Joint(name, kind, vec3(data.xanchor[joint]), vec3(data.xaxis[joint]))
                for joint, name, kind in self._joints
            ),
            tuple((name, state.pose(frame)) for name, frame in self._frames),
            centre if self._floating else None,
        )
