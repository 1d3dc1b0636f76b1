"""Buildings that are one mesh of 100,000 triangles."""

import itertools
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import trimesh
from numpy.typing import NDArray
from trimesh import creation, transformations

import roqsim
from benchmarks.measure import Figure, cpu
from roqsim.geometry import Pose

Corners = NDArray[np.float64]

_ROOMS, _SIDE, _HEIGHT = 6, 6.0, 2.6
_URDF = """<robot name="building"><link name="walls">
<inertial><mass value="1000"/><inertia ixx="1e5" iyy="1e5" izz="1e5" ixy="0" ixz="0" iyz="0"/></inertial>
<visual><geometry><mesh filename="building.stl"/></geometry></visual>
<collision><geometry><mesh filename="building.stl"/></geometry></collision></link></robot>"""
_WORLD = """sim: {world: empty_floor}
components:
  - {spawn_model: {model: building.urdf, motion: static, pose: {position: {z: 0.2}}}, name: building}
  - spawn_robot: {model: turtlebot4, pose: {position: {x: 3, y: 2.4}}}
    name: robot
    components: [{diff_drive: {test_cmd: [0.2, 0.3]}}]
"""
_LOAD = """import sys, time, roqsim
load, start = roqsim.load, time.perf_counter()
load(sys.argv[1])
print(time.perf_counter() - start)"""


def _placed(corners: Corners, x: float, y: float, z: float = 0.0, yaw: float = 0.0) -> Corners:
    turn = transformations.rotation_matrix(yaw, (0, 0, 1))[:3, :3]
    return np.asarray(corners @ turn.T + (x, y, z))


def _extruded(outline: Corners, faces: list[tuple[int, int, int]], depth: float) -> Corners:
    return np.asarray(creation.extrude_triangulation(outline, np.array(faces), depth).triangles)


def _wall() -> Corners:
    """One closed surface along x, with a doorway in its middle."""
    x = 0, 2.5, 2.5, 3.5, 3.5, _SIDE, _SIDE, 0
    z = 0, 0, 2.1, 2.1, 0, 0, _HEIGHT, _HEIGHT
    faces = [(0, 1, 2), (0, 2, 7), (2, 3, 7), (3, 6, 7), (3, 5, 6), (3, 4, 5)]
    corners = _extruded(np.column_stack((x, z)), faces, 0.12)
    return np.asarray(corners[..., (0, 2, 1)] * (1, -1, 1))


def _curved_wall(radius: float) -> Corners:
    angles = np.linspace(0, math.pi / 2, 33)
    arc = np.column_stack((np.cos(angles), np.sin(angles)))
    faces = [f for i in range(32) for f in ((i, i + 33, i + 34), (i, i + 34, i + 1))]
    return _extruded(np.vstack((radius * arc, (radius + 0.1) * arc)), faces, _HEIGHT)


def _furniture(top: tuple[float, float], height: float, *, back: bool) -> Corners:
    """A table or a chair, with round legs."""
    parts = [_placed(creation.box((*top, 0.04)).triangles, 0, 0, height)]
    leg = creation.cylinder(0.02, height, 20).triangles
    for x, y in itertools.product((-0.45, 0.45), repeat=2):
        parts.append(_placed(leg, x * top[0], y * top[1], height / 2))
    if back:
        rest = creation.box((0.03, top[1], 0.4)).triangles
        parts.append(_placed(rest, -top[0] / 2, 0, height + 0.23))
    return np.concatenate(parts)


