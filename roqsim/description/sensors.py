"""The sensors of a description. A field is None if the file does not state it."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from roqsim.geometry import ZERO, Pose, Vec3


class Noise(NamedTuple):
    """The errors of one axis, as in `components/common/sensor_errors.py`."""

    stddev: float = 0.0
    bias: float = 0.0
    start_bias: float = 0.0
    start_bias_stddev: float = 0.0
    drift: float = 0.0
    drift_time: float = 0.0
    resolution: float = 0.0


@dataclass
class Sensor:
    """`pose` is in `link`, with x forward. `frame` is the frame id of the sensor's messages.

    `topics` are by endpoint. An endpoint that is left out keeps its default topic.
    """

    name: str
    link: str
    pose: Pose
    frame: str = ""
    rate: float | None = None
    topics: dict[str, str] = field(default_factory=dict)


class Sweep(NamedTuple):
    samples: int
    first: float
    last: float


@dataclass(kw_only=True)
class Lidar(Sensor):
    """A lidar has the topic `scan`, `points` or both. The scan is its middle row."""

    horizontal: Sweep
    vertical: Sweep
    range_min: float = 0.0
    range_max: float | None = None
    noise: Noise = field(default_factory=Noise)


@dataclass(kw_only=True)
class Imu(Sensor):
    """The orientation is measured from the `reference` frame, turned by `reference_rpy`."""

    gyro: list[Noise]
    accelerometer: list[Noise]
    yaw_stddev: float = 0.0
    orientation: bool = True
    reference: Literal["world", "start"] = "world"
    reference_rpy: Vec3 = ZERO


@dataclass(kw_only=True)
class Sonar(Sensor):
    """It casts the rays of `grid`, which is horizontal and then vertical, or else fills its cone."""

    field_of_view: float
    grid: tuple[Sweep, Sweep] | None = None
    radiation: str = "ultrasound"
    range_min: float = 0.0
    range_max: float | None = None
    noise: Noise = field(default_factory=Noise)


@dataclass(kw_only=True)
class Gnss(Sensor):
    """The noise is east, north and up."""

    position: list[Noise]
    velocity: list[Noise]


@dataclass(kw_only=True)
class Magnetometer(Sensor):
    noise: list[Noise]


@dataclass(kw_only=True)
class Bumper(Sensor):
    """`shapes` are the collision shapes that feel, each as its link and its index there.

    With none, all those of the sensor's link do.
    """

    shapes: list[tuple[str, int]]


@dataclass(kw_only=True)
class ForceTorque(Sensor):
    """It measures between the link `child` and its parent, in the frame that `pose` gives."""

    child: str
    on_child: bool
    force: list[Noise]
    torque: list[Noise]


@dataclass(kw_only=True)
class Battery(Sensor):
    """`keys` are those of the `battery` component."""

    keys: dict[str, float | bool | None]


@dataclass(kw_only=True)
class Camera(Sensor):
    """`intrinsics` are fx, fy, cx and cy, and `distortion` is k1, k2, p1, p2 and k3.

    `encoding` is a ROS name. `depth_range` is None for a camera that measures no depth.
    """

    width: int
    height: int
    horizontal_fov: float
    fisheye: bool = False
    intrinsics: tuple[float, float, float, float] | None = None
    distortion: tuple[float, ...] = ()
    baseline: float = 0.0
    encoding: str = "rgb8"
    near: float
    far: float
    depth_range: tuple[float, float] | None = None
    color_noise: Noise = field(default_factory=Noise)
    depth_noise: Noise = field(default_factory=Noise)
