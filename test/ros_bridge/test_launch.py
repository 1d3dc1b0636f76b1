"""The launch files' own decisions, wherever `launch` is installed."""

import sys

import pytest

from support.paths import ROOT
from support.ros import as_installed

pytest.importorskip("launch_ros.actions")

LAUNCH = """
import sys, launch, launch_ros

pairs = [argument.split(":=") for argument in sys.argv[2:]]
service = launch.LaunchService()
included = launch.actions.IncludeLaunchDescription(sys.argv[1], launch_arguments=pairs)
shared = [launch_ros.actions.PushRosNamespace("lab"), launch_ros.actions.SetParameter("gain", 2)]
service.include_launch_description(launch.LaunchDescription([*shared, included]))
service.run()
"""


@pytest.fixture
def launched(remote, tmp_path):
    return lambda name, *arguments: remote(
        sys.executable, "-c", LAUNCH, ROOT / "launch" / name, *arguments, env=as_installed(tmp_path)
    )


def test_an_argument_wins_over_the_parameter_file_and_a_pushed_namespace_holds(launched):
    sim = launched("sim.launch.py", "paused:=true", f"params_file:={ROOT}/config/bridge.yaml")
    assert "is paused" in sim.logs("entities, seed")
    sim.until(lambda: "/lab/odom" in sim.topics())


@pytest.mark.parametrize("name", ["sim.launch.py", "tcp_bridge.launch.py"])
def test_a_missing_parameter_file_ends_the_launch(launched, name):
    sim = launched(name, "params_file:=typo.yaml")
    assert "typo.yaml" in sim.logs("ROS did not start")
    sim.process.wait(30)
