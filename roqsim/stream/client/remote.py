"""A simulation in another process, which takes commands and gives snapshots as a session does."""

import logging
import os
import threading
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self

from roqsim.core import commands
from roqsim.core.commands import Command, Result, RunState
from roqsim.errors import InputError, RoqsimError
from roqsim.errors.refusals import NoWorldError
from roqsim.physics.snapshot import Snapshot
from roqsim.session.command_queue import CommandQueue, resolve
from roqsim.stream import requests
from roqsim.stream.client.client import DEFAULT_ADDRESS, RETRY_PERIOD, Client, check_rate
from roqsim.stream.client.executor import POLL_PERIOD, CommandExecutor
from roqsim.stream.client.play_detector import PlayDetector
from roqsim.stream.errors import EndedError, RefusedError, StreamError
from roqsim.stream.mirror.mirror import Mirror
from roqsim.stream.protocol.binary import Trace
from roqsim.stream.protocol.frame import Chart, Frame, Prompt
from roqsim.stream.protocol.profile import DEFAULT_PROFILE, WireProfile

_MOST_PROMPTS = 256

_log = logging.getLogger("roqsim")


class MirroredFrame(NamedTuple):
    """A frame and the mirror's snapshot of it. The frame has the detail of the object `selected`.

    `round_trip` is the wall seconds from request to decoded reply. `size` is the reply's bytes.
    """

    frame: Frame
    snapshot: Snapshot
    selected: str
    round_trip: float
    size: int


class RemoteListener(Protocol):
    """Called on the Remote's thread, which is the only thread that may use the mirror."""

    def on_frame(self, mirrored: MirroredFrame | None) -> None:
        """Called with each new frame, and with None when the scene is lost."""

    def on_step_done(self) -> None:
        """Called after the last frame of a Step, just before the Step resolves."""


@dataclass(frozen=True)
class RecordSession(Command[Path | None]):
    """Start a session log at `path`, or end it with None. Resolves to the file that is written."""

    path: str | os.PathLike[str] | None


