"""Where a search for files starts, and what it may read."""

import os
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self, TypeVar

from roqsim.errors import InputError, Origin
from roqsim.errors.refusals import (
    ForbiddenPathError,
)
from roqsim.inputs import fuel, gazebo, reads
from roqsim.inputs.packages import (
    BUNDLED_FOLDER,
    ament_prefixes,
    registered_packages,
)

T = TypeVar("T")


@dataclass(frozen=True)
class Access:
    """Relative paths start at `base`. `folders` are searched for packages that are not installed.

    A `confined` resolver serves requests from outside the process: it finds only files under `folders`,
    installed packages and Gazebo's own folders, and nothing that it loads may name code to run. If
    `skipped` is a list, bad assets are left out and their errors are added to it. Gazebo's models are
    also sought around `homes`, and `searches` holds what has been looked up since `near` set those.
    """

    base: Path = Path()
    folders: tuple[Path, ...] = ()
    confined: bool = False
    skipped: list[str] | None = None
    homes: tuple[Path, ...] = ()
    searches: dict[Hashable, Any] | None = field(default=None, compare=False, repr=False)

    def skip(self, error: InputError) -> None:
        """Note a bad asset if those are to be left out. Otherwise raise its error."""
        if self.skipped is None:
            raise error
        self.skipped.append(str(error))

    def at(self, folder: Path) -> Self:
        return replace(self, base=folder)

    def near(self, folder: Path) -> Self:
        """A resolver that also seeks Gazebo's models around `folder`. It permits nothing new.

        It remembers its searches, so use it for one load and then drop it.
        """
        homes = tuple(dict.fromkeys((*self.homes, folder)))
        return replace(self, homes=homes, searches={} if self.searches is None else self.searches)

    def beside(self, origin: Origin) -> Self:
        """A resolver for a path that is written at `origin`, and so is relative to that file."""
        return self.at(Path(origin.file).parent) if os.path.isfile(origin.file) else self

    def _once(self, key: Hashable, search: Callable[[], T]) -> T:
        """The result of `search`, or its error, from the first time that `key` was asked for."""
        if self.searches is None:
            return search()
        if key not in self.searches:
            try:
                self.searches[key] = search()
            except InputError as error:
                self.searches[key] = error
        result: T = self.searches[key]
        if isinstance(result, InputError):
            raise result.with_traceback(None)
        return result

    def _key(self, *parts: Hashable) -> Hashable:
        """The key of a search whose result depends on where this resolver stands."""
        return *parts, self.base, self.homes, self.folders, self.confined

    def _registered(self) -> dict[str, Path]:
        return self._once("registered", registered_packages)

    def permit(self, path: Path) -> Path:
        """Note `path` as an input and return it. Raises ForbiddenPathError if it may not be read."""
        reads.note(path)
        if not self._may_read(path):
            raise ForbiddenPathError(
                f"{str(path)!r} is outside the folders that requests may read; "
                "start the simulator with --resource-dir to allow its folder"
            )
        return path

    def _may_read(self, path: Path) -> bool:
        """Links are judged by their targets, except for those in an installed share folder."""
        if not self.confined:
            return True
        real, lexical = Path(os.path.realpath(path)), Path(os.path.abspath(path))
        shares = [Path(os.path.abspath(prefix / "share")) for prefix in ament_prefixes()]
        # After a linked folder, ".." leads somewhere else than the path's text suggests.
        straight = real == Path(os.path.realpath(lexical))
        return (
            any(real.is_relative_to(f.resolve()) for f in (*self.folders, BUNDLED_FOLDER))
            or (straight and any(map(lexical.is_relative_to, shares)))
            or any(real.is_relative_to(f.resolve()) for f in gazebo.resource_folders())
            or fuel.is_download(real)
            or any(real.is_relative_to(f.resolve()) for f in self._registered().values())
        )
