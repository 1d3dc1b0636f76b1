"""A ros_gz bring-up over DDS. The tests share one simulator, and each adds robots of its own."""

import contextlib
import math
import signal
import subprocess
import sys

import numpy as np
import pytest
from geometry_msgs.msg import TwistStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import CompressedImage, Image, LaserScan, PointCloud2, Range
from simulation_interfaces.msg import SimulationState
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage

from support.gz_rover import rover
from support.ros import LATCHED, PATIENCE, Remote, as_installed, xyz, yaw

GAZEBO = [sys.executable, "-m", "roqsim_ros_bridge.ros_gz"]
# The wall's near face is at x = 4.
WORLD = """<sdf version="1.9"><world name="yard">
  <include><uri>model://ground_plane</uri></include>
  <model name="wall"><static>true</static><pose>4.5 0 1 0 0 0</pose><link name="link">
    <collision name="c"><geometry><box><size>1 40 2</size></box></geometry></collision>
    <visual name="v"><geometry><box><size>1 40 2</size></box></geometry></visual></link></model>
</world></sdf>"""
TETRAHEDRON = "v 0 0 0\nv .1 0 0\nv 0 .1 0\nv 0 0 .1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
SCAN = "/world/yard/model/{}/link/base_link/sensor/top/scan"
CAMERA = """<gazebo reference="mast"><sensor name="eye" type="camera"><topic>eye/image</topic>
  <camera><image><width>16</width><height>12</height></image></camera></sensor></gazebo>"""
BRIDGE_FILE = """
- {topic_name: /clock, ros_type_name: rosgraph_msgs/msg/Clock, gz_type_name: gz.msgs.Clock}
- {ros_topic_name: drive, gz_topic_name: /model/a/cmd_vel, direction: ROS_TO_GZ,
    ros_type_name: geometry_msgs/msg/TwistStamped, gz_type_name: gz.msgs.Twist}
- {ros_topic_name: wheel_odom, gz_topic_name: /model/a/odometry, direction: GZ_TO_ROS, lazy: true,
    ros_type_name: nav_msgs/msg/Odometry, gz_type_name: gz.msgs.Odometry}
- {ros_topic_name: tf, gz_topic_name: /model/a/tf,
    ros_type_name: tf2_msgs/msg/TFMessage, gz_type_name: gz.msgs.Pose_V}
- {topic_name: /model/a/odometri, ros_type_name: nav_msgs/msg/Odometry, gz_type_name: gz.msgs.Odometry}
"""


