"""The entries of ros_gz_bridge, from its YAML file or from its arguments."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator

from roqsim.core.config import Config, key
from roqsim.errors import InputError, Origin, Problem, WorldError, suggest
from roqsim.world.parsing.nodes import Items, Table
from roqsim.world.parsing.validation import describe, validate
from roqsim.world.parsing.yaml_reader import read_yaml

Direction = Literal["BIDIRECTIONAL", "GZ_TO_ROS", "ROS_TO_GZ"]

_ARGUMENT = re.compile(r"([^@]+)@([^@\[\]]+)([@\[\]])([^@\[\]]+)")
_SIGNS: dict[str, Direction] = {"@": "BIDIRECTIONAL", "[": "GZ_TO_ROS", "]": "ROS_TO_GZ"}
_ROS_TOPIC = re.compile(r"(~?/)?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", re.ASCII)
_MAX_TOPIC = 240
# Nothing is relayed, and every publisher is lazy and matches every subscriber.
_WITHOUT_EFFECT = ("lazy", "publisher_queue", "subscriber_queue", "qos_profile")
_NO_SERVICES = "Gazebo's services are not bridged; call those of simulation_interfaces"

_log = logging.getLogger("roqsim")


def _ros_topic(name: str) -> str:
    if len(name) > _MAX_TOPIC or not _ROS_TOPIC.fullmatch(name):
        raise ValueError(
            f"{name!r} is not a ROS topic, which has ASCII letters, digits, '_' and '/', "
            "and no part that starts with a digit"
        )
    return name


def _with_msg(ros_type: str) -> str:
    return ros_type.replace("/", "/msg/") if ros_type.count("/") == 1 else ros_type


class BridgeEntry(Config):
    gz_topic: str = key(..., "The name in Gazebo.", min_length=1, max_length=1000)
    ros_topic: Annotated[str, AfterValidator(_ros_topic)] = key(..., "The name on ROS.")
    ros_type: Annotated[str, AfterValidator(_with_msg)] = key(..., "The message's ROS type.")
    direction: Direction = key("BIDIRECTIONAL", "Which way the messages go.")
    optional: bool = key(False, "It is no mistake if the entry matches nothing.")


class _FileEntry(Config):
    topic_name: str = key("", "The name on both sides.")
    ros_topic_name: str = key("", "The name on ROS.")
    gz_topic_name: str = key("", "The name in Gazebo.")
    ros_type_name: str = key(..., "The message's ROS type.", min_length=1)
    gz_type_name: str = key(..., "The message's Gazebo type.", min_length=1)
    direction: Direction = key("BIDIRECTIONAL", "Which way the messages go.")


def read_file(path: Path, problems: list[Problem]) -> list[BridgeEntry]:
    """The valid entries. Raises WorldError if the file is not a list."""
    items = read_yaml(path)
    if not isinstance(items, Items):
        message = f"a bridge's file is a list of entries, each after a dash, not {describe(items)}"
        raise WorldError(Problem("config", Origin(str(path)), message))
    return read_items(items, problems)


def read_items(items: Items, problems: list[Problem]) -> list[BridgeEntry]:
    entries: list[BridgeEntry] = []
    for item, origin in items.located():
        try:
            entries += _from_item(item, origin, problems)
        except InputError as error:
            problems.append(Problem("config", origin, str(error)))
    return entries


def _from_item(item: object, origin: Origin, problems: list[Problem]) -> Iterator[BridgeEntry]:
    if not isinstance(item, Table):
        raise InputError(f"an entry is a mapping of keys, not {describe(item)}")
    if "service_name" in item:
        _log.warning("%s: %s: %s", origin, item["service_name"], _NO_SERVICES)
        return
    known = (*_FileEntry.model_fields, *_WITHOUT_EFFECT)
    unknown = [name for name in item if name not in known]
    for name in unknown:
        _log.warning("%s: %r has no effect%s", item.at(name), name, suggest(name, known, most=0))
    if keys := validate(_FileEntry, item.without(*unknown, *_WITHOUT_EFFECT), "", problems):
        either = keys.ros_topic_name or keys.gz_topic_name
        if bool(keys.topic_name) == bool(either):
            raise InputError("give either topic_name, or ros_topic_name and gz_topic_name")
        ros = keys.topic_name or either
        yield entry(keys.gz_topic_name or ros, ros, keys.ros_type_name, keys.direction)


def from_argument(argument: str) -> list[BridgeEntry]:
    """The entry for `TOPIC@ROS_TYPE[GZ_TYPE`, or none for a service. Raises InputError."""
    if re.fullmatch(r"[^@]+@\w+/srv/.*", argument):
        _log.warning("%s: %s", argument, _NO_SERVICES)
        return []
    if not (match := _ARGUMENT.fullmatch(argument.strip())):
        raise InputError(
            f"{argument!r} is not TOPIC@ROS_TYPE, then [ (to ROS), ] (to Gazebo) or @, then GZ_TYPE"
        )
    topic, ros_type, sign, _ = match.groups()
    return [entry(topic, topic, ros_type, _SIGNS[sign])]


def entry(gz_topic: str, ros_topic: str, ros_type: str, direction: Direction) -> BridgeEntry:
    """Raises InputError."""
    try:
        _ros_topic(ros_topic)
        return BridgeEntry(
            gz_topic=gz_topic, ros_topic=ros_topic, ros_type=ros_type, direction=direction
        )
    except ValueError as error:
        raise InputError(str(error)) from None
