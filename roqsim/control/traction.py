"""The grip of an omnidirectional base on the ground."""

from collections.abc import Sequence
from typing import Any

import mujoco
import numpy as np

from roqsim.core import shapes
from roqsim.core.assembly import compiled
from roqsim.physics import contacts, custom_data

# The gain of the actuators that only carry a command, N s/m. It is too small to push anything.
_NO_GAIN = 1e-9
_ANY_FRICTION = 1e3  # Along a roller, the wheel keeps the friction that it has.
# The damping that keeps a wheel from turning, for each kilogram of the robot, N m s/rad.
LOCKED = 1e4
# A base stands on the geoms that reach this near to its lowest point, m.
_NEAR_GROUND = 0.01
_ROUND = int(mujoco.mjtGeom.mjGEOM_SPHERE), int(mujoco.mjtGeom.mjGEOM_ELLIPSOID)
_TURNING = int(mujoco.mjtJoint.mjJNT_HINGE), int(mujoco.mjtJoint.mjJNT_BALL)


def tyres(spec: mujoco.MjSpec, joint: str) -> list[Any]:
    """The solid geoms of a wheel."""
    element = spec.joint(joint)
    return [g for g in element.parent.geoms if g.contype or g.conaffinity] if element else []


def add_rollers(
    spec: mujoco.MjSpec, joints: Sequence[str], rollers: Sequence[tuple[float, float]]
) -> None:
    """Let each wheel grip only along its roller, unless its friction has a direction already.

    The wheels are front left, front right, rear left and rear right. A roller's axis is given as
    ahead and to the left.
    """
    model = compiled(spec)
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    root = spec.worldbody.first_body()
    places = np.array([data.joint(name).xanchor for name in joints]) @ data.xmat[1].reshape(3, 3)
    left = (places[::2] - places[1::2]).sum(axis=0) * (1, 1, 0)
    ahead = np.cross(left, (0, 0, 1))
    for joint, (along, across) in zip(joints, rollers, strict=True):
        for number, geom in enumerate(tyres(spec, joint)):
            geom.name = geom.name or f"{joint}_tyre_{number}"
            if not spec.numeric(f"{geom.name}:friction"):
                contacts.direct_friction(
                    spec, geom.name, root, along * ahead + across * left, _ANY_FRICTION, 0.0
                )


def add_underside(spec: mujoco.MjSpec, link: str | None, actuators: Sequence[str]) -> None:
    """Make the ground push the base to the velocity in the controls of `actuators`."""
    body = (link and spec.body(link)) or spec.worldbody.first_body()
    site = body.add_site(name=f"{actuators[0]}:traction", group=5)
    for name, axis in zip(actuators, (0, 1, 5), strict=True):
        actuator = spec.add_actuator(name=name, target=site.name, trntype=mujoco.mjtTrn.mjTRN_SITE)
        actuator.set_to_velocity(_NO_GAIN)
        actuator.gear = np.eye(6)[axis]
    custom_data.write(spec, actuators[0], "traction", [1.0])
    for geom in spec.geoms:
        if geom.condim == 1:  # A frictionless support takes the place of a wheel, so it must grip.
            geom.condim, geom.priority = 3, 0
    _lock_free_wheels(spec)


def _lock_free_wheels(spec: mujoco.MjSpec) -> None:
    """Otherwise the ground's push would only spin a free wheel, or roll a base that is a ball."""
    whole = spec.copy()  # With every element kept, the model numbers them as the spec does.
    whole.compiler.discardvisual = whole.compiler.fusestatic = False
    model = compiled(whole)
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    solid = np.flatnonzero(model.geom_contype | model.geom_conaffinity).tolist()
    bottoms = {g: shapes.bounding_box(model, data, [g], np.eye(3))[0][2] for g in solid}
    lowest = min(bottoms.values(), default=0.0)
    supports = [geom for geom in solid if bottoms[geom] < lowest + _NEAR_GROUND]
    if len(supports) == 1 and int(model.geom_type[supports[0]]) in _ROUND:
        ball = spec.geoms[supports[0]]
        ball.condim, ball.friction[1:] = 6, model.geom_rbound[supports[0]]
    driven = {actuator.target for actuator in spec.actuators}
    for index, joint in enumerate(spec.joints):
        endless = int(model.jnt_type[index]) in _TURNING and not model.jnt_limited[index]
        stands = model.jnt_bodyid[index] in model.geom_bodyid[supports]
        on_base = model.body_parentid[model.jnt_bodyid[index]] > 0
        if endless and stands and on_base and joint.name not in driven:
            joint.damping[0] = max(joint.damping[0], LOCKED * model.body_mass.sum())
