"""`roqsim list`"""

import inspect
import json
from collections.abc import Sequence

from roqsim.cli.tables import columns
from roqsim.errors import InputError
from roqsim.inputs.resources import Resolver
from roqsim.physics.diagnostics import capture_warnings
from roqsim.run.command_line import Parser
from roqsim.run.options import WorldOptions
from roqsim.world import catalog
from roqsim.world.planning import registry
from roqsim.world.planning.spawn_types import SPAWN_CONFIGS

_SECTIONS = ("worlds", "models", "components")


def build_parser() -> Parser:
    parser = Parser("roqsim list", "Show the installed worlds, models and components.")
    parser.flag("section", "What to list. The default is all three.", nargs="?", choices=_SECTIONS)
    parser.flag("--json", "Print the names and descriptions as JSON.")
    WorldOptions.add_plain_flags(parser, "resource_dirs")
    return parser


def main(argv: Sequence[str]) -> int:
    arguments = build_parser().parse_args(argv)
    capture_warnings()
    resolver = WorldOptions.from_flags(arguments).resolver
    wanted = [arguments.section] if arguments.section else _SECTIONS
    sections = {name: _section(name, resolver) for name in wanted}
    tables = ("\n".join([name, *columns(rows.items())]) for name, rows in sections.items())
    print(json.dumps(sections, indent=2) if arguments.json else "\n\n".join(tables))
    return 0


def _section(name: str, resolver: Resolver) -> dict[str, str]:
    if name == "components":
        spawns = {ref: _summary(config) for ref, config in SPAWN_CONFIGS.items()}
        return spawns | {ref: _component(ref, resolver) for ref in registry.installed()}
    listings = catalog.list_worlds(resolver) if name == "worlds" else catalog.list_models(resolver)
    return {listing.uri: listing.description for listing in listings.found}


def _component(ref: str, resolver: Resolver) -> str:
    try:
        return _summary(registry.component_class(ref, resolver))
    except InputError as error:
        return f"broken: {error}"


def _summary(cls: type) -> str:
    return " ".join((inspect.getdoc(cls) or "").split("\n\n")[0].split())
