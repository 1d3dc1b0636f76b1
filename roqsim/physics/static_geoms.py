"""Computing the poses of static geoms once, not at every step. MuJoCo does so when sleeping is on."""

import copy

import mujoco

# With this many static geoms, computing their poses takes a fifth of a small robot's step.
MANY = 200

_SLEEP = int(mujoco.mjtEnableBit.mjENBL_SLEEP)
_IPC = int(mujoco.mjtEnableBit.mjENBL_IPC)
_NO_ISLANDS = int(mujoco.mjtDisableBit.mjDSBL_ISLAND)


def can_sleep(spec: mujoco.MjSpec) -> bool:
    """Whether MuJoCo supports sleeping with all the features that the spec uses."""
    tendons_coupled = any(e.type == mujoco.mjtEq.mjEQ_TENDON for e in spec.equalities)
    integrator, kinds = spec.option.integrator, mujoco.mjtIntegrator
    needs_islands = integrator == kinds.mjINT_DISCRETE and spec.option.disableflags & _NO_ISLANDS
    flexible = spec.flexes or spec.option.enableflags & _IPC
    return not (tendons_coupled or flexible or integrator == kinds.mjINT_RK4 or needs_islands)


def place_once(spec: mujoco.MjSpec) -> None:
    """Turn sleeping on, if the spec allows it.

    Every moving body is kept awake, because runs with sleeping bodies would not repeat.
    """
    if not can_sleep(spec):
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
    """Recompute the poses of static geoms after the model's values have changed."""
    if model.opt.enableflags & _SLEEP:
        awake = copy.copy(model)
        awake.opt.enableflags &= ~_SLEEP
        mujoco.mj_kinematics(awake, data)
