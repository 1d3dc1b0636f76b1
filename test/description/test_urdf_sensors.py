"""Sensors, friction and colours from <gazebo> tags."""

import math

import numpy as np
import pytest

from roqsim.core.assembly import compiled
from roqsim.geometry import Pose, Twist

from support.paths import DATA
from support.urdf import WALL, box, extent, gazebo, joint, link, parse, plugin, robot, tags
from support.worlds import distance_to_walls, world
from support.worlds import robot as spawned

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
    sim = load(DATA / "urdf/rover.urdf")
    scan = sim.read("scan")
    assert (scan.frame, scan.scan_time, scan.range_max) == ("laser", 0.2, 12)
    assert scan.ranges == pytest.approx([WALL - 0.1, WALL, WALL + 0.1], abs=0.01)


def test_a_sensor_with_a_pose_gets_a_frame_that_is_where_it_is(load, write):
    inner = tags(
        pose=f"0.5 0 0 0 0 {math.pi}", gz_frame_id="head", lidar=tags(scan=FORWARD) + RANGE
    )
    sim = load(write("bot.urdf", robot(STAND, sensor("gpu_lidar", inner))))
    (transform,) = sim.read("robot.lidar/tf_static").transforms
    assert sim.read("scan").ranges == pytest.approx([0.5 - 0.04], abs=1e-4), "it faces the head"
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
    assert (first["rate_hz"], second["rate_hz"], second["frame_id"]) == (1000, 40, "optical")
    sim = load(write("bot.urdf", robot(STAND, *sensors)))
    reading = sim.read("robot.imu/imu")
    assert reading.angular_velocity_variance == pytest.approx((0, 0, 0.01**2))
    assert sim.read("robot.imu_2/imu").linear_acceleration_variance == pytest.approx(0.2**2)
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


FAN = tags(horizontal=tags(samples=5, min_angle=-0.6, max_angle=0.6))
RANGE_OUTPUT = tags(output_type="sensor_msgs/Range")


@pytest.mark.parametrize(
    ("kind", "inner", "expected"),
    [
        ("ray", plugin("libgazebo_ros_ray_sensor.so", RANGE_OUTPUT), (4, 1.2, 1)),
        (
            "ray",
            plugin("libgazebo_ros_ray_sensor.so", RANGE_OUTPUT + tags(radiation_type="ultrasound")),
            (4, 1.2, 0),
        ),
        ("ray", plugin("libgazebo_ros_range.so", tags(fov=0.5, radiation="INFRARED")), (4, 0.5, 1)),
        ("ray", plugin("libhector_gazebo_ros_sonar.so", tags(offset=0.1)), (4.1, 0, 0)),
        ("sonar", tags(sonar=tags(min=0.1, max=2, radius=2)), (0.5, math.pi / 2, 0)),
    ],
)
def test_a_ranger_casts_the_files_rays(load, write, caplog, kind, inner, expected):
    """A level fan misses the floor, which a cone as wide would meet. A `sonar` looks down its z."""
    rays = tags(ray=tags(scan=FAN) + RANGE) if kind == "ray" else ""
    echo = load(write("bot.urdf", robot(STAND, sensor(kind, rays + inner)))).read("range")
    assert (echo.range, echo.field_of_view, echo.radiation_type) == pytest.approx(
        expected, abs=1e-3
    )
    assert not caplog.messages


def test_what_is_ignored_is_listed_in_one_warning(load, write, caplog):
    rest = (
        gazebo(plugin("libmagic.so")) + gazebo(tags(kp=1, mu1=1), "head") + gazebo("<kp/>", "typo")
    )
    load(write("bot.urdf", robot(STAND, sensor("rfid", name="tags"), rest)))
    (warning,) = caplog.messages
    assert all(word in warning for word in ("libmagic.so", "rfid sensor tags", "<kp>", "typo"))
    assert "mu1" not in warning


