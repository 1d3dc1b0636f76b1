"""The most frequent messages, packed straight into little-endian CDR.

This is a fast path for the ROS node, and gives the same messages as their declarations. It costs a
fifth of filling a message object and having rclpy serialise it. In CDR a field is aligned to its size,
counted from the end of the 4-byte encapsulation header.
"""

import functools
import struct
from collections.abc import Callable
from typing import Any

import numpy as np

from roqsim.geometry import IDENTITY, Vec3
from roqsim.messages import Diagonal, Imu, JointState, LaserScan, Odometry, Transforms
from roqsim.messages.declaration import Rename

_HEADER = b"\x00\x01\x00\x00"
_CLOCK = struct.Struct("<4siI")
_COUNT = struct.Struct("<4sI")
_STAMP = struct.Struct("<iI")
_POSE = struct.Struct("<7d")
_TWIST = struct.Struct("<6d")
_VECTOR = struct.Struct("<3d")
_QUATERNION = struct.Struct("<4d")
_LENGTH = struct.Struct("<I")


def clock(stamp: int) -> bytes:
    return _CLOCK.pack(_HEADER, *divmod(stamp, 10**9))


def odometry_encoder(rename: Rename) -> Callable[[Odometry], bytes]:
    frames = _frames(rename)

    def encode(message: Odometry) -> bytes:
        (x, y, z), (qw, qx, qy, qz) = message.pose
        linear, angular = message.twist
        return b"".join(
            (
                clock(message.stamp),
                frames(message.frame, message.child_frame, 8),
                _POSE.pack(x, y, z, qx, qy, qz, qw),
                _covariance(message.pose_variance),
                _TWIST.pack(*linear, *angular),
                _covariance(message.twist_variance),
            )
        )

    return encode


def transforms_encoder(rename: Rename) -> Callable[[Transforms], bytes]:
    frames = _frames(rename)

    def encode(message: Transforms) -> bytes:
        stamp = _STAMP.pack(*divmod(message.stamp, 10**9))
        parts = [_COUNT.pack(_HEADER, len(message.transforms))]
        offset = 12  # The count shifts the first transform; each ends on a multiple of 8.
        for parent, child, ((x, y, z), (qw, qx, qy, qz)) in message.transforms:
            parts += stamp, frames(parent, child, offset), _POSE.pack(x, y, z, qx, qy, qz, qw)
            offset = 8
        return b"".join(parts)

    return encode


def scan_encoder(rename: Rename) -> Callable[[LaserScan], bytes]:
    @functools.lru_cache(maxsize=64)
    def sweep(frame: str, first: float, increment: float, count: int, *rest: float) -> bytes:
        angles = first, first + increment * (count - 1), increment
        numbers = np.array((*angles, 0.0, *rest), "<f4")
        return _string(rename(frame), 8, 4) + numbers.tobytes() + _LENGTH.pack(count)

    def encode(scan: LaserScan) -> bytes:
        fan = scan.angle_min, scan.angle_increment, len(scan.ranges)
        return b"".join(
            (
                clock(scan.stamp),
                sweep(scan.frame, *fan, scan.scan_time, scan.range_min, scan.range_max),
                np.asarray(scan.ranges, "<f4").tobytes(),
                _LENGTH.pack(0),  # Of the intensities.
            )
        )

    return encode


def imu_encoder(rename: Rename) -> Callable[[Imu], bytes]:
    frame = functools.lru_cache(maxsize=64)(lambda name: _string(rename(name), 8, 8))

    def encode(imu: Imu) -> bytes:
        measured = imu.orientation is not None
        w, x, y, z = IDENTITY if imu.orientation is None else imu.orientation
        return b"".join(
            (
                clock(imu.stamp),
                frame(imu.frame),
                _QUATERNION.pack(x, y, z, w),
                _covariance(imu.orientation_variance if measured else (-1.0, 0.0, 0.0)),
                _VECTOR.pack(*imu.angular_velocity),
                _covariance(imu.angular_velocity_variance),
                _VECTOR.pack(*imu.linear_acceleration),
                _covariance(imu.linear_acceleration_variance),
            )
        )

    return encode


def joint_state_encoder(_: Rename) -> Callable[[JointState], bytes]:
    @functools.lru_cache(maxsize=64)
    def names(*joints: str) -> bytes:
        packed = _string("", 8, 4) + _LENGTH.pack(len(joints))
        return packed + b"".join(_string(name, 0, 4) for name in joints)

    def encode(joints: JointState) -> bytes:
        packed = clock(joints.stamp) + names(*joints.names)
        for values in (joints.positions, joints.velocities, joints.efforts):
            count = len(values)
            padding = len(packed) % 8 if count else 0
            packed += struct.pack(f"<I{padding}x{count}d", count, *values)
        return packed

    return encode


ENCODERS: dict[type, Callable[[Rename], Callable[[Any], bytes]]] = {
    Imu: imu_encoder,
    JointState: joint_state_encoder,
    LaserScan: scan_encoder,
    Odometry: odometry_encoder,
    Transforms: transforms_encoder,
}


def _string(text: str, offset: int, alignment: int) -> bytes:
    """A string that starts at `offset`, padded for a next field of that alignment."""
    encoded = text.encode() + b"\0"
    packed = _LENGTH.pack(len(encoded)) + encoded
    return packed + bytes(-(offset + len(packed)) % alignment)


def _frames(rename: Rename) -> Callable[[str, str, int], bytes]:
    @functools.lru_cache(maxsize=4096)
    def frames(parent: str, child: str, offset: int) -> bytes:
        """Two strings that start at `offset`, padded for the doubles that follow."""
        first = _string(rename(parent), offset, 4)
        return first + _string(rename(child), offset + len(first), 8)

    return frames


def _covariance(variances: Diagonal | Vec3 | float) -> bytes:
    """A diagonal matrix. One number stands for the same variance on three axes."""
    try:
        return _diagonal(variances)
    except TypeError:  # A list or an array cannot be the key of a cache.
        return _diagonal.__wrapped__(variances)


@functools.lru_cache(maxsize=64)
def _diagonal(variances: Diagonal | Vec3 | float) -> bytes:
    return np.diag(variances if np.ndim(variances) else [variances] * 3).astype("<f8").tobytes()
