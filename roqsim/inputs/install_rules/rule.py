"""One install rule, from either build system."""

from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import NamedTuple

# Stands in a path for a part that only a build can know. No real path has this character.
UNKNOWN = "\0"
_MAX_BYTES = 2**20


class Rule(NamedTuple):
    """What the glob pattern `source` matches goes into `destination`, below the install prefix.

    The matches may be `folders`. With `only`, a file's name must match one of those patterns.
    """

    source: str
    destination: str
    folders: bool = False
    rename: str = ""
    only: tuple[str, ...] = ()
    excluded: tuple[str, ...] = ()

    def admits(self, installed: PurePosixPath) -> bool:
        steps = installed.relative_to(self.destination).parts
        if any(fnmatchcase(step, pattern) for step in steps for pattern in self.excluded):
            return False
        return not self.only or any(fnmatchcase(installed.name, pattern) for pattern in self.only)


def build_text(path: Path) -> str:
    """Empty, and so without rules, if the file cannot be read or is too large for a build file."""
    try:
        return path.read_text("utf-8-sig", "replace") if path.stat().st_size <= _MAX_BYTES else ""
    except OSError:
        return ""
