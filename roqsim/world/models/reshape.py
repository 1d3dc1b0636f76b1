"""Edits that a spawn makes to its model."""

from collections.abc import Sequence
from typing import Any

import mujoco

from roqsim import geometry
from roqsim.core import ground_truth
from roqsim.core.assembly import compiled
from roqsim.core.plan import LEAST_FRICTION
from roqsim.errors import NotFoundError
from roqsim.errors.refusals import ModelError
from roqsim.geometry import Pose
from roqsim.world.models.model import Model


def scale(spec: mujoco.MjSpec, factor: float) -> None:
    """Scale every length, at the same density."""
    for element in (*spec.bodies[1:], *spec.frames, *spec.joints, *spec.cameras):
        element.pos = element.pos * factor
    for shape in (*spec.geoms, *spec.sites):
        shape.pos, shape.size = shape.pos * factor, shape.size * factor
        shape.fromto = shape.fromto * factor
    for mesh in spec.meshes:
        mesh.scale = mesh.scale * factor
    for field in spec.hfields:
        field.size = field.size * factor
    for body in spec.bodies[1:]:
        body.ipos = body.ipos * factor
    _scale_stated_masses(spec, factor**3, factor**5)


def set_mass(spec: mujoco.MjSpec, mass: float) -> None:
    """Scale the masses so that the whole model has that mass."""
    present = compiled(spec).body_mass.sum()
    if present <= 0:
        raise ModelError("the model has no mass to scale")
    factor = mass / present
    for geom in spec.geoms:
        geom.density *= factor
    _scale_stated_masses(spec, factor, factor)


def _scale_stated_masses(spec: mujoco.MjSpec, mass: float, inertia: float) -> None:
    for geom in spec.geoms:
        geom.mass *= mass  # It is NaN, and stays so, if the geom has a density instead.
    for body in spec.bodies[1:]:
        body.mass *= mass
        body.inertia, body.fullinertia = body.inertia * inertia, body.fullinertia * inertia


def set_friction(spec: mujoco.MjSpec, friction: float | Sequence[float]) -> None:
    friction = friction if isinstance(friction, Sequence) else [friction]
    for geom in spec.geoms:
        geom.friction[: len(friction)] = friction
        geom.friction[0] = max(friction[0], LEAST_FRICTION)


def prepare_root(model: Model, free_joint: str | None) -> None:
    """Put the root at the origin. It gets a free joint of that name, or else becomes a mocap body."""
    root, spec = model.root, model.spec
    root.pos = geometry.ZERO
    root.mocap = free_joint is None
    if free_joint is None:
        for joint in list(root.joints):
            spec.delete(joint)
    elif not root.joints:
        root.add_freejoint(name=free_joint)
    elif not root.joints[0].name:
        root.joints[0].name = free_joint


def in_body(spec: mujoco.MjSpec, element: Any, pose: Pose) -> tuple[Any, Pose]:
    """For a pose relative to a body or a site: the body that carries it, and the pose in that body."""
    if isinstance(element, mujoco.MjsBody):
        return element, pose
    site = compiled(spec).site(element.name)
    return element.parent, Pose(geometry.vec3(site.pos), geometry.quat(site.quat)) @ pose


def at_home(model: Model) -> tuple[mujoco.MjModel, mujoco.MjData]:
    """The model compiled on its own, and its data in the start pose."""
    built = compiled(model.spec)
    data = mujoco.MjData(built)
    joints = {built.joint(i).name: i for i in range(built.njnt)}
    for name, position in model.home.items():
        if name not in joints:
            raise NotFoundError("joint", name, joints)
        data.qpos[built.jnt_qposadr[joints[name]]] = position
    mujoco.mj_kinematics(built, data)
    return built, data


def rest_height(model: Model, pose: Pose) -> float:
    """The root's height at which the model, turned as in `pose`, touches a floor at z = 0."""
    up = geometry.rotate(geometry.conjugate(pose.orientation), (0.0, 0.0, 1.0))
    return ground_truth.depth(*at_home(model), 1, up)
