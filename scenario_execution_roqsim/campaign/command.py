"""`roqsim campaign`"""

import argparse
import logging
import os
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from roqsim.errors import InputError, RoqsimError
from roqsim.outputs.file_kinds import OWN
from roqsim.outputs.files import cannot_write, numbers, taken, write_bytes
from roqsim.run import values
from roqsim.run.command_line import Parser
from roqsim.run.signals import on_termination
from roqsim_ros_bridge.run_bridge import require_ros
from scenario_execution_roqsim.campaign import inputs, provenance, results, short_form
from scenario_execution_roqsim.campaign.cluster import ClusterPool
from scenario_execution_roqsim.campaign.local import LocalPool
from scenario_execution_roqsim.campaign.plan import Campaign, read_campaign
from scenario_execution_roqsim.campaign.provenance import InputTracker, software
from scenario_execution_roqsim.campaign.reading import RESULTS_FILE
from scenario_execution_roqsim.campaign.report.page import report_html
from scenario_execution_roqsim.campaign.results import Outcome, Provenance
from scenario_execution_roqsim.campaign.tables import Row, junit_xml, results_csv, results_json
from scenario_execution_roqsim.campaign.trial import Trials

FAILED_VERDICT = 5

_log = logging.getLogger("roqsim")


def build_parser() -> Parser:
    parser = Parser(
        "roqsim campaign",
        "Run navigation goals or a scenario many times, over worlds, parameters and seeds. "
        "The same command resumes an interrupted campaign.",
    )
    parser.flag("campaign FILE", "The campaign's YAML file.", type=Path, nargs="?")
    parser.flag("--out DIR", "The folder for the results.", type=Path, required=True)
    add = parser.exclusive()
    jobs = values.number(int, 1, 1024)
    add("--jobs N", "The number of runs at a time. The default is one for each core.", type=jobs)
    add("--scheduler ADDRESS", "Do the runs on the Dask cluster with this scheduler.")
    add("--reproduce RUN", "Do one run again, in DIR/reproduced/RUN.")
    short_form.add_flags(parser)
    return parser


def main(argv: Sequence[str]) -> int:
    parser = build_parser()
    arguments = parser.parse_args(argv)
    with short_form.campaign_file(parser, arguments) as arguments.campaign:
        return _main(arguments)


def _main(arguments: argparse.Namespace) -> int:
    trials = Trials(read_campaign(arguments.campaign))
    if trials.on_ros and not arguments.scheduler:
        require_ros()
    try:
        with on_termination():
            if arguments.reproduce:
                return _reproduce(trials, arguments.out, arguments.reproduce)
            return _run(trials, arguments)
    except OSError as error:
        raise cannot_write(Path(error.filename or arguments.out), error) from None


def _run(trials: Trials, arguments: argparse.Namespace) -> int:
    out: Path = arguments.out
    campaign, tracker = trials.campaign, _tracker(trials)
    with results.locked_folder(out):
        stored = results.load_provenance(out, campaign.path)
        if stored and (changed := _changed_inputs(stored, tracker)):
            raise InputError(
                f"{out} has results from before {changed} changed; choose a new folder"
            )
        done = {run.id for run, outcome in _finished(campaign, out) if outcome.is_verdict}
        if stored and len(done) < campaign.size:
            done = done if _may_continue(stored, out, bool(done)) else set()
        if done:
            _log.info("%d of %d runs are already finished", len(done), campaign.size)
        waiting = (out / "runs" / run.id for run in campaign.runs() if run.id not in done)
        try:
            if left := campaign.size - len(done):
                tracker.save = lambda now: results.save_provenance(out, Provenance(now, software()))
                tracker.save(tracker.digests)
                jobs = min(arguments.jobs or len(os.sched_getaffinity(0)), left)
                pool = (
                    ClusterPool(arguments.scheduler, campaign.path, tracker)
                    if arguments.scheduler
                    else LocalPool(campaign.path, jobs, tracker)
                )
                with closing(pool):
                    _write_reports(campaign, arguments)  # In case this process is killed.
                    _show_progress(pool.run(waiting), len(done), campaign.size)
        finally:
            if results.load_provenance(out, campaign.path):
                _print_summary(campaign, arguments, rows := _write_reports(campaign, arguments))
    return _exit_code(outcome for _, outcome in rows)


def _tracker(trials: Trials) -> InputTracker:
    folder = trials.campaign.folder
    return InputTracker(folder, provenance.names_of(inputs.check(trials), folder))


def _changed_inputs(stored: Provenance, tracker: InputTracker) -> str:
    """The inputs that differ from those of the stored results. Adds the stored names to the digests."""
    new = tracker.digests.keys() - stored.inputs.keys() if stored.software else set()
    tracker.add(stored.inputs)
    edited = (name for name, digest in stored.inputs.items() if tracker.digests[name] != digest)
    return ", ".join(sorted({*new, *edited}))


