"""The attitude and velocity of a walking robot's root, as its state estimator would give them."""

import math
from typing import NamedTuple

import mujoco

from roqsim.core.scope import Scope
from roqsim.errors import InputError
from roqsim.geometry import Vec3
from roqsim.physics.state import State


class Attitude(NamedTuple):
    """`rows` turn the root's axes into level ones, which have z up and x along its `yaw`.

    `velocity` and `spin` are in the level axes.
    """

    yaw: float
    rows: tuple[Vec3, Vec3, Vec3]
    velocity: Vec3
    spin: Vec3

    def to_level(self, vector: Vec3) -> Vec3:
        (a, b, c), (d, e, f), (g, h, i) = self.rows
        x, y, z = vector
        return a * x + b * y + c * z, d * x + e * y + f * z, g * x + h * y + i * z

    def to_body(self, vector: Vec3) -> Vec3:
        (a, b, c), (d, e, f), (g, h, i) = self.rows
        x, y, z = vector
        return a * x + d * y + g * z, b * x + e * y + h * z, c * x + f * y + i * z

    @property
    def uprightness(self) -> float:
        """The cosine between the root's z axis and the vertical."""
        return self.rows[2][2]


class Trunk:
    """Reads the root's free joint, which needs none of MuJoCo's derived quantities."""

    def __init__(self, scope: Scope) -> None:
        model, self.body = scope.model, scope.frame().body
        joint = model.body_jntadr[self.body]
        if joint < 0 or model.jnt_type[joint] != mujoco.mjtJoint.mjJNT_FREE:
            raise InputError("a robot that walks must be moved by physics, on a free joint")
        self._position = int(model.jnt_qposadr[joint])
        self._velocity = int(model.jnt_dofadr[joint])

    def place(self, state: State) -> Vec3:
        """Its x, y and yaw in the world."""
        east, north, _, w, x, y, z = state.qpos[self._position : self._position + 7]
        return east, north, math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))

    def attitude(self, state: State) -> Attitude:
        w, x, y, z = state.qpos[self._position + 3 : self._position + 7]
        vx, vy, vz, p, q, r = state.qvel[self._velocity : self._velocity + 6]
        a, b, c = 1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)
        d, e, f = 2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)
        g, h, i = 2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)
        yaw = math.atan2(d, a)
        cos, sin = math.cos(yaw), math.sin(yaw)
        a, b, c, e, f = (
            cos * a + sin * d,
            cos * b + sin * e,
            cos * c + sin * f,
            cos * e - sin * b,
            cos * f - sin * c,
        )
        return Attitude(
            yaw,
            ((a, b, c), (0.0, e, f), (g, h, i)),
            (cos * vx + sin * vy, cos * vy - sin * vx, vz),
            (a * p + b * q + c * r, e * q + f * r, g * p + h * q + i * r),
        )
