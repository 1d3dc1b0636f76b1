"""Conversions between the motion of a base and the rim speeds of its wheels."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

# A planar pose, displacement or velocity: forward, to the left, and about the vertical.
Planar = tuple[float, float, float]


class Differential(NamedTuple):
    """The wheels are the left side and the right side. The motion is that of the axle's middle."""

    track: float

    def to_wheels(self, motion: Planar) -> Sequence[float]:
        spread = 0.5 * self.track * motion[2]
        return motion[0] - spread, motion[0] + spread

    def from_wheels(self, speeds: Sequence[float]) -> Planar:
        left, right = speeds
        return 0.5 * (left + right), 0.0, (right - left) / self.track


class Mecanum(NamedTuple):
    """The wheels are front left, front right, rear left and rear right, with rollers at 45 degrees.

    The motion is that of the point between them. `lever` is half the track plus half the wheelbase.
    """

    lever: float

    def to_wheels(self, motion: Planar) -> Sequence[float]:
        forward, left, turn = motion[0], motion[1], self.lever * motion[2]
        return (
            forward - left - turn,
            forward + left + turn,
            forward + left - turn,
            forward - left + turn,
        )

    def from_wheels(self, speeds: Sequence[float]) -> Planar:
        a, b, c, d = speeds
        return (a + b + c + d) / 4, (b + c - a - d) / 4, (b + d - a - c) / (4 * self.lever)


def seen_from(motion: Planar, place: Planar) -> Planar:
    """Given the motion of one frame of a rigid body, the motion of the frame at `place` within it."""
    forward, left, turn = motion
    x, y, yaw = place
    forward, left, cos, sin = forward - turn * y, left + turn * x, math.cos(yaw), math.sin(yaw)
    return forward * cos + left * sin, left * cos - forward * sin, turn


def skid_factor(
    wheels: Sequence[tuple[float, float]], grips: Sequence[float], driven: Sequence[bool]
) -> float:
    """The ratio of a skid steer's effective track to its true track.

    `wheels` has each wheel's position, ahead and to the left, and `grips` its load times its friction.
    In a steady turn under Coulomb friction, the body moves so that its tyres dissipate the least
    energy. A wheel that is not `driven` slips only sideways.
    """
    places, powered = np.array(wheels), np.array(driven, float)
    x, y = (places - places[powered > 0].mean(axis=0)).T
    half_track = np.abs(y[powered > 0]).mean()
    rims = np.concatenate((-np.sign(y) * half_track * powered, np.zeros_like(x)))  # For 1 rad/s.
    ones, zeros = np.ones_like(x), np.zeros_like(x)
    rolling = np.column_stack((ones, zeros, -y)) * powered[:, None]
    ground = np.vstack((rolling, np.column_stack((zeros, ones, x))))
    slip = ones
    for _ in range(200):  # Reweighted least squares minimises the sum of the slips.
        weights = np.tile(np.sqrt(np.divide(grips, slip + 1e-6 * half_track)), 2)
        motion = np.linalg.lstsq(ground * weights[:, None], rims * weights, rcond=None)[0]
        slip = np.hypot(*(ground @ motion - rims).reshape(2, -1))
    return float(1 / motion[2]) if motion[2] > 0.1 else 1.0  # It can hardly turn at all.
