"""Setpoints for the joints of an arm that its motors can follow together.

A joint that is sent to its target at full effort overloads the weaker joints beyond it. So a jump in a
target becomes a move whose acceleration every motor can deliver. A trajectory that is already within
their limits passes unchanged.
"""

from collections.abc import Sequence

import mujoco
import numpy as np

from roqsim.control.motors import Motor
from roqsim.physics.state import State

# The shares of a motor's spare effort that any acceleration may take, and that braking counts on.
_ACCELERATING, _BRAKING = 2 / 3, 0.3
_MAX_ACCELERATION = 150.0  # rad/s² or m/s², for motors with no effort limit.
# A motor that gravity loads to its limit still has this share of its effort counted as spare.
_LEAST_SPARE = 0.1


class Setpoints:
    """Moves the position servos of one arm. The stored positions are half a tick ahead of the speeds."""

    def __init__(self) -> None:
        self._positions: list[float] = []
        self._speeds: list[float] = []

    def bind(self, motors: Sequence[Motor]) -> None:
        self._motors, self._dofs = motors, [motor.dof for motor in motors]
        self._limits = np.array([motor.speed_limit for motor in motors])

    def reset(self, positions: Sequence[float]) -> None:
        self._positions, self._speeds = list(positions), [0.0] * len(positions)

    def follow(self, state: State, targets: list[float], speeds: list[float], dt: float) -> None:
        """`targets` and `speeds` are those at the end of the next `dt` seconds."""
        if not self._motors:
            return
        bias = state.bias_forces()
        loads = [bias[dof] for dof in self._dofs]
        if dt and (targets != self._positions or any(speeds) or any(self._speeds)):
            targets, speeds, loads = self._advance(state, targets, speeds, loads, dt)
        for motor, target, speed, load in zip(self._motors, targets, speeds, loads, strict=True):
            motor.move(state, target, speed, dt, load)

    def _advance(
        self, state: State, targets: list[float], speeds: list[float], loads: list[float], dt: float
    ) -> tuple[list[float], list[float], list[float]]:
        """The positions, speeds and forces in the middle of the next `dt` seconds."""
        inertia = self._inertia(state)
        efforts = np.array([motor.effort_limit(state.model) for motor in self._motors])
        spare = np.maximum(efforts - np.abs(loads), _LEAST_SPARE * efforts)
        # A motor that its load overpowers anyway does not slow the others.
        spare[np.abs(loads) >= efforts] = np.inf
        # Row i has the share of motor i's spare effort that each joint's acceleration takes.
        shares = np.vstack((inertia / spare[:, None], np.eye(len(spare)) / _MAX_ACCELERATION))

        gaps = np.subtract(targets, self._positions) - np.multiply(speeds, dt / 2)
        braking = np.where(gaps, 1 / np.abs(shares).max(axis=0), 0.0)
        braking *= _BRAKING / max((np.abs(shares) @ braking).max(), 1.0)
        stoppable = np.sqrt(2 * braking * np.abs(gaps) + (braking * dt / 2) ** 2) - braking * dt / 2
        wanted = speeds + np.clip(gaps / dt, -stoppable, stoppable)
        change = np.clip(wanted, -self._limits, self._limits) - self._speeds
        change /= max(np.abs(shares @ change).max() / dt / _ACCELERATING, 1.0)

        positions, before = self._positions, self._speeds
        after = before + change
        self._positions, self._speeds = (positions + after * dt).tolist(), after.tolist()
        if not any(speeds) and np.abs(after).max() < 1e-9 and np.abs(gaps).max() < 1e-9:
            self.reset(targets)
        return positions, (before + change / 2).tolist(), (loads + inertia @ change / dt).tolist()

    def _inertia(self, state: State) -> np.ndarray:
        model, data = state.model, state.data
        state.update_velocities()
        mujoco.mj_makeM(model, data)
        unit, rows = np.zeros(model.nv), np.empty((len(self._dofs), model.nv))
        for dof, row in zip(self._dofs, rows, strict=True):
            unit[dof] = 1.0
            mujoco.mj_mulM(model, data, row, unit)
            unit[dof] = 0.0
        return rows[:, self._dofs]
