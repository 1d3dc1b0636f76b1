"""Cleanup that must happen even if the process is ended by a signal."""

import ctypes
import os
import signal
import threading
from collections.abc import Callable
from multiprocessing.util import Finalize

# The signals that end a process at once unless they are handled. SIGINT raises an exception instead.
_TERMINATING = (signal.SIGTERM, signal.SIGHUP)

# Unlike `signal.getsignal`, this sees the handlers that libraries such as rclpy set from C.
_handler_address = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_int)(
    ("PyOS_getsig", ctypes.pythonapi)
)
_pending: list[Finalize] = []
_installed: dict[int, int] = {}


def before_exit(work: Callable[[], object]) -> Callable[[], None]:
    """Do `work` when this process exits, or when an unhandled signal is about to end it.

    Returns a function that cancels this.
    """
    # Unlike `atexit`, it runs in the workers of multiprocessing too, and never in a fork's child.
    finalizer = Finalize(None, work, exitpriority=0)
    _pending.append(finalizer)
    for number in _settable():
        if not _handler_address(number):
            signal.signal(number, _end)
            _installed[number] = _handler_address(number)

    def cancel() -> None:
        finalizer.cancel()
        if finalizer in _pending:
            _pending.remove(finalizer)
        for number in filter(_is_ours, () if _pending else _settable()):
            signal.signal(number, signal.SIG_DFL)

    return cancel


def termination_signals() -> list[signal.Signals]:
    """SIGTERM, and SIGHUP unless the process runs under `nohup`."""
    return [n for n in _TERMINATING if n == signal.SIGTERM or signal.getsignal(n) != signal.SIG_IGN]


def silence_lost_terminal() -> None:
    """After a SIGHUP, send output to /dev/null, since writing to a closed terminal is an error."""
    for descriptor in (1, 2):
        try:
            os.write(descriptor, b"")
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)


def _settable() -> tuple[int, ...]:
    return _TERMINATING if threading.current_thread() is threading.main_thread() else ()


def _is_ours(number: int) -> bool:
    return signal.getsignal(number) is _end and _handler_address(number) == _installed[number]


def _end(number: int, _: object) -> None:
    if not _is_ours(number):  # A later handler chained to this one, and decides what happens.
        return
    signal.signal(number, signal.SIG_IGN)
    try:
        for finalizer in _pending[::-1]:
            try:
                finalizer()
            except Exception as error:
                os.write(2, f"error: {error}\n".encode())
    finally:
        signal.signal(number, signal.SIG_DFL)
        os.kill(os.getpid(), number)
