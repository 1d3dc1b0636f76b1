"""A simulation, whatever is attached to it, and the one way in for other threads."""

import queue
from collections import deque
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Protocol, Self, TypeVar, cast

from roqsim import scene_commands
from roqsim.core import commands
from roqsim.core.commands import AlreadyThereError, Command, RunState, Step
from roqsim.core.profile import Profile
from roqsim.core.simulation import Simulation
from roqsim.errors import DivergenceError, InputError, StateError
from roqsim.render.worker import RenderWorker
from roqsim.world.loader import World

Result = TypeVar("Result")


class Attachment(Protocol):
    """Something that follows a session from the stepping thread."""

    def sync(self, *, changed: bool) -> None:
        """Catch up. `changed` follows a command, before its reply; otherwise time has passed."""

    def close(self) -> None: ...


@dataclass
class _Stepping:
    command: Step
    future: "Future[None]"
    done: int = 0


class Session:
    """It has no loop: a driver calls `serve` and `advance`, always from the same thread.

    Any thread may `submit`. With `confine`, commands come from outside the process, and may name
    files only in the world's folder, installed packages and the resource folders.
    """

    def __init__(self, world: World, *, profile: Profile | None = None, confine: bool = False) -> None:
        self.world = world
        self.run_state = RunState.PLAYING
        self.confine = confine
        self._queue: queue.SimpleQueue[tuple[Command[Any], Future[Any]]] = queue.SimpleQueue()
        self._stepping: deque[_Stepping] = deque()
        self._attachments: list[Attachment] = []
        self._closed = False
        self.renderer = RenderWorker()
        self.simulation = Simulation(world.plan, self.renderer, profile)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def attach(self, attachment: Attachment) -> None:
        """The session closes it from now on."""
        self._attachments.append(attachment)
        attachment.sync(changed=True)

    def close(self) -> None:
        """Answer what still waits, then release everything, even if some of that fails."""
        if self._closed:
            return
        self._closed = True
        self.run_state = RunState.QUITTING
        with ExitStack() as closing:
            closing.callback(self.simulation.close)
            for attachment in self._attachments:
                closing.callback(attachment.close)
            closing.callback(self.renderer.close)
            self._interrupt("the simulation ended")
            self._refuse_waiting()

    def submit(self, command: Command[Result]) -> "Future[Result]":
        """Queue a command. One whose future is cancelled never runs. Safe in a signal handler."""
        future: Future[Result] = Future()
        self._queue.put((command, future))
        if self._closed:
            self._refuse_waiting()
        return future

    def call(self, command: Command[Result], timeout: float | None = None) -> Result:
        """Submit and wait, from another thread. A command that times out never runs later."""
        future = self.submit(command)
        try:
            return future.result(timeout)
        except TimeoutError:
            if future.cancel():
                raise StateError(f"{type(command).__name__} timed out after {timeout} s") from None
            return future.result()

    def _refuse_waiting(self) -> None:
        while True:
            try:
                _, future = self._queue.get_nowait()
            except queue.Empty:
                return
            _settle(future, StateError("the simulation has ended"))

    def serve(self, timeout: float = 0.0) -> None:
        """Run the commands that are waiting, or wait up to `timeout` seconds for one."""
        try:
            if timeout > 0:
                self._run(*self._queue.get(timeout=timeout))
            for _ in range(self._queue.qsize()):
                self._run(*self._queue.get_nowait())
        except queue.Empty:
            pass
        self._sync(changed=False)

    @property
    def stepping(self) -> bool:
        """Whether a Step command is under way."""
        return bool(self._stepping)

    def advance(self, most: int) -> int:
        """Take up to `most` steps, for a Step command or because it is playing. Returns how many.

        If the physics diverges the session pauses, and the DivergenceError is raised.
        """
        simulation = self.simulation
        before = simulation.state.step
        try:
            if self._stepping:
                self._continue(self._stepping[0], most)
            elif self.run_state is RunState.PLAYING:
                simulation.advance(most, wait_for_images=False)
        except DivergenceError as error:
            self.run_state = RunState.PAUSED
            self._interrupt(str(error))
            raise
        return simulation.state.step - before

    def _continue(self, job: _Stepping, most: int) -> None:
        steps, progress = job.command.steps, job.command.progress
        if not job.future.cancelled():
            count = min(1 if progress else most, steps - job.done)
            self.simulation.advance(count)
            job.done += count
            if progress and count:
                progress(job.done)
        if job.done == steps or job.future.cancelled():
            self._stepping.popleft()
            self._sync(changed=True)
            _settle(job.future, None)

    def _interrupt(self, reason: str) -> None:
        while self._stepping:
            job = self._stepping.popleft()
            message = f"stopped after {job.done} of {job.command.steps} steps: {reason}"
            _settle(job.future, StateError(message))

    def _sync(self, *, changed: bool) -> None:
        for attachment in self._attachments:
            attachment.sync(changed=changed)

    def _run(self, command: Command[Any], future: "Future[Any]") -> None:
        # A Step's future stays pending to its end, so that it can be cancelled on the way.
        if not isinstance(command, Step) and not future.set_running_or_notify_cancel():
            return
        try:
            if isinstance(command, Step):
                self._begin(command, future)
                return
            result = self.execute(command)
        except Exception as error:
            if future.running() or future.set_running_or_notify_cancel():
                future.set_exception(error)
        else:
            future.set_result(result)

    def _begin(self, command: Step, future: "Future[None]") -> None:
        if command.steps < 0:
            raise InputError(f"cannot take {command.steps} steps")
        if self.run_state is not RunState.PAUSED:
            raise StateError(f"stepping needs a paused simulation; it is {self.run_state.value}")
        if fault := self.simulation.fault:
            raise fault
        self._sync(changed=True)
        self._stepping.append(_Stepping(command, future))

    def execute(self, command: Command[Result]) -> Result:
        """Run any command but Step at once, on the stepping thread."""
        result: Any = None
        match command:
            case commands.GetRunState():
                result = self.run_state
            case commands.SetRunState(target):
                self._change_run_state(target)
            case commands.Reset(time, state, spawned):
                self._reset(time=time, state=state, spawned=spawned)
            case _:
                result = scene_commands.execute(command, self.simulation, self.world, self.confine)
        if not isinstance(command, commands.Write):
            self._sync(changed=True)
        return cast(Result, result)

    def _reset(self, **scope: bool) -> None:
        self._interrupt("the simulation was reset")
        self.renderer.wait()  # No picture of the old run may come out after the reply.
        self.simulation.reset(**scope)

    def _change_run_state(self, target: RunState) -> None:
        if target is RunState.PAUSED and self._stepping:
            self._interrupt("it was paused")
            return
        if target is self.run_state:
            raise AlreadyThereError(f"the simulation is already {target.value}")
        if self.run_state is RunState.QUITTING:
            raise StateError("the simulation is quitting")
        if target is RunState.PLAYING and self.simulation.fault:
            raise StateError(f"reset the simulation first: {self.simulation.fault}")
        self._interrupt(f"the simulation is now {target.value}")
        if target is RunState.STOPPED:
            self._reset()
        self.run_state = target


def _settle(future: "Future[Any]", outcome: Exception | None) -> None:
    if future.set_running_or_notify_cancel():
        if outcome:
            future.set_exception(outcome)
        else:
            future.set_result(None)
