"""What the report draws of a run: the floor plan, and where the moving entities went."""

import io
import json
import math
from collections.abc import Mapping
from pathlib import Path

import mujoco
import numpy as np
from numpy.typing import NDArray

from roqsim.core import shapes
from roqsim.core.simulation import Simulation
from roqsim.physics.state import State
from scenario_execution_roqsim.measuring.clearance import solid_geoms

TRACKS_FILE, PLAN_FILE = "tracks.json", "floor_plan.npy"

_RATE_HZ = 5
_MOST_POINTS = 400
_LEAST_MOVE = 0.02  # m
# Obstacles are what a small robot could hit: geoms that reach into these heights, m.
_LOW, _HIGH = 0.05, 0.5
_ANGLES = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_GAP = np.full((1, 2), np.nan)
_BOX = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1), _GAP[0]])


class Tracks:
    """The static scene's plan is kept apart from the fixed entities, since many runs share it."""

    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation
        state = simulation.state
        model = state.model
        solid = (model.geom_contype | model.geom_conaffinity) != 0
        entities = simulation.scene.entities
        walking = [simulation.scene.frame(n).body for n, e in entities.items() if e.kind == "human"]
        fixed = solid & (model.body_treeid[model.geom_bodyid] < 0)
        fixed &= ~np.isin(model.body_rootid[model.geom_bodyid], walking)
        roots = [simulation.scene.frame(name).body for name in simulation.scene.entities]
        of_entity = np.isin(model.body_rootid[model.geom_bodyid], roots)
        self._plan = _outlines(state, np.flatnonzero(fixed & ~of_entity))
        self._paths: dict[str, list[tuple[float, float]]] = {}
        self._kinds: dict[str, str] = {}
        self._of_entities = split_outlines(_outlines(state, np.flatnonzero(fixed & of_entity)))
        self._first = set(simulation.scene.entities)
        self._sample(state)
        simulation.every(_RATE_HZ, self._sample, "tracks")

    def finish(self) -> None:
        """Also draws the fixed things that were spawned during the run."""
        scene, state = self._simulation.scene, self._simulation.state
        self._sample(state)
        spawned = [
            n for n, e in scene.entities.items() if n not in self._first and e.motion == "static"
        ]
        for name in spawned:
            self._of_entities += split_outlines(
                _outlines(state, solid_geoms(state, scene.frame(name).body))
            )

    def _sample(self, state: State) -> None:
        scene = self._simulation.scene
        for name, entity in scene.entities.items():
            x, y, _ = state.body_pose(scene.frame(name).body).position
            path = self._paths.setdefault(name, [])
            self._kinds[name] = entity.kind
            if math.isfinite(x + y) and (
                not path or math.hypot(x - path[-1][0], y - path[-1][1]) > _LEAST_MOVE
            ):
                path.append((round(x, 2), round(y, 2)))

    def write(self, folder: Path, details: Mapping[str, object]) -> None:
        paths = [
            {
                "name": name,
                "kind": self._kinds[name],
                "points": [*path[:: len(path) // _MOST_POINTS + 1], path[-1]],
            }
            for name, path in self._paths.items()
            if len(path) > 1 or (path and self._kinds[name] != "prop")
        ]
        drawing = {"format_version": 1, "obstacles": self._of_entities, "paths": paths, **details}
        np.save(plan := io.BytesIO(), self._plan.astype(np.float32))
        (folder / PLAN_FILE).write_bytes(plan.getvalue())
        (folder / TRACKS_FILE).write_text(json.dumps(drawing))


def split_outlines(corners: NDArray[np.floating]) -> list[list[list[float]]]:
    """Split rows of x and y into outlines. A row of NaN follows each outline."""
    ends = np.flatnonzero(np.isnan(corners[:, 0])).tolist()
    rows = corners.astype(np.float64).round(2).tolist()
    return [rows[start + 1 : end] for start, end in zip((-1, *ends), ends, strict=False)]


def _outlines(state: State, geoms: NDArray[np.intp]) -> NDArray[np.float64]:
    """A map has thousands of upright boxes, so those are computed in one array operation."""
    model, data = state.model, state.data
    state.update_poses()
    upright = np.abs(data.geom_xmat[geoms, 8]) > 1 - 1e-9
    plain = upright & (model.geom_type[geoms] == mujoco.mjtGeom.mjGEOM_BOX)
    boxes = geoms[plain]
    heights, halves = data.geom_xpos[boxes, 2], model.geom_size[boxes, 2]
    boxes = boxes[(heights + halves >= _LOW) & (heights - halves <= _HIGH)]
    axes = data.geom_xmat[boxes].reshape(-1, 3, 3)[:, :2, :2]
    corners = (_BOX * model.geom_size[boxes, None, :2]) @ axes.transpose(0, 2, 1)
    corners += data.geom_xpos[boxes, None, :2]
    return np.vstack(
        (corners.reshape(-1, 2), *(_outline(state, g) for g in geoms[~plain].tolist()))
    )


def _outline(state: State, geom: int) -> NDArray[np.float64]:
    """The polygon that the geom's tangent lines at `_ANGLES` enclose."""
    model, data = state.model, state.data
    (bottom,), (top,) = shapes.bounding_box(model, data, [geom], np.eye(3)[2:])
    if top < _LOW or bottom > _HIGH:
        return np.empty((0, 2))
    rotation = data.geom_xmat[geom].reshape(3, 3)
    angles = _ANGLES + np.arctan2(rotation[1, 0], rotation[0, 0])
    normals = np.column_stack((np.cos(angles), np.sin(angles), np.zeros_like(angles)))
    _, offsets = shapes.bounding_box(model, data, [geom], normals)
    pairs = np.stack((normals[:, :2], np.roll(normals[:, :2], -1, axis=0)), axis=1)
    corners = np.linalg.solve(pairs, np.column_stack((offsets, np.roll(offsets, -1)))[..., None])
    return np.vstack((*dict.fromkeys(map(tuple, corners[..., 0].round(2).tolist())), _GAP))
