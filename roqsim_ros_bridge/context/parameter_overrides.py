"""The parameters that a node was started with, without those that are meant for other nodes.

A file's wildcard entries reach every node, and so does `-p`, which is how a launch file's
SetParameter arrives. So an unknown name is a mistake only where it is addressed to this node, or is
a likely typo on the command line.
"""

import difflib
import itertools
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError
from rcl_interfaces.msg import ParameterDescriptor

from roqsim.core.config import Config
from roqsim.errors import Origin
from roqsim.world.parsing.nodes import Table, located, merged
from roqsim_ros_bridge.context.host import Host

GIVEN = Origin("ROS parameter")

# ROS declares these itself.
_BUILT_IN = ("use_sim_time", "start_type_description_service", "qos_overrides")
# The only parameter that has nested keys.
_MAPPING = "rates"
_MIN_SIMILARITY = 0.8

_log = logging.getLogger("roqsim")


def given_parameters(host: Host, known: dict[str, type[Config]]) -> Table:
    """`known` has the config of each parameter. Mistaken names stay in, so that validation fails."""
    addressed, typed = _names_by_source(host)
    table = Table(GIVEN)
    # rclpy has no public way to list overrides without declaring each with a fixed type.
    for name, parameter in host.node._parameter_overrides.items():
        first, _, rest = name.partition(".")
        value = {rest: parameter.value} if rest else parameter.value
        if first in _BUILT_IN:
            continue
        if not (name in known or first in known.keys() & {_MAPPING} or first in addressed):
            intended = _intended_name(first, value, known)
            if not (intended and first in typed):
                if intended:
                    _log.warning(
                        "the parameter %r is unknown, and is ignored; did you mean %r?",
                        name,
                        intended,
                    )
                continue
        table = merged(table, located({first: value}, GIVEN))
    return table


def declare_parameter(
    node: Any, name: str, value: Any, meaning: str | None, *, read_only: bool = True
) -> None:
    """Declare a parameter with the value in effect, which may differ from the one that was given."""
    descriptor = ParameterDescriptor(description=meaning, read_only=read_only, dynamic_typing=True)
    node.declare_parameter(name, value, descriptor, ignore_override=True)


def _intended_name(name: str, value: Any, known: dict[str, type[Config]]) -> str | None:
    """The parameter that has a similar name and would accept the value, if there is one."""
    for near in difflib.get_close_matches(name, known, 1, _MIN_SIMILARITY):
        try:
            known[near].model_validate({near: tuple(value) if isinstance(value, list) else value})
        except ValidationError as failure:
            if any(error["loc"][:1] == (near,) for error in failure.errors()):
                return None
        return near
    return None


def _names_by_source(host: Host) -> tuple[set[str], set[str]]:
    """The parameters that are addressed to this node, and those that `-p` gives to every node."""
    addressed: set[str] = set()
    typed: set[str] = set()
    for flag, argument in itertools.pairwise(host.ros_args):
        if flag in ("-p", "--param"):
            node, _, name = argument.partition(":=")[0].rpartition(":")
            if not node:
                typed.add(name)
            elif node == host.node.get_name():
                addressed.add(name)
        elif flag == "--params-file":
            addressed.update(
                _keys_for_node(_read_parameter_file(argument), host.node.get_fully_qualified_name())
            )
    return _first_parts(addressed), _first_parts(typed)


def _first_parts(names: set[str]) -> set[str]:
    return {name.partition(".")[0] for name in names}


def _read_parameter_file(path: str) -> Any:
    """None for a pipe, which ROS has read already, and for a file that only ROS can parse."""
    try:
        return yaml.load(Path(path).read_bytes(), yaml.BaseLoader) if Path(path).is_file() else None
    except (OSError, yaml.YAMLError):
        return None


def _keys_for_node(tree: Any, node: str, above: Sequence[str] = ()) -> Iterator[str]:
    """The keys of the entries that name exactly `node`."""
    for key, below in tree.items() if isinstance(tree, dict) else ():
        if key != "ros__parameters":
            yield from _keys_for_node(below, node, (*above, key.strip("/")))
        elif "/".join(("", *above)) == node and isinstance(below, dict):
            yield from below
