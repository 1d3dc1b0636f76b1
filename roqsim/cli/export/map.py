"""`roqsim export map`"""

import json
import math
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from roqsim.core.simulation import Simulation
from roqsim.export import occupancy
from roqsim.export.outlines import Band
from roqsim.inputs.suffixes import WORLD_SUFFIXES
from roqsim.render.worker import RenderWorker
from roqsim.run import values
from roqsim.run.command_line import TARGET_HELP, Parser
from roqsim.run.options import WorldOptions
from roqsim.world.maps.grid import FREE, OCCUPIED, UNKNOWN
from roqsim.world.maps.writing import write_map


def build_parser() -> Parser:
    parser = Parser("roqsim export map", "Write a world's collision geometry as a Nav2 map.")
    add = parser.exclusive(required=True)
    add("target WORLD", f"{TARGET_HELP}.", nargs="?")
    add("--world WORLD", "The world as a flag, as the other exports take it.")
    add = parser.flag
    add("--out MAP.yaml", "The map to write. Its image goes beside it.", required=True, type=Path)
    add("--image", "The format of the image.", choices=("pgm", "png"), default="pgm")
    side = values.number(float, 0.001, 100)
    add("--resolution M", "The side of a cell in metres. The default is 0.05.", type=side)
    add("--static-only", "Leave out the objects that can be pushed.")
    add = parser.exclusive()
    add("--robot NAME", "Map what this robot could hit. The default is the tallest robot.")
    add("--heights M", "Map what lies between two heights, in metres.", type=float, nargs=2)
    WorldOptions.add_flags(parser)
    return parser


def main(argv: Sequence[str]) -> int:
    parser = build_parser()
    arguments = parser.parse_args(argv)
    out, heights = arguments.out, arguments.heights
    if out.suffix not in WORLD_SUFFIXES:
        parser.error("--out names a .yaml file")
    if heights and not -math.inf < heights[0] < heights[1] < math.inf:
        parser.error("--heights takes two finite heights, the lower one first")
    world = WorldOptions.from_flags(arguments).load(arguments.world or arguments.target or "")
    with closing(Simulation(world.plan, RenderWorker())) as simulation:
        robots = occupancy.mobile_robots(simulation.scene)
        if arguments.robot:
            robots = [simulation.scene.entity(arguments.robot).name]
        band = Band(*(heights or occupancy.height_band(simulation, robots)))
        grid = occupancy.occupancy_grid(
            simulation,
            world.source_map,
            band=band,
            resolution=arguments.resolution,
            loose_props=not arguments.static_only,
        )
    image = write_map(grid, out, f".{arguments.image}")
    classes = {"free": FREE, "occupied": OCCUPIED, "unknown": UNKNOWN}
    summary = {
        "map": str(out),
        "image": str(image),
        "size": grid.cells.shape[::-1],
        "resolution": grid.resolution,
        "heights": [round(height, 3) for height in band],
        **{name: int((grid.cells == value).sum()) for name, value in classes.items()},
    }
    print(json.dumps(summary))
    return 0
