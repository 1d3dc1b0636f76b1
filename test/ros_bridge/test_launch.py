"""The launch files' own decisions, wherever `launch` is installed."""

import sys

import pytest

from support.gz_rover import rover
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


GAZEBO = """
import sys, launch, launch_ros

def include(name, **arguments):
    path = f"{sys.argv[1]}/{name}.launch.py"
    return launch.actions.IncludeLaunchDescription(path, launch_arguments=arguments.items())

def in_namespace(namespace, *actions):
    return launch.actions.GroupAction([launch_ros.actions.PushRosNamespace(namespace), *actions])

spawn = include("gz_spawn_model", file="rover.urdf", entity_name="a", y="-2")
service = launch.LaunchService()
service.include_launch_description(launch.LaunchDescription([
    include("gz_sim", gz_args="-g -v4", roqsim_args="--headless"),
    in_namespace("lab", include("gz_sim", gz_args="-s -r")),
    in_namespace("lab/a", spawn, include("ros_gz_bridge", config_file="bridge.yaml")),
]))
service.run()
"""
ODOMETRY = """
- {gz_topic_name: /model/a/odometry, ros_topic_name: wheels,
   ros_type_name: nav_msgs/msg/Odometry, gz_type_name: gz.msgs.Odometry}
"""


def test_gazebos_launch_files_start_one_simulator_for_window_and_server(remote, tmp_path, write):
    write("rover.urdf", rover())
    write("bridge.yaml", ODOMETRY)
    sim = remote(sys.executable, "-c", GAZEBO, ROOT / "launch", env=as_installed(tmp_path))
    assert "[lab.roqsim_bridge]" in sim.logs("empty is playing")
    sim.until(lambda: "/lab/a/wheels" in sim.topics())
    state = sim.call("GetEntityState", at="/lab/get_entity_state", entity="a").state
    assert state.pose.position.y == pytest.approx(-2, abs=0.01)
    assert sim.output.count("process started") == 3
    assert "-g opens" not in sim.output
