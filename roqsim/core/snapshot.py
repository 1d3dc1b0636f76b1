"""The simulation at one step, safe to hand to another thread."""

from dataclasses import dataclass
from fractions import Fraction

import mujoco
import numpy as np
from numpy.typing import NDArray

from roqsim.core.state import State

_EVERYTHING = int(mujoco.mjtState.mjSTATE_INTEGRATION)


@dataclass(frozen=True, slots=True)
class Snapshot:
    """Immutable and complete.

    `model` is shared with the simulation, which never writes to a model: an edit swaps in a copy.
    `generation` counts changes to the set of entities, and `episode` counts time resets.
    """

    generation: int
    episode: int
    step: int
    stamp: int
    timestep: Fraction
    model: mujoco.MjModel
    vector: NDArray[np.float64]

    @classmethod
    def take(cls, state: State, generation: int, episode: int) -> "Snapshot":
        model = state.model
        vector = np.empty(mujoco.mj_stateSize(model, _EVERYTHING))
        mujoco.mj_getState(model, state.data, vector, _EVERYTHING)
        vector.flags.writeable = False
        return cls(generation, episode, state.step, state.stamp, state.timestep, model, vector)

    def restore(self, reuse: State | None = None) -> State:
        """This snapshot as a state of the caller's own; `reuse` is filled if its model matches."""
        state = reuse if reuse and reuse.model is self.model else State(self.model, self.timestep)
        mujoco.mj_setState(self.model, state.data, self.vector, _EVERYTHING)
        state.step = self.step
        state.changed()
        return state
