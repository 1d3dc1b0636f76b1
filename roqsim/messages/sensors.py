"""The messages of sensors."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from roqsim.geometry import IDENTITY, Quat, Vec3
from roqsim.messages.declaration import Fields, Points, Stamped, declare

__all__ = [
    "BatteryState",
    "CameraInfo",
    "CompressedImage",
    "GroundVelocity",
    "Image",
    "Imu",
    "LaserScan",
    "MagneticField",
    "NavSatFix",
    "PointCloud",
    "Range",
    "Wrench",
]

_DISTORTION_TERMS = {"plumb_bob": 5, "rational_polynomial": 8, "equidistant": 4}
# The numbers that sensor_msgs/PointField gives to data types.
_UINT16, _FLOAT32 = 4, 7
# Constants of sensor_msgs/NavSatStatus and NavSatFix.
_STATUS_FIX, _SERVICE_GPS, _COVARIANCE_UNKNOWN, _COVARIANCE_DIAGONAL_KNOWN = 0, 1, 0, 2


@declare("sensor_msgs/msg/LaserScan")
@dataclass(slots=True)
class LaserScan(Stamped):
    """Ranges follow REP 117: -inf is too near, +inf is no return, and NaN is a dropout."""

    frame: str
    angle_min: float
    angle_increment: float
    scan_time: float
    range_min: float
    range_max: float
    ranges: NDArray[np.float32]

    def to_ros(self) -> Fields:
        last = self.angle_min + self.angle_increment * (len(self.ranges) - 1)
        own = {"header": self.header, "angle_max": last, "scan_time": self.scan_time}
        return self.columns() | own

    def columns(self) -> dict[str, Any]:
        names = ("angle_min", "angle_increment", "range_min", "range_max")
        return {name: getattr(self, name) for name in names} | {"ranges": np.asarray(self.ranges)}

    def hits(self) -> Points:
        beams = np.flatnonzero(np.abs(self.ranges) < self.range_max)
        angles = self.angle_min + self.angle_increment * beams
        directions = np.column_stack((np.cos(angles), np.sin(angles), np.zeros(len(beams))))
        return directions * np.asarray(self.ranges)[beams, None]


@declare("sensor_msgs/msg/Range")
@dataclass(slots=True)
class Range(Stamped):
    """The distance to the nearest thing in a cone about x. It follows REP 117, as a scan does."""

    ULTRASOUND: ClassVar[int] = 0
    INFRARED: ClassVar[int] = 1

    frame: str
    radiation_type: int
    field_of_view: float
    min_range: float
    max_range: float
    range: float
    variance: float = 0.0

    def hits(self) -> Points:
        """An arc across the cone, because the direction of the echo is not known."""
        angles = np.linspace(-0.5, 0.5, 9 if np.isfinite(self.range) else 0) * self.field_of_view
        return self.range * np.column_stack((np.cos(angles), np.sin(angles), 0 * angles))


@declare("sensor_msgs/msg/Imu")
@dataclass(slots=True)
class Imu(Stamped):
    """Values are in the sensor's frame, so a level sensor at rest reads +g on z.

    `orientation` is None if it is not measured. A variance of one number holds for all three axes.
    """

    frame: str
    orientation: Quat | None
    angular_velocity: Vec3
    linear_acceleration: Vec3
    orientation_variance: Vec3
    angular_velocity_variance: float | Vec3
    linear_acceleration_variance: float | Vec3

    def to_ros(self) -> Fields:
        measured = self.orientation is not None
        variances = {
            # By REP 145, -1 in the first element says that there is no orientation.
            "orientation": self.orientation_variance if measured else (-1.0, 0.0, 0.0),
            "angular_velocity": self.angular_velocity_variance,
            "linear_acceleration": self.linear_acceleration_variance,
        }
        return {
            "header": self.header,
            **{name: getattr(self, name) for name in variances},
            "orientation": self.orientation if measured else IDENTITY,
            **{f"{name}_covariance": (np.eye(3) * v).ravel() for name, v in variances.items()},
        }

    def columns(self) -> dict[str, Any]:
        axes = {"orientation": "wxyz", "angular_velocity": "xyz", "linear_acceleration": "xyz"}
        return {
            f"{name}.{axis}": value
            for name in axes
            if (values := getattr(self, name)) is not None
            for axis, value in zip(axes[name], values, strict=False)
        }


@declare("sensor_msgs/msg/NavSatFix")
@dataclass(slots=True)
class NavSatFix(Stamped):
    """Degrees, and metres above the WGS 84 ellipsoid. `variance` is east, north and up."""

    frame: str
    latitude: float
    longitude: float
    altitude: float
    variance: Vec3

    def to_ros(self) -> Fields:
        kind = _COVARIANCE_DIAGONAL_KNOWN if any(self.variance) else _COVARIANCE_UNKNOWN
        return self.columns() | {
            "header": self.header,
            "status": {"status": _STATUS_FIX, "service": _SERVICE_GPS},
            "position_covariance": np.diag(self.variance).ravel(),
            "position_covariance_type": kind,
        }

    def columns(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("latitude", "longitude", "altitude")}


@declare("geometry_msgs/msg/Vector3Stamped")
@dataclass(slots=True)
class GroundVelocity(Stamped):
    """The velocity of the origin of `frame`. It is east, north and up, whichever way that faces."""

    frame: str
    vector: Vec3

    def columns(self) -> dict[str, Any]:
        return dict(zip(("east", "north", "up"), self.vector, strict=True))


@declare("sensor_msgs/msg/MagneticField")
@dataclass(slots=True)
class MagneticField(Stamped):
    """In tesla."""

    frame: str
    magnetic_field: Vec3
    variance: Vec3

    def to_ros(self) -> Fields:
        covariance = {"magnetic_field_covariance": np.diag(self.variance).ravel()}
        return {"header": self.header, "magnetic_field": self.magnetic_field} | covariance

    def columns(self) -> dict[str, Any]:
        return {"magnetic_field": _by_axis(self.magnetic_field)}


@declare("geometry_msgs/msg/WrenchStamped")
@dataclass(slots=True)
class Wrench(Stamped):
    """The torque is about the origin of `frame`."""

    frame: str
    force: Vec3
    torque: Vec3

    def to_ros(self) -> Fields:
        return {"header": self.header, "wrench": self.columns()}

    def columns(self) -> dict[str, Any]:
        return {"force": _by_axis(self.force), "torque": _by_axis(self.torque)}


def _by_axis(vector: Vec3) -> dict[str, float]:
    return dict(zip("xyz", vector, strict=True))


@declare("sensor_msgs/msg/BatteryState")
@dataclass(slots=True)
class BatteryState(Stamped):
    """`charge` and `capacity` are in ampere hours."""

    CHARGING: ClassVar[int] = 1
    DISCHARGING: ClassVar[int] = 2
    NOT_CHARGING: ClassVar[int] = 3
    FULL: ClassVar[int] = 4

    frame: str
    voltage: float
    current: float
    charge: float
    capacity: float
    percentage: float
    power_supply_status: int

    def to_ros(self) -> Fields:
        fixed = {"temperature": math.nan, "design_capacity": self.capacity, "present": True}
        return self.columns() | fixed | {"header": self.header}

    def columns(self) -> dict[str, Any]:
        names = "voltage", "current", "charge", "capacity", "percentage", "power_supply_status"
        return {name: getattr(self, name) for name in names}


@declare("sensor_msgs/msg/Image", large=True)
@dataclass(slots=True)
class Image(Stamped):
    """`pixels` is indexed by row from the top, then by column. `encoding` is ROS's name for it."""

    frame: str
    encoding: str
    pixels: NDArray[np.generic]

    def to_ros(self) -> Fields:
        height, width = self.pixels.shape[:2]
        layout = {"height": height, "width": width, "step": self.pixels[0].nbytes}
        content = {"encoding": self.encoding, "data": self.pixels.tobytes()}
        return {"header": self.header, **layout, **content}


