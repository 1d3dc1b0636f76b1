"""The scheduler, which is the C library in `native`. The structures repeat those of shared.h."""

import ctypes
import enum
import functools
import importlib.util
import os
import sys
from collections.abc import Callable
from ctypes import POINTER, c_bool, c_char, c_char_p, c_int, c_int64, c_uint32, c_uint64, c_ulong
from typing import Any

from roqsim.errors import InputError, RoqsimError

NONE = -1
SIMULATOR = 0  # Its index, both as a thread and as a process.
NEVER = 2**63 - 1
SECOND = 10**9

_MAX_THREADS = 2048
_MAX_PROCESSES = 256


class State(enum.IntEnum):
    UNUSED, READY, RUNNING, WAITING = range(4)


class Wait(enum.IntEnum):
    TIME, LOCK, THREAD, CHILD, FILE, ROS = range(6)


class Thread(ctypes.Structure):
    _fields_ = (
        *(("deadline", c_int64), ("since", c_int64), ("key", c_uint64), ("signals", c_uint64)),
        *(("handle", c_ulong), ("state", c_int), ("wait", c_int), ("process", c_int)),
        *(("tid", c_int), ("number", c_int), ("blocker", c_int), ("has_turn", c_uint32)),
        *(("started", c_bool), ("interrupted", c_bool), ("released", c_bool)),
        ("in_middleware", c_bool),
    )


class Process(ctypes.Structure):
    _fields_ = (
        *(
            ("random", c_uint64),
            ("child_ended", c_int64),
            ("serial", c_int),
            ("pid", c_int),
            ("parent", c_int),
        ),
        *(("threads", c_int), ("status", c_int), ("loaded", c_bool), ("exiting", c_bool)),
        *(("had_nodes", c_bool), ("command", ctypes.c_ubyte * 512)),
    )


class Report(ctypes.Structure):
    _fields_ = (
        *(("time", c_int64), ("problem", c_int), ("process", c_int), ("thread", c_int)),
        ("subject", c_char * 160),
    )


# The result and the arguments of each function of simulator.c.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "open": (c_bool, c_int),
    "reserve": (None, c_int, c_int64, c_uint64),
    "record_start": (None, c_int),
    "give_turn": (None, c_int64),
    "await_turn": (c_int64, c_int64),
    "now": (c_int64,),
    "graph": (c_uint32,),
    "took_from_outside": (c_bool,),
    "has_outside_messages": (c_bool,),
    "begin_stopping": (None,),
    "next_work": (c_char_p,),
    "has_news": (c_bool,),
    "check_events": (None,),
    "await_notice": (c_uint32, c_uint32, c_int64),
    "next_report": (c_bool, POINTER(Report)),
    "copy_threads": (c_int, POINTER(Thread)),
    "copy_processes": (c_int, POINTER(Process)),
    "current_turn": (c_uint64, POINTER(Thread)),
    "release": (c_bool, c_uint64),
    "has_nodes": (c_bool, c_int),
    "remove_process": (None, c_int),
    "queue_signal": (c_bool, c_int, c_int),
    "unread": (c_char_p, c_int, c_bool),
}


@functools.cache
def load() -> tuple[ctypes.CDLL, str]:
    """The library and its path. It must be loaded before rclpy, whose calls it takes over."""
    if "rclpy" in sys.modules:
        raise RoqsimError("virtual time must be set up before rclpy is imported")
    spec = importlib.util.find_spec(f"{__package__}._scheduler")
    if not (spec and spec.origin):
        raise InputError(
            "the library for virtual time has not been compiled: install a C compiler, "
            "and then install or build the package again"
        )
    return ctypes.CDLL(spec.origin, ctypes.RTLD_GLOBAL), spec.origin


class Scheduler:
    """Has the functions of simulator.c as attributes, without their prefix.

    A process can make one, before it has any ROS context. The thread that does so has the first turn.
    """

    def __init__(self) -> None:
        library, path = load()
        for name, (result, *arguments) in _SIGNATURES.items():
            function = library[f"roqsim_{name}"]
            function.restype, function.argtypes = result, arguments
            setattr(self, name, function)
        # The memory has no name, so it cannot outlive the run.
        self._memory = os.memfd_create("roqsim-virtual-time")
        self._file = os.open(path, os.O_RDONLY)
        if not self.open(self._memory):
            raise MemoryError
        self._threads = (Thread * _MAX_THREADS)()
        self._processes = (Process * _MAX_PROCESSES)()

    def __getattr__(self, name: str) -> Callable[..., Any]:
        raise AttributeError(name)  # This only tells a type checker what the attributes are.

    def environment(self) -> dict[str, str]:
        """What puts a process on virtual time. LD_PRELOAD could not hold a path with a space."""
        files = f"/proc/{os.getpid()}/fd"
        return {
            "LD_PRELOAD": f"{files}/{self._file} {os.environ.get('LD_PRELOAD', '')}".strip(),
            "ROQSIM_VIRTUAL_TIME": f"{files}/{self._memory}",
        }

    def threads(self) -> dict[int, Thread]:
        """The stack's threads by index. They are overwritten by the next call."""
        copies = enumerate(self._threads[: self.copy_threads(self._threads)])
        return {
            i: thread for i, thread in copies if i != SIMULATOR and thread.state != State.UNUSED
        }

    def processes(self) -> dict[int, Process]:
        """The stack's processes by index. They are overwritten by the next call."""
        copies = enumerate(self._processes[: self.copy_processes(self._processes)])
        return {i: process for i, process in copies if i != SIMULATOR and process.serial}
