"""A run as another process sees it: the files that it has left so far."""

import json
import os
import sys
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

from roqsim.errors import InputError, RoqsimError
from roqsim.geometry import POSE_COLUMNS
from roqsim.recording.analysis.tail import Tail
from roqsim.recording.format import files
from roqsim.recording.format.archive import open_store
from roqsim.recording.format.part_file import flaws_from

# Every check judges this many seconds.
WINDOW = 60.0

Status = Literal["running", "ended", "dead", "unknown"]

_MAX_ENTITY_LIST = 2**24


class ListedEntity(NamedTuple):
    name: str
    kind: str
    body: str
    present: bool


class PoseRow(NamedTuple):
    """`frame` is spelt as in the file. `values` is the text of the POSE_COLUMNS, with commas."""

    frame: str
    values: bytes


def find_clock_maps(target: Path | None) -> list[Path]:
    """Newest first. `target` is a folder or a file of a run; by default, where a run would record."""
    if target is None:
        asked = os.path.expanduser(os.environ.get("ROQSIM_RECORD", ""))
        target = files.output_folder() / os.path.dirname(asked)
    if os.path.isdir(target):
        found = list(target.glob(f"*{files.CLOCK_MAP}"))
    else:
        found = [files.sibling(target, files.CLOCK_MAP)]
    if found := list(filter(os.path.isfile, found)):
        return sorted(found, key=lambda path: (path.stat().st_mtime_ns, path), reverse=True)
    raise InputError(
        f"there is no clock map at {target.absolute()}, so nothing can be checked: "
        "a run writes one while it has --record or ROQSIM_RECORD"
    )


class Run:
    """`refresh` brings `status`, `flaws`, `clock`, `poses` and `entity_list` up to date."""

    def __init__(self, clock_map: Path) -> None:
        self.archive = files.sibling(clock_map, files.ARCHIVE)
        self.part = files.sibling(clock_map, files.PART)
        self.status: Status = "unknown"
        self.meta: dict[str, Any] = {}
        self.flaws: list[str] = []
        self._scanned = 0
        self.clock = Tail(clock_map, files.CLOCK_HEADER, WINDOW, float)
        self.poses: Tail[PoseRow] | None = None
        self.entity_list: list[ListedEntity] | None = None

    def refresh(self) -> None:
        self.status = self._status()
        streamed, self._scanned = flaws_from(self.part, self._scanned)
        self.flaws = list(dict.fromkeys([*self.flaws, *streamed, *self.meta.get("flaws", ())]))
        self.clock.refresh()
        poses, entity_list = (
            self._side_file("poses", files.POSES),
            self._side_file("roster", files.ENTITY_LIST),
        )
        if self.poses is None and poses:
            self.poses = Tail(poses, files.POSE_HEADER, WINDOW, _pose_row)
        if self.poses:
            self.poses.refresh()
        self.entity_list = _read_entity_list(entity_list) if entity_list else None

    def _status(self) -> Status:
        # In this order: a recorder writes its archive and removes its `.part` file before it unlocks.
        running = files.being_written(self.part)
        streaming = os.path.exists(self.part)
        if not (running and self.meta):
            with suppress(RoqsimError):
                path = self.archive if os.path.exists(self.archive) and not running else self.part
                with closing(open_store(path, meta_only=True)) as store:
                    self.meta = store.meta
        if running:
            return "running"
        if os.path.exists(self.archive):
            return "dead" if self.meta.get("complete") is False else "ended"
        return "dead" if streaming else "unknown"

    def _side_file(self, role: str, usual: str) -> Path | None:
        """The recording says which files are its own, as a folder can hold several runs."""
        names = self.meta.get("side_files")
        name = names.get(role) if isinstance(names, dict) else usual
        path = self.archive.parent / os.path.basename(str(name))
        return path if name and os.path.isfile(path) else None

    @property
    def started(self) -> float | None:
        """The Unix time at which recording began."""
        start = self.meta.get("wall_start_epoch")
        if isinstance(start, float):
            return start
        return self.clock.rows[0][0] if self.clock.rows else None

    @property
    def sample_period(self) -> float:
        """Simulated seconds that can pass without a row."""
        match self.meta.get("capture_fps"):
            case [int(samples), int(seconds)] if samples > 0:
                return seconds / samples
        return 0.0


def _pose_row(text: bytes) -> PoseRow:
    frame, *values = text.partition(b",")[2].rsplit(b",", len(POSE_COLUMNS))
    if len(values) != len(POSE_COLUMNS):
        raise ValueError("a row has too few columns")
    # A minute of a large world is millions of these.
    return PoseRow(sys.intern(frame.decode(errors="replace")), b",".join(values))


def _read_entity_list(path: Path) -> list[ListedEntity]:
    try:
        with path.open("rb") as file:
            entities = json.loads(file.read(_MAX_ENTITY_LIST))["entities"]
        return [
            ListedEntity(str(e["name"]), str(e["kind"]), str(e["body"]), bool(e["present"]))
            for e in entities
        ]
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"{path} is not a list of entities: {error}") from None