def test_a_sensor_on_the_world_link_stays_in_the_room(load, write):
    inner = tags(pose="2 0 1 0 0 0", lidar=tags(scan=FORWARD) + RANGE)
    eye = gazebo(f'<sensor name="eye" type="gpu_lidar">{inner}</sensor>', "world")
    links = link("world") + link("base", box())
    sim = load(write("bot.urdf", robot(links, joint("world", "base"), eye)))
    assert sim.read("scan").ranges == pytest.approx([WALL - 2], abs=0.01)
    floating = parse(robot(links, joint("world", "base", "floating"), eye))
    assert any("floats free" in note for _, note in floating.notes)


def topics_of(sim):
    """The kind of message on each topic."""
    ports = sim._simulation.scene.ports.values()
    return {port.full_topic: port.endpoint.kind.__name__ for port in ports}


QUARTER = f"0 0 {math.sqrt(0.5)} {math.sqrt(0.5)}"


@pytest.mark.parametrize(
    ("pose", "place", "yaw"),
    [
        (f'<pose rotation_format="quat_xyzw">0.2 0 0 {QUARTER}</pose>', (1.2, 0, 0.5), 90),
        ('<pose degrees="1">0 0.2 0 0 0 90</pose>', (1, 0.2, 0.5), 90),
        ('<pose degrees="true">0 0.2 0 0 0 -90</pose>', (1, 0.2, 0.5), -90),
        ('<pose relative_to="mast">0.1 0 0 0 0 0</pose>', (1, 0.1, 0.7), 90),
        ('<pose relative_to="mast_joint"/>', (1, 0, 0.7), 90),
        ('<pose relative_to="__model__">2 1 1 0 0 0</pose>', (2, 1, 1), 0),
    ],
)
def test_a_sensors_pose_follows_sdformat(load, write, pose, place, yaw):
    mast = link("mast") + joint("head", "mast", at="0 0 0.2", rpy=f"0 0 {math.pi / 2}")
    sweep = tags(horizontal=tags(samples=2, min_angle=0, max_angle=math.pi / 2))
    down = tags(vertical=tags(samples=2, min_angle=-0.5, max_angle=0))
    eye = sensor("gpu_lidar", pose + tags(lidar=tags(scan=sweep + down) + RANGE))
    stand = link("world") + link("head", box("0.01 0.01 0.01"), at="0 0 0.1")
    stand += joint("world", "head", at="1 0 0.5")
    low, level = load(write("bot.urdf", robot(stand, mast, eye))).read("points").points
    headings = math.radians(yaw), math.radians(yaw + 90)
    expected = [distance_to_walls(*place[:2], heading) for heading in headings]
    assert np.linalg.norm(level, axis=1) == pytest.approx(expected, abs=1e-4)
    assert low[0, 2] == pytest.approx(-place[2], abs=1e-4)


def test_an_origin_can_be_a_quaternion(load, write):
    turned = f'<origin xyz="0 0 0.2" quat_xyzw="{QUARTER}"/>'
    mast = f'<joint name="j" type="fixed"><parent link="head"/><child link="mast"/>{turned}</joint>'
    bar = f'<visual name="bar">{turned}<geometry>{box("1 0.2 0.2")}</geometry></visual>'
    sim = load(write("bot.urdf", robot(STAND, link("mast"), mast)))
    assert sim.state("bot/mast").pose.yaw == pytest.approx(math.pi / 2)
    corners = extent(parse(robot(link("bar", more=bar))), "bar_visual")
    assert np.ptp(corners, axis=0) == pytest.approx((0.2, 1, 0.2))


@pytest.mark.parametrize(
    ("samples", "resolution", "count"), [(200, 2, 400), (200, 0.5, 100), (7, 1, 7)]
)
def test_a_scan_has_its_samples_times_its_resolution(load, write, samples, resolution, count):
    sweep = tags(samples=samples, resolution=resolution, min_angle=-2, max_angle=2)
    eye = sensor("ray", tags(ray=tags(scan=tags(horizontal=sweep)) + RANGE))
    scan = load(write("bot.urdf", robot(STAND, eye))).read("scan")
    expected = [distance_to_walls(1, 0, angle) for angle in np.linspace(-2, 2, count)]
    assert scan.ranges == pytest.approx(expected, abs=1e-4)
    assert scan.angle_increment == pytest.approx(4 / (count - 1))


