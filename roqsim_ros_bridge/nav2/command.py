"""`roqsim_nav2`: write a world's map, and Nav2's parameters for each of its robots."""

import argparse
import json
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import yaml

from roqsim.core.config import ros_namespace
from roqsim.core.pacing import ASAP
from roqsim.core.simulation import Simulation
from roqsim.errors import InputError, Origin
from roqsim.export.occupancy import occupancy_grid
from roqsim.inputs.packages import installed_package, own_share
from roqsim.outputs import file_kinds, files
from roqsim.render.worker import RenderWorker
from roqsim.run import values
from roqsim.run.command_line import TARGET_HELP, Parser, split_ros_args
from roqsim.run.options import WorldOptions
from roqsim.run.program import run_program
from roqsim.world.loader import World
from roqsim.world.maps.grid import FREE
from roqsim.world.maps.writing import is_unsealed_map, map_files
from roqsim.world.parsing.nodes import located
from roqsim_ros_bridge import run_bridge
from roqsim_ros_bridge.nav2.layers import entries_of, read_layer, stacked
from roqsim_ros_bridge.nav2.parameters import parameters_of
from roqsim_ros_bridge.nav2.robots import navigators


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
_LOCALIZATIONS = {
    "amcl": {"publish_initial_pose": True},
    "ground_truth": {"publish_map": True, "publish_map_to_odom": True},
}
# With /clock at the odometry's rate, every clock value has a transform, and nodes wake less often.
_CLOCK = {"clock_rate_hz": 50.0}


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
        choices=list(_LOCALIZATIONS),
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
    common = read_layer(arguments.stock or _stock()) + read_layer(own_share() / "config/nav2.yaml")
    own = read_layer(arguments.params) if arguments.params else []
    world = WorldOptions.from_flags(arguments).load(arguments.world)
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
        facts = entries_of(located(parameters_of(robot, common, own), Origin(robot.name)))
        path = out / f"{robot.name}.params.yaml"
        content = stacked([*common, *facts, *own], robot.namespace)
        outputs.append(files.Output(path, file_kinds.sealed(_KIND.name, content), _KIND))
        listed.append({"name": robot.name, "namespace": robot.namespace, "params": str(path)})
    stack = {
        "map": "map.yaml",
        "localization": arguments.localization,
        "robots": [robot | {"params": Path(robot["params"]).name} for robot in listed],
    }
    node = {"/**": {"ros__parameters": _CLOCK | _LOCALIZATIONS[arguments.localization]}}
    for name, settings in (("stack.yaml", stack), ("simulator.yaml", node)):
        content = file_kinds.sealed(_SETTINGS.name, yaml.safe_dump(settings).encode())
        outputs.append(files.Output(out / name, content, _SETTINGS))
    files.write_together(outputs)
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


def _stock() -> Path:
    if share := installed_package("nav2_bringup"):
        return share / "params/nav2_params.yaml"
    raise InputError(
        "nav2_bringup is not installed: install ros-$ROS_DISTRO-nav2-bringup and source ROS"
    )
