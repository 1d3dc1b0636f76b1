"""A world whose `gz_bridge` file names its topics. The Gazebo names are those of gz-sim 8."""

import pytest
import yaml

from roqsim.core.commands import Spawn
from roqsim.errors import InputError, WorldError
from roqsim.inputs.resources import Resolver
from roqsim.session.session import Session
from roqsim.world.config import gz_bridge
from roqsim.world.config.gz_routes import Routes
from roqsim.world.loader import load_world
from roqsim.world.planning.creating import Create

from support.gz_rover import LIDAR, rover

WORLD = """
components:
  - spawn_robot: {model: rover.urdf}
    name: my-bot
  - ros2_bridge: {gz_bridge: bridge.yaml}
"""
LINK = "/world/any/model/my-bot/link/base_link/sensor"
IMAGE, INFO, CLOUD = (f"sensor_msgs/msg/{name}" for name in ("Image", "CameraInfo", "PointCloud2"))


def sensor(type_, inside="", on="mast"):
    return f'<gazebo reference="{on}"><sensor name="s" type="{type_}">{inside}</sensor></gazebo>'


def entry(gz, ros_type, ros="out", **more):
    names = {"gz_topic_name": gz, "ros_topic_name": ros}
    return names | {"ros_type_name": ros_type, "gz_type_name": "gz.msgs.Any", **more}


@pytest.fixture
def load(write):
    def load(entries, more=""):
        write("rover.urdf", rover(more))
        write("bridge.yaml", entries if isinstance(entries, str) else yaml.safe_dump(entries))
        return load_world(str(write("world.yaml", WORLD)), [], Resolver())

    return load


def on_ros(session, settings=None):
    settings = settings or session.world.bridge
    ports = session.simulation.scene.ports.values()
    return {port.key: settings.topic(port) for port in ports if settings.publishes(port)}


BATTERY = """<gazebo><plugin filename="gz-sim-linearbatteryplugin-system" name="b">
  <battery_name>pack</battery_name><voltage>12</voltage><capacity>5</capacity></plugin></gazebo>"""
SECOND_LIDAR = f'<gazebo reference="skid">{LIDAR.format(name="low", topic="")}</gazebo>'
NAMES = [
    ("", "/model/my-bot/cmd_vel", "geometry_msgs/msg/Twist", "diff_drive/cmd_vel"),
    (
        "",
        "/world/w/model/my-bot/joint_state",
        "sensor_msgs/msg/JointState",
        "diff_drive/joint_states",
    ),
    (SECOND_LIDAR, f"{LINK}/low/scan", "sensor_msgs/msg/LaserScan", "low/scan"),
    (sensor("imu"), f"{LINK}/s/imu", "sensor_msgs/msg/Imu", "imu/imu"),
    (sensor("imu", "<topic>/a/b</topic>"), "a/b", "sensor_msgs/Imu", "imu/imu"),
    (sensor("camera"), f"{LINK}/s/image", IMAGE, "camera/image"),
    (sensor("camera", "<topic>c/raw</topic>"), "/c/camera_info", INFO, "camera/camera_info"),
    (sensor("depth_camera"), f"{LINK}/s/depth_image/points", CLOUD, "camera/points"),
    (sensor("rgbd_camera", "<topic>c</topic>"), "/c/depth_image", IMAGE, "camera/depth"),
    (sensor("rgbd_camera"), f"{LINK}/s/camera_info", INFO, "camera/camera_info"),
    (sensor("navsat"), f"{LINK}/s/navsat", "sensor_msgs/msg/NavSatFix", "gnss/fix"),
    (
        sensor("magnetometer"),
        f"{LINK}/s/magnetometer",
        "sensor_msgs/msg/MagneticField",
        "magnetometer/magnetic_field",
    ),
    (
        sensor("force_torque", on="left_joint"),
        "/world/w/model/my-bot/joint/left_joint/sensor/s/forcetorque",
        "geometry_msgs/msg/WrenchStamped",
        "force_torque/wrench",
    ),
    (
        BATTERY,
        "/model/my-bot/battery/pack/state",
        "sensor_msgs/msg/BatteryState",
        "battery/battery_state",
    ),
]


