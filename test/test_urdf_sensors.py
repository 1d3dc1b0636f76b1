"""Sensors, friction and colours from <gazebo> tags."""

import math
from pathlib import Path

import numpy as np
import pytest

from roqsim.core.assembly import compiled
from roqsim.core.geometry import Twist

from support.urdf import WALL, box, gazebo, joint, link, parse, plugin, robot, tags

# A head in a housing, 0.5 m up and 1 m ahead of the origin.
STAND = (
    link("world") + link("head", box("0.08 0.08 0.08")) + joint("world", "head", at="1 0 0.5")
    + link("optical") + joint("head", "optical", rpy="-1.57 0 -1.57")
)  # fmt: skip
RANGE = tags(range=tags(min=0.1, max=20))
FORWARD = tags(horizontal=tags(samples=1, min_angle=0, max_angle=0))
LENS = tags(
    horizontal_fov=math.pi / 2, image=tags(width=32, height=24), clip=tags(near=0.02, far=50)
)


def sensor(kind, inner="", name="eye"):
    return gazebo(f'<sensor name="{name}" type="{kind}">{inner}</sensor>', "head")


def keys_of(*sensors):
    return {entry.label: entry.config for entry in parse(robot(STAND, *sensors)).entries}


def test_a_classic_lidar_skips_its_housing_and_measures_the_room(load):
    sim = load(Path(__file__).parent / "data/urdf/rover.urdf")
    scan = sim.read("scan")
    assert (scan.frame, scan.scan_time, scan.range_max) == ("laser", 0.2, 12)
    assert scan.ranges == pytest.approx([WALL - 0.1, WALL, WALL + 0.1], abs=0.01)


def test_a_sensor_with_a_pose_gets_a_frame_that_is_where_it_is(load, write):
    inner = tags(
        pose=f"0.5 0 0 0 0 {math.pi}", gz_frame_id="head", lidar=tags(scan=FORWARD) + RANGE
    )
    sim = load(write("bot.urdf", robot(STAND, sensor("gpu_lidar", inner))))
    (transform,) = sim.read("robot.lidar/tf_static").transforms
    assert sim.read("scan").ranges == pytest.approx([WALL + 1.5], abs=0.01)
    assert sim.read("scan").frame == transform.child != "head"
    assert transform.pose.position == pytest.approx((1.5, 0, 0.5))


def test_vertical_samples_make_a_3d_lidar(load, write):
    scan = FORWARD + tags(vertical=tags(samples=2, min_angle=-math.pi / 4, max_angle=0))
    sim = load(write("bot.urdf", robot(STAND, sensor("ray", tags(ray=tags(scan=scan) + RANGE)))))
    expected = np.array([(0.5, 0, -0.5), (WALL - 1, 0, 0)])
    assert sim.read("points").points[:, 0] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("kind", ["depth", "depth_camera", "rgbd_camera"])
@pytest.mark.parametrize("backend", ["raycast", pytest.param("", marks=pytest.mark.gl)])
def test_a_depth_camera_looks_out_of_its_housing(load, write, monkeypatch, kind, backend):
    if backend:
        monkeypatch.setenv("MUJOCO_GL", "disable")
    sim = load(write("bot.urdf", robot(STAND, sensor(kind, tags(camera=LENS)))))
    info, depth = sim.read("camera_info"), sim.read("depth")
    assert (info.frame, depth.frame) == ("optical", "optical")
    assert (info.width, info.height, info.fx) == pytest.approx((32, 24, 16))
    assert depth.pixels[11, 16] == pytest.approx(WALL - 1, abs=0.02)


def test_a_camera_does_not_claim_a_frame_that_is_not_optical():
    named = plugin("libgazebo_ros_camera.so", tags(frameName="head"))
    assert keys_of(sensor("camera", named))["camera"]["frame_id"] == "optical"


