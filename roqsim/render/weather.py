"""Weather and the time of day, as the light, the air and the ground that a renderer is to draw.

Colours are sRGB, from 0 to 1. The sun moves as at an equinox at 40° north, with x east and y north.
"""

import math
import re
from dataclasses import dataclass
from typing import Literal, NamedTuple

import mujoco
import numpy as np

from roqsim.geometry import Vec3, vec3
from roqsim.physics.state import State
from roqsim.render import framing

Kind = Literal["clear", "haze", "overcast", "fog", "rain", "snow", "night"]
Precipitation = Literal["rain", "snow"]
DEFAULT_HOUR = 14.0
# A `Lighting` scales colours as they are seen. The amount of light is this power of it.
LIGHT_GAMMA = 1.7

_LATITUDE = math.radians(40)
# The meteorological visibility is the distance that leaves this share of an object's contrast.
_LEAST_CONTRAST = 0.05
_MOON = vec3(np.array((0.45, -0.5, 0.74)) / math.hypot(0.45, 0.5, 0.74))
_MOONLIGHT, _NIGHT_AMBIENT = (0.2, 0.26, 0.4), (0.19, 0.23, 0.36)
_NIGHT_ZENITH, _NIGHT_HORIZON = (0.01, 0.02, 0.06), (0.05, 0.07, 0.15)
_SUNLIGHT, _LOW_SUNLIGHT, _DUSK = (1.0, 0.98, 0.94), (1.0, 0.58, 0.3), (0.98, 0.62, 0.4)
_SNOW, _WET = (0.93, 0.95, 0.99, 1.0), 0.62


class _Day(NamedTuple):
    """A kind of weather at noon. `sun` and `ambient` are 1 on a clear day. `visibility` is metres."""

    zenith: Vec3
    horizon: Vec3
    sun: float
    ambient: float
    clouds: float
    visibility: float
    precipitation: Precipitation | None = None


_DAYS: dict[Kind, _Day] = {
    "clear": _Day((0.2, 0.43, 0.85), (0.7, 0.83, 0.96), 1.0, 1.0, 0.0, math.inf),
    "haze": _Day((0.55, 0.66, 0.8), (0.87, 0.84, 0.77), 0.7, 1.05, 0.0, 150.0),
    "overcast": _Day((0.56, 0.58, 0.62), (0.72, 0.73, 0.75), 0.0, 1.25, 1.0, 600.0),
    "fog": _Day((0.79, 0.8, 0.82), (0.79, 0.8, 0.82), 0.0, 1.25, 0.0, 35.0),
    "rain": _Day((0.33, 0.36, 0.41), (0.5, 0.53, 0.57), 0.0, 0.95, 1.0, 120.0, "rain"),
    "snow": _Day((0.58, 0.61, 0.68), (0.74, 0.77, 0.82), 0.0, 1.45, 0.6, 150.0, "snow"),
}


class Lighting(NamedTuple):
    """One distant light that shines along `direction`, and an even light. White is a clear noon."""

    direction: Vec3
    direct: Vec3
    ambient: Vec3

    def scaled(self, direct: float, ambient: float) -> "Lighting":
        """With that many times the amount of each light."""
        return Lighting(
            self.direction,
            vec3(np.multiply(self.direct, direct ** (1 / LIGHT_GAMMA))),
            vec3(np.multiply(self.ambient, ambient ** (1 / LIGHT_GAMMA))),
        )


