"""Three processes: a simulator that knows nothing of ROS, the TCP node, and this client."""

import contextlib
import shutil
import subprocess
import sys

import numpy as np
import pytest
import trimesh
from geometry_msgs.msg import Point, Pose, PoseStamped, Transform, Vector3
from nav_msgs.msg import Odometry
from pytest import approx
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image, Imu, JointState, LaserScan, PointCloud2
from simulation_interfaces import srv
from simulation_interfaces.action import SimulateSteps
from simulation_interfaces.msg import EntityState, Result, SimulationState, SimulatorFeatures
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker, MarkerArray

from support.ros import BRIDGE, PATIENCE, as_installed, lookup, matrix, seconds, xyz
from support.stream import SOFT, private_profile, reserved_port
from support.worlds import prop, robot, world

NODE = [sys.executable, "-m", "roqsim_ros_bridge.run_tcp_bridge"]
ROOM = world(
    robot(
        at=(1, -1, None, 0.4),
        diff_drive={"test_cmd": [0.2, 0.5]},
        oakd_camera={"width": 64, "height": 48},
    ),
    prop("barrel", "barrel", at=(3, 1)),
    prop("box", "crate", at=(-2, 0), motion="static"),
)


@pytest.fixture
def flags():
    return "--wire", f"discovery_port={private_profile().discovery_port}"


@pytest.fixture
def port():
    with reserved_port() as port:
        yield port


@pytest.fixture
def simulator(write, port, flags):
    """Start `roqsim sim --serve`. It is ended with the test."""
    with contextlib.ExitStack() as stack:

        def simulator(*more, room=ROOM):
            command = "-m", "roqsim", "sim", write("room.yaml", room), "--headless", "--serve", port
            process = subprocess.Popen([sys.executable, *map(str, command), *flags, *more])
            stack.callback(process.wait, PATIENCE)
            stack.callback(process.terminate)
            return process

        yield simulator


@pytest.fixture
def node(remote, port, flags):
    return lambda *more: remote(*NODE, "--connect", f"127.0.0.1:{port}", *flags, *more)


def state(ros):
    return ros.ok("GetSimulationState").state.state


def test_pause_step_and_sense_through_the_stream(simulator, node, load):
    simulator()
    ros = node()
    ros.logs("following robot")
    topics = {
        "/odom": Odometry,
        "/scan": LaserScan,
        "/joint_states": JointState,
        "/rgbd_camera/image_raw": Image,
        "/rgbd_camera/depth/image_raw": Image,
        "/tf": TFMessage,
        "/clock": Clock,
    }
    *stamped, tf, clock = inboxes = [ros.listen(topic, kind) for topic, kind in topics.items()]
    ros.until(lambda: all(inboxes))
    assert ros.call(Trigger, at="pause").success
    start = ros.now()
    ros.step(137)
    now = ros.now()
    assert now == approx(start + 137 * 0.002, abs=1e-9)
    odometry, scan, joints, image, depth = (ros.at(inbox, now) for inbox in stamped)
    ros.until(lambda: seconds(clock[-1].clock) == now)

    twin = load(ROOM)  # Runs repeat exactly, so this is the simulator's own state.
    twin.run(now)
    assert xyz(odometry.pose.pose.position) == approx(twin.state("robot").pose.position, abs=1e-5)
    assert np.array(scan.ranges) == approx(twin.read("scan").ranges, abs=0.01)
    assert list(joints.position) == approx(twin.read("joint_states").positions, abs=1e-4)
    assert (image.encoding, image.width, image.height) == ("rgb8", 64, 48)
    assert np.ptp(image.data) > 50
    depths = np.frombuffer(depth.data, np.float32).reshape(48, 64)
    assert np.isclose(depths, twin.read("depth").pixels, rtol=0.01).mean() > 0.98
    (lidar,) = ros.until(lambda: lookup([], tf, "odom", scan.header.frame_id, scan.header.stamp))
    assert lidar[:3, 3] == approx(twin.state("robot/rplidar_link").pose.position, abs=1e-4)
    ros.until(lambda: lookup([], tf, "odom", image.header.frame_id, image.header.stamp))

    action, feedback = ros.action(SimulateSteps, "simulate_steps"), []
    goal = ros.result(action.send_goal_async(SimulateSteps.Goal(steps=20), feedback.append))
    assert ros.result(goal.get_result_async()).result.result.result == Result.RESULT_OK
    assert ros.call(Trigger, at="step").success
    assert ros.now() == approx(now + 21 * 0.002, abs=1e-9)
    assert ros.call(Trigger, at="resume").success
    ros.until(lambda: ros.now() > now + 0.1)