@pytest.mark.parametrize(("more", "gz", "ros_type", "key"), NAMES, ids=[row[1] for row in NAMES])
def test_an_entry_names_the_endpoint_that_has_its_gazebo_name(load, more, gz, ros_type, key):
    with Session(load([entry(gz, ros_type)], more)) as session:
        topics = on_ros(session)
    assert [k for k, topic in topics.items() if topic == "/out"] == [f"my-bot.{key}"]
    assert not {"/scan", "/odom", "/cmd_vel", "/joint_states"} & set(topics.values())
    assert "my-bot.diff_drive/tf" not in topics


def test_a_sensor_with_a_plugin_of_gazebo_classic_needs_no_entry(load):
    plugin = '<plugin name="p" filename="libgazebo_ros_imu_sensor.so"/>'
    world = load([entry("/clock", "rosgraph_msgs/msg/Clock")], sensor("imu", plugin))
    with Session(world) as session:
        assert on_ros(session)["my-bot.imu/imu"] == "/imu/data"


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ("topic_name: scan\n", "bridge.yaml: a bridge's file is a list"),
        ("- scan\n", "bridge.yaml:1: an entry is a mapping"),
        ("- {topic_name: scan, gz_type_name: a}\n", "ros_type_name"),
        ([entry("a", IMAGE, direction="IN")], "bridge.yaml:1: direction"),
        ([entry("a", IMAGE, topic_name="b")], "give either topic_name, or"),
        ([entry("a", IMAGE, ros="my-topic")], "'my-topic' is not a ROS topic"),
    ],
)
def test_a_mistake_in_the_file_is_named(load, entries, message):
    with pytest.raises(WorldError, match=message):
        load(entries)


def test_a_key_that_has_no_effect_is_named(load, caplog):
    load([entry("a", IMAGE, frame_id="eye", lazy=True)])
    assert "'frame_id' has no effect" in caplog.text
    assert "lazy" not in caplog.text


@pytest.mark.parametrize("argument", ["scan", "scan@sensor_msgs/msg/LaserScan", "@a[b", "a@b[c]d"])
def test_a_malformed_argument_is_refused(argument):
    with pytest.raises(InputError, match="is not TOPIC@ROS_TYPE"):
        gz_bridge.from_argument(argument)


@pytest.fixture
def empty():
    with Session(load_world("empty.sdf", [], Resolver()), confine=True) as session:
        yield session


def test_created_robots_get_no_namespace_and_leave_their_links_to_another_node(empty):
    for name in ("a", "b"):
        empty.execute(Create(text=rover(), name=name))
    empty.execute(Spawn(text=rover(), name="c"))
    scene = empty.simulation.scene
    topics = on_ros(empty, empty.world.bridge.routed(Routes([], scene.entities.values())))
    assert [topics[f"{name}.diff_drive/tf"] for name in "abc"] == ["/tf", "/tf", "/c/tf"]
    assert [topics[f"{name}.diff_drive/odom"] for name in "ab"] == ["/odom", "/b/odom"]
    assert {key[0] for key in topics if ".link_frames/" in key} == {"c"}


def test_a_file_outside_the_allowed_folders_gives_its_text_but_not_its_meshes(empty, write):
    write("body.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    file = write("rover.urdf", text := rover(visual='<mesh filename="body.obj"/>'))
    with pytest.raises(InputError, match="start the simulator with --resource-dir"):
        empty.execute(Create(model=str(file), text=text))
    with pytest.raises(InputError, match="outside the folders"):
        empty.execute(Create(model=str(file)))
    assert empty.execute(Create(model=str(file), text=rover())) == "rover"
