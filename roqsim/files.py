"""Output files that are whole or not there."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from roqsim.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """An empty file to fill, which becomes `path` if the block ends well and vanishes if not.

    Missing folders are made. A failure to write is an InputError.
    """
    with _draft(path) as draft:
        yield draft
        draft.replace(path)


def check_writable(path: Path) -> None:
    """Raise now what `replacing` would raise at its start."""
    with _draft(path):
        pass


@contextmanager
def _draft(path: Path) -> Iterator[Path]:
    if os.path.exists(path) and not os.path.isfile(path):
        raise InputError(f"cannot write {path}: it is a folder, or not a plain file")
    draft = path.with_name(f".{os.getpid()}.{path.name[-100:]}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(b"")
        yield draft
    except OSError as error:
        cause = "a file is in the way" if isinstance(error, FileExistsError) else error.strerror
        raise InputError(f"cannot write {path}: {cause or error}") from None
    finally:
        with suppress(OSError):
            draft.unlink()


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)
