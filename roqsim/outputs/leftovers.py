"""Ending the processes that a run leaves behind, and removing their shared memory."""

import contextlib
import ctypes
import fcntl
import glob
import os
import re
import signal
import time
from collections.abc import Iterator
from pathlib import Path

# Every process under a fork server inherits this variable, whose value identifies that server.
WORKER_VARIABLE = "ROQSIM_CAMPAIGN_WORKER"

# Fast DDS holds a lock on such a file for as long as it uses the segment or the port of that name.
_LOCK = re.compile(r"((?:fastrtps|fastdds)_\w+)_[es]l")
# A port that was only written to has no such file, and Fast DDS never removes it.
_PORT = re.compile(r"(?:fastrtps|fastdds)_port\d+")
_SHARED = Path("/dev/shm")
_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    """Make this process the parent of every descendant whose own parent dies."""
    ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1)


def kill_run(child: int) -> int:
    """Kill a run and all that it started, and return its exit code. Call `adopt_orphans` before it starts.

    scenario-execution gives each process a session of its own, so the run's group does not hold
    them. They become this process's children when their parents die.
    """
    os.kill(child, signal.SIGKILL)
    with contextlib.suppress(ProcessLookupError):
        os.killpg(child, signal.SIGKILL)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    while orphans := _children():
        for orphan in orphans:
            os.kill(orphan, signal.SIGKILL)
            os.waitpid(orphan, 0)
    return code


def _children() -> list[int]:
    children: list[int] = []
    for path in glob.glob("/proc/self/task/*/children"):
        with contextlib.suppress(OSError):  # The thread has ended.
            children += map(int, Path(path).read_text().split())
    return children


def kill_processes_of(server_id: str) -> None:
    """Kill the processes that a dead fork server left behind, and wait until they are gone."""
    deadline = time.monotonic() + 10
    while (processes := list(_processes_of(server_id))) and time.monotonic() < deadline:
        for process in processes:
            with contextlib.suppress(ProcessLookupError):
                os.kill(process, signal.SIGKILL)
        time.sleep(0.01)  # They are not our children, so we cannot wait for them.


def _processes_of(server_id: str) -> Iterator[int]:
    entry = f"{WORKER_VARIABLE}={server_id}".encode()
    for path in Path("/proc").glob("[0-9]*/environ"):
        with contextlib.suppress(OSError):
            if entry in path.read_bytes().split(b"\0"):
                yield int(path.parent.name)


def shared_memory() -> set[str]:
    """Fast DDS's ports and lock files that there are now."""
    with contextlib.suppress(OSError):
        return {n for n in os.listdir(_SHARED) if _LOCK.fullmatch(n) or _PORT.fullmatch(n)}
    return set()


def free_shared_memory(earlier: set[str]) -> None:
    """Remove the segments and ports that are newer than `earlier`, and that no process uses."""
    present = shared_memory()
    locks = [name for name in present - earlier if _LOCK.fullmatch(name) and _is_unlocked(name)]
    ports = [
        name
        for name in filter(_PORT.fullmatch, present - earlier)
        if present.isdisjoint((f"{name}_el", f"{name}_sl"))
    ]
    if locks or ports:
        time.sleep(0.05)  # A process that is starting makes the file first, and then takes it.
    for name in filter(_is_unlocked, locks):
        _remove(name[:-3], name)
    mapped = _mapped_files() if ports else b""
    for name in ports:
        if f"/{name}\n".encode() not in mapped:
            _remove(name)


def _remove(segment: str, *locks: str) -> None:
    for file in (segment, f"sem.{segment}_mutex", *locks):
        with contextlib.suppress(OSError):
            (_SHARED / file).unlink()


def _mapped_files() -> bytes:
    maps = []
    for path in Path("/proc").glob("[0-9]*/maps"):
        with contextlib.suppress(OSError):
            maps.append(path.read_bytes())
    return b"".join(maps)


def _is_unlocked(name: str) -> bool:
    try:
        with (_SHARED / name).open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True
