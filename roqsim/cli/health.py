"""`roqsim health`"""

import argparse
import dataclasses
import json
import logging
import time
from collections.abc import Sequence
from pathlib import Path

from roqsim.errors import InputError
from roqsim.recording.analysis.health import FAILED, Report, judge
from roqsim.recording.analysis.run import WINDOW, Run, find_clock_maps

# Wall seconds between looks, under --watch.
_PERIOD = 0.5

_log = logging.getLogger("roqsim")


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="roqsim health",
        description="Check, from its files, that a recorded run starts, keeps pace and moves.",
        epilog="Exit code: 0 if nothing is wrong or only warned of, 5 on an error, 2 if unchecked.",
        allow_abbrev=False,
    )
    parser.add_argument(
        "run",
        nargs="?",
        type=Path,
        metavar="RUN",
        help="a recording, or its folder (default: RUN_OUTPUT_DIR, OUTPUT_DIR or this one)",
    )
    parser.add_argument(
        "--watch", action="store_true", help="follow the run until it fails or ends"
    )
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    parser.add_argument(
        "--robot",
        action="append",
        default=[],
        metavar="NAME",
        help="an entity or body to watch, in place of the roster's robots",
    )
    arguments = parser.parse_args(argv)
    try:
        newest, *older = _find(arguments.run, WINDOW if arguments.watch else 0.0)
        run = Run(newest)
        if arguments.watch:
            report = _watch(run, arguments.robot)
        else:
            report = judge(run, arguments.robot, time.time(), watching=False)
        if older:
            report.notes.append(f"{run.archive.name} is the newest of {len(older) + 1} runs there")
    except InputError as error:
        if not arguments.json:
            raise
        report = Report(notes=[str(error)], exit=error.exit_code)
    print(json.dumps(dataclasses.asdict(report)) if arguments.json else _text(report))
    return report.exit


def _find(target: Path | None, patience: float) -> list[Path]:
    """A watcher may be started together with its run, before there is any file."""
    deadline, told = time.monotonic() + patience, False
    while True:
        try:
            return find_clock_maps(target)
        except InputError:
            if time.monotonic() >= deadline:
                raise
        if not told:
            _log.info("waiting up to %g s for a run to start recording", patience)
            told = True
        time.sleep(_PERIOD)


def _watch(run: Run, robots: Sequence[str]) -> Report:
    told: list[dict[str, str]] = []
    _log.info("watching %s", run.archive)
    while True:
        report = judge(run, robots, time.time(), watching=True)
        if report.exit == FAILED or run.status == "ended":
            return report
        for finding in report.findings:
            if finding not in told:
                _log.warning("%s", _line(finding))
        told = report.findings
        time.sleep(_PERIOD)


def _line(finding: dict[str, str]) -> str:
    return "{level}: {check}: {detail}".format_map(finding)


def _text(report: Report) -> str:
    verdict = {0: "healthy", FAILED: "unhealthy"}.get(report.exit, "unchecked: no sample yet")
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
