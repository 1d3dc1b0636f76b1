"""Poses as world files write them."""

import math
from typing import Self

from pydantic import model_validator

from roqsim import geometry
from roqsim.core.catalog import Box, NamedPose, Region, Sphere
from roqsim.core.config import Config, Positive, key
from roqsim.geometry import MAX_COORDINATE, Pose, Quat

_REACH = {"ge": -MAX_COORDINATE, "le": MAX_COORDINATE}


class Position(Config):
    x: float = key(0.0, "In metres.", **_REACH)
    y: float = key(0.0, "In metres.", **_REACH)
    z: float | None = key(
        None, "In metres. Without it, a model stands on what is under it.", **_REACH
    )


class Orientation(Config):
    roll: float = key(0.0, "Rotation about the fixed x axis, rad.")
    pitch: float = key(0.0, "Rotation about the fixed y axis, after `roll`, rad.")
    yaw: float = key(0.0, "Rotation about the fixed z axis, after `pitch`, rad.")
    x: float = key(0.0, "A quaternion's x. Give either a quaternion or the three angles.")
    y: float = key(0.0, "A quaternion's y.")
    z: float = key(0.0, "A quaternion's z.")
    w: float = key(1.0, "A quaternion's w.")

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        given = self.model_fields_set
        if given & set("xyzw") and given - set("xyzw"):
            raise ValueError("give roll, pitch and yaw, or x, y, z and w, not both")
        if not abs(math.hypot(self.w, self.x, self.y, self.z) - 1) < 0.05:
            raise ValueError("x, y, z and w must make a unit quaternion")
        return self

    @property
    def quaternion(self) -> Quat:
        if self.model_fields_set & set("xyzw"):
            return geometry.normalized((self.w, self.x, self.y, self.z))
        return geometry.from_rpy(self.roll, self.pitch, self.yaw)


class Placement(Config):
    position: Position = key(Position.model_construct(), "The position in the world.")
    orientation: Orientation = key(Orientation.model_construct(), "The orientation in the world.")

    @property
    def pose(self) -> Pose:
        position = self.position
        return Pose((position.x, position.y, position.z or 0.0), self.orientation.quaternion)


class NamedPoseConfig(Placement):
    description: str = key("", "What the place is.")
    tags: tuple[str, ...] = key((), "Tags such as `spawn` or `goal`.")
    size: tuple[Positive, Positive, Positive] | None = key(
        None, "Sides of a bounding box that stands on the position, along the world's axes, m."
    )
    radius: Positive | None = key(None, "Radius of a bounding sphere about the position, m.")

    @model_validator(mode="after")
    def _one_shape(self) -> Self:
        if self.size and self.radius:
            raise ValueError("give `size` or `radius`, not both")
        return self

    def named(self, name: str) -> NamedPose:
        x, y, z = self.pose.position
        bounds: Region | None = Sphere((x, y, z), self.radius) if self.radius else None
        if self.size:
            dx, dy, dz = self.size
            bounds = Box((x - dx / 2, y - dy / 2, z), (x + dx / 2, y + dy / 2, z + dz))
        return NamedPose(name, self.pose, self.description, self.tags, bounds)
