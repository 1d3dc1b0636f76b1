"""The one writer of output files.

No file is replaced if this process has read it, or unless it is an earlier output of the same kind.
A file is replaced whole or not at all. What cannot be made again gets a number instead.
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
    """An empty file to fill, which becomes `path` if the block ends well and vanishes if not.

    Missing folders are made. A link is written through, and a file keeps its permissions. A refusal
    or a failure to write is an InputError.
    """
    _check_replaceable(path, kind)
    with drafting(path) as draft:
        yield draft
        _check_replaceable(path, kind)  # The block may have read it, or taken long.
        _sync(draft)
        _replace(draft, path)


def write_bytes(path: Path, content: bytes, kind: Kind) -> None:
    write_together([Output(path, content, kind)])


def write_together(outputs: Iterable[Output]) -> None:
    """If one is refused or finds no room, none is written. They appear in the order given."""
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
    """Raise now what `replacing` would raise at its start, or with no `kind`, what `drafting` would."""
    if kind:
        _check_replaceable(path, kind)
    with drafting(path):
        pass


def _check_replaceable(path: Path, kind: Kind, content: bytes | None = None) -> None:
    """Nothing is lost with a file that is empty, or that has the new `content` already."""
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
    """A hidden, empty file beside `path`, for the block. An OSError becomes an InputError."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise InputError(f"cannot write {path}: it is a folder, or not a plain file")
    folder = Path(os.path.realpath(path)).parent
    # It ends as `path` does, for writers that go by the extension.
    draft = folder / f".{os.urandom(6).hex()}.{path.name[-50:]}"
    missing = [parent for parent in draft.parents if not os.path.lexists(parent)]
    no_longer_at_exit = exits.before_exit(lambda: _remove(draft, missing))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(b"")
        yield draft
        missing.clear()
    except BrokenPipeError:  # That is stdout's.
        raise
    except OSError as error:
        raise cannot_write(path, error) from None
    finally:
        _remove(draft, missing)
        no_longer_at_exit()


def _remove(draft: Path, folders: Iterable[Path]) -> None:
    """With the folders that were made for it, if they hold nothing else."""
    with suppress(OSError):
        draft.unlink(missing_ok=True)
        for folder in folders:
            folder.rmdir()


def _sync(draft: Path) -> None:
    """Or a power cut could leave an empty file in place of both the old and the new one."""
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
    """What to put before an extension, until the name is free."""
    return itertools.chain([""], (f"-{n}" for n in itertools.count(2)))


def suffixed(path: Path, suffix: str) -> Path:
    return path.with_name(path.stem + suffix + path.suffix)


def taken(*paths: Path) -> bool:
    return any(map(os.path.lexists, paths))


def publish(draft: Path, wanted: Path) -> Path:
    """Give a finished file the name `wanted`, or the first free number of it. Raises OSError."""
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
    """A disk that is filling up takes a part of a write before it refuses one."""
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


def is_pipe(path: Path) -> bool:
    """Whether it passes on what is written to it, as /dev/stdout does."""
    standard = os.path.abspath(path).startswith(("/dev/stdout", "/dev/stderr", "/dev/fd/"))
    return standard or path.is_fifo() or path.is_char_device()


class Log:
    """A file that grows as things happen. Each write goes straight to the system.

    `path` is `wanted`, or a number of it if that holds anything. Raises InputError.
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
            _log.warning("%s exists, so this one goes to %s", wanted, self.path)

    def _claim(self, path: Path) -> bool:
        """An empty file will do, as `mktemp` makes one. Of two claimants, the lock picks one."""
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
        """What a full disk cuts off is taken back, so the file ends with a whole write."""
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
