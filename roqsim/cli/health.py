"""`roqsim health`"""

import dataclasses
import json
import logging
import time
from collections.abc import Sequence
from pathlib import Path

from roqsim.errors import InputError
from roqsim.recording.analysis.health import FAILED, Report, check_run
from roqsim.recording.analysis.run import WINDOW, Run, find_clock_maps
from roqsim.run.command_line import Parser

# Wall seconds between checks, with --watch.
_PERIOD = 0.5

_log = logging.getLogger("roqsim")


def build_parser() -> Parser:
    parser = Parser(
        "roqsim health",
        "Check, from its files, that a recorded run starts, keeps pace and moves.",
        epilog="The exit code is 0 if there is no error, 5 if there is one, and 2 if the run could "
        "not be checked.",
    )
    parser.flag(
        "run RUN",
        "A recording, or its folder. The default is RUN_OUTPUT_DIR, OUTPUT_DIR or the working folder.",
        nargs="?",
        type=Path,
    )
    parser.flag("--watch", "Keep checking until the run fails or ends.")
    parser.flag("--json", "Print the report as JSON.")
    parser.flag(
        "--robot NAME",
        "An entity or body that must move. The default is every robot.",
        action="append",
    )
    return parser


def main(argv: Sequence[str]) -> int:
    arguments = build_parser().parse_args(argv)
    try:
        newest, *older = _find(arguments.run, WINDOW if arguments.watch else 0.0)
        run = Run(newest)
        if arguments.watch:
            report = _watch(run, arguments.robot)
        else:
            report = check_run(run, arguments.robot, time.time(), watching=False)
        if older:
            report.notes.append(f"{run.archive.name} is the newest of {len(older) + 1} runs there")
    except InputError as error:
        if not arguments.json:
            raise
        report = Report(notes=[str(error)], exit=error.exit_code)
    print(json.dumps(dataclasses.asdict(report)) if arguments.json else _text(report))
    return report.exit


def _find(target: Path | None, timeout: float) -> list[Path]:
    """Waits for up to `timeout` seconds, because --watch may start before the run has any file."""
    deadline, reported = time.monotonic() + timeout, False
    while True:
        try:
            return find_clock_maps(target)
        except InputError:
            if time.monotonic() >= deadline:
                raise
        if not reported:
            _log.info("waiting up to %g s for a run to start recording", timeout)
            reported = True
        time.sleep(_PERIOD)


def _watch(run: Run, robots: Sequence[str]) -> Report:
    reported: list[dict[str, str]] = []
    _log.info("watching %s", run.archive)
    while True:
        report = check_run(run, robots, time.time(), watching=True)
        if report.exit == FAILED or run.status == "ended":
            return report
        for finding in report.findings:
            if finding not in reported:
                _log.warning("%s", _line(finding))
        reported = report.findings
        time.sleep(_PERIOD)


def _line(finding: dict[str, str]) -> str:
    return "{level}: {check}: {detail}".format_map(finding)


def _text(report: Report) -> str:
    passed = "healthy apart from warnings" if report.findings else "healthy"
    verdict = {0: passed, FAILED: "unhealthy"}.get(report.exit, "unchecked: no sample yet")
    if report.state["rate"] is not None:
        verdict += " at {sim_ts:g} s simulated, {rate:.3g}x real time".format_map(report.state)
    return "\n".join(
        [
            *map(_line, report.findings),
            *(f"skipped: {reason}" for reason in report.skipped),
            *(f"note: {note}" for note in report.notes),
            verdict,
        ]
    )
