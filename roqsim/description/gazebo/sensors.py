"""Gazebo's sensors by their type, and its lidars, rangers and IMUs."""

import math
import re
from collections.abc import Callable
from typing import Any

from roqsim.description.gazebo import earth_sensors, force_sensors, plugins
from roqsim.description.gazebo.battery import read_batteries
from roqsim.description.gazebo.cameras import CAMERAS, read_camera
from roqsim.description.gazebo.plugins import Plugins, kind
from roqsim.description.gazebo.sensor_tags import read_common, read_noise, read_pose, read_topic
from roqsim.description.model import Description
from roqsim.description.sensors import Imu, Lidar, Noise, Sensor, Sonar, Sweep
from roqsim.description.tags import Tag, naming, numbers
from roqsim.geometry import Pose, from_rpy, vec3

_LIDARS = ("ray", "gpu_ray", "lidar", "gpu_lidar")
# The plugins that are read for each of these types. Any other is reported as not read.
_PLUGINS = {
    "navsat": "gpssensor",
    "gps": "gpssensor",
    "contact": "gazeborosbumper",
    "sonar": "sonar",
    "magnetometer": "magnetometersensor",
}
# Gazebo's `sonar` looks along its -z.
_ALONG_MINUS_Z = Pose(orientation=from_rpy(0, math.pi / 2, 0))
# The reference frames of an IMU, as roll, pitch and yaw in a world whose x is east and whose y is north.
_COMPASS = {"ENU": (0.0, 0.0, 0.0), "NED": (math.pi, 0.0, math.pi / 2), "NWU": (0, 0, math.pi / 2)}


def read_sensors(
    block: Tag, link: str, description: Description, place: Callable[[Tag], Pose] | None = None
) -> None:
    """Add a block's sensors to the description. One of an unsupported type stays unread.

    `place` gives a sensor's pose in the link, where the file has frames that the description lacks.
    """
    for sensor in block.all("sensor"):
        type_ = sensor.element.get("type", "")
        is_sphere = sensor.first("sonar/geometry").peek == "sphere"
        if type_ not in ("imu", *CAMERAS, *_LIDARS, *_PLUGINS) or is_sphere:
            continue
        with naming(f"sensor {sensor.name!r}"):
            sensor.note("type")
            if type_ in _PLUGINS:  # Their own element is often empty.
                sensor.first(type_).note()
            known = (p for p in plugins.within(sensor) if _PLUGINS.get(type_, "") in kind(p))
            plugin = next(known, None) or Tag()
            pose = place(sensor) if place else read_pose(sensor.first("pose"), link, description)
            common = read_common(sensor, plugin, link, pose)
            description.sensors += filter(None, [_read(type_, sensor, plugin, common, description)])


def _read(
    type_: str, sensor: Tag, plugin: Tag, common: dict[str, Any], description: Description
) -> Sensor | None:
    if type_ in CAMERAS:
        return read_camera(sensor, plugin, type_, common)
    if type_ in _LIDARS:
        ranger = plugin.first("output_type").peek.endswith("Range")
        ranger |= bool(re.search("rosrange|sonar", kind(plugin)))
        return (_ranger if ranger else _lidar)(sensor, plugin, common)
    if type_ in ("navsat", "gps"):
        return earth_sensors.read_gnss(sensor, plugin, common, description)
    if type_ == "contact":
        return force_sensors.read_bumper(sensor, plugin, common, description)
    read = {"imu": _imu, "sonar": _sonar, "magnetometer": earth_sensors.read_magnetometer}[type_]
    return read(sensor, plugin, common)


def read_model_sensors(model: Plugins, description: Description) -> None:
    """The sensors that are plugins of the whole model."""
    while plugin := model.take(r"gazeborosimu"):
        with naming(f"plugin {plugin.name!r}"):
            body = plugin.text("body_name")
            link = body if body in description.links else next(iter(description.links))
            common = read_common(Tag(), plugin, link, Pose())
            description.sensors.append(_imu(Tag(), plugin, common))
    force_sensors.read_ft_plugins(model, description)
    read_batteries(model, description)