class Remote:
    """Keeps a connection on its own thread, and reconnects whenever the connection is lost.

    Any thread may read `latest`, which is None without a scene, and `problem`, which then says why.
    Any thread may also set `selected` and `rate_hz`, pop `prompts` or each frame's `charts` from the
    left, and `submit` commands. A command that the protocol cannot express fails with UnsupportedError.
    The server counts as paused once its time stands still for `stall` wall seconds. Use a Remote in a
    `with` block, or call `start` and `close`.
    """

    def __init__(
        self,
        address: str = DEFAULT_ADDRESS,
        *,
        rate_hz: float = 60.0,
        stall: float = 0.5,
        resource_dirs: Sequence[str | os.PathLike[str]] = (),
        profile: WireProfile = DEFAULT_PROFILE,
        trace: Trace | None = None,
    ) -> None:
        self.address = address
        self.rate_hz = check_rate(rate_hz)
        self.latest: MirroredFrame | None = None
        self.problem = f"connecting to {address}"
        self.selected = ""
        self.prompts: deque[Prompt] = deque(maxlen=_MOST_PROMPTS)
        self.charts: deque[tuple[Chart, ...]] = deque(maxlen=_MOST_PROMPTS)
        self.mirror = Mirror(resource_dirs)
        self._client = Client(
            address, profile=profile, photographer=self.mirror.photograph, trace=trace
        )
        self._stall = stall
        self._queue = CommandQueue(self._execute, check_step=self._execute)
        self._executor = CommandExecutor(
            self.mirror, self._queue, self._exchange, stall, self._on_step_done
        )
        self._listener: RemoteListener | None = None
        self._closing = self._ended = False
        self._last_poll = 0.0
        self._thread = threading.Thread(target=self._run, name="remote", daemon=True)

    def start(self, listener: RemoteListener | None = None) -> None:
        self._listener = listener
        self._thread.start()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._closing = True
        self._queue.wake()
        while self._thread.is_alive():
            self._client.interrupt()
            self._thread.join(0.05)
        self.latest, self.problem = None, "the connection was closed"
        self._queue.interrupt_steps(self.problem, NoWorldError)
        self._queue.close(self._answer_without_scene)
        self.mirror.close()
        self._client.close()

    @property
    def run_state(self) -> RunState:
        """The run state as inferred so far, or NO_WORLD without a scene."""
        if self.latest is None:
            return RunState.NO_WORLD
        return self._executor.play_detector.run_state or RunState.PLAYING

    def submit(self, command: Command[Result]) -> "Future[Result]":
        """Queue a command. Without a scene it fails at once, with NoWorldError."""
        if self.latest or isinstance(command, RecordSession):
            return self._queue.submit(command)
        future: Future[Result] = Future()
        resolve(future, self._answer_without_scene, command)
        return future

    def _execute(self, command: Command[Any]) -> Any:
        if isinstance(command, RecordSession):
            return self._client.record(command.path)
        try:
            if self.latest:
                return self._executor.execute(command)
        except (StreamError, NoWorldError) as error:
            self._handle_loss(error)
        return self._answer_without_scene(command)

    def _answer_without_scene(self, command: Command[Any]) -> RunState:
        if isinstance(command, commands.GetRunState):
            return RunState.NO_WORLD
        raise NoWorldError(self.problem)

    def _run(self) -> None:
        while not self._closing:
            try:
                self._iterate()
            except Exception as error:
                self._handle_loss(error)

    def _iterate(self) -> None:
        """Serve commands until the next poll of the server is due, and then poll it."""
        period = 1 / self.rate_hz if self.latest else RETRY_PERIOD
        if self._queue.step_jobs:
            period = POLL_PERIOD
        self._queue.serve(self._last_poll + period - time.monotonic())
        if time.monotonic() < self._last_poll + period:
            return
        self._last_poll = max(self._last_poll + period, time.monotonic() - period / 2)
        if not self._client.connected:
            self._connect()
        elif self._queue.step_jobs:
            self._executor.continue_steps()
        else:
            self._exchange()

    def _connect(self) -> None:
        self._executor.drag = None
        self.mirror.forget()
        started = time.perf_counter()
        self._receive_frame(self._client.connect(), "", started)

    def _handle_loss(self, error: Exception) -> None:
        if not isinstance(error, NoWorldError):
            self._client.disconnect()
        previous = self.problem
        # After the simulation has ended, keep that message in place of "cannot connect".
        if not (self._ended and type(error) is StreamError):
            self.problem, self._ended = str(error), isinstance(error, EndedError)
        self.latest = None
        self._queue.interrupt_steps(self.problem, NoWorldError)
        self._executor.play_detector = PlayDetector(self._stall)
        if self.problem != previous and not self._closing:
            unforeseen = None if isinstance(error, RoqsimError) else error
            _log.warning("%s; waiting for a scene", error, exc_info=unforeseen)
        if self._listener:
            self._listener.on_frame(None)

    def _exchange(self, *batch: requests.Request, inspect: str = "") -> Frame:
        drag, name = self._executor.drag, inspect or self.selected
        if drag and not any(isinstance(request, requests.SaveWorld) for request in batch):
            batch += (drag,)
        started = time.perf_counter()
        try:
            frame = self._client.update(*batch, select=self.mirror.tags.get(name, 0))
        except RefusedError as error:
            self._connect()  # If this fails too, the server went away rather than refused.
            raise InputError(str(error)) from None
        return self._receive_frame(frame, name, started)

    def _receive_frame(self, frame: Frame, name: str, started: float) -> Frame:
        round_trip = time.perf_counter() - started
        self.prompts += frame.prompts
        self._ended = False
        if frame.time is None:
            raise NoWorldError(f"{self.address} has no world")
        self.charts.append(frame.charts)
        self.mirror.update(frame, self.mirror.tags.get(name, 0))
        self._executor.play_detector.observe(frame.time)
        if not self.latest:
            _log.info("connected to %s", self.address)
        if name == self.selected or not name:
            size = self._client.reply_size
            self.latest = MirroredFrame(frame, self.mirror.snapshot(), name, round_trip, size)
            self.problem = ""
            if self._listener:
                self._listener.on_frame(self.latest)
        return frame

    def _on_step_done(self) -> None:
        if self._listener:
            self._listener.on_step_done()
