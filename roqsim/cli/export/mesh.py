"""`roqsim export mesh`"""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path

import mujoco

from roqsim.cli.export import source
from roqsim.errors import InputError
from roqsim.export.solids import COLLISION_GROUP, Selection
from roqsim.run.command_line import Parser

_BY_EXTENSION = ("stl", "obj", "ply", "3mf")
_GROUPS = range(mujoco.mjNGROUP)


def main(argv: Sequence[str]) -> int:
    arguments = build_parser().parse_args(argv)
    file_format = arguments.format or arguments.out.suffix.lower()[1:]
    if not arguments.format and file_format not in _BY_EXTENSION:
        raise InputError(
            f"--out {arguments.out} must end in .stl, .obj, .ply or .3mf; or add --format"
        )
    if not arguments.out.name:
        raise InputError("--out names a file")
    from roqsim.export.mesh import export_mesh

    with source.built(arguments) as (simulation, entity):
        scene = simulation.scene
        selection = Selection.of(scene, arguments.prefix or entity)
        frame = selection.root
        if arguments.frame:
            owner = None if "/" in arguments.frame else selection.owner[:-1] or None
            _, frame = scene.names.find(["body"], arguments.frame, owner)
        chosen = {group for groups in arguments.groups for group in groups}
        summary = export_mesh(
            selection,
            arguments.out,
            file_format=file_format,
            frame=frame,
            groups=chosen or set(_GROUPS) - {COLLISION_GROUP},
            units=arguments.units,
            weld=arguments.weld,
            sidecar=arguments.sidecar,
        )
    print(json.dumps(summary))
    return 0


def build_parser() -> Parser:
    out = "The .stl, .obj, .ply or .3mf file to write."
    parser = source.parser_for("mesh", "Write a model as one rigid mesh.", out)
    add = parser.flag
    add("--prefix NAME", source.PREFIX_HELP)
    formats = (*_BY_EXTENSION, "stl-ascii")
    add("--format", "The file format. The default follows the extension.", choices=formats)
    add("--frame BODY", "The frame of the vertices. The default is the root body.")
    add(
        "--groups N",
        f"The geom groups to export. The default is all but {COLLISION_GROUP}, the collision shapes.",
        nargs="+",
        type=_groups,
        default=[],
    )
    add("--units", "The unit of the coordinates.", choices=("m", "mm"), default="m")
    weld = "Merge each geom's vertices on a grid of this size, or none with 0."
    add("--weld METRES", weld, type=_weld, default=1e-6)
    add("--sidecar FILE", "Also write the JSON summary to this file.", type=Path)
    return parser


def _groups(text: str) -> list[int]:
    if not set(text.split(",")) <= set(map(str, _GROUPS)):
        raise argparse.ArgumentTypeError(f"{text!r}: groups are numbers from 0 to {_GROUPS[-1]}")
    return list(map(int, text.split(",")))


def _weld(text: str) -> float:
    try:
        if (metres := float(text)) == 0 or 1e-12 <= metres <= 1:
            return metres
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not 0, or a length from 1e-12 to 1 m")
