"""Noting the files that users' own code reads: a component's modules and data, a scenario's scripts."""

import functools
import importlib.util
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import roqsim
from roqsim.inputs import reads

# A command's arguments with these suffixes are inputs. Any other file could be an output.
_INPUT_SUFFIXES = (".py", ".sh", ".bash", ".yaml", ".yml", ".xml", ".urdf", ".xacro", ".launch")
_OURS = ("roqsim", "roqsim_ros_bridge", "scenario_execution_roqsim")
_INSTALLATION = (
    *(os.path.join(prefix, "") for prefix in (sys.prefix, sys.base_prefix)),
    *(os.path.join(Path(roqsim.__file__).parents[1], package, "") for package in _OURS),
)
_METADATA = re.compile(r"\.(egg|dist)-info/|/(site|dist)-packages/")

_watches: list[tuple[str, set[Path]]] = []


@contextmanager
def watching(folder: Path) -> Iterator[set[Path]]:
    """Collects what `reads` notes, the modules that are imported, and what is read under `folder`.

    Files that the block itself writes are removed from the set when it ends.
    """
    _install()
    written: set[Path] = set()
    _watches.append((os.path.join(folder, ""), written))
    try:
        with reads.watching() as files:
            yield files
    finally:
        _watches.pop()
    files -= written


def note_words(command: str, folder: Path) -> None:
    """Note the scripts and settings that a command names. Relative paths start at `folder`."""
    for word in {command, *re.split(r"[\s=\"']+", command)}:
        path = os.path.abspath(folder / word) if "\0" not in word else ""
        own = os.path.isfile(path) and not _is_installed(path)
        script = path.startswith(os.path.join(folder, "")) and os.access(path, os.X_OK)
        if own and (script or word.endswith(_INPUT_SUFFIXES)):
            reads.note(path)


def _is_installed(path: str) -> bool:
    return path.startswith(_INSTALLATION) or bool(_METADATA.search(path))


@functools.cache
def _install() -> None:
    """Only once, because an audit hook cannot be removed."""
    sys.addaudithook(_hook)


def _hook(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and _watches and not isinstance(arguments[0], int):
        _opened(os.path.abspath(os.fsdecode(arguments[0])), arguments[2])


def _opened(path: str, flags: int) -> None:
    folder, written = _watches[-1]
    if path.endswith(".pyc"):
        with suppress(ValueError):
            path = importlib.util.source_from_cache(path)
    if flags & (os.O_WRONLY | os.O_RDWR):
        written.add(Path(path))
    elif (path.startswith(folder) or path.endswith(".py")) and not _is_installed(path):
        reads.note(path)