def _ranger(sensor: Tag, plugin: Tag, common: dict[str, Any]) -> Sonar:
    """A ray sensor whose plugin reports the nearest of its rays. Each plugin has its own defaults."""
    beams = sensor.first("ray", "lidar")
    across, up = _rays(beams.first("scan/horizontal"), 640), _rays(beams.first("scan/vertical"), 1)
    spans = across.last - across.first, up.last - up.first
    if "rosrange" in kind(plugin):
        topic, radiation, angle = "range", "ultrasound", plugin.number("fov", default=0.05)
    elif "sonar" in kind(plugin):
        topic, radiation, angle = "sonar", "ultrasound", min(spans)
    else:
        topic, radiation, angle = "range", "infrared", max(spans)
    plugin.first("output_type").note("value")
    if stated := plugin.text("radiation_type", "radiation"):
        radiation = "ultrasound" if stated == "ultrasound" else "infrared"
    beams.first("range/resolution").note()
    noise, added = read_noise(beams.first("noise")), plugin.usable("gaussian_noise") or 0.0
    bias = noise.bias + (plugin.usable("offset") or 0.0 if "sonar" in kind(plugin) else 0.0)
    return Sonar(
        **common,
        topics={"range": read_topic(sensor, plugin, topic)},
        field_of_view=min(angle, math.tau),
        grid=(_cast(across), _cast(up)),
        radiation=radiation,
        range_min=beams.number("range/min"),
        range_max=beams.number("range/max") or None,
        noise=noise._replace(stddev=math.hypot(noise.stddev, added), bias=bias),
    )


def _rays(scan: Tag, samples: int) -> Sweep:
    """Ranges between the `samples` are interpolated, so none of them is the nearest."""
    sweep = _sweep(scan, samples)
    return sweep._replace(samples=int(scan.number("samples", default=samples)))


def _cast(sweep: Sweep) -> Sweep:
    """Gazebo casts a single ray straight ahead, whatever its angles."""
    if sweep.samples <= 1:
        return Sweep(1, 0.0, 0.0)
    return sweep._replace(samples=min(sweep.samples, 1000 if sweep.first < sweep.last else 1))


def _sonar(sensor: Tag, plugin: Tag, common: dict[str, Any]) -> Sonar:
    cone = sensor.first("sonar")
    cone.expect("geometry", "cone")
    farthest = cone.number("max", default=1.0)
    return Sonar(
        **common | {"pose": common["pose"] @ _ALONG_MINUS_Z},
        topics={"range": read_topic(sensor, plugin, "sonar")},
        field_of_view=2 * math.atan2(cone.number("radius", default=0.5), farthest),
        range_min=cone.number("min"),
        range_max=farthest,
    )


def _lidar(sensor: Tag, plugin: Tag, common: dict[str, Any]) -> Lidar:
    beams = sensor.first("ray", "lidar")
    vertical = _sweep(beams.first("scan/vertical"), 1)
    noise = read_noise(beams.first("noise"))
    added = plugin.usable("gaussian_noise") or 0.0
    beams.first("range/resolution").note()  # Gazebo does not round its ranges either.
    maxima = plugin.number("max_range"), beams.number("range/max")
    return Lidar(
        **common,
        topics=_lidar_topics(sensor, plugin, vertical.samples),
        horizontal=_sweep(beams.first("scan/horizontal"), 640),
        vertical=vertical,
        range_min=max(plugin.number("min_range"), beams.number("range/min")),
        range_max=min(filter(None, maxima), default=None),
        noise=noise._replace(stddev=math.hypot(noise.stddev, added)),
    )


