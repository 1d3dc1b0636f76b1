"""A robot description as checked values, independent of its file's format.

Lengths are metres and angles radians. A field is None if the file does not state it.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from roqsim.description.control import Control
from roqsim.description.convex.pieces import Piece
from roqsim.description.drive import Drive
from roqsim.description.mesh_formats.patches import Floats
from roqsim.description.meshes import Appearance, Asset, Mesh
from roqsim.description.sensors import Sensor
from roqsim.geometry import Pose, Vec3

# A limit of this size or more, such as SDF's 1e16, means that there is no limit.
UNLIMITED = 1e6

ShapeKind = Literal["box", "cylinder", "capsule", "sphere", "ellipsoid", "mesh", "plane", "hfield"]


class Friction(NamedTuple):
    """`along` is the coefficient in `direction`, and `across` the one at right angles to it.

    `direction` is fixed in the link `frame`, or else in the shape's own link.
    """

    along: float | None = None
    across: float | None = None
    direction: Vec3 | None = None
    frame: str | None = None

    @property
    def stated(self) -> list[float]:
        return [value for value in (self.along, self.across) if value is not None]


@dataclass(eq=False)
class Shape:
    """`pose` is in the shape's link. `size` is as in MuJoCo: half lengths, and the radius first.

    A mesh collides as its `pieces`, or as its convex hull if it has none.
    """

    kind: ShapeKind
    pose: Pose
    size: Vec3 = (0.0, 0.0, 0.0)
    mesh: Mesh | None = None
    look: Appearance | None = None
    friction: Friction = field(default_factory=Friction)
    pieces: tuple[Piece, ...] = ()
    heights: Asset | None = None  # A height field's file.
    recolors: bool = False  # Whether `look` replaces the colours of a mesh. Its textures stay.
    opacity: float = 1.0
    name: str = ""

    def reach(self, link: Pose, directions: Floats) -> Floats:
        """The shape's greatest coordinate along each unit direction, with its link at the pose `link`."""
        pose = link @ self.pose
        local, (radius, half, _) = directions @ pose.matrix, self.size
        if self.mesh:
            extent = np.array([(self.mesh.points @ direction).max() for direction in local])
        elif self.kind == "box":
            extent = np.abs(local) @ self.size
        elif self.kind in ("plane", "hfield"):  # Both start at z = 0.
            top = self.size[2] if self.heights else 0.0
            extent = np.abs(local[:, :2]) @ self.size[:2] + top * np.maximum(local[:, 2], 0)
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


class Light(NamedTuple):
    """`attenuation` has the constant, linear and quadratic terms. `cutoff` is in degrees."""

    kind: str
    position: Vec3
    direction: Vec3
    diffuse: Vec3
    specular: Vec3
    attenuation: Vec3
    cutoff: float
    shadows: bool


@dataclass(eq=False)
class Link:
    name: str
    inertial: Inertial | None = None
    visuals: list[Shape] = field(default_factory=list)
    collisions: list[Shape] = field(default_factory=list)
    self_collides: bool = False
    has_weight: bool = True
    lights: list[Light] = field(default_factory=list)

    @property
    def shapes(self) -> list[Shape]:
        """The collision shapes, or else the visual ones."""
        return self.collisions or self.visuals


class Mimic(NamedTuple):
    leader: str
    multiplier: float
    offset: float


@dataclass(eq=False)
class Joint:
    """`commands` are the interfaces by which a controller or a plugin moves the joint.

    `servo` says whether a position servo holds the joint, and `initial` is its start position.
    `pose` is the child link's in the parent. The joint is at `anchor` in the child link, as is `axis`.
    """

    name: str
    kind: str
    parent: str
    child: str
    pose: Pose
    axis: Vec3 = (1.0, 0.0, 0.0)
    limits: tuple[float, float] | None = None
    effort: float | None = None
    velocity: float | None = None
    damping: float = 0.0
    friction: float = 0.0
    stiffness: float = 0.0
    spring_reference: float = 0.0
    mimic: Mimic | None = None
    commands: set[str] = field(default_factory=set)
    servo: bool = False
    initial: float | None = None
    anchor: Vec3 = (0.0, 0.0, 0.0)

    @property
    def turns(self) -> bool:
        return self.kind in ("revolute", "continuous")

    @property
    def scalar(self) -> bool:
        return self.turns or self.kind == "prismatic"


class GzSource(NamedTuple):
    """An endpoint of a sensor, of the drive or of what reports the joints, with its topic in gz."""

    owner: Sensor | Literal["drive", "joints"]
    endpoint: str
    topic: str


@dataclass
class Description:
    """`links` and `joints` are by name, parents first.

    An `anchored` robot is fixed to the world by its file, and a `bolted` one is fixed by a repair,
    wherever it is spawned. `unread` names the parts of the file that have no effect.
    An `explicit` description is from a format that can say what is fixed and what has no collisions,
    so neither is guessed. `loops` are further joints, which close loops of links.
    If it is `managed`, the controllers of ros2_control move it.
    """

    name: str
    links: dict[str, Link]
    joints: dict[str, Joint]
    anchored: bool = False
    bolted: bool = False
    explicit: bool = False
    loops: list[Joint] = field(default_factory=list)
    drive: Drive | None = None
    control: Control = field(default_factory=Control)
    managed: bool = False
    sensors: list[Sensor] = field(default_factory=list)
    gz_sources: list[GzSource] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def joint_name(self, name: str) -> str:
        """The joint that a name means, with or without the names of nested models before it."""
        while name not in self.joints and "::" in name:
            name = name.partition("::")[2]
        nested = [own for own in self.joints if own.endswith(f"::{name}")]
        return nested[0] if len(nested) == 1 and name not in self.joints else name

    def rest_poses(self) -> dict[str, Pose]:
        """The pose of each link in the root, with every joint at zero."""
        poses = {next(iter(self.links)): Pose()}
        for joint in self.joints.values():
            poses[joint.child] = poses[joint.parent] @ joint.pose
        return poses


def bounds(shapes: Iterable[tuple[Pose, Shape]]) -> tuple[Floats, Floats]:
    """The least and greatest corner of a box around shapes, each with its link's pose."""
    directions = np.vstack((-np.eye(3), np.eye(3)))
    reach = np.max([shape.reach(link, directions) for link, shape in shapes], axis=0)
    return -reach[:3], reach[3:]


def unused(name: str, taken: set[str]) -> str:
    """`name`, with a number added if it is in `taken`. The result is added to `taken`."""
    free, number = name, 1
    while free in taken:
        number += 1
        free = f"{name}_{number}"
    taken.add(free)
    return free
