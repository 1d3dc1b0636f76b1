"""Finding the source of a file that a package would install, when the package is not built.

The package's CMakeLists.txt or setup.py is read, and never run.
"""

import glob
import os
from collections import defaultdict
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from roqsim.inputs.install_rules import cmake, setup_py
from roqsim.inputs.install_rules.rule import UNKNOWN, Rule


class InstallRules:
    """The rules of the package `name`, whose source is in `folder`. `files` lists its build files."""

    def __init__(self, name: str, folder: Path) -> None:
        self.files: list[Path] = []
        self._share = PurePosixPath("share", name)
        self._rules: list[Rule] = []
        folder = folder.absolute()
        if os.path.isfile(folder / "CMakeLists.txt"):
            self._rules, self.files = cmake.read(folder, name)
        elif os.path.isfile(folder / "setup.py"):
            self._rules, self.files = setup_py.read(folder), [folder / "setup.py"]

    def sources(self, pattern: str) -> dict[str, list[Path]]:
        """The source files for each installed path that a glob pattern matches in the share folder."""
        found: dict[str, dict[str, Path]] = defaultdict(dict)
        for rule, first, rest in self._reaching(pattern):
            for entry in map(Path, [] if UNKNOWN in rule.source else _glob(rule.source)):
                if not fnmatchcase(name := rule.rename or entry.name, first):
                    continue
                for source in map(Path, _glob(os.path.join(glob.escape(str(entry)), *rest))):
                    installed = PurePosixPath(rule.destination, name, source.relative_to(entry))
                    if rule.admits(installed) and installed.is_relative_to(self._share):
                        place = str(installed.relative_to(self._share))
                        found[place].setdefault(os.path.realpath(source), source)
        return {place: list(sources.values()) for place, sources in found.items()}

    def undecided_at(self, path: str) -> bool:
        """Whether a rule that only a build can evaluate may install something at `path`."""
        return any(
            UNKNOWN in rule.source
            and fnmatchcase(first, (rule.rename or Path(rule.source).name).replace(UNKNOWN, "*"))
            and (rule.folders or not rest)
            for rule, first, rest in self._reaching(path)
        )

    def _reaching(self, path: str) -> Iterator[tuple[Rule, str, list[str]]]:
        """The rules that install into a folder above `path`, each with the rest of the path's parts."""
        target = PurePosixPath(os.path.normpath(self._share / path))
        for rule in self._rules:
            if PurePosixPath(rule.destination) in target.parents:
                first, *rest = target.relative_to(rule.destination).parts
                yield rule, first, rest


def _glob(pattern: str) -> list[str]:
    return sorted(glob.glob(pattern, recursive=True))
