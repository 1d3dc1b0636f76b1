"""`roqsim export urdf`"""

import json
from collections.abc import Sequence

from roqsim.cli.export import source
from roqsim.export.moveit.groups import controllers_of
from roqsim.export.urdf import export_urdf
from roqsim.run.command_line import Parser


def build_parser() -> Parser:
    parser = source.parser_for("urdf", "Write a robot as a URDF.", "The .urdf file to write.")
    parser.flag("--prefix NAME", source.PREFIX_HELP)
    parser.flag("--name NAME", "The robot's name in the URDF. The default is the model's name.")
    uri = "The URI of the mesh folder in the URDF, such as package://my_robot/meshes."
    parser.flag("--mesh-uri URI", f"{uri} Without it, the paths are relative.", default="")
    return parser


def main(argv: Sequence[str]) -> int:
    parser = build_parser()
    arguments = parser.parse_args(argv)
    if not arguments.out.name:
        parser.error("--out names a file")
    with source.built(arguments) as (simulation, model):
        selection, name = source.robot(simulation.scene, model, arguments)
        controllers = controllers_of(simulation.scene, selection.owner[:-1])
        commanded = [joint for controller in controllers for joint in controller.joints]
        summary = export_urdf(selection, name, arguments.out, arguments.mesh_uri, commanded)
        print(json.dumps(summary))
    return 0
