"""The simulator's messages as ROS messages."""

import array
import functools
from collections.abc import Callable, Sequence
from typing import Any

from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, Pose, Quaternion, Vector3
from nav_msgs.msg import Odometry
from sensor_msgs.msg import (
    CameraInfo,
    CompressedImage,
    Image,
    Imu,
    JointState,
    LaserScan,
    PointCloud2,
)
from std_msgs.msg import Bool, Float64, Header, Int64, String
from tf2_msgs.msg import TFMessage

from roqsim import geometry, messages
from roqsim.core.scope import WORLD_FRAME
from roqsim_ros_bridge.topics import cdr, frame_ids, point_cloud
from roqsim_ros_bridge.topics.cdr import Rename


def renaming(prefix: str) -> Rename:
    """The world's frame is the same for all, and takes no prefix."""
    return lambda frame: frame if frame == WORLD_FRAME else prefix + frame


def translation(kind: type, prefix: str) -> tuple[type, Callable[[Any], Any]] | None:
    """The ROS type for a kind of message, and what makes one into something to publish.

    A ROS message type stands for itself, so that a user's component can publish any.
    """
    rename = renaming(prefix)
    if hasattr(kind, "get_fields_and_field_types"):
        return kind, (lambda m: frame_ids.serialized(m, rename)) if prefix else lambda m: m
    if kind in PACKED:
        ros_type, encoder = PACKED[kind]
        return ros_type, encoder(rename)
    if kind in _PLAIN:
        return _PLAIN[kind], lambda value: _PLAIN[kind](data=kind(value))
    if kind is messages.PointCloud:
        return PointCloud2, lambda m: point_cloud.to_message(header(m.stamp, rename(m.frame)), m)
    if kind in _FILLERS:
        ros_type, fill = _FILLERS[kind]
        return ros_type, functools.partial(_refill, ros_type(), fill, rename)
    return None


def _refill(target: Any, fill: Callable[[Any, Any], None], rename: Rename, message: Any) -> Any:
    """One object is reused: publishing copies it, and making one costs as much as publishing."""
    stamp = target.header.stamp
    stamp.sec, stamp.nanosec = divmod(message.stamp, 10**9)
    if frame := getattr(message, "frame", ""):
        target.header.frame_id = rename(frame)
    fill(target, message)
    return target


def time(stamp: int) -> Any:
    return Time(sec=stamp // 10**9, nanosec=stamp % 10**9)


def header(stamp: int, frame: str) -> Any:
    return Header(stamp=time(stamp), frame_id=frame)


def vector(values: Sequence[float]) -> Any:
    return Vector3(x=float(values[0]), y=float(values[1]), z=float(values[2]))


def quaternion(wxyz: geometry.Quat) -> Any:
    w, x, y, z = map(float, wxyz)
    return Quaternion(x=x, y=y, z=z, w=w)


def pose(value: geometry.Pose) -> Any:
    x, y, z = map(float, value.position)
    return Pose(position=Point(x=x, y=y, z=z), orientation=quaternion(value.orientation))


def _joint_state(target: Any, message: messages.JointState) -> None:
    target.name = message.names
    target.position = array.array("d", message.positions)
    target.velocity = array.array("d", message.velocities)
    target.effort = array.array("d", message.efforts)


def _imu(target: Any, message: messages.Imu) -> None:
    turn, spin, push = target.orientation, target.angular_velocity, target.linear_acceleration
    turn.w, turn.x, turn.y, turn.z = message.orientation or geometry.IDENTITY
    spin.x, spin.y, spin.z = message.angular_velocity
    push.x, push.y, push.z = message.linear_acceleration
    absent = (-1.0, 0.0, 0.0)
    target.orientation_covariance[::4] = (
        message.orientation_variance if message.orientation else absent
    )
    target.angular_velocity_covariance[::4] = message.angular_velocity_variance
    target.linear_acceleration_covariance[::4] = message.linear_acceleration_variance


def _image(target: Any, message: messages.Image) -> None:
    target.height, target.width = message.pixels.shape[:2]
    target.encoding = message.encoding
    target.step = message.pixels[0].nbytes
    target.data = array.array("B", message.pixels.tobytes())


def _compressed(target: Any, message: messages.CompressedImage) -> None:
    target.format = message.format
    target.data = array.array("B", message.data)


def _camera_info(target: Any, message: messages.CameraInfo) -> None:
    target.height, target.width = message.height, message.width
    target.distortion_model = message.distortion_model
    target.d, target.k, target.p = message.d, message.k, message.p
    target.r = [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0]


# The kinds that become bytes of their own, not a ROS message that the next one refills.
PACKED: dict[type, tuple[Any, Callable[[Rename], Callable[[Any], bytes]]]] = {
    messages.Odometry: (Odometry, cdr.odometry_encoder),
    messages.Transforms: (TFMessage, cdr.transforms_encoder),
    messages.LaserScan: (LaserScan, cdr.scan_encoder),
}
_PLAIN: dict[type, Any] = {bool: Bool, str: String, float: Float64, int: Int64}
_FILLERS: dict[type, tuple[Any, Callable[[Any, Any], None]]] = {
    messages.JointState: (JointState, _joint_state),
    messages.Imu: (Imu, _imu),
    messages.Image: (Image, _image),
    messages.CompressedImage: (CompressedImage, _compressed),
    messages.CameraInfo: (CameraInfo, _camera_info),
}
