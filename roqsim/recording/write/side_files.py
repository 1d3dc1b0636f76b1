"""The plain files beside a recording, which another process can follow while it grows."""

import bisect
import json
import logging
import math
import os
from collections.abc import Sequence
from pathlib import Path

import mujoco
import numpy as np

from roqsim.core.scene import Scene
from roqsim.geometry import POSE_COLUMNS
from roqsim.outputs.files import write_all
from roqsim.physics.state import Frame, State
from roqsim.recording.format.files import CLOCK_HEADER, POSE_HEADER, csv_cell
from roqsim.world.loader import World

# Wall seconds. Samples that come faster say nothing new about the clocks.
_CLOCK_SPACING = 0.03

_log = logging.getLogger("roqsim")


def pose_values(state: State, frame: Frame) -> tuple[float, ...]:
    """The POSE_COLUMNS of a frame, in the world."""
    (position, (w, x, y, z)), (linear, angular) = state.pose(frame), state.twist(frame)
    return *position, x, y, z, w, *linear, *angular


class _Rows:
    """A new file. Each write goes straight to the system, so it survives a kill."""

    def __init__(self, path: Path, header: str) -> None:
        self.path = path
        self._header = header + "\n"
        self._file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)

    def begin(self) -> None:
        self._write(self._header)

    def _write(self, text: str) -> None:
        write_all(self._file, text.encode())

    def close(self) -> None:
        os.close(self._file)


class ClockMap(_Rows):
    """Unix time against simulated time. Each episode's first and last sample always has a row."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, CLOCK_HEADER)
        self._due = -math.inf
        self._skipped: tuple[list[float], list[float]] | None = None

    def add(self, walls: Sequence[float], times: Sequence[float]) -> None:
        rows, index = [], 0
        self._skipped = [walls[-1]], [times[-1]]
        while (index := bisect.bisect_left(walls, self._due, index)) < len(walls):
            rows.append(f"{walls[index]:.6f},{times[index]!r}\n")
            self._due = walls[index] + _CLOCK_SPACING
            if index == len(walls) - 1:
                self._skipped = None
        self._write("".join(rows))

    def end_episode(self) -> None:
        self._due = -math.inf
        if self._skipped:
            self.add(*self._skipped)
            self._due = -math.inf


class PoseSeries(_Rows):
    """A row for each named body at each sample, and the list of entities."""

    def __init__(self, path: Path, entity_list: Path) -> None:
        super().__init__(path, POSE_HEADER)
        self.entity_list = entity_list
        self._entities: dict[str, dict[str, object]] = {}
        self._unnamed = 0

    def follow(self, world: World, scene: Scene) -> None:
        model, named = scene.model, scene.names.all("body")
        self._bodies = [(csv_cell(name), Frame(body)) for name, body in named.items() if body]
        unnamed = np.setdiff1d(np.arange(model.nbody), list(named.values()))
        if len(unnamed) > self._unnamed:
            self._unnamed = len(unnamed)
            parents = {_named_ancestor(model, body) for body in unnamed}
            _log.info(
                "%s has no rows for %d unnamed bodies, below %s",
                *(self.path.name, len(unnamed), ", ".join(sorted(parents))),
            )
        self._write_entity_list(world, scene)

    def _write_entity_list(self, world: World, scene: Scene) -> None:
        """An entity that was deleted stays in it, as not present."""
        entities = {name: entry | {"present": False} for name, entry in self._entities.items()}
        for name, entity in {**world.absent, **scene.entities}.items():
            body = f"{name}/{entity.spec.worldbody.first_body().name}"
            present = name in scene.entities
            entities[name] = {"name": name, "kind": entity.kind, "body": body, "present": present}
        if entities != self._entities or not self.entity_list.exists():
            self._entities = entities
            draft = self.entity_list.with_name(f".{self.entity_list.name}.tmp")
            try:
                draft.write_text(json.dumps({"entities": list(entities.values())}) + "\n")
                draft.replace(self.entity_list)
            finally:
                draft.unlink(missing_ok=True)

    def add(self, wall: float, time: float, state: State) -> None:
        row = f"{time!r},{wall:.6f},%s" + ",%.9g" * len(POSE_COLUMNS) + "\n"
        self._write("".join(row % (name, *pose_values(state, at)) for name, at in self._bodies))


def _named_ancestor(model: mujoco.MjModel, body: int) -> str:
    while not model.body(body).name:
        body = model.body_parentid[body]
    return str(model.body(body).name)
