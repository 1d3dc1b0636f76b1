"""The queue by which any thread gives commands to a local or a remote simulation."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from roqsim.core.commands import Command, Result, Step
from roqsim.errors import InputError, StateError

Handler = Callable[[Any], Any]


@dataclass
class StepJob:
    """A Step command that has begun. `future` is None for the steps of a Batch."""

    steps: int
    progress: Callable[[int], object] | None = None
    future: "Future[None] | None" = None
    done: int = 0

    @property
    def cancelled(self) -> bool:
        return self.future is not None and self.future.cancelled()

    def finish(self, error: Exception | None = None) -> None:
        if self.future and self.future.set_running_or_notify_cancel():
            if error:
                self.future.set_exception(error)
            else:
                self.future.set_result(None)


class CommandQueue:
    """Any thread may submit a command. One thread, the owner's, calls `serve`.

    `execute` carries out every command but Step, and its result or error goes to the future.
    A Step that passes `check_step` joins `step_jobs`, and the owner takes the steps in its own time.
    """

    def __init__(self, execute: Handler, check_step: Handler) -> None:
        self.step_jobs: deque[StepJob] = deque()
        self._execute, self._check_step = execute, check_step
        self._closed = False
        # `queue.Queue` can deadlock in a signal handler, and in Python 3.11 `SimpleQueue.get` can
        # miss a very short timeout and wait for ever. So `serve` waits for a lock to be released.
        self._waiting: deque[tuple[Command[Any], Future[Any]] | None] = deque()
        self._arrival = threading.Lock()

    def submit(self, command: Command[Result]) -> "Future[Result]":
        """A command whose future is cancelled never runs. This is safe in a signal handler."""
        future: Future[Result] = Future()
        self._put((command, future))
        return future

    def wake(self) -> None:
        """End a wait in `serve`, from any thread."""
        self._put(None)

    def _put(self, entry: "tuple[Command[Any], Future[Any]] | None") -> None:
        self._waiting.append(entry)
        with suppress(RuntimeError):  # The lock is already released.
            self._arrival.release()
        if self._closed:
            self.serve()

    def serve(self, timeout: float = 0.0) -> None:
        """Run the commands that are waiting. If there is none, wait up to `timeout` seconds first."""
        if timeout > 0:
            self._arrival.acquire(blocking=False)
            if not self._waiting:
                self._arrival.acquire(timeout=timeout)
        for _ in range(len(self._waiting)):
            try:
                entry = self._waiting.popleft()
            except IndexError:  # After `close`, several threads may empty the queue at once.
                return
            if entry is None:
                continue
            command, future = entry
            if isinstance(command, Step):
                self._begin_steps(command, future)
            else:
                resolve(future, self._execute, command)

    def _begin_steps(self, step: Step, future: "Future[None]") -> None:
        """The future stays pending until the last step, so that the caller can still cancel it."""
        job = StepJob(step.steps, step.progress, future)
        try:
            check_step_count(step)
            self._check_step(step)
        except Exception as error:
            job.finish(error)
        else:
            self.step_jobs.append(job)

    def add_steps(self, steps: int) -> None:
        """Queue steps that nobody waits for. They add up in one job, so a flood takes no memory."""
        if self.step_jobs and self.step_jobs[-1].future is None:
            self.step_jobs[-1].steps += steps
        else:
            self.step_jobs.append(StepJob(steps))

    def interrupt_steps(self, reason: str, kind: type[StateError] = StateError) -> None:
        while self.step_jobs:
            job = self.step_jobs.popleft()
            job.finish(kind(f"stopped after {job.done} of {job.steps} steps: {reason}"))

    def close(self, refuse: Handler) -> None:
        """`refuse` answers the commands that are waiting, and all that are submitted later."""
        self._execute = self._check_step = refuse
        self._closed = True
        self.serve()


def check_step_count(step: Step) -> None:
    if step.steps < 0:
        raise InputError(f"cannot take {step.steps} steps")


def resolve(future: "Future[Any]", handler: Handler, command: Command[Any]) -> None:
    """Give `future` the result or the error of `handler(command)`, unless it was cancelled."""
    if future.set_running_or_notify_cancel():
        try:
            result = handler(command)
        except Exception as error:
            future.set_exception(error)
        else:
            future.set_result(result)
