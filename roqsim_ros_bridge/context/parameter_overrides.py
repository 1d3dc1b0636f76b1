"""The parameters that a node was started with, less those that are meant for other nodes.

A file's wildcard entries reach every node, and so does `-p`, which is how a launch file's
SetParameter arrives. So an unknown name is a mistake only where it is addressed to this node, or is
a slip of the hand on the command line.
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
# The one parameter that has others below it.
_MAPPING = "rates"
_LIKENESS = 0.8

_log = logging.getLogger("roqsim")


def given_parameters(host: Host, known: dict[str, type[Config]]) -> Table:
    """`known` has the config of each parameter. Mistakes are kept, for validation to refuse."""
    addressed, typed = _sources(host)
    table = Table(GIVEN)
    # rclpy has no public way to list overrides without declaring each with a fixed type.
    for name, parameter in host.node._parameter_overrides.items():
        first, _, rest = name.partition(".")
        value = {rest: parameter.value} if rest else parameter.value
        if first in _BUILT_IN:
            continue
        if not (name in known or first in known.keys() & {_MAPPING} or first in addressed):
            meant = _meant(first, value, known)
            if not (meant and first in typed):
                if meant:
                    _log.warning("the parameter %r is passed over; did you mean %r?", name, meant)
                continue
        table = merged(table, located({first: value}, GIVEN))
    return table


def declare_parameter(
    node: Any, name: str, value: Any, meaning: str | None, *, read_only: bool = True
) -> None:
    """Declare a parameter with the value in effect, which may differ from the one that was given."""
    descriptor = ParameterDescriptor(description=meaning, read_only=read_only, dynamic_typing=True)
    node.declare_parameter(name, value, descriptor, ignore_override=True)


def _meant(name: str, value: Any, known: dict[str, type[Config]]) -> str | None:
    """The parameter with nearly that name, if it would take that value."""
    for near in difflib.get_close_matches(name, known, 1, _LIKENESS):
        try:
            known[near].model_validate({near: tuple(value) if isinstance(value, list) else value})
        except ValidationError as failure:
            if any(error["loc"][:1] == (near,) for error in failure.errors()):
                return None
        return near
    return None


def _sources(host: Host) -> tuple[set[str], set[str]]:
    """The names that are given to this node by its name, and those that `-p` gives to any."""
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
            addressed.update(_entry(_read(argument), host.node.get_fully_qualified_name()))
    return _roots(addressed), _roots(typed)


def _roots(names: set[str]) -> set[str]:
    return {name.partition(".")[0] for name in names}


def _read(path: str) -> Any:
    """ROS has accepted the file already. A pipe, or what only ROS can parse, addresses no node."""
    try:
        return yaml.load(Path(path).read_bytes(), yaml.BaseLoader) if Path(path).is_file() else None
    except (OSError, yaml.YAMLError):
        return None


def _entry(tree: Any, node: str, above: Sequence[str] = ()) -> Iterator[str]:
    """The keys of the entries that name exactly `node`."""
    for key, below in tree.items() if isinstance(tree, dict) else ():
        if key != "ros__parameters":
            yield from _entry(below, node, (*above, key.strip("/")))
        elif "/".join(("", *above)) == node and isinstance(below, dict):
            yield from below
