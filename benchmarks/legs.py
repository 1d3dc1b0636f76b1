"""Spot on its own gait."""

import statistics
from collections.abc import Iterator
from functools import partial

import roqsim
from benchmarks.measure import ROUNDS, Figure, cpu
from roqsim import Simulator

_SECONDS = 20


def _walk(sim: Simulator) -> None:
    """A circle at 0.5 m/s and 0.5 rad/s, commanded at 20 Hz."""
    for _ in range(20 * _SECONDS):
        sim.drive("robot", 0.5, 0.5)
        sim.run(0.05)


def spot() -> Iterator[Figure]:
    with roqsim.load("spot") as sim:
        for output in ("odom", "tf", "scan"):
            sim.subscribe(f"robot/{output}", lambda _: None)
        seconds = statistics.median(cpu(partial(_walk, sim)) for _ in range(ROUNDS))
        yield Figure("Spot walking with its lidar read", _SECONDS / seconds, "x real", at_least=20)
        yield Figure("  its height at the end", sim.state("robot").pose.position[2], "m", None, 0.5)
