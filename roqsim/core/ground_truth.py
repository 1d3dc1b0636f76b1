"""Reading and setting where things truly are."""

import mujoco
import numpy as np

from roqsim.core import shapes
from roqsim.core.commands import SetEntityState
from roqsim.core.scene import Scene
from roqsim.core.scope import WORLD_FRAME
from roqsim.core.standing import stand
from roqsim.errors import InputError
from roqsim.geometry import (
    Pose,
    Twist,
    Vec3,
    add,
    checked_pose,
    checked_twist,
    conjugate,
    rotate,
    vec3,
)
from roqsim.messages import EntityState
from roqsim.physics.state import Frame, State

_WORLD_NAMES = ("", "world", WORLD_FRAME)
_UP = (0.0, 0.0, 1.0)


def frame_pose(scene: Scene, state: State, frame: str) -> Pose:
    """The world pose of a reference frame: the world itself, an entity or a link."""
    return Pose() if frame in _WORLD_NAMES else state.pose(scene.frame(frame))


def get_state(scene: Scene, state: State, name: str) -> EntityState:
    frame = scene.frame(name)
    proper = state.proper_acceleration(frame)
    acceleration = Twist(add(proper.linear, vec3(state.model.opt.gravity)), proper.angular)
    return EntityState(state.stamp, state.pose(frame), state.twist(frame), acceleration)


def set_state(scene: Scene, state: State, request: SetEntityState) -> None:
    """Move a free or mocap body at once. At z = 0, a free one stands on whatever is under it."""
    name, pose, twist = request.name, request.pose, request.twist
    target = scene.frame(name)
    reference = frame_pose(scene, state, request.frame)
    pose = state.pose(target) if pose is None else reference @ checked_pose(pose)
    if twist is None:
        twist = state.twist(target)
    else:
        twist = checked_twist(twist).rotated(reference.orientation)
    model, body = state.model, target.body
    if target != Frame(body) or not movable(model, body):
        raise InputError(f"{name!r} is fixed to something else; move its entity instead")
    if model.body_mocapid[body] >= 0 and (twist != Twist() or request.accelerating):
        entity = scene.entities.get(model.body(body).name.partition("/")[0])
        if not (entity and entity.motion == "driven"):
            raise InputError(f"{name!r} is static: it can be given a pose, but no velocity")
    place(state, body, pose, twist)
    if request.pose and pose.position[2] == 0 and model.body_mocapid[body] < 0:
        state.update_poses()
        standing = (*pose.position[:2], max(depth(model, state.data, body, _UP), 0.0))
        place(state, body, pose._replace(position=standing), twist)
        stand(scene, state, [body])


def movable(model: mujoco.MjModel, body: int) -> bool:
    """Whether a body is free or mocap."""
    joint = model.body_jntadr[body]
    free = joint >= 0 and model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_FREE
    return bool(free or model.body_mocapid[body] >= 0)


def place(state: State, body: int, pose: Pose, twist: Twist) -> None:
    """Set a movable body's pose and velocity in the world."""
    model, data = state.model, state.data
    mocap, joint = model.body_mocapid[body], model.body_jntadr[body]
    if mocap < 0:
        position, velocity = model.jnt_qposadr[joint], model.jnt_dofadr[joint]
        data.qpos[position : position + 7] = pose.position + pose.orientation
        # A free joint's angular velocity is in the body's own frame.
        spin = rotate(conjugate(pose.orientation), twist.angular)
        data.qvel[velocity : velocity + 6] = twist.linear + spin
    else:
        data.mocap_pos[mocap], data.mocap_quat[mocap] = pose
        state.mocap_twist[mocap] = twist.linear + twist.angular
    state.jumped(body)


def depth(model: mujoco.MjModel, data: mujoco.MjData, root: int, up: Vec3) -> float:
    """How far a root body and all below it reach under the origin, along the unit vector `up`.

    Only solid geoms count, unless there are none. `data` needs its poses.
    """
    own = model.body_rootid[model.geom_bodyid] == root
    solid = own & ((model.geom_contype | model.geom_conaffinity) != 0)
    geoms = np.flatnonzero(solid if solid.any() else own)
    low, _ = shapes.bounding_box(model, data, geoms, np.array([up]))
    return -float(low[0]) if len(geoms) else 0.0
