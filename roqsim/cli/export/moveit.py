"""`roqsim export moveit`"""

import json
import math
from collections.abc import Sequence
from contextlib import closing

from roqsim.cli.export import source
from roqsim.cli.export.srdf import add_base_flag
from roqsim.core.simulation import Simulation
from roqsim.export.moveit.config import Assumed, export_moveit
from roqsim.export.moveit.robot import Robot
from roqsim.render.worker import RenderWorker
from roqsim.run.command_line import Parser


def build_parser() -> Parser:
    description = "Write a robot's URDF, SRDF and parameter files for MoveIt."
    parser = source.parser_for("moveit", description, "The folder to write.")
    parser.flag("--prefix NAME", source.PREFIX_HELP)
    parser.flag(
        "--name NAME",
        "The name of the robot and its files. The default is its name in the world, or the model's.",
    )
    parser.flag("--tip-site SITE", "End the arm at a link on this site, and not at its flange.")
    parser.flag("--check", "Fail if the URDF and the model differ by over 1 µm at random poses.")
    add_base_flag(parser)
    speed = "The speed to plan with for a joint that has no limit in the model, rad/s or m/s."
    parser.flag("--max-velocity SPEED", speed, type=float, default=1.0)
    acceleration = "The acceleration to plan with, rad/s² or m/s². No model has a limit on it."
    parser.flag("--max-acceleration RATE", acceleration, type=float, default=1.0)
    uri = "The URI of the mesh folder in the URDF, such as package://my_robot/meshes."
    parser.flag("--mesh-uri URI", f"{uri} Without it, the URIs are absolute.", default="")
    return parser


def main(argv: Sequence[str]) -> int:
    parser = build_parser()
    arguments = parser.parse_args(argv)
    assumed = Assumed(arguments.max_velocity, arguments.max_acceleration)
    for flag, value in assumed._asdict().items():
        if not 0 < value < math.inf:
            parser.error(f"--max-{flag} must be a positive number, not {value:g}")
    world, model = source.loaded(arguments)
    with closing(Simulation(world.plan, RenderWorker())) as simulation:
        selection, name = source.robot(simulation.scene, model.name if model else "", arguments)
        robot = Robot(
            simulation,
            selection,
            name if model or arguments.name else selection.owner[:-1] or name,
            base=arguments.base_joint,
            tip_site=arguments.tip_site,
            mesh_uri=arguments.mesh_uri.rstrip("/")
            or (arguments.out.resolve() / "meshes").as_uri(),
            merge=True,
        )
        topic = world.bridge.topic
        print(
            json.dumps(export_moveit(robot, arguments.out, assumed, topic, check=arguments.check))
        )
    return 0