def test_it_waits_for_a_server_serves_what_the_wire_can_and_outlasts_a_restart(simulator, node):
    ros = node("--ros-args", "-p", "namespace:=far", "-p", "stall_timeout:=0.1", "-p", "gain:=2")
    features = ros.call("GetSimulatorFeatures").features.features
    assert SimulatorFeatures.STEP_SIMULATION_MULTIPLE in features
    assert SimulatorFeatures.SIMULATION_RESET not in features
    assert ros.code("GetEntities") == Result.RESULT_INCORRECT_STATE
    first = simulator("--paused")
    ros.until(lambda: state(ros) == SimulationState.STATE_PAUSED)
    assert ros.code("ResetSimulation") == Result.RESULT_FEATURE_UNSUPPORTED
    assert ros.set_state(SimulationState.STATE_STOPPED) == Result.RESULT_FEATURE_UNSUPPORTED
    assert ros.code("GetEntityState", entity="nobody") == Result.RESULT_NOT_FOUND

    spawn = srv.SpawnEntity.Request(name="ball", initial_pose=PoseStamped())
    getattr(spawn, "entity_resource", spawn).uri = "ball"
    assert ros.ok("SpawnEntity", spawn).entity_name == "ball"
    move = srv.SetEntityState.Request(entity="ball")
    move.state = EntityState(pose=Pose(position=Point(x=-3.0, y=3.0, z=2.0)))
    if hasattr(move, "set_pose"):
        move.set_pose = True
    ros.ok("SetEntityState", move)
    placed = srv.SetEntityState.Request(entity="ball", state=ros.truth("ball"))
    assert placed.state.header.frame_id == "odom", "which is the world's frame on TF"
    ros.ok("SetEntityState", placed)
    assert xyz(ros.truth("ball").pose.position) == approx((-3, 3, 2))
    ros.ok("DeleteEntity", entity="barrel")

    tf, arrays = ros.listen("/far/tf", TFMessage), ros.listen("/far/scene_markers", MarkerArray)
    clear, *markers = ros.until(lambda: arrays)[0].markers
    assert clear.action == Marker.DELETEALL
    assert {marker.ns for marker in markers} == {"floor", "scene", "robot", "crate", "ball"}
    ball = next(marker for marker in markers if marker.ns == "ball")
    assert ball.type == Marker.SPHERE
    (pose,) = ros.until(lambda: lookup([], tf, "odom", ball.header.frame_id, ball.header.stamp))
    assert (pose @ [*xyz(ball.pose.position), 1])[:2] == approx((-3, 3))

    odometry = ros.listen("/far/odom", Odometry)
    ros.step_until(lambda: odometry, 500)
    first.kill()
    ros.until(lambda: state(ros) != SimulationState.STATE_PAUSED)
    simulator("--paused")
    ros.until(lambda: state(ros) == SimulationState.STATE_PAUSED)
    assert "barrel" in ros.ok("GetEntities").entities
    ros.step(3)
    ros.at(odometry, 0.006)


