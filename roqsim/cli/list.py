"""`roqsim list`"""

import argparse
import inspect
import json
from collections.abc import Sequence

from roqsim.cli.flags import options
from roqsim.cli.tables import columns
from roqsim.errors import InputError
from roqsim.inputs.resources import Resolver
from roqsim.physics.diagnostics import capture_warnings
from roqsim.world import catalog
from roqsim.world.planning import registry
from roqsim.world.planning.spawns import SPAWN_CONFIGS

_SECTIONS = ("worlds", "models", "components")


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="roqsim list", description="Show what is installed.", allow_abbrev=False
    )
    parser.add_argument("section", nargs="?", choices=_SECTIONS, help="all three by default")
    parser.add_argument("--json", action="store_true", help="print descriptions by name as JSON")
    options.add_resource_flag(parser)
    arguments = parser.parse_args(argv)
    capture_warnings()
    wanted = [arguments.section] if arguments.section else _SECTIONS
    sections = {name: _section(name, options.resolver(arguments)) for name in wanted}
    if arguments.json:
        print(json.dumps(sections, indent=2))
    else:
        print(
            "\n\n".join(
                "\n".join([name, *columns(rows.items())]) for name, rows in sections.items()
            )
        )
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
