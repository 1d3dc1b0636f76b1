"""Building a MuJoCo spec from a repaired description. This stage makes no guesses."""

import itertools
from collections.abc import Iterable
from typing import Any

import mujoco
import numpy as np

from roqsim.control import motors
from roqsim.control.wheels import Wheel, add_motors
from roqsim.core.assembly import compiled
from roqsim.core.plan import FRAME_GROUP
from roqsim.description.bodies import Body, fuse
from roqsim.description.geoms import Geoms, add_light, at, collision_names
from roqsim.description.inertia import body_inertia, principal
from roqsim.description.model import Description, Joint
from roqsim.description.sensors import ForceTorque
from roqsim.description.wheels import Chassis, across, find_wheels
from roqsim.geometry import ZERO, Pose, vec3
from roqsim.physics import custom_data

_LOOP_LEVER = 0.1  # How far apart the points are that stand for a joint in a loop, m.
_HINGE, _SLIDE = mujoco.mjtJoint.mjJNT_HINGE, mujoco.mjtJoint.mjJNT_SLIDE


def build(description: Description, measured: Iterable[str] = ()) -> mujoco.MjSpec:
    """The wheels get no motors here; the drive component adds those, unless controllers move them.

    A link whose joint's load is `measured`, or has a sensor for that, is a body even if it is fixed.
    """
    spec = mujoco.MjSpec()
    spec.compiler.degree = False
    sensed = (sensor.child for sensor in description.sensors if isinstance(sensor, ForceTorque))
    bodies = fuse(description, {*measured, *sensed})
    made: dict[Body | None, Any] = {None: spec.worldbody}
    for body in bodies:
        made[body] = element = made[body.parent].add_body(name=body.name, **at(body.pose))
        if any(link.inertial for link in body.links):
            _set_inertia(element, body)
        if body.joint:
            _add_joint(spec, element, body.joint)
    places = {k.name: (made[body], pose) for body in bodies for k, pose in body.links.items()}
    geoms = Geoms(spec, places)
    for body in bodies:
        for link, pose in body.links.items():
            if link.name != body.name:
                made[body].add_site(name=link.name, group=FRAME_GROUP, **at(pose))
            for shape, name in zip(link.collisions, collision_names(link, places), strict=True):
                geoms.add_collision(link, shape, name)
            for shape in link.visuals:
                geoms.add_visual(link, shape)
            for light in link.lights:
                add_light(made[body], light, pose)
    for joint in description.loops:
        _close_loop(spec, joint, *places[joint.child], places[joint.parent][0])
    _exclude_contacts(spec, bodies)
    _add_servos(spec, fuse(description), description)
    if description.managed:
        _add_wheel_motors(spec, description)
    for joint in description.joints.values():
        _add_mimic(spec, joint, description)
    if not (description.anchored or description.bolted):
        made[bodies[0]].add_freejoint()
    return spec


def start_positions(description: Description) -> dict[str, float]:
    """The start position of each joint that does not start at zero."""
    joints = [joint for joint in description.joints.values() if joint.scalar]
    start = {joint.name: joint.initial or 0.0 for joint in joints}
    for joint in joints:
        if mimic := joint.mimic:
            start[joint.name] = mimic.multiplier * start[mimic.leader] + mimic.offset
    return {name: position for name, position in start.items() if position}


def _set_inertia(element: Any, body: Body) -> None:
    inertial = body_inertia(body)
    moments, axes = principal(inertial.tensor)
    turn = np.empty(4)
    mujoco.mju_mat2Quat(turn, axes.ravel())
    element.explicitinertial = True
    element.mass, element.ipos = inertial.mass, inertial.centre
    element.iquat, element.inertia = turn, moments
    if weightless := [k.inertial.mass for k in body.links if k.inertial and not k.has_weight]:
        element.gravcomp = sum(weightless) / (inertial.mass or 1.0)


