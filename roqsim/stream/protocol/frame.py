"""What a server sends, in metres, radians and world coordinates. Quaternions are w, x, y, z."""

import enum
import functools
import itertools
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roqsim.errors import NotFoundError
from roqsim.geometry import IDENTITY, ZERO, Pose, Twist, Vec3, normalized, quat, vec3

Floats = NDArray[np.float32]


def _no_rows(width: int, dtype: type = np.float32) -> Any:
    return field(default_factory=lambda: np.empty((0, width), dtype))


class Status(enum.IntEnum):
    RENDERING = 0
    HIBERNATING = 1
    TERMINATING = 2


class Kind(enum.IntEnum):
    VISUAL = -1
    SPHERE = 0
    BOX = 1
    CYLINDER = 2
    CONE = 3
    CAPSULE = 4
    MESH = 5
    GROUND = 6
    COMPOUND = 7
    HEIGHT_MAP = 8
    ARTICULATED = 9
    DEFORMABLE = 10
    GRANULAR = 11


class Shape(enum.IntEnum):
    BOX = 0
    CYLINDER = 1
    SPHERE = 2
    MESH = 3
    CAPSULE = 4
    CONE = 5
    GROUND = 6
    FRAME = 7
    ARROW = 8
    ROTATIONAL_ARROW = 9
    HEIGHT_MAP = 10
    POLYLINE = 11
    LINE = 12
    NONE = 13


class Mask(enum.IntEnum):
    """What a part is for."""

    LINK_VISUAL = 0
    LINK_COLLISION = 1
    SINGLE_BODY = 2
    VISUAL = 3
    CONSTRAINT = 4
    CONTACT_FORCE = 5
    CONTACT_POINT = 6
    EXTERNAL_FORCE = 7
    EXTERNAL_TORQUE = 8


class SensorKind(enum.IntEnum):
    RGB = 1
    DEPTH = 2
    IMU = 3
    LIDAR = 4
    FORCE = 5
    TACTILE = 6
    SEGMENTATION = 7


class JointKind(enum.IntEnum):
    FIXED = 0
    REVOLUTE = 1
    PRISMATIC = 2
    SPHERICAL = 3
    FLOATING = 4


class PromptKind(enum.IntEnum):
    NOTHING = 0
    START_VIDEO = 1
    STOP_VIDEO = 2
    FOCUS = 3
    CAMERA = 4
    SCREENSHOT = 5
    WINDOW_SIZE = 6


class Prompt(NamedTuple):
    """What a server asks of its client.

    The arguments are a file name for a video, a tag to focus on, the eye and then the target of
    the camera (six numbers), or the window's width and height.
    """

    kind: PromptKind
    arguments: tuple[Any, ...] = ()


@dataclass(frozen=True, eq=False)
class Mesh:
    """Vertices and triangles in the part's frame, or else a `file` in a `folder` on the server."""

    vertices: Floats = _no_rows(3)
    triangles: NDArray[np.int32] = _no_rows(3, np.int32)
    colors: NDArray[np.uint8] = _no_rows(3, np.uint8)
    file: str = ""
    folder: str = ""


@dataclass(frozen=True, eq=False)
class Grid:
    """A height map in the part's frame. `heights` has a row for each y, starting at the lowest."""

    centre: tuple[float, float]
    extent: tuple[float, float]
    heights: Floats
    colors: NDArray[np.uint8] = _no_rows(3, np.uint8)


class Part(NamedTuple):
    """One shape of an object. `body` is the index of its body within the object.

    `size` is a radius, a radius and a height, a box's full extents, or a mesh's scale. `appearance`
    is a colour's name or the text `r, g, b, a`.
    """

    shape: Shape
    mask: Mask
    body: int
    appearance: str
    size: tuple[float, float, float, float]
    mesh: Mesh | None = None
    grid: Grid | None = None


@dataclass(frozen=True, eq=False)
class Instances:
    """Many copies of a shape. A row has a blend factor of the two `colors`, a size (3), a pose (7)."""

    shape: Shape
    mask: Mask
    colors: Floats
    rows: Floats


class Optics(NamedTuple):
    """A pinhole camera. `view` is the horizontal field of view."""

    width: int
    height: int
    near: float
    far: float
    view: float
    noise: int = 0
    noise_mean: float = 0.0
    noise_stddev: float = 0.0
    format: str = ""


class Sweep(NamedTuple):
    """A spinning lidar. `spin_rate` is in rad/s."""

    yaw_samples: int
    pitch_samples: int
    pitch_min: float
    pitch_max: float
    range_min: float
    range_max: float
    spin_rate: float


class ImuLimits(NamedTuple):
    acceleration: float
    angular_rate: float


