"""Descriptions of entities, places and worlds, and ways to choose among them."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal, NamedTuple

from roqsim.geometry import Pose, Vec3

Category = Literal["object", "robot", "human", "dynamic", "static"]


class Box(NamedTuple):
    low: Vec3
    high: Vec3


class Sphere(NamedTuple):
    centre: Vec3
    radius: float


class Hull(NamedTuple):
    points: tuple[Vec3, ...]


Region = Box | Sphere | Hull


@dataclass(frozen=True)
class EntityInfo:
    category: Category = "object"
    description: str = ""
    tags: tuple[str, ...] = ()


@dataclass(frozen=True)
class NamedPose:
    """`bounds` is in the world's frame."""

    name: str
    pose: Pose
    description: str = ""
    tags: tuple[str, ...] = ()
    bounds: Region | None = None


@dataclass(frozen=True)
class Listing:
    """A world or a model that can be loaded by `uri`. A model's `bounds` are in its root's frame."""

    name: str
    uri: str
    description: str = ""
    tags: tuple[str, ...] = ()
    bounds: Box | None = None


class Listings(NamedTuple):
    """`failures` says which of the sources could not be searched, and why."""

    found: list[Listing]
    failures: list[str]


@dataclass(frozen=True)
class TagFilter:
    tags: tuple[str, ...] = ()
    every: bool = False

    def matches(self, tags: Collection[str]) -> bool:
        return not self.tags or (all if self.every else any)(tag in tags for tag in self.tags)


@dataclass(frozen=True)
class EntityFilter:
    """All of the given parts must match.

    `pattern` is a POSIX extended regular expression, sought anywhere in the name. `region` is in
    the world's frame, and matches the entities whose bounding box it overlaps.
    """

    pattern: str = ""
    categories: tuple[Category, ...] = ()
    tags: TagFilter = TagFilter()
    region: Region | None = None
