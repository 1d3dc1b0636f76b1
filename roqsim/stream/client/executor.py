"""Carries out the simulator's commands on a server, from the connection's thread."""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol

import numpy as np

from roqsim.core import commands, shapes
from roqsim.core.catalog import Box, EntityFilter
from roqsim.core.commands import Command, RunState, SetRunState, Step
from roqsim.errors import InputError, StateError
from roqsim.errors.refusals import AlreadyThereError, UnsupportedError
from roqsim.geometry import MAX_COORDINATE, Twist, vec3
from roqsim.messages import EntityState
from roqsim.session import filters
from roqsim.session.command_queue import CommandQueue, StepJob, check_step_count
from roqsim.stream import requests
from roqsim.stream.client.play_detector import PlayDetector
from roqsim.stream.client.to_requests import RequestBuilder
from roqsim.stream.mirror.mirror import Mirror
from roqsim.stream.protocol import profile as wire
from roqsim.stream.protocol.frame import Detail, Frame

# Wall seconds between polls of a server that is still carrying out a request.
POLL_PERIOD = 0.004
# Wall seconds that a server gets to show a spawn or a removal.
_EDIT_TIMEOUT = 0.5


class Exchange(Protocol):
    def __call__(self, *batch: requests.Request, inspect: str = "") -> Frame:
        """Do one round trip and update the mirror. The frame has the detail of `inspect`."""


