"""Telling an earlier output from any other file. Each writer declares its `Kind` with these."""

import re
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

_HEAD = 4096


class Kind(NamedTuple):
    """`recognises` says whether an existing file is of this kind. It may raise OSError or ValueError."""

    name: str
    recognises: Callable[[Path], bool]


# A file whose name was chosen because it is free.
NEW = Kind("new file", lambda _: False)
# A file in a folder that only roqsim writes to, such as a campaign's results.
OWN = Kind("file", lambda _: True)
# A file that the user asks to have changed in place. Only this kind may also be an input.
EDITED = Kind("edited file", lambda _: True)


def head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEAD)


def starting(name: str, pattern: bytes) -> Kind:
    """The kind of file whose start matches a regular expression."""
    return Kind(name, lambda path: bool(re.match(pattern, head(path), re.DOTALL)))


def json_document(name: str, format_name: str) -> Kind:
    """The kind of JSON file whose first key is `format`, with that value."""
    return starting(name, rb'\{\s*"format": "%s"' % re.escape(format_name).encode())


def mark(name: str) -> str:
    """A note for the metadata of a file whose format has no other sign of who wrote it."""
    return f"A {name} written by roqsim"


def has_mark(path: Path, name: str) -> bool:
    """Whether the mark is near the file's start or its end, where formats keep their metadata."""
    with path.open("rb") as file:
        start = file.read(_HEAD)
        file.seek(max(0, path.stat().st_size - _HEAD))
        return mark(name).encode() in start + file.read()


def seal(name: str, content: bytes) -> str:
    """A mark with a checksum of `content`. An edit breaks it, and the file is then never replaced."""
    return f"{mark(name)}, which replaces it unless it is edited ({zlib.crc32(content):08x})"


def sealed(name: str, content: bytes, comment: str = "# {}", line: int = 0) -> bytes:
    """`content` with its seal inserted as a comment, after `line` lines."""
    *before, after = content.split(b"\n", line)
    return b"\n".join([*before, comment.format(seal(name, content)).encode(), after])


def is_sealed(path: Path, name: str, line: int = 0) -> bool:
    if mark(name).encode() not in head(path):
        return False
    *before, comment, after = path.read_bytes().split(b"\n", line + 1)
    return seal(name, b"\n".join([*before, after])).encode() in comment
