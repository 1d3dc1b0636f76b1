"""Messages that are packed by hand must read back through rclpy."""

import numpy as np
import pytest
from nav_msgs.msg import Odometry
from rclpy.serialization import deserialize_message
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from roqsim import Pose, Twist, messages
from roqsim_ros_bridge.topics import cdr, point_cloud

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
    read = read_points(point_cloud.to_message(Header(), cloud))[1, 2]
    assert [read[name] for name in ("x", "y", "z", "intensity", "ring")] == [15, 16, 17, 7.5, 700]
    assert read["rgb"].view(np.uint32) == 15 << 16 | 16 << 8 | 17
