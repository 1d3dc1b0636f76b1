"""`roqsim export web`"""

import json
from collections.abc import Sequence

from roqsim.cli.export import options
from roqsim.export.web import export_scene


def main(argv: Sequence[str]) -> int:
    parser = options.parser_for(
        "web", "Write a scene for a browser.", "a folder for scene.json, scene.bin and textures"
    )
    arguments = parser.parse_args(argv)
    with options.built(arguments) as (simulation, _):
        path = export_scene(simulation.state, arguments.out)
    print(json.dumps({"format_version": 1, "out": str(path)}))
    return 0
