"""A cache of results that stay valid while the files behind them are unchanged."""

import os
import threading
from collections.abc import Hashable, Mapping
from operator import itemgetter
from pathlib import Path
from typing import Generic, TypeVar

from cachetools import LRUCache

from roqsim.inputs.resources import Resolver

T = TypeVar("T")


def stamp(path: str | Path) -> str:
    """A text that changes when the file does. It is empty if there is no such file."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return ""
    return f"{status.st_mtime_ns} {status.st_size} {status.st_ino}"


class FileCache(Generic[T]):
    """Holds up to `capacity` bytes, and drops the least recently used result. It is thread-safe."""

    def __init__(self, capacity: int) -> None:
        self._items = LRUCache[Hashable, tuple[T, int, Mapping[str, str]]](capacity, itemgetter(1))
        self._lock = threading.Lock()

    def get(self, key: Hashable, resolver: Resolver) -> T | None:
        """Raises ForbiddenPathError if `resolver` could not have read the files itself."""
        with self._lock:
            value, _, stamps = self._items.get(key) or (None, 0, {})
        if any(stamp(path) != then for path, then in stamps.items()):
            return None
        for path in stamps:
            resolver.permit(Path(path))
        return value

    def put(self, key: Hashable, value: T, size: int, stamps: Mapping[str, str]) -> None:
        """`stamps` are by path, each taken before its file was read."""
        if size <= self._items.maxsize:
            with self._lock:
                self._items[key] = value, size, stamps
