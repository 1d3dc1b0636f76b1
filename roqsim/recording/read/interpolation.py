"""The steps between two samples, for outputs whose rate is not the recording's."""

from functools import cached_property
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from roqsim.core.memory import HasTrace
from roqsim.physics.state import State
from roqsim.recording.read.sample import Sample

# A body was teleported if it moved further than its speeds explain, allowing for this distance in
# metres and this acceleration in m/s².
_JUMP, _ACCELERATION = 0.02, 10.0

Vector = NDArray[np.float64]


class Interval:
    """The steps from one sample up to the next. A change in between shows only from the next sample on."""

    def __init__(self, first: Sample, following: Sample) -> None:
        self._first, self._following = first, following

    def restore(self, step: int, reuse: State | None) -> State:
        """Positions follow a cubic through both samples' positions and velocities."""
        state = self._first.restore(reuse)
        if step == state.step:
            return state
        model, data = state.model, state.data
        share = (step - state.step) / (self._following.step - state.step)
        seconds = (step - state.step) * model.opt.timestep
        mean, end_velocity, end_control = self._motion
        bend = (3 - 2 * share) * (mean - data.qvel) + (share - 1) * (end_velocity - data.qvel)
        mujoco.mj_integratePos(model, data.qpos, data.qvel + share * bend, seconds)
        data.qvel += share * (end_velocity - data.qvel)
        data.ctrl += share * (end_control - data.ctrl)
        data.mocap_pos += seconds * state.mocap_twist[:, :3]
        state.step, data.time = step, data.time + seconds
        state.changed()
        return state

    @cached_property
    def _motion(self) -> tuple[Vector, Vector, Vector]:
        """The mean velocity, and the velocity and controls at the end."""
        start, end = self._first.restore(), self._following.restore()
        model, velocity = start.model, start.data.qvel
        qpos, qvel = start.data.qpos.copy(), velocity.copy()
        ctrl = (end if end.model is model else start).data.ctrl
        shared = np.zeros(model.nv, bool)
        here, there = self._first.rebuilt.spans, self._following.rebuilt.spans
        for tag in here.keys() & there.keys():
            (positions, velocities), (end_positions, end_velocities) = here[tag], there[tag]
            qpos[positions] = end.data.qpos[end_positions]
            qvel[velocities], shared[velocities] = end.data.qvel[end_velocities], True
        seconds, mean = (end.step - start.step) * model.opt.timestep, np.empty(model.nv)
        mujoco.mj_differentiatePos(model, mean, seconds, start.data.qpos, qpos)
        slack = np.abs(velocity) + np.abs(qvel) + _JUMP / seconds + _ACCELERATION * seconds / 2
        teleported = model.dof_bodyid[np.abs(mean - (velocity + qvel) / 2) > slack]
        extrapolated = ~shared | np.isin(model.dof_bodyid, teleported)
        return np.where(extrapolated, velocity, mean), np.where(extrapolated, velocity, qvel), ctrl

    def traced(self, address: str, component: HasTrace, state: State) -> Any:
        """The component's exact message at the state's step, or None if that was not recorded."""
        trace = self._following.trace(address)
        for index in range(len(trace) - 1, 0, -1):
            if trace[index][0] == state.step:
                return component.replay(state, trace[index - 1], trace[index])
        return None
