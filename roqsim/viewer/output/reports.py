"""Writes the scene as JSON, and every object's trajectory as CSV."""

import json
from pathlib import Path
from typing import Any

from roqsim.export import solids
from roqsim.outputs.file_kinds import json_document
from roqsim.outputs.files import Log, write_bytes
from roqsim.stream.client.reports import COLUMNS, csv_row
from roqsim.viewer.scene.objects import Item, SceneView

_FORMAT = "roqsim_ros_bridge.viewer_scene"
SCENE = json_document("scene", _FORMAT)


def shapes(scene: SceneView, item: Item) -> list[dict[str, Any]]:
    """The geoms of `item`. Each `size` is in MuJoCo's terms: radii and half lengths in metres."""
    model = scene.state.model
    return [
        {
            "type": solids.type_name(model, geom),
            "size": model.geom_size[geom].tolist(),
            "color": [round(part, 4) for part in solids.color(model, geom)],
        }
        for geom in item.geoms.tolist()
    ]


def write_scene(scene: SceneView, path: Path) -> None:
    objects = [
        {
            "name": item.name,
            "tag": item.tag,
            "type": item.kind,
            **scene.pose(item)._asdict(),
            "shapes": shapes(scene, item),
            "sensors": [{"name": sensor.name, "kind": sensor.kind} for sensor in item.sensors],
        }
        for item in scene.objects.items
    ]
    document = {
        "format": _FORMAT,
        "format_version": 1,
        "world": scene.objects.world,
        "time": scene.sim_time,
        "objects": objects,
        "assets": [{"file": file, "found": found} for file, found in scene.objects.assets.items()],
    }
    write_bytes(path, json.dumps(document, indent=1).encode(), SCENE)


class Trajectory:
    """A CSV file with a row for each body whenever the time changes. Raises InputError."""

    def __init__(self, path: Path) -> None:
        self._time: float | None = None
        self._file = Log(path)
        self._file.write(COLUMNS)

    def add(self, scene: SceneView) -> None:
        if scene.sim_time == self._time:
            return
        self._time, lines = scene.sim_time, []
        for item in scene.objects.items:
            for link in range(len(item.links)):
                position, turn = scene.state.body_pose(item.root + link)
                lines.append(csv_row(scene.sim_time, item.tag, item.name, link, position + turn))
        self._file.write("".join(lines).encode())

    def close(self) -> None:
        self._file.close()
