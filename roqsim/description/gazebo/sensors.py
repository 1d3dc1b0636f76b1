"""Gazebo's lidars and IMUs, and the tags that all of its sensors share."""

import math
from collections.abc import Callable
from typing import Any

from roqsim.description.gazebo import plugins
from roqsim.description.gazebo.cameras import CAMERAS, read_camera
from roqsim.description.gazebo.plugins import Plugins, kind, topic
from roqsim.description.model import Description
from roqsim.description.sensors import Imu, Lidar, Noise, Sweep
from roqsim.description.tags import Tag, naming, numbers, pose_value
from roqsim.errors import suggest
from roqsim.geometry import Pose, vec3

_LIDARS = ("ray", "gpu_ray", "lidar", "gpu_lidar")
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
        plugin = next((p for p in sensor.all("plugin") if not plugins.is_implied(p)), None) or Tag()
        sonar = plugin.first("output_type").peek.endswith("Range")
        sonar |= "rosrange" in kind(plugin) or "sonar" in kind(plugin)
        if not (type_ == "imu" or type_ in CAMERAS or (type_ in _LIDARS and not sonar)):
            continue
        with naming(f"sensor {sensor.name!r}"):
            sensor.note("type")
            plugins.within(sensor)
            pose = place(sensor) if place else _pose(sensor.first("pose"), link, description)
            common = _common(sensor, plugin, link, pose)
            if type_ in CAMERAS:
                description.sensors.append(read_camera(sensor, plugin, type_, common))
            else:
                read = _imu if type_ == "imu" else _lidar
                description.sensors.append(read(sensor, plugin, common))


def read_model_imus(model: Plugins, description: Description) -> None:
    """In ROS 1, an IMU can also be a plugin of the whole model."""
    while plugin := model.take(r"gazeborosimu"):
        with naming(f"plugin {plugin.name!r}"):
            body = plugin.text("body_name")
            link = body if body in description.links else next(iter(description.links))
            common = _common(Tag(), plugin, link, Pose())
            description.sensors.append(_imu(Tag(), plugin, common))


def _common(sensor: Tag, plugin: Tag, link: str, pose: Pose) -> dict[str, Any]:
    """The fields of every `Sensor`."""
    plugin.note("filename")
    for tag in (sensor, plugin):
        tag.expect("always_on", "true", 1)
    paths = "camera/optical_frame_id", "gz_frame_id", "ignition_frame_id", "frame_id"
    frames = [plugin.text("frame_name", "frame_id"), *map(sensor.text, paths)]
    # A plugin passes on no more messages than its own rate allows.
    rates = sensor.number("update_rate"), plugin.number("update_rate_hz", "update_rate")
    return {
        "name": sensor.name,
        "link": link,
        "pose": pose,
        "frame": next(filter(None, frames), ""),
        "rate": min((rate for rate in rates if rate > 0), default=None),
    }


def _pose(tag: Tag, link: str, description: Description) -> Pose:
    """An SDFormat <pose>, converted to the frame of `link`."""
    pose = pose_value(tag)
    if not (frame := tag.element.get("relative_to", "").strip()):
        tag.note("relative_to")
        return pose
    rest = description.rest_poses()
    joints = {joint.name: rest[joint.child] for joint in description.joints.values()}
    frames = {"__model__": Pose()} | joints | rest
    if frame not in frames:
        description.warnings.append(
            f"a sensor on {link!r} is placed in that link, since its <pose> is relative to "
            f"{frame!r}, which is not a link or a joint{suggest(frame, frames)}"
        )
        return pose
    tag.note("relative_to")
    return (frames[frame] @ pose).relative_to(rest[link])


def _topic(sensor: Tag, plugin: Tag, default: str) -> str:
    own = sensor.text("topic").replace("__default_topic__", "")
    return topic(plugin, plugin.text("topic_name") or own or default, "~/out") or default


def _lidar(sensor: Tag, plugin: Tag, common: dict[str, Any]) -> Lidar:
    beams = sensor.first("ray", "lidar")
    vertical = _sweep(beams.first("scan/vertical"), 1)
    noise = _noise(beams.first("noise"))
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
        scan = _topic(sensor, plugin, "scan")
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
    return {endpoint: _topic(sensor, plugin, endpoint)}


def _sweep(scan: Tag, samples: int) -> Sweep:
    """A scan has `samples` times `resolution` ranges. Each gets a ray, whereas Gazebo interpolates."""
    first, last = sorted((scan.number("min_angle"), scan.number("max_angle")))
    count = scan.number("samples", default=samples) * (scan.usable("resolution", least=0) or 1.0)
    return Sweep(int(count + 1e-6) or int(count > 0), first, last)


def _imu(sensor: Tag, plugin: Tag, common: dict[str, Any]) -> Imu:
    tag = sensor.first("imu")
    imu = Imu(
        **common,
        topics={"imu": _topic(sensor, plugin, "imu/data")},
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
        noise = _noise(imu.first(f"{quantity}/{axis}/noise", f"noise/{short}"))
        noise = noise._replace(
            stddev=math.hypot(noise.stddev, added[index]), bias=noise.bias + offsets[index]
        )
        if drifts[index]:
            time = 1 / frequencies[index] if frequencies[index] else 3600.0
            noise = noise._replace(drift=drifts[index], drift_time=time)
        axes.append(noise)
    return axes


def _noise(tag: Tag) -> Noise:
    """An SDFormat <noise>. One of an unsupported type stays unread."""
    kind = (tag.element.get("type") or tag.first("type").peek).strip().lower()
    if kind == "none":
        tag.note_all()
    if kind not in ("", "gaussian", "gaussian_quantized"):
        return Noise()
    tag.note("type")
    tag.expect("type", kind)
    # SDFormat gives the noise density behind the drift, and `drift` is its steady standard deviation.
    time = tag.usable("dynamic_bias_correlation_time", least=0) or 0.0
    return Noise(
        stddev=tag.number("stddev"),
        bias=tag.usable("mean") or 0.0,
        start_bias=abs(tag.usable("bias_mean") or 0.0),
        start_bias_stddev=tag.usable("bias_stddev", least=0) or 0.0,
        drift=(tag.usable("dynamic_bias_stddev", least=0) or 0.0) * math.sqrt(time / 2),
        drift_time=time,
        resolution=tag.usable("precision", least=0) or 0.0,
    )
