"""What endpoints carry. SI units, and the frame conventions of REP 103."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from roqsim.geometry import Pose, Quat, Twist, Vec3

Diagonal = tuple[float, float, float, float, float, float]

_DISTORTION_TERMS = {"plumb_bob": 5, "rational_polynomial": 8, "equidistant": 4}


@dataclass(slots=True)
class Stamped:
    """`stamp` is the simulated time of the state in the message, in nanoseconds."""

    stamp: int

    @property
    def time(self) -> float:
        return self.stamp / 1e9


class Transform(NamedTuple):
    parent: str
    child: str
    pose: Pose


@dataclass(slots=True)
class Transforms(Stamped):
    transforms: list[Transform]


@dataclass(slots=True)
class Odometry(Stamped):
    """`pose` is in `frame`, `twist` in `child_frame`. Variances: x, y, z, roll, pitch, yaw."""

    frame: str
    child_frame: str
    pose: Pose
    twist: Twist
    pose_variance: Diagonal
    twist_variance: Diagonal


@dataclass(slots=True)
class JointState(Stamped):
    names: list[str]
    positions: list[float]
    velocities: list[float]
    efforts: list[float]


@dataclass(slots=True)
class LaserScan(Stamped):
    """Ranges follow REP 117: -inf is too near, +inf no return, NaN a dropout."""

    frame: str
    angle_min: float
    angle_increment: float
    scan_time: float
    range_min: float
    range_max: float
    ranges: NDArray[np.float32]


@dataclass(slots=True)
class Imu(Stamped):
    """In the sensor's frame, with +g on z at rest. `orientation` is None if not measured.

    A variance that is one number holds for all three axes.
    """

    frame: str
    orientation: Quat | None
    angular_velocity: Vec3
    linear_acceleration: Vec3
    orientation_variance: Vec3
    angular_velocity_variance: float | Vec3
    linear_acceleration_variance: float | Vec3


@dataclass(slots=True)
class Image(Stamped):
    """`pixels` is indexed by row from the top, then column. `encoding` is a ROS encoding name."""

    frame: str
    encoding: str
    pixels: NDArray[np.generic]


@dataclass(slots=True)
class CompressedImage(Stamped):
    frame: str
    format: str
    data: bytes


@dataclass(slots=True)
class CameraInfo(Stamped):
    """Intrinsics in pixels. The centre of the top left pixel is (0, 0).

    `distortion` has the coefficients of `distortion_model`, in OpenCV's order. `baseline` is how
    many metres this camera is to the right of the first one of a stereo pair.
    """

    frame: str
    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion_model: str = "plumb_bob"
    distortion: tuple[float, ...] = ()
    baseline: float = 0.0

    @property
    def d(self) -> list[float]:
        """The D of sensor_msgs/CameraInfo, which has zeros if there is no distortion."""
        zeros = [0.0] * _DISTORTION_TERMS.get(self.distortion_model, 0)
        return list(map(float, self.distortion)) or zeros

    @property
    def k(self) -> list[float]:
        """The 3 x 3 matrix K, row by row."""
        return [self.fx, 0.0, self.cx, 0.0, self.fy, self.cy, 0.0, 0.0, 1.0]

    @property
    def p(self) -> list[float]:
        """The 3 x 4 matrix P, row by row. A rectified image keeps the intrinsics of K."""
        k, shift = self.k, -self.fx * self.baseline if self.baseline else 0.0
        return [*k[:3], shift, *k[3:6], 0.0, *k[6:], 0.0]


@dataclass(slots=True)
class PointCloud(Stamped):
    """`points` is rows x columns x 3, NaN where nothing was measured; `colors` is RGB.

    A lidar's cloud has an `intensity` and a `ring` for each point. Ring 0 is the lowest channel.
    """

    frame: str
    points: NDArray[np.float32]
    colors: NDArray[np.uint8] | None = None
    intensity: NDArray[np.float32] | None = None
    ring: NDArray[np.uint16] | None = None


@dataclass(slots=True)
class EntityState(Stamped):
    """Ground truth of a frame's origin, in the world unless another frame was asked for."""

    pose: Pose
    twist: Twist
    acceleration: Twist


class TrajectoryPoint(NamedTuple):
    """`time` is seconds from the trajectory's start. Without `velocities` the way there is linear."""

    time: float
    positions: tuple[float, ...]
    velocities: tuple[float, ...] = ()


class JointTrajectory(NamedTuple):
    """`start` is a simulated time in seconds; 0 is at once. With no points, the joints stop."""

    names: tuple[str, ...]
    points: tuple[TrajectoryPoint, ...]
    start: float = 0.0


class JointValues(NamedTuple):
    """One position or velocity for each of a controller's joints, in their order."""

    values: tuple[float, ...]


class Answer(NamedTuple):
    """What an input that is switched on or off replies."""

    success: bool
    message: str