@pytest.mark.parametrize(
    ("kind", "inner", "expected"),
    [
        (
            "ray",
            plugin("libgazebo_ros_laser.so", tags(topicName="/front/scan")),
            {"scan": "front/scan"},
        ),
        ("ray", plugin("x", tags(ros=tags(namespace="/a", argument="~/out:=b"))), {"scan": "a/b"}),
        ("gpu_lidar", tags(topic="2d-scan"), {"scan": "_2d_scan"}),
        ("imu", tags(topic="__default_topic__"), {"imu": "imu/data"}),
        ("camera", plugin("x"), {"image": "eye/image_raw", "camera_info": "eye/camera_info"}),
        (
            "camera",
            tags(topic="rgb/image"),
            {"image": "rgb/image", "camera_info": "rgb/camera_info"},
        ),
        ("rgbd_camera", tags(topic="cam"), {"depth": "cam/depth_image", "points": "cam/points"}),
        (
            "depth",
            plugin("x", tags(cameraName="k", pointCloudTopicName="d/p")),
            {"points": "k/d/p"},
        ),
        (
            "depth",
            plugin("x", tags(ros=tags(remapping="/eye/image_raw:=/color"))),
            {"image": "color", "compressed": "color/compressed"},
        ),
    ],
)
def test_topics_follow_each_spelling(kind, inner, expected):
    (keys,) = keys_of(sensor(kind, inner)).values()
    assert keys["topics"].items() >= expected.items()


def test_sensors_never_share_a_label_or_a_topic(load, write):
    twins = [sensor(kind) for kind in ("gpu_lidar", "camera", "imu") for _ in range(3)]
    assert len(keys_of(*twins)) == 9
    load(write("bot.urdf", robot(STAND, *twins)))


def test_imus_are_read_with_their_noise(load, write):
    noise = tags(angular_velocity=tags(z=tags(noise=tags(stddev=0.01))))
    hector = tags(
        bodyName="optical", topicName="raw", accelGaussianNoise="0.2 0.2 0.2", updateRate=40
    )
    sensors = (
        sensor("imu", tags(update_rate=1000, imu=noise)),
        gazebo(plugin("libhector_gazebo_ros_imu.so", hector)),
    )
    first, second = keys_of(*sensors).values()
    assert (first["gyro_stddev"], first["accel_stddev"]) == (0.01, 0)
    assert (second["accel_stddev"], second["rate_hz"], second["frame_id"]) == (0.2, 40, "optical")
    reading = load(write("bot.urdf", robot(STAND, *sensors))).read("robot.imu/imu")
    assert reading.linear_acceleration == pytest.approx((0, 0, 9.81), abs=1e-6)


@pytest.mark.parametrize("spelling", ["<mu1>0.2</mu1><mu2>0.2</mu2>", '<mu1 value="0.2"/>'])
def test_friction_sets_how_far_a_crate_slides(load, write, spelling):
    sim = load(
        write("crate.urdf", robot(link("crate", box("0.3 0.3 0.05")), gazebo(spelling, "crate")))
    )
    sim.set_state("crate", twist=Twist((2, 0, 0)))
    sim.run(1.5)
    assert sim.state("crate").pose.position[0] == pytest.approx(2**2 / (2 * 0.2 * 9.81), rel=0.05)


@pytest.mark.parametrize(
    "spelling", [tags(material="Gazebo/Red"), tags(visual=tags(material=tags(diffuse="1 0 0 1")))]
)
def test_gazebo_colours_apply(spelling):
    built = compiled(parse(robot(STAND, gazebo(spelling, "head"))).spec)
    assert built.geom("head_visual").rgba == pytest.approx((1, 0, 0, 1))


def test_what_is_ignored_is_listed_in_one_warning(load, write, caplog):
    rest = (
        gazebo(plugin("libmagic.so")) + gazebo(tags(kp=1, mu1=1), "head") + gazebo("<kp/>", "typo")
    )
    load(write("bot.urdf", robot(STAND, sensor("gps", name="fix"), rest)))
    (warning,) = caplog.messages
    assert all(word in warning for word in ("libmagic.so", "gps sensor fix", "<kp>", "typo"))
    assert "mu1" not in warning


def test_a_sensor_on_the_world_link_stays_in_the_room(load, write):
    inner = tags(pose="2 0 1 0 0 0", lidar=tags(scan=FORWARD) + RANGE)
    eye = gazebo(f'<sensor name="eye" type="gpu_lidar">{inner}</sensor>', "world")
    links = link("world") + link("base", box())
    sim = load(write("bot.urdf", robot(links, joint("world", "base"), eye)))
    assert sim.read("scan").ranges == pytest.approx([WALL - 2], abs=0.01)
    floating = parse(robot(links, joint("world", "base", "floating"), eye))
    assert any("floats free" in note for _, note in floating.notes)
