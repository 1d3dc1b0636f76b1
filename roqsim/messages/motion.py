"""The messages that say where things are and how they move."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from roqsim.geometry import POSE_COLUMNS, Pose, Twist
from roqsim.messages.declaration import Fields, Stamped, declare

__all__ = ["Diagonal", "EntityState", "JointState", "Odometry", "Pose", "Transform", "Transforms"]

# The variances of x, y, z, roll, pitch and yaw, or of their rates.
Diagonal = tuple[float, float, float, float, float, float]
_UNKNOWN: Diagonal = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0)


class Transform(NamedTuple):
    """The pose of the frame `child` in the frame `parent`."""

    parent: str
    child: str
    pose: Pose


@declare("tf2_msgs/msg/TFMessage", shared=True)
@dataclass(slots=True)
class Transforms(Stamped):
    transforms: list[Transform]

    def to_ros(self) -> Fields:
        stamped = [
            {"header": (self.stamp, parent), "child_frame_id": child, "transform": tuple(pose)}
            for parent, child, pose in self.transforms
        ]
        return {"transforms": stamped}


@declare("nav_msgs/msg/Odometry")
@dataclass(slots=True)
class Odometry(Stamped):
    """`pose` is in `frame`, and `twist` is in `child_frame`."""

    frame: str
    child_frame: str
    pose: Pose
    twist: Twist
    pose_variance: Diagonal = _UNKNOWN
    twist_variance: Diagonal = _UNKNOWN

    def to_ros(self) -> Fields:
        return {
            "header": self.header,
            "child_frame_id": self.child_frame,
            "pose": (self.pose, np.diag(self.pose_variance).ravel()),
            "twist": (self.twist, np.diag(self.twist_variance).ravel()),
        }

    def columns(self) -> dict[str, Any]:
        w, x, y, z = self.pose.orientation
        values = *self.pose.position, x, y, z, w, *self.twist.linear, *self.twist.angular
        return dict(zip(POSE_COLUMNS, values, strict=True)) | {"yaw": self.pose.yaw}


@declare("sensor_msgs/msg/JointState", shared=True)
@dataclass(slots=True)
class JointState(Stamped):
    names: list[str]
    positions: list[float]
    velocities: list[float]
    efforts: list[float]

    @property
    def _series(self) -> dict[str, list[float]]:
        return {"position": self.positions, "velocity": self.velocities, "effort": self.efforts}

    def to_ros(self) -> Fields:
        return {"header": self.header, "name": self.names, **self._series}

    def columns(self) -> dict[str, Any]:
        return {
            f"{name}.{quantity}": values[index]
            for index, name in enumerate(self.names)
            for quantity, values in self._series.items()
            if len(values)
        }


@dataclass(slots=True)
class EntityState(Stamped):
    """The true motion of a frame's origin, in the world unless another frame was asked for."""

    pose: Pose
    twist: Twist
    acceleration: Twist
