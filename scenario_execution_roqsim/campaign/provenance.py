"""What a campaign's results depend on, and the check that none of it changes.

An input is named by its path from the campaign file's folder, or by `package://` if it is installed.
So a campaign can be moved together with its results. An environment variable that a xacro file reads is
an input too, and is named `$NAME`.
"""

import hashlib
import os
import re
import threading
import time
from collections.abc import Callable, Collection, Iterable
from importlib.metadata import version
from pathlib import Path

import mujoco

from roqsim.errors import InputError
from roqsim.inputs.cache import stamp
from roqsim.inputs.packages import installed_package, registered_packages, sourced_prefixes
from roqsim.version import __version__

_PACKAGE = "package://"
_VARIABLE = re.compile(rb"""\$\((?:opt)?env\s+(\w+)|\b(?:opt)?env\(\s*['"](\w+)""")


def software() -> dict[str, str]:
    """The versions that decide how a run ends."""
    return {
        "roqsim": __version__,
        "MuJoCo": mujoco.__version__,
        "scenario-execution": version("scenario-execution"),
    }


def differences(found: dict[str, str], wanted: dict[str, str]) -> list[str]:
    """The versions in `found` that are not those in `wanted`."""
    return [
        f"{name} {found.get(name)}, not {number}"
        for name, number in wanted.items()
        if found.get(name) != number
    ]


def other_software(theirs: dict[str, str]) -> str:
    """The versions that differ from this process's, as text. Empty if there are none."""
    return ", ".join(differences(theirs, software()))


def is_packaged(name: str) -> bool:
    return name.startswith(_PACKAGE)


def is_variable(name: str) -> bool:
    return re.fullmatch(r"\$\w+", name) is not None


def locate(name: str, folder: Path) -> Path:
    if not is_packaged(name):
        return Path(os.path.normpath(folder / name))
    package, _, inside = name.removeprefix(_PACKAGE).partition("/")
    return (installed_package(package) or Path(os.devnull)) / inside


def names_of(paths: Collection[Path], folder: Path) -> list[str]:
    """The input names of `paths`, and of the variables that the xacro files among them read."""
    packages = registered_packages()
    shares = [Path(os.path.abspath(prefix), "share") for prefix in sourced_prefixes()]

    def name(path: Path) -> str:
        roots = {path.relative_to(s).parts[0]: s for s in shares if s in path.parents}
        roots = {package: share / package for package, share in roots.items()} | packages
        for package, root in () if path.is_relative_to(folder) else roots.items():
            if path.is_relative_to(root) and not folder.is_relative_to(root):
                return f"{_PACKAGE}{package}/{path.relative_to(root)}"
        return os.path.relpath(path, folder)

    texts = (path.read_bytes() for path in paths if path.suffix in (".xacro", ".urdf"))
    variables = {b"".join(match).decode() for text in texts for match in _VARIABLE.findall(text)}
    return sorted([*map(name, paths), *(f"${variable}" for variable in variables)])


def digest(path: Path) -> str:
    """The file's SHA-256, or an empty text if it cannot be read."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return ""


class InputTracker:
    """The digest of each input by its name. `save` is called whenever a run adds an input."""

    def __init__(self, folder: Path, names: Iterable[str]) -> None:
        self.digests: dict[str, str] = {}
        self.save: Callable[[dict[str, str]], None] = lambda _: None
        self._folder = folder
        self._stamps: dict[Path, tuple[str, str]] = {}
        self._last_saved_again = 0.0
        self._lock = threading.Lock()
        self.add(names)

    def add(self, names: Iterable[str]) -> None:
        for name in names:
            if is_variable(name):
                value = os.environb.get(name[1:].encode())
                self.digests[name] = "" if value is None else hashlib.sha256(value).hexdigest()
            elif name not in self.digests:
                path = locate(name, self._folder)
                self._stamps[path] = name, stamp(path)
                self.digests[name] = digest(path)

    def confirm(self, read: Iterable[Path], started: float) -> bool:
        """Whether a run that has just ended had the same inputs as the others. Thread-safe.

        False if an input was saved again during the run, since it may have differed for a time.
        Raises InputError if an input differs now. `started` is a value of `time.time`.
        """
        with self._lock:
            for path, (name, before) in self._stamps.items():
                if (now := stamp(path)) != before:
                    if digest(path) != self.digests[name]:
                        raise InputError(
                            f"{name} changed while the campaign ran; restore it and resume, or "
                            "choose a new folder"
                        )
                    self._stamps[path], self._last_saved_again = (name, now), time.time()
            # A file that changed after the run started is one of its outputs.
            new = [p for p in read if p not in self._stamps and _changed_at(p) < started]
            if new:
                self.add(names_of(new, self._folder))
                self.save(self.digests)
            return self._last_saved_again < started


def _changed_at(path: Path) -> float:
    return path.stat().st_mtime if os.path.isfile(path) else float("inf")
