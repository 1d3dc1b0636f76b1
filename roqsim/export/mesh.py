"""A model as one rigid mesh, in the frame of one of its bodies."""

import json
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import trimesh

from roqsim.description.model import unused
from roqsim.errors import InputError
from roqsim.export import mesh_files, solids
from roqsim.export.mesh_files import Part
from roqsim.export.solids import Selection
from roqsim.outputs.file_kinds import starting
from roqsim.outputs.files import Output, write_together

_PER_METRE = {"m": 1.0, "mm": 1000.0}
_SUMMARY = starting("mesh summary", rb'\{\s+"format_version": 1,\s+"out": "[^\n]+\s+"files": \[')
_MOST_TRIANGLES = 5_000_000


def export_mesh(
    selection: Selection,
    path: Path,
    *,
    file_format: str,
    frame: int,
    groups: Collection[int],
    units: str,
    weld: float,
    sidecar: Path | None = None,
) -> dict[str, Any]:
    """Write the geoms in `groups`, and return the summary. `weld` is metres; 0 merges nothing."""
    parts = list(_parts(selection, frame, groups, weld, _PER_METRE[units]))
    if not parts and weld and any(_parts(selection, frame, groups, 0.0, 1.0)):
        raise InputError(f"nothing is left after welding on a grid of {weld:g} m")
    if not parts:
        model = selection.model
        used = sorted(set(model.geom_group[np.isin(model.geom_bodyid, selection.bodies)].tolist()))
        raise InputError(
            f"nothing to export: no solid geom is in the groups {sorted(groups)}; "
            f"the selection uses {used}"
        )
    name = selection.name("body", frame)
    outputs = mesh_files.encode(parts, path, file_format, units, name)
    points = np.concatenate([part.vertices for part in parts])
    reports = [_report(part) for part in parts]
    summary = {
        "format_version": 1,
        "out": str(path),
        "files": [str(output.path) for output in outputs],
        "format": file_format,
        "units": units,
        "frame": name,
        "groups": sorted(groups),
        "weld": weld,
        "vertices": len(points),
        "triangles": sum(len(part.faces) for part in parts),
        "bounds": np.round([points.min(axis=0), points.max(axis=0)], 6).tolist(),
        "boundary_edges": sum(report["boundary_edges"] for report in reports),
        "non_manifold_edges": sum(report["non_manifold_edges"] for report in reports),
        "geoms": reports,
    }
    if sidecar:
        outputs.append(Output(sidecar, f"{json.dumps(summary, indent=2)}\n".encode(), _SUMMARY))
    write_together(outputs)
    return summary


def _parts(
    selection: Selection, frame: int, groups: Collection[int], weld: float, scale: float
) -> Iterator[Part]:
    model = selection.model
    names: set[str] = set()
    uses: Counter[str] = Counter()
    count = 0
    for geom in np.flatnonzero(np.isin(model.geom_bodyid, selection.bodies)).tolist():
        kind, body = solids.type_name(model, geom), int(model.geom_bodyid[geom])
        if kind == "plane" or model.geom_group[geom] not in groups:
            continue
        vertices, faces = solids.triangles(model, geom)
        if (count := count + len(faces)) > _MOST_TRIANGLES:
            raise InputError(
                f"the mesh is over the limit of {_MOST_TRIANGLES} triangles: "
                "choose a part with --prefix or --groups"
            )
        if weld:
            first, merged = trimesh.grouping.unique_rows(np.rint(vertices / weld).astype(np.int64))
            vertices, faces = vertices[first], merged[faces]
            faces = faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]
        if len(faces):
            pose = solids.rest_pose(model, body, frame) @ solids.offset(model, "geom", geom)
            link = selection.name("body", body)
            name = selection.name("geom", geom) if model.geom(geom).name else f"{link}_{kind}"
            uses[name] += 1  # Counting here keeps `unused` fast for a map's many walls.
            name = f"{name}_{uses[name]}" if uses[name] > 1 else name
            placed = (vertices @ pose.matrix.T + pose.position) * scale
            yield Part(unused(name, names), link, placed, faces, solids.color(model, geom))


def _report(part: Part) -> dict[str, Any]:
    """Count the open and shared edges. In a closed solid, every edge has exactly two triangles."""
    edges = np.sort(trimesh.geometry.faces_to_edges(part.faces), axis=1)
    _, uses = np.unique(edges[:, 0] * len(part.vertices) + edges[:, 1], return_counts=True)
    return {
        "name": part.name,
        "body": part.body,
        "triangles": len(part.faces),
        "boundary_edges": int((uses == 1).sum()),
        "non_manifold_edges": int((uses > 2).sum()),
    }
