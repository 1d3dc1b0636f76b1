"""What the exports of a model or a world share."""

import argparse
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from roqsim.cli.flags import options
from roqsim.core.simulation import Simulation
from roqsim.render.worker import RenderWorker
from roqsim.world import still_scene


def parser_for(kind: str, description: str, out: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=f"roqsim export {kind}", description=description, allow_abbrev=False
    )
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--model", help="a model's name, path or package:name")
    source.add_argument("--world", metavar="TARGET", help=options.TARGET_HELP)
    parser.add_argument("--out", required=True, type=Path, metavar="PATH", help=out)
    options.add_world_flags(parser)
    return parser


def add_prefix_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--prefix",
        default="",
        help="one robot of a world: its name, its `prefix`, or the start of its bodies' names",
    )


@contextmanager
def built(arguments: argparse.Namespace) -> Iterator[tuple[Simulation, str]]:
    """The source at its start, and the name of its entity if it is a model."""
    load = still_scene.load_still_scene if arguments.model is None else still_scene.load_model_scene
    source = arguments.model or arguments.world or ""
    world, model = load(source, options.world_overrides(arguments), options.resolver(arguments))
    with closing(Simulation(world.plan, RenderWorker())) as simulation:
        yield simulation, model.name if model else ""