def _add_joint(spec: mujoco.MjSpec, body: Any, joint: Joint) -> None:
    if joint.kind == "ball":
        body.add_joint(name=joint.name, type=mujoco.mjtJoint.mjJNT_BALL, pos=joint.anchor)
        return
    axes = {joint.name: (_SLIDE if joint.kind == "prismatic" else _HINGE, joint.axis)}
    if joint.kind == "planar":
        x, y = across(joint.axis)
        named = {"x": (_SLIDE, x), "y": (_SLIDE, y), "theta": (_HINGE, joint.axis)}
        axes = {f"{joint.name}_{name}": motion for name, motion in named.items()}
    for name, (kind, axis) in axes.items():
        element = body.add_joint(name=name, type=kind, axis=axis, frictionloss=joint.friction)
        element.pos = joint.anchor
        # With MuJoCo's default softness, a joint creeps under a load that its friction should hold.
        element.solref_friction, element.solimp_friction[:2] = (0.005, 1.0), 0.9999
        element.damping[0] = joint.damping
        element.stiffness[0], element.springref = joint.stiffness, joint.spring_reference
        if joint.effort:
            element.actfrcrange = -joint.effort, joint.effort
        if joint.velocity:
            custom_data.write(spec, name, "speed_limit", [joint.velocity])
        if joint.limits:
            element.range = joint.limits[0], max(joint.limits[1], joint.limits[0] + 1e-6)
            element.solref_limit = 0.005, 1.0


def _close_loop(spec: mujoco.MjSpec, joint: Joint, child: Any, pose: Pose, parent: Any) -> None:
    """Hold one, two or three points of two bodies together. `pose` is the child link's in its body."""
    offsets = {"ball": [ZERO], "fixed": [ZERO, (1, 0, 0), (0, 1, 0)]}.get(
        joint.kind, [ZERO, joint.axis]
    )
    for offset in offsets if child.name != parent.name else ():
        point = vec3(np.add(joint.anchor, np.multiply(offset, _LOOP_LEVER)))
        held = spec.add_equality(type=mujoco.mjtEq.mjEQ_CONNECT, objtype=mujoco.mjtObj.mjOBJ_BODY)
        held.name1, held.name2 = child.name, parent.name
        held.data[:3] = (pose @ Pose(point)).position
        held.solref, held.solimp[:3] = (0.004, 1.0), (0.99, 0.999, 0.001)


def _exclude_contacts(spec: mujoco.MjSpec, bodies: list[Body]) -> None:
    """As in Gazebo, two bodies collide if either asks for it, unless one is the other's parent."""
    solid = [body for body in bodies if any(link.collisions for link in body.links)]
    asking = {body for body in solid if any(link.self_collides for link in body.links)}
    for first, second in itertools.combinations(solid, 2):
        if second.parent is first or asking.isdisjoint((first, second)):
            spec.add_exclude(bodyname1=first.name, bodyname2=second.name)


def _add_servos(spec: mujoco.MjSpec, bodies: list[Body], description: Description) -> None:
    if not (held := [body for body in bodies if body.joint and body.joint.servo]):
        return
    model = compiled(spec)
    driven = dict.fromkeys(description.drive.joints if description.drive else (), 0.0)
    carrying = {body: w for w in find_wheels(bodies, driven) for body in w.body.lineage()}
    for body in held:
        assert body.joint
        carried = 0.0
        if wheel := carrying.get(body):  # Steering and suspension bear the whole robot.
            lever = 1.0 if body.joint.kind == "prismatic" else 2 * wheel.radius
            carried = model.body_mass.sum() * lever**2
        own = float(model.joint(body.joint.name).M0[0])
        motors.add_position_motor(spec, spec.joint(body.joint.name), own, carried)


def _add_wheel_motors(spec: mujoco.MjSpec, description: Description) -> None:
    """Give a velocity servo to each joint that a controller may command and that has no servo yet."""
    radii = {wheel.joint.name: wheel.radius for wheel in Chassis(description).wheels}
    bare = [
        name
        for name, joint in description.joints.items()
        if name not in description.control.driven
        if joint.scalar and joint.commands and not (joint.mimic or joint.servo or joint.effort == 0)
    ]
    add_motors(spec, [Wheel(name, f"{name}_motor", 0, radii.get(name, 0.0)) for name in bare], None)


def _add_mimic(spec: mujoco.MjSpec, joint: Joint, description: Description) -> None:
    if not (mimic := joint.mimic):
        return
    coupling = spec.add_equality(
        name=joint.name, type=mujoco.mjtEq.mjEQ_JOINT, name1=joint.name, name2=mimic.leader
    )
    coupling.data[:5] = mimic.offset, mimic.multiplier, 0, 0, 0
    coupling.solref, coupling.solimp[:3] = (0.004, 1.0), (0.99, 0.999, 0.001)
    if description.joints[mimic.leader].servo:
        motors.add_rotor(spec.joint(joint.name))
