"""Overlaps between geoms that physics does not move, for which MuJoCo makes no contacts."""

from collections.abc import Callable

import mujoco
import numpy as np
from numpy.typing import NDArray

from roqsim.physics.state import State

# Things that only rest against each other overlap by less, m.
_DEPTH = 1e-4


class Overlaps:
    """Overlaps of the `watched` geoms with others. An instance is false if physics moves all of them."""

    def __init__(self, model: mujoco.MjModel, watched: NDArray[np.bool_]) -> None:
        solid = (model.geom_contype | model.geom_conaffinity) != 0
        unmoved = solid & (model.body_treeid[model.geom_bodyid] < 0)
        self._own, self._others = (
            np.flatnonzero(unmoved & watched),
            np.flatnonzero(unmoved & ~watched),
        )
        self._last: tuple[object, list[int]] = None, []

    def __bool__(self) -> bool:
        return bool(len(self._own))

    def find(self, state: State, counts: Callable[[int], bool]) -> list[int]:
        """Those of the other geoms that count. Only a mocap body or a fault can change them."""
        model, data = state.model, state.data
        situation = model, data.mocap_pos.tobytes(), data.mocap_quat.tobytes()
        if situation != self._last[0]:
            state.update_poses()
            found = [
                other
                for own in self._own.tolist()
                for other in self._near(state, own)
                if counts(other)
                and mujoco.mj_geomDistance(model, data, own, other, 0, None) < -_DEPTH
            ]
            self._last = situation, found
        return self._last[1]

    def _near(self, state: State, own: int) -> list[int]:
        model, places, others = state.model, state.data.geom_xpos, self._others
        radii = model.geom_rbound[others]  # A plane has none.
        near = np.linalg.norm(places[others] - places[own], axis=1) < radii + model.geom_rbound[own]
        masks = model.geom_contype[others] & model.geom_conaffinity[own]
        masks |= model.geom_conaffinity[others] & model.geom_contype[own]
        return list(others[(near | (radii == 0)) & (masks != 0)].tolist())
