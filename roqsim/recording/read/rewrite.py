"""New archives from old recordings. Neither function replaces a file."""

import json
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import numpy as np

from roqsim.errors import InputError
from roqsim.outputs.files import cannot_write, taken
from roqsim.recording.format import archive, files
from roqsim.recording.format.documents import SceneDocument, read_document
from roqsim.recording.format.part_file import PartFile
from roqsim.recording.format.store import MESSAGES, TEMPLATE, Block
from roqsim.recording.read.reader import Recording


class Recovered(NamedTuple):
    """`unread` counts the bytes at the `.part` file's end that were of no use. `kept` is that file."""

    archive: Path
    unread: int
    kept: Path | None


def recover(part: Path, out: Path | None = None) -> Recovered:
    """Pack the `.part` file of a run that was killed, and remove it unless it is damaged inside."""
    if files.being_written(part):
        raise InputError(f"{part} is still being written; every command reads it as it is")
    with closing(archive.open_store(part)) as part_file:
        if not isinstance(part_file, PartFile):
            raise InputError(f"{part} is an archive already")
        if part_file.path != part:
            return recover(part_file.path, out)
        Recording(part_file, None)  # Refuses one that no reader would take.
        usual = files.sibling(part, files.ARCHIVE)
        with _new(out or usual) as path:
            archive.remove_drafts(usual)
            path = archive.pack(part_file, path, complete=False)
    if not part_file.corrupt:
        files.sync_name(path)  # It may be on another disk.
        with suppress(OSError):  # As on a disk that is read-only.
            part.unlink()
    return Recovered(path, part_file.unread, part if part.exists() else None)


def decimate(recording: Recording, factor: int, out: Path, *, every_episode: bool) -> Path:
    """Keep each episode's first sample and every `factor`th after it, bit for bit."""
    store, episodes = recording.store, recording.store.samples["episode"]
    kept = (np.arange(len(episodes)) - np.searchsorted(episodes, episodes)) % factor == 0
    if not every_episode:
        kept &= episodes == recording.samples["episode"][0]
    kept_episodes = set(np.unique(episodes[kept]).tolist())

    def members() -> Iterator[tuple[str, bytes]]:
        for name in store.names():
            if name.startswith("scene/"):
                every = read_document(store, name, SceneDocument).capture_every_steps * factor
                scene = json.loads(store.read(name)) | {"capture_every_steps": every}
                yield name, json.dumps(scene).encode()
            elif TEMPLATE.fullmatch(name):
                continue  # The rows are written whole.
            elif not (messages := MESSAGES.fullmatch(name)) or int(messages[1]) in kept_episodes:
                yield name, store.read(name)

    def blocks() -> Iterator[Block]:
        for number, start in enumerate(store.starts):
            samples, states = store.block(number)
            if (rows := kept[start : start + len(samples)]).any():
                yield Block(samples[rows], states[rows])

    first = recording.document(int(store.samples["generation"][kept.argmax()]))
    every = first.capture_every_steps * factor
    fps = 1 / (every * Fraction(*first.timestep))
    meta = store.meta | {
        "capture_every_steps": every,
        "capture_fps": fps.as_integer_ratio(),
        "side_files": {},
        "format_version": 1,
    }
    with _new(out) as path:
        return archive.write_archive(path, meta, store.samples[kept], members(), blocks())


@contextmanager
def _new(path: Path) -> Iterator[Path]:
    if path.suffix != files.ARCHIVE:
        raise InputError(f"a recording's name ends in .npz, and {str(path)!r} does not")
    if taken(path):
        raise InputError(
            f"{path} exists, and a recording is never overwritten: choose another --out"
        )
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield path
    except OSError as error:
        raise cannot_write(path, error) from None
