"""What a navigation stack published, as JSON among a recording's messages."""

import base64
import math
import zlib
from typing import Any, Literal, NamedTuple

import numpy as np

from roqsim.render.costmap_picture import Grid, Points

Topic = Literal["global", "local", "plan", "estimate"]

PREFIX = "navigation:"
MAX_CELLS = 2**27
_MAX_POINTS = 2**22
_MILLIMETRES = 1000


class Plan(NamedTuple):
    frame: str
    points: Points


class Estimate(NamedTuple):
    """Where a localiser put its robot in the map, at the simulated second `time`."""

    time: float
    x: float
    y: float
    yaw: float


Published = Grid | Plan | Estimate


def key_of(topic: Topic, robot: str) -> str:
    return f"{PREFIX}{topic}:{robot}"


def encode(value: Published, previous: Published | None) -> dict[str, Any] | None:
    """None if `value` adds nothing to the `previous` one of its topic."""
    if isinstance(value, Estimate):
        return value._asdict()
    if isinstance(value, Plan):
        if (
            isinstance(previous, Plan)
            and previous.frame == value.frame
            and np.array_equal(previous.points, value.points)
        ):
            return None
        rounded = np.rint(value.points.T * _MILLIMETRES).astype(np.int64)
        steps = np.diff(rounded, prepend=0).astype("<i4")
        return {"frame": value.frame, "steps": _packed(steps.tobytes())}
    if isinstance(previous, Grid) and _layout(previous) == _layout(value):
        changes = value.cells ^ previous.cells
        if not len(rows := np.flatnonzero(changes.any(axis=1))):
            return None
        return {"row": int(rows[0]), "xor": _packed(changes[rows[0] : rows[-1] + 1].tobytes())}
    return _layout(value) | {"cells": _packed(value.cells.tobytes())}


def _layout(grid: Grid) -> dict[str, Any]:
    frame, origin, resolution, cells = grid
    return {"frame": frame, "origin": origin, "resolution": resolution, "shape": cells.shape}


def is_whole_grid(message: Any) -> bool:
    return "cells" in message


def decode_grid(message: Any, previous: Grid | None) -> Grid:
    """Like the other decoders, this raises ValueError, TypeError or LookupError for a damaged one."""
    if is_whole_grid(message):
        rows, columns = message["shape"]
        x, y, yaw, resolution = _finite(*message["origin"], message["resolution"])
        if min(rows, columns, resolution) <= 0:
            raise ValueError("a costmap has no size")
        cells = np.frombuffer(_unpacked(message["cells"], MAX_CELLS), np.int8)
        return Grid(str(message["frame"]), (x, y, yaw), resolution, cells.reshape(rows, columns))
    if previous is None:
        raise ValueError("a change comes before its costmap")
    cells, row = previous.cells.copy(), message["row"]
    changes = np.frombuffer(_unpacked(message["xor"], cells.size), np.int8)
    cells[row:].reshape(-1)[: len(changes)] ^= changes
    return previous._replace(cells=cells)


def decode_plan(message: Any) -> Plan:
    steps = np.frombuffer(_unpacked(message["steps"], 8 * _MAX_POINTS), "<i4").reshape(2, -1)
    return Plan(str(message["frame"]), steps.cumsum(axis=1).T / _MILLIMETRES)


def decode_estimate(message: Any) -> Estimate:
    return Estimate(*_finite(*(message[name] for name in Estimate._fields)))


def _finite(*numbers: float) -> list[float]:
    if not all(map(math.isfinite, numbers)):
        raise ValueError("a number is not finite")
    return list(map(float, numbers))


def _packed(content: bytes) -> str:
    return base64.b64encode(zlib.compress(content)).decode()


def _unpacked(text: str, most: int) -> bytes:
    inflater = zlib.decompressobj()
    try:
        content = inflater.decompress(base64.b64decode(text), most + 1)
    except zlib.error as error:
        raise ValueError(error) from None
    if not inflater.eof:
        raise ValueError("its data is cut off or too long")
    return content
