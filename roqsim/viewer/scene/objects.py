"""The objects and their state, in the same form for a live run, a server and a recording."""

import abc
import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

import mujoco
import numpy as np
from numpy.typing import NDArray

from roqsim.core.commands import Body
from roqsim.geometry import Pose, Twist, Vec3
from roqsim.optics.imaging import View
from roqsim.physics.state import State
from roqsim.stream.protocol.frame import Chart, PointCloud

Points = NDArray[np.float64]
Key = tuple[int, str]
JointKind = Literal["free", "ball", "slide", "hinge"]


class Sensor(NamedTuple):
    """A component with outputs, or one picture of a camera. `facts` are rows of a table.

    A camera's `reach` is the range of its depth in metres. A sensor that is `mounted` has a pose, and
    one with `hits` measures points.
    """

    name: str
    kind: str
    facts: tuple[tuple[str, str], ...] = ()
    reach: tuple[float, float] = (0.0, 10.0)
    picture: bool = False
    mounted: bool = True
    hits: bool = False


class Joint(NamedTuple):
    name: str
    kind: JointKind
    position: tuple[float, ...]
    velocity: tuple[float, ...]
    limits: tuple[float, float] | None = None


class Contacts(NamedTuple):
    """One row for each contact. `items` has two objects' indices; the force (N) acts on the second."""

    points: Points
    forces: Points
    items: NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Item:
    """One object of the list. Its bodies have consecutive ids in the model, starting at `root`.

    `links` has those bodies as commands name them. `cmd_vel` is the endpoint that drives the object.
    """

    index: int
    tag: int
    name: str
    kind: str
    root: int
    geoms: NDArray[np.intp]
    links: tuple[Body, ...]
    movable: bool = False
    articulated: bool = False
    removable: bool = False
    collision_only: bool = False
    cmd_vel: str = ""
    sensors: tuple[Sensor, ...] = ()

    @property
    def key(self) -> Key:
        """Identifies the object while other objects are added and removed."""
        return self.tag, self.name


@dataclass(frozen=True, eq=False)
class ObjectList:
    """The objects of one compiled scene. `spec` compiles to that scene's model, and is never edited.

    `view` has the keys that the world's `sim.view` sets, and `file` is the world's YAML. `assets`
    says for each mesh file that a server names whether it was found.
    """

    world: str
    spec: mujoco.MjSpec
    items: Sequence[Item]
    view: Mapping[str, Any] = field(default_factory=dict)
    file: Path | None = None
    assets: Mapping[str, bool] = field(default_factory=dict)

    @functools.cached_property
    def by_key(self) -> dict[Key, Item]:
        return {item.key: item for item in self.items}

    @functools.cached_property
    def owners(self) -> dict[int, Item]:
        """The object that each geom id belongs to."""
        return {geom: item for item in self.items for geom in item.geoms.tolist()}


class SceneView(abc.ABC):
    """The objects at one moment, in world coordinates. It is valid until its source's next poll."""

    # Only a server has these.
    point_clouds: tuple[PointCloud, ...] = ()
    charts: tuple[Chart, ...] = ()

    def __init__(self, objects: ObjectList, sim_time: float, state: State) -> None:
        self.objects, self.sim_time, self.state = objects, sim_time, state

    @abc.abstractmethod
    def pose(self, item: Item) -> Pose: ...

    @abc.abstractmethod
    def twist(self, item: Item) -> Twist: ...

    @abc.abstractmethod
    def joints(self, item: Item) -> list[Joint]:
        """The joints in the order of SetCoordinates. A server sends only the selected object's."""

    @abc.abstractmethod
    def centres_of_mass(self) -> Points: ...

    @abc.abstractmethod
    def contacts(self) -> Contacts: ...

    @abc.abstractmethod
    def sensor_pose(self, item: Item, sensor: Sensor) -> Pose:
        """With x forward and z up."""

    @abc.abstractmethod
    def camera(self, item: Item, sensor: Sensor) -> View: ...

    @abc.abstractmethod
    def hits(self, item: Item, sensor: Sensor) -> Points:
        """The points that the sensor measured, such as the ends of a lidar's beams."""

    @abc.abstractmethod
    def readings(self, item: Item, sensor: Sensor) -> dict[str, Any]:
        """The sensor's present numbers, texts and arrays, by dotted name."""

    def knows_twist(self, item: Item) -> bool:
        """Whether the velocity is known. If it is not, `twist` returns zero."""
        return True

    def anchor(self, name: str) -> tuple[Vec3, float] | None:
        """The point that a camera tracking `name` looks at, and the object's heading in degrees."""
        for item in self.objects.items:
            if item.name == name:
                pose = self.pose(item)
                return pose.position, math.degrees(pose.yaw)
        return None


def placed(pose: Pose, points: Points) -> Points:
    """Transform rows of points from the frame at `pose` into that frame's parent."""
    return np.asarray(points @ pose.matrix.T + pose.position)
