"""Sensor topics, as a ROS user would consume them."""

import math
import os

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Vector3Stamped, WrenchStamped
from nav_msgs.msg import Odometry
from pytest import approx
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import (
    BatteryState,
    CameraInfo,
    CompressedImage,
    Image,
    Imu,
    JointState,
    LaserScan,
    MagneticField,
    NavSatFix,
    NavSatStatus,
    PointCloud2,
    Range,
)
from std_msgs.msg import Bool
from tf2_msgs.msg import TFMessage

from support.clouds import read_points
from support.paths import DATA
from support.ros import BEST_EFFORT, BRIDGE, LATCHED, lookup, seconds, xyz
from support.worlds import distance_to_walls, prop, robot, world

TOPICS = {
    "/clock": Clock,
    "/odom": Odometry,
    "/tf": TFMessage,
    "/joint_states": JointState,
    "/scan": LaserScan,
    "/imu/data": Imu,
    "/diagnostics": DiagnosticArray,
    "/rgbd_camera/image_raw": Image,
    "/rgbd_camera/image_raw/compressed": CompressedImage,
    "/rgbd_camera/camera_info": CameraInfo,
    "/rgbd_camera/depth/image_raw": Image,
    "/rgbd_camera/points": PointCloud2,
}
MARKER = '<mujoco><worldbody><geom size="0.1" rgba="1 0 0 1"/></worldbody></mujoco>'
BALL = np.array([1.5, 1.1, 0.6])


def pixels(image, dtype):
    return np.frombuffer(image.data, dtype).reshape(image.height, image.width, -1).squeeze()


def red(colors):
    return (colors[..., 0] > 60) & (colors[..., 1:].max(axis=-1) < 0.5 * colors[..., 0])


def test_reliable_and_best_effort_subscribers_get_every_topic(bridge):
    sim = bridge("roqsim_ros_bridge:turtlebot_ros2")
    for topic, kind in TOPICS.items():
        inboxes = [sim.listen(topic, kind, BEST_EFFORT), sim.listen(topic, kind)]
        sim.until(lambda inboxes=inboxes: all(inboxes))
        for subscription in list(sim.node.subscriptions):
            sim.node.destroy_subscription(subscription)
    static = sim.listen("/tf_static", TFMessage, LATCHED)
    wanted = {"base_footprint", "rplidar_link", "imu_link", "oakd_rgb_camera_optical_frame"}
    sim.until(lambda: wanted <= {t.child_frame_id for m in static for t in m.transforms})


def test_a_best_effort_subscriber_gets_images_larger_than_the_default_shared_memory(bridge):
    sim = bridge(world(robot(oakd_camera={"width": 640, "height": 480})), "--paused")
    images = sim.listen("/rgbd_camera/image_raw", Image, BEST_EFFORT)
    sim.step_until(lambda: images)
    for _ in range(10):
        sim.step(50)
        assert len(sim.at(images, sim.now()).data) == 640 * 480 * 3


def test_a_scan_lands_on_the_walls_through_tf_at_its_own_stamp_without_any_gl(remote, write):
    entry = robot(lidar={"rate_hz": 7}, diff_drive={"test_cmd": [0.4, 0.1]})
    command = (*BRIDGE, "--world", write("world.yaml", world(entry)), "--paused")
    sim = remote(*command, env=os.environ | {"MUJOCO_GL": "disable", "DISPLAY": ""})
    scans, moving = sim.listen("/scan", LaserScan), sim.listen("/tf", TFMessage)
    static = sim.listen("/tf_static", TFMessage, LATCHED)
    sim.step_until(lambda: scans and any(m.transforms[0].header.frame_id == "odom" for m in moving))
    sim.ok("ResetSimulation")
    sim.step(math.ceil(3 * 500 / 7))  # Up to a scan that is off the odometry's own 50 Hz grid.
    scan = sim.at(scans, sim.now())
    [pose] = sim.until(
        lambda: lookup(static, moving, "odom", scan.header.frame_id, scan.header.stamp)
    )
    heading = math.atan2(pose[1, 0], pose[0, 0])
    angles = heading + np.linspace(scan.angle_min, scan.angle_max, len(scan.ranges))
    assert list(scan.ranges) == approx(
        [distance_to_walls(*pose[:2, 3], a) for a in angles], abs=0.01
    )


