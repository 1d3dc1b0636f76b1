"""MuJoCo's warnings, and the ones among them that mean the physics has diverged."""

import logging

import mujoco

from roqsim.errors import DivergenceError
from roqsim.physics.state import State

BAD_POSITION = int(mujoco.mjtWarning.mjWARN_BADQPOS)
BAD_VELOCITY = int(mujoco.mjtWarning.mjWARN_BADQVEL)
BAD_ACCELERATION = int(mujoco.mjtWarning.mjWARN_BADQACC)
CONTACTS_FULL = int(mujoco.mjtWarning.mjWARN_CONTACTFULL)
CONSTRAINTS_FULL = int(mujoco.mjtWarning.mjWARN_CNSTRFULL)
DROPPED_CONTACTS = (
    'contacts were left out for lack of memory; give the scene more, as with <size memory="1G"/>'
)

_log = logging.getLogger("roqsim")


def capture_warnings() -> None:
    """Send MuJoCo's warnings to `logging` in place of MUJOCO_LOG.TXT, unless a hook is already set."""
    if mujoco.get_mju_user_warning() is None:
        mujoco.set_mju_user_warning(_warn)


def _warn(message: str) -> None:
    # Instability is raised as a DivergenceError. An empty prefix matters only when saving a model.
    if "simulation is unstable" not in message and "empty prefix" not in message:
        _log.warning("MuJoCo: %s", message)


def divergence(state: State) -> DivergenceError:
    """The error for a state whose warning counters show a non-finite or huge value."""
    model, warnings = state.model, state.data.warning
    kind = next(k for k in (BAD_ACCELERATION, BAD_VELOCITY, BAD_POSITION) if warnings[k].number)
    index = warnings[kind].lastinfo
    if kind == BAD_POSITION:
        joint = int(model.jnt_qposadr.searchsorted(index, side="right")) - 1
    else:
        joint = int(model.dof_jntid[index])
    where = model.joint(joint).name or model.body(model.jnt_bodyid[joint]).name or f"joint {joint}"
    return DivergenceError(
        f"the physics diverged at {where!r} by t = {state.stamp / 1e9:g} s; try a smaller "
        "sim.timestep, softer gains, or start poses that do not overlap"
    )
