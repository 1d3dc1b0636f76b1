"""Moving an entity at a given velocity, whatever forces act on it."""

import mujoco

from roqsim.core.component import Component
from roqsim.core.config import Config
from roqsim.core.scope import Scope
from roqsim.geometry import conjugate, quat, rotate, vec3
from roqsim.physics.state import State


class ConstantVelocity(Component[Config]):
    """Moves a mocap root at the velocity it was last given. Nothing stops it.

    What stands on it is carried along by friction; see `physics/contacts.py`.
    """

    needs_entity = True
    control_rate_hz = 100.0

    def bind(self, scope: Scope) -> None:
        self._mocap = int(scope.model.body_mocapid[scope.frame().body])
        plans = scope.entity.components if scope.entity else ()
        self._has_imu = any(plan.factory.measures_acceleration for plan in plans)

    def control(self, state: State, dt: float) -> None:
        if not state.mocap_twist[self._mocap].any():
            return
        # A jump would show in an IMU, and would disturb anything that the body touches.
        if self._has_imu or state.step < state.corrected_until:
            state.before_each_step(self, self._move_for_a_step, dt)
        else:
            self._move(state, dt)

    def _move_for_a_step(self, state: State) -> None:
        self._move(state, state.model.opt.timestep)

    def _move(self, state: State, dt: float) -> None:
        twist = state.mocap_twist[self._mocap]
        state.data.mocap_pos[self._mocap] += dt * twist[:3]
        orientation = state.data.mocap_quat[self._mocap]
        spin = rotate(conjugate(quat(orientation)), vec3(twist[3:]))
        mujoco.mju_quatIntegrate(orientation, spin, dt)
        state.changed()
