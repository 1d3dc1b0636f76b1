"""The `.npz` file: reading it without trusting it, and writing it whole or not at all."""

import contextlib
import glob
import io
import json
import os
import re
import tokenize
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from roqsim.errors import InputError, RecordingError
from roqsim.inputs import reads
from roqsim.outputs.files import publish
from roqsim.recording.format.part_file import PartFile
from roqsim.recording.format.store import (
    FILLED_BYTES,
    MESSAGES,
    MESSAGES_BYTES,
    SAMPLE,
    TEMPLATE,
    Block,
    Samples,
    States,
    Store,
)

# Reading one sample inflates its whole block.
_BLOCK_BYTES = 2**19
_STATE = re.compile(r"state/\d+/(\d{1,18})", re.ASCII)
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)
# numpy reads an array's header as Python source.
_HEADER_ERRORS = (SyntaxError, tokenize.TokenError, TypeError, IndexError)


def open_store(path: Path, *, meta_only: bool = False) -> Store:
    """Open an archive or a `.part` file. If an archive is missing, its `.part` file is opened."""
    part = Path(f"{path}.part")
    if not os.path.exists(path) and os.path.exists(part):
        path = part
    if not os.path.isfile(path):
        raise InputError(f"{path}: {'not a file' if os.path.exists(path) else 'no such file'}")
    reads.note(path)
    try:
        with path.open("rb") as file:
            zipped = file.read(2) == b"PK"
        return (Archive if zipped else PartFile)(path, meta_only=meta_only)
    except OSError as error:
        raise RecordingError(f"{path} cannot be read: {error.strerror}") from None


class Archive(Store):
    def __init__(self, path: Path, *, meta_only: bool = False) -> None:
        self.path = path
        try:
            self._zip = zipfile.ZipFile(path)
        except _ZIP_ERRORS:
            raise RecordingError(f"{path} is truncated or damaged: it has no zip index") from None
        try:
            self._members = {i.filename.removesuffix(".npy"): i for i in self._zip.infolist()}
            if "meta" not in self._members:
                raise self._foreign("it has no `meta`")
            meta = self._array("meta")
            self.meta = self._parse_meta(
                meta.item() if meta.dtype.kind == "U" and meta.size == 1 else ""
            )
            if not meta_only:
                self._index()
        except BaseException:
            self.close()
            raise

    def _index(self) -> None:
        self.samples = self._array("samples")
        if self.samples.dtype != SAMPLE or self.samples.ndim != 1:
            raise self.damaged("`samples` has the wrong fields")
        self._blocks = {int(m[1]): m[0] for m in map(_STATE.fullmatch, self._members) if m}
        self.starts = sorted(self._blocks)
        if self.starts[:1] != [0] or self.starts[-1] >= len(self.samples):
            raise self.damaged("its states do not match its samples")

    def _array(self, name: str) -> NDArray[Any]:
        if name not in self._members:
            raise self.damaged(f"it lacks {name}")
        member = self._members[name]
        self._check_size(name, member.file_size)
        # zipfile inflates the other methods without a bound.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise self.damaged(f"{name} is neither stored nor deflated")
        try:
            with self._zip.open(member) as file:
                content = file.read(member.file_size)
            head = io.BytesIO(content)
            wide = npy.read_magic(head) != (1, 0)
            read_header = npy.read_array_header_2_0 if wide else npy.read_array_header_1_0
            shape, by_column, dtype = read_header(head)
            if dtype.hasobject:
                raise self._foreign(f"its `{name}` is a pickle")
            # Unlike np.load, this cannot be made to allocate what the header merely claims.
            values = np.frombuffer(content, dtype, offset=head.tell())
            return values.reshape(shape, order="F" if by_column else "C")
        except (*_ZIP_ERRORS, *_HEADER_ERRORS) as error:
            raise self.damaged(f"{name}: {error}") from None
        except MemoryError:
            raise self.oversized(f"{name} does not fit in memory") from None

    def names(self) -> list[str]:
        return [n for n in self._members if n not in ("meta", "samples") and not _STATE.match(n)]

    def read(self, name: str) -> bytes:
        return self._array(name).tobytes()

    def _states(self, number: int) -> States:
        name = self._blocks[self.starts[number]]
        states = self._array(name)
        if states.dtype != "<f8" or states.ndim != 2:
            raise self.damaged(f"{name} is not a table of float64")
        return states

    def close(self) -> None:
        self._zip.close()