class Project:
    def __init__(self, folder, processes):
        self.folder, self._processes = folder, processes
        self.share = folder / "install/share/rover_description"
        environment = as_installed(folder) | {"GZ_SIM_RESOURCE_PATH": str(folder / "worlds")}
        for path, text in {
            folder / "worlds/yard.sdf": WORLD,
            folder / "install/share/ament_index/resource_index/packages/rover_description": "",
            self.share / "body.obj": TETRAHEDRON,
            folder / "private/body.obj": TETRAHEDRON,
            folder / "private/bridge.yaml": BRIDGE_FILE,
        }.items():
            path.parent.mkdir(exist_ok=True)
            path.write_text(text)
        command = [*GAZEBO, "gz_sim", "-s", "-v4", "yard.sdf"]
        self.sim = processes.enter_context(contextlib.closing(Remote(command, folder, environment)))

    def start(self, *command):
        process = subprocess.Popen(
            [*GAZEBO, *map(str, command)],
            cwd=self.folder / "private",
            env=self.sim.env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self._processes.enter_context(process)
        self._processes.callback(process.terminate)
        return process

    def publishers(self, topic):
        return self.sim.node.count_publishers(topic)


def ended(process):
    output = process.communicate(timeout=PATIENCE)[0]
    assert "Traceback" not in output, output
    return process.returncode, output


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """The bridge and `create` start with the simulator, and the description comes last."""
    with contextlib.ExitStack() as processes:
        project = Project(tmp_path_factory.mktemp("project"), processes)
        sim, namespace = project.sim, ("--ros-args", "-r", "__ns:=/lab")
        project.bridge = project.start(
            "parameter_bridge", *namespace, "-p", "config_file:=bridge.yaml", "-r", "drive:=/go"
        )
        project.start("image_bridge", "/eye/image", "--ros-args", "-r", "/eye/image:=/front/raw")
        flags = "-topic robot_description -name a -allow_renaming true -x 1 -y -2e0 -z 0.01 -Y=0.0"
        create = project.start("create", *flags.split(), *namespace)
        sim.logs("yard is paused")
        urdf = rover(CAMERA, visual='<mesh filename="package://rover_description/body.obj"/>')
        sim.node.create_publisher(String, "/lab/robot_description", LATCHED).publish(
            String(data=urdf)
        )
        code, output = ended(create)
        assert code == 0, output
        sim.until(lambda: project.publishers("/lab/wheel_odom"))
        yield project


def test_the_world_is_found_on_gazebos_path_and_starts_paused(project):
    state = project.sim.ok("GetSimulationState").state
    assert state.state == SimulationState.STATE_PAUSED
    assert xyz(project.sim.truth("wall").pose.position) == pytest.approx([4.5, 0, 1])


def test_a_robot_that_is_placed_in_the_floor_stands_on_it(project):
    assert xyz(project.sim.truth("a").pose.position)[1:] == pytest.approx([-2, 0.1], abs=0.003)


def test_the_bridges_file_gives_the_names_and_the_type_of_the_command(project):
    sim = project.sim
    assert sim.until(lambda: sim.topics().get("/go")) == ["geometry_msgs/msg/TwistStamped"]
    odometry, transforms = sim.listen("/lab/wheel_odom", Odometry), sim.listen("/lab/tf", TFMessage)
    commands, command = sim.publisher("/go", TwistStamped), TwistStamped()
    command.twist.linear.x = 0.3

    def has_speed():
        commands.publish(command)
        return odometry and odometry[-1].twist.twist.linear.x == pytest.approx(0.3, abs=0.01)

    sim.step_until(has_speed)
    commands.publish(TwistStamped())
    sim.step_until(lambda: transforms)
    assert {t.child_frame_id for m in transforms for t in m.transforms} == {"base_link"}


def test_what_no_entry_names_is_not_on_ros(project):
    for topic in ("/odom", "/scan", "/tf", "/joint_states", "/a/robot_description"):
        project.sim.until(lambda topic=topic: not project.publishers(topic))
    project.sim.until(lambda: not project.sim.node.count_subscribers("/cmd_vel"))


def test_the_image_bridge_adds_the_compressed_image_below_the_remapped_name(project):
    images = project.sim.listen("/front/raw", Image)
    compressed = project.sim.listen("/front/raw/compressed", CompressedImage)
    project.sim.step_until(lambda: images and compressed)
    assert (images[0].width, images[0].height) == (16, 12)
    assert "compressedDepth is not bridged" not in project.sim.output


def test_an_entry_that_matches_nothing_is_named_with_the_nearest_topic(project):
    line = project.sim.logs("/model/a/odometri is not bridged")
    assert "WARN" in line
    assert "did you mean '/model/a/odometry'" in line
    assert "/clock is not bridged" not in project.sim.output


def test_a_later_bridge_gives_a_second_robots_scan_in_three_types(project):
    sim, file = project.sim, project.folder / "private/rover.urdf"
    file.write_text(rover(visual=f'<mesh filename="file://{project.share}/body.obj"/>'))
    parameters = "--ros-args -p name:=b -p x:=1.5 -p y:=3 -p Y:=0.1 -p file:=rover.urdf"
    assert ended(project.start("create", "-name", "flag", *parameters.split()))[0] == 0
    assert yaw(sim.truth("b").pose.orientation) == pytest.approx(0.1, abs=0.003)
    scan = SCAN.format("b")
    on_mast = scan.replace("base_link", "mast")
    project.start(
        "parameter_bridge",
        f"{scan}@sensor_msgs/msg/LaserScan[gz.msgs.LaserScan",
        f"{scan}/points@sensor_msgs/msg/PointCloud2@gz.msgs.PointCloudPacked",
        f"{on_mast}@sensor_msgs/Range[gz.msgs.LaserScan",
        "/model/b/odometry@nav_msgs/msg/Odometry]gz.msgs.Odometry",
        *("--ros-args", "-r", f"{scan}:=front"),
    )
    inboxes = [
        sim.listen(topic, kind)
        for topic, kind in (("front", LaserScan), (f"{scan}/points", PointCloud2), (on_mast, Range))
    ]
    sim.step_until(lambda: all(inboxes))
    scans, clouds, ranges = inboxes
    expected = [2.5 / math.cos(0.1 + angle) for angle in (-0.2, -0.1, 0, 0.1, 0.2)]
    assert list(scans[0].ranges) == pytest.approx(expected, abs=0.01)
    x, y = np.frombuffer(clouds[0].data, np.float32).reshape(5, -1)[:, :2].T
    assert x * math.cos(0.1) - y * math.sin(0.1) == pytest.approx([2.5] * 5, abs=0.01)
    assert (ranges[0].range, ranges[0].field_of_view) == pytest.approx((2.5, 0.4), abs=0.01)
    assert "in the direction GZ_TO_ROS" in sim.logs("/model/b/odometry is not bridged")


def test_create_fails_with_the_reason(project):
    secret = rover(visual=f'<mesh filename="file://{project.folder}/private/body.obj"/>')
    taken = "--ros-args", "-p", 'xml:=\'<robot name="a"><link name="l"/></robot>\''
    attempts = {
        "outside the folders that requests may read": ("-string", secret),
        "an entity named 'a' exists": ("-param", "xml", *taken),
    }
    for reason, process in [(r, project.start("create", *a)) for r, a in attempts.items()]:
        code, output = ended(process)
        assert (code, reason in output) == (1, True), output


def test_a_message_that_holds_no_entries_is_dropped(project):
    project.sim.publisher("/roqsim/gz_bridge", String, LATCHED).publish(String(data='[{"a": 1}]'))
    project.sim.logs("dropped a message on roqsim/gz_bridge")


def test_a_bridge_ends_cleanly_and_its_names_stay(project):
    project.bridge.send_signal(signal.SIGINT)
    assert ended(project.bridge)[0] == 0
    odometry = project.sim.listen("/lab/wheel_odom", Odometry)
    project.sim.step_until(lambda: odometry)
