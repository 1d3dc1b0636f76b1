"""Where a world is on the Earth, and the magnetic field there. The scene keeps both as custom data."""

import math
from typing import NamedTuple

import mujoco

from roqsim.geometry import Quat, Vec3, conjugate, from_yaw, rotate, vec3
from roqsim.physics import custom_data

# WGS 84: the equatorial radius in metres, and the square of the eccentricity.
_RADIUS = 6378137.0
_FLATTENING = 1 / 298.257223563
_ECCENTRICITY_2 = _FLATTENING * (2 - _FLATTENING)
METRES_PER_DEGREE = math.radians(_RADIUS)

# SDFormat's default: east, north and up, in tesla.
_FIELD = (5.5645e-6, 22.8758e-6, -42.3884e-6)
_MUJOCO_FIELD = (0.0, -0.5, 0.0)
_ELEMENT = "world"


class Location(NamedTuple):
    """The world's origin. Its x axis is `heading_deg` from east towards north, and its z axis is up."""

    latitude_deg: float = 0.0
    longitude_deg: float = 0.0
    elevation: float = 0.0
    heading_deg: float = 0.0

    @property
    def to_compass(self) -> Quat:
        """Turns a vector in the world's axes into east, north and up."""
        return from_yaw(math.radians(self.heading_deg))

    def geodetic(self, offset: Vec3) -> Vec3:
        """The latitude and longitude in degrees, and the height above the ellipsoid, of a point that
        is `offset` metres east, north and up of the origin."""
        east, north, up = offset
        latitude = math.radians(self.latitude_deg)
        sine, cosine = math.sin(latitude), math.cos(latitude)
        normal = _normal_radius(sine)
        # In the plane of the origin's meridian: away from the Earth's axis, and along it.
        out = (normal + self.elevation + up) * cosine - north * sine
        along = (normal * (1 - _ECCENTRICITY_2) + self.elevation + up) * sine + north * cosine
        longitude = self.longitude_deg + math.degrees(math.atan2(east, out))
        out = math.hypot(out, east)
        for _ in range(6):  # Each round gains more than two digits.
            latitude = math.atan2(along + _ECCENTRICITY_2 * _normal_radius(sine) * sine, out)
            sine = math.sin(latitude)
        height = out * math.cos(latitude) + along * sine - _RADIUS**2 / _normal_radius(sine)
        return math.degrees(latitude), math.remainder(longitude, 360), height


def _normal_radius(sine_of_latitude: float) -> float:
    return _RADIUS / math.sqrt(1 - _ECCENTRICITY_2 * sine_of_latitude**2)


def set_location(scene: mujoco.MjSpec, **values: float) -> None:
    """Change some fields of the scene's `Location`, and keep the others."""
    earlier = _removed(scene, "location")
    custom_data.write(scene, _ELEMENT, "location", Location(*earlier)._replace(**values))


def set_magnetic_field(scene: mujoco.MjSpec, field: Vec3) -> None:
    """`field` is east, north and up."""
    _removed(scene, "magnetic_field")
    custom_data.write(scene, _ELEMENT, "magnetic_field", field)


def _removed(scene: mujoco.MjSpec, kind: custom_data.Kind) -> list[float]:
    if (numeric := scene.numeric(f"{_ELEMENT}:{kind}")) is None:
        return []
    values = list(numeric.data)
    scene.delete(numeric)
    return values


def location(model: mujoco.MjModel) -> Location:
    return Location(*custom_data.read(model, _ELEMENT, "location"))


def magnetic_field(model: mujoco.MjModel) -> Vec3:
    """In the world's axes. An MJCF scene can state it as MuJoCo's option."""
    stated = custom_data.read(model, _ELEMENT, "magnetic_field")
    if not stated and (own := vec3(model.opt.magnetic)) != _MUJOCO_FIELD:
        return own
    return rotate(conjugate(location(model).to_compass), vec3(stated or _FIELD))
