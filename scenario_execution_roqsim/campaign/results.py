"""What a campaign keeps on disk. A run is finished once its folder has a result.json."""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, Literal

from roqsim.errors import InputError
from roqsim.file_kinds import OWN
from roqsim.files import write_bytes

Status = Literal["passed", "failed", "error", "crashed", "killed", "timeout"]

RESULT_FILE = "result.json"
_MARKER = "campaign.json"
_FORMAT = "roqsim_ros_bridge.campaign"
_VERSION = 1


@dataclass(frozen=True)
class Outcome:
    """`digest` is of the final physics state: two runs that repeat exactly have the same."""

    status: Status
    message: str = ""
    sim_seconds: float = 0.0
    digest: str = ""
    wall_seconds: float = 0.0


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
        raise InputError(f"{path} is of a newer format; upgrade roqsim to go on with it")
    return document


def save_outcome(folder: Path, outcome: Outcome) -> None:
    write_bytes(folder / RESULT_FILE, _document(asdict(outcome)), OWN)


def load_outcome(folder: Path) -> Outcome | None:
    """None if the run has no result, or a damaged one."""
    document, names = _read(folder / RESULT_FILE) or {}, [field.name for field in fields(Outcome)]
    return Outcome(*(document[name] for name in names)) if document.keys() >= {*names} else None


def stored_inputs(out: Path) -> dict[str, str] | None:
    """The digest of each input file, by name, of the campaign that `out` belongs to."""
    marker = _read(out / _MARKER)
    return dict(marker["inputs"]) if marker else None


@contextmanager
def claimed(out: Path, inputs: dict[str, str]) -> Iterator[None]:
    """Holds the output folder for one campaign. Results of other inputs are never mixed in."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        lock = os.open(out, os.O_RDONLY)
    except OSError as error:
        raise InputError(f"cannot use {out} for the results: {error.strerror}") from None
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"another campaign is running in {out}") from None
        except OSError:  # Some network file systems cannot lock.
            pass
        stored = stored_inputs(out)
        if stored is None and any(not entry.name.startswith(".") for entry in out.iterdir()):
            raise InputError(f"{out} holds other files; choose an empty or new folder")
        if stored is None:
            write_bytes(out / _MARKER, _document({"inputs": inputs}), OWN)
        elif changed := changed_inputs(stored, inputs):
            raise InputError(
                f"{out} has results from before {changed} changed; choose a new folder"
            )
        yield
    finally:
        os.close(lock)


def changed_inputs(stored: dict[str, str], inputs: dict[str, str]) -> str:
    return ", ".join(sorted({name for name, _ in stored.items() ^ inputs.items()}))
