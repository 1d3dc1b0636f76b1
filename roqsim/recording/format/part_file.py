"""The `.npz.part` file: chunks with checksums, so that it stays readable wherever it is cut off."""

import contextlib
import errno
import fcntl
import functools
import json
import os
import re
import resource
import shutil
import struct
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np
from isal.isal_zlib import crc32

from roqsim.errors import RecordingError
from roqsim.outputs.files import write_all
from roqsim.recording.format import files
from roqsim.recording.format.store import MAX_MEMBER, SAMPLE, Samples, States, Store

MAGIC = b"\x89roqsim part\r\n\x1a\n"
# CRC-32 of the name and the payload, then their lengths.
_HEADER = struct.Struct("<IHI")
_COUNT = struct.Struct("<I")
_BLOCK = "block"
FLAW = "flaw/"
# The most bytes that are set aside for the last samples of a run that fills its disk.
_RESERVE = 2**21
# A block that is cut off is lost whole.
_BLOCK_BYTES = 2**17
# A block's header from the length of its name on, and that name.
_BLOCK_START = re.compile(rb"\x05\x00....block", re.DOTALL)


class PartFileWriter:
    """Creates `path`, which must not exist, and holds a lock on it. Raises OSError.

    `shortage` holds the error of a full disk, or of a limit on file sizes, once the file has
    reached the `reserved` bytes that it keeps for the end of the run.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.shortage: OSError | None = None
        self.reserved = 0
        self._most = resource.getrlimit(resource.RLIMIT_FSIZE)[0] % 2**63  # No limit is -1.
        self._reserve: IO[bytes] | None = None
        self._written = self._synced = self._size = 0
        self._file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
        with contextlib.suppress(OSError):  # Some network file systems have no locks.
            fcntl.flock(self._file, fcntl.LOCK_EX)

    def begin(self, meta: Mapping[str, Any]) -> None:
        self._append(MAGIC)
        self.add("meta", json.dumps(meta, default=str).encode())

    def hold_reserve(self) -> None:
        """Set disk space aside for the last samples. A run goes ahead without it if there is no room."""
        try:
            self._reserve = tempfile.TemporaryFile(dir=self.path.parent)  # noqa: SIM115
            room = min(shutil.disk_usage(self.path).free or _RESERVE, self._most)
            self.reserved = min(_RESERVE, room // 8)
            os.posix_fallocate(self._reserve.fileno(), 0, self.reserved)
        except OSError:
            self.release_reserve()

    def release_reserve(self) -> None:
        if self._reserve:
            self._reserve.close()
        self._reserve = None

    def _append(self, content: bytes) -> None:
        try:
            write_all(self._file, content)
        except OSError as error:
            if not self._reserve or error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            self.shortage = error
            self.release_reserve()
            os.lseek(self._file, self._size, os.SEEK_SET)
            write_all(self._file, content)
        self._size += len(content)
        if self._size > self._most - self.reserved:
            self.shortage = OSError(errno.EFBIG, os.strerror(errno.EFBIG))

    def add(self, name: str, *payload: bytes | memoryview) -> None:
        """The payload may come in parts, which saves copying it."""
        label = name.encode()
        checksum = functools.reduce(lambda so_far, part: crc32(part, so_far), payload, crc32(label))
        header = _HEADER.pack(checksum, len(label), sum(map(len, payload)))
        self._append(b"".join((header, label, *payload)))
        self._written += 1

    def add_block(self, samples: Samples, states: States) -> None:
        count = max(1, _BLOCK_BYTES // states[0].nbytes)
        for start in range(0, len(samples), count):
            records, rows = samples[start : start + count], states[start : start + count]
            self.add(_BLOCK, _COUNT.pack(len(records)), records.tobytes(), rows.data.cast("B"))

    def sync(self) -> None:
        """Wait until what was added is on the disk. Another thread may add meanwhile."""
        if (written := self._written) == self._synced:
            return
        try:
            os.fdatasync(self._file)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # The file system has no sync.
                raise
        if not self._synced:
            files.sync_name(self.path)
        self._synced = written

    def close(self) -> None:
        self.release_reserve()
        os.close(self._file)


def flaws_from(path: Path, offset: int) -> tuple[list[str], int]:
    """The flaws in a `.part` file after `offset`, and where to go on from. It reads no sample."""
    flaws, offset = [], max(offset, len(MAGIC))
    with contextlib.suppress(OSError), path.open("rb", buffering=0) as file:
        end, size = os.fstat(file.fileno()).st_size, _HEADER.size + len(FLAW)
        while len(start := os.pread(file.fileno(), size, offset)) == size:
            _, label_size, length = _HEADER.unpack_from(start)
            payload = offset + _HEADER.size + label_size
            if not label_size or payload + length > end:
                break
            if start.endswith(FLAW.encode()):
                flaws.append(os.pread(file.fileno(), length, payload).decode(errors="replace"))
            offset = payload + length
    return flaws, offset


class PartFile(Store):
    """Everything before the first chunk that is cut off or fails its check.

    `unread` counts the bytes from there on. `corrupt` says that the chunk failed its check, or that
    blocks follow it, which a kill or a full disk never causes.
    """

    def __init__(self, path: Path, *, meta_only: bool = False) -> None:
        self.path = path
        self.starts = []
        self._members: dict[str, tuple[int, int]] = {}
        self._blocks: list[tuple[int, int, int]] = []
        self._file = path.open("rb")
        try:
            chunks = self._chunks()
            name, _, payload = next(chunks, ("", 0, b""))
            if name != "meta":
                raise RecordingError(f"{path} is truncated: it ends before its metadata")
            self._check_size(name, len(payload))
            self.meta = self._parse_meta(payload) | {"complete": False}
            if not meta_only:
                self._index(chunks)
        except BaseException:
            self.close()
            raise

    def _chunks(self) -> Iterator[tuple[str, int, bytes]]:
        """The name, the offset and the content of each chunk."""
        file, end = self._file, os.fstat(self._file.fileno()).st_size
        if not MAGIC.startswith(file.read(len(MAGIC))):
            raise self._foreign("it starts like neither an archive nor a .part file")
        while True:
            self.unread = end - file.tell()
            if len(header := file.read(_HEADER.size)) < _HEADER.size:
                return
            checksum, label_size, size = _HEADER.unpack(header)
            if _HEADER.size + label_size + size > self.unread:
                self.corrupt = size > MAX_MEMBER or self._has_block(file.tell(), end)
                return
            self._check_size("a chunk", size)
            label, offset, payload = file.read(label_size), file.tell(), file.read(size)
            if not label or crc32(payload, crc32(label)) != checksum:
                self.corrupt = True
                return
            yield label.decode(errors="replace"), offset, payload

    def _has_block(self, start: int, end: int) -> bool:
        """A damaged length makes a chunk look cut off, however much comes after it."""
        return bool(_BLOCK_START.search(os.pread(self._file.fileno(), end - start, start)))

    def _index(self, chunks: Iterator[tuple[str, int, bytes]]) -> None:
        samples = bytearray()
        for name, offset, payload in chunks:
            if name != _BLOCK:
                self._members[name] = offset, len(payload)
                continue
            count = int.from_bytes(payload[: _COUNT.size], "little")
            head = _COUNT.size + count * SAMPLE.itemsize
            if not count or head > len(payload) or (len(payload) - head) % (8 * count):
                raise self.damaged(f"the block at byte {offset} has the wrong length")
            self.starts.append(len(samples) // SAMPLE.itemsize)
            self._blocks.append((offset + head, len(payload) - head, count))
            self._check_size("samples", len(samples) + head)
            samples += payload[_COUNT.size : head]
        self.samples = np.frombuffer(samples, SAMPLE)
        flaws = (self.read(name) for name in self._members if name.startswith(FLAW))
        self.meta["flaws"] = [flaw.decode(errors="replace") for flaw in flaws]

    def names(self) -> list[str]:
        return list(self._members)

    def read(self, name: str) -> bytes:
        if name not in self._members:
            raise self.damaged(f"it lacks {name}")
        offset, size = self._members[name]
        self._check_size(name, size)
        return os.pread(self._file.fileno(), size, offset)

    def _states(self, number: int) -> States:
        offset, size, count = self._blocks[number]
        return np.frombuffer(os.pread(self._file.fileno(), size, offset), "<f8").reshape(count, -1)

    def close(self) -> None:
        self._file.close()
