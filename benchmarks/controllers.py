"""A base under the YAML of ros2_control, against the same base under `diff_drive`."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import roqsim
from benchmarks.measure import Figure, cpu, ratio
from roqsim import Simulator

_FILE = str(Path(__file__).with_name("controllers.yaml"))


def _weave(sim: Simulator) -> None:
    """Commands at 20 Hz, as Nav2 sends them. The rate of turn changes once a second."""
    for tick in range(600):
        sim.drive("robot", 0.2, 0.3 + 0.3 * (tick // 20 % 2))
        sim.run(0.05)


def base() -> Iterator[Figure]:
    for rate in (50, 100, 1000):
        keys = {"controllers": _FILE, "controller_parameters.controller_manager.update_rate": rate}
        with (
            roqsim.load("turtlebot4") as plain,
            roqsim.load("turtlebot4", overrides={"components.robot": keys}) as controlled,
        ):
            for sim in (plain, controlled):
                for output in ("odom", "tf"):
                    sim.subscribe(f"robot/{output}", lambda _: None)
            cost = ratio(*(partial(cpu, partial(_weave, sim)) for sim in (controlled, plain)))
        yield Figure(f"TurtleBot under a controller YAML at {rate} Hz", cost, "x plain", 1.1)