class Sensor(NamedTuple):
    """A sensor that looks along +x, with z up. The client renders a `manual` camera when it is `due`.

    Only an IMU has a `reading`: acceleration, then angular rate. See `sensor_notes` for `notes`.
    """

    kind: SensorKind
    name: str
    spec: Optics | Sweep | ImuLimits | None
    manual: bool = False
    due: bool = False
    pose: Pose = Pose()
    reading: tuple[float, ...] = ()
    notes: str = ""


@dataclass(frozen=True, eq=False, slots=True)
class SceneObject:
    """An object made of either `parts` or `instances`. Its tag is valid for one connection."""

    tag: int
    name: str
    kind: Kind
    parts: tuple[Part, ...] = ()
    sensors: tuple[Sensor, ...] = ()
    instances: Instances | None = None


class Joint(NamedTuple):
    name: str
    kind: JointKind
    position: Vec3 = ZERO
    axis: Vec3 = ZERO


class Detail(NamedTuple):
    """The joints and frames of the selected object. `centre_of_mass` is None for a fixed base.

    A floating joint has a pose, and a velocity in world axes.
    """

    articulated: bool
    coordinates: tuple[float, ...]
    velocities: tuple[float, ...]
    joints: tuple[Joint, ...]
    frames: tuple[tuple[str, Pose], ...] = ()
    centre_of_mass: Vec3 | None = None

    @property
    def floating(self) -> bool:
        """Whether the coordinates and velocities start with the root's."""
        whole = len(self.coordinates) >= 7 and len(self.velocities) >= 6
        return whole and bool(self.joints) and self.joints[0].kind is JointKind.FLOATING

    @property
    def pose(self) -> Pose | None:
        """The pose of the root. For a fixed base, this is the pose of the first frame."""
        if self.floating:
            return as_pose(self.coordinates)
        return as_pose(np.hstack(self.frames[0][1])) if self.frames else None

    @property
    def twist(self) -> Twist:
        """The velocity of the root, in world axes."""
        linear, angular = self.velocities[:3], self.velocities[3:6]
        return Twist(vec3(linear), vec3(angular)) if self.floating else Twist()


class PointCloud(NamedTuple):
    """A row of `points` is a position and an RGBA colour."""

    tag: int
    point_size: float
    points: Floats


class Chart(NamedTuple):
    """A time series has `times` and a row of `values` for each. A bar chart has one row and no times.

    A chart's title, names and labels are sent only in its first frame.
    """

    tag: int
    times: tuple[float, ...] | None
    values: tuple[tuple[float, ...], ...]
    title: str | None = None
    names: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Frame:
    """One reply of a server. `time` is None if the reply has no scene.

    `poses` has a row (position, quaternion) for each part of each object, in their order. A row of
    `forces`, `torques` or `contacts` is a point and a vector. A contact's force acts on the second of
    its two `contact_tags`, which are sent only if both ends have that feature.
    """

    features: int
    status: Status = Status.RENDERING
    prompts: tuple[Prompt, ...] = ()
    time: float | None = None
    map: str = ""
    configuration: int = 0
    objects: tuple[SceneObject, ...] = ()
    poses: Floats = _no_rows(7)
    forces: Floats = _no_rows(6)
    torques: Floats = _no_rows(6)
    contacts: Floats = _no_rows(6)
    contact_tags: NDArray[np.uint32] = _no_rows(2, np.uint32)
    point_clouds: tuple[PointCloud, ...] = ()
    detail: Detail | None = None
    charts: tuple[Chart, ...] = ()

    def find(self, name: str) -> SceneObject:
        """The first object of that name. Raises NotFoundError."""
        for candidate in self.objects:
            if candidate.name == name:
                return candidate
        raise NotFoundError("object", name, (candidate.name for candidate in self.objects))

    def poses_of(self, item: SceneObject) -> Floats:
        """The rows of `poses` that belong to an object's parts."""
        first = self.first_rows[item.tag]
        return self.poses[first : first + len(item.parts)]

    @functools.cached_property
    def first_rows(self) -> dict[int, int]:
        """Where each object's rows of `poses` start, by tag."""
        starts = itertools.accumulate((len(item.parts) for item in self.objects), initial=0)
        return {item.tag: start for item, start in zip(self.objects, starts, strict=False)}

    @property
    def due_cameras(self) -> list[tuple[SceneObject, int]]:
        """The cameras to render, each as its object and its index among that object's sensors."""
        return [
            (item, index)
            for item in self.objects
            for index, sensor in enumerate(item.sensors)
            if sensor.due and isinstance(sensor.spec, Optics)
        ]


def as_pose(row: Any) -> Pose:
    """The pose of seven received numbers. A quaternion of zero length counts as no rotation."""
    orientation = quat(row[3:7])
    return Pose(vec3(row[:3]), normalized(orientation) if any(orientation) else IDENTITY)
