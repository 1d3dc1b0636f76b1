"""Adapting a composed scene to its world's integrator and rule for mixing friction."""

import mujoco
import numpy as np

from roqsim.physics import custom_data

CONTACT_KEYS = "solref", "solimp", "friction"

_DISCRETE = mujoco.mjtIntegrator.mjINT_DISCRETE
_EULER_DAMPING = int(mujoco.mjtDisableBit.mjDSBL_EULERDAMP)
_ISLANDS, _SLEEP = int(mujoco.mjtDisableBit.mjDSBL_ISLAND), int(mujoco.mjtEnableBit.mjENBL_SLEEP)
# Torsional or rolling friction that is above any in use, m.
_UNLIMITED_FRICTION = 1e3


def fit_integrator(spec: mujoco.MjSpec) -> None:
    """Use `implicitfast` for a flex with springs on its edges, which `discrete` cannot simulate."""
    option = spec.option
    if option.integrator != _DISCRETE:
        return
    if any(flex.edgestiffness or flex.edgedamping for flex in spec.flexes):
        option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    # `discrete` solves with the damping, so a corrected step must end with an undamped Euler step.
    else:
        option.disableflags |= _EULER_DAMPING


def fit_model(model: mujoco.MjModel) -> None:
    """Adjust the values of a model that has just been compiled."""
    _override_contacts(model)
    stiffen_wheels(model)
    if model.ntree == 1 and not (model.opt.enableflags & _SLEEP or model.nflex):
        model.opt.disableflags |= _ISLANDS  # One tree is always one island.
    if model.opt.integrator != _DISCRETE:
        _add_armature(model)
    if model.opt.fricmix == mujoco.mjtFricMix.mjFRICMIX_MIN:
        # A geom with no torsional or rolling friction must not take a ball's away.
        model.geom_friction[model.geom_condim < 4, 1] = _UNLIMITED_FRICTION
        model.geom_friction[model.geom_condim < 6, 2] = _UNLIMITED_FRICTION
    elif model.opt.fricmix == mujoco.mjtFricMix.mjFRICMIX_MAX:
        _keep_slippery(model)


def _override_contacts(model: mujoco.MjModel) -> None:
    for name in CONTACT_KEYS:
        if values := custom_data.read(model, name, "contacts"):
            for kind in ("geom", "flex"):
                getattr(model, f"{kind}_{name}")[:, : len(values)] = values
            if name == "friction":
                values = [values[index] for index in (0, 0, 1, 2, 2) if index < len(values)]
            getattr(model, f"pair_{name}")[:, : len(values)] = values


def stiffen_wheels(model: mujoco.MjModel) -> None:
    """Make a wheel's contacts as firm as the whole robot needs. `mj_setConst` undoes it.

    MuJoCo softens a contact with the ease of moving its body. A light caster or a sprung wheel would
    sink in, and the wheels of a skid steer would carry unequal shares of its weight.
    """
    hinges = (model.jnt_type == mujoco.mjtJoint.mjJNT_HINGE) & (model.jnt_limited == 0)
    wheels = model.jnt_bodyid[hinges]
    roots = model.body_rootid[wheels]
    on_free_root = model.body_dofnum[roots] == 6
    wheels, roots = wheels[on_free_root], roots[on_free_root]
    model.body_invweight0[wheels, 0] = np.minimum(
        model.body_invweight0[wheels, 0], model.body_invweight0[roots, 0]
    )


def _add_armature(model: mujoco.MjModel) -> None:
    """Give motors more inertia, or a light wheel surges under integrators other than `discrete`."""
    for name in custom_data.elements(model, "motor"):
        if (actuator := mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_ACTUATOR, name)) >= 0:
            dof = model.jnt_dofadr[model.actuator_trnid[actuator, 0]]
            needed = -model.actuator_biasprm[actuator, 2] * model.opt.timestep
            model.dof_armature[dof] = max(model.dof_armature[dof], needed)


def _keep_slippery(model: mujoco.MjModel) -> None:
    """Let an entity's low friction win, even in a scene whose contacts take the greater friction."""
    slippery = np.flatnonzero((model.geom_friction[:, 0] < 1) & (model.geom_priority == 0))
    for geom in slippery:
        if "/" in model.body(model.geom_bodyid[geom]).name:
            model.geom_priority[geom] = 1
