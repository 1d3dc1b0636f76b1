"""Namespaces, remappings and shared parameter files, as for any other node."""

import contextlib
import itertools
import json
import os
import sys

import pytest
import rclpy
import yaml
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseWithCovarianceStamped, Twist, Vector3
from nav_msgs.msg import Path as RosPath
from rcl_interfaces.srv import GetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import parameter_value_to_python
from rosgraph_msgs.msg import Clock
from simulation_interfaces import srv
from std_msgs.msg import Int64
from std_srvs.srv import SetBool, Trigger
from tf2_msgs.msg import TFMessage

from roqsim.errors import StateError
from roqsim.run.command_line import split_ros_args
from roqsim_ros_bridge import run_bridge
from scenario_execution_roqsim import ros_client

from support.ros import LATCHED, Remote, lookup, seconds, snake
from support.standard import move_request
from support.worlds import robot, world

PROBE = """
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Path
from roqsim.plugin import Component, Input, Output, ProducerConfig

class Probe(Component[ProducerConfig]):
    config_type = ProducerConfig

    def reset(self, state):
        self.total = 0
        self.path = Path(poses=[PoseStamped(), PoseStamped(), PoseStamped()])
        self.path.header.frame_id = "odom"
        self.path.poses[0].header = self.path.header
        self.path.poses[1].header.frame_id = "map"

    def endpoints(self):
        yield Output("path", Path, "path", 50, self.read)
        yield Output("total", int, "total", 50, lambda _: self.total)
        yield Input("add", int, "add", self.add)
        yield Input("lamp", bool, "lamp", lambda state, on: None)

    def read(self, state):
        self.path.poses[2].pose.position.x = float(state.step)
        return self.path

    def add(self, state, number):
        self.total += number
"""
SHARED = {
    "/**": {
        "ros__parameters": {
            "use_sim_time": True,
            "frame_prefix": "{entity}/",
            "publish_initial_pose": True,
            "speed": 1,
            "world": {"size": 3},
            "gains": {"p": [1.0, 2.0]},
            "pacng": "asap",
        }
    },
    "amcl": {"ros__parameters": {"seed": "none of ours"}},
    "/sim1/lab": {"ros__parameters": {"seed": 7}},
}


@pytest.fixture(scope="module")
def sim(tmp_path_factory):
    """Started without --ros: its world lists the node."""
    folder = tmp_path_factory.mktemp("names")
    (folder / "probe.py").write_text(PROBE)
    (folder / "shared.yaml").write_text(yaml.safe_dump(SHARED))
    entry = robot(lidar={"topics": {"scan": "/laser"}}, **{"probe.py:Probe": {}})
    (folder / "w.yaml").write_text(world(entry, {"ros2_bridge": {"node_name": "lab"}}))
    command = f"""
        {sys.executable} -m roqsim sim w.yaml --ros-args -r __ns:=/sim1 -r cmd_vel:=/drive
        -r lamp:=light -- --headless --paused --ros-args --params-file shared.yaml -p rate:=10
    """
    with contextlib.closing(Remote(command.split(), folder)) as remote:
        remote.step = lambda steps: ask(remote, "StepSimulation", steps=steps)
        yield remote


def ask(sim, service, **fields):
    return sim.ok(getattr(srv, service), at=f"/sim1/{snake(service)}", **fields)


def test_topics_move_with_the_node_but_the_clock_and_absolute_ones_stay(sim):
    moved = {"/sim1/odom", "/sim1/tf", "/sim1/tf_static", "/sim1/rgbd_camera/image_raw"}
    sim.until(lambda: moved | {"/laser", "/drive"} <= sim.topics().keys())
    outside = {name for name in sim.topics() if not name.startswith("/sim1/")}
    assert outside - {"/rosout", "/parameter_events"} == {
        "/laser",
        "/drive",
        "/clock",
        "/diagnostics",
    }
    clock, health = sim.listen("/clock", Clock), sim.listen("/diagnostics", DiagnosticArray)
    sim.until(lambda: clock and health)
    assert health[0].status[0].name == "sim1/lab: simulation"


