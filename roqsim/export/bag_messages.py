"""The simulator's messages in CDR, as the bridge publishes them, but without ROS."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from rosbags.typesys import Stores, get_typestore

from roqsim import messages
from roqsim.geometry import IDENTITY, Quat
from roqsim.messages import cloud_packing

Rename = Callable[[str], str]

TYPES = get_typestore(Stores.ROS2_JAZZY)


def _new(name: str, *values: Any) -> Any:
    """`values` are in the order of the message's definition."""
    return TYPES.types[name.replace("/", "/msg/")](*values)


def clock(stamp: int) -> Any:
    return _new("rosgraph_msgs/Clock", _time(stamp))


def tf(stamped: list[Any]) -> Any:
    return _new("tf2_msgs/TFMessage", stamped)


def to_ros(message: Any, rename: Rename) -> Any:
    if isinstance(message, bool | str):
        return _new("std_msgs/Bool" if isinstance(message, bool) else "std_msgs/String", message)
    if isinstance(message, messages.Transforms):
        return tf([_transform(message.stamp, edge, rename) for edge in message.transforms])
    frame = rename(message.frame) if hasattr(message, "frame") else ""
    header = _new("std_msgs/Header", _time(message.stamp), frame)
    if isinstance(message, messages.Odometry):
        return _odometry(header, message, rename)
    return _BODIES[type(message)](header, message)


def _time(stamp: int) -> Any:
    return _new("builtin_interfaces/Time", *divmod(stamp, 10**9))


def _vector(values: Sequence[float]) -> Any:
    return _new("geometry_msgs/Vector3", *values)


def _quaternion(wxyz: Quat) -> Any:
    return _new("geometry_msgs/Quaternion", *wxyz[1:], wxyz[0])


def _diagonal(variances: Sequence[float]) -> Any:
    return np.diag(np.array(variances, np.float64)).ravel()


def _transform(stamp: int, edge: messages.Transform, rename: Rename) -> Any:
    position, orientation = edge.pose
    return _new(
        "geometry_msgs/TransformStamped",
        _new("std_msgs/Header", _time(stamp), rename(edge.parent)),
        rename(edge.child),
        _new("geometry_msgs/Transform", _vector(position), _quaternion(orientation)),
    )


def _odometry(header: Any, odometry: messages.Odometry, rename: Rename) -> Any:
    position, orientation = odometry.pose
    pose = _new(
        "geometry_msgs/Pose", _new("geometry_msgs/Point", *position), _quaternion(orientation)
    )
    twist = _new("geometry_msgs/Twist", *map(_vector, odometry.twist))
    return _new(
        "nav_msgs/Odometry",
        header,
        rename(odometry.child_frame),
        _new("geometry_msgs/PoseWithCovariance", pose, _diagonal(odometry.pose_variance)),
        _new("geometry_msgs/TwistWithCovariance", twist, _diagonal(odometry.twist_variance)),
    )


def _joint_state(header: Any, joints: messages.JointState) -> Any:
    series = map(np.array, (joints.positions, joints.velocities, joints.efforts))
    return _new("sensor_msgs/JointState", header, joints.names, *series)


def _scan(header: Any, scan: messages.LaserScan) -> Any:
    last = scan.angle_min + scan.angle_increment * (len(scan.ranges) - 1)
    return _new(
        "sensor_msgs/LaserScan",
        *(header, scan.angle_min, last, scan.angle_increment, 0.0, scan.scan_time),
        *(scan.range_min, scan.range_max, scan.ranges, np.empty(0, np.float32)),
    )


def _imu(header: Any, imu: messages.Imu) -> Any:
    return _new(
        "sensor_msgs/Imu",
        header,
        _quaternion(imu.orientation or IDENTITY),
        _diagonal(imu.orientation_variance if imu.orientation else (-1, 0, 0)),
        _vector(imu.angular_velocity),
        _diagonal(np.full(3, imu.angular_velocity_variance).tolist()),
        _vector(imu.linear_acceleration),
        _diagonal(np.full(3, imu.linear_acceleration_variance).tolist()),
    )


def _cloud(header: Any, cloud: messages.PointCloud) -> Any:
    fields, data = cloud_packing.pack(cloud)
    height, width, point_step = data.shape
    return _new(
        "sensor_msgs/PointCloud2",
        *(header, height, width, [_new("sensor_msgs/PointField", *field, 1) for field in fields]),
        *(False, point_step, width * point_step, data.ravel(), False),
    )


def _image(header: Any, image: messages.Image) -> Any:
    pixels = image.pixels
    content = np.frombuffer(pixels.tobytes(), np.uint8)
    size = pixels.shape[:2]
    return _new("sensor_msgs/Image", header, *size, image.encoding, 0, pixels[0].nbytes, content)


def _compressed(header: Any, image: messages.CompressedImage) -> Any:
    content = np.frombuffer(image.data, np.uint8)
    return _new("sensor_msgs/CompressedImage", header, image.format, content)


def _camera_info(header: Any, info: messages.CameraInfo) -> Any:
    d, k, p = (np.array(values, np.float64) for values in (info.d, info.k, info.p))
    return _new(
        "sensor_msgs/CameraInfo",
        *(header, info.height, info.width, info.distortion_model),
        *(d, k, np.eye(3).ravel(), p, 0, 0),
        _new("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False),
    )


_BODIES: dict[type, Callable[[Any, Any], Any]] = {
    messages.JointState: _joint_state,
    messages.LaserScan: _scan,
    messages.Imu: _imu,
    messages.PointCloud: _cloud,
    messages.Image: _image,
    messages.CompressedImage: _compressed,
    messages.CameraInfo: _camera_info,
}
