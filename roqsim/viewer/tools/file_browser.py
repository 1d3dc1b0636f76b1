"""The state of the dialog that chooses a file or a folder on the viewer's machine."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

from roqsim.errors import InputError


class Wanted(NamedTuple):
    """What a field takes: a file that exists, a file to write, or a folder."""

    title: str
    kind: Literal["file", "new file", "folder"]
    suffixes: tuple[str, ...] = ()


class Entry(NamedTuple):
    name: str
    is_folder: bool


class FileBrowser:
    """Starts at the nearest folder of `typed` that exists. A relative path starts at `base`.

    It only reads folders. `then` gets the absolute path that is chosen.
    """

    def __init__(
        self, wanted: Wanted, typed: str, base: Path, then: Callable[[str], object]
    ) -> None:
        self.wanted, self.then = wanted, then
        self.everything = False
        self.problem = ""
        self.folder = base
        self._entries: list[Entry] = []
        start = self._absolute(typed)
        self.enter(next(path for path in (start, *start.parents) if os.path.isdir(path)))
        self.name = (
            start.name if wanted.kind != "folder" and start.parent == self.folder != start else ""
        )

    def _absolute(self, typed: str) -> Path:
        return Path(os.path.abspath(self.folder / os.path.expanduser(typed.strip())))

    @property
    def entries(self) -> list[Entry]:
        """Folders come first. Hidden names and other kinds of file are listed only with `everything`."""
        suffixes = () if self.wanted.kind == "folder" else self.wanted.suffixes or ("",)
        return [
            entry
            for entry in self._entries
            if self.everything
            or (entry.name[0] != "." and (entry.is_folder or entry.name.lower().endswith(suffixes)))
        ]

    def enter(self, folder: Path) -> None:
        """A folder that cannot be read is shown as empty, with a `problem`."""
        self.folder, self.problem, self._entries = folder, "", []
        if self.wanted.kind != "new file":
            self.name = ""
        try:
            # The panels cannot show a name that is not valid UTF-8.
            names = filter(str.isprintable, os.listdir(folder))
            found = [Entry(name, os.path.isdir(folder / name)) for name in names]
        except OSError as error:
            self.problem = f"{folder} cannot be read: {error.strerror}"
            return
        self._entries = sorted(found, key=lambda e: (not e.is_folder, e.name.casefold(), e.name))

    def click(self, entry: Entry) -> None:
        if entry.is_folder:
            self.enter(self.folder / entry.name)
        else:
            self.name = entry.name

    def chosen(self) -> str | None:
        """The path that is named, or None after entering the folder that is named in place of a file.

        Raises InputError.
        """
        listed = Entry(self.name, False) in self._entries
        path, kind = (
            self.folder / self.name if listed else self._absolute(self.name),
            self.wanted.kind,
        )
        if kind == "folder":
            if os.path.exists(path) and not os.path.isdir(path):
                raise InputError(f"{path} is not a folder")
        elif not self.name.strip():
            raise InputError("choose a file, or type its name")
        elif os.path.isdir(path):
            self.name = ""
            self.enter(path)
            return None
        elif kind == "file" and not os.path.exists(path):
            raise InputError(f"{path} does not exist")
        return str(path)