@declare("sensor_msgs/msg/CompressedImage", large=True)
@dataclass(slots=True)
class CompressedImage(Stamped):
    frame: str
    format: str
    data: bytes


@declare("sensor_msgs/msg/CameraInfo")
@dataclass(slots=True)
class CameraInfo(Stamped):
    """Intrinsics are in pixels, and the centre of the top left pixel is (0, 0).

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

    def to_ros(self) -> Fields:
        names = ("header", "height", "width", "distortion_model", "d", "k", "p")
        return {name: getattr(self, name) for name in names} | {"r": np.eye(3).ravel()}


@declare("sensor_msgs/msg/PointCloud2", large=True)
@dataclass(slots=True)
class PointCloud(Stamped):
    """`points` has the shape rows x columns x 3, with NaN where nothing was measured.

    A camera's cloud has RGB `colors`. A lidar's has an `intensity` and a `ring` for each point, and
    ring 0 is the lowest channel.
    """

    frame: str
    points: NDArray[np.float32]
    colors: NDArray[np.uint8] | None = None
    intensity: NDArray[np.float32] | None = None
    ring: NDArray[np.uint16] | None = None

    def to_ros(self) -> Fields:
        """The fields are x, y and z, then those of `rgb`, `intensity` and `ring` that it has.

        `rgb` is PCL's float that holds the bytes b, g, r and 0. Every field takes four bytes, so two
        bytes of padding follow `ring` and the floats of the next point stay aligned.
        """
        optional = {"rgb": self.colors, "intensity": self.intensity, "ring": self.ring}
        names = [*"xyz", *(name for name, values in optional.items() if values is not None)]
        offsets = {name: 4 * index for index, name in enumerate(names)}
        (height, width), size = self.points.shape[:2], 4 * len(names)
        data = np.zeros((height, width, size), np.uint8)
        data.view("<f4")[..., :3] = self.points
        if self.colors is not None:
            data[..., offsets["rgb"] : offsets["rgb"] + 3] = self.colors[..., ::-1]
        if self.intensity is not None:
            data.view("<f4")[..., offsets["intensity"] // 4] = self.intensity
        if self.ring is not None:
            data.view("<u2")[..., offsets["ring"] // 2] = self.ring
        fields = [(n, offsets[n], _UINT16 if n == "ring" else _FLOAT32, 1) for n in names]
        layout = {"height": height, "width": width, "point_step": size, "row_step": width * size}
        return {"header": self.header, "fields": fields, "data": data.ravel(), **layout}

    def columns(self) -> dict[str, Any]:
        return {"points": self.points}

    def hits(self) -> Points:
        points = self.points.reshape(-1, 3)
        return points[np.isfinite(points).all(axis=1)]
