"""The files that this process has read as its inputs.

Whatever opens a user's file notes it here, so that no command writes over its own input, and a campaign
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
    """Record that a file is read, or was looked for."""
    absolute = os.path.abspath(path)
    if os.path.isfile(path):
        _read.add(os.path.realpath(path))
    for files in _watching.get():
        files.add(Path(absolute))


def was_read(path: str | os.PathLike[str]) -> bool:
    """Whether the file was read, under this name or through a link."""
    return os.path.realpath(path) in _read


@contextmanager
def watching() -> Iterator[set[Path]]:
    """Collect the paths that this thread notes during the block."""
    files: set[Path] = set()
    token = _watching.set((*_watching.get(), files))
    try:
        yield files
    finally:
        _watching.reset(token)


def forget() -> None:
    """Call this at the start of a command, to drop the inputs of an earlier one in the same process."""
    _read.clear()
