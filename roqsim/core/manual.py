"""Manual control: the controllers go on running, but what they write to `ctrl` is undone."""

import functools
import math
from collections.abc import Callable

from roqsim.errors import InputError
from roqsim.physics.state import State

Controller = Callable[[State, float], None]


class ManualControl:
    """A controller's first tick after a reset is kept, so that the sliders start at the home pose."""

    def __init__(self) -> None:
        self._started: set[object] = set()

    def reset(self) -> None:
        self._started.clear()

    def overruled(self, owner: object, control: Controller) -> Controller:
        def run(state: State, dt: float) -> None:
            before, tasks = state.data.ctrl.copy(), dict(state.step_tasks)
            control(state, dt)
            if owner in self._started:
                state.data.ctrl[:] = before
            self._started.add(owner)
            for key, (task, until) in state.step_tasks.items() - tasks.items():
                state.step_tasks[key] = functools.partial(_without_controls, task), until

        return run


def _without_controls(task: Callable[[State], None], state: State) -> None:
    before = state.data.ctrl.copy()
    task(state)
    state.data.ctrl[:] = before


def set_control(state: State, index: int, value: float) -> None:
    if not (0 <= index < state.model.nu and math.isfinite(value)):
        raise InputError(f"cannot set control {index} of {state.model.nu} to {value}")
    state.data.ctrl[index] = value
    state.changed()
