"""A query's answers as JSON, CSV or arrays."""

import json
import math
import os
import tempfile
import zipfile
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, BinaryIO, TextIO

import numpy as np
from numpy.typing import NDArray

from roqsim.errors import DiskError, InputError
from roqsim.outputs.file_kinds import Kind, starting
from roqsim.recording import Sample
from roqsim.recording.analysis.query import Query, Subject
from roqsim.recording.format.files import csv_cell

Column = tuple[Subject, str]

# In the arrays that are held in memory.
_MOST_NUMBERS = 100_000_000
# An array up to the size of a pose's covariance gets a column for each value in a CSV file.
_MOST_CELLS = 36
_GROUPS = {
    "body": "bodies",
    "site": "sites",
    "joint": "joints",
    "actuator": "actuators",
    "sensor": "sensors",
}


def _is_series(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.namelist()[:2] == ["times.npy", "wall_times.npy"]
    except zipfile.BadZipFile:
        return False


KINDS = {
    ".csv": starting("table", rb"# wall_time is seconds since the recording started[^,\n]*\nsim_"),
    ".npz": Kind("series", _is_series),
    ".json": starting(
        "moment", rb'\{("requested": [^,]+, )?"sim_time": [^,]+, "wall_time": [^,]+, "index": '
    ),
}


def to_json(document: Mapping[str, Any], indent: int | None = None) -> str:
    """Strict JSON: what is not finite becomes "Infinity", "-Infinity" or "NaN"."""
    return json.dumps(_plain(document), indent=indent)


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return list(map(_plain, value.tolist() if isinstance(value, np.ndarray) else value))
    return json.dumps(value) if isinstance(value, float) and not math.isfinite(value) else value


def moment(query: Query, sample: Sample) -> dict[str, Any]:
    """Dotted fields become nested objects."""
    document: dict[str, Any] = {
        "sim_time": sample.sim_time,
        "wall_time": sample.wall_time,
        "index": sample.index,
        "episode": query.recording.episode,
        "partial": query.recording.partial,
    }
    for (kind, name), values in query.read(sample).items():
        group = document.setdefault(_GROUPS[kind], {}) if kind in _GROUPS else document
        for field, value in values.items():
            *parents, leaf = field.split(".")
            holder = group.setdefault(name, {})
            for parent in parents:
                holder = holder.setdefault(parent, {})
            holder[leaf] = value
    return document


def labelled(query: Query) -> dict[str, tuple[Column, Any]]:
    """Each column with its first value, by `name.field`. A name of two kinds gets `kind:` too."""
    uses = Counter(subject.name for subject in query.subjects)
    shared = {name for name, count in uses.items() if count > 1}
    return {
        f"{f'{subject.kind}:' * (subject.name in shared)}{subject.name}.{field}": (
            (subject, field),
            first,
        )
        for (subject, field), first in query.columns().items()
        if not isinstance(first, list)
    }


def write_csv(query: Query, samples: Iterable[Sample], file: TextIO) -> None:
    """A cell is empty while its subject is not in the world."""
    columns = labelled(query)
    labels: list[str] = []
    for label, (_, first) in columns.items():
        if not isinstance(first, np.ndarray):
            labels.append(label)
        elif first.size <= _MOST_CELLS:
            labels += (f"{label}.{index}" for index in range(first.size))
        else:
            raise InputError(
                f"{label} has {first.size} values a sample: write it to an --out FILE.npz"
            )
    origin = query.recording.meta.get("wall_start_epoch")
    unix = f" at Unix time {origin:.6f}" if isinstance(origin, float) else ""
    file.write(f"# wall_time is seconds since the recording started{unix}\n")
    file.write(",".join(["sim_time", "wall_time", *map(csv_cell, labels)]) + "\n")
    for sample in samples:
        reading, cells = query.read(sample), []
        for (subject, field), first in columns.values():
            value = reading.get(subject, {}).get(field)
            if not isinstance(first, np.ndarray):
                cells.append("" if value is None else _cell(value))
            elif value is None:
                cells += [""] * first.size
            elif np.shape(value) == first.shape:
                cells += map(_cell, value.ravel().tolist())
            else:
                raise _resized(subject, sample)
        file.write(f"{sample.sim_time!r},{sample.wall_time!r},{','.join(cells)}\n")


def _resized(subject: Subject, sample: Sample) -> InputError:
    return InputError(
        f"{subject.name} changes its size at {sample.sim_time:g} s: choose a span with --from or --to"
    )


def _cell(value: float | str) -> str:
    return csv_cell(value) if isinstance(value, str) else str(value + 0)


def collect(query: Query, samples: Iterable[Sample]) -> dict[Column, NDArray[Any]]:
    """A row a sample. It is NaN, or an empty text, while its subject is not in the world."""
    count = len(query.indices)
    firsts = dict(labelled(query).values())
    if count * len(firsts) > _MOST_NUMBERS:
        raise InputError(
            f"{len(firsts)} columns of {count} samples are over the limit of {_MOST_NUMBERS} "
            "values: select less, or write a .csv"
        )
    series = {column: _blank(first, count) for column, first in firsts.items()}
    for row, sample in enumerate(samples):
        reading = query.read(sample)
        for (subject, field), values in series.items():
            if (value := reading.get(subject, {}).get(field)) is not None:
                if values.ndim > 1 and value.shape != values.shape[1:]:
                    raise _resized(subject, sample)
                values[row] = value
    return series


def _blank(first: Any, count: int) -> NDArray[Any]:
    if isinstance(first, str):
        return np.full(count, "", object)
    if not isinstance(first, np.ndarray):
        return np.full(count, np.nan)
    if first.dtype.kind in "biu":  # Only a float can be NaN.
        first = first.astype(np.result_type(first.dtype, np.float32))
    if not first.size:
        return np.empty((count, *first.shape))
    with tempfile.TemporaryFile() as file:  # An hour of point clouds does not fit in memory.
        try:
            os.posix_fallocate(file.fileno(), 0, count * first.nbytes)
            values = np.memmap(file, first.dtype, "r+", shape=(count, *first.shape))
        except OSError as error:
            size = f"{count * first.nbytes / 2**20:.0f} MiB"
            raise DiskError(f"cannot keep a series of {size} in TMPDIR: {error.strerror}") from None
    values[:] = np.nan
    return values


def write_npz(query: Query, series: Mapping[Column, NDArray[Any]], file: BinaryIO) -> None:
    span = slice(query.indices.start, query.indices.stop)
    arrays: dict[str, Any] = {
        "times": query.recording.times[span],
        "wall_times": query.recording.wall_times[span],
    }
    for label, (column, first) in labelled(query).items():
        arrays[label] = series[column].astype(str) if isinstance(first, str) else series[column]
    np.savez_compressed(file, **arrays)
