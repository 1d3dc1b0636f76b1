"""The simulator alone, through its Python interface."""

import compileall
import gc
import statistics
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import roqsim
from benchmarks.measure import Figure, bare, child_cpu, cpu, memory, ratio, reference
from roqsim import Pose, Simulator
from roqsim.physics import timers

CIRCLING = {"components.robot.diff_drive.test_cmd": [0.2, 0.3]}


def turtlebot() -> Iterator[Figure]:
    yardstick = reference()
    yield Figure("Bare mj_step on the reference", min(yardstick() for _ in range(3)) * 2000, "µs")
    with timers.switched_off():
        untimed = ratio(reference(timed=False), yardstick)
    yield Figure("  with MuJoCo's timers off", untimed, "x bare")
    for world, target in (("turtlebot4", 1.5), ("turtlebot_ros2", None), ("warehouse", None)):
        name = world if world == "turtlebot4" else f"roqsim_ros_bridge:{world}"
        with roqsim.load(name, overrides=CIRCLING) as sim:
            sim.subscribe("scan", lambda _: None)
            cost = ratio(lambda: cpu(lambda: sim.run(100)) / 100, yardstick)
        yield Figure(f"TurtleBot driving with its lidar read, {world}", cost, "x bare", target)
    yield Figure("  peak memory", memory(), "MiB", 200)


def fleet(size: int, group: int) -> Simulator:
    """TurtleBots on a 2 m grid, each circling with its lidar read. Groups are out of range."""
    sim = roqsim.load("empty_floor")
    side = round(group**0.5 + 0.49)
    for index in range(size):
        row, column = divmod(index % group, side)
        pose = Pose.at(2.0 * column + 30 * (index // group), 2.0 * row, yaw=index)
        name = sim.spawn("turtlebot4", name=f"r{index}", namespace=f"r{index}", pose=pose)
        sim.subscribe(f"{name}/scan", lambda _: None)
    return sim


def fleets() -> Iterator[Figure]:
    for size, group in ((10, 10), (100, 10), (100, 100)):
        with fleet(size, group) as sim:
            yield Figure(
                f"{size} TurtleBots with lidar, in groups of {group}",
                _fleet_ratio(sim),
                "x own",
                1.5,
            )


def _fleet_ratio(sim: Simulator) -> float:
    def drive() -> None:
        for name in sim.entities:
            sim.drive(name, 0.2, 0.6)
        sim.run(1)

    drive()
    state = sim._simulation.snapshot().restore()
    yardstick = bare(state.model, state.data, 1)
    return ratio(lambda: cpu(drive), yardstick)


def spawning() -> Iterator[Figure]:
    times = []
    with roqsim.load("roqsim_ros_bridge:warehouse") as sim:
        for _ in range(20):
            start = time.perf_counter()
            sim.spawn("turtlebot4", name="guest", namespace="guest", pose=Pose.at(-8, 0))
            times.append(time.perf_counter() - start)
            sim.delete("guest")
    yield Figure(
        "Spawning a TurtleBot into the warehouse, median", statistics.median(times) * 1e3, "ms", 100
    )
    yield Figure("  slowest of 20", max(times) * 1e3, "ms", 100)


def churn() -> Iterator[Figure]:
    with roqsim.load("roqsim_ros_bridge:warehouse") as sim:

        def cycles(count: int) -> float:
            for _ in range(count):
                name = sim.spawn("turtlebot4", namespace="guest", pose=Pose.at(-8, 0))
                sim.subscribe(f"{name}/scan", lambda _: None)
                sim.step(50)
                sim.delete(name)
            gc.collect()
            return memory(field="VmRSS")

        settled = cycles(50)
        yield Figure(
            "Memory gained over 500 spawn and delete cycles", cycles(500) - settled, "MiB", 5
        )


def start() -> Iterator[Figure]:
    compileall.compile_dir(Path(roqsim.__file__).parent, quiet=1)  # As an installation has it.

    def cost(*arguments: str) -> float:
        return child_cpu(sys.executable, *arguments)

    run = ("sim", "roqsim_ros_bridge:turtlebot_ros2", "--headless", "--steps", "1")
    slower = ratio(lambda: cost("-m", "roqsim", *run), lambda: cost("-c", "import mujoco"))
    yield Figure("`roqsim sim` for one step, against importing mujoco", slower, "x", 2)
