"""`roqsim_nav2`: write a world's map, and Nav2's parameters for each of its robots."""

import argparse
import json
import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import yaml

from roqsim.cli.flags import options, viewer_options
from roqsim.cli.flags.ros_flags import split_ros_args
from roqsim.cli.main import guarded
from roqsim.core.config import ros_namespace
from roqsim.core.simulation import Simulation
from roqsim.errors import InputError, Origin
from roqsim.export.occupancy import occupancy_grid
from roqsim.inputs.resources import installed_package, own_share
from roqsim.outputs import file_kinds, files
from roqsim.render.worker import RenderWorker
from roqsim.world.loader import load_world
from roqsim.world.maps.grid import FREE
from roqsim.world.maps.writing import is_unsealed_map, map_files
from roqsim.world.parsing.nodes import located
from roqsim_ros_bridge.nav2.layers import entries_of, read_layer, stacked
from roqsim_ros_bridge.nav2.parameters import parameters_of
from roqsim_ros_bridge.nav2.robots import navigators


def _is_generated(path: Path) -> bool:
    """Release 0.1.0 set no seal. Its files are plain dumps, beside a map of its own."""
    if file_kinds.is_sealed(path, _KIND.name):
        return True
    if not is_unsealed_map(path.with_name("map.yaml")):
        return False
    try:
        return yaml.safe_dump(yaml.safe_load(text := path.read_text())) == text
    except yaml.YAMLError:
        return False


_KIND = file_kinds.Kind("parameter file", _is_generated)


def main(argv: Sequence[str] | None = None) -> int:
    return guarded(_main, sys.argv[1:] if argv is None else argv)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="roqsim_nav2",
        description="Write a world's map, and Nav2's parameters for each of its robots.",
        epilog="The simulator's other flags are accepted and have no effect.",
        allow_abbrev=False,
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
    parser.add_argument(
        "--namespace", type=ros_namespace, default="", help="of the simulator's node, if it has one"
    )
    options.add_world_flags(parser)
    return parser


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    """The launch file passes on the simulator's flags. Any other is a mistake."""
    parser = _parser()
    arguments, others = parser.parse_known_args(split_ros_args(argv)[0])
    simulator = argparse.ArgumentParser(add_help=False, allow_abbrev=False, prog=parser.prog)
    options.add_run_flags(simulator)
    options.add_lockstep_flags(simulator)
    simulator.add_argument("--viewer", action="store_true")
    viewer_options.add_window_flags(simulator, of_a_run=True)
    if unknown := simulator.parse_known_args(others)[1]:
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    return arguments


def _main(argv: Sequence[str]) -> int:
    arguments = _parse(argv)
    common = read_layer(arguments.stock or _stock()) + read_layer(own_share() / "config/nav2.yaml")
    own = read_layer(arguments.params) if arguments.params else []
    overrides = options.world_overrides(arguments)
    world = load_world(arguments.world, overrides, options.resolver(arguments))
    with closing(Simulation(world.plan, RenderWorker())) as simulation:
        robots = navigators(simulation, world.bridge.below(arguments.namespace))
        grid = occupancy_grid(simulation, world.source_map)
    for robot in robots:
        x, y, _z = robot.pose.position
        if grid.at(x, y) != FREE:
            raise InputError(
                f"{robot.name} starts at ({x:g}, {y:g}), which is not free floor; give it another `pose`"
            )
    out = arguments.out.absolute()
    outputs = map_files(grid, out / "map.yaml")
    listed = []
    for robot in robots:
        facts = entries_of(located(parameters_of(robot), Origin(robot.name)))
        path = out / f"{robot.name}.params.yaml"
        content = stacked([*common, *facts, *own], robot.namespace)
        outputs.append(files.Output(path, file_kinds.sealed(_KIND.name, content), _KIND))
        listed.append({"name": robot.name, "namespace": robot.namespace, "params": str(path)})
    files.write_together(outputs)
    domain = world.bridge.domain_id
    print(json.dumps({"map": str(out / "map.yaml"), "robots": listed, "domain_id": domain}))
    return 0


def _stock() -> Path:
    if share := installed_package("nav2_bringup"):
        return share / "params/nav2_params.yaml"
    raise InputError(
        "nav2_bringup is not installed: install ros-$ROS_DISTRO-nav2-bringup and source ROS"
    )
