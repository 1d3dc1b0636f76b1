"""Results that are slow to compute, kept between runs under `$XDG_CACHE_HOME/roqsim`.

An entry is no input of a run: it only repeats what its key determines. A cache that is damaged or cannot
be written costs time, and changes no result.
"""

import contextlib
import hashlib
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

# The entries of one kind that were used longest ago are deleted beyond this.
MAX_BYTES = 256 * 2**20

_DIGEST = 32


def cached(kind: str, key: str, compute: Callable[[], bytes]) -> bytes:
    """The stored result for `key`, or else that of `compute`, which is then stored."""
    base = os.environ.get("XDG_CACHE_HOME", "")
    if not os.path.isabs(base) and not os.path.isabs(base := os.path.expanduser("~/.cache")):
        return compute()
    path = Path(base, "roqsim", kind, hashlib.sha256(key.encode()).hexdigest())
    with contextlib.suppress(OSError):
        stored = path.read_bytes()
        if stored[:_DIGEST] == _digest(key, content := stored[_DIGEST:]):
            with contextlib.suppress(OSError):
                os.utime(path)
            return content
    content = compute()
    with contextlib.suppress(OSError):
        _store(path, _digest(key, content) + content)
    return content


def _digest(key: str, content: bytes) -> bytes:
    return hashlib.sha256(key.encode() + content).digest()


def _store(path: Path, content: bytes) -> None:
    """Another process sees the whole entry or none."""
    path.parent.mkdir(parents=True, exist_ok=True)
    handle, temporary = tempfile.mkstemp(dir=path.parent)
    try:
        with open(handle, "wb") as file:
            file.write(content)
        os.replace(temporary, path)
    finally:
        Path(temporary).unlink(missing_ok=True)
    entries = [(entry.stat(), entry.path) for entry in os.scandir(path.parent)]
    total = 0
    for status, name in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
        if (total := total + status.st_size) > MAX_BYTES:
            os.unlink(name)
