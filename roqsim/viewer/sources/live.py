"""A session in another process as a source. This is the viewer's end of the pipe."""

import functools
import itertools
import json
import math
import queue
import threading
import time
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from roqsim.core.commands import Command, Result, RunState
from roqsim.errors import RoqsimError, StateError
from roqsim.physics.state import State
from roqsim.recording.format.store import States, Store
from roqsim.recording.read.rebuild import Piece, RebuiltScene, read_piece
from roqsim.recording.read.stored_outputs import NotStoredError
from roqsim.viewer.process.pipe import (
    CommandRequest,
    ExportWorld,
    Job,
    Pipe,
    Problem,
    Reply,
    SceneLayout,
    StateRequest,
    StateUpdate,
    ToggleTake,
    reap,
    spawn,
)
from roqsim.viewer.scene.objects import Item, SceneView
from roqsim.viewer.scene.rebuilt import RebuiltView, SceneIndex
from roqsim.viewer.sources.source import Ability, Packet, Source

_ALL_ABILITIES = Ability.RUN | Ability.PUSH | Ability.PLACE | Ability.EDIT | Ability.SESSION
# Wall seconds that a child gets to exit: normally, and when it may be writing a file.
_EXIT_TIMEOUT, _EXIT_TIMEOUT_WITH_FILES = 1.0, 120.0


class _Members(Store):
    """The named bytes of a recording that has no file."""

    def __init__(self) -> None:
        self.path = Path("the running world")
        self.held: dict[str, bytes] = {}

    def names(self) -> list[str]:
        return list(self.held)

    def read(self, name: str) -> bytes:
        return self.held[name]

    def _states(self, number: int) -> States:
        raise self.damaged("it keeps no past states")

    def close(self) -> None:
        self.held.clear()


def _newest(messages: dict[str, str], key: str, _: int) -> Any:
    if key not in messages:
        raise NotStoredError(f"{key} has sent no message")
    return json.loads(messages[key])


class Live(Source):
    """The session that started this viewer. The viewer closes when that session ends."""

    def __init__(self, pipe: Pipe, name: str = "") -> None:
        super().__init__(name)
        self.status = "loading"
        self._pipe = pipe
        self._offered = _ALL_ABILITIES
        self._inbox: queue.SimpleQueue[tuple[Any, float]] = queue.SimpleQueue()
        self._numbers = itertools.count()
        self._waiting: dict[int, Future[Any]] = {}
        self._members = _Members()
        self._messages: dict[str, str] = {}
        self._pieces: dict[str, Piece] = {}
        self._scene_index: SceneIndex | None = None
        self._state: State | None = None
        self._asked, self._answered, self._open = -math.inf, True, True
        threading.Thread(target=self._listen, name="viewer source", daemon=True).start()

    def _listen(self) -> None:
        message: object = True
        while message is not None:
            message = self._pipe.receive()
            self._inbox.put((message, time.monotonic()))

    def poll(self, rate_hz: float, selected: Item | None) -> SceneView | None:
        scene = None
        while not self._inbox.empty():
            message, arrival = self._inbox.get()
            match message:
                case SceneLayout():
                    self._lay_out(message)
                case StateUpdate():
                    scene = self._show(message, arrival)
                case Reply(number, result, None):
                    self._waiting.pop(number).set_result(result)
                case Reply(number, _, error):
                    self._waiting.pop(number).set_exception(RoqsimError(error))
                case Problem(text):
                    self.problems.append(text)
                    self.status = text
                case None:
                    self._open, self.healthy, self.abilities = False, False, Ability.NONE
                    while self._waiting:
                        self._waiting.popitem()[1].cancel()
                    self._lost()
        now = time.monotonic()
        if self._answered and now - self._asked >= 0.9 / rate_hz:
            self._asked, self._answered = now, False
            self._pipe.send(StateRequest(self.camera))
        return scene

    def _lost(self) -> None:
        self.ended = True

    def _lay_out(self, layout: SceneLayout) -> None:
        self._scene_index = None
        self._members.held |= layout.members
        names = layout.document.pieces
        self._pieces = {n: self._pieces.get(n) or read_piece(self._members, n) for n in names}
        rebuilt = RebuiltScene(
            self._members, layout.document, [self._pieces[name] for name in names]
        )
        self._scene_index = SceneIndex(rebuilt, layout.drives, layout.file)
        self.name = layout.document.world
        self.abilities = self._offered | (Ability.CONTROLS if layout.manual else Ability.NONE)

    def _show(self, update: StateUpdate, arrival: float) -> SceneView | None:
        self._answered = True
        self._members.held |= update.members
        self._messages = self._messages | update.messages
        self.paused = update.run_state is not RunState.PLAYING
        self.take, self.take_seconds = update.take, update.take_seconds
        self.status = update.run_state.value if Ability.RUN in self._offered else "inspecting"
        self.healthy = update.row is not None and self._scene_index is not None
        if update.row is None or self._scene_index is None:
            return None
        self.packets.append(Packet(arrival, update.row.nbytes, arrival - self._asked))
        rebuilt = self._scene_index.rebuilt
        self._state = rebuilt.restore(update.row, update.step, self._state)
        lookup = functools.partial(_newest, self._messages)
        recall = functools.partial(rebuilt.recall, update.row, lookup)
        return RebuiltView(self._scene_index, self._state, recall)

    def submit(self, command: Command[Result]) -> "Future[Result]":
        future: Future[Result] = Future()
        if self._open:
            self._waiting[number := next(self._numbers)] = future
            self._pipe.send(CommandRequest(number, command))
        else:
            future.set_exception(StateError("the simulation has ended"))
        return future

    def close(self) -> None:
        self._pipe.close()


class Child(Live):
    """A world in a process that the viewer started. The viewer stays open when that process ends."""

    def __init__(self, job: Job) -> None:
        self.process, pipe = spawn("roqsim.viewer.process.worker")
        pipe.send(job)
        super().__init__(pipe, Path(job.target).name)
        self.inspects = job.inspects
        self.stopped = self._writes = False
        if job.inspects:
            self._offered = Ability.PLACE

    def _lost(self) -> None:
        self.stopped = True
        if not self.problems:
            self.problems.append(f"the simulation of {self.name} has stopped")
        self.status = "stopped"

    def submit(self, command: Command[Result]) -> "Future[Result]":
        self._writes |= isinstance(command, ToggleTake | ExportWorld)
        return super().submit(command)

    def close(self) -> None:
        super().close()
        reap(self.process, _EXIT_TIMEOUT_WITH_FILES if self._writes else _EXIT_TIMEOUT)
