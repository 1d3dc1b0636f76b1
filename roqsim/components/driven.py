"""Motion by decree, for entities that physics does not move."""

import mujoco

from roqsim.core.component import Component
from roqsim.core.config import Config
from roqsim.core.geometry import conjugate, quat, rotate, vec3
from roqsim.core.scope import Scope
from roqsim.core.state import State


class Driven(Component[Config]):
    """Moves a mocap root at the velocity it was last given. Nothing stops it."""

    needs_entity = True
    control_rate_hz = 100.0

    def bind(self, scope: Scope) -> None:
        self._mocap = int(scope.model.body_mocapid[scope.frame().body])

    def control(self, state: State, dt: float) -> None:
        twist = state.mocap_twist[self._mocap]
        if twist.any():
            state.data.mocap_pos[self._mocap] += dt * twist[:3]
            orientation = state.data.mocap_quat[self._mocap]
            spin = rotate(conjugate(quat(orientation)), vec3(twist[3:]))
            mujoco.mju_quatIntegrate(orientation, spin, dt)
            state.changed()
