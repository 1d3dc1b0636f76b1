"""The one writer of output files.

A file is replaced only if it is an earlier output of the same kind, and this process has not read it.
It is replaced whole or not at all. An output that cannot be made again gets a numbered name instead.
"""

import errno
import fcntl
import itertools
import logging
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from roqsim.errors import DiskError, InputError
from roqsim.inputs.reads import was_read
from roqsim.outputs import exits
from roqsim.outputs.file_kinds import EDITED, Kind

_DISK_FAILURES = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO)

_log = logging.getLogger("roqsim")


class Output(NamedTuple):
    path: Path
    content: bytes
    kind: Kind


def is_disk_failure(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in _DISK_FAILURES


def cannot_write(path: Path, error: OSError) -> InputError:
    cause = "a file is in the way" if isinstance(error, FileExistsError) else error.strerror
    kind = DiskError if is_disk_failure(error) else InputError
    return kind(f"cannot write {path}: {cause or error}")


@contextmanager
def replacing(path: Path, kind: Kind) -> Iterator[Path]:
    """Yields an empty file to fill. It becomes `path` if the block succeeds, and is removed if not.

    Missing folders are made. A link is written through, and a file keeps its permissions. A refusal or
    a failure to write is an InputError.
    """
    _check_replaceable(path, kind)
    with drafting(path) as draft:
        yield draft
        _check_replaceable(path, kind)  # The block may have read or created it.
        _sync(draft)
        _replace(draft, path)


def write_bytes(path: Path, content: bytes, kind: Kind) -> None:
    write_together([Output(path, content, kind)])


def write_together(outputs: Iterable[Output]) -> None:
    """Write all outputs in order, or none of them if one is refused or the disk is full."""
    outputs = list(outputs)
    targets = set()
    for path, content, kind in outputs:
        _check_replaceable(path, kind, content)
        if (target := os.path.realpath(path)) in targets:
            raise InputError(f"two of the outputs would be {path}; choose another name")
        targets.add(target)
    with ExitStack() as drafts:
        written = []
        for path, content, _ in outputs:
            draft = drafts.enter_context(drafting(path))
            draft.write_bytes(content)
            _sync(draft)
            written.append((draft, path))
        for draft, path in written:
            _replace(draft, path)


def check_writable(path: Path, kind: Kind | None = None) -> None:
    """Raise the error that `replacing` would start with, or `drafting` if there is no `kind`."""
    if kind:
        _check_replaceable(path, kind)
    with drafting(path):
        pass


def _check_replaceable(path: Path, kind: Kind, content: bytes | None = None) -> None:
    """A file that is empty, or that already has the new `content`, can always be replaced."""
    if kind is EDITED or not os.path.isfile(path):
        return
    if was_read(path):
        raise InputError(f"cannot write {path}: it is one of the inputs; choose another name")
    with suppress(OSError, ValueError):
        size = path.stat().st_size
        if not size or kind.recognises(path):
            return
        if content and size == len(content) and path.read_bytes() == content:
            return
    raise InputError(
        f"cannot write {path}: it is not a {kind.name} as roqsim wrote it; "
        "remove it, or choose another name"
    )


@contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """Yields a hidden, empty file beside `path`, and removes it after. An OSError becomes InputError."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise InputError(f"cannot write {path}: it is a folder, or not a plain file")
    folder = Path(os.path.realpath(path)).parent
    # The draft has the same extension, because some writers choose their format by it.
    draft = folder / f".{os.urandom(6).hex()}.{path.name[-50:]}"
    missing = [parent for parent in draft.parents if not os.path.lexists(parent)]
    no_longer_at_exit = exits.before_exit(lambda: _remove(draft, missing))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(b"")
        yield draft
        missing.clear()
    except BrokenPipeError:  # That comes from printing, not from the file.
        raise
    except OSError as error:
        raise cannot_write(path, error) from None
    finally:
        _remove(draft, missing)
        no_longer_at_exit()


def _remove(draft: Path, folders: Iterable[Path]) -> None:
    """Remove a draft, and the folders that were made for it if they are empty."""
    with suppress(OSError):
        draft.unlink(missing_ok=True)
        for folder in folders:
            folder.rmdir()


def _sync(draft: Path) -> None:
    """Flush a draft to disk, so that a power cut cannot lose both the old and the new file."""
    with draft.open("rb") as file:
        try:
            os.fsync(file.fileno())
        except OSError as error:
            if is_disk_failure(error):  # Otherwise the file system has no sync.
                raise


def _replace(draft: Path, path: Path) -> None:
    target = os.path.realpath(path)
    with suppress(OSError):  # There is no such file yet, or the file system has no modes.
        shutil.copymode(target, draft)
    draft.replace(target)


def numbers() -> Iterator[str]:
    """The suffixes to try before a file's extension until its name is free: "", "-2", "-3", ..."""
    return itertools.chain([""], (f"-{n}" for n in itertools.count(2)))


def suffixed(path: Path, suffix: str) -> Path:
    return path.with_name(path.stem + suffix + path.suffix)


def taken(*paths: Path) -> bool:
    return any(map(os.path.lexists, paths))


def publish(draft: Path, wanted: Path) -> Path:
    """Give a finished file the name `wanted`, with a number if that is taken. Raises OSError."""
    names = (suffixed(wanted, number) for number in numbers())
    return next(name for name in names if _link(draft, name))


def _link(draft: Path, name: Path) -> bool:
    try:
        os.link(draft, name)
    except OSError:
        if taken(name):
            return False
        shutil.move(draft, name)  # The file system has no hard links.
    return True


def write_all(descriptor: int, data: bytes) -> None:
    """Write all of `data`. A disk that is nearly full accepts only a part of a write."""
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


def is_pipe(path: Path) -> bool:
    """Whether `path` is a pipe or a device, such as /dev/stdout, rather than a stored file."""
    standard = os.path.abspath(path).startswith(("/dev/stdout", "/dev/stderr", "/dev/fd/"))
    return standard or path.is_fifo() or path.is_char_device()


class Log:
    """An unbuffered file that is appended to. Raises InputError.

    `path` is `wanted`, or has a number added if that file is not empty.
    """

    def __init__(self, wanted: Path) -> None:
        self.path = wanted
        try:
            if os.path.isdir(wanted):
                raise InputError(f"cannot write {wanted}: it is a folder")
            wanted.parent.mkdir(parents=True, exist_ok=True)
            if is_pipe(wanted):
                self._file = wanted.open("ab", buffering=0)
            else:
                names = (suffixed(wanted, number) for number in numbers())
                self.path = next(filter(self._claim, names))
        except OSError as error:
            raise cannot_write(wanted, error) from None
        if self.path != wanted:
            _log.warning("%s exists, so the output goes to %s", wanted, self.path)

    def _claim(self, path: Path) -> bool:
        """Open `path` if it is new or empty, as `mktemp` leaves it. A lock keeps out a second writer."""
        if taken(path) and not (path.is_file() and path.stat().st_size == 0):
            return False
        self._file = path.open("ab", buffering=0)
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._file.close()
            return False
        except OSError:  # Some network file systems have no locks.
            pass
        if os.fstat(self._file.fileno()).st_size:
            self._file.close()
        return not self._file.closed

    def write(self, content: bytes) -> None:
        """If the disk fills up, the partial write is removed, so that the file ends with a whole one."""
        file = self._file.fileno()
        size = os.fstat(file).st_size
        try:
            write_all(file, content)
        except BrokenPipeError:
            raise
        except OSError as error:
            with suppress(OSError):
                os.ftruncate(file, size)
            raise cannot_write(self.path, error) from None

    def close(self) -> None:
        try:
            self._file.close()
        except OSError as error:
            raise cannot_write(self.path, error) from None
