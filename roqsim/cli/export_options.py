"""What the exports of a model or a world share."""

import argparse
import os
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from roqsim.cli import options
from roqsim.core.simulation import Simulation
from roqsim.errors import InputError
from roqsim.inputs.resources import watching_reads
from roqsim.render.worker import RenderWorker
from roqsim.world import staging


def parser_for(kind: str, description: str, out: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"roqsim export {kind}", description=description)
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
def sparing_inputs(outputs: Iterable[Path]) -> Iterator[None]:
    """Raises InputError after the block, if that has read one of `outputs`."""
    with watching_reads() as inputs:
        yield
    sources = set(map(os.path.realpath, inputs))
    for path in outputs:
        if os.path.realpath(path) in sources:
            raise InputError(f"{path} is part of the world itself; choose another name")


@contextmanager
def built(arguments: argparse.Namespace, *outputs: Path) -> Iterator[tuple[Simulation, str]]:
    """The source at its start, and the name of its entity if it is a model."""
    load = staging.stage if arguments.model is None else staging.stage_model
    source = arguments.model or arguments.world or ""
    with sparing_inputs(outputs):
        world, model = load(source, options.world_overrides(arguments), options.resolver(arguments))
    with closing(Simulation(world.plan, RenderWorker())) as simulation:
        yield simulation, model.name if model else ""