def test_on_an_empty_floor_every_beam_is_plus_infinity_unless_told_otherwise(bridge):
    other = robot(name="other", at=(100, 0), namespace="other", lidar={"no_return_range": 11.9})
    sim = bridge(world(robot(), other, world="empty_floor"), "--paused")
    plain, substituted = sim.listen("/scan", LaserScan), sim.listen("/other/scan", LaserScan)
    sim.step_until(lambda: len(plain) > 20 and substituted)
    assert {value for scan in plain for value in scan.ranges} == {math.inf}
    assert set(substituted[0].ranges) == {float(np.float32(11.9))}


def test_the_imu_follows_rep_145(bridge):
    sim = bridge(world(robot(imu={"orientation": False, "gyro_stddev": 0.1})), "--paused")
    samples = sim.listen("/imu/data", Imu)
    sim.step_until(lambda: len(samples) > 50)
    imu = samples[-1]
    assert xyz(imu.linear_acceleration) == approx((0, 0, 9.81), abs=0.01)
    assert (imu.header.frame_id, imu.orientation_covariance[0]) == ("imu_link", -1)
    assert imu.angular_velocity_covariance.reshape(3, 3) == approx(0.01 * np.eye(3))
    assert not imu.linear_acceleration_covariance.any()


@pytest.fixture
def studio(bridge, write):
    """A robot that has turned on the spot towards a red ball, with its camera's latest messages."""
    marker = prop(write("marker.xml", MARKER), "marker", BALL.tolist(), motion="static")
    entry = robot(diff_drive={"test_cmd": [0, 0.4]})
    second = {
        "depth_encoding": "16UC1",
        "topic_prefix": "mm",
        "frame_id": "oakd_rgb_camera_optical_frame",
    }
    entry["components"].append({"oakd_camera": second, "name": "mm"})
    sim = bridge(world(entry, marker), "--paused")
    topics = {name: kind for name, kind in TOPICS.items() if "rgbd" in name} | {
        "/mm/depth/image_raw": Image
    }
    inboxes = {topic: sim.listen(topic, kind) for topic, kind in topics.items()}
    moving, static = sim.listen("/tf", TFMessage), sim.listen("/tf_static", TFMessage, LATCHED)
    sim.step_until(lambda: all(inboxes.values()) and moving)
    for inbox in inboxes.values():
        sim.at(inbox, sim.now())
        inbox.clear()
    sim.ok("ResetSimulation")
    sim.step(500)
    latest = {
        topic.removeprefix("/rgbd_camera/"): sim.at(inbox, 1.0) for topic, inbox in inboxes.items()
    }
    header = latest["image_raw"].header
    [pose] = sim.until(lambda: lookup(static, moving, "odom", header.frame_id, header.stamp))
    pose[2, 3] += (
        sim.truth().pose.position.z
    )  # odom starts at base_link, which is not on the floor.
    return latest, pose


@pytest.mark.gl
def test_camera_messages_agree_with_each_other_and_with_the_world(studio):
    latest, pose = studio
    image, info, cloud = latest["image_raw"], latest["camera_info"], latest["points"]
    assert len({(seconds(m.header.stamp), m.header.frame_id) for m in latest.values()}) == 1
    assert (image.width, image.height, info.width, info.height) == (320, 240, 320, 240)

    # K projects the ball, which is off centre, onto its pixels.
    k, on_ball = info.k.reshape(3, 3), red(pixels(image, np.uint8))
    u, v, w = k @ (np.linalg.inv(pose) @ [*BALL, 1])[:3]
    rows, columns = np.nonzero(on_ball)
    assert (columns.mean(), rows.mean()) == approx((u / w, v / w), abs=1)
    assert abs(u / w - 160) > 30

    # Back-projected depth and the cloud both land on its surface.
    depth = pixels(latest["depth/image_raw"], np.float32)
    projected = np.linalg.inv(k) @ np.stack((columns, rows, np.ones_like(rows))) * depth[on_ball]
    layout = {"names": [f.name for f in cloud.fields], "formats": ["<f4"] * 3 + ["4u1"]}
    points = np.frombuffer(cloud.data, layout).reshape(cloud.height, cloud.width)
    assert np.array_equal(red(points["rgb"][..., 2::-1]), on_ball)
    for found in (projected, np.stack([points[axis][on_ball] for axis in "xyz"])):
        in_world = (pose[:3, :3] @ found).T + pose[:3, 3]
        assert np.linalg.norm(in_world - BALL, axis=1) == approx(0.1, abs=0.01)

    # The sky is +inf in metres, 0 in millimetres and NaN in the cloud.
    millimetres = pixels(latest["/mm/depth/image_raw"], np.uint16)
    assert (depth[0, 0], millimetres[0, 0], np.isnan(points["z"][0, 0])) == (np.inf, 0, True)
    assert millimetres / 1000 == approx(np.where(np.isfinite(depth), depth, 0), abs=0.001)
    assert bytes(latest["image_raw/compressed"].data[:2]) == b"\xff\xd8"


