"""Keeping a run on one core, and moving it when another has more room.

Only one thread runs at a time. Passing the turn to another core wakes that core and finds its cache
cold, which nearly doubles the CPU time of a run with Nav2.
"""

import contextlib
import ctypes
import os
import random
import time
from collections.abc import Iterable
from pathlib import Path

_PERIOD = 0.5  # Wall seconds.
_WORTH_A_MOVE = 0.3  # As a share of a core.


class Affinity:
    """Make it on the simulator's main thread."""

    def __init__(self) -> None:
        self._allowed = os.sched_getaffinity(0)
        self._core: int = ctypes.CDLL(None).sched_getcpu()
        self._applied: set[int] = set()
        self._then = 0.0
        self._busy: dict[int, float] = {}
        self._cpu = 0.0

    @property
    def due(self) -> bool:
        return time.monotonic() - self._then >= _PERIOD

    def update(self, pids: Iterable[int], cpu: float, *, spread: bool) -> None:
        """`cpu` is all that the run has used. With `spread`, its threads may use every core."""
        now, busy = time.monotonic(), _busy_seconds(self._allowed)
        others = {core: busy[core] - before for core, before in self._busy.items() if core in busy}
        if self._core in others:
            others[self._core] -= cpu - self._cpu
            best = min(others, key=others.__getitem__)
            gain = (others[self._core] - others[best]) / (now - self._then)
            # Two runs on one core must not both leave it.
            if gain > _WORTH_A_MOVE and random.SystemRandom().random() < 0.5:
                self._core = best
        self._then, self._busy, self._cpu = now, busy, cpu
        cores = self._allowed if spread else {self._core}
        if cores != self._applied:
            self._applied = cores
            for thread in _threads(pids):
                with contextlib.suppress(OSError):  # It has ended.
                    os.sched_setaffinity(thread, cores)
                    # A thread that is woken then waits until its waker is done.
                    os.sched_setscheduler(thread, os.SCHED_BATCH, os.sched_param(0))


def _threads(pids: Iterable[int]) -> Iterable[int]:
    """The stack's, and those of the simulator that take part in turns. New threads inherit the core."""
    for pid in pids:
        yield from (int(task.name) for task in Path(f"/proc/{pid}/task").glob("*"))
    yield os.getpid()
    for task in Path("/proc/self/task").iterdir():
        with contextlib.suppress(OSError):
            if (task / "comm").read_bytes().startswith(b"dds."):
                yield int(task.name)


def _busy_seconds(cores: set[int]) -> dict[int, float]:
    busy = {}
    for line in Path("/proc/stat").read_text().splitlines():
        name, *ticks = line.split()
        if name[3:].isdigit() and int(name[3:]) in cores:
            user, nice, system = map(int, ticks[:3])
            busy[int(name[3:])] = (user + nice + system) / os.sysconf("SC_CLK_TCK")
    return busy
