"""The recent past of the selected and the pinned objects, for plots and CSV files."""

import math
from collections import deque
from pathlib import Path

import numpy as np

from roqsim.file_kinds import NEW
from roqsim.files import write_bytes
from roqsim.recording.files import csv_cell
from roqsim.viewer.cast import Item, Key, Sight

SAMPLES = 600


def channels(sight: Sight, item: Item) -> dict[str, float]:
    (linear, angular), joints = sight.twist(item), sight.joints(item)
    values = {"speed.linear": math.hypot(*linear), "speed.angular": math.hypot(*angular)}
    for name, vector in (("pos", sight.pose(item).position), ("vel", linear)):
        values |= {f"{name}.{axis}": value for axis, value in zip("xyz", vector, strict=True)}
    values["contacts"] = float((sight.contacts().items == item.index).any(axis=1).sum())
    if joints:
        values["speed.generalized"] = math.hypot(*(v for joint in joints for v in joint.velocity))
    for joint in joints:
        if len(joint.position) == 1:
            values[f"joint.{joint.name}.q"] = joint.position[0]
            values[f"joint.{joint.name}.qd"] = joint.velocity[0]
    return values


class Trace:
    def __init__(self) -> None:
        self.times: deque[float] = deque(maxlen=SAMPLES)
        self.rows: deque[dict[str, float]] = deque(maxlen=SAMPLES)

    def add(self, time: float, row: dict[str, float]) -> None:
        """A reset or a seek takes back the samples that now lie ahead."""
        while self.times and self.times[-1] >= time:
            self.times.pop()
            self.rows.pop()
        self.times.append(time)
        self.rows.append(row)

    def series(self, channel: str) -> list[float]:
        """NaN where it was not known."""
        return [row.get(channel, math.nan) for row in self.rows]

    def write_csv(self, path: Path) -> None:
        names = list(dict.fromkeys(name for row in self.rows for name in row))
        table = np.array([self.times, *map(self.series, names)]).T
        lines = [",".join(map(csv_cell, ["time", *names]))]
        lines += (",".join("" if v != v else f"{v:.9g}" for v in row) for row in table.tolist())
        write_bytes(path, "".join(f"{line}\n" for line in lines).encode(), NEW)


class Signals:
    def __init__(self) -> None:
        self.plotted = ["speed.linear", "speed.angular"]
        self.pinned: set[Key] = set()
        self.traces: dict[Key, Trace] = {}

    def toggle(self, channel: str) -> None:
        if channel in self.plotted:
            self.plotted.remove(channel)
        else:
            self.plotted.append(channel)

    def sample(self, sight: Sight, selected: Item | None) -> None:
        self.pinned &= sight.cast.by_key.keys()
        keys = [*([selected.key] if selected else []), *sorted(self.pinned)]
        self.traces = {key: self.traces.get(key) or Trace() for key in keys}
        for key, trace in self.traces.items():
            trace.add(sight.sim_time, channels(sight, sight.cast.by_key[key]))