def test_a_camera_publishes_its_calibration_and_encoding(bridge):
    lens = {"fx": 50, "fy": 55, "cx": 14, "cy": 9, "distortion": [-0.1, 0.02, 0.003, 0.004, 0.005]}
    keys = {"width": 32, "height": 24, "pos": [0, 0, 1], "baseline": 0.1, "encoding": "rgb16"}
    sim = bridge(world({"camera": lens | keys}), "--paused")
    infos = sim.listen("/camera/camera_info", CameraInfo)
    images = sim.listen("/camera/image_raw", Image)
    sim.step_until(lambda: infos and images)
    assert list(infos[0].d) == lens["distortion"]
    assert list(infos[0].k) == [50, 0, 14, 0, 55, 9, 0, 0, 1]
    assert list(infos[0].p) == [50, 0, 14, -5, 0, 55, 9, 0, 0, 0, 1, 0]
    assert (images[0].encoding, images[0].step, len(images[0].data)) == ("rgb16", 192, 192 * 24)


def test_a_3d_lidar_is_an_organised_cloud(bridge):
    keys = {"site": None, "pos": [0, 0, 1], "rays": 8, "channels": 3}
    sim = bridge(world({"lidar_3d": keys}), "--paused")
    clouds = sim.listen("/points", PointCloud2)
    cloud = sim.step_until(lambda: clouds)[0]
    assert (cloud.height, cloud.width, cloud.row_step) == (3, 8, 8 * cloud.point_step)
    points = read_points(cloud)
    assert points.dtype.names == ("x", "y", "z", "intensity", "ring")
    assert points[1, 2].tolist() == approx((0, 5, 0, 0, 1), abs=1e-5)


def test_the_small_sensors_publish_in_frames_that_tf_knows(bridge):
    rover = robot(str(DATA / "urdf/sensor_rover.urdf"), at=(3, 0))
    rover["components"] = [{"sonar": {"pos": [0, 0, 1]}, "name": "echo"}]
    sim = bridge(world(rover, spherical_coordinates={"latitude_deg": 48.0}), "--paused")
    kinds = {"fix": NavSatFix, "fix_velocity": Vector3Stamped, "imu/mag": MagneticField}
    kinds |= {"bumper": Bool, "wrench": WrenchStamped, "battery_state": BatteryState}
    heard = [sim.listen(topic, kind) for topic, kind in kinds.items()]
    echoes, static = sim.listen("echo", Range), sim.listen("tf_static", TFMessage, LATCHED)
    sim.step_until(lambda: min(map(len, (echoes, *heard))) > 3)
    fix, velocity, field, bumper, load, battery = (messages[-1] for messages in heard)
    assert (fix.latitude, fix.position_covariance[8]) == approx((48, 1e-4))
    assert (fix.status.status, fix.header.frame_id) == (NavSatStatus.STATUS_FIX, "mast")
    assert fix.position_covariance_type == NavSatFix.COVARIANCE_TYPE_DIAGONAL_KNOWN
    assert (velocity.vector.x, load.wrench.force.z) == approx((0, -9.81), abs=0.05)
    assert (field.magnetic_field.y, bumper.data) == (approx(22.8758e-6, rel=0.01), False)
    assert (battery.voltage, battery.percentage, battery.present) == (12, 1, True)
    assert battery.power_supply_status == BatteryState.POWER_SUPPLY_STATUS_FULL
    echo = echoes[-1]
    assert (echo.range, echo.max_range) == approx((2, 4), abs=0.01)
    assert echo.radiation_type == Range.ULTRASOUND
    sim.until(lambda: lookup(static, [], "base_link", echo.header.frame_id, None))
