"""Rigid transforms on plain floats, which beat numpy at this size. Quaternions are w, x, y, z."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from roqsim.errors import InputError
from roqsim.errors.refusals import InvalidPoseError

Vec3 = tuple[float, float, float]
Quat = tuple[float, float, float, float]

ZERO: Vec3 = (0.0, 0.0, 0.0)
IDENTITY: Quat = (1.0, 0.0, 0.0, 0.0)
MAX_COORDINATE = 1e6
# The names of a pose's and a twist's numbers in a table, in the order that ROS has them.
POSE_COLUMNS = (
    *(f"position.{axis}" for axis in "xyz"),
    *(f"orientation.{axis}" for axis in "xyzw"),
    *(f"twist.{part}.{axis}" for part in ("linear", "angular") for axis in "xyz"),
)


def vec3(values: Iterable[float]) -> Vec3:
    x, y, z = map(float, values)
    return x, y, z


def quat(values: Iterable[float]) -> Quat:
    w, x, y, z = map(float, values)
    return w, x, y, z


def add(a: Vec3, b: Vec3) -> Vec3:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


def subtract(a: Vec3, b: Vec3) -> Vec3:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


def cross(a: Vec3, b: Vec3) -> Vec3:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


def conjugate(q: Quat) -> Quat:
    return q[0], -q[1], -q[2], -q[3]


def multiply(a: Quat, b: Quat) -> Quat:
    aw, ax, ay, az = a
    bw, bx, by, bz = b
    return (
        aw * bw - ax * bx - ay * by - az * bz,
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by - ax * bz + ay * bw + az * bx,
        aw * bz + ax * by - ay * bx + az * bw,
    )


def rotate(q: Quat, v: Vec3) -> Vec3:
    w, x, y, z = q
    vx, vy, vz = v
    tx, ty, tz = 2 * (y * vz - z * vy), 2 * (z * vx - x * vz), 2 * (x * vy - y * vx)
    return (
        vx + w * tx + y * tz - z * ty,
        vy + w * ty + z * tx - x * tz,
        vz + w * tz + x * ty - y * tx,
    )


def from_yaw(yaw: float) -> Quat:
    return math.cos(yaw / 2), 0.0, 0.0, math.sin(yaw / 2)


def from_rpy(roll: float, pitch: float, yaw: float) -> Quat:
    """Rotations about the fixed x, y and z axes in that order, as in URDF."""
    about_x = (math.cos(roll / 2), math.sin(roll / 2), 0.0, 0.0)
    about_y = (math.cos(pitch / 2), 0.0, math.sin(pitch / 2), 0.0)
    return multiply(from_yaw(yaw), multiply(about_y, about_x))


def to_rpy(q: Quat) -> Vec3:
    """The inverse of `from_rpy`, by half angles, which holds at a pitch of 90 degrees too."""
    w, x, y, z = q
    total, difference = math.atan2(z + x, w - y), math.atan2(z - x, w + y)
    pitch = 2 * math.atan2(math.hypot(w + y, z - x), math.hypot(w - y, z + x)) - math.pi / 2
    roll, yaw = (math.remainder(total + sign * difference, math.tau) for sign in (-1, 1))
    return roll, pitch, yaw


def normalized(q: Quat) -> Quat:
    norm = math.hypot(*q)
    return q[0] / norm, q[1] / norm, q[2] / norm, q[3] / norm


class Pose(NamedTuple):
    """A position in metres and a unit quaternion (w, x, y, z)."""

    position: Vec3 = ZERO
    orientation: Quat = IDENTITY

    @classmethod
    def at(cls, x: float, y: float, z: float = 0.0, *, yaw: float = 0.0) -> "Pose":
        return cls((x, y, z), from_yaw(yaw))

    @property
    def yaw(self) -> float:
        w, x, y, z = self.orientation
        return math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))

    @property
    def matrix(self) -> NDArray[np.float64]:
        """The orientation as a 3 x 3 rotation matrix, whose columns are the frame's axes."""
        w, x, y, z = self.orientation
        return np.array(
            (
                (w * w + x * x - y * y - z * z, 2 * (x * y - w * z), 2 * (x * z + w * y)),
                (2 * (x * y + w * z), w * w - x * x + y * y - z * z, 2 * (y * z - w * x)),
                (2 * (x * z - w * y), 2 * (y * z + w * x), w * w - x * x - y * y + z * z),
            ),
            np.float64,
        )

    def __matmul__(self, child: "Pose") -> "Pose":
        """`child`, given in this frame, in the frame that this pose is given in."""
        return Pose(
            add(self.position, rotate(self.orientation, child.position)),
            multiply(self.orientation, child.orientation),
        )

    def relative_to(self, frame: "Pose") -> "Pose":
        inverse = conjugate(frame.orientation)
        return Pose(
            rotate(inverse, subtract(self.position, frame.position)),
            multiply(inverse, self.orientation),
        )


class Twist(NamedTuple):
    """Linear and angular velocity in m/s and rad/s, or their rates of change."""

    linear: Vec3 = ZERO
    angular: Vec3 = ZERO

    def rotated(self, by: Quat) -> "Twist":
        return Twist(rotate(by, self.linear), rotate(by, self.angular))


def checked_pose(pose: Pose) -> Pose:
    """`pose` with its quaternion normalised; rounding in typed values is forgiven."""
    position, orientation = vec3(pose.position), quat(pose.orientation)
    if not all(abs(value) <= MAX_COORDINATE for value in position):
        raise InvalidPoseError(
            f"position {position} must be finite and within {MAX_COORDINATE:g} m"
        )
    if not abs(math.hypot(*orientation) - 1) < 0.05:
        raise InvalidPoseError(f"orientation {orientation} (w, x, y, z) is not a unit quaternion")
    return Pose(position, normalized(orientation))


def checked_twist(twist: Twist) -> Twist:
    linear, angular = vec3(twist.linear), vec3(twist.angular)
    if not all(map(math.isfinite, linear + angular)):
        raise InputError(f"velocity must be finite, not linear {linear}, angular {angular}")
    return Twist(linear, angular)
