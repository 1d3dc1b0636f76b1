"""What a campaign keeps on disk. A run is finished once its result.json has a verdict."""

import fcntl
import functools
import json
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, NamedTuple

from roqsim.errors import DiskError, InputError
from roqsim.outputs.file_kinds import OWN
from roqsim.outputs.files import is_disk_failure, write_bytes

Status = Literal["passed", "failed", "error", "crashed", "killed", "timeout"]

RESULT_FILE, LOG_FILE = "result.json", "log.txt"
_PROVENANCE_FILE = "campaign.json"
_FORMAT = "roqsim_ros_bridge.campaign"
_VERSION = 1
_ALWAYS_STORED = {"status", "message", "sim_seconds", "digest", "wall_seconds"}


@dataclass(frozen=True)
class Outcome:
    """`digest` is a hash of the final physics state, so exact repeats have the same digest.

    `cause` is a few words that failures of one kind share, and `place` is the robot's x and y at the
    end. A run has only those `metrics` that apply to it. `not_repeatable` has the reasons, if any.
    """

    status: Status
    message: str = ""
    sim_seconds: float = 0.0
    digest: str = ""
    wall_seconds: float = 0.0
    cause: str = ""
    place: Sequence[float] = ()
    metrics: Mapping[str, float] = field(default_factory=dict)
    not_repeatable: Sequence[str] = ()

    @property
    def is_verdict(self) -> bool:
        return self.status in ("passed", "failed")


class Provenance(NamedTuple):
    """What the results in a folder were made with: the inputs' digests, and the software's versions.

    The names are those of `provenance`. The first release noted no versions, and only some inputs.
    """

    inputs: dict[str, str]
    software: dict[str, str] | None


def _document(values: dict[str, Any]) -> bytes:
    return json.dumps({"format": _FORMAT, "format_version": _VERSION, **values}, indent=2).encode()


def _read(path: Path) -> dict[str, Any] | None:
    try:
        document = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    if not isinstance(document, dict) or document.get("format") != _FORMAT:
        return None
    if document.get("format_version") != _VERSION:
        raise InputError(f"{path} is of a newer format; upgrade roqsim to read it")
    return document


def save_outcome(folder: Path, outcome: Outcome) -> None:
    write_bytes(folder / RESULT_FILE, _document(asdict(outcome)), OWN)


def load_outcome(folder: Path) -> Outcome | None:
    """None if the run has no result, or a damaged one."""
    document = _read(folder / RESULT_FILE) or {}
    if not document.keys() >= _ALWAYS_STORED:
        return None
    return Outcome(**{f.name: document[f.name] for f in fields(Outcome) if f.name in document})


def clear_run(folder: Path) -> None:
    """Empty the folder. The result is removed first, so that none is ever left without its files."""
    (folder / RESULT_FILE).unlink(missing_ok=True)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)


def without_results(paths: Iterable[Path]) -> list[Path]:
    """The paths that are not in the output folder of any campaign."""

    @functools.cache
    def holds_results(folder: Path) -> bool:
        return (
            os.path.isfile(folder / _PROVENANCE_FILE)
            and _read(folder / _PROVENANCE_FILE) is not None
        )

    return [path for path in paths if not any(map(holds_results, path.parents))]


def load_provenance(out: Path, campaign_file: Path) -> Provenance | None:
    if not (document := _read(out / _PROVENANCE_FILE)):
        return None
    inputs, software = dict(document["inputs"]), document.get("software")
    if software is None:  # In 0.1.0, names were relative to the inputs' common folder.
        own = max((n for n in inputs if str(campaign_file).endswith(f"/{n}")), key=len, default="")
        start = os.path.dirname(own) or "."
        inputs = {os.path.relpath(f"/{name}", f"/{start}"): value for name, value in inputs.items()}
    return Provenance(inputs, software)


def save_provenance(out: Path, provenance: Provenance) -> None:
    inputs = dict(sorted(provenance.inputs.items()))
    write_bytes(
        out / _PROVENANCE_FILE, _document({"inputs": inputs, "software": provenance.software}), OWN
    )


@contextmanager
def locked_folder(out: Path) -> Iterator[None]:
    """Lock the output folder against other campaigns. It must be empty, or be a campaign's."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        lock = os.open(out, os.O_RDONLY)
    except OSError as error:
        kind = DiskError if is_disk_failure(error) else InputError
        raise kind(f"cannot use {out} for the results: {error.strerror}") from None
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"another campaign is running in {out}") from None
        except OSError:  # Some network file systems cannot lock.
            pass
        visible = (entry for entry in out.iterdir() if not entry.name.startswith("."))
        if _read(out / _PROVENANCE_FILE) is None and any(visible):
            raise InputError(f"{out} holds other files; choose an empty or new folder")
        yield
    finally:
        os.close(lock)
