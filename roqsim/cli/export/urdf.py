"""`roqsim export urdf`"""

import json
from collections.abc import Sequence

from roqsim.cli.export import source
from roqsim.core.scene import Scene
from roqsim.errors import InputError, suggest
from roqsim.export.solids import Selection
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
        scene = simulation.scene
        selection = Selection.of(scene, arguments.prefix or model or _only_robot(scene))
        entity = scene.entities.get(selection.owner[:-1])
        name = arguments.name or (entity.model_name if entity else arguments.out.stem)
        print(json.dumps(export_urdf(selection, name, arguments.out, arguments.mesh_uri)))
    return 0


def _only_robot(scene: Scene) -> str:
    robots = [entity.name for entity in scene.entities.values() if entity.kind == "robot"]
    if len(robots) != 1:
        raise InputError(
            f"the world has {len(robots)} robots, so say what to export with --prefix"
            + suggest("", robots or scene.entities)
        )
    return robots[0]
