"""Gazebo's satellite receivers and magnetometers."""

from typing import Any

from roqsim.description.gazebo.plugins import topic
from roqsim.description.gazebo.sensor_tags import read_axes, read_noise, read_topic
from roqsim.description.model import Description
from roqsim.description.sensors import Gnss, Magnetometer, Noise
from roqsim.description.tags import Tag
from roqsim.physics.earth import METRES_PER_DEGREE

# No receiver is as good as this in metres, and in degrees it is 111 m.
_MOST_DEGREES = 1e-3
_SIZES = "stddev", "bias", "start_bias", "start_bias_stddev", "drift", "resolution"


def read_gnss(sensor: Tag, plugin: Tag, common: dict[str, Any], description: Description) -> Gnss:
    tag = sensor.first("navsat", "gps")
    position, velocity = (
        [read_noise(tag.first(f"{quantity}/{way}/noise")) for way in ("horizontal", "vertical")]
        for quantity in ("position_sensing", "velocity_sensing")
    )
    topics = {"fix": read_topic(sensor, plugin, "fix")}
    if plugin:
        topics["fix_velocity"] = topic(plugin, "fix_velocity", "~/vel")
    else:
        position[0] = _in_metres(position[0], sensor.name, description)
    return Gnss(
        **common,
        topics=topics,
        position=[position[0], *position],
        velocity=[velocity[0], *velocity],
    )


def _in_metres(noise: Noise, name: str, description: Description) -> Noise:
    """SDFormat gives horizontal noise in metres, but gz adds it to degrees. Files are written for both."""
    sizes = {size: getattr(noise, size) for size in _SIZES}
    if not 0 < (largest := max(map(abs, sizes.values()))) < _MOST_DEGREES:
        return noise
    description.warnings.append(
        f"the horizontal noise of sensor {name!r} is taken as degrees, as in gz, so {largest:g} is "
        f"{largest * METRES_PER_DEGREE:.3g} m; from {_MOST_DEGREES:g} on, it is taken as metres"
    )
    return noise._replace(**{size: value * METRES_PER_DEGREE for size, value in sizes.items()})


def read_magnetometer(sensor: Tag, plugin: Tag, common: dict[str, Any]) -> Magnetometer:
    topics = {"magnetic_field": read_topic(sensor, plugin, "imu/mag")}
    return Magnetometer(**common, topics=topics, noise=read_axes(sensor.first("magnetometer")))
