"""Writes frames as text: a scene in JSON, poses in CSV, and a dump of every field."""

import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from roqsim.outputs.file_kinds import json_document, starting
from roqsim.outputs.files import Log, write_bytes
from roqsim.recording.format.files import csv_cell
from roqsim.stream.mirror.mirror_model import link_of
from roqsim.stream.protocol.appearance import as_color
from roqsim.stream.protocol.frame import Floats, Frame, Part, SceneObject, Sensor

_FORMAT = "roqsim_ros_bridge.stream_scene"
COLUMNS = b"time,tag,name,body,x,y,z,qw,qx,qy,qz\n"
SCENE, TRAJECTORY = json_document("scene", _FORMAT), starting("trajectory", COLUMNS)


def export_scene(frame: Frame, unresolved: Sequence[str], path: Path) -> None:
    document = {
        "format": _FORMAT,
        "format_version": 1,
        "time": frame.time,
        "objects": [_object(item, frame.poses_of(item)) for item in frame.objects],
        "unresolved_meshes": list(unresolved),
    }
    write_bytes(path, json.dumps(document, indent=1).encode() + b"\n", SCENE)


def _numbers(values: Any) -> list[float]:
    """The values with the fewest digits that single precision needs."""
    return [float(str(value)) for value in np.array(values, np.float32)]


def _placed(row: Any) -> dict[str, Any]:
    return {"position": _numbers(row[:3]), "orientation_wxyz": _numbers(row[3:])}


def _object(item: SceneObject, poses: Floats) -> dict[str, Any]:
    entry: dict[str, Any] = {"tag": item.tag, "name": item.name, "type": item.kind.name.lower()}
    if many := item.instances:
        rows = [{"size": _numbers(row[1:4]), **_placed(row[4:])} for row in many.rows]
        return entry | {"shape": many.shape.name.lower(), "instances": rows}
    parts = [_part(part) | _placed(row) for part, row in zip(item.parts, poses, strict=True)]
    return entry | {"parts": parts, "sensors": list(map(_sensor, item.sensors))}


def _part(part: Part) -> dict[str, Any]:
    entry: dict[str, Any] = {
        "shape": part.shape.name.lower(),
        "role": part.mask.name.lower(),
        "body": part.body,
        "size": _numbers(part.size[:3]),
        "rgba": as_color(part.appearance),
    }
    if mesh := part.mesh:
        counts = {"vertices": len(mesh.vertices), "triangles": len(mesh.triangles)}
        entry["mesh"] = {"file": mesh.file} if mesh.file else counts
    if grid := part.grid:
        samples = grid.heights.shape[::-1]
        entry["grid"] = {"centre": grid.centre, "extent": grid.extent, "samples": samples}
    return entry


def _sensor(sensor: Sensor) -> dict[str, Any]:
    entry = {"name": sensor.name, "type": sensor.kind.name.lower(), "manual": sensor.manual}
    return entry | _placed(np.hstack(sensor.pose)) | (sensor.spec._asdict() if sensor.spec else {})


def csv_row(time: float, tag: int, name: str, body: int, pose: Sequence[float]) -> str:
    numbers = ",".join(f"{value:.7g}" for value in pose)
    return f"{time:.9g},{tag},{csv_cell(name)},{body},{numbers}\n"


class Trajectory:
    """A CSV file with a row for each body in each frame whose time or poses changed.

    The protocol has no body frames, so a body's pose is that of its first part.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._last: Frame | None = None
        self._file = Log(Path(path))
        self._file.write(COLUMNS)

    def add(self, frame: Frame) -> None:
        last, self._last = self._last, frame
        if last and last.time == frame.time and np.array_equal(last.poses, frame.poses):
            return
        rows, lines = frame.poses.tolist(), []
        for item in frame.objects:
            firsts: dict[int, int] = {}
            for row, part in enumerate(item.parts, frame.first_rows[item.tag]):
                firsts.setdefault(link_of(item, part), row)
            for body, row in sorted(firsts.items()):
                lines.append(csv_row(frame.time or 0.0, item.tag, item.name, body, rows[row]))
        self._file.write("".join(lines).encode())

    def close(self) -> None:
        self._file.close()


def print_field(offset: int, name: str, value: object) -> None:
    """A Trace that writes a line for each field, and a blank one before each frame."""
    if isinstance(value, np.ndarray) and value.dtype.names:
        for field in value.dtype.names:
            print_field(offset, f"{name} {field}", value[field])
        return
    if isinstance(value, np.ndarray):
        more = " ..." if value.size > 12 else ""
        shown = f"{value.shape} {value.ravel()[:12].tolist()}{more}"
    else:
        shown = repr(value)
    sys.stdout.write(f"{'' if offset else os.linesep}{offset:>8}  {name:<24}{shown}\n")
