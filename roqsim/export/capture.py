"""A run's motion for a browser: `capture.json`, with its arrays in `capture.bin`."""

import copy
import itertools
import json
import os
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any, BinaryIO

import mujoco
import numpy as np
from numpy.typing import NDArray

from roqsim.export.solids import body_name, joint_name
from roqsim.outputs.file_kinds import Kind, starting
from roqsim.outputs.files import replacing
from roqsim.physics.state import State
from roqsim.recording import Recording, Sample
from roqsim.version import __version__

# A body whose position (m) and quaternion change by less than this is at rest.
_STILL = 1e-5
_BATCH = 256
_UNITS = {int(mujoco.mjtJoint.mjJNT_HINGE): "rad", int(mujoco.mjtJoint.mjJNT_SLIDE): "m"}
_CAPTURE = starting("run capture", rb'\{"format": "robovast.run_capture".*"producer": "roqsim[ "]')
_ARRAYS = Kind("part of a run capture", lambda path: _CAPTURE.recognises(path.with_suffix(".json")))

Key = tuple[str, str, str]


class _Track:
    """One joint's or body's values. Those that change wait in `spool`, since a long run is too large."""

    def __init__(
        self, first: NDArray[np.float32], count: int, spool: IO[bytes], *, needed: bool
    ) -> None:
        self.needed = needed
        self.present: list[list[int]] = []
        self._first, self._count, self._spool = first.copy(), count, spool
        self._stretches: list[tuple[int, int, int]] = []

    def add(self, start: int, values: NDArray[np.float32]) -> None:
        end = start + len(values)
        if self.present and self.present[-1][1] == start:
            self.present[-1][1] = end
        else:
            self.present.append([start, end])
        if self.moved or np.abs(values - self._first).max() > _STILL:
            self._stretches.append((start, end, self._spool.tell()))
            self._spool.write(values.tobytes())

    @property
    def moved(self) -> bool:
        return bool(self._stretches)

    @property
    def always_present(self) -> bool:
        return self.present == [[0, self._count]]

    def filled(self) -> NDArray[np.float32]:
        """The values for every sample. While the joint or body is absent, its last value is repeated."""
        values = np.tile(self._first, (self._count, 1))
        for start, end, offset in self._stretches:
            self._spool.seek(offset)
            content = self._spool.read(values[start:end].nbytes)
            values[start:end] = np.frombuffer(content, np.float32).reshape(end - start, -1)
        for (_, gone), (back, _) in itertools.pairwise([*self.present, [self._count, 0]]):
            values[gone:back] = values[gone - 1]
        return values


def export_capture(
    recording: Recording, folder: str | os.PathLike[str], samples: Iterable[Sample] | None = None
) -> Path:
    """Returns the path of `capture.json`. Tracks have the names that `scene.json` uses.

    A caller that shows progress passes its own iterator over all samples as `samples`.
    """
    path = Path(folder, "capture.json")
    with replacing(path, _CAPTURE) as draft, replacing(path.with_suffix(".bin"), _ARRAYS) as arrays:
        with tempfile.TemporaryFile(dir=arrays.parent) as spool, arrays.open("wb") as file:
            tracks: dict[Key, _Track] = {}
            for key, needed, start, values in _series(
                recording.range() if samples is None else samples
            ):
                if key not in tracks:
                    tracks[key] = _Track(values[0], len(recording), spool, needed=needed)
                tracks[key].add(start, values)
            time = _append(file, recording.times[:, None], "f8")
            listed = list(_append_tracks(file, tracks))
        draft.write_text(json.dumps(_document(recording, time, listed)))
    return path


def _document(
    recording: Recording, time: dict[str, Any], tracks: list[dict[str, Any]]
) -> dict[str, Any]:
    times, meta, scene = recording.times, recording.meta, recording.first_scene
    overrides = meta.get("overrides") if scene.overrides is None else scene.overrides
    return {
        "format": "robovast.run_capture",
        "version": 1,
        "complete": not recording.partial,
        "frame": "world",
        "time": {"base": "sim", "t0": times[0], "t1": times[-1], **time},
        "producer": "roqsim",
        "producer_version": __version__,
        "world": scene.target or scene.world,
        "overrides": _nested(overrides) if isinstance(overrides, dict) else {},
        "packages": meta.get("packages"),
        "seed": scene.seed,
        "tracks": tracks,
    }


def _nested(dotted: dict[str, Any]) -> dict[str, Any]:
    """Overrides with dotted keys as nested mappings, the way a world file has them."""
    tree: dict[str, Any] = {}
    for path, value in copy.deepcopy(dotted).items():
        *parents, leaf = path.split(".")
        branch = tree
        while parents and isinstance(branch.setdefault(parents[0], {}), dict):
            branch = branch[parents.pop(0)]
        branch[".".join([*parents, leaf])] = value
    return tree


def _append_tracks(file: BinaryIO, tracks: dict[Key, _Track]) -> Iterator[dict[str, Any]]:
    for (kind, name, unit), track in tracks.items():
        if track.needed or track.moved or not track.always_present:
            entry = {"kind": kind, "name": name, "unit": unit} | _append(file, track.filled(), "f4")
            yield entry if track.always_present else entry | {"present": track.present}


def _append(file: BinaryIO, values: NDArray[Any], dtype: str) -> dict[str, Any]:
    place = {"width": values.shape[1], "samples": len(values), "dtype": dtype, "off": file.tell()}
    file.write(values.astype(f"<{dtype}").tobytes())
    return place


def _series(samples: Iterable[Sample]) -> Iterator[tuple[Key, bool, int, NDArray[np.float32]]]:
    """Yields pieces of tracks: the key, whether to keep it even at rest, the first index and values.

    A body gets no pose track if its parent and its joints already determine its pose.
    """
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
        hinged = np.isin(model.jnt_type, list(_UNITS))
        loose = {
            *model.jnt_bodyid[~hinged].tolist(),
            *np.flatnonzero(model.body_mocapid >= 0).tolist(),
        }
        for joint, kind in enumerate(model.jnt_type.tolist()):
            if model.jnt_bodyid[joint] not in loose:
                key = "joint", joint_name(model, joint), _UNITS[kind]
                yield key, True, indices[0], qpos[:, model.jnt_qposadr[joint], None]
        for body in range(1, model.nbody):
            # A fixed root is where the scene has it, unless it was spawned or moved.
            if body in loose or not (model.body_parentid[body] or model.body_jntnum[body]):
                declared = np.concatenate((model.body_pos[body], model.body_quat[body]))
                elsewhere = np.abs(poses[0, body] - declared).max() > _STILL
                needed = bool(model.body_jntnum[body] or elsewhere)
                yield ("pose", body_name(model, body), "m"), needed, indices[0], poses[:, body]
