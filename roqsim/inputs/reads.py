"""The files that this process has read."""

import os

_read: set[str] = set()


def note(path: str | os.PathLike[str]) -> None:
    _read.add(os.path.realpath(path))


def was_read(path: str | os.PathLike[str]) -> bool:
    return os.path.realpath(path) in _read
