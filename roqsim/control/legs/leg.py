"""The kinematics of a leg with two joints at its hip and one at its knee."""

import math
from collections.abc import Sequence

import numpy as np

from roqsim.control.joints import Joints
from roqsim.core.scope import Scope
from roqsim.errors import InputError
from roqsim.geometry import Vec3, vec3

# The share of its full length to which a leg is stretched, and that to which it is folded.
_LONGEST, _SHORTEST = 0.97, 0.3
_AXES = [[1, 0, 0], [0, 1, 0], [0, 1, 0]]


class Leg:
    """The first joint turns about x and the other two about y. The knee points backward.

    Positions are those of the foot's centre, in the root link.
    """

    def __init__(self, scope: Scope, joints: Sequence[str], foot: str) -> None:
        model, geom = scope.model, scope.id("geom", foot)
        ids = Joints(scope, joints).ids
        bodies = model.jnt_bodyid[ids].tolist()
        hip, thigh, knee = model.body_pos[bodies].tolist()
        tip = model.geom_pos[geom].tolist()
        if not (
            model.body_parentid[bodies].tolist() == [scope.frame().body, *bodies[:2]]
            and model.geom_bodyid[geom] == bodies[2]
            and np.allclose(model.jnt_axis[ids], _AXES)
            and np.allclose(model.body_quat[bodies, 0], 1)
            and not (model.jnt_pos[ids].any() or thigh[2])
        ):
            raise InputError(
                f"the gait needs {', '.join(joints)} to be a chain from the root link to {foot!r}, "
                "of hinges about x, y and y at the origins of links that are not rotated"
            )
        self.hip = vec3((hip[0] + thigh[0], hip[1], hip[2]))
        self.offset: float = thigh[1] + knee[1] + tip[1]
        self._upper, self._lower = math.hypot(knee[0], knee[2]), math.hypot(tip[0], tip[2])
        # How far each link leans back when its joint is at zero.
        self._upper_lean = math.atan2(-knee[0], -knee[2])
        self._lower_lean = math.atan2(-tip[0], -tip[2])
        self.length = self._upper + self._lower

    def foot(self, roll: float, pitch: float, knee: float) -> tuple[Vec3, Vec3, Vec3, Vec3]:
        """The foot's position, and then its velocity for a unit speed of each joint."""
        upper, lower = pitch + self._upper_lean, pitch + knee + self._lower_lean
        shin_x, shin_z = -self._lower * math.sin(lower), -self._lower * math.cos(lower)
        x, down = shin_x - self._upper * math.sin(upper), shin_z - self._upper * math.cos(upper)
        cos, sin = math.cos(roll), math.sin(roll)
        y, z = cos * self.offset - sin * down, sin * self.offset + cos * down
        hip = self.hip
        return (
            (hip[0] + x, hip[1] + y, hip[2] + z),
            (0.0, -z, y),
            (down, sin * x, -cos * x),
            (shin_z, sin * shin_x, -cos * shin_x),
        )

    def angles(self, foot: Vec3) -> Vec3:
        """The joint positions that put the foot there, or as near as it reaches."""
        hip, upper, lower = self.hip, self._upper, self._lower
        x, y, z = foot[0] - hip[0], foot[1] - hip[1], foot[2] - hip[2]
        down = math.sqrt(max(y * y + z * z - self.offset**2, (_SHORTEST * self.length) ** 2))
        roll = math.atan2(y, -z) - math.atan2(self.offset, down)
        reach = min(math.hypot(x, down), _LONGEST * self.length)
        cos = (reach * reach - upper * upper - lower * lower) / (2 * upper * lower)
        bend = math.acos(max(cos, -1.0))
        lean = math.atan2(-x, down) + math.atan2(lower * math.sin(bend), upper + lower * cos)
        return roll, lean - self._upper_lean, self._upper_lean - self._lower_lean - bend