@dataclass(frozen=True)
class Weather:
    """`sun` points at the sun. `clouds` and `stars` are from 0 to 1.

    Over each metre, the air replaces the share `extinction` of a colour with that of the `horizon`.
    """

    lighting: Lighting
    sun: Vec3
    sun_glow: Vec3
    zenith: Vec3
    horizon: Vec3
    clouds: float
    stars: float
    extinction: float
    precipitation: Precipitation | None

    @classmethod
    def at(cls, kind: Kind, hour: float = DEFAULT_HOUR) -> "Weather":
        """`night` is a clear midnight, whatever the hour."""
        day, hour = (_DAYS["clear"], 0.0) if kind == "night" else (_DAYS[kind], hour)
        angle = math.radians(15 * (hour - 12))
        south, up = math.cos(angle) * math.sin(_LATITUDE), math.cos(angle) * math.cos(_LATITUDE)
        sun = -math.sin(angle), -south, up
        daylight, low = _ramp(up, -0.16, 0.2), 1 - _ramp(up, 0.05, 0.4)
        sunlight = _mix(_SUNLIGHT, _LOW_SUNLIGHT, low)
        if up > 0:
            source, direct = sun, np.multiply(sunlight, day.sun * _ramp(up, 0, 0.06))
        else:
            source, direct = _MOON, np.multiply(_MOONLIGHT, day.sun * (1 - _ramp(up, -0.16, 0)))
        skylight = np.multiply(_mix((1, 1, 1), (0.85, 0.74, 0.72), low * day.sun), day.ambient)
        ambient = _mix(_NIGHT_AMBIENT, vec3(skylight), daylight)
        return cls(
            Lighting(vec3(np.negative(source)), vec3(direct), ambient),
            sun,
            vec3(np.multiply(sunlight, day.sun * _ramp(up, -0.12, 0))),
            _mix(_NIGHT_ZENITH, day.zenith, daylight * (1 - 0.3 * low * day.sun)),
            _mix(_NIGHT_HORIZON, _mix(day.horizon, _DUSK, low * day.sun), _ramp(up, -0.2, 0.08)),
            day.clouds,
            day.sun**3 * (1 - _ramp(up, -0.25, -0.08)),
            -math.log(_LEAST_CONTRAST) / day.visibility,
            day.precipitation,
        )

    def cover_ground(self, model: mujoco.MjModel, state: State) -> None:
        """Make the ground wet or white in `model`, which is a copy of the state's that may be edited."""
        if not self.precipitation:
            return
        ground = _ground(state)
        if self.precipitation == "snow":
            model.geom_matid[ground], model.geom_rgba[ground] = -1, _SNOW
            return
        materials = model.geom_matid[ground]
        model.geom_rgba[ground[materials < 0], :3] *= _WET
        materials = np.unique(materials[materials >= 0])
        model.mat_rgba[materials, :3] *= _WET
        model.mat_reflectance[materials] = np.maximum(model.mat_reflectance[materials], 0.25)


def parse_hour(text: str) -> float:
    """Parse HH:MM, or hours as a number. Raises ValueError."""
    if clock := re.fullmatch(r"\s*([0-9]{1,2})(?::([0-5][0-9])|(\.[0-9]*))?\s*", text):
        hour = int(clock[1]) + int(clock[2] or 0) / 60 + float(f"0{clock[3] or ''}")
        if hour <= 24:
            return hour
    raise ValueError("a time of day must be from 0:00 to 24:00, as in 17:30 or 17.5")


def _ground(state: State) -> framing.Geoms:
    """Planes that face up, height fields, and fixed solids wider than 2 m that end at a height of 0."""
    model, kinds = state.model, mujoco.mjtGeom
    state.update_poses()
    solids = framing.visible_solids(model)
    solids = solids[model.body_treeid[model.geom_bodyid[solids]] < 0]
    boxes = framing.corners(state, solids).reshape(-1, 8, 3)
    wide = np.ptp(boxes[..., :2], axis=1).min(axis=1) > 2
    slabs = solids[wide & (np.abs(boxes[..., 2].max(axis=1)) < 0.05)]
    level = (model.geom_type == kinds.mjGEOM_PLANE) & (state.data.geom_xmat[:, 8] > 0.5)
    sheets = (level | (model.geom_type == kinds.mjGEOM_HFIELD)) & (model.geom_rgba[:, 3] > 0)
    return np.union1d(np.flatnonzero(sheets), slabs)


def _ramp(value: float, low: float, high: float) -> float:
    return min(max((value - low) / (high - low), 0.0), 1.0)


def _mix(first: Vec3, second: Vec3, share: float) -> Vec3:
    return vec3(np.multiply(first, 1 - share) + np.multiply(second, share))