def building() -> Corners:
    """36 rooms on a slab. Each has doorways, a slanted and a curved wall, a column and furniture.

    No two rooms are alike, so their pieces cannot share meshes.
    """
    random, length = np.random.default_rng(0), _ROOMS * _SIDE
    slab = creation.box((length + 1, length + 1, 0.2)).subdivide().subdivide().subdivide()
    parts = [_placed(slab.triangles, length / 2, length / 2, -0.1)]
    for line, room in itertools.product(range(_ROOMS + 1), range(_ROOMS)):
        parts.append(_placed(_wall(), room * _SIDE, line * _SIDE))
        parts.append(_placed(_wall(), line * _SIDE, room * _SIDE, yaw=math.pi / 2))
    for x, y in itertools.product(np.arange(_ROOMS) * _SIDE, repeat=2):
        vary = random.uniform(0.9, 1.1, 6)
        slanted = creation.box((1.8, 0.1, _HEIGHT)).triangles
        parts.append(_placed(slanted, x + 5.2, y + 0.8, _HEIGHT / 2, vary[0] * math.pi / 4))
        parts.append(_placed(_curved_wall(1.2 * vary[1]), x, y))
        column = creation.cylinder(0.2 * vary[2], _HEIGHT, 64).subdivide().triangles
        parts.append(_placed(column, x + 1, y + 5, _HEIGHT / 2))
        table = _furniture((1.2 * vary[3], 0.7), 0.72, back=False)
        parts.append(_placed(table, x + 4.8, y + 4.8, yaw=vary[4]))
        for angle in random.uniform(-0.3, 0.3, 3) + np.arange(3) * 2.1:
            chair = _furniture((0.42 * vary[5], 0.42), 0.45, back=True)
            place = x + 4.8 - 0.8 * math.cos(angle), y + 4.8 - 0.8 * math.sin(angle)
            parts.append(_placed(chair, *place, yaw=angle))
        # A bin with no thickness.
        profile = np.array([(0, 0.01), (0.12, 0.01), (0.16 * vary[0], 0.35)])
        parts.append(_placed(creation.revolve(profile, sections=32).triangles, x + 0.4, y + 4))
    return np.concatenate(parts)


def scanned() -> Corners:
    """A hall as a scanner gives it: one open surface of 12 cm triangles, with 3 mm of noise."""
    random, count = np.random.default_rng(0), 225
    x, y = np.meshgrid(*[np.arange(count) * 0.12 - 2] * 2, indexing="ij")
    # The rim of the sheet is folded up into walls, and heaps stand on its floor.
    inner_x, inner_y = x.clip(0, 23), y.clip(0, 23)
    z = np.maximum(np.abs(x - inner_x), np.abs(y - inner_y))
    for at_x, at_y in random.uniform(7, 21, (20, 2)):
        z += 0.8 * np.exp(-(((x - at_x) ** 2 + (y - at_y) ** 2) ** 2) / 0.1)
    points = np.stack((inner_x, inner_y, z), axis=2).reshape(-1, 3)
    points += random.normal(0, 0.003, points.shape)
    cells = np.arange(count**2).reshape(count, count)[:-1, :-1].reshape(-1, 1)
    faces = cells + np.array([0, count, count + 1, 0, count + 1, 1])
    return np.asarray(points[faces.reshape(-1, 3)])


def write_world(folder: Path, corners: Corners) -> Path:
    faces = np.arange(3 * len(corners)).reshape(-1, 3)
    trimesh.Trimesh(corners.reshape(-1, 3), faces, process=False).export(folder / "building.stl")
    (folder / "building.urdf").write_text(_URDF)
    (folder / "world.yaml").write_text(_WORLD)
    return folder / "world.yaml"


def _figures(name: str, corners: Corners, *, targets: bool) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CACHE_HOME"] = folder
        world = write_world(Path(folder), corners)
        labels = (
            f"{name} of {len(corners)} triangles: loading",
            "  from the cache, in a new process",
        )
        for what, most in zip(labels, (10, 1), strict=True):
            seconds = float(subprocess.check_output([sys.executable, "-c", _LOAD, world]))
            yield Figure(what, seconds, "s", at_most=most if targets else None)
        with roqsim.load(world) as simulator:
            simulator.subscribe("scan", lambda _: None)
            speed = 20 / cpu(lambda: simulator.run(20))
            yield Figure(
                "  driving and scanning", speed, "x real", at_least=50 if targets else None
            )
            start = time.perf_counter()
            simulator.spawn("box", pose=Pose.at(4, 1.5, 1))
            yield Figure("  spawning a box", time.perf_counter() - start, "s")
        start = time.perf_counter()
        with roqsim.load(world, record=Path(folder, "run.npz")) as simulator:
            simulator.run(1)
        yield Figure("  loading again and recording 1 s", time.perf_counter() - start, "s")


def offices() -> Iterator[Figure]:
    return _figures("A building", building(), targets=True)


def scan() -> Iterator[Figure]:
    return _figures("A noisy scan", scanned(), targets=False)
