"""Hiding from a level scan the geoms that lie wholly above or below it.

MuJoCo tests every ray against every body in range, and can be told to skip geoms only by their
group. So the rays are cast on a private copy of the model, in which those geoms are in a hidden one.
"""

import copy
import weakref

import mujoco
import numpy as np

from roqsim.core.imaging import HIDDEN_GROUP
from roqsim.core.state import State

# With fewer geoms, sorting them costs more than it saves.
_WORTHWHILE = 100
# Metres added on both sides, so that robots of one kind, at nearly one height, share the result.
_SLACK = 0.002


class _Slab:
    def __init__(self, source: mujoco.MjModel) -> None:
        self.source = source
        self.model = copy.copy(source)
        self._centres = source.geom_aabb[:, :3].copy()
        self._halves = source.geom_aabb[:, 3:].copy()
        self._revision = -1

    def cut(self, state: State, low: float, high: float) -> None:
        if state.revision != self._revision:
            self._revision, self._kept = state.revision, (np.inf, -np.inf)
            up = state.data.geom_xmat[:, 6:]
            middles = state.data.geom_xpos[:, 2] + np.einsum("ij,ij->i", up, self._centres)
            reaches = np.einsum("ij,ij->i", np.abs(up), self._halves)
            self._bottoms, self._tops = middles - reaches, middles + reaches
        if not (0 <= low - self._kept[0] <= 2 * _SLACK and 0 <= self._kept[1] - high <= 2 * _SLACK):
            self._kept = low, high = low - _SLACK, high + _SLACK
            within = (self._bottoms <= high) & (self._tops >= low)
            self.model.geom_group[:] = np.where(within, self.source.geom_group, HIDDEN_GROUP)


_slabs: weakref.WeakKeyDictionary[State, _Slab] = weakref.WeakKeyDictionary()


def model_between(state: State, low: float, high: float) -> mujoco.MjModel:
    """A model that gives the same hits as the state's, for rays that stay between two heights.

    It holds until the next call. The state's poses must be up to date.
    """
    if state.model.ngeom < _WORTHWHILE:
        return state.model
    slab = _slabs.get(state)
    if slab is None or slab.source is not state.model:
        slab = _slabs[state] = _Slab(state.model)
    slab.cut(state, low, high)
    return slab.model
