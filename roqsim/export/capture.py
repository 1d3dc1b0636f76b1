"""A run's motion for a browser: `capture.json`, with its arrays in `capture.bin`."""

import itertools
import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import mujoco
import numpy as np
from numpy.typing import NDArray

from roqsim import __version__
from roqsim.core.state import State
from roqsim.files import replacing, write_bytes
from roqsim.recording import Recording, Sample

# Metres, or a quaternion's components: less than this is a body at rest.
_STILL = 1e-5
_BATCH = 256
_UNITS = {int(mujoco.mjtJoint.mjJNT_HINGE): "rad", int(mujoco.mjtJoint.mjJNT_SLIDE): "m"}

Key = tuple[str, str, str]


class _Track:
    """It takes no memory until it changes. While its owner is absent, it holds its nearest value."""

    def __init__(self, first: NDArray[np.float32], count: int) -> None:
        self.first, self.count = first.copy(), count
        self.values: NDArray[np.float32] | None = None
        self.present: list[list[int]] = []

    def add(self, start: int, values: NDArray[np.float32]) -> None:
        end = start + len(values)
        if self.present and self.present[-1][1] == start:
            self.present[-1][1] = end
        else:
            self.present.append([start, end])
        if self.values is None and np.abs(values - self.first).max() > _STILL:
            self.values = np.tile(self.first, (self.count, 1))
        if self.values is not None:
            self.values[start:end] = values

    @property
    def always_present(self) -> bool:
        return self.present == [[0, self.count]]

    def filled(self) -> NDArray[np.float32]:
        if self.values is None:
            return np.tile(self.first, (self.count, 1))
        for (_, gone), (back, _) in itertools.pairwise([*self.present, [self.count, 0]]):
            self.values[gone:back] = self.values[gone - 1]
        return self.values


def export_capture(
    recording: Recording, folder: str | os.PathLike[str], samples: Iterable[Sample] | None = None
) -> Path:
    """Returns the path of `capture.json`. Tracks have the names that `scene.json` uses.

    `samples` stands for all of the recording's, for a caller that shows progress.
    """
    tracks: dict[Key, _Track] = {}
    for key, start, values in _series(recording.range() if samples is None else samples):
        if key not in tracks:
            tracks[key] = _Track(values[0], len(recording))
        tracks[key].add(start, values)
    times, meta, folder = recording.times, recording.meta, Path(folder)
    with replacing(folder / "capture.bin") as draft, draft.open("wb") as file:
        time = _append(file, times[:, None], "f8")
        listed = [
            {"kind": kind, "name": name, "unit": unit, **_append(file, track.filled(), "f4")}
            | ({} if track.always_present else {"present": track.present})
            for (kind, name, unit), track in tracks.items()
            if kind == "joint" or track.values is not None or not track.always_present
        ]
    capture = {
        "format": "robovast.run_capture",
        "version": 1,
        "complete": not recording.partial,
        "frame": "world",
        "time": {"base": "sim", "t0": times[0], "t1": times[-1], **time},
        "producer": f"roqsim {__version__}",
        "world": recording.opening.world,
        "overrides": meta.get("overrides"),
        "packages": meta.get("packages"),
        "seed": recording.opening.seed,
        "tracks": listed,
    }
    write_bytes(folder / "capture.json", json.dumps(capture).encode())
    return folder / "capture.json"


def _append(file: BinaryIO, values: NDArray[Any], dtype: str) -> dict[str, Any]:
    place = {"width": values.shape[1], "samples": len(values), "dtype": dtype, "off": file.tell()}
    file.write(values.astype(f"<{dtype}").tobytes())
    return place


def _series(samples: Iterable[Sample]) -> Iterator[tuple[Key, int, NDArray[np.float32]]]:
    """Stretches of each joint's position and each body's pose, with the index that they start at."""
    state: State | None = None
    for (model, _), batch in itertools.groupby(samples, lambda s: (s.model, s.index // _BATCH)):
        indices, positions, frames = [], [], []
        for sample in batch:
            state = sample.restore(state)
            state.update_poses()
            indices.append(sample.index)
            positions.append(state.data.qpos.copy())
            frames.append(np.hstack((state.data.xpos, state.data.xquat)))
        qpos, poses = np.array(positions, np.float32), np.array(frames, np.float32)
        for joint, kind in enumerate(model.jnt_type.tolist()):
            if kind in _UNITS:
                key = "joint", model.joint(joint).name or f"joint_{joint}", _UNITS[kind]
                yield key, indices[0], qpos[:, model.jnt_qposadr[joint], None]
        for body in range(1, model.nbody):
            yield ("pose", model.body(body).name or f"body_{body}", "m"), indices[0], poses[:, body]
