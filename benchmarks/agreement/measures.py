"""The figures that are taken of a base's motion, and what mechanics says that each should be."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from benchmarks.agreement import trials
from benchmarks.agreement.mechanics import RISEN, Mechanics
from benchmarks.agreement.trials import DRIVE, PARKED, STEADY, TIMESTEP, Array, Track, step_at


class Measure(NamedTuple):
    """A difference is a share of the greater figure, or of `scale` where both are less than that."""

    name: str
    unit: str
    of: Callable[[Track], float]
    expected: Callable[[Mechanics], float | None]
    scale: float = 0.0
    only: str | None = None

    def difference(self, one: float, other: float) -> float:
        return abs(one - other) / max(abs(one), abs(other), self.scale)


def _steady(values: Array) -> float:
    return float(values[step_at(DRIVE - STEADY) : step_at(DRIVE)].mean())


def _peak(values: Array) -> float:
    return float(values[step_at(0) :].max())


def _rise(values: Array) -> float:
    """The time to `RISEN` of the steady value. A velocity is that of the middle of its step."""
    level, after = RISEN * _steady(values), values[step_at(0) - 1 :]
    first = max(int(np.argmax(after >= level)), 1)
    return (
        float(np.interp(level, after[first - 1 : first + 1], (first - 1, first))) - 0.5
    ) * TIMESTEP


def _overrun(track: Track) -> float:
    x = track.poses[step_at(DRIVE) :, 0]
    return float(x.max() - x[0]) * 1000


def _recoil(track: Track) -> float:
    x = track.poses[step_at(DRIVE) :, 0]
    return float(x.max() - x[-1]) * 1000


def _creep(track: Track) -> float:
    return math.dist(track.poses[-1, :2], track.poses[-1 - round(PARKED / TIMESTEP), :2]) / PARKED


def _hitch(track: Track) -> float:
    return float(np.diff(track.poses[step_at(DRIVE), 2:])[0])


_SPEED = Measure("speed", "m/s", lambda t: _steady(t.forward), Mechanics.speed)
_PEAK_SPEED = Measure("peak speed", "m/s", lambda t: _peak(t.forward), Mechanics.peak_speed)
_SIDEWAYS = Measure("speed to the left", "m/s", lambda t: _steady(t.left), Mechanics.left, 0.2)
_TURNING = (
    Measure("turn rate", "rad/s", lambda t: _steady(t.turn), Mechanics.turn_rate),
    Measure("end heading", "rad", lambda t: float(t.poses[-1, 2]), Mechanics.heading),
)
_SPOT = (
    *_TURNING,
    Measure("peak turn rate", "rad/s", lambda t: _peak(t.turn), Mechanics.turn_rate),
    Measure("time to turn rate", "s", lambda t: _rise(t.turn), Mechanics.time_to_turn),
)
_ARC = (
    _SPEED,
    _SIDEWAYS,
    *_TURNING,
    Measure("hitch angle", "rad", _hitch, Mechanics.hitch_angle, only="trailer"),
)

MEASURES: dict[trials.Trial, tuple[Measure, ...]] = {
    trials.STRAIGHT: (
        _SPEED,
        _PEAK_SPEED,
        Measure("time to speed", "s", lambda t: _rise(t.forward), Mechanics.time_to_speed),
        Measure("stopping distance", "mm", _overrun, Mechanics.stopping_distance),
        Measure("recoil", "mm", _recoil, Mechanics.recoil, 20.0),
    ),
    trials.SPOT: _SPOT,
    trials.SPOT_ON_SPHERES: _SPOT,
    trials.ARC: _ARC,
    trials.ARC_ON_SPHERES: _ARC,
    trials.SIDEWAYS: (_SIDEWAYS,),
    trials.RAMP: (
        _SPEED,
        _PEAK_SPEED,
        Measure("speed when parked", "mm/min", lambda t: _creep(t) * 6e4, Mechanics.creep, 20.0),
    ),
}
