"""`roqsim check`"""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from roqsim.cli.tables import columns
from roqsim.errors import InputError, Origin, WorldError
from roqsim.render.worker import RenderWorker
from roqsim.run.command_line import TARGET_HELP, Parser
from roqsim.run.options import WorldOptions
from roqsim.world import check


def build_parser() -> Parser:
    parser = Parser(
        "roqsim check",
        "Load a world without stepping it. Report every problem, or list its contents.",
    )
    parser.flag("world TARGET", f"{TARGET_HELP}.")
    parser.flag("--json", "Print the report as JSON.")
    WorldOptions.add_flags(parser)
    return parser


def main(argv: Sequence[str]) -> int:
    arguments = build_parser().parse_args(argv)
    options = WorldOptions.from_flags(arguments)
    try:
        overrides = options.overrides()
    except WorldError as error:
        report = check.report(arguments.world, error.problems)
    else:
        report = check.check(arguments.world, overrides, options.resolver, RenderWorker())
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
        (e["name"], e["direction"], e["topic"], e["type"], _rate(e["rate_hz"]))
        for e in report["endpoints"]
    )
    yield "\nmodel"
    yield "  " + ", ".join(f"{name} {value:g}" for name, value in report["model"].items())


def _rate(hz: float | None) -> str:
    return f"{hz:g} Hz" if hz else ""
