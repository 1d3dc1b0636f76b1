"""The files that this process has read as its inputs.

Whatever opens a user's file notes it here. So no command writes over its own input, and a campaign
knows what its results depend on.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

_read: set[str] = set()
_watching: ContextVar[tuple[set[Path], ...]] = ContextVar("watching", default=())


def note(path: str | os.PathLike[str]) -> None:
    """Say that a file is read, or was looked for."""
    absolute = os.path.abspath(path)
    if os.path.isfile(path):
        _read.add(os.path.realpath(path))
    for files in _watching.get():
        files.add(Path(absolute))


def was_read(path: str | os.PathLike[str]) -> bool:
    """Under this name, or through a link."""
    return os.path.realpath(path) in _read


@contextmanager
def watching() -> Iterator[set[Path]]:
    """Collects the paths that this thread notes meanwhile."""
    files: set[Path] = set()
    token = _watching.set((*_watching.get(), files))
    try:
        yield files
    finally:
        _watching.reset(token)


def forget() -> None:
    """At the start of a command, which the inputs of an earlier one in this process do not concern."""
    _read.clear()
