"""The command and the files with which one run starts its stack."""

import os
import re
import shlex
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from roqsim.errors import InputError, Origin, RoqsimError, suggest
from roqsim.inputs import reads
from roqsim.session.session import Session
from roqsim.world.maps.writing import write_map
from roqsim.world.parsing.nodes import Table, located, merged
from roqsim_ros_bridge.nav2 import settings
from roqsim_ros_bridge.nav2.layers import Entry, read_layer
from roqsim_ros_bridge.nav2.robots import navigators
from scenario_execution_roqsim.campaign import opened_files
from scenario_execution_roqsim.campaign.factors import ARGUMENT
from scenario_execution_roqsim.campaign.keys import StackKeys
from scenario_execution_roqsim.navigation.course import Course

_OWN_FACTORS = ("localization", "params_file")
# Each of Nav2's nodes reads every transform. It needs these only with a scan, and they go out with each.
_UNUSED_BY_NAV2 = {"link_tf", "ground_truth_tf"}
_LOW_RATE_HZ = 1.0
_WORDS = ("settings", "map", "params", "seed", "start_x", "start_y", "start_yaw")
_ORIGIN = Origin("stack.parameters")


class StackError(RoqsimError):
    """`cause` is a few words, by which a campaign groups its failures."""

    def __init__(self, message: str, cause: str) -> None:
        super().__init__(message)
        self.cause = cause


@dataclass(frozen=True)
class StackPlan:
    """`parameters` are the Nav2 parameters that the campaign sets, by their node and name."""

    command: list[str]
    node_parameters: dict[str, Any]
    parameters: dict[tuple[str, str], Any]


def plan_stack(
    keys: StackKeys,
    levels: Mapping[str, Any],
    session: Session,
    course: Course,
    home: Path,
    out: Path,
) -> StackPlan:
    """Write the stack's files to `out`. `levels` are the run's, and paths start at `home`."""
    localization = levels.get("localization", "amcl")
    if not isinstance(localization, str) or localization not in settings.LOCALIZATIONS:
        raise InputError(f"stack.localization must be amcl or ground_truth, not {localization!r}")
    words = _words(keys, levels, home)
    text = " ".join(words)
    for word in words:
        if (found := re.search(r"(?:^|=)\{(\w+)\}", word)) and found[1] not in _WORDS:
            raise InputError(f"stack: nothing replaces {{{found[1]}}}{suggest(found[1], _WORDS)}")
    own = {n: v for n, v in levels.items() if n not in _OWN_FACTORS and not n.startswith(ARGUMENT)}
    parameters: dict[tuple[str, str], Any] = {}
    out.mkdir(exist_ok=True)
    if "{settings}" in text or "{params}" in text:
        common = settings.common_layers()
        layers = read_layer(home / str(file)) if (file := levels.get("params_file")) else []
        parameters = dict(
            _parameter(name, _placed_value(value, home), [*common, *layers])
            for name, value in own.items()
        )
        layers += [(node, _nested(name, value)) for (node, name), value in parameters.items()]
        robots = navigators(session.simulation, session.world.bridge)
        settings.write_settings(out, course.grid, robots, (common, layers), localization)
    elif own or levels.get("params_file"):
        raise InputError(
            "the stack would never get its `parameters` or `params_file`; "
            "pass it the generated file as {params}"
        )
    elif "{map}" in text:
        write_map(course.grid, out / "map.yaml")
    known = {"settings": out, "map": out / "map.yaml", "seed": session.world.plan.seed}
    if "{params}" in text:
        known["params"] = settings.parameter_file(out, course.robot)
    if "{start_" in text:
        known |= dict(zip(("start_x", "start_y", "start_yaw"), course.start, strict=True))
    for name, value in known.items():
        words = [word.replace(f"{{{name}}}", str(value)) for word in words]
    if not shutil.which(words[0]):
        raise InputError(f"the stack cannot be started: there is no executable {words[0]!r}")
    for_node = settings.node_parameters(localization)
    unstated = _UNUSED_BY_NAV2 - session.world.bridge.rates.keys() if keys.is_nav2 else ()
    for_node |= {f"rates.{name}": _LOW_RATE_HZ for name in sorted(unstated)}
    return StackPlan(words, for_node, parameters)


def _words(keys: StackKeys, levels: Mapping[str, Any], home: Path) -> list[str]:
    if keys.command:
        try:
            words = (
                shlex.split(keys.command) if isinstance(keys.command, str) else list(keys.command)
            )
        except ValueError as error:
            raise InputError(f"stack.command: {error}") from None
        if not words:
            raise InputError("stack.command: it is empty")
    elif keys.launch:
        file = [keys.launch] if os.path.isfile(home / keys.launch) else keys.launch.split()
        if len(file) <= 1 and not os.path.isfile(home / keys.launch):
            raise InputError(f"stack.launch: there is no file {home / keys.launch}")
        if len(file) > 1:
            _note_launch_file(*file[:2])
        words = ["ros2", "launch", *file]
    else:
        words = [
            "ros2",
            "launch",
            "roqsim_ros_bridge",
            "nav2_stack.launch.py",
            "settings:={settings}",
        ]
    arguments = {n.removeprefix(ARGUMENT): v for n, v in levels.items() if n.startswith(ARGUMENT)}
    words += (f"{name}:={value}" for name, value in arguments.items())
    return [_placed(word, home) for word in words]


def _note_launch_file(package: str, name: str) -> None:
    """If the package is missing, `ros2 launch` says so."""
    with suppress(ImportError, KeyError, ValueError):
        from ament_index_python.packages import get_package_share_directory

        for path in Path(get_package_share_directory(package)).rglob(name):
            reads.note(path)


def _placed(word: str, home: Path) -> str:
    """A run works in its own folder, so a path from `home` is made absolute, also after an `=`."""
    opened_files.note_words(word, home)
    for path in (word, word.rpartition("=")[2]):
        if not os.path.isabs(path) and os.path.isfile(home / path):
            reads.note(home / path)
        elif not ("/" in path and os.path.isdir(home / path)):
            continue
        return word.removesuffix(path) + os.path.join(home, path)
    return word


def _placed_value(value: Any, home: Path) -> Any:
    """A frame's name, such as `map`, is no path even if there is such a file."""
    return _placed(value, home) if isinstance(value, str) and re.search("[./]", value) else value


def _parameter(path: str, value: Any, layers: list[Entry]) -> tuple[tuple[str, str], Any]:
    """The node and the name that NODE.NAME means, and the value in the type that Nav2 expects."""
    nodes = {name.split("/")[1]: name for name, _ in layers if "*" not in name}
    short, _, name = path.partition(".")
    if short not in nodes or not name:
        raise InputError(
            f"stack.parameters: {path!r} must start with a node{suggest(short, nodes)}"
        )
    node = nodes[short]
    if node.count("/") > 1:  # A costmap's node is local_costmap/local_costmap.
        name = name.removeprefix(f"{short}.")
    stock: Any = Table(_ORIGIN)
    for entry, table in layers:
        stock = merged(stock, table) if entry == node else stock
    for part in name.split("."):
        stock = stock.get(part) if isinstance(stock, Table) else None
    return (node, name), _like(stock, value)


def _like(stock: Any, value: Any) -> Any:
    if isinstance(value, tuple):
        return [
            _like(stock[0] if stock and isinstance(stock, list) else None, item) for item in value
        ]
    return float(value) if isinstance(stock, float) and type(value) is int else value


def _nested(name: str, value: Any) -> Table:
    for part in reversed(name.split(".")):
        value = {part: value}
    table: Table = located(value, _ORIGIN)
    return table
