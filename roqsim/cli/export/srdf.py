"""`roqsim export srdf`"""

import json
from collections.abc import Sequence

from roqsim.cli.export import source
from roqsim.export.moveit.robot import Robot
from roqsim.export.moveit.srdf import export_srdf
from roqsim.run.command_line import Parser


def build_parser() -> Parser:
    description = "Write the SRDF that goes with a robot's exported URDF."
    parser = source.parser_for("srdf", description, "The .srdf file to write.")
    parser.flag("--prefix NAME", source.PREFIX_HELP)
    parser.flag("--name NAME", "The robot's name, as in the URDF. The default is the model's name.")
    add_base_flag(parser)
    return parser


def add_base_flag(parser: Parser) -> None:
    base = "The virtual joint of a free base, which is planar by default. A bolted base has none."
    parser.flag("--base-joint", base, choices=("planar", "floating"))


def main(argv: Sequence[str]) -> int:
    parser = build_parser()
    arguments = parser.parse_args(argv)
    if not arguments.out.name:
        parser.error("--out names a file")
    with source.built(arguments) as (simulation, model):
        selection, name = source.robot(simulation.scene, model, arguments)
        robot = Robot(simulation, selection, name, base=arguments.base_joint)
        print(json.dumps(export_srdf(robot, arguments.out)))
    return 0
