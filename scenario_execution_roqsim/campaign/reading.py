"""A campaign's results, read from its output folder alone. Only the standard library is needed."""

import csv
import json
import math
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from roqsim.errors import InputError

RESULTS_FILE = "results.json"
FORMAT, VERSION = "roqsim_ros_bridge.results", 1
FIRST_COLUMNS = ("status", "message", "sim_seconds", "digest", "wall_seconds")
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")

_NUMBER = re.compile(r"(?<![\w.])-?\d+(\.\d+)?(e[-+]?\d+)?")


@dataclass(frozen=True)
class RunResult:
    """`levels` has the factors by their names in results.csv. `place` is x and y, or empty."""

    id: str
    folder: Path
    levels: Mapping[str, Any]
    status: str
    cause: str
    message: str
    metrics: Mapping[str, float]
    place: tuple[float, ...]
    sim_seconds: float
    wall_seconds: float
    digest: str

    @property
    def passed(self) -> bool:
        return self.status == "passed"

    @property
    def is_verdict(self) -> bool:
        return self.status in ("passed", "failed")


class StoredFactor(NamedTuple):
    kind: str
    levels: list[Any]


class Results(NamedTuple):
    """`size` also counts the runs that have not been done, which are not in `runs`."""

    folder: Path
    size: int
    factors: dict[str, StoredFactor]
    runs: list[RunResult]


def level_text(level: Any) -> str:
    """A factor's level as it would be written in YAML."""
    return level if isinstance(level, str) else json.dumps(level)


def cause_of(status: str, cause: str, message: str) -> str:
    """The words that runs which ended alike share. They are empty only for a run that passed."""
    if status == "passed":
        return ""
    if cause or status != "failed":
        return cause or status
    return _NUMBER.sub("N", message.strip().partition("\n")[0]) or status


def read_results(folder: str | os.PathLike[str]) -> list[RunResult]:
    """The runs that have a result in a campaign's output folder, in order. Raises InputError."""
    return load_results(Path(folder)).runs


def load_results(folder: Path) -> Results:
    for name, read in ((RESULTS_FILE, _from_json), ("results.csv", _from_first_release)):
        try:
            return read(folder / name)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            raise InputError(f"cannot read {folder / name}: {error.strerror}") from None
        except (ValueError, LookupError, TypeError, csv.Error):
            raise InputError(
                f"{folder / name} is damaged, or is not a campaign's; "
                "the campaign's command writes its results again"
            ) from None
    raise InputError(f"{folder} is not the output folder of a campaign")


def _from_json(path: Path) -> Results:
    document = json.loads(path.read_bytes())
    if document["format"] != FORMAT:
        raise ValueError(path)
    if document["format_version"] != VERSION:
        raise InputError(f"{path} is of a newer format; upgrade roqsim to read it")
    factors = {f["name"]: StoredFactor(f["kind"], f["levels"]) for f in document["factors"]}
    runs = [_run(path.parent, run) for run in document["runs"]]
    return Results(path.parent, int(document["size"]), factors, runs)


def _run(out: Path, stored: Mapping[str, Any]) -> RunResult:
    return RunResult(
        id=stored["id"],
        folder=out / "runs" / stored["id"],
        levels=stored["levels"],
        status=stored["status"],
        cause=cause_of(stored["status"], stored.get("cause", ""), stored["message"]),
        message=stored["message"],
        metrics=stored.get("metrics", {}),
        place=tuple(stored.get("place", ())),
        sim_seconds=float(stored["sim_seconds"]),
        wall_seconds=float(stored["wall_seconds"]),
        digest=stored["digest"],
    )


def _from_first_release(path: Path) -> Results:
    """Such a folder has the levels only as text, and does not say how many runs were planned."""
    with path.open(newline="", encoding="utf-8") as file:
        header, *rows = ([_unmarked(cell) for cell in row] for row in csv.reader(file))
    end = len(header) - len(FIRST_COLUMNS)
    if header[0] != "run" or tuple(header[end:]) != FIRST_COLUMNS:
        raise ValueError(path)
    names, runs = header[1:end], []
    for row in rows:
        levels = dict(zip(names, map(_typed, row[1:end]), strict=True))
        outcome = dict(zip(FIRST_COLUMNS, row[end:], strict=True))
        runs.append(_run(path.parent, {"id": row[0], "levels": levels, **outcome}))
    factors = {
        name: StoredFactor(
            name if name in ("world", "seed") else "parameter",
            list({level_text(run.levels[name]): run.levels[name] for run in runs}.values()),
        )
        for name in names
    }
    size = math.prod(len(factor.levels) for factor in factors.values())
    return Results(path.parent, max(size, len(runs)), factors, runs)


def _unmarked(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(FORMULA_STARTS) else cell


def _typed(text: str) -> Any:
    try:
        value = json.loads(text)
    except ValueError:
        return text
    return value if level_text(value) == text else text
