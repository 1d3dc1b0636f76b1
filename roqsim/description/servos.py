"""What moves the joints that are not wheels: position servos, and the couplings of mimic joints."""

from collections.abc import Collection

import mujoco
import numpy as np

from roqsim.description.bodies import Body
from roqsim.description.model import UNLIMITED, Joint
from roqsim.description.wheels import Wheel

# Of every servo: its natural frequency in rad/s, and its damping ratio.
_FREQUENCY, _DAMPING_RATIO = 40.0, 1.25
# A URDF leaves out the inertia of motor and gears. It is taken to be what full effort accelerates
# at this rate, in rad/s² or m/s², and to lie within these bounds, in kg m² or kg.
_ACCELERATION = 150.0
_ARMATURES = 1e-3, 2.0


def home(joints: Collection[Joint]) -> dict[str, float]:
    """The joints that do not start at zero."""
    start = {joint.name: _start(joint) for joint in joints if joint.kind not in ("fixed", "planar")}
    for joint in joints:
        if mimic := joint.mimic:
            start[joint.name] = mimic.multiplier * start[mimic.leader] + mimic.offset
    return {name: position for name, position in start.items() if position}


def _start(joint: Joint) -> float:
    """The nearest to ros2_control's initial value or to zero, or midway between limits beside zero."""
    lower, upper = joint.limits or (-np.inf, np.inf)
    two_sided = max(-lower, upper) < UNLIMITED
    if joint.initial is None and two_sided and not lower <= 0 <= upper:
        return (lower + upper) / 2
    return min(max(joint.initial or 0.0, lower), upper)


def add_servos(
    spec: mujoco.MjSpec, model: mujoco.MjModel, held: list[Body], wheels: list[Wheel]
) -> None:
    """Give each of `held` a position actuator named after its joint. `model` is `spec` compiled."""
    carrying = {body: wheel for wheel in wheels for body in wheel.body.lineage()}
    for body in held:
        joint = body.joint
        assert joint
        element = spec.joint(joint.name)
        inertia = float(model.joint(joint.name).M0[0])
        armature = float(np.clip(joint.effort / _ACCELERATION or 0.1, *_ARMATURES))
        if wheel := carrying.get(body):  # Steering and suspension bear the whole robot.
            lever = 1.0 if joint.kind == "prismatic" else 2 * wheel.radius
            armature = max(armature, model.body_mass.sum() * lever**2)
        # Stiff enough, too, that the joint's own damping and friction leave little error.
        needed = max(20 * joint.damping, 500 * joint.friction) / _FREQUENCY**2
        element.armature = max(armature, needed - inertia)
        element.actgravcomp = True
        if not joint.mimic:
            gain = (inertia + element.armature) * _FREQUENCY**2
            servo = spec.add_actuator(
                name=joint.name, target=joint.name, trntype=mujoco.mjtTrn.mjTRN_JOINT
            )
            servo.set_to_position(kp=gain, kv=2 * _DAMPING_RATIO * gain / _FREQUENCY)
            servo.ctrlrange, servo.forcerange = element.range, (-joint.effort, joint.effort)
    _compensate_gravity(spec, [body for body in held if body not in carrying])


def _compensate_gravity(spec: mujoco.MjSpec, bodies: list[Body]) -> None:
    """MuJoCo lifts each body from outside, so the root takes on their weight."""
    root, lifted = spec.worldbody.first_body(), [spec.body(body.name) for body in bodies]
    for element in lifted:
        element.gravcomp = 1.0
    root.gravcomp = -sum(element.mass for element in lifted) / root.mass


def add_mimics(spec: mujoco.MjSpec, joints: Collection[Joint]) -> None:
    for joint in joints:
        if mimic := joint.mimic:
            coupling = spec.add_equality(
                name=joint.name, type=mujoco.mjtEq.mjEQ_JOINT, name1=joint.name, name2=mimic.leader
            )
            coupling.data[:5] = mimic.offset, mimic.multiplier, 0, 0, 0
            coupling.solref, coupling.solimp[:3] = (0.004, 1.0), (0.99, 0.999, 0.001)
