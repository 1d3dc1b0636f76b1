"""`roqsim_nav2`: write a world's map, and Nav2's parameters for each of its robots."""

import argparse
import json
import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from roqsim import files
from roqsim.cli import options
from roqsim.cli.main import guarded
from roqsim.core.simulation import Simulation
from roqsim.errors import InputError, Origin
from roqsim.export.occupancy import survey
from roqsim.inputs.resources import installed_package, own_share
from roqsim.render.worker import RenderWorker
from roqsim.world.loader import load_world
from roqsim.world.maps.files import write_map
from roqsim.world.maps.grid import FREE
from roqsim.world.nodes import located
from roqsim_ros_bridge.nav2.layers import entries_of, read_layer, stacked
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
    common = read_layer(arguments.stock or _stock()) + read_layer(own_share() / "config/nav2.yaml")
    own = read_layer(arguments.params) if arguments.params else []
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
        facts = entries_of(located(parameters_of(robot), Origin(robot.name)))
        path = out / f"{robot.name}.params.yaml"
        files.write_bytes(path, stacked([*common, *facts, *own], robot.namespace))
        listed.append({"name": robot.name, "namespace": robot.namespace, "params": str(path)})
    domain = world.bridge.domain_id
    print(json.dumps({"map": str(out / "map.yaml"), "robots": listed, "domain_id": domain}))
    return 0


def _stock() -> Path:
    if share := installed_package("nav2_bringup"):
        return share / "params/nav2_params.yaml"
    raise InputError(
        "nav2_bringup is not installed: install ros-$ROS_DISTRO-nav2-bringup and source ROS"
    )