def test_a_gz_lidar_with_rows_has_a_scan_on_its_topic_and_a_cloud_below_it(load, write):
    rows = tags(vertical=tags(samples=16, resolution=1, min_angle=-0.15, max_angle=0.15))
    eye = sensor("gpu_lidar", tags(topic="scan", lidar=tags(scan=FORWARD + rows) + RANGE))
    sim = load(write("bot.urdf", robot(STAND, eye)))
    assert topics_of(sim).items() >= {"/scan": "LaserScan", "/scan/points": "PointCloud"}.items()
    assert sim.read("scan").ranges == pytest.approx([WALL - 1], abs=1e-3)
    assert sim.read("points").points.shape == (16, 1, 3)


@pytest.mark.parametrize("rows", [1, 3])
@pytest.mark.parametrize(
    ("output", "kind"),
    [
        ("", "PointCloud"),
        ("sensor_msgs/PointCloud2", "PointCloud"),
        ("sensor_msgs/LaserScan", "LaserScan"),
    ],
)
def test_classics_output_type_chooses_a_scan_or_a_cloud(load, write, rows, output, kind):
    vertical = tags(
        vertical=tags(samples=rows, min_angle=-0.1 * (rows > 1), max_angle=0.1 * (rows > 1))
    )
    inner = tags(ros=tags(remapping="~/out:=beams")) + (output and tags(output_type=output))
    out = plugin("libgazebo_ros_ray_sensor.so", inner)
    sim = load(
        write(
            "bot.urdf",
            robot(STAND, sensor("ray", tags(ray=tags(scan=FORWARD + vertical) + RANGE) + out)),
        )
    )
    kinds = {topic: k for topic, k in topics_of(sim).items() if k in ("LaserScan", "PointCloud")}
    assert kinds == {"/beams": kind}


def test_a_gz_camera_keeps_its_topic_beside_the_sensors_system():
    system = plugin("gz-sim-sensors-system", tags(render_engine="ogre2"))
    topics = keys_of(sensor("camera", tags(topic="front/image") + system))["camera"]["topics"]
    assert (topics["image"], topics["camera_info"]) == ("front/image", "front/camera_info")


def reference_frame(inner):
    return tags(imu=tags(orientation_reference_frame=inner))


@pytest.mark.parametrize(
    ("inner", "yaw"),
    [
        ("", 0),
        (reference_frame(tags(localization="ENU")), 1.5),
        (reference_frame(tags(localization="NWU")), 1.5 - math.pi / 2),
        (reference_frame('<custom_rpy parent_frame="world">0 0 0.5</custom_rpy>'), 1),
        (plugin("libgazebo_ros_imu_sensor.so", tags(initial_orientation_as_reference="true")), 0),
        (
            plugin("libgazebo_ros_imu_sensor.so", tags(initial_orientation_as_reference="false")),
            1.5,
        ),
    ],
)
def test_an_imus_orientation_counts_from_the_files_reference(load, write, inner, yaw):
    path = write("bot.urdf", robot(link("head", box()), sensor("imu", inner)))
    sim = load(world(spawned(str(path), at=(0, 0, None, 1.5))))
    assert Pose(orientation=sim.read("imu").orientation).yaw == pytest.approx(yaw, abs=1e-6)
    sim.set_state("robot", Pose.at(0, 0, 0.05, yaw=1.8))
    assert Pose(orientation=sim.read("imu").orientation).yaw == pytest.approx(yaw + 0.3, abs=1e-6)


def test_classics_drive_publishes_its_transform_only_if_told_and_has_the_files_covariance(
    load, write
):
    text = (DATA / "urdf/rover.urdf").read_text()
    assert "robot.diff_drive/tf" in load(write("told.urdf", text)).endpoints
    stated = tags(covariance_x=0.25, covariance_y=0.5, covariance_yaw=0.75)
    sim = load(write("bot.urdf", text.replace(tags(publish_odom_tf="true"), stated)))
    assert "robot.diff_drive/tf" not in sim.endpoints
    x, y, *_, yaw = sim.read("odom").pose_variance
    assert (x, y, yaw) == (0.25, 0.5, 0.75)
