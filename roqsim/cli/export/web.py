"""`roqsim export web`"""

import json
from collections.abc import Sequence

from roqsim.cli.export import source
from roqsim.export.web import export_scene
from roqsim.run.command_line import Parser


def build_parser() -> Parser:
    out = "The folder for scene.json, scene.bin and the textures."
    return source.parser_for("web", "Write a scene for a browser.", out)


def main(argv: Sequence[str]) -> int:
    arguments = build_parser().parse_args(argv)
    with source.built(arguments) as (simulation, _):
        path = export_scene(simulation.state, arguments.out)
    print(json.dumps({"format_version": 1, "out": str(path)}))
    return 0