def _may_continue(stored: Provenance, out: Path, any_verdict: bool) -> bool:
    """Whether the results in `out` can be kept. Those of 0.1.0 are moved away, and others raise."""
    if stored.software is None and any_verdict:
        earlier = next(p for n in numbers() if not taken(p := out / f"earlier_runs{n}"))
        (out / "runs").rename(earlier)
        _log.warning(
            "the finished runs had the physics of 0.1.0, so all are done again; they are kept in %s",
            earlier,
        )
        return False
    if stored.software and any_verdict and (other := provenance.other_software(stored.software)):
        raise InputError(f"{out} has results from {other}; install that, or choose a new folder")
    return True


def _exit_code(outcomes: Iterable[Outcome]) -> int:
    statuses = {outcome.status for outcome in outcomes}
    if "error" in statuses:
        return RoqsimError.exit_code
    return 0 if statuses == {"passed"} else FAILED_VERDICT


def _finished(campaign: Campaign, out: Path) -> Iterator[Row]:
    """The runs that have a result, in order. Only the folders that exist are visited."""
    for name in sorted(os.listdir(out / "runs") if (out / "runs").is_dir() else ()):
        try:
            run = campaign.run(name)
        except InputError:  # Something that the user put there.
            continue
        if run.id == name and (outcome := results.load_outcome(out / "runs" / name)):
            yield run, outcome


def _show_progress(finishing: Iterator[Path], done: int, total: int) -> None:
    """Show a progress bar at a terminal, or else log a line after each tenth of the runs."""
    console, not_passed = Console(stderr=True), 0
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, disable=not console.is_terminal) as bar:
        task = bar.add_task("runs", total=total, completed=done)
        for count, folder in enumerate(finishing, done + 1):
            outcome = results.load_outcome(folder)
            not_passed += outcome is None or outcome.status != "passed"
            bar.update(task, completed=count, description=f"runs done, {not_passed} did not pass")
            if bar.disable and 10 * count // total > 10 * (count - 1) // total:
                _log.info("%d of %d runs are done, and %d did not pass", count, total, not_passed)


def _reproduce_command(arguments: argparse.Namespace) -> str:
    """The command that repeats a run, without the run's id."""
    campaign, out = str(arguments.campaign), str(arguments.out)
    return shlex.join(["roqsim", "campaign", campaign, "--out", out, "--reproduce"])


def _write_reports(campaign: Campaign, arguments: argparse.Namespace) -> list[Row]:
    out: Path = arguments.out
    rows = list(_finished(campaign, out))
    write_bytes(out / "junit.xml", junit_xml(campaign, rows), OWN)
    write_bytes(out / "results.csv", results_csv(campaign, rows), OWN)
    write_bytes(out / RESULTS_FILE, results_json(campaign, rows), OWN)
    page = report_html(campaign, rows, out, _reproduce_command(arguments))
    write_bytes(out / "report.html", page, OWN)
    return rows


def _print_summary(campaign: Campaign, arguments: argparse.Namespace, rows: Sequence[Row]) -> None:
    counts = Counter(outcome.status for _, outcome in rows)
    summary = [f"{count} {status}" for status, count in counts.items()]
    if len(rows) < campaign.size:
        summary.append(f"{campaign.size - len(rows)} not run yet (the same command resumes)")
    print(f"{', '.join(summary)}: see {arguments.out / 'report.html'}")
    if lost := next(((run, outcome) for run, outcome in rows if not outcome.is_verdict), None):
        print(f"run {lost[0].id}: {lost[1].message}")
        print("run the same command again to repeat the runs that have no verdict")
    if failed := next((run for run, outcome in rows if outcome.status != "passed"), None):
        print(f"repeat one with: {_reproduce_command(arguments)} {failed.id}")


def _reproduce(trials: Trials, out: Path, name: str) -> int:
    campaign = trials.campaign
    run = campaign.run(name)
    stored = results.load_provenance(out, campaign.path)
    if stored is None:
        raise InputError(f"{out} holds no campaign")
    if changed := _changed_inputs(stored, _tracker(trials)):
        _log.warning("%s changed since the campaign ran", changed)
    other = (
        provenance.other_software(stored.software) if stored.software else "the physics of 0.1.0"
    )
    if other:
        _log.warning("the campaign ran with %s", other)
    folder = out / "reproduced" / run.id
    with closing(LocalPool(campaign.path, 1)) as pool:
        list(pool.run([folder]))
    before, now = results.load_outcome(out / "runs" / run.id), results.load_outcome(folder)
    assert now
    print(
        f"{run.id} {now.status}{': ' * bool(now.message)}{now.message}\nits files are in {folder}"
    )
    if not before:
        return _exit_code([now])
    if now.digest and (before.status, before.digest) == (now.status, now.digest):
        print("it ended as before, bit for bit")
        return _exit_code([now])
    digest = before.digest or "none"
    print(f"it ended differently; in the campaign it was {before.status}, with digest {digest}")
    return _exit_code([now]) or FAILED_VERDICT
