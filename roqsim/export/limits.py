"""The limits that a model puts on a hinge or a slide. One that it lacks is infinite."""

import math
from typing import Any, NamedTuple

import mujoco
import numpy as np

from roqsim.physics import custom_data


class Limits(NamedTuple):
    lower: float
    upper: float
    effort: float
    velocity: float

    @classmethod
    def of(cls, model: mujoco.MjModel, joint: int) -> "Limits":
        lower, upper = model.jnt_range[joint] if model.jnt_limited[joint] else (-math.inf, math.inf)
        motors = _motors(model, joint)
        effort = sum(map(_effort, motors)) if motors else math.inf
        if model.jnt_actfrclimited[joint]:
            effort = min(effort, np.abs(model.jnt_actfrcrange[joint]).max())
        stated = custom_data.read(model, model.joint(joint).name, "speed_limit")
        velocity = min([*stated, max(map(_speed, motors), default=math.inf)])
        return cls(float(lower), float(upper), float(effort), float(velocity))


def commanded_range(model: mujoco.MjModel, joint: int) -> tuple[float, float]:
    """The joint's range, less what the control range of its position servo does not reach."""
    lower, upper = Limits.of(model, joint)[:2]
    for motor in _motors(model, joint):
        if motor.ctrllimited[0] and _is_servo(motor) and motor.biasprm[1] < 0:
            ends = motor.ctrlrange * motor.gainprm[0] + motor.biasprm[0]
            low, high = sorted((ends / -motor.biasprm[1] / motor.gear.flat[0]).tolist())
            lower, upper = max(lower, low), min(upper, high)
    return lower, upper


def _motors(model: mujoco.MjModel, joint: int) -> list[Any]:
    direct = model.actuator_trntype == mujoco.mjtTrn.mjTRN_JOINT
    found = np.flatnonzero(direct & (model.actuator_trnid[:, 0] == joint)).tolist()
    return [motor for motor in map(model.actuator, found) if motor.gear.flat[0]]


def _is_servo(motor: Any) -> bool:
    affine = motor.biastype[0] == mujoco.mjtBias.mjBIAS_AFFINE
    return bool(affine and not (motor.dyntype[0] or motor.gaintype[0]))


def _effort(motor: Any) -> float:
    force = np.abs(motor.forcerange).max() if motor.forcelimited[0] else math.inf
    # Without dynamics or a bias, the force is the control times a fixed gain.
    if motor.ctrllimited[0] and not (motor.dyntype[0] or motor.gaintype[0] or motor.biasprm.any()):
        force = min(force, np.abs(motor.ctrlrange * motor.gainprm[0]).max())
    return float(force * abs(motor.gear.flat[0]))


def _speed(motor: Any) -> float:
    """The most that a velocity servo can be told."""
    stiffness, damping = -motor.biasprm[1:3]
    if not (motor.ctrllimited[0] and _is_servo(motor) and damping > 0) or stiffness:
        return math.inf
    return float(np.abs(motor.ctrlrange * motor.gainprm[0] / damping / motor.gear.flat[0]).max())