def _lidar_topics(sensor: Tag, plugin: Tag, rows: int) -> dict[str, str]:
    if not plugin:  # As in gz, where a cloud comes beside the scan.
        scan = read_topic(sensor, plugin, "scan")
        points = f"{scan}/points" if sensor.text("topic") else "points"
        return {"scan": scan} | ({"points": points} if rows > 1 else {})
    stated = plugin.first("output_type")
    if (output := stated.peek.rpartition("/")[2]) in ("LaserScan", "PointCloud2", "PointCloud"):
        stated.note("value")
        cloud = output != "LaserScan"
    elif any(name in kind(plugin) for name in ("raysensor", "velodyne", "blocklaser")):
        cloud = True
    else:
        cloud = rows > 1
    endpoint = "points" if cloud else "scan"
    return {endpoint: read_topic(sensor, plugin, endpoint)}


def _sweep(scan: Tag, samples: int) -> Sweep:
    """A scan has `samples` times `resolution` ranges. Each gets a ray, whereas Gazebo interpolates."""
    first, last = sorted((scan.number("min_angle"), scan.number("max_angle")))
    count = scan.number("samples", default=samples) * (scan.usable("resolution", least=0) or 1.0)
    return Sweep(int(count + 1e-6) or int(count > 0), first, last)


def _imu(sensor: Tag, plugin: Tag, common: dict[str, Any]) -> Imu:
    tag = sensor.first("imu")
    imu = Imu(
        **common,
        topics={"imu": read_topic(sensor, plugin, "imu/data")},
        gyro=_imu_noise(tag, plugin, "angular_velocity", "rate"),
        accelerometer=_imu_noise(tag, plugin, "linear_acceleration", "accel"),
        yaw_stddev=plugin.number("yaw_gaussian_noise", "heading_gaussian_noise"),
        orientation=tag.flag("enable_orientation", default=True),
    )
    plugin.expect("body_name", imu.link)
    for offset in ("xyz_offset", "rpy_offset"):
        plugin.expect(offset, 0)
    if plugin:
        imu.reference = "start" if plugin.flag("initial_orientation_as_reference") else "world"
        return imu
    frame = tag.first("orientation_reference_frame")
    localization = frame.first("localization").peek or "CUSTOM"
    imu.reference = "start"
    if localization in _COMPASS:
        imu.reference, imu.reference_rpy = "world", vec3(_COMPASS[frame.text("localization")])
    elif localization == "CUSTOM":
        frame.expect("localization", "CUSTOM")
        imu.reference_rpy = vec3(frame.usable_vector(3, "custom_rpy") or (0, 0, 0))
        if frame.first("custom_rpy").attribute("parent_frame") == "world":
            imu.reference = "world"
    return imu


def _imu_noise(imu: Tag, plugin: Tag, quantity: str, short: str) -> list[Noise]:
    """The noise on x, y and z. `short` is the quantity's name in SDF 1.4 and in ROS 1 plugins."""

    def per_axis(*paths: str) -> tuple[float, ...]:
        text = plugin.text(*paths) or "0"
        single = len(text.split()) == 1
        return numbers(text, 1 if single else 3, f"<{paths[0]}>") * (3 if single else 1)

    imu.expect("noise/type", "gaussian")
    added = per_axis(f"{short}_gaussian_noise", "gaussian_noise")
    offsets, drifts = per_axis(f"{short}_offset"), per_axis(f"{short}_drift")
    frequencies = per_axis(f"{short}_drift_frequency")
    axes = []
    for index, axis in enumerate("xyz"):
        noise = read_noise(imu.first(f"{quantity}/{axis}/noise", f"noise/{short}"))
        noise = noise._replace(
            stddev=math.hypot(noise.stddev, added[index]), bias=noise.bias + offsets[index]
        )
        if drifts[index]:
            time = 1 / frequencies[index] if frequencies[index] else 3600.0
            noise = noise._replace(drift=drifts[index], drift_time=time)
        axes.append(noise)
    return axes
