"""The model or world that an export starts from."""

import argparse
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from roqsim.core.scene import Scene
from roqsim.core.simulation import Simulation
from roqsim.errors import InputError, suggest
from roqsim.export.solids import Selection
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


def loaded(arguments: argparse.Namespace) -> still_scene.StillScene:
    load = still_scene.load_still_scene if arguments.model is None else still_scene.load_model_scene
    source = arguments.model or arguments.world or ""
    options = WorldOptions.from_flags(arguments)
    return load(source, options.overrides(), options.resolver)


@contextmanager
def built(arguments: argparse.Namespace) -> Iterator[tuple[Simulation, str]]:
    """The model or world in its initial state, and for a model the name of its entity."""
    world, model = loaded(arguments)
    with closing(Simulation(world.plan, RenderWorker())) as simulation:
        yield simulation, model.name if model else ""


def robot(scene: Scene, model: str, arguments: argparse.Namespace) -> tuple[Selection, str]:
    """The robot that `--prefix` chooses, and its name. `model` is as `built` gives it."""
    selection = Selection.of(scene, arguments.prefix or model or _only_robot(scene))
    entity = scene.entities.get(selection.owner[:-1])
    return selection, arguments.name or (entity.model_name if entity else arguments.out.stem)


def _only_robot(scene: Scene) -> str:
    robots = [entity.name for entity in scene.entities.values() if entity.kind == "robot"]
    if len(robots) != 1:
        raise InputError(
            f"the world has {len(robots)} robots, so say what to export with --prefix"
            + suggest("", robots or scene.entities)
        )
    return robots[0]
