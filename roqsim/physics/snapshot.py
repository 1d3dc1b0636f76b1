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

INTEGRATION = int(mujoco.mjtState.mjSTATE_INTEGRATION)
# The arrays of MjData that make up that state, in the order in which `mj_getState` joins them. Where
# each entity has one slice of an array, the size in MjModel that counts its rows is given.
ARRAYS = {
    "time": None,
    "qpos": "nq",
    "qvel": "nv",
    "act": "na",
    "history": None,
    "qacc_warmstart": "nv",
    "ctrl": "nu",
    "qfrc_applied": "nv",
    "xfrc_applied": "nbody",
    "eq_active": "neq",
    "mocap_pos": "nmocap",
    "mocap_quat": "nmocap",
    "userdata": None,
    "plugin_state": "npluginstate",
    "plastic": None,
}


def layout(model: mujoco.MjModel) -> dict[str, int]:
    """The size of each array of a captured state. Recordings and the viewer keep this order."""
    sizes = {name: mujoco.mj_stateSize(model, 1 << bit) for bit, name in enumerate(ARRAYS)}
    return sizes | {"mocap_twist": 6 * model.nmocap}


def state_array(state: State, name: str) -> NDArray[np.float64]:
    """One of the arrays that `layout` names, except `time`, which is a number."""
    return state.mocap_twist if name == "mocap_twist" else getattr(state.data, name)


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
        vector = np.empty(mujoco.mj_stateSize(model, INTEGRATION))
        mujoco.mj_getState(model, state.data, vector, INTEGRATION)
        twist = state.mocap_twist.copy()
        vector.flags.writeable = twist.flags.writeable = False
        return cls(
            generation, episode, state.step, state.stamp, state.timestep, model, vector, tags, twist
        )

    def restore(self, reuse: State | None = None) -> State:
        """This snapshot as a state of the caller's own; `reuse` is filled if its model matches."""
        state = reuse if reuse and reuse.model is self.model else State(self.model, self.timestep)
        mujoco.mj_setState(self.model, state.data, self.vector, INTEGRATION)
        state.mocap_twist[:] = self.mocap_twist
        state.step = self.step
        state.changed()
        return state
