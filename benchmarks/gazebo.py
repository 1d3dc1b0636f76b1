"""Gazebo on the yardstick's robot and room, if `gz sim` is installed."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Figure, child_cpu, ratio, reference

_SHORT, _LONG = 500, 30_500


def driving() -> Iterator[Figure]:
    if not shutil.which("gz"):
        print("Gazebo is not installed, so it is not measured")
        return
    world = str(Path(__file__).with_name("diff_drive.sdf"))
    os.environ["GZ_IP"] = "127.0.0.1"

    def run(steps: int) -> float:
        return child_cpu("gz", "sim", "-s", "-r", "--iterations", str(steps), world)

    def per_second() -> float:
        """The difference of two runs, which leaves out its start."""
        return (run(_LONG) - run(_SHORT)) / ((_LONG - _SHORT) * 0.002)

    yield Figure(
        "Gazebo driving the reference, with no sensor", ratio(per_second, reference()), "x bare"
    )
