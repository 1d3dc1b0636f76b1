"""`parameter_bridge` and `image_bridge`. They relay nothing, but tell the simulator their entries."""

import json
import logging
import posixpath
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import rclpy
from std_msgs.msg import String

from roqsim.errors import InputError, Origin, Problem, WorldError
from roqsim.world.config import gz_bridge
from roqsim.world.config.gz_bridge import BridgeEntry
from roqsim.world.parsing.nodes import located
from roqsim_ros_bridge.gazebo.names import ENTRIES_TOPIC, upwards
from roqsim_ros_bridge.ros_gz.client_node import LATCHED, client_node, parameters

_OVERRIDES = ("override_timestamps_with_wall_time", "override_frame_id")
_IMAGE, _COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"

_log = logging.getLogger("roqsim")


def parameter_bridge(arguments: Sequence[str], ros_args: Sequence[str]) -> int:
    """usage: parameter_bridge [TOPIC@ROS_TYPE[GZ_TYPE]... [--ros-args -p config_file:=FILE]

    Give the simulator's topics their names on ROS. The sign before GZ_TYPE is [ for messages to
    ROS, ] for messages to the simulator, and @ for either.
    """
    entries = [entry for argument in arguments for entry in gz_bridge.from_argument(argument)]
    with suppress(KeyboardInterrupt), client_node("ros_gz_bridge", ros_args) as node:
        given = parameters(node)
        for name in filter(given.get, _OVERRIDES):
            _log.warning("the parameter %s has no effect", name)
        listed = _listed(given)
        if not (arguments or listed):
            raise InputError("give TOPIC@ROS_TYPE[GZ_TYPE, or the parameter config_file")
        if given.get("expand_gz_topic_names"):
            listed = [
                e.model_copy(update={"gz_topic": posixpath.join(node.get_namespace(), e.gz_topic)})
                for e in listed
            ]
        _announce(node, [_resolved(node, entry) for entry in (*entries, *listed)])
    return 0


def image_bridge(arguments: Sequence[str], ros_args: Sequence[str]) -> int:
    """usage: image_bridge TOPIC...

    Put these images of the simulator on ROS, each with its compressed form.
    """
    if not arguments:
        raise InputError("give the topic of at least one image")
    images = [gz_bridge.entry(topic, topic, _IMAGE, "GZ_TO_ROS") for topic in arguments]
    with suppress(KeyboardInterrupt), client_node("ros_gz_image", ros_args) as node:
        _announce(node, [e for image in images for e in _transports(_resolved(node, image))])
    return 0


def _listed(given: Mapping[str, Any]) -> list[BridgeEntry]:
    """The entries of the file and of `bridge_names`. As in ros_gz, a faulty one is left out."""
    problems: list[Problem] = []
    file = given.get("config_file")
    entries = gz_bridge.read_file(Path(str(file)), problems) if file else []
    for name in filter(None, given.get("bridge_names") or ()):
        prefix = f"bridges.{name}."
        keys = {k.removeprefix(prefix): v for k, v in given.items() if k.startswith(prefix)}
        entries += gz_bridge.read_items(located([keys], Origin(prefix[:-1])), problems)
    if problems and not entries:
        raise WorldError(*problems)
    for problem in problems:
        _log.error("%s; the entry is left out", problem)
    return entries


def _resolved(node: Any, entry: BridgeEntry) -> BridgeEntry:
    return entry.model_copy(update={"ros_topic": node.resolve_topic_name(entry.ros_topic)})


def _transports(image: BridgeEntry) -> Iterator[BridgeEntry]:
    yield image
    for ending in ("compressed", "compressedDepth"):
        gz, ros = f"{image.gz_topic}/{ending}", f"{image.ros_topic}/{ending}"
        yield gz_bridge.entry(gz, ros, _COMPRESSED, "GZ_TO_ROS").model_copy(
            update={"optional": True}
        )


def _announce(node: Any, entries: Sequence[BridgeEntry]) -> None:
    """Returns only by KeyboardInterrupt."""
    message = String(data=json.dumps([entry.model_dump() for entry in entries]))
    for topic in upwards(node.get_namespace(), ENTRIES_TOPIC):
        node.create_publisher(String, topic, LATCHED).publish(message)
    node.get_logger().info(f"the simulator is told of {len(entries)} topics")
    rclpy.spin(node)
