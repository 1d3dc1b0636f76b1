"""Starting, configuring and ending the node."""

import importlib.util
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
import yaml
from nav_msgs.msg import Odometry
from pytest import approx
from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python
from sensor_msgs.msg import Image, LaserScan
from simulation_interfaces.msg import Result, SimulationState
from std_msgs.msg import Bool, String
from std_srvs.srv import SetBool
from tf2_msgs.msg import TFMessage
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from roqsim.inputs.packages import own_share
from roqsim.run.options import RunOptions
from roqsim.world.config.ros_settings import BridgeSettings
from roqsim.world.config.settings import SimSettings, pacing_factor

from support.ros import BRIDGE, LATCHED, as_installed, seconds, xyz
from support.worlds import robot, world

BIN = Path(sys.executable).parent


def parameters(sim, *names, node="/roqsim_bridge"):
    values = sim.call(GetParameters, at=f"{node}/get_parameters", names=list(names)).values
    return [parameter_value_to_python(value) for value in values]


@pytest.mark.parametrize(
    "command",
    [
        [sys.executable, "-m", "roqsim", "sim", "turtlebot4", "--ros", "--headless"],
        [BIN / "roqsim_bridge", "--ros-args", "-p", "world:=turtlebot4", "--", "--headless"],
        BRIDGE,
    ],
    ids=["roqsim sim --ros", "roqsim_bridge", "the default world"],
)
def test_every_entry_point_starts_it_playing(remote, command):
    sim = remote(*command)
    assert "robot" in sim.ok("GetEntities").entities
    sim.until(lambda: sim.now() > 0.01)


@pytest.mark.skipif(not shutil.which("ros2"), reason="needs the ros2 command")
@pytest.mark.parametrize(
    "arguments",
    [
        [
            "launch",
            "roqsim_ros_bridge",
            "sim.launch.py",
            "world:=turtlebot4",
            "seed:=5",
            "paused:=True",
        ],
        [
            "run",
            "roqsim_ros_bridge",
            "roqsim_bridge",
            "--world",
            "turtlebot4",
            "--seed",
            "5",
            "--paused",
        ],
    ],
)
def test_ros2_launch_and_run_start_it(remote, tmp_path, arguments):
    assert importlib.util.find_spec("launch.actions")
    sim = remote("ros2", *arguments, env=as_installed(tmp_path))
    assert parameters(sim, "world", "seed", "paused") == ["turtlebot4", 5, True]
    assert set(sim.node.get_node_names()) <= {"client", "roqsim_bridge"}, (
        "no node lacks use_sim_time"
    )


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("activity", ["playing", "paused", "stepping"])
def test_a_signal_ends_it_cleanly(bridge, number, activity):
    sim = bridge("turtlebot4", *(["--pacing", "asap"] if activity == "playing" else ["--paused"]))
    images = sim.listen("/rgbd_camera/image_raw", Image)
    step = sim.begin("StepSimulation", steps=2**63) if activity == "stepping" else None
    sim.until(lambda: images if activity != "paused" else sim.ok("GetEntities"))
    sim.process.send_signal(number)
    assert sim.process.wait(5) == 0
    with pytest.raises(ProcessLookupError):
        os.killpg(sim.process.pid, 0)
    if step:
        assert sim.result(step).result.result == Result.RESULT_OPERATION_FAILED


def test_ctrl_c_that_is_passed_on_again_does_not_cut_the_exit_short(bridge):
    """It comes from the terminal, and then from `ros2 launch` at any moment of the exit."""
    sim = bridge("turtlebot4")
    sim.ok("GetEntities")
    while sim.process.poll() is None:
        sim.process.send_signal(signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            sim.process.wait(0.002)
    assert sim.process.returncode == 0


def test_it_gives_its_shared_memory_back(bridge):
    sim = bridge("turtlebot4")
    scans = sim.listen("/scan", LaserScan)
    sim.until(lambda: scans and sim.ok("GetEntities"))
    # Fast DDS holds a lock file open beside each segment that the process owns.
    held = {os.path.realpath(link) for link in Path(f"/proc/{sim.process.pid}/fd").iterdir()}
    locks = [name for name in held if re.fullmatch(r"/dev/shm/fast\w+_[0-9a-f]+_el", name)]
    if not locks:
        pytest.skip("needs Fast DDS with shared memory")
    segments = [Path(name.removesuffix("_el")) for name in locks]
    assert all(segment.exists() for segment in segments)
    sim.process.terminate()
    assert sim.process.wait(5) == 0
    assert not any(segment.exists() for segment in segments)


def test_quitting_is_answered_before_the_exit(bridge):
    sim = bridge("turtlebot4")
    assert sim.set_state(SimulationState.STATE_QUITTING) == Result.RESULT_OK
    assert sim.process.wait(5) == 0


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--world", "turtlebot5"], "did you mean 'turtlebot4'"),
        (["--ros-args", "-p", "sed:=3"], "did you mean 'seed'"),
        (["--ros-args", "-p", "clock_rate_hz:=fast"], "must be a number"),
        (["--ros-args", "--params-file", "missing.yaml"], "missing.yaml"),
    ],
)
def test_bad_input_is_a_message_and_exit_2(flags, message):
    run = subprocess.run([*BRIDGE, *flags], capture_output=True, text=True)
    assert run.returncode == 2
    assert message in run.stderr
    assert "Traceback" not in run.stderr


