"""The goals of actions. Each runs as a generator, which is resumed at its action's rate."""

from collections.abc import Callable, Generator
from concurrent.futures import Future
from typing import Any, Literal

from roqsim.core.endpoints import Action, Port
from roqsim.core.schedule import Schedule, period
from roqsim.errors import InputError, RoqsimError
from roqsim.physics.state import State

Status = Literal["running", "succeeded", "cancelled", "aborted"]


class AbortError(RoqsimError):
    """An action raises this to end its goal as aborted."""

    def __init__(self, reason: str, result: object = None) -> None:
        super().__init__(reason)
        self.result = result


class Goal:
    """A goal that an action has accepted. `feedback` is the latest, and `reason` says why it aborted.

    `ended` resolves when the goal stops running. `on_feedback` is called on the stepping thread.
    """

    def __init__(
        self, steps: Generator[Any, State, Any], interrupted: Callable[[str], object]
    ) -> None:
        self.status: Status = "running"
        self.feedback: Any = None
        self.result: Any = None
        self.reason = ""
        self.on_feedback: Callable[[Any], object] | None = None
        self.ended: Future[None] = Future()
        self._steps, self._interrupted = steps, interrupted

    def cancel(self) -> None:
        """Stop the goal, if it is still running. Call it on the stepping thread."""
        self._end("cancelled")

    def _interrupt(self, reason: str) -> None:
        self._end("aborted", reason, self._interrupted(reason))

    def _resume(self, state: State | None) -> None:
        try:
            self.feedback = self._steps.send(state)  # type: ignore[arg-type]  # None starts it.
        except StopIteration as stop:
            self._end("succeeded", result=stop.value)
        except AbortError as error:
            self._end("aborted", str(error), error.result)
        except BaseException as error:  # Resumed again, the generator would seem to have succeeded.
            self._end("aborted", f"{type(error).__name__}: {error}")
            raise
        else:
            if self.on_feedback and self.feedback is not None:
                self.on_feedback(self.feedback)

    def _end(self, status: Status, reason: str = "", result: object = None) -> None:
        if self.status == "running":
            self.status, self.reason, self.result = status, reason, result
            try:
                self._steps.close()
            finally:
                self.ended.set_result(None)


class Goals:
    """The running goals of a simulation. An action has at most one."""

    def __init__(self) -> None:
        self._running: dict[Port, Goal] = {}

    def bind(self, ports: dict[str, Port], state: State, schedule: Schedule[Any]) -> None:
        """Move to a new scene's ports and its controllers' schedule."""
        self._schedule = schedule
        for port, goal in list(self._running.items()):
            if ports.get(port.key) is not port:
                stays = any(other.entity == port.entity for other in ports.values())
                goal._interrupt("its controller was stopped" if stays else "its entity was deleted")
            else:
                self._add_to_schedule(port, goal, state)

    def start(self, port: Port, state: State, steps: object) -> Goal:
        if not isinstance(steps, Generator):
            raise InputError(
                f"the `write` of {port.key} must return a generator, not {steps!r}: it lacks a `yield`"
            )
        if earlier := self._running.get(port):
            earlier._interrupt("a newer goal replaced it")
        assert isinstance(port.endpoint, Action)
        goal = Goal(steps, port.endpoint.interrupted)
        goal._resume(None)
        self._running[port] = goal
        self._add_to_schedule(port, goal, state)
        goal.ended.add_done_callback(lambda _: self._running.pop(port))
        return goal

    def abort(self, reason: str) -> None:
        for goal in list(self._running.values()):
            goal._interrupt(reason)

    def _add_to_schedule(self, port: Port, goal: Goal, state: State) -> None:
        assert isinstance(port.endpoint, Action)
        periods = [period(port.endpoint.rate_hz, state.timestep)]
        remove = self._schedule.add(periods, lambda now, _: goal._resume(now), state.step)
        goal.ended.add_done_callback(lambda _: remove())
