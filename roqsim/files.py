"""Output files that are whole or not there."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from roqsim.errors import InputError

_DISK_FAILURES = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO)


class DiskError(InputError):
    """The path is fine, and its disk is full or failing."""

    exit_code = 1


def cannot_write(path: Path, error: OSError) -> InputError:
    cause = "a file is in the way" if isinstance(error, FileExistsError) else error.strerror
    kind = DiskError if error.errno in _DISK_FAILURES else InputError
    return kind(f"cannot write {path}: {cause or error}")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """An empty file to fill, which becomes `path` if the block ends well and vanishes if not.

    Missing folders are made. A link is written through, and a file keeps its permissions. A failure
    to write is an InputError.
    """
    with _draft(path) as (draft, target):
        yield draft
        with suppress(OSError):  # There is no such file yet, or the file system has no modes.
            shutil.copymode(target, draft)
        draft.replace(target)


def check_writable(path: Path) -> None:
    """Raise now what `replacing` would raise at its start."""
    with _draft(path):
        pass


@contextmanager
def _draft(path: Path) -> Iterator[tuple[Path, Path]]:
    """A new file, and the one beside it that `path` leads to."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise InputError(f"cannot write {path}: it is a folder, or not a plain file")
    target = Path(os.path.realpath(path))
    # It ends as `path` does, for writers that go by the extension.
    draft = target.parent / f".{os.urandom(6).hex()}.{path.name[-50:]}"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(b"")
        yield draft, target
    except OSError as error:
        raise cannot_write(path, error) from None
    finally:
        with suppress(OSError):
            draft.unlink()


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)