def test_meshes_cloths_and_tendons_are_markers_too(simulator, node, write, tmp_path):
    write("soft.xml", SOFT)
    trimesh.creation.box((1, 2, 3)).export(tmp_path / "block.stl")
    simulator("--paused", room=world(world="soft.xml"))
    ros = node()
    ros.logs("no robot")
    spawn = srv.SpawnEntity.Request(name="block")
    getattr(spawn, "entity_resource", spawn).uri = "block.stl"
    ros.ok("SpawnEntity", spawn)
    arrays = ros.listen("/scene_markers", MarkerArray)

    def corners(name):
        marker = ros.until(
            lambda: next((m for a in arrays for m in a.markers if m.ns == name), None)
        )
        frame = Transform(translation=Vector3(), rotation=marker.pose.orientation)
        points = np.array([xyz(point) for point in marker.points])
        return points @ matrix(frame)[:3, :3].T + xyz(marker.pose.position)

    assert np.ptp(corners("block"), axis=0) == approx((1, 2, 3), abs=1e-5)
    assert corners("cloth")[:, 2].tolist() == [5] * 36
    assert corners("rope") == approx(np.array([(2, 0, 1), (2, 0, 2)]), abs=1e-5)


def test_the_simulators_own_node_serves_the_stream_too(remote, port, flags, run, tmp_path):
    remote(*BRIDGE, "--world", "turtlebot4", "--serve", port, *flags)
    options = (
        "--wait-for-server",
        PATIENCE,
        "--exit-after",
        0,
        "--export-scene",
        tmp_path / "a.json",
    )
    assert run("connect", f"127.0.0.1:{port}", *flags, *options)[0] == 0
    assert '"name": "robot"' in (tmp_path / "a.json").read_text()


def test_it_has_the_simulators_topics_and_frames_below_its_own_namespace(simulator, node, load):
    room = world(
        robot(
            "turtlebot3_waffle",
            lidar={"angle_min": -1.0, "angle_max": 2.0, "topics": {"scan": "front/scan"}},
            realsense_d435={"width": 32, "height": 24, "depth": True, "points": True},
        )
    )
    simulator(room=room)
    ros = node("--ros-args", "-r", "__ns:=/far")
    sensed = {
        "front/scan": (LaserScan, "scan"),
        "imu/data": (Imu, "imu"),
        "camera/color/image_raw": (Image, "image"),
        "camera/color/camera_info": (CameraInfo, "camera_info"),
        "camera/depth/image_raw": (Image, "depth"),
        "camera/depth/color/points": (PointCloud2, "points"),
    }
    inboxes = {output: ros.listen(f"/far/{t}", kind) for t, (kind, output) in sensed.items()}
    tf, twin = ros.listen("/far/tf", TFMessage), load(room)
    ros.until(lambda: all(inboxes.values()) and tf and "/far/scene_markers" in ros.topics())
    frames = {output: inbox[0].header.frame_id for output, inbox in inboxes.items()}
    assert frames == {output: twin.read(output).frame for output in inboxes}
    assert set(frames.values()) <= {edge.child_frame_id for m in tf for edge in m.transforms}
    assert (inboxes["scan"][0].angle_min, inboxes["scan"][0].angle_max) == approx((-1, 2))


def test_a_misspelt_parameter_is_refused(node):
    ros = node("--ros-args", "-p", "robbot:=a")
    assert ros.process.wait(PATIENCE) == 2
    assert "did you mean 'robot'" in ros.logs("robbot")


@pytest.mark.skipif(not shutil.which("ros2"), reason="needs the ros2 command")
@pytest.mark.parametrize("verb", ["launch", "run"])
def test_ros2_launch_and_run_start_it(simulator, remote, tmp_path, port, flags, verb):
    simulator("--paused")
    arguments = {
        "launch": [
            "tcp_bridge.launch.py",
            f"connect:=127.0.0.1:{port}",
            f"args:={' '.join(flags)}",
        ],
        "run": ["roqsim_tcp_bridge", "--connect", f"127.0.0.1:{port}", *flags],
    }
    ros = remote("ros2", verb, "roqsim_ros_bridge", *arguments[verb], env=as_installed(tmp_path))
    ros.logs("following robot")
    assert ros.now() == 0
