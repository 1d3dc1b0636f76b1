"""Placing the geoms that never move once, not at every step. MuJoCo does so when sleeping is on."""

import copy

import mujoco

# From this many in the static scene, placing them anew is a fifth of a small robot's step.
MANY = 200

_SLEEP = int(mujoco.mjtEnableBit.mjENBL_SLEEP)
_NO_ISLANDS = int(mujoco.mjtDisableBit.mjDSBL_ISLAND)


def place_once(spec: mujoco.MjSpec) -> None:
    """Unless the spec has what MuJoCo does not support together with sleeping.

    No tree may fall asleep, or runs would not repeat.
    """
    tendons_coupled = any(e.type == mujoco.mjtEq.mjEQ_TENDON for e in spec.equalities)
    integrator, kinds = spec.option.integrator, mujoco.mjtIntegrator
    needs_islands = integrator == kinds.mjINT_DISCRETE and spec.option.disableflags & _NO_ISLANDS
    if tendons_coupled or spec.flexes or integrator == kinds.mjINT_RK4 or needs_islands:
        return
    spec.option.enableflags |= _SLEEP
    fixed = [spec.worldbody]
    while fixed:
        for body in fixed.pop().bodies:
            if body.joints:
                body.sleep = mujoco.mjtSleepPolicy.mjSLEEP_NEVER
            else:
                fixed.append(body)


def place_again(model: mujoco.MjModel, data: mujoco.MjData) -> None:
    """After a change to the model's numbers."""
    if model.opt.enableflags & _SLEEP:
        awake = copy.copy(model)
        awake.opt.enableflags &= ~_SLEEP
        mujoco.mj_kinematics(awake, data)
