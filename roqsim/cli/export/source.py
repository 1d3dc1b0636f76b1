"""The model or world that `export mesh`, `export urdf` and `export web` start from."""

import argparse
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from roqsim.core.simulation import Simulation
from roqsim.render.worker import RenderWorker
from roqsim.run.command_line import TARGET_HELP, Parser
from roqsim.run.options import WorldOptions
from roqsim.world import still_scene

PREFIX_HELP = "The robot to export: its name, its `prefix`, or the start of its bodies' names."


def parser_for(kind: str, description: str, out_help: str) -> Parser:
    parser = Parser(f"roqsim export {kind}", description)
    add = parser.exclusive(required=True)
    add("--model MODEL", "A model, by its name, its path or package:name.")
    add("--world TARGET", f"{TARGET_HELP}.")
    parser.flag("--out PATH", out_help, required=True, type=Path)
    WorldOptions.add_flags(parser)
    return parser


@contextmanager
def built(arguments: argparse.Namespace) -> Iterator[tuple[Simulation, str]]:
    """The model or world in its initial state, and for a model the name of its entity."""
    load = still_scene.load_still_scene if arguments.model is None else still_scene.load_model_scene
    source = arguments.model or arguments.world or ""
    options = WorldOptions.from_flags(arguments)
    world, model = load(source, options.overrides(), options.resolver)
    with closing(Simulation(world.plan, RenderWorker())) as simulation:
        yield simulation, model.name if model else ""
