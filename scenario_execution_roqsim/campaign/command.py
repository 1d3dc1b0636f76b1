"""`roqsim campaign`"""

import argparse
import logging
import os
import shlex
import signal
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from roqsim.errors import InputError
from roqsim.file_kinds import OWN
from roqsim.files import write_bytes
from roqsim_ros_bridge.run_bridge import require_ros
from scenario_execution_roqsim.campaign import inputs, results
from scenario_execution_roqsim.campaign.cluster import ClusterPool
from scenario_execution_roqsim.campaign.local import LocalPool
from scenario_execution_roqsim.campaign.plan import Campaign, read_campaign
from scenario_execution_roqsim.campaign.report import report_html
from scenario_execution_roqsim.campaign.tables import Row, junit_xml, results_csv

FAILED_VERDICT = 5

_log = logging.getLogger("roqsim")


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="roqsim campaign",
        description="Run a scenario over a grid of parameters, world overrides and seeds. "
        "The same command resumes an interrupted campaign.",
    )
    parser.add_argument("campaign", type=Path, help="the campaign's YAML file")
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="folder of the results"
    )
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--jobs", type=int, metavar="N", help="runs at a time (default: one a core)")
    where.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    where.add_argument("--reproduce", metavar="RUN", help="do one run again, in DIR/reproduced/RUN")
    arguments = parser.parse_args(argv)
    if arguments.jobs is not None and not 1 <= arguments.jobs <= 1024:
        parser.error("--jobs must be from 1 to 1024")
    campaign = read_campaign(arguments.campaign)
    if campaign.config.ros and not arguments.scheduler:
        require_ros()
    # SIGINT too, which a script's background job starts out ignoring.
    previous = {
        number: signal.signal(number, signal.default_int_handler)
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        if arguments.reproduce:
            return _reproduce(campaign, arguments.out, arguments.reproduce)
        return _run(campaign, arguments)
    except OSError as error:
        raise InputError(f"cannot write the results: {error}") from None
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _run(campaign: Campaign, arguments: argparse.Namespace) -> int:
    out: Path = arguments.out
    files = inputs.check(campaign)
    with ExitStack() as stack:
        stack.enter_context(results.claimed(out, files.digests))
        done = {run.id for run, _ in _finished(campaign, out)}
        if done:
            _log.info("%d of %d runs are already finished", len(done), campaign.size)
        waiting = (out / "runs" / run.id for run in campaign.runs() if run.id not in done)
        try:
            if left := campaign.size - len(done):
                jobs = min(arguments.jobs or len(os.sched_getaffinity(0)), left)
                address = arguments.scheduler
                pool = ClusterPool(address, files) if address else LocalPool(campaign.path, jobs)
                with closing(pool):
                    _follow(pool.run(waiting), len(done), campaign.size)
        finally:
            rows = _summarise(campaign, arguments)
    return 0 if all(outcome.status == "passed" for _, outcome in rows) else FAILED_VERDICT


def _finished(campaign: Campaign, out: Path) -> Iterator[Row]:
    """In order. It takes time by the runs that were started, not by the campaign's size."""
    for name in sorted(os.listdir(out / "runs") if (out / "runs").is_dir() else ()):
        try:
            run = campaign.run(name)
        except InputError:  # Something that the user put there.
            continue
        if run.id == name and (outcome := results.load_outcome(out / "runs" / name)):
            yield run, outcome


def _follow(finishing: Iterator[Path], done: int, total: int) -> None:
    """A bar at a terminal; in a log, a line for each tenth."""
    console, unpassed = Console(stderr=True), 0
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, disable=not console.is_terminal) as bar:
        task = bar.add_task("runs", total=total, completed=done)
        for count, folder in enumerate(finishing, done + 1):
            outcome = results.load_outcome(folder)
            unpassed += outcome is None or outcome.status != "passed"
            bar.update(task, completed=count, description=f"runs, {unpassed} not passed")
            if bar.disable and 10 * count // total > 10 * (count - 1) // total:
                _log.info("%d of %d runs, %d not passed", count, total, unpassed)


def _summarise(campaign: Campaign, arguments: argparse.Namespace) -> list[Row]:
    out: Path = arguments.out
    rows = list(_finished(campaign, out))
    again = shlex.join(
        ["roqsim", "campaign", str(arguments.campaign), "--out", str(out), "--reproduce"]
    )
    write_bytes(out / "results.csv", results_csv(campaign, rows), OWN)
    write_bytes(out / "junit.xml", junit_xml(campaign, rows), OWN)
    write_bytes(out / "report.html", report_html(campaign, rows, out, again), OWN)
    counts = Counter(outcome.status for _, outcome in rows)
    summary = [f"{count} {status}" for status, count in counts.items()]
    if len(rows) < campaign.size:
        summary.append(f"{campaign.size - len(rows)} not run yet (the same command resumes)")
    print(f"{', '.join(summary)}: see {out / 'report.html'}")
    if failed := next((run for run, outcome in rows if outcome.status != "passed"), None):
        print(f"repeat one with: {again} {failed.id}")
    return rows


def _reproduce(campaign: Campaign, out: Path, name: str) -> int:
    run = campaign.run(name)
    stored, files = results.stored_inputs(out), inputs.check(campaign)
    if stored is None:
        raise InputError(f"{out} holds no campaign")
    if changed := results.changed_inputs(stored, files.digests):
        _log.warning("%s changed since the campaign ran", changed)
    folder = out / "reproduced" / run.id
    with closing(LocalPool(campaign.path, 1)) as pool:
        list(pool.run([folder]))
    before, now = results.load_outcome(out / "runs" / run.id), results.load_outcome(folder)
    assert now
    print(
        f"{run.id} {now.status}{': ' * bool(now.message)}{now.message}\nits files are in {folder}"
    )
    if before:
        same = now.digest and (before.status, before.digest) == (now.status, now.digest)
        print(
            "it ended as before, bit for bit"
            if same
            else f"the campaign had: {before.status}, digest {before.digest or 'none'}"
        )
    return 0 if now.status == "passed" else FAILED_VERDICT
