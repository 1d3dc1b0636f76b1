"""`roqsim check`"""

import argparse
import json
from collections.abc import Iterator, Sequence
from typing import Any

from roqsim.cli.flags import options
from roqsim.cli.tables import columns
from roqsim.errors import InputError, Origin, WorldError
from roqsim.render.worker import RenderWorker
from roqsim.world import check


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="roqsim check",
        description="Load a world without stepping it. Report every problem, or what it holds.",
        allow_abbrev=False,
    )
    parser.add_argument("world", metavar="TARGET", help=options.TARGET_HELP)
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    options.add_world_flags(parser)
    arguments = parser.parse_args(argv)
    try:
        overrides = options.world_overrides(arguments)
    except WorldError as error:
        report = check.report(arguments.world, error.problems)
    else:
        report = check.check(
            arguments.world, overrides, options.resolver(arguments), RenderWorker()
        )
    lines = _inventory(report) if report["ok"] else _problems(report)
    print(json.dumps(report, indent=2) if arguments.json else "\n".join(lines))
    return 0 if report["ok"] else InputError.exit_code


def _problems(report: dict[str, Any]) -> Iterator[str]:
    for problem in report["problems"]:
        yield f"{Origin(problem['file'], problem['line'])}: [{problem['stage']}] {problem['message']}"
    count = len(report["problems"])
    yield f"{count} problem{'s' * (count > 1)}; the first stage to fail is {report['stage']}"


def _inventory(report: dict[str, Any]) -> Iterator[str]:
    yield f"{report['world']}: no problems"
    yield "\nentities"
    yield from columns(
        (e["name"], e["kind"], e["model"], e["motion"], "" if e["present"] else "not present")
        for e in report["entities"]
    )
    for entity in report["entities"]:
        if repairs := entity["repairs"]:
            yield f"\nrepairs to {entity['name']} (a spawn turns one off with `repairs: {{NAME: false}}`)"
            yield from columns((name, "; ".join(changes)) for name, changes in repairs.items())
        if unread := entity["unread"]:
            yield f"\nnot read in {entity['name']}"
            yield from (f"  {line}" for line in unread)
    yield "\nendpoints"
    yield from columns(
        (
            e["name"],
            e["direction"],
            e["topic"],
            e["type"],
            f"{e['rate_hz']:g} Hz" if e["rate_hz"] else "",
        )
        for e in report["endpoints"]
    )
    yield "\nmodel"
    yield "  " + ", ".join(f"{name} {value:g}" for name, value in report["model"].items())
