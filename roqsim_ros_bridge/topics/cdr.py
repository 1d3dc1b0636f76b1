"""The four hottest messages, packed straight into little-endian CDR.

That costs a fifth of filling a message object and having rclpy serialise it. A field is aligned to
its size, counted from after the 4-byte encapsulation header.
"""

import functools
import struct
from collections.abc import Callable

import numpy as np

from roqsim.messages import Diagonal, LaserScan, Odometry, Transforms

Rename = Callable[[str], str]

_HEADER = b"\x00\x01\x00\x00"
_CLOCK = struct.Struct("<4siI")
_COUNT = struct.Struct("<4sI")
_STAMP = struct.Struct("<iI")
_POSE = struct.Struct("<7d")
_TWIST = struct.Struct("<6d")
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
                scan.ranges.astype("<f4", copy=False).tobytes(),
                _LENGTH.pack(0),  # Of the intensities.
            )
        )

    return encode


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


@functools.lru_cache(maxsize=64)
def _covariance(diagonal: Diagonal) -> bytes:
    matrix = [0.0] * 36
    matrix[::7] = diagonal
    return struct.pack("<36d", *matrix)
