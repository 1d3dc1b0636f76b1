"""What the report draws of a run: the floor plan, and where the moving entities went."""

import math
from typing import Any

import numpy as np

from roqsim.core import shapes
from roqsim.core.simulation import Simulation
from roqsim.core.state import State

_RATE_HZ = 5
_MOST_POINTS = 400
_LEAST_MOVE = 0.02  # m
# Obstacles are what a small robot could hit: geoms that reach into these heights, m.
_LOW, _HIGH = 0.05, 0.5
_ANGLES = np.linspace(0, 2 * np.pi, 16, endpoint=False)


class Tracks:
    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation
        self._obstacles = _obstacles(simulation.state)
        self._paths: dict[str, list[tuple[float, float]]] = {}
        self._kinds: dict[str, str] = {}
        simulation.every(_RATE_HZ, self.sample, "tracks")

    def sample(self, state: State) -> None:
        scene = self._simulation.scene
        for name, entity in scene.entities.items():
            x, y, _ = state.body_pose(scene.frame(name).body).position
            path = self._paths.setdefault(name, [])
            self._kinds[name] = entity.kind
            if math.isfinite(x + y) and (
                not path or math.hypot(x - path[-1][0], y - path[-1][1]) > _LEAST_MOVE
            ):
                path.append((round(x, 2), round(y, 2)))

    def drawing(self) -> dict[str, Any]:
        paths = [
            {
                "name": name,
                "kind": self._kinds[name],
                "points": [*path[:: len(path) // _MOST_POINTS + 1], path[-1]],
            }
            for name, path in self._paths.items()
            if len(path) > 1 or (path and self._kinds[name] != "prop")
        ]
        return {"format_version": 1, "obstacles": self._obstacles, "paths": paths}


def _obstacles(state: State) -> list[list[list[float]]]:
    """Outlines of the solid geoms that physics does not move, each from 16 tangent lines."""
    model, data = state.model, state.data
    state.update_poses()
    solid = (model.geom_contype | model.geom_conaffinity) != 0
    outlines = []
    for geom in np.flatnonzero(solid & (model.body_treeid[model.geom_bodyid] < 0)).tolist():
        (bottom,), (top,) = shapes.bounding_box(model, data, [geom], np.eye(3)[2:])
        if top < _LOW or bottom > _HIGH:
            continue
        rotation = data.geom_xmat[geom].reshape(3, 3)
        angles = _ANGLES + np.arctan2(rotation[1, 0], rotation[0, 0])
        normals = np.column_stack((np.cos(angles), np.sin(angles), np.zeros_like(angles)))
        _, offsets = shapes.bounding_box(model, data, [geom], normals)
        pairs = np.stack((normals[:, :2], np.roll(normals[:, :2], -1, axis=0)), axis=1)
        corners = np.linalg.solve(
            pairs, np.column_stack((offsets, np.roll(offsets, -1)))[..., None]
        )
        outlines.append(
            [
                list(corner)
                for corner in dict.fromkeys(map(tuple, corners[..., 0].round(2).tolist()))
            ]
        )
    return outlines