def test_the_endpoints_are_listed_as_they_are_remapped(sim):
    topics = json.loads(sim.call(Trigger, at="/sim1/roqsim/endpoints").message)
    named = {key.partition("/")[2]: topic for key, topic in topics.items()}
    wanted = {"cmd_vel": "/drive", "odom": "/sim1/odom", "scan": "/laser", "lamp": "/sim1/light"}
    assert wanted.items() <= named.items()
    assert sim.call(SetBool, at=named["lamp"], data=True).success
    sim.publisher(named["cmd_vel"], Twist).publish(Twist(linear=Vector3(x=0.4)))
    sim.step_until(lambda: ask(sim, "GetEntityState", entity="robot").state.pose.position.x > 0.05)


def test_a_shared_file_gives_ours_and_the_rest_is_passed_over(sim):
    names = ["seed", "frame_prefix", "world", "pacing"]
    values = sim.call(GetParameters, at="/sim1/lab/get_parameters", names=names).values
    assert list(map(parameter_value_to_python, values)) == [7, "{entity}/", "w.yaml", "realtime"]
    assert "did you mean 'pacing'" in sim.logs("pacng")


def test_a_message_that_is_filled_again_goes_out_as_it_was_with_its_frames_prefixed(sim):
    paths = sim.listen("/sim1/path", RosPath)
    sim.step_until(lambda: paths)
    start = round(seconds(ask(sim, "GetEntityState", entity="robot").state.header.stamp) / 0.002)
    sim.step(500)
    sim.until(lambda: paths[-1].poses[2].pose.position.x >= start + 491)
    steps = [path.poses[2].pose.position.x for path in paths[-50:]]
    assert steps == [steps[0] + 10 * n for n in range(50)]
    frames = {tuple(part.header.frame_id for part in (path, *path.poses)) for path in paths}
    assert frames == {("robot/odom", "robot/odom", "map", "")}


def test_no_message_of_a_burst_is_lost(sim):
    totals, publisher = sim.listen("/sim1/total", Int64), sim.publisher("/sim1/add", Int64)
    for _ in range(200):
        publisher.publish(Int64(data=1))
    sim.step_until(lambda: totals and totals[-1].data == 200)


def test_the_frame_of_an_entitys_state_is_on_tf(sim):
    header = ask(sim, "GetEntityState", entity="robot").state.header
    static = sim.listen("/sim1/tf_static", TFMessage, LATCHED)
    (pose,) = sim.until(lambda: lookup(static, [], header.frame_id, "map", header.stamp))
    assert pose.trace() == 4


def test_a_localiser_is_told_of_a_teleport_and_a_reset_but_not_of_driving(sim):
    told = sim.listen("/sim1/initialpose", PoseWithCovarianceStamped)
    drive = sim.publisher("/drive", Twist)

    def teleport(x):
        ask(sim, "SetEntityState", request=move_request("robot", (x, 2.0, 0.0)))

    places = itertools.cycle((1.0, 2.0))
    sim.until(lambda: told, lambda: teleport(next(places)))
    teleport(-3.0)
    drive.publish(Twist(linear=Vector3(x=0.4)))
    sim.step_until(lambda: ask(sim, "GetEntityState", entity="robot").state.pose.position.x > -2.9)
    ask(sim, "ResetSimulation", scope=srv.ResetSimulation.Request.SCOPE_STATE)
    sim.until(lambda: told[-1].pose.pose.position.x == 0)
    assert [(m.header.frame_id, m.pose.pose.position.x) for m in told[-2:]] == [
        ("map", -3),
        ("map", 0),
    ]


def finish(sim, namespace, ask):
    """What a scenario's runner in that namespace gets for a request."""
    node = rclpy.create_node("runner", namespace=namespace, context=sim.node.context)
    request = ask(ros_client.RosClient(node))
    executor = SingleThreadedExecutor(context=node.context)
    try:
        while True:
            next(request)
            rclpy.spin_once(node, executor=executor, timeout_sec=0.02)
    except StopIteration as end:
        return end.value
    finally:
        node.destroy_node()


