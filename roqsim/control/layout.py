"""Where a base's wheels are and which way it faces, in the root link and with joints at zero."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import mujoco
import numpy as np

from roqsim.core.scope import Scope
from roqsim.errors import InputError
from roqsim.geometry import Pose, Vec3, rotate, vec3


class Axle(NamedTuple):
    """A wheel's centre, and the axis of its joint."""

    centre: Vec3
    axis: Vec3

    def rolls(self, heading: float) -> float:
        """The wheel's travel along `heading` per unit of rim travel: 1 is forward and -1 backward."""
        return self.axis[1] * math.cos(heading) - self.axis[0] * math.sin(heading)


def axle(scope: Scope, name: str) -> Axle:
    model, joint = scope.model, scope.id("joint", name)
    if model.jnt_type[joint] != mujoco.mjtJoint.mjJNT_HINGE:
        raise InputError(f"the joint {name!r} is not a hinge, so it cannot turn a wheel")
    body, anchor, axis = int(model.jnt_bodyid[joint]), model.jnt_pos[joint], model.jnt_axis[joint]
    geoms = np.arange(model.body_geomnum[body]) + model.body_geomadr[body]
    solid = geoms[(model.geom_contype[geoms] | model.geom_conaffinity[geoms]) != 0]
    along = (model.geom_pos[solid].mean(axis=0) - anchor) @ axis if len(solid) else 0.0
    rest = scope.rest_pose(body)
    centre = rest @ Pose(vec3(anchor + along * axis))
    return Axle(centre.position, rotate(rest.orientation, vec3(axis)))


def heading(left: Sequence[Axle], right: Sequence[Axle]) -> float:
    """The yaw in which a base faces.

    If all joints roll the way that puts the left wheels on the left, the base faces that way. Otherwise
    it faces the rolling direction that is nearest to x, or failing that to y.
    """
    x, y, _ = left[0].axis
    rolling = math.atan2(-x, y)
    on_left, on_right = (np.mean([a.centre for a in side], axis=0) for side in (left, right))
    leftward = on_left - on_right
    if leftward @ left[0].axis > 0 and all(a.rolls(rolling) > 0 for a in (*left, *right)):
        return rolling
    nearest = y if abs(y) >= abs(x) else -x
    return rolling if nearest > 0 else math.atan2(x, -y)


def middle(axles: Sequence[Axle], facing: float) -> Pose:
    """The frame of a drive, which lies midway between its wheels."""
    x, y, _ = np.mean([a.centre for a in axles], axis=0).tolist()
    return Pose.at(x, y, yaw=facing)
