"""Reserving a ROS domain on this machine. Each domain has a lock file."""

import fcntl
import os
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

from roqsim.errors import StateError


def claim(domains: Iterable[int]) -> tuple[int, BinaryIO]:
    """The first of `domains` that is free, and a file that reserves it until it is closed."""
    for domain in domains:
        path = Path(tempfile.gettempdir(), f"roqsim-domain-{domain}.lock")
        try:
            lock = os.fdopen(os.open(path, os.O_RDONLY | os.O_CREAT, 0o444), "rb")
        except OSError:  # The lock file belongs to another user.
            continue
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            lock.close()
        else:
            return domain, lock
    raise StateError("every ROS domain on this machine is taken by another run")
