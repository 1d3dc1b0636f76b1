"""`roqsim_nav2`: write a world's map, and Nav2's parameters for each of its robots."""

import argparse
import json
import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import yaml

from roqsim import files
from roqsim.cli import options
from roqsim.cli.main import guarded
from roqsim.core.simulation import Simulation
from roqsim.errors import InputError, Origin
from roqsim.export.occupancy import survey
from roqsim.render.worker import RenderWorker
from roqsim.world.loader import load_world
from roqsim.world.maps.files import write_map
from roqsim.world.maps.grid import FREE
from roqsim.world.nodes import Table, located, merged
from roqsim.world.resources import installed_package, own_share
from roqsim.world.yaml_reader import read_yaml
from roqsim_ros_bridge.nav2.parameters import parameters_of
from roqsim_ros_bridge.nav2.robots import navigators


def main(argv: Sequence[str] | None = None) -> int:
    return guarded(_main, sys.argv[1:] if argv is None else argv)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="roqsim_nav2",
        description="Write a world's map, and Nav2's parameters for each of its robots.",
        epilog="The simulator's other flags are accepted and have no effect.",
    )
    parser.add_argument("--world", required=True, metavar="TARGET", help=options.TARGET_HELP)
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="where to write")
    parser.add_argument(
        "--stock",
        type=Path,
        metavar="FILE",
        help="parameters to start from (default: nav2_bringup's)",
    )
    parser.add_argument(
        "--params", type=Path, metavar="FILE", help="your parameters, which win over all others"
    )
    options.add_world_flags(parser)
    return parser


def _main(argv: Sequence[str]) -> int:
    arguments, _ = _parser().parse_known_args(argv)
    common = merged(_read(arguments.stock or _stock()), _read(own_share() / "config/nav2.yaml"))
    own = _read(arguments.params) if arguments.params else Table(Origin(""))
    overrides = options.world_overrides(arguments)
    world = load_world(arguments.world, overrides, options.resolver(arguments))
    with closing(Simulation(world.plan, RenderWorker())) as simulation:
        robots = navigators(simulation, world.bridge)
        grid = survey(simulation, world.source_map)
    for robot in robots:
        x, y, _z = robot.pose.position
        if grid.at(x, y) != FREE:
            raise InputError(
                f"{robot.name} starts at ({x:g}, {y:g}), which is not free floor; give it another `pose`"
            )
    out = arguments.out.absolute()
    write_map(grid, out / "map.yaml")
    listed = []
    for robot in robots:
        parameters = merged(merged(common, located(parameters_of(robot), Origin(robot.name))), own)
        path = out / f"{robot.name}.params.yaml"
        # By way of JSON, the nodes become the plain lists and mappings that YAML can write.
        files.write_bytes(path, yaml.safe_dump(json.loads(json.dumps(parameters))).encode())
        listed.append({"name": robot.name, "namespace": robot.namespace, "params": str(path)})
    print(json.dumps({"map": str(out / "map.yaml"), "robots": listed}))
    return 0


def _stock() -> Path:
    if share := installed_package("nav2_bringup"):
        return share / "params/nav2_params.yaml"
    raise InputError(
        "nav2_bringup is not installed: install ros-$ROS_DISTRO-nav2-bringup and source ROS"
    )


def _read(path: Path) -> Table:
    table = read_yaml(path)
    if not isinstance(table, Table):
        raise InputError(f"{path} is not a file of ROS parameters")
    for name, node in table.items():
        while isinstance(node, Table) and len(node) == 1 and "ros__parameters" not in node:
            [node] = node.values()
        if not (isinstance(node, Table) and "ros__parameters" in node):
            raise InputError(f"{table.at(name)}: {name} has no `ros__parameters`")
    return table
