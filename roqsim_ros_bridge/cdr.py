"""The three hottest messages, packed straight into little-endian CDR.

That costs a fifth of filling a message object and having rclpy serialise it. A field is aligned to
its size, counted from after the 4-byte encapsulation header.
"""

import functools
import struct
from collections.abc import Callable

from roqsim.messages import Diagonal, Odometry, Transforms

Rename = Callable[[str], str]

_HEADER = b"\x00\x01\x00\x00"
_CLOCK = struct.Struct("<4siI")
_COUNT = struct.Struct("<4sI")
_STAMP = struct.Struct("<iI")
_POSE = struct.Struct("<7d")
_TWIST = struct.Struct("<6d")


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


def _frames(rename: Rename) -> Callable[[str, str, int], bytes]:
    @functools.lru_cache(maxsize=4096)
    def frames(parent: str, child: str, offset: int) -> bytes:
        """Two strings that start at `offset`, padded for the doubles that follow."""
        packed = b""
        for name, alignment in ((parent, 4), (child, 8)):
            text = rename(name).encode() + b"\0"
            packed += struct.pack("<I", len(text)) + text
            packed += bytes(-(offset + len(packed)) % alignment)
        return packed

    return frames


@functools.lru_cache(maxsize=64)
def _covariance(diagonal: Diagonal) -> bytes:
    matrix = [0.0] * 36
    matrix[::7] = diagonal
    return struct.pack("<36d", *matrix)
