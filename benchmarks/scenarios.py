"""The scenario-execution adapter, and campaigns."""

import contextlib
import io
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from scenario_execution.scenario_execution_base import ScenarioExecution
from scenario_execution.simulation import SimulationInterface

import roqsim
from benchmarks.core import CIRCLING
from benchmarks.maps import offices
from benchmarks.measure import ROUNDS, Figure, cpu
from roqsim.world.maps.writing import write_map
from scenario_execution_roqsim.adapter import MujocoSim
from scenario_execution_roqsim.campaign.plan import read_campaign
from scenario_execution_roqsim.campaign.report.page import report_html
from scenario_execution_roqsim.campaign.results import Outcome
from scenario_execution_roqsim.campaign.tracks import Tracks

_TICKS = 10_000
_WAIT = f"import osc.types\nscenario wait:\n    do wait elapsed({_TICKS * 0.002}s)\n"
_PATROL = """
import osc.helpers
import osc.roqsim
scenario patrol:
    do one_of:
        fail_on_collision(entity: 'robot')
        entity_drive(entity: 'robot', linear: 0.2, angular: 0.3, duration: 30.0)
"""
_WORLD = "extends: roqsim_ros_bridge:turtlebot_ros2\ncomponents: [contact_monitor]"
_CAMPAIGN = "scenario: patrol.osc\nworld: world.yaml\nseeds: 100\nsteps_per_tick: 25"


class _Nothing(SimulationInterface):  # type: ignore[misc]
    dt = 0.002

    def step(self) -> None:
        pass


def _tick_cost(scenario: Path, simulation: Any) -> float:
    runner = ScenarioExecution(
        False, False, False, str(scenario), None, register_signal=False, simulation=simulation
    )
    with contextlib.redirect_stdout(io.StringIO()):
        runner.parse()
        return cpu(runner.run) / _TICKS


def adapter() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        (scenario := Path(folder) / "wait.osc").write_text(_WAIT)
        added = [
            _tick_cost(scenario, MujocoSim("roqsim_mobile:turtlebot4_demo"))
            - _tick_cost(scenario, _Nothing())
            for _ in range(ROUNDS)
        ]
    what = "Adapter's cost in a tick over a do-nothing simulation, with its step"
    yield Figure(what, statistics.median(added) * 1e6, "µs", 20)


def campaign() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        for name, text in (
            ("patrol.osc", _PATROL),
            ("world.yaml", _WORLD),
            ("campaign.yaml", _CAMPAIGN),
        ):
            (Path(folder) / name).write_text(text)
        command = [
            sys.executable,
            "-m",
            "roqsim",
            "campaign",
            "campaign.yaml",
            "--out",
            "out",
            "--jobs",
            "2",
        ]
        start = time.perf_counter()
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        speed = 100 * 30 / (time.perf_counter() - start)
    yield Figure(
        "100 recorded runs of 30 s on two jobs, start to report", speed, "x real", at_least=100
    )


def report() -> Iterator[Figure]:
    """The run's part is its floor plan and tracks. The page draws a plan once for all runs."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_map(offices(0.05, 0.1), folder / "map.yaml")
        (folder / "patrol.osc").write_text(_PATROL)
        (folder / "campaign.yaml").write_text("scenario: patrol.osc\nworld: map.yaml")
        campaign = read_campaign(folder / "campaign.yaml")
        (run_folder := folder / "runs/0000").mkdir(parents=True)
        with roqsim.load(folder / "map.yaml", overrides=CIRCLING) as sim:
            made: list[Tracks] = []
            drawing = cpu(lambda: made.append(Tracks(sim._simulation)))
            physics = cpu(lambda: sim.run(30))
            drawing += cpu(lambda: made[0].write(run_folder, {}))
        rows = [(campaign.run("0"), Outcome("passed"))]
        page = cpu(lambda: report_html(campaign, rows, folder, ""))
    share = 100 * (drawing + page) / physics
    yield Figure("The report of a 30 s run on a 6,000-wall map, of its physics", share, "%", 100)
    yield Figure("  the part that each further run adds", 100 * drawing / physics, "%")
