"""The tags that all of Gazebo's sensors share."""

import math
from typing import Any

from roqsim.description.gazebo.plugins import topic
from roqsim.description.model import Description
from roqsim.description.sensors import Noise
from roqsim.description.tags import Tag, pose_value
from roqsim.errors import suggest
from roqsim.geometry import Pose


def read_common(sensor: Tag, plugin: Tag, link: str, pose: Pose) -> dict[str, Any]:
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


def read_pose(tag: Tag, link: str, description: Description) -> Pose:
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


def read_topic(sensor: Tag, plugin: Tag, default: str) -> str:
    own = sensor.text("topic").replace("__default_topic__", "")
    return topic(plugin, plugin.text("topic_name") or own or default, "~/out") or default


def read_noise(tag: Tag) -> Noise:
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


def read_axes(tag: Tag, added: float = 0.0) -> list[Noise]:
    """The noise under <x>, <y> and <z>, with a plugin's own standard deviation `added`."""
    axes = [read_noise(tag.first(f"{axis}/noise")) for axis in "xyz"]
    return [noise._replace(stddev=math.hypot(noise.stddev, added)) for noise in axes]
