"""The report's maps and paths, packed so that thousands of runs fit into one page.

A line is a flat list of whole centimetres: its first x and y, and then the step to each further point.
"""

import base64
import gzip
import hashlib
import io
import itertools
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from scenario_execution_roqsim.campaign.tracks import PLAN_FILE, TRACKS_FILE

RUNS_IN_BLOCK = 50  # The page unpacks one block to show a run.
MOST_BYTES = 40_000_000
_MOST_POINTS = 500
_MOST_EVENTS = 200

_Outline = tuple[tuple[float, ...], ...]


class Drawn(NamedTuple):
    """A run's index among the drawings, that of its world, and where its first robot ended."""

    number: int
    world: int
    end: Sequence[float]


@dataclass
class _World:
    """`obstacles` are those of its first run. Some later runs lack the ones in `varying`."""

    number: int
    name: str
    obstacles: dict[_Outline, int]
    packed: str
    varying: set[int] = field(default_factory=set)


class Drawings:
    """Holds each floor plan once, and of a run's obstacles only those that differ from its world's."""

    def __init__(self) -> None:
        self._worlds: dict[tuple[str, bytes], _World] = {}
        self._blocks: list[str] = []
        self._open: list[dict[str, Any]] = []
        self._bytes = 0

    @property
    def is_full(self) -> bool:
        return self._bytes >= MOST_BYTES

    def add(self, folder: Path, world_name: str) -> Drawn | None:
        """None if the page is full, or if the run's tracks are missing or damaged."""
        if self.is_full:
            return None
        try:
            tracks = json.loads((folder / TRACKS_FILE).read_bytes())
            drawing = _drawing(tracks)
            outlines = dict.fromkeys(tuple(map(tuple, points)) for points in tracks["obstacles"])
            world = self._world(world_name, folder / PLAN_FILE, list(outlines))
            drawing["added"] = [_line(o) for o in outlines if o not in world.obstacles]
            ends = [path["points"][-1] for path in tracks["paths"] if path["kind"] == "robot"]
        except (OSError, ValueError, LookupError, TypeError, EOFError):
            return None
        drawing["absent"] = [index for o, index in world.obstacles.items() if o not in outlines]
        world.varying.update(drawing["absent"])
        number = len(self._blocks) * RUNS_IN_BLOCK + len(self._open)
        self._open.append(drawing)
        if len(self._open) == RUNS_IN_BLOCK:
            self._blocks.append(self._pack(self._open))
            self._open = []
        return Drawn(number, world.number, ends[0] if ends and np.isfinite(ends[0]).all() else ())

    def data(self) -> dict[str, Any]:
        worlds = [
            {"name": world.name, "packed": world.packed, "varying": sorted(world.varying)}
            for world in self._worlds.values()
        ]
        blocks = [*self._blocks, _packed(self._open)]
        return {"worlds": worlds, "blocks": blocks, "runsInBlock": RUNS_IN_BLOCK}

    def _world(self, name: str, plan_file: Path, outlines: Sequence[_Outline]) -> _World:
        # In 0.1.0 there was no such file, and the obstacles included the plan.
        plan = plan_file.read_bytes() if plan_file.exists() else b""
        if (key := (name, hashlib.sha256(plan).digest())) not in self._worlds:
            walls = _walls(plan) if plan else []
            packed = self._pack({"walls": walls, "obstacles": list(map(_line, outlines))})
            indices = {outline: index for index, outline in enumerate(outlines)}
            self._worlds[key] = _World(len(self._worlds), name, indices, packed)
        return self._worlds[key]

    def _pack(self, value: Any) -> str:
        self._bytes += len(packed := _packed(value))
        return packed


def _packed(value: Any) -> str:
    text = json.dumps(value, separators=(",", ":"))
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=4, mtime=0)).decode()


def _drawing(tracks: Mapping[str, Any]) -> dict[str, Any]:
    events = tracks.get("events", [])
    kept = [*events[: _MOST_EVENTS - 1], *events[_MOST_EVENTS - 1 :][-1:]]
    return {
        "paths": [[path["name"], path["kind"], _line(path["points"])] for path in tracks["paths"]],
        "plan": _line(tracks.get("plan") or []),
        "start": _finite(tracks.get("start")),
        "goal": _finite(tracks.get("goal")),
        "events": [
            [
                f"{event['time']:.1f}",
                event["kind"],
                event.get("text", ""),
                _finite(event.get("place")),
            ]
            for event in kept
        ],
        "moreEvents": len(events) - len(kept),
    }


def _finite(point: Sequence[float] | None) -> list[float] | None:
    return [round(value, 3) for value in point] if point and np.isfinite(point).all() else None


def _line(points: Sequence[Sequence[float]]) -> list[int]:
    if len(points) > _MOST_POINTS:
        points = [*points[:: len(points) // _MOST_POINTS + 1], points[-1]]
    array = np.fromiter(itertools.chain.from_iterable(points), float).reshape(len(points), 2)
    centimetres = np.rint(100 * array[(np.abs(array) < 1e9).all(axis=1)]).astype(np.int64)
    centimetres[1:] -= centimetres[:-1].copy()
    line: list[int] = centimetres.ravel().tolist()
    return line


def _walls(plan: bytes) -> list[list[int]]:
    """A row of NaN follows each outline. A map has thousands, so they are converted together."""
    corners = np.load(io.BytesIO(plan)).astype(np.float64)
    ends = np.flatnonzero(np.isnan(corners[:, 0])).tolist()
    centimetres = np.rint(100 * np.nan_to_num(corners)).astype(np.int64)
    steps = np.diff(centimetres, axis=0, prepend=0).ravel().tolist()
    return [steps[2 * start + 2 : 2 * end] for start, end in itertools.pairwise((-1, *ends))]
