"""The same scenarios against a bridge in another process, and a stepped world on ROS."""

import csv
import os
import re
import sys

import py_trees
from geometry_msgs.msg import Twist, Vector3
from scenario_execution.scenario_execution_base import ScenarioExecution
from sensor_msgs.msg import LaserScan
from simulation_interfaces.msg import Result, SimulationState
from tf2_msgs.msg import TFMessage

from roqsim.cli.main import main

from support import scenarios
from support.paths import TESTS
from support.scenarios import FOLDER


class RosRunner(ScenarioExecution):
    """Hands the actions a node that somebody else spins, as scenario_execution_ros does."""

    def __init__(self, sim, scenario, out):
        super().__init__(
            False, False, False, str(scenario), str(out), tick_period=0.02, register_signal=False
        )
        self.sim = sim

    def setup(self, scenario, **kwargs):
        self.sim.ok("ResetSimulation")
        super().setup(scenario, node=self.sim.node, **kwargs)


def run_over_ros(bridge, name, out):
    sim = bridge(str(FOLDER / "world.yaml"))
    runner = RosRunner(sim, FOLDER / name, out)
    try:
        assert runner.parse()
        runner.run()
        runner.process_results()
    finally:
        py_trees.blackboard.Blackboard.clear()
    return scenarios.verdicts(out)


def test_the_shared_scenarios_pass(bridge, tmp_path):
    assert run_over_ros(bridge, "passing.osc", tmp_path) == scenarios.PASSING


def test_the_shared_scenarios_fail_and_say_why(bridge, tmp_path):
    scenarios.assert_fails_as_expected(run_over_ros(bridge, "failing.osc", tmp_path))


def test_a_stepped_world_is_driven_and_watched_over_ros(remote, write, tmp_path):
    scenario = write(
        "s.osc",
        "import osc.roqsim\nscenario trial:\n    do entity_moved(entities: ['robot'], threshold: 0.2)\n",
    )
    variables = {
        "WORLD": "turtlebot4",
        "ROS": "1",
        "SIM_CONTROL": "1",
        "TF_NAMESPACE": "tb",
        "STEPS_PER_TICK": "5",
    }
    env = os.environ | {f"ROQSIM_{name}": value for name, value in variables.items()}
    sim = remote(*scenarios.command(scenario, tmp_path / "out"), env=env)
    scans, transforms = sim.listen("/scan", LaserScan), sim.listen("/tb/tf", TFMessage)
    sim.until(lambda: scans and transforms)
    assert sim.ok("GetEntities").entities == ["robot"]
    assert sim.set_state(SimulationState.STATE_PAUSED) != Result.RESULT_OK
    publisher = sim.publisher("/cmd_vel", Twist)
    sim.until(
        lambda: sim.process.poll() is not None,
        lambda: publisher.publish(Twist(linear=Vector3(x=0.4))),
    )
    assert (sim.process.returncode, scenarios.verdicts(tmp_path / "out")) == (0, {"trial": None})


def test_the_ros_runner_needs_only_a_world_and_may_ask_it_to_play(remote, write, tmp_path):
    scenario = write(
        "s.osc",
        """
        import osc.roqsim
        scenario trial:
            do serial:
                entity_spawn(entity: 'ball', model: 'ball', pose: pose_3d(position: position_3d(y: 2m)))
                entity_drive(entity: 'robot', angular: 0.5, duration: 0.1)
                entity_moved(entities: ['robot'], threshold: 0.1)
        """,
    )
    command = TESTS / "support/ros_runner.py", scenario, tmp_path / "out"
    names = "--ros-args", "-r", "__ns:=/lab", "-r", "__node:=mine"
    env = os.environ | {"ROQSIM_WORLD": "turtlebot4"}
    sim = remote(sys.executable, "-P", *command, *names, env=env)
    play = SimulationState(state=SimulationState.STATE_PLAYING)
    sim.ok("SetSimulationState", at="/lab/set_simulation_state", state=play)
    sim.until(lambda: sorted(sim.node.get_node_names()) == ["client", "mine", "roqsim_bridge"])
    publisher = sim.publisher("/lab/cmd_vel", Twist)
    sim.until(
        lambda: sim.process.poll() is not None,
        lambda: publisher.publish(Twist(linear=Vector3(x=0.4))),
    )
    assert (sim.process.returncode, scenarios.verdicts(tmp_path / "out")) == (0, {"trial": None})


def test_runs_of_a_campaign_that_overlap_have_domains_of_their_own(write, tmp_path):
    # Each run waits for the other to have started, so the two are sure to overlap.
    script = "touch ../$(basename $PWD).up; until [ -e ../0000.up -a -e ../0001.up ]; do sleep 0.05; done"
    meet = f"sh {write('meet.sh', script)}"
    write("meet.osc", f'import osc.helpers\nscenario meet:\n    do run_process("{meet}")\n')
    campaign = write(
        "c.yaml", "scenario: meet.osc\nworld: turtlebot4\nseeds: 2\nros: true\ntime_limit: 100"
    )
    assert main(["campaign", str(campaign), "--out", str(tmp_path / "out"), "--jobs", "2"]) == 0
    rows = csv.DictReader((tmp_path / "out/results.csv").read_text().splitlines())
    logs = [(tmp_path / "out/runs" / row["run"] / "log.txt").read_text() for row in rows]
    assert len({re.search(r"ROS_DOMAIN_ID=(\d+)", log).group(1) for log in logs}) == 2
    assert all("is playing" in log for log in logs)
