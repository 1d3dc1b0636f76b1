"""What an actuator's control means, judged by its parameters."""

from typing import Literal, NamedTuple

import mujoco

from roqsim.core.scope import Scope
from roqsim.errors import InputError
from roqsim.physics.state import State

Law = Literal["position", "velocity", "effort"]


class Servo(NamedTuple):
    """`ctrl` indexes `data.ctrl`, and `scale` is the control per unit of the joint's command.

    `lag` is the seconds by which a position servo trails a moving target. `joint` is -1 unless
    the actuator drives a joint directly.
    """

    law: Law
    ctrl: int
    scale: float
    lag: float
    joint: int


def servo(scope: Scope, name: str) -> Servo:
    model, actuator = scope.model, scope.id("actuator", name)
    gain = float(model.actuator_gainprm[actuator, 0]) or 1.0
    affine = model.actuator_biastype[actuator] == mujoco.mjtBias.mjBIAS_AFFINE
    stiffness, damping = (-model.actuator_biasprm[actuator, 1:3]).tolist() if affine else (0.0, 0.0)
    joint = -1
    if model.actuator_trntype[actuator] == mujoco.mjtTrn.mjTRN_JOINT:
        joint = int(model.actuator_trnid[actuator, 0])
    gear = float(max(model.actuator_gear[actuator], key=abs)) or 1.0
    ctrl = int(model.actuator_ctrladr[actuator])
    if stiffness > 0:
        return Servo("position", ctrl, stiffness / gain * gear, damping / stiffness, joint)
    if damping > 0:
        return Servo("velocity", ctrl, damping / gain * gear, 0.0, joint)
    return Servo("effort", ctrl, 1 / (gain * gear), 0.0, joint)


def velocity_servo(scope: Scope, name: str) -> Servo:
    found = servo(scope, name)
    if found.law != "velocity":
        raise InputError(f"the actuator {name!r} must control velocity, not {found.law}")
    return found


def hold_joints(scope: Scope, state: State) -> None:
    """Set the target of each position servo to its joint's present position."""
    for name in scope.ids("actuator"):
        found = servo(scope, name)
        if found.law == "position" and found.joint >= 0:
            state.ctrl[found.ctrl] = found.scale * state.qpos[scope.model.jnt_qposadr[found.joint]]
