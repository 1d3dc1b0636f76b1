"""The simulation at one step, safe to hand to another thread."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction

import mujoco
import numpy as np
from numpy.typing import NDArray

from roqsim.physics.state import State

# Tags 0 and 1 stand for nothing and for the static scene.
FIRST_TAG = 2

_EVERYTHING = int(mujoco.mjtState.mjSTATE_INTEGRATION)


@dataclass(frozen=True, slots=True)
class Snapshot:
    """Immutable and complete.

    `model` is shared with the simulation, which never writes to a model: an edit swaps in a copy.
    `generation` counts changes to the set of entities, and `episode` counts time resets.
    `tags` gives each entity a number that no other entity ever has. `vector` is MuJoCo's state, and
    `mocap_twist` the velocities of the bodies that components move, which that state lacks.
    """

    generation: int
    episode: int
    step: int
    stamp: int
    timestep: Fraction
    model: mujoco.MjModel
    vector: NDArray[np.float64]
    tags: Mapping[str, int]
    mocap_twist: NDArray[np.float64] | float = 0.0

    @classmethod
    def take(
        cls, state: State, generation: int, episode: int, tags: Mapping[str, int]
    ) -> "Snapshot":
        model = state.model
        vector = np.empty(mujoco.mj_stateSize(model, _EVERYTHING))
        mujoco.mj_getState(model, state.data, vector, _EVERYTHING)
        twist = state.mocap_twist.copy()
        vector.flags.writeable = twist.flags.writeable = False
        return cls(
            generation, episode, state.step, state.stamp, state.timestep, model, vector, tags, twist
        )

    def restore(self, reuse: State | None = None) -> State:
        """This snapshot as a state of the caller's own; `reuse` is filled if its model matches."""
        state = reuse if reuse and reuse.model is self.model else State(self.model, self.timestep)
        mujoco.mj_setState(self.model, state.data, self.vector, _EVERYTHING)
        state.mocap_twist[:] = self.mocap_twist
        state.step = self.step
        state.changed()
        return state
