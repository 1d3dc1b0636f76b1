"""`roqsim_nav2`: write a world's map, and Nav2's parameters for each of its robots."""

import argparse
import json
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from roqsim.core.config import ros_namespace
from roqsim.core.pacing import ASAP
from roqsim.core.simulation import Simulation
from roqsim.export.occupancy import occupancy_grid
from roqsim.render.worker import RenderWorker
from roqsim.run import values
from roqsim.run.command_line import TARGET_HELP, Parser, split_ros_args
from roqsim.run.options import WorldOptions
from roqsim.run.program import run_program
from roqsim.world.loader import World
from roqsim_ros_bridge import run_bridge
from roqsim_ros_bridge.nav2 import settings
from roqsim_ros_bridge.nav2.layers import read_layer
from roqsim_ros_bridge.nav2.robots import navigators


def main(argv: Sequence[str] | None = None) -> int:
    return run_program(_main, argv)


def build_parser() -> Parser:
    parser = Parser(
        "roqsim_nav2",
        "Write a world's map, Nav2's parameters for each of its robots, and the settings that "
        "nav2_stack.launch.py and the simulator need.",
        epilog="The simulator's other flags are accepted and have no effect.",
    )
    add = parser.flag
    add("--world TARGET", f"{TARGET_HELP}.", required=True)
    add("--out DIR", "The folder for the map and the parameter files.", required=True, type=Path)
    add("--stock FILE", "The parameters to start from. The default is nav2_bringup's.", type=Path)
    add("--params FILE", "Your own parameters, which win over all others.", type=Path)
    add(
        "--namespace NAME", "The namespace of the simulator's node.", type=ros_namespace, default=""
    )
    add(
        "--localization",
        "The source of the robot's pose in the map.",
        choices=list(settings.LOCALIZATIONS),
        default="amcl",
    )
    WorldOptions.add_flags(parser)
    return parser


def _main(argv: Sequence[str]) -> int:
    parser = build_parser()
    # The launch file passes on the simulator's flags. Any other flag is a mistake.
    flags, ros_args = split_ros_args(argv)
    arguments, others = parser.parse_known_args(flags)
    simulator, unknown = run_bridge.build_parser().parse_known_args(others)
    if unknown:
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    common = settings.common_layers(arguments.stock)
    own = read_layer(arguments.params) if arguments.params else []
    world = WorldOptions.from_flags(arguments).load(arguments.world)
    with closing(Simulation(world.plan, RenderWorker())) as simulation:
        robots = navigators(simulation, world.bridge.below(arguments.namespace))
        grid = occupancy_grid(simulation, world.source_map)
    out = arguments.out.absolute()
    settings.write_settings(out, grid, robots, (common, own), arguments.localization)
    listed = [
        {
            "name": r.name,
            "namespace": r.namespace,
            "params": str(settings.parameter_file(out, r.name)),
        }
        for r in robots
    ]
    printed = {"map": str(out / "map.yaml"), "robots": listed, "domain_id": world.bridge.domain_id}
    print(json.dumps(printed | {"pacing": _stated_pacing(simulator, ros_args, world)}))
    return 0


def _stated_pacing(flags: argparse.Namespace, ros_args: Sequence[str], world: World) -> str | None:
    """The speed that a flag, a parameter or the world asks for, as a value of --pacing."""
    stated = [world.settings.pacing] if "pacing" in world.settings.model_fields_set else []
    for word in ros_args:
        if word.startswith("pacing:="):
            stated.append(values.parse_named("pacing", values.pacing, word.partition("=")[2]))
    stated += [flags.pacing] if "pacing" in flags else []
    return {1.0: "realtime", ASAP: "asap"}.get(stated[-1], str(stated[-1])) if stated else None
