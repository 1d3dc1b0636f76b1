"""Objects' values over time, for plots and CSV files: the latest of a run, or all of a replay."""

import math
import time
from array import array
from collections.abc import Generator
from pathlib import Path

import numpy as np

from roqsim.outputs.file_kinds import NEW
from roqsim.outputs.files import write_bytes
from roqsim.recording.format.files import csv_cell
from roqsim.viewer.notices import Notices
from roqsim.viewer.scene.objects import Item, Key, SceneView
from roqsim.viewer.sources.replay import Playback
from roqsim.viewer.sources.source import Source

SAMPLES = 600
# Wall seconds of each frame that may go into reading a replay.
_BUDGET = 0.03


def channels(scene: SceneView, item: Item) -> dict[str, float]:
    (linear, angular), joints = scene.twist(item), scene.joints(item)
    if not scene.knows_twist(item):
        linear = angular = math.nan, math.nan, math.nan
    values = {"speed.linear": math.hypot(*linear), "speed.angular": math.hypot(*angular)}
    for name, vector in (("pos", scene.pose(item).position), ("vel", linear)):
        values |= {f"{name}.{axis}": value for axis, value in zip("xyz", vector, strict=True)}
    values["contacts"] = float((scene.contacts().items == item.index).any(axis=1).sum())
    if joints:
        values["speed.generalized"] = math.hypot(*(v for joint in joints for v in joint.velocity))
    for joint in joints:
        if len(joint.position) == 1:
            values[f"joint.{joint.name}.q"] = joint.position[0]
            values[f"joint.{joint.name}.qd"] = joint.velocity[0]
    return values


class Trace:
    """Samples of one object. A column has NaN where its value was not known."""

    def __init__(self) -> None:
        self.times = array("d")
        self.columns: dict[str, array[float]] = {}

    def append(self, sim_time: float, row: dict[str, float]) -> None:
        for name in row:
            if name not in self.columns:
                self.columns[name] = array("d", [math.nan]) * len(self.times)
        self.times.append(sim_time)
        for name, column in self.columns.items():
            column.append(row.get(name, math.nan))

    def follow(self, sim_time: float, row: dict[str, float]) -> None:
        """Append a sample, keeping the latest SAMPLES. After a reset, drop those with later times."""
        while self.times and self.times[-1] >= sim_time:
            self._drop(-1)
        self.append(sim_time, row)
        if len(self.times) > SAMPLES:
            self._drop(0)

    def _drop(self, index: int) -> None:
        for column in (self.times, *self.columns.values()):
            column.pop(index)

    def line(self, channel: str) -> tuple[list[float], list[float]]:
        """Times and values for a plot. A NaN breaks the line where time goes back.

        A long trace is thinned to the lowest and highest value of each interval.
        """
        times, values = np.array(self.times), np.array(self.columns[channel])
        back = np.flatnonzero(np.diff(times) < 0) + 1
        times, values = np.insert(times, back, times[back]), np.insert(values, back, math.nan)
        if len(times) > 2 * SAMPLES:
            width = -(-len(times) // SAMPLES)
            stretches = np.pad(values, (0, -len(values) % width), "edge").reshape(-1, width)
            starts = width * np.arange(len(stretches))
            extremes = starts + stretches.argmin(axis=1), starts + stretches.argmax(axis=1)
            kept = np.unique(np.concatenate((*extremes, [0, len(times) - 1])))
            times, values = times[kept], values[kept]
        return times.tolist(), values.tolist()

    def write_csv(self, path: Path) -> None:
        lines = [",".join(map(csv_cell, ["time", *self.columns]))]
        rows = zip(self.times, *self.columns.values(), strict=True)
        lines += (",".join("" if v != v else f"{v:.9g}" for v in row) for row in rows)
        write_bytes(path, "".join(f"{line}\n" for line in lines).encode(), NEW)


class WholeTrace(Trace):
    """Every frame of a replay, read in instalments. `share` is the fraction read so far."""

    def __init__(self, replay: Playback, key: Key) -> None:
        super().__init__()
        self.share = 0.0
        self._frames = len(replay.timeline.times)
        self._key, self._read = key, 0
        self._scenes: Generator[SceneView, None, None] = replay.scenes()

    def read(self, deadline: float) -> None:
        """Raises RoqsimError at a damaged frame, which ends the trace."""
        self.share = 1.0
        for scene in self._scenes:
            self._read += 1
            if not (self.times and self.times[-1] == scene.sim_time):
                item = scene.objects.by_key.get(self._key)
                self.append(scene.sim_time, channels(scene, item) if item else {})
            if time.monotonic() > deadline:
                self.share = min(self._read / self._frames, 0.999)
                return


class Signals:
    """`traces` has the selected and the pinned objects. A replay is read only while `shown` is set."""

    def __init__(self, source: Source, notices: Notices) -> None:
        self.plotted = ["speed.linear", "speed.angular"]
        self.pinned: set[Key] = set()
        self.traces: dict[Key, Trace] = {}
        self.shown = False
        self._replay = source if isinstance(source, Playback) else None
        self._notices = notices
        self._exports: list[tuple[Trace, Path]] = []

    def toggle(self, channel: str) -> None:
        if channel in self.plotted:
            self.plotted.remove(channel)
        else:
            self.plotted.append(channel)

    def sample(self, scene: SceneView, selected: Item | None) -> None:
        if not self._replay:
            self.pinned &= scene.objects.by_key.keys()
        keys = [*([selected.key] if selected else []), *sorted(self.pinned)]
        self.traces = {key: self.traces.get(key) or self._new(key) for key in keys}
        for key, trace in () if self._replay else self.traces.items():
            trace.follow(scene.sim_time, channels(scene, scene.objects.by_key[key]))

    def _new(self, key: Key) -> Trace:
        return WholeTrace(self._replay, key) if self._replay else Trace()

    def export(self, key: Key, path: Path) -> None:
        """Write the trace to `path` as soon as it is complete."""
        self._exports.append((self.traces[key], path))
        self.update()

    def update(self, budget: float = _BUDGET) -> None:
        wanted = [trace for trace, _ in self._exports]
        wanted += self.traces.values() if self.shown else ()
        deadline, self.shown = time.monotonic() + budget, False
        for trace in wanted:
            if isinstance(trace, WholeTrace) and trace.share < 1:
                self._notices.attempt(trace.read, deadline)
        exports, self._exports = self._exports, []
        for trace, path in exports:
            if isinstance(trace, WholeTrace) and trace.share < 1:
                self._exports.append((trace, path))
            else:
                self._notices.attempt(self._write, trace, path)

    def _write(self, trace: Trace, path: Path) -> None:
        trace.write_csv(path)
        self._notices.say(f"wrote {path}")

    def close(self) -> None:
        """Finish the exports, while the source is still open."""
        self.shown = False
        self.update(math.inf)
