"""Keeping a stiff servo to its effort limit.

MuJoCo decides from the start of a step whether a servo is at its limit, but `discrete` applies the
force at the step's end. Full effort can then throw a light wheel past its command and back without end,
and a servo that starts within its limit can exceed it. Here the end of the step decides.
"""

from collections.abc import Callable

import mujoco
import numpy as np

_ATTEMPTS = 5


class Saturation:
    """Applies the limits of those servos in a model that have an effort limit."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self.model = model
        ids = np.flatnonzero(
            (model.actuator_trntype == mujoco.mjtTrn.mjTRN_JOINT)
            & (model.actuator_dyntype == mujoco.mjtDyn.mjDYN_NONE)
            & (model.actuator_gaintype == mujoco.mjtGain.mjGAIN_FIXED)
            & (model.actuator_biastype == mujoco.mjtBias.mjBIAS_AFFINE)
            & (model.actuator_biasprm[:, 1] <= 0)
            & (model.actuator_biasprm[:, 2] < 0)
            & (model.actuator_delay == 0)
            & (model.actuator_forcelimited != 0)
            & (model.opt.integrator == mujoco.mjtIntegrator.mjINT_DISCRETE)
        )
        scalar = model.jnt_type[model.actuator_trnid[ids, 0]] >= mujoco.mjtJoint.mjJNT_SLIDE.value
        self._ids = ids = ids[scalar]
        self._ctrls = ctrls = model.actuator_ctrladr[ids]
        self._dofs = model.jnt_dofadr[model.actuator_trnid[ids, 0]]
        bounded = model.actuator_ctrllimited[ctrls, None] != 0
        self._ctrl_range = np.where(bounded, model.actuator_ctrlrange[ctrls], (-np.inf, np.inf)).T
        self._low, self._high = model.actuator_forcerange[ids].T
        self._gain, step = model.actuator_gainprm[ids, 0], model.opt.timestep
        self._offset, self._stiffness, self._damping = -model.actuator_biasprm[ids, :3].T
        self._gear = model.actuator_gear[ids, 0]
        self._per_speed = self._stiffness * step
        self._per_acceleration = (self._damping + self._per_speed) * self._gear * step

    def settle(self, data: mujoco.MjData, solve: Callable[[], object]) -> bool:
        """Call `solve` until exactly the servos that would exceed their limits are held at them.

        `data` must be solved already. `solve` solves again, starting from the actuators. Returns
        whether it was called.
        """
        ids, dofs, low, high = self._ids, self._dofs, self._low, self._high
        if not len(ids):
            return False
        speeds = data.actuator_velocity[ids]
        lowest, highest = self._ctrl_range
        command = np.minimum(np.maximum(data.ctrl[self._ctrls], lowest), highest)
        at_start = self._gain * command - self._damping * speeds
        at_start -= self._offset + self._stiffness * data.actuator_length[ids]
        above, below, solved = at_start >= high, at_start <= low, False
        for _ in range(_ATTEMPTS):
            at_end = at_start - self._per_speed * speeds - self._per_acceleration * data.qacc[dofs]
            # A servo that was held at one limit is released before it is held at the other.
            over, under = (at_end >= high) & ~below, (at_end <= low) & ~above
            if (over.tobytes(), under.tobytes()) == (above.tobytes(), below.tobytes()):
                break
            above, below, solved = over, under, True
            # Other threads share the model, so its limits cannot change. Instead MuJoCo gets a false
            # speed that gives a force beyond a limit, or midway between them. The remaining force is
            # applied directly.
            shown = np.where(above, high + 1, np.where(below, low - 1, (low + high) / 2))
            rest = np.where(above | below, 0.0, at_start - shown)
            data.actuator_velocity[ids] = speeds + (at_start - shown) / self._damping
            applied = data.qfrc_applied.copy()
            np.add.at(data.qfrc_applied, dofs, rest * self._gear)
            solve()
            data.qfrc_actuator += data.qfrc_applied - applied
            data.actuator_force[ids] += rest
            data.qfrc_applied, data.actuator_velocity[ids] = applied, speeds
        return solved