class CommandExecutor:
    """Carries out the commands of `queue`. `on_step_done` is called just before a Step resolves."""

    def __init__(
        self,
        mirror: Mirror,
        queue: CommandQueue,
        exchange: Exchange,
        stall: float,
        on_step_done: Callable[[], object],
    ) -> None:
        self.play_detector = PlayDetector(stall)
        self.drag: requests.Drag | None = None  # Every update has to repeat the drag.
        self._mirror, self._queue = mirror, queue
        self._exchange = exchange
        self._on_step_done = on_step_done
        self._request_builder = RequestBuilder(mirror, self._inspect)
        self._running: tuple[StepJob, Iterator[None]] | None = None

    def execute(self, command: Command[Any]) -> Any:
        """A Step is only checked here. `continue_steps` carries it out."""
        match command:
            case Step():
                if self._run_state() is not RunState.PAUSED:
                    raise StateError("stepping needs a paused simulation; it is playing")
                return None
            case commands.GetRunState():
                return self._run_state()
            case SetRunState(target):
                return self._set_run_state(target)
            case commands.ListEntities(where):
                return self._select(where)
            case commands.GetEntityStates(where):
                return {name: self._state(name) for name in self._select(where)}
            case commands.GetEntityState(name):
                return self._state(name)
            case commands.GetEntityBounds(name):
                self._inspect(name)  # This gives the mirror the exact pose of the root.
                return self._bounds(name)
            case commands.Batch(members):
                return self._batch(members)
            case commands.Spawn() | commands.SpawnShape():
                return self._spawn(command)
            case commands.Delete(name):
                tag = self._mirror.find(name).tag
                self._batch([command])
                if not self._poll_until(lambda: self._mirror.tags.get(name) != tag):
                    raise InputError(f"the server did not remove {name!r}")
                return None
            case commands.SetEntityState(name, None, None):
                self._mirror.root(name)
                return None
        return self._batch([command])

    def _inspect(self, name: str) -> Detail | None:
        self._mirror.root(name)
        return self._exchange(inspect=name).detail

    def _poll_until(self, condition: Callable[[], object], timeout: float = _EDIT_TIMEOUT) -> bool:
        deadline = time.monotonic() + timeout
        while not (met := bool(condition())) and time.monotonic() < deadline:
            time.sleep(POLL_PERIOD)
            self._exchange()
        return met

    def _state(self, name: str) -> EntityState:
        pose, twist = self._request_builder.state(name)
        return EntityState(self._mirror.state.stamp, pose, twist, Twist())

    def _bounds(self, name: str) -> Box | None:
        root, state = self._mirror.root(name), self._mirror.state
        state.update_poses()
        box = shapes.tree_bounds(state.model, state.data, root)
        return box and Box(*map(vec3, np.clip(box, -MAX_COORDINATE, MAX_COORDINATE)))

    def _select(self, where: EntityFilter) -> list[str]:
        if where.categories or where.tags.tags:
            raise UnsupportedError("the stream has no categories or tags")
        self._exchange()
        mirror = self._mirror
        names = list(filter(filters.name_matcher(where.pattern), mirror.entities))
        if where.region is None:
            return names
        boxes = {n: (self._bounds(n), mirror.state.body_pose(mirror.root(n))) for n in names}
        return filters.overlapping(boxes, where.region)

    def _spawn(self, spawn: commands.Spawn | commands.SpawnShape) -> str:
        before = set(self._mirror.entities)

        def new() -> list[str]:
            return [name for name in self._mirror.entities if name not in before]

        self._batch([spawn])
        if not self._poll_until(new):
            raise StateError("the server accepted the spawn, but no new object appeared")
        return spawn.name if spawn.name in new() else new()[-1]

    def _batch(self, members: Sequence[Any]) -> None:
        batch, drag, run_commands = [], self.drag, []
        for member in members:
            if isinstance(member, SetRunState | Step):
                run_commands.append(_checked(member))
            elif isinstance(member, commands.DragWire):
                drag = requests.Drag(member.stiffness, member.target) if member.stiffness else None
            else:
                batch.append(self._request_builder.request(member))
                drag = None if isinstance(member, commands.AttachWire) else drag
        drag, self.drag = self.drag, drag
        try:
            self._exchange(*batch)
        except InputError:
            self.drag = drag
            raise
        for command in run_commands:
            if isinstance(command, Step):
                self._queue.add_steps(command.steps)
            elif command.target is RunState.PLAYING:
                self._resume()
            elif not self._queue.step_jobs:
                self._pause()

    def _run_state(self) -> RunState:
        self._exchange()
        self._poll_until(lambda: self.play_detector.run_state, float("inf"))
        return self.play_detector.run_state or RunState.PAUSED

    def _set_run_state(self, target: RunState) -> None:
        """The request is sent even if it seems needless, because the run state is only inferred."""
        _checked(SetRunState(target))
        needless = self._run_state() is target and not self._queue.step_jobs
        if target is RunState.PLAYING:
            self._resume()
        else:
            self._pause(drop=bool(self._queue.step_jobs))
            self._queue.interrupt_steps("the simulation was paused")
        if needless:
            raise AlreadyThereError(f"the simulation is already {target.value}")

    def _resume(self) -> None:
        self._exchange(requests.Resume())
        self._queue.interrupt_steps("the simulation is now playing")
        self.play_detector.moves_on_request = False
        self.play_detector.assume(RunState.PLAYING)

    def _pause(self, *, drop: bool = False) -> None:
        """`drop` discards queued steps by sending a Resume first. One step may still finish."""
        self.play_detector.moves_on_request = True
        try:
            dropping = (requests.Resume(),) if drop else ()
            self._exchange(*dropping, requests.Pause())
            self._exchange()
        finally:
            self.play_detector.moves_on_request = False
        self.play_detector.assume(RunState.PAUSED)

    def continue_steps(self) -> None:
        """Do one round trip for the oldest Step, and resolve the Step if that completes it."""
        job = self._queue.step_jobs[0]
        if self._running is None or self._running[0] is not job:
            self._running = job, self._take_steps(job)
        outcome: Exception | None = None
        try:
            if not job.cancelled:
                next(self._running[1])
                return
        except StopIteration:
            self._on_step_done()
        except (InputError, StateError) as error:
            outcome = error
        if outcome or job.cancelled:
            with contextlib.suppress(InputError):  # A diverged world refuses to resume.
                self._pause(drop=True)
        self.play_detector.moves_on_request = False
        self._queue.step_jobs.popleft().finish(outcome)

    def _take_steps(self, job: StepJob) -> Iterator[None]:
        """Yield whenever the server needs time. One step is sent alone first, to learn the timestep."""
        self._pause()
        self.play_detector.moves_on_request = True
        start = latest = self._mirror.frame.time or 0.0
        timestep, sent, moved = 0.0, 0, time.monotonic()
        while job.done < job.steps:
            count = 0 if sent > job.done else min(job.steps - sent, wire.MAX_STEPS if sent else 1)
            now = (self._exchange(requests.Step(count)) if count else self._exchange()).time or 0.0
            sent += count
            if now < latest:
                raise StateError(f"stopped after {job.done} of {job.steps} steps: time went back")
            if now > latest:
                timestep, latest, moved = timestep or now - start, now, time.monotonic()
                if (taken := (now - start) / timestep) > sent + 0.5:
                    raise StateError("the simulation ran on by itself, beyond the steps asked for")
                if job.progress:
                    for number in range(job.done + 1, round(taken) + 1):
                        job.progress(number)
                job.done = round(taken)
            elif time.monotonic() - moved > wire.REPLY_TIMEOUT:
                raise StateError(f"the server stopped after {job.done} of {job.steps} steps")
            if sent > job.done:
                yield


def _checked(command: SetRunState | Step) -> SetRunState | Step:
    if isinstance(command, Step):
        check_step_count(command)
    elif command.target not in (RunState.PLAYING, RunState.PAUSED):
        raise UnsupportedError(
            f"a simulation over TCP can play and pause, but cannot be set to {command.target.value}"
        )
    return command
