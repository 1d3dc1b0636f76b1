"""Messages that are packed by hand must read back through rclpy."""

from dataclasses import dataclass

import numpy as np
import pytest
from nav_msgs.msg import Odometry
from rclpy.serialization import deserialize_message, serialize_message
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import LaserScan, PointCloud2
from tf2_msgs.msg import TFMessage

from roqsim import InputError, Pose, Twist, messages
from roqsim.export import bag_messages
from roqsim.messages import cdr
from roqsim.messages.declaration import columns, message_type, to_ros
from roqsim.messages.ros_classes import build, load

from support.clouds import read_points
from support.ros import xyz

POSE = Pose((1.0, 2.0, 3.0), (0.1, 0.2, 0.3, 0.4))
STAMP = 12_000_000_034
NAMES = ["", "a", "ab", "abc", "abcd", "abcde", "abcdef", "abcdefg", "roue_arrière"]


def wxyz(q):
    return q.w, q.x, q.y, q.z


def test_the_clock():
    clock = deserialize_message(cdr.clock(STAMP), Clock).clock
    assert (clock.sec, clock.nanosec) == (12, 34)


@pytest.mark.parametrize("frame", NAMES)
def test_odometry_with_names_of_every_alignment(frame):
    for child in NAMES:
        twist, variances = Twist((4.0, 5.0, 6.0), (7.0, 8.0, 9.0)), (1.0, 2.0, 3.0, 4.0, 5.0, 6.0)
        sent = messages.Odometry(STAMP, frame, child, POSE, twist, variances, variances[::-1])
        read = deserialize_message(cdr.odometry_encoder(str)(sent), Odometry)
        assert (read.header.stamp.nanosec, read.header.frame_id, read.child_frame_id) == (
            34,
            frame,
            child,
        )
        assert (tuple(xyz(read.pose.pose.position)), wxyz(read.pose.pose.orientation)) == POSE
        assert (tuple(xyz(read.twist.twist.linear)), tuple(xyz(read.twist.twist.angular))) == twist
        assert np.array_equal(read.pose.covariance.reshape(6, 6), np.diag(variances))
        assert np.array_equal(read.twist.covariance.reshape(6, 6), np.diag(variances[::-1]))


@pytest.mark.parametrize("parent", NAMES)
def test_transforms_with_names_of_every_alignment(parent):
    sent = messages.Transforms(STAMP, [messages.Transform(parent, child, POSE) for child in NAMES])
    read = deserialize_message(cdr.transforms_encoder(str.upper)(sent), TFMessage).transforms
    assert [(t.header.frame_id, t.child_frame_id) for t in read] == [
        (parent.upper(), n.upper()) for n in NAMES
    ]
    assert {(t.header.stamp.sec, t.header.stamp.nanosec) for t in read} == {(12, 34)}
    assert {(tuple(xyz(t.transform.translation)), wxyz(t.transform.rotation)) for t in read} == {
        POSE
    }


@pytest.mark.parametrize("frame", NAMES)
def test_a_scan_with_a_name_of_every_alignment(frame):
    ranges = np.array([1.5, np.inf, -np.inf, np.nan, 2], np.float32)
    sent = messages.LaserScan(STAMP, frame, -1.0, 0.5, 0.125, 0.25, 12.0, ranges)
    read = deserialize_message(cdr.scan_encoder(str.upper)(sent), LaserScan)
    assert (read.header.stamp.nanosec, read.header.frame_id) == (34, frame.upper())
    assert (read.angle_min, read.angle_max, read.angle_increment) == (-1, 1, 0.5)
    assert (read.time_increment, read.scan_time) == (0, 0.125)
    assert (read.range_min, read.range_max, len(read.intensities)) == (0.25, 12, 0)
    np.testing.assert_array_equal(read.ranges, ranges)


def test_a_cloud_with_every_field_is_read_back_by_its_own_description():
    points = np.arange(18, dtype=np.float32).reshape(2, 3, 3)
    ring = np.array([[0, 0, 0], [700, 700, 700]], np.uint16)
    cloud = messages.PointCloud(0, "f", points, points.astype(np.uint8), points[..., 0] / 2, ring)
    read = read_points(build(PointCloud2, to_ros(cloud)))[1, 2]
    assert [read[name] for name in ("x", "y", "z", "intensity", "ring")] == [15, 16, 17, 7.5, 700]
    assert read["rgb"].view(np.uint32) == 15 << 16 | 16 << 8 | 17


