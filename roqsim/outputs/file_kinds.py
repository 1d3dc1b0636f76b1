"""How an earlier output is told from any other file. Each writer declares its kind with these."""

import re
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

_HEAD = 4096


class Kind(NamedTuple):
    """`recognises` says whether an existing file is one. It may raise OSError or ValueError."""

    name: str
    recognises: Callable[[Path], bool]


# A file whose name was chosen because it is free.
NEW = Kind("new file", lambda _: False)
# A file in a folder that holds only the program's own, such as a campaign's results.
OWN = Kind("file", lambda _: True)
# A file that is read, changed and written back at the user's wish. It alone may be an input.
EDITED = Kind("edited file", lambda _: True)


def head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEAD)


def starting(name: str, pattern: bytes) -> Kind:
    """The files whose start matches a regular expression."""
    return Kind(name, lambda path: bool(re.match(pattern, head(path), re.DOTALL)))


def json_document(name: str, format_name: str) -> Kind:
    """The JSON files whose first key is `format`, with that value."""
    return starting(name, rb'\{\s*"format": "%s"' % re.escape(format_name).encode())


def mark(name: str) -> str:
    """For a file's metadata, in a format that has nothing else to tell it by."""
    return f"A {name} written by roqsim"


def has_mark(path: Path, name: str) -> bool:
    """Some formats keep their metadata at the end."""
    with path.open("rb") as file:
        start = file.read(_HEAD)
        file.seek(max(0, path.stat().st_size - _HEAD))
        return mark(name).encode() in start + file.read()


def seal(name: str, content: bytes) -> str:
    """A mark that holds only until `content` is edited, which makes the file the user's own."""
    return f"{mark(name)}, which replaces it unless it is edited ({zlib.crc32(content):08x})"


def sealed(name: str, content: bytes, comment: str = "# {}", line: int = 0) -> bytes:
    """`content` with its seal as a comment, after that many lines."""
    *before, after = content.split(b"\n", line)
    return b"\n".join([*before, comment.format(seal(name, content)).encode(), after])


def is_sealed(path: Path, name: str, line: int = 0) -> bool:
    if mark(name).encode() not in head(path):
        return False
    *before, comment, after = path.read_bytes().split(b"\n", line + 1)
    return seal(name, b"\n".join([*before, after])).encode() in comment
