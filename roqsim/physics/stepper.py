"""Taking physics steps: many in one call, or one at a time while the contacts need correcting."""

from collections.abc import Callable
from fractions import Fraction

import mujoco

from roqsim.physics.state import State

Watcher = Callable[[State], object]

# Simulated seconds between checks of whether the contacts need a correction.
_CHECK_PERIOD = Fraction(1, 100)


class Stepper:
    """`watchers` are called after every step, while `data` holds that step's contacts and forces.
    `checkers` are called likewise, but only at the steps at which the contacts are checked.

    The contacts are checked at fixed steps and straight after the step, so neither the size of a
    batch nor a listener changes the result.
    """

    def __init__(self, timestep: Fraction) -> None:
        self.watchers: tuple[Watcher, ...] = ()
        self.checkers: tuple[Watcher, ...] = ()
        self._stride = max(1, int(_CHECK_PERIOD / timestep))

    def advance(self, state: State, most: int) -> int:
        """Take from one to `most` steps, and return their number."""
        step, stride, data = state.step, self._stride, state.data
        to_check = stride - step % stride
        count = most if most < to_check else to_check
        model = state.model if state.mergeable is None else state.physics_model()
        if step < state.corrected_until or state.step_tasks:
            self._one_at_a_time(state, count)
        elif watchers := self.watchers:
            mj_step = mujoco.mj_step
            for _ in range(count):
                mj_step(model, data)
                for watcher in watchers:
                    watcher(state)
        else:
            mujoco.mj_step(model, data, count)
        state.step = step + count
        state.changed()
        if count == to_check:
            for checker in self.checkers:
                checker(state)
            if state.contacts.needed(data):
                state.correct_contacts()
        return count

    def _one_at_a_time(self, state: State, count: int) -> None:
        tasks = state.step_tasks
        for step in range(state.step, state.step + count):
            state.step = step
            for owner, (task, until) in tuple(tasks.items()):
                task(state)
                if step + 1 >= until:
                    del tasks[owner]
            model = state.model if state.mergeable is None else state.physics_model()
            if step < state.corrected_until:
                state.contacts.step(model, state.data)
            else:
                mujoco.mj_step(model, state.data)
            state.changed()
            for watcher in self.watchers:
                watcher(state)
