"""Switching off MuJoCo's profiling timers, which take a tenth of a small model's step."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import mujoco


def _callback() -> ctypes.c_void_p:
    """The C library's `mjcb_time`. The bindings set it on import, and offer no way to clear it."""
    for library in Path(mujoco.__file__).parent.glob("libmujoco.so*"):
        return ctypes.c_void_p.in_dll(ctypes.CDLL(str(library)), "mjcb_time")
    return ctypes.c_void_p()


_CALLBACK = _callback()
_STOCK = _CALLBACK.value
_holders: list[None] = []


@contextmanager
def switched_off() -> Iterator[None]:
    """Switch the timers off in the whole process, until the last such block ends."""
    _holders.append(None)
    _CALLBACK.value = None
    try:
        yield
    finally:
        _holders.pop()
        if not _holders:
            _CALLBACK.value = _STOCK


@contextmanager
def running() -> Iterator[None]:
    """Switch the timers back on for the block, so that a benchmark can measure plain MuJoCo."""
    before, _CALLBACK.value = _CALLBACK.value, _STOCK
    try:
        yield
    finally:
        _CALLBACK.value = before
