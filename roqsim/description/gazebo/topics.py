"""The names that gz gives the topics of a model, which ros_gz_bridge's entries refer to.

A name may hold `{model}`, since the model is named when it is spawned. `*` is the world's name.
"""

import posixpath
import re
from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element

from roqsim.description.gazebo.plugins import kind
from roqsim.description.model import Description, GzSource
from roqsim.description.sensors import Camera, Lidar, Sensor
from roqsim.description.tags import Tag

Names = Iterator[tuple[str, str]]

_MODEL = "model/{model}"
_IN_WORLD = f"world/*/{_MODEL}"
_DRIVES = re.compile(r"diffdrive|mecanumdrive|ackermannsteering|velocitycontrol")
# The last part of a default topic, where that is not the sensor's type.
_ENDINGS = {
    **dict.fromkeys(("ray", "gpu_ray", "lidar", "gpu_lidar"), "scan"),
    **dict.fromkeys(("camera", "wideanglecamera", "wide_angle_camera"), "image"),
    **dict.fromkeys(("depth", "depth_camera"), "depth_image"),
    **dict.fromkeys(("rgbd", "rgbd_camera"), ""),
    "gps": "navsat",
    "force_torque": "forcetorque",
}


def read_topics(
    description: Description, holders: Iterable[tuple[str, Element]], blocks: Iterable[Element]
) -> None:
    """`holders` are the tags that may hold sensors, each with the name of its link or joint.

    `blocks` are those that may hold plugins. Nothing is marked as read.
    """
    left = list(description.sensors)
    for place, holder in holders:
        for tag in Tag(holder).loosely().all("sensor"):
            joint = description.joints.get(place) if place not in description.links else None
            links = (joint.child, joint.parent) if joint else (place,)
            sensor = next((s for s in left if s.name == tag.name and s.link in links), None)
            left = [other for other in left if other is not sensor]
            if sensor and not any(map(_is_on_ros, tag.all("plugin"))):
                names = _sensor_names(tag, sensor, _places(description, place, sensor))
                description.gz_sources += (GzSource(sensor, *name) for name in names)
    tags = (plugin for block in blocks for plugin in Tag(block).loosely().all("plugin"))
    plugins = [plugin for plugin in tags if not _is_on_ros(plugin)]
    drive = _first(plugins, _DRIVES.pattern) if description.drive else Tag()
    if drive:
        names = _drive_names(drive, _first(plugins, "odometrypublisher"))
        description.gz_sources += (GzSource("drive", *name) for name in names)
    stated = [plugin.text("topic") for plugin in plugins if "jointstatepublisher" in kind(plugin)]
    for topic in stated or ([""] if drive else []):
        topic = topic or f"{_IN_WORLD}/joint_state"
        description.gz_sources.append(GzSource("joints", "joint_states", topic))
    for plugin in plugins:
        name = plugin.text("battery_name")
        battery = next((sensor for sensor in left if sensor.name == name), None)
        if battery and "linearbattery" in kind(plugin):
            topic = f"{_MODEL}/battery/{name}/state"
            description.gz_sources += (
                GzSource(battery, end, topic) for end in [*battery.topics][:1]
            )


def _is_on_ros(plugin: Tag) -> bool:
    """Gazebo Classic's plugins make ROS topics themselves."""
    return "gazeboros" in kind(plugin)


def _first(plugins: list[Tag], pattern: str) -> Tag:
    return next((plugin for plugin in plugins if re.search(pattern, kind(plugin))), None) or Tag()


def _drive_names(plugin: Tag, publisher: Tag) -> Names:
    yield "cmd_vel", plugin.text("topic") or f"{_MODEL}/{plugin.text('sub_topic') or 'cmd_vel'}"
    source, tf = (publisher, "pose") if "velocitycontrol" in kind(plugin) else (plugin, "tf")
    yield "odom", source.text("odom_topic") or f"{_MODEL}/odometry"
    yield "tf", source.text("tf_topic") or f"{_MODEL}/{tf}"
    if source is publisher:
        yield "odom", source.text("odom_covariance_topic") or f"{_MODEL}/odometry_with_covariance"


def _places(description: Description, place: str, sensor: Sensor) -> Iterator[str]:
    """Where gz may have the sensor. It fuses a URDF's fixed links, unless the file forbids that."""
    if place not in description.links:
        yield f"joint/{place.rpartition('::')[2]}"
        return
    yield f"link/{place.rpartition('::')[2]}"
    parents = {j.child: j.parent for j in description.joints.values() if j.kind == "fixed"}
    namesakes = {other.link for other in description.sensors if other.name == sensor.name}
    while not description.explicit and place in parents and parents[place] not in namesakes:
        place = parents[place]
        yield f"link/{place}"


def _sensor_names(tag: Tag, sensor: Sensor, places: Iterable[str]) -> Names:
    type_ = tag.element.get("type", "")
    ending = _ENDINGS.get(type_, type_)
    own = tag.text("contact/topic" if type_ == "contact" else "topic")
    own = own.replace("__default_topic__", "")
    defaults = (f"{_IN_WORLD}/{place}/sensor/{sensor.name}/{ending}" for place in places)
    for topic in (name.rstrip("/") for name in ([own] if own else defaults)):
        if isinstance(sensor, Camera):
            yield from _camera_names(tag, topic, ending)
        elif isinstance(sensor, Lidar):
            yield "scan", topic
            yield "points" if "points" in sensor.topics else "scan", f"{topic}/points"
        else:
            yield from ((endpoint, topic) for endpoint in [*sensor.topics][:1])


def _camera_names(tag: Tag, topic: str, ending: str) -> Names:
    folder = posixpath.dirname(topic) if ending else topic
    image = topic if ending == "image" else f"{topic}/image"
    depth = topic if ending == "depth_image" else f"{topic}/depth_image"
    yield "camera_info", tag.text("camera/camera_info_topic") or f"{folder}/camera_info"
    yield from (("image", image), ("depth", depth), ("points", f"{topic}/points"))
    # gz has none of these. The first two are what ros_gz_image adds to an image.
    yield "compressed", f"{image}/compressed"
    yield "compressed_depth", f"{depth}/compressedDepth"
    yield "depth_info", f"{topic}/depth/camera_info"
