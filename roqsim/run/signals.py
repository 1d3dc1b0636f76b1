"""Handling the signals that ask a program to end."""

import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from roqsim.outputs import exits


@contextmanager
def on_termination(handler: Callable[..., Any] = signal.default_int_handler) -> Iterator[None]:
    """Call `handler` on SIGINT, SIGTERM and, except under `nohup`, SIGHUP.

    The default handler raises KeyboardInterrupt.
    """
    with ExitStack() as restore:
        for number in (signal.SIGINT, *exits.termination_signals()):
            restore.callback(signal.signal, number, signal.signal(number, handler))
        yield
