"""A summary of a recording. Making it reads and rebuilds the whole episode, which finds any damage."""

from typing import Any

import numpy as np

from roqsim.core.endpoints import ImageOutput
from roqsim.recording.analysis.sensors import sensor_ports
from roqsim.recording.read.reader import Recording

_KINDS = {"bodies": "body", "sites": "site", "joints": "joint", "actuators": "actuator"}


def summary(recording: Recording) -> dict[str, Any]:
    for _ in recording.blocks():
        pass
    meta, samples = recording.meta, recording.store.samples
    episodes = np.split(samples["t"], np.flatnonzero(np.diff(samples["episode"])) + 1)
    return {
        "file": str(recording.path),
        "format_version": meta["format_version"],
        "partial": recording.partial,
        "flaws": list(recording.flaws),
        "world": recording.first_scene.world,
        "seed": recording.first_scene.seed,
        **{key: meta.get(key) for key in ("overrides", "packages", "wall_start_epoch")},
        "fps": float(recording.fps),
        "real_time_factor": recording.real_time_factor,
        "episode": recording.episode,
        "samples": len(recording),
        "from": recording.times[0],
        "to": recording.times[-1],
        "episodes": [{"samples": len(t), "from": t[0], "to": t[-1]} for t in episodes],
        **_inventory(recording),
    }


def _inventory(recording: Recording) -> dict[str, Any]:
    """Everything that is there at any time. A change has the time of the first sample that shows it."""
    names: dict[str, dict[str, None]] = {plural: {} for plural in _KINDS}
    tables: dict[str, dict[str, Any]] = {
        key: {} for key in ("entities", "sensors", "cameras", "refused", "actuator_table")
    }
    changes, before = [], None
    for sample in recording.generation_starts():
        rebuilt, scene = sample.rebuilt, sample.rebuilt.scene
        for plural, kind in _KINDS.items():
            names[plural] |= dict.fromkeys(scene.names.all(kind))
        for piece in rebuilt.pieces:
            if entity := piece.entity:
                tables["entities"][entity.name] = {"kind": entity.kind, "model": entity.model_name}
            if piece.document.actuators:
                tables["actuator_table"][entity.name if entity else "world"] = (
                    piece.document.actuators
                )
        for port in sensor_ports(rebuilt):
            if isinstance(port.endpoint, ImageOutput):
                tables["cameras"][port.component] = None
            else:
                tables["sensors"][port.key] = port.endpoint.kind.__name__
        tables["refused"] |= rebuilt.refused
        if before is not None:
            changes.append(
                {
                    "sim_time": sample.sim_time,
                    "spawned": [n for n, tag in scene.tags.items() if before.get(n) != tag],
                    "deleted": [n for n, tag in before.items() if scene.tags.get(n) != tag],
                    "overridden": list(rebuilt.document.patches),
                }
            )
        before = scene.tags
    listed = {plural: list(found) for plural, found in names.items()}
    return tables | listed | {"cameras": list(tables["cameras"]), "changes": changes}