def examples(name):
    numbers, variances = (1.0, 2.0, 3.0), (1.0, 2.0, 3.0, 4.0, 5.0, 6.0)
    twist, pixels = Twist(numbers, numbers[::-1]), np.arange(24, dtype=np.uint8).reshape(2, 4, 3)
    yield messages.Odometry(STAMP, name, "b", POSE, twist, variances, variances[::-1])
    yield messages.Transforms(STAMP, [messages.Transform(name, child, POSE) for child in NAMES])
    yield messages.LaserScan(STAMP, name, -1, 0.5, 0.125, 0.25, 12, np.float32([1, np.inf]))
    yield messages.Imu(STAMP, name, POSE.orientation, *twist, numbers, 0.5, [4, 5, 6])
    yield messages.Imu(STAMP, name, None, *twist, numbers, 0, 0)
    yield messages.JointState(STAMP, [name], [1], [2.5], [3.5])
    yield messages.JointState(STAMP, [name, "ab"], [1, 2], [], [3, 4])
    yield messages.JointState(STAMP, [], [], [], [])
    yield messages.Image(STAMP, name, "rgb8", pixels)
    yield messages.CompressedImage(STAMP, name, "jpeg", b"abc")
    yield messages.CameraInfo(STAMP, name, 4, 2, 100, 101, 1.5, 0.5, baseline=0.1)
    yield messages.PointCloud(STAMP, name, pixels.astype(np.float32), pixels)
    yield messages.JointTrajectory(("a",), (messages.TrajectoryPoint(1.5, (2.0,), (3.0,)),), 4.0)
    yield from (messages.JointValues(numbers), twist, True, 3, 2.5, name)


@pytest.mark.parametrize("name", NAMES[1:])
def test_the_node_its_fast_path_and_bags_all_give_the_declared_message(name):
    for message in examples(name):
        ros_name = message_type(type(message)).ros_types[0]
        ros_class, types = load(ros_name), bag_messages.standard_types()
        in_bag = bag_messages.build(types, ros_name, to_ros(message), str.upper)
        forms = [bytes(types.store.serialize_cdr(in_bag, ros_name))]
        if encoder := cdr.ENCODERS.get(type(message)):
            forms.append(encoder(str.upper)(message))
        published = serialize_message(build(ros_class, to_ros(message), str.upper))
        for form in forms:
            assert deserialize_message(form, ros_class) == deserialize_message(published, ros_class)


def test_an_imu_has_its_variances_on_the_diagonals_and_its_quaternion_in_ros_order():
    sent = messages.Imu(
        STAMP, "f", POSE.orientation, (1, 2, 3), (4, 5, 6), (7, 8, 9), 0.5, (1, 2, 4)
    )
    read = deserialize_message(cdr.imu_encoder(str)(sent), load("sensor_msgs/msg/Imu"))
    assert wxyz(read.orientation) == POSE.orientation
    assert (*xyz(read.angular_velocity), *xyz(read.linear_acceleration)) == (1, 2, 3, 4, 5, 6)
    assert read.orientation_covariance.tolist() == [7, 0, 0, 0, 8, 0, 0, 0, 9]
    assert read.angular_velocity_covariance.tolist() == [0.5, 0, 0, 0, 0.5, 0, 0, 0, 0.5]
    assert read.linear_acceleration_covariance.tolist() == [1, 0, 0, 0, 2, 0, 0, 0, 4]


def test_what_an_input_takes_is_what_an_output_of_its_kind_gives():
    *_, trajectory, values, twist, flag, count, number, text = examples("a")
    for message in (trajectory, values, twist, flag, count, number, text):
        declared = message_type(type(message))
        assert declared.from_ros(build(load(declared.ros_types[0]), to_ros(message))) == message


def test_lists_and_arrays_serve_alike_in_the_messages_of_a_user():
    scan = messages.LaserScan(0, "a", 0, 0.1, 0.1, 0, 9, [1.0, 2.0])
    imu = messages.Imu(0, "a", np.array([0.0, 0, 0, 1]), np.zeros(3), np.ones(3), (1, 1, 1), 0, 0)
    joints = messages.JointState(0, ["a", "b"], np.ones(2), np.zeros(2), [])
    odometry = messages.Odometry(0, "a", "b", messages.Pose(), messages.Twist())
    for message in (scan, imu, joints, odometry):
        ros_class = load(message_type(type(message)).ros_types[0])
        fast = deserialize_message(cdr.ENCODERS[type(message)](str)(message), ros_class)
        general = serialize_message(build(ros_class, to_ros(message)))
        assert fast == deserialize_message(general, ros_class)
        assert columns(message)


def test_nested_stamped_messages_bytes_and_missing_values():
    @dataclass
    class Waypoint(messages.Stamped):
        frame: str
        pose: messages.Pose

    fields = {"poses": [Waypoint(2 * 10**9, "map", messages.Pose.at(1, 2))]}
    name = "nav_msgs/msg/Path"
    for path in (
        build(load(name), fields),
        bag_messages.build(bag_messages.standard_types(), name, fields),
    ):
        (waypoint,) = path.poses
        assert (waypoint.header.stamp.sec, waypoint.pose.position.y) == (2, 2)
    status = build(load("diagnostic_msgs/msg/DiagnosticStatus"), {"level": 2, "name": None})
    assert (status.level, status.name) == (b"\x02", "")
    with pytest.raises(InputError, match="position_covariance takes 9 numbers, not 1"):
        build(load("sensor_msgs/msg/NavSatFix"), {"position_covariance": 2.0})