def write_archive(
    path: Path,
    meta: Mapping[str, Any],
    samples: Samples,
    members: Iterable[tuple[str, bytes]],
    blocks: Iterable[Block],
) -> Path:
    """Returns where it is: `path`, or a numbered name if that is taken. Raises OSError."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        with draft.open("wb") as file:
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                _add(archive, "meta", np.array(json.dumps(meta)))
                _add(archive, "samples", samples)
                templates = {}
                for name, content in members:
                    _add(archive, name, np.frombuffer(content, np.uint8))
                    if match := TEMPLATE.fullmatch(name):
                        templates[int(match[1])] = len(content)
                start = 0
                for generation, states in _merged(blocks, templates):
                    _add(archive, f"state/{generation}/{start}", states)
                    start += len(states)
            file.flush()
            os.fsync(file.fileno())
        return publish(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def remove_drafts(path: Path) -> None:
    """Remove the drafts of a process that was killed while it wrote `path`."""
    for draft in path.parent.glob(f".{glob.escape(path.name)}.*.tmp"):
        with contextlib.suppress(OSError):
            draft.unlink()


def pack(part_file: Store, path: Path, *, complete: bool) -> Path:
    """Write a `.part` file's content as an archive. `complete` says that the run ended on purpose."""
    members = _joined((name, part_file.read(name)) for name in part_file.names())
    blocks = map(part_file.stored_block, range(len(part_file.starts)))
    meta = part_file.meta | {"complete": complete}
    return write_archive(path, meta, part_file.samples, members, blocks)


def _joined(members: Iterable[tuple[str, bytes]]) -> Iterator[tuple[str, bytes]]:
    """The same members, with each episode's small members of messages joined into larger ones."""
    first, episode, held = "", "", bytearray()
    for name, content in members:
        if not (match := MESSAGES.fullmatch(name)):
            yield name, content
            continue
        if held and (match[1] != episode or len(held) + len(content) > MESSAGES_BYTES):
            yield first, bytes(held)
            held.clear()
        if not held:
            first, episode = name, match[1]
        held += content
    if held:
        yield first, bytes(held)


def _add(archive: zipfile.ZipFile, name: str, array: NDArray[Any]) -> None:
    from isal import isal_zlib

    with archive.open(f"{name}.npy", "w") as member:
        # ISA-L writes the same format several times faster, and a run has only seconds to pack
        # after a SIGTERM. zipfile has no parameter for the compressor. If it renames this
        # attribute, zlib does the work and a test fails.
        vars(member)["_compressor"] = isal_zlib.compressobj(1, wbits=-zlib.MAX_WBITS)
        npy.write_array_header_1_0(member, npy.header_data_from_array_1_0(array))
        member.write(array.ravel("A").view(np.uint8).data)


def _by_column(tables: list[States]) -> States:
    """Stored by column, a constant value is one long run of bytes, which deflates fast and well."""
    joined = np.empty((sum(map(len, tables)), tables[0].shape[1]), order="F")
    return np.concatenate(tables, out=joined)


def _merged(blocks: Iterable[Block], templates: Mapping[int, int]) -> Iterator[tuple[int, States]]:
    """`templates` gives the bytes in each template, by the number of its first sample."""
    held: list[States] = []
    generation = size = first = end = row_bytes = 0
    for block in blocks:
        start, end = end, end + len(block.samples)
        full = size >= _BLOCK_BYTES or (end - first) * row_bytes > FILLED_BYTES
        if held and (block.generation != generation or full or start in templates):
            yield generation, _by_column(held)
            held, size, first = [], 0, start
        generation, row_bytes = block.generation, templates.get(start, row_bytes)
        held.append(block.states)
        size += block.states.nbytes
    if held:
        yield generation, _by_column(held)
