"""`roqsim export urdf`"""

import json
from collections.abc import Sequence

from roqsim.cli.export import options
from roqsim.core.scene import Scene
from roqsim.errors import InputError, suggest
from roqsim.export.solids import Selection
from roqsim.export.urdf import export_urdf


def main(argv: Sequence[str]) -> int:
    parser = options.parser_for("urdf", "Write a robot as a URDF.", "the .urdf file")
    options.add_prefix_flag(parser)
    parser.add_argument("--name", help="the robot's name (default: the model's)")
    parser.add_argument(
        "--mesh-uri",
        default="",
        metavar="URI",
        help="what the URDF calls its mesh folder, such as package://my_robot/meshes",
    )
    arguments = parser.parse_args(argv)
    if not arguments.out.name:
        parser.error("--out names a file")
    with options.built(arguments) as (simulation, model):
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
