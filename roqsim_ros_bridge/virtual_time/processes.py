"""The stack's processes as the kernel sees them: their names, their CPU time and their ends."""

import contextlib
import os
import re
import select
from pathlib import Path
from typing import NamedTuple

from roqsim_ros_bridge.virtual_time import library
from roqsim_ros_bridge.virtual_time.library import NONE

_INTERPRETER = re.compile(r"python[\d.]*|(ba|da|z)?sh")
_TICKS = os.sysconf("SC_CLK_TCK")


class Status(NamedTuple):
    """From /proc. `state` is a letter, such as R for running and S for sleeping."""

    name: str
    state: str
    cpu: float
    exit_status: int


def read_status(pid: int, tid: int = 0) -> Status | None:
    try:
        text = Path(f"/proc/{pid}/task/{tid}/stat" if tid else f"/proc/{pid}/stat").read_bytes()
    except OSError:
        return None
    name, _, rest = text.partition(b"(")[2].rpartition(b")")
    fields = rest.split()
    cpu = (int(fields[11]) + int(fields[12])) / _TICKS
    return Status(os.fsdecode(name), fields[0].decode(), cpu, int(fields[49]))


def program_name(words: list[str]) -> str:
    """What a user would call a command: its program or script, and the node that it is told to be."""
    name = os.path.basename(words[0]) if words else "the command"
    if _INTERPRETER.fullmatch(name) and "-c" not in words[1:3]:
        name = next((os.path.basename(word) for word in words[1:] if word[0] != "-"), name)
    nodes = [word.removeprefix("__node:=") for word in words if word.startswith("__node:=")]
    return f"{name} as {nodes[0]}" if nodes and nodes[0] != name else name


class StackProcess:
    def __init__(self, pid: int) -> None:
        self.pid = pid
        self.name = "the command"
        self.cpu = 0.0
        self._file: int | None = None
        with contextlib.suppress(ProcessLookupError):
            self._file = os.pidfd_open(pid)

    def __str__(self) -> str:
        return f"{self.name} (pid {self.pid})"

    def rename(self, entry: library.Process) -> None:
        if words := [os.fsdecode(word) for word in bytes(entry.command).split(b"\0") if word]:
            self.name = program_name(words)

    def thread_name(self, thread: library.Thread) -> str:
        if thread.number == 1:
            return f"the main thread of {self}"
        status, main = read_status(self.pid, thread.tid), read_status(self.pid)
        named = f'"{status.name}", ' if status and main and status.name != main.name else ""
        return f"thread {thread.number} ({named}tid {thread.tid}) of {self}"

    def kernel_wait(self, thread: library.Thread) -> str:
        """The kernel's name for what the thread sleeps in."""
        with contextlib.suppress(OSError):
            return Path(f"/proc/{self.pid}/task/{thread.tid}/wchan").read_text()
        return "unknown"

    def has_ended(self, timeout: float = 0.0) -> bool:
        if self._file is None:
            return True
        ending = select.poll()
        ending.register(self._file, select.POLLIN)
        return bool(ending.poll(timeout * 1000))

    def measure(self) -> float:
        if self._file is not None and (status := read_status(self.pid)):
            self.cpu = status.cpu
        return self.cpu

    def close(self, entry: library.Process) -> int:
        """Call it once the process has ended. Returns its exit code, or minus its signal."""
        status = read_status(self.pid)
        self.measure()
        if self._file is not None:
            os.close(self._file)
            self._file = None
        raw = status.exit_status if status else entry.status
        return 0 if raw == NONE else os.waitstatus_to_exitcode(raw)
