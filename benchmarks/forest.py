"""A forest in which each tree is a static entity, beside the same geoms in a scene."""

import math
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import roqsim
from benchmarks.core import CIRCLING
from benchmarks.measure import Figure, cpu, ratio
from roqsim import Pose, Simulator

_SPACING = 2.4
_ROBOT = "components: [{spawn_robot: {model: turtlebot4}, name: robot}]"
_LOAD = """import sys, time, roqsim
load, start = roqsim.load, time.perf_counter()
load(sys.argv[1])
print(time.perf_counter() - start)"""


def write_worlds(folder: Path, count: int) -> tuple[Path, Path]:
    """An SDF world of a model for each cylinder, and an MJCF scene of them. Each gets a robot."""
    side, jitter = 2 * math.ceil(math.sqrt(count) / 2), random.Random(0)
    models, geoms = [], []
    for index in range(count):
        x, y = (
            (n - side / 2 + 0.5) * _SPACING + jitter.uniform(-0.2, 0.2) for n in divmod(index, side)
        )
        radius = jitter.uniform(0.07, 0.08)
        shape = (
            f"<geometry><cylinder><radius>{radius}</radius><length>1</length></cylinder></geometry>"
        )
        models.append(
            f'<model name="tree{index}"><static>true</static><pose>{x} {y} 0.5 0 0 0</pose>'
            f'<link name="link"><collision name="c">{shape}</collision>'
            f'<visual name="v">{shape}</visual></link></model>'
        )
        geom = f'<geom type="cylinder" size="{radius} 0.5" pos="{x} {y} 0.5"'
        geoms.append(f'{geom} group="3"/>{geom} group="2" contype="0" conaffinity="0"/>')
    ground = "<include><uri>model://ground_plane</uri></include>"
    (folder / "forest.sdf").write_text(
        f'<sdf version="1.9"><world name="forest">{ground}{"".join(models)}</world></sdf>'
    )
    (folder / "forest.xml").write_text(
        f'<mujoco><worldbody><geom type="plane" size="0 0 1"/>{"".join(geoms)}</worldbody></mujoco>'
    )
    for name, scene in (("entities", "forest.sdf"), ("scene", "forest.xml")):
        (folder / f"{name}.yaml").write_text(
            f"sim: {{world: ./{scene}, timestep: 0.002}}\n{_ROBOT}"
        )
    return folder / "entities.yaml", folder / "scene.yaml"


def _loading(world: Path) -> float:
    """The best of three, each in a new process."""
    command = [sys.executable, "-c", _LOAD, str(world)]
    return min(float(subprocess.check_output(command)) for _ in range(3))


def _driving(world: Path, record: Path | None = None) -> Simulator:
    simulator = roqsim.load(world, overrides=CIRCLING, record=record)
    simulator.subscribe("scan", lambda _: None)
    simulator.step()
    return simulator


def _speeds(entities: Path, scene: Path, least: float | None) -> Iterator[Figure]:
    with _driving(entities) as forest, _driving(scene) as plain:
        speed, plain_speed = (
            20 / min(cpu(lambda: sim.run(20)) for _ in range(3))  # noqa: B023
            for sim in (forest, plain)
        )
        yield Figure("  a TurtleBot driving with its lidar read", speed, "x real", at_least=least)
        yield Figure("    among the same geoms in a scene", plain_speed, "x real")

        def tick(*, teleporting: bool) -> None:
            for index in range(200):
                if teleporting:
                    forest.set_state("tree0", Pose.at(3 + index / 100, 0, 0.5))
                forest.run(0.02)

        slower = ratio(
            lambda: cpu(lambda: tick(teleporting=True)),
            lambda: cpu(lambda: tick(teleporting=False)),
        )
        yield Figure("  teleporting a tree every 20 ms", slower, "x")


def _recording(world: Path) -> Iterator[Figure]:
    def run(record: Path | None) -> None:
        with _driving(world, record) as simulator:
            simulator.run(120)

    plain, recorded = cpu(lambda: run(None)), cpu(lambda: run(world.with_suffix(".npz")))
    yield Figure(
        "  loading and running 2 minutes, when recorded", recorded / plain, "x", at_most=1.5
    )
    yield Figure(
        "    the recording", world.with_suffix(".npz").stat().st_size / 2**20, "MiB", at_most=3
    )


def cylinders() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        entities, scene = write_worlds(Path(folder), 400)
        few = _loading(entities)
        yield Figure("400 static cylinders, each an SDF model: loading", few, "s", at_most=1)
        yield Figure("    the same geoms in a scene", _loading(scene), "s")
        yield from _speeds(entities, scene, 50)
        yield from _recording(entities)
        entities, scene = write_worlds(Path(folder), 1990)
        many = _loading(entities)
        yield Figure("1,990 static cylinders: loading", many, "s")
        yield Figure(
            "  for each cylinder, against 400", many / 1990 / (few / 400), "x", at_most=1.3
        )
        yield from _speeds(entities, scene, None)