@pytest.mark.parametrize("namespace", ["/sim1", "/sim1/robot", "/"])
def test_actions_reach_a_simulator_in_above_or_below_their_namespace(sim, monkeypatch, namespace):
    def light(link):
        lamp = next(key for key in (yield from link.endpoints()) if key.endswith("/lamp"))
        return (yield from link.entities()), (yield from link.switch(lamp, True)).success

    monkeypatch.setattr(ros_client, "_OWN_NAMESPACE_WAIT", 0.1)
    assert finish(sim, namespace, light) == (["robot"], True)


def test_actions_leave_the_simulator_of_another_namespace_alone(sim, monkeypatch):
    ask(sim, "GetEntities")
    monkeypatch.setattr(ros_client, "_OWN_NAMESPACE_WAIT", 0.0)
    monkeypatch.setattr(ros_client, "_TIMEOUT", 1.0)
    with pytest.raises(StateError, match=r"/sim2/get_entities did not appear.* /sim1/ .*__ns"):
        finish(sim, "/sim2", ros_client.RosClient.entities)


def test_a_name_for_the_node_leaves_its_second_node_alone(bridge):
    sim = bridge(world({"sim_interfaces": {}}), "--ros-args", "-r", "__node:=mine")
    sim.until(lambda: sorted(sim.node.get_node_names()) == ["client", "mine", "roqsim_interfaces"])


def test_an_unknown_parameter_under_the_nodes_own_name_is_refused(remote, write):
    file = write("p.yaml", "lab: {roqsim_bridge: {ros__parameters: {gain: 1}}}")
    flags = ("--ros-args", "-r", "__ns:=/lab", "--params-file", file)
    sim = remote(sys.executable, "-m", run_bridge.__name__, *flags)
    assert sim.process.wait(30) == 2
    sim.logs("unknown key 'gain'")


def test_ros_arguments_may_come_in_several_parts():
    line = "a --ros-args -r x -- b --ros-args -p y -- --ros-args z"
    assert split_ros_args(line.split()) == (["a", "b"], ["-r", "x", "-p", "y", "z"])


@pytest.mark.parametrize("flags", [(), ("--no-ros",)])
def test_a_world_that_lists_the_node_runs_without_ros_too(run, write, monkeypatch, flags):
    monkeypatch.setattr(run_bridge, "locate", lambda _: None)
    path = write("w.yaml", world({"ros2_bridge": {}}))
    code, out, err = run("sim", path, "--headless", "--steps", 5, *flags)
    assert (code, "5 steps" in out) == (0, True)
    assert ("runs without it: ROS 2 is not available" in err) == (not flags)


SEGMENTS = """
import os, subprocess, rclpy
from roqsim_ros_bridge.context.host import Host

rclpy.init(args=[])
earlier = rclpy.create_node("earlier")
with Host("ours", []):
    mapped = [line.split()[-1] for line in open("/proc/self/maps") if "/dev/shm/fast" in line]
    large = any(os.path.getsize(path) > 2**24 for path in mapped if os.path.exists(path))
    inherited = b"PROFILES_FILE" in subprocess.check_output("env")
earlier.destroy_node()
rclpy.shutdown()
print(f"large: {large}, inherited: {inherited}")
"""


@pytest.mark.parametrize(("transports", "large"), [("", True), ("UDPv4", False)])
def test_the_dds_profile_applies_after_another_node_and_to_no_child(remote, transports, large):
    if "fastrtps" not in rclpy.get_rmw_implementation_identifier():
        pytest.skip("needs Fast DDS")
    chosen = {"FASTDDS_BUILTIN_TRANSPORTS": transports} if transports else {}
    probe = remote(sys.executable, "-c", SEGMENTS, env=os.environ | chosen)
    assert probe.process.wait(30) == 0
    assert probe.logs("large:").strip() == f"large: {large}, inherited: False"
