"""Results that hold for as long as the files behind them are unchanged."""

import os
import threading
from collections import OrderedDict
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Generic, TypeVar

from roqsim.inputs.resources import Resolver

T = TypeVar("T")


def stamp(path: str | Path) -> str:
    """Changes when the file does. Empty if there is no file."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return ""
    return f"{status.st_mtime_ns} {status.st_size} {status.st_ino}"


class FileCache(Generic[T]):
    """Holds up to `capacity` bytes, and drops what was used longest ago. Safe on any thread."""

    def __init__(self, capacity: int) -> None:
        self._room = capacity
        self._items: OrderedDict[Hashable, tuple[T, int, Mapping[str, str]]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable, resolver: Resolver) -> T | None:
        """Raises ForbiddenPathError if `resolver` could not have read the files itself."""
        with self._lock:
            if key not in self._items:
                return None
            self._items.move_to_end(key)
            value, _, stamps = self._items[key]
        if any(stamp(path) != then for path, then in stamps.items()):
            return None
        for path in stamps:
            resolver.permit(Path(path))
        return value

    def put(self, key: Hashable, value: T, size: int, stamps: Mapping[str, str]) -> None:
        """`stamps` are by path, each taken before its file was read."""
        with self._lock:
            if key in self._items:
                self._room += self._items.pop(key)[1]
            self._items[key] = value, size, stamps
            self._room -= size
            while self._room < 0:
                self._room += self._items.popitem(last=False)[1][1]