def test_flags_win_over_parameters_and_those_over_the_world(bridge, write):
    given = {"seed": 2, "pacing": 3, "frame_prefix": "given/", "rates": {"scan": 5.0}}
    file = write("params.yaml", yaml.safe_dump({"roqsim_bridge": {"ros__parameters": given}}))
    settings = {"ros2_bridge": {"frame_prefix": "world/", "clock_rate_hz": 20}}
    text = world(robot(), settings, seed=1, pacing=2)
    sim = bridge(text, "--pacing", "4", "--ros-args", "--params-file", file)
    names = ("pacing", "seed", "frame_prefix", "clock_rate_hz", "publish_static_tf")
    assert parameters(sim, *names) == [4.0, 2, "given/", 20.0, True]
    scans = sim.listen("/scan", LaserScan)
    sim.until(lambda: len(scans) > 1)
    assert seconds(scans[1].header.stamp) - seconds(scans[0].header.stamp) == approx(0.2)
    assert scans[0].header.frame_id == "given/rplidar_link"


def test_the_config_file_holds_the_schemas_defaults():
    defaults = yaml.safe_load((own_share() / "config/bridge.yaml").read_text())["/**"][
        "ros__parameters"
    ]
    shared = defaults.keys() & BridgeSettings.model_fields.keys()
    assert len(shared) == 9
    assert {name: defaults[name] for name in shared} == BridgeSettings().model_dump(include=shared)
    run = {name: o.default for name, o in RunOptions.declared().items() if o.parameter}
    run |= SimSettings().model_dump(include={"seed", "pacing"})  # The world decides these.
    defaults["pacing"] = pacing_factor(defaults["pacing"])
    assert {name: defaults[name] for name in defaults.keys() - shared} == {
        name: default for name, default in run.items() if default != ()
    }


def test_the_world_can_name_the_nodes_and_move_the_topics(bridge):
    settings = {
        "node_name": "sim",
        "namespace": "lab",
        "tf_namespace": "/",
        "frame_prefix": "{entity}/",
    }
    entry = robot(namespace="r1", lidar={"topics": {"scan": "/laser"}})
    sim = bridge(world(entry, {"ros2_bridge": settings}, {"sim_interfaces": {}}))
    odometry = sim.listen("/lab/r1/odom", Odometry)
    assert sim.until(lambda: odometry)[0].child_frame_id == "robot/base_link"
    sim.until(lambda: {"/laser", "/tf", "/clock", "/lab/r1/cmd_vel"} <= sim.topics().keys())
    sim.until(lambda: "roqsim_interfaces" in sim.node.get_node_names())
    sim.until(
        lambda: (
            "/get_entities"
            in dict(sim.node.get_service_names_and_types_by_node("roqsim_interfaces", "/"))
        )
    )
    assert parameters(sim, "namespace", node="/sim") == ["lab"]


def test_link_frames_can_be_left_to_robot_state_publisher(bridge):
    off = "-p", "publish_link_frames:=false", "-p", "publish_world_frame:=false"
    sim = bridge("turtlebot4", "--paused", "--ros-args", *off)
    moving, static = sim.listen("/tf", TFMessage), sim.listen("/tf_static", TFMessage, LATCHED)
    sim.step_until(lambda: len(moving) > 20 and static)
    children = {t.child_frame_id for message in moving + static for t in message.transforms}
    assert children == {"base_link", "oakd_rgb_camera_optical_frame"}


def test_a_fault_is_switched_by_its_service(bridge):
    sim = bridge("roqsim_mobile:fault_demo", "--paused")
    states, verdicts = (
        sim.listen("/slip/override_state", Bool),
        sim.listen("/slip/override_verified", String),
    )
    sim.step_until(lambda: states and verdicts)
    replies = [sim.call(SetBool, at="/slip/override", data=True) for _ in range(2)]
    assert [(r.success, r.message) for r in replies] == [(True, "landed"), (False, "no_effect")]
    sim.step_until(lambda: states[-1].data and verdicts[-1].data == "landed")
    assert (states[0].data, verdicts[0].data) == (False, "untested")


def test_an_arm_follows_a_joint_trajectory(bridge):
    sim = bridge("arm6", "--paused")
    publisher = sim.publisher("/arm_controller/joint_trajectory", JointTrajectory)
    point = JointTrajectoryPoint(positions=[-0.301 + 1.5708])
    point.time_from_start.sec = 1
    publisher.publish(JointTrajectory(joint_names=["shoulder_pan_joint"], points=[point]))
    sim.step_until(
        lambda: xyz(sim.truth("tool0").pose.position) == approx((0, 0.45, 0.35), abs=0.003)
    )
    publisher.publish(JointTrajectory(joint_names=["elbow"], points=[point]))
    sim.logs("did you mean 'elbow_joint'")
