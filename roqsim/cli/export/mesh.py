"""`roqsim export mesh`"""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path

import mujoco

from roqsim.cli.export import options
from roqsim.errors import InputError
from roqsim.export.solids import COLLISION_GROUP, Selection

_BY_EXTENSION = ("stl", "obj", "ply", "3mf")
_GROUPS = range(mujoco.mjNGROUP)


def main(argv: Sequence[str]) -> int:
    arguments = _parser().parse_args(argv)
    file_format = arguments.format or arguments.out.suffix.lower()[1:]
    if not arguments.format and file_format not in _BY_EXTENSION:
        raise InputError(
            f"--out {arguments.out} must end in .stl, .obj, .ply or .3mf; or add --format"
        )
    if not arguments.out.name:
        raise InputError("--out names a file")
    from roqsim.export.mesh import export_mesh

    with options.built(arguments) as (simulation, entity):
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


def _parser() -> argparse.ArgumentParser:
    parser = options.parser_for(
        "mesh", "Write a model as one rigid mesh.", "a .stl, .obj, .ply or .3mf file"
    )
    options.add_prefix_flag(parser)
    add = parser.add_argument
    add("--format", choices=(*_BY_EXTENSION, "stl-ascii"), help="in place of the extension's")
    add("--frame", metavar="BODY", help="the frame of the vertices (default: the root body)")
    add(
        "--groups",
        nargs="+",
        type=_groups,
        default=[],
        metavar="N",
        help="geom groups to take (default: all but 3, the collision shapes)",
    )
    add("--units", choices=("m", "mm"), default="m", help="default: m")
    add(
        "--weld",
        type=_weld,
        default=1e-6,
        metavar="METRES",
        help="merge a geom's vertices on a grid this fine (default 1e-6); 0 merges none",
    )
    add("--sidecar", type=Path, metavar="FILE", help="write the JSON summary here too")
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
