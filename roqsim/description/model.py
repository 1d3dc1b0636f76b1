"""A URDF as checked values. Lengths are metres, angles radians."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple
from xml.etree.ElementTree import Element

import mujoco
import numpy as np

from roqsim.core.geometry import Pose, Vec3
from roqsim.description.mesh_formats import Floats
from roqsim.description.meshes import Look, Mesh

# A limit this large, such as the 1e16 that SDF has, stands for none.
UNLIMITED = 1e6

ShapeKind = Literal["box", "cylinder", "capsule", "sphere", "ellipsoid", "mesh"]


class Contact(NamedTuple):
    """None is MuJoCo's friction. A `skidding` tyre is one of a skid steer's."""

    friction: float | None = None
    skidding: bool = False


@dataclass(eq=False)
class Shape:
    """`pose` is in its link. `size` is as in MuJoCo: half lengths, and the radius first."""

    kind: ShapeKind
    pose: Pose
    size: Vec3 = (0.0, 0.0, 0.0)
    mesh: Mesh | None = None
    look: Look | None = None
    contact: Contact = field(default_factory=Contact)

    def reach(self, link: Pose, directions: Floats) -> Floats:
        """Its greatest coordinate along each unit direction, with its link at `link`."""
        pose = link @ self.pose
        local, (radius, half, _) = directions @ rotation(pose), self.size
        if self.mesh:
            extent = np.array([(self.mesh.points @ direction).max() for direction in local])
        elif self.kind == "box":
            extent = np.abs(local) @ self.size
        elif self.kind == "cylinder":
            extent = radius * np.hypot(local[:, 0], local[:, 1]) + half * np.abs(local[:, 2])
        elif self.kind == "ellipsoid":
            extent = np.linalg.norm(local * self.size, axis=1)
        else:
            extent = radius + half * np.abs(local[:, 2])
        return np.asarray(directions @ pose.position + extent)


class Inertial(NamedTuple):
    """`tensor` is about `centre`, along the axes of the frame that `centre` is given in."""

    mass: float
    centre: Floats
    tensor: Floats


@dataclass(eq=False)
class Link:
    name: str
    inertial: Inertial | None = None
    visuals: list[Shape] = field(default_factory=list)
    collisions: list[Shape] = field(default_factory=list)

    @property
    def shapes(self) -> list[Shape]:
        """What best tells its extent."""
        return self.collisions or self.visuals


class Mimic(NamedTuple):
    leader: str
    multiplier: float
    offset: float


@dataclass(eq=False)
class Joint:
    """An `effort` of 0 is no limit. `commands` and `initial` come from ros2_control."""

    name: str
    kind: str
    parent: str
    child: str
    pose: Pose
    axis: Vec3 = (1.0, 0.0, 0.0)
    limits: tuple[float, float] | None = None
    effort: float = 0.0
    damping: float = 0.0
    friction: float = 0.0
    mimic: Mimic | None = None
    commands: set[str] = field(default_factory=set)
    initial: float | None = None


@dataclass
class Description:
    """`links` and `joints` are by name, parents first."""

    name: str
    links: dict[str, Link]
    joints: dict[str, Joint]
    gazebo: list[Element]


def rotation(pose: Pose) -> Floats:
    matrix = np.empty(9)
    mujoco.mju_quat2Mat(matrix, np.array(pose.orientation))
    return matrix.reshape(3, 3)


def bounds(shapes: Iterable[tuple[Pose, Shape]]) -> tuple[Floats, Floats]:
    """The least and greatest corner of a box around shapes, each with its link's pose."""
    directions = np.vstack((-np.eye(3), np.eye(3)))
    reach = np.max([shape.reach(link, directions) for link, shape in shapes], axis=0)
    return -reach[:3], reach[3:]


def unused(name: str, taken: set[str]) -> str:
    """`name`, with a number if it is taken. The result is then taken too."""
    free, number = name, 1
    while free in taken:
        number += 1
        free = f"{name}_{number}"
    taken.add(free)
    return free
