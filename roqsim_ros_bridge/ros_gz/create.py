"""`create`: spawns one entity in the running simulator, and exits."""

import logging
import math
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import rclpy
from simulation_interfaces.msg import Result
from simulation_interfaces.srv import SpawnEntity
from std_msgs.msg import String

from roqsim.errors import InputError, RoqsimError, suggest
from roqsim.geometry import Pose, from_rpy, vec3
from roqsim.inputs import xmltext
from roqsim_ros_bridge.gazebo.names import CREATE_SERVICE, upwards
from roqsim_ros_bridge.ros_gz.client_node import LATCHED, client_node, parameters
from roqsim_ros_bridge.topics import to_ros

_SOURCES = ("file", "param", "string", "topic")
_POSE = ("x", "y", "z", "R", "P", "Y")
_SWITCH = "allow_renaming"
_FLAGS = (*_SOURCES, *_POSE, "name", "world", _SWITCH)
_TRUTH = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}
# Seconds between looks for what is awaited, and the looks after which the wait is logged.
_PERIOD, _QUIET_LOOKS = 0.05, 100

_log = logging.getLogger("roqsim")


def main(arguments: Sequence[str], ros_args: Sequence[str]) -> int:
    """usage: create (-topic TOPIC | -file FILE | -string XML | -param NAME) [-name NAME]
    [-allow_renaming] [-x X] [-y Y] [-z Z] [-R ROLL] [-P PITCH] [-Y YAW] [-world NAME]

    Spawn a URDF or SDF model. Each flag but -param is also a ROS parameter, which wins.
    """
    flags = read_flags(arguments)
    with client_node("create", ros_args) as node:
        given = parameters(node)
        stated = {name: given[name] for name in _FLAGS if given.get(name) and name != "param"}
        request = _request(flags | stated)
        _add_model(request, stated if stated.keys() & set(_SOURCES) else flags, given, node)
        response = _call(node, request)
        if response.result.result != Result.RESULT_OK:
            raise RoqsimError(response.result.error_message)
        node.get_logger().info(f"created {response.entity_name!r}")
    return 0


def read_flags(arguments: Sequence[str]) -> dict[str, Any]:
    """As gflags reads them: with one dash or two, and a value after `=` or as the next word."""
    flags: dict[str, Any] = {}
    words = list(reversed(arguments))
    while words:
        word = words.pop()
        name, equals, value = word.lstrip("-").partition("=")
        if not (word.startswith("-") and name in _FLAGS):
            hint = suggest(word, (f"-{flag}" for flag in _FLAGS), most=0)
            _log.warning("the argument %r is unknown, and is ignored%s", word[:100], hint)
        elif equals:
            flags[name] = value
        elif name == _SWITCH and not (words and words[-1].lower() in _TRUTH):
            flags[name] = True
        elif words:
            flags[name] = words.pop()
        else:
            raise InputError(f"{word} needs a value")
    return flags


def _request(values: Mapping[str, Any]) -> Any:
    may_rename = _TRUTH.get(str(values.get(_SWITCH, False)).lower())
    if may_rename is None:
        raise InputError(f"{_SWITCH} must be true or false, not {values[_SWITCH]!r}")
    request = SpawnEntity.Request(name=str(values.get("name", "")), allow_renaming=may_rename)
    numbers = [_number(name, values.get(name, 0)) for name in _POSE]
    request.initial_pose.pose = to_ros.pose(Pose(vec3(numbers[:3]), from_rpy(*numbers[3:])))
    return request


def _number(name: str, value: Any) -> float:
    try:
        if math.isfinite(number := float(str(value))):
            return number
    except ValueError:
        pass
    raise InputError(f"-{name} must be a number, not {value!r}")


def _add_model(
    request: Any, values: Mapping[str, Any], given: Mapping[str, Any], node: Any
) -> None:
    resource = getattr(request, "entity_resource", request)  # The standard's 2.x, or its 1.x.
    source = next((name for name in _SOURCES if values.get(name)), None)
    if source is None:
        raise InputError("give the model with -topic, -file, -string or -param")
    value = str(values[source])
    if source == "file":
        # The simulator has another working folder, and may not be allowed to read this file.
        path = Path(os.path.abspath(os.path.expanduser(value.removeprefix("file://"))))
        resource.uri = str(path) if os.path.exists(path) else value
        resource.resource_string = xmltext.read_xml(path) if os.path.isfile(path) else ""
    elif source == "param":
        if not given.get(value):
            raise InputError(f"this node has no parameter {value!r} that holds the model")
        resource.resource_string = str(given[value])
    else:
        resource.resource_string = value if source == "string" else _latched(node, value)
    if not (resource.uri or resource.resource_string.strip()):
        raise InputError(f"the model from -{source} is empty")


def _latched(node: Any, topic: str) -> str:
    messages: list[Any] = []
    try:
        subscription = node.create_subscription(String, topic, messages.append, LATCHED)
    except Exception as error:  # Which class it is depends on rclpy's release.
        raise InputError(f"-topic {topic}: {error}") from None
    _wait(node, lambda: messages, f"a latched message on {subscription.topic_name}")
    return str(messages[0].data)


def _call(node: Any, request: Any) -> Any:
    names = upwards(node.get_namespace(), CREATE_SERVICE)
    clients = [node.create_client(SpawnEntity, name) for name in names]
    what = f"the simulator, which serves {' or '.join(names)}"
    client = _wait(node, lambda: next((c for c in clients if c.service_is_ready()), None), what)
    reply = client.call_async(request)
    _wait(node, lambda: reply.done() or not client.service_is_ready(), "the model to load")
    if not reply.done():
        raise RoqsimError("the simulator ended before it had spawned the model")
    return reply.result()


def _wait(node: Any, found: Callable[[], Any], what: str) -> Any:
    looks = 0
    while not (result := found()):
        rclpy.spin_once(node, timeout_sec=_PERIOD)
        if (looks := looks + 1) == _QUIET_LOOKS:
            node.get_logger().info(f"waiting for {what}")
    return result
