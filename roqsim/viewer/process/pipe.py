"""The socket between a session's process and its viewer's, and the messages that it carries.

Messages are pickles, which is safe because only the parent and its child have the socket.
"""

import contextlib
import os
import pickle
import queue
import re
import socket
import subprocess
import sys
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roqsim.core.commands import Command, RunState
from roqsim.recording.format.documents import SceneDocument
from roqsim.render.views import Orbit

# Wall seconds that the other end gets to take the last messages.
_FLUSH_TIMEOUT = 0.5


class Job(NamedTuple):
    """The first message to a `worker`: the world to load. With `inspects` it stays paused."""

    target: str
    folders: Sequence[str]
    inspects: bool


class StateRequest(NamedTuple):
    """Asks for one StateUpdate. `camera` is the viewer's, or None if nobody is watching."""

    camera: Orbit | None


class CommandRequest(NamedTuple):
    number: int
    command: Command[Any]


@dataclass(frozen=True)
class ToggleTake(Command[str]):
    """Start or stop recording. Resolves to the file, which is in `folder` if that is given."""

    folder: Path | None = None


@dataclass(frozen=True)
class ExportWorld(Command[str]):
    """Like SaveWorld, but `path` is relative to `folder` and may lie in it. Resolves to the file."""

    path: str
    folder: Path


class SceneLayout(NamedTuple):
    """A newly compiled scene, as a recording stores it. `members` has only those not sent before."""

    document: SceneDocument
    members: dict[str, bytes]
    drives: dict[str, str]
    file: Path | None
    manual: bool


class StateUpdate(NamedTuple):
    """`row` is a state of the last SceneLayout, or None without a world."""

    row: NDArray[np.float64] | None
    step: int
    members: dict[str, bytes]  # The texts that `row` is the first to refer to.
    messages: dict[str, str]  # The JSON of new messages of users' components, by port.
    run_state: RunState
    take: str
    take_seconds: float


class Reply(NamedTuple):
    number: int
    result: Any
    error: str | None


class Problem(NamedTuple):
    text: str


class Ready(NamedTuple):
    """A viewer's first message. A window has no `address`."""

    address: str


class Pipe:
    """Any thread may `send`, which never blocks. Only one thread may `receive`."""

    def __init__(self, connection: socket.socket) -> None:
        self._socket = connection
        self._incoming = connection.makefile("rb")
        self._outgoing: queue.SimpleQueue[object] = queue.SimpleQueue()
        self._writer = threading.Thread(target=self._write, name="viewer pipe", daemon=True)
        self._writer.start()

    @classmethod
    def inherited(cls) -> "Pipe":
        """The child's end of the pipe, in a process that `spawn` started."""
        os.set_inheritable(descriptor := int(sys.argv[1]), False)
        return cls(socket.socket(fileno=descriptor))

    def send(self, message: object) -> None:
        self._outgoing.put(message)

    def _write(self) -> None:
        with contextlib.suppress(OSError):
            while (message := self._outgoing.get()) is not None:
                self._socket.sendall(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))

    def receive(self) -> Any:
        """The next message, or None once either end has closed."""
        try:
            return pickle.load(self._incoming)
        except (EOFError, OSError, pickle.UnpicklingError):
            self._incoming.close()
            return None

    def close(self) -> None:
        self._outgoing.put(None)
        self._writer.join(_FLUSH_TIMEOUT)
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()


def spawn(module: str) -> tuple["subprocess.Popen[bytes]", Pipe]:
    """Run `module` in a child process, which must exit when the pipe closes. Ctrl+C does not reach it."""
    ours, theirs = socket.socketpair()
    with theirs:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", module, str(theirs.fileno())],
            stdin=subprocess.DEVNULL,
            pass_fds=[theirs.fileno()],
            start_new_session=True,
        )
    return process, Pipe(ours)


def reap(process: "subprocess.Popen[bytes]", timeout: float) -> None:
    """Wait for a process whose pipe is closed, and kill it after `timeout` seconds."""
    try:
        process.wait(timeout)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def reap_when_idle(process: "subprocess.Popen[bytes]", period: float) -> None:
    """Wait for a process, and kill it once it has written nothing for `period` seconds."""
    written = -1
    while written < (written := _bytes_written(process.pid)):
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(period)
            return
    reap(process, 0.0)


def _bytes_written(pid: int) -> int:
    """The bytes that a process has written, or 0 if the system does not report them."""
    with contextlib.suppress(OSError):
        if count := re.search(r"wchar: (\d+)", Path(f"/proc/{pid}/io").read_text()):
            return int(count[1])
    return 0
