"""MuJoCo's own stopwatch, which reads the clock dozens of times a step: a tenth of a small step."""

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
    """For the whole process, until the last holder ends. `MjData.timer` stays at zero meanwhile."""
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
    """MuJoCo as it comes, to compare against."""
    before, _CALLBACK.value = _CALLBACK.value, _STOCK
    try:
        yield
    finally:
        _CALLBACK.value = before
