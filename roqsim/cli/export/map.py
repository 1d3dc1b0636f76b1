"""`roqsim export map`"""

import argparse
import json
import math
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from roqsim.cli.flags import options
from roqsim.core.simulation import Simulation
from roqsim.export import occupancy
from roqsim.export.outlines import Band
from roqsim.inputs.resources import WORLD_SUFFIXES
from roqsim.render.worker import RenderWorker
from roqsim.world.loader import load_world
from roqsim.world.maps.grid import FREE, OCCUPIED, UNKNOWN
from roqsim.world.maps.writing import write_map


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="roqsim export map",
        description="Write a world's collision geometry as a Nav2 map.",
        allow_abbrev=False,
    )
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("target", nargs="?", metavar="WORLD", help=options.TARGET_HELP)
    source.add_argument("--world", metavar="WORLD", help="the same, as the other exports take it")
    parser.add_argument(
        "--out", required=True, type=Path, metavar="MAP.yaml", help="the image goes beside it"
    )
    parser.add_argument("--image", choices=("pgm", "png"), default="pgm", help="its format")
    parser.add_argument(
        "--resolution", type=float, metavar="M", help="a cell's side (default 0.05)"
    )
    heights = parser.add_mutually_exclusive_group()
    heights.add_argument("--robot", help="map over this robot's height (default: the tallest's)")
    heights.add_argument(
        "--heights", type=float, nargs=2, metavar=("LOW", "HIGH"), help="map between these, in m"
    )
    parser.add_argument("--static-only", action="store_true", help="leave out what can be pushed")
    options.add_world_flags(parser)
    arguments = parser.parse_args(argv)
    if arguments.out.suffix not in WORLD_SUFFIXES:
        parser.error("--out names a .yaml file")
    if arguments.resolution is not None and not 0.001 <= arguments.resolution <= 100:
        parser.error("--resolution is from 0.001 to 100 m")
    if arguments.heights and not -math.inf < arguments.heights[0] < arguments.heights[1] < math.inf:
        parser.error("--heights takes two finite heights, the lower one first")
    return arguments


def main(argv: Sequence[str]) -> int:
    arguments = _parse(argv)
    target, out = arguments.world or arguments.target or "", arguments.out
    world = load_world(target, options.world_overrides(arguments), options.resolver(arguments))
    with closing(Simulation(world.plan, RenderWorker())) as simulation:
        robots = occupancy.mobile_robots(simulation.scene)
        if arguments.robot:
            robots = [simulation.scene.entity(arguments.robot).name]
        band = Band(*(arguments.heights or occupancy.height_band(simulation, robots)))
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
