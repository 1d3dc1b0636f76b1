"""The folder of settings with which Nav2 and the simulator fit each other."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from roqsim.errors import InputError, Origin
from roqsim.inputs.packages import installed_package, own_share
from roqsim.outputs import file_kinds, files
from roqsim.world.maps.grid import FREE, Grid
from roqsim.world.maps.writing import is_unsealed_map, map_files
from roqsim.world.parsing.nodes import located
from roqsim_ros_bridge.nav2.cars import trees_without_spin
from roqsim_ros_bridge.nav2.layers import Entry, entries_of, read_layer, stacked
from roqsim_ros_bridge.nav2.parameters import parameters_of
from roqsim_ros_bridge.nav2.robots import Robot


def _is_generated(path: Path) -> bool:
    """Whether this command wrote the file. In 0.1.0 it wrote a plain YAML dump, with no seal."""
    if file_kinds.is_sealed(path, _KIND.name):
        return True
    if not is_unsealed_map(path.with_name("map.yaml")):
        return False
    try:
        return yaml.safe_dump(yaml.safe_load(text := path.read_text())) == text
    except yaml.YAMLError:
        return False


_KIND = file_kinds.Kind("parameter file", _is_generated)
_SETTINGS: file_kinds.Kind = file_kinds.Kind(
    "Nav2 settings file", lambda path: file_kinds.is_sealed(path, _SETTINGS.name)
)

# The simulator's parameters, by the source of the robot's pose.
LOCALIZATIONS = {
    "amcl": {"publish_initial_pose": True},
    "ground_truth": {"publish_map": True, "publish_map_to_odom": True},
}
# Kilted's stock file has these for nav2_bringup to fill in, which it does only for a container.
_ZONE_SWITCH = re.compile(rb"\b(KEEPOUT|SPEED)_ZONE_ENABLED\b")
# With /clock at the odometry's rate, every clock value has a transform, and nodes wake less often.
_CLOCK = {"clock_rate_hz": 50.0}


def node_parameters(localization: str) -> dict[str, Any]:
    """What the simulator's node needs beside Nav2."""
    return _CLOCK | LOCALIZATIONS[localization]


def common_layers(stock: Path | None = None) -> list[Entry]:
    """Nav2's stock parameters, and then those that we change for any robot."""
    if stock is None:
        share = installed_package("nav2_bringup")
        if share is None:
            raise InputError(
                "nav2_bringup is not installed: install ros-$ROS_DISTRO-nav2-bringup and source ROS"
            )
        stock = share / "params/nav2_params.yaml"
    return read_layer(stock) + read_layer(own_share() / "config/nav2.yaml")


def parameter_file(folder: Path, robot: str) -> Path:
    return folder / f"{robot}.params.yaml"


def write_settings(
    folder: Path,
    grid: Grid,
    robots: Sequence[Robot],
    layers: tuple[list[Entry], list[Entry]],
    localization: str,
) -> None:
    """`layers` are the parameters that go under each robot's, and those that go over them."""
    common, own = layers
    outputs = map_files(grid, folder / "map.yaml")
    trees = trees_without_spin(folder.absolute()) if any(r.turning_radius for r in robots) else {}
    outputs += trees.values()
    listed = []
    for robot in robots:
        x, y, _ = robot.pose.position
        if grid.at(x, y) != FREE:
            raise InputError(
                f"{robot.name} starts at ({x:g}, {y:g}), which is not free floor; give it another `pose`"
            )
        nodes = parameters_of(robot, common, own)
        if robot.turning_radius:
            nodes["bt_navigator"]["ros__parameters"] |= {k: str(v.path) for k, v in trees.items()}
        facts = entries_of(located(nodes, Origin(robot.name)))
        path = parameter_file(folder, robot.name)
        content = stacked([*common, *facts, *own], robot.namespace)
        content = _ZONE_SWITCH.sub(b"false", content)
        outputs.append(files.Output(path, file_kinds.sealed(_KIND.name, content), _KIND))
        listed.append({"name": robot.name, "namespace": robot.namespace, "params": path.name})
    stack = {"map": "map.yaml", "localization": localization, "robots": listed}
    node = {"/**": {"ros__parameters": node_parameters(localization)}}
    for name, settings in (("stack.yaml", stack), ("simulator.yaml", node)):
        content = file_kinds.sealed(_SETTINGS.name, yaml.safe_dump(settings).encode())
        outputs.append(files.Output(folder / name, content, _SETTINGS))
    files.write_together(outputs)
