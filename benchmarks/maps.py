"""A large map as a world."""

import math
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import roqsim
from benchmarks.measure import Figure, cpu
from roqsim.geometry import Pose
from roqsim.world.maps.grid import FREE, OCCUPIED, Grid
from roqsim.world.maps.walls import cover
from roqsim.world.maps.writing import write_map

_CELLS, _RESOLUTION = 2000, 0.05


def offices(skew: float, roughness: float) -> Grid:
    """100 x 100 m of 8 m rooms with doors. The walls are two cells thick and turned by `skew`
    radians, and `roughness` is the share of the cells along them that a noisy scanner adds."""
    centres = (np.arange(_CELLS) + 0.5 - _CELLS / 2) * _RESOLUTION
    x, y = centres, centres[:, None]
    cos, sin = math.cos(skew), math.sin(skew)
    u, v = (x * cos + y * sin + 4) % 8, (y * cos - x * sin + 4) % 8
    thickness = np.where(np.random.default_rng(0).random(u.shape) < roughness, 0.15, 0.1)
    solid = ((u < thickness) & (abs(v - 4) > 0.6)) | ((v < thickness) & (abs(u - 4) > 0.6))
    solid[[0, -1]] = solid[:, [0, -1]] = True
    return Grid(np.where(solid, OCCUPIED, FREE).astype(np.int8), _RESOLUTION, Pose.at(-50, -50))


def large() -> Iterator[Figure]:
    for name, grid in (("drawn", offices(0, 0)), ("skewed and rough", offices(0.05, 0.1))):
        with tempfile.TemporaryDirectory() as folder:
            write_map(grid, path := Path(folder, "map.yaml"))
            start = time.perf_counter()
            simulator = roqsim.load(
                path, overrides={"components.robot.diff_drive.test_cmd": [0.2, 0.3]}
            )
            seconds = time.perf_counter() - start
        with simulator:
            yield Figure(f"100 x 100 m map at 5 cm, {name}: loading", seconds, "s", at_most=5)
            yield Figure("  boxes", sum(1 for _ in cover(grid.cells == OCCUPIED)), "")
            simulator.subscribe("scan", lambda _: None)
            speed = 30 / cpu(lambda: simulator.run(30))  # noqa: B023
            yield Figure("  driving and scanning", speed, "x real", at_least=50)
