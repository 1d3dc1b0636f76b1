"""One install rule, from either build system."""

from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import NamedTuple

# A placeholder for a part of a path that only a build can know. No real path has this character.
UNKNOWN = "\0"
_MAX_BYTES = 2**20


class Rule(NamedTuple):
    """Installs what the glob pattern `source` matches into `destination`, below the install prefix.

    `folders` says that the matches are folders. If `only` has patterns, a file's name must match one.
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
    """The text of a build file. It is empty if the file cannot be read or is too large."""
    try:
        return path.read_text("utf-8-sig", "replace") if path.stat().st_size <= _MAX_BYTES else ""
    except OSError:
        return ""
