"""The fork server: it loads a campaign once, then forks a process for each run it is asked for.

Started with the campaign file. Each line in is `[run id, folder]`, and each line out is `[outcome,
files read]`. When its input closes, or a signal asks it to end, it kills the run under way, which then
has no result.
"""

import contextlib
import ctypes
import gc
import importlib
import json
import logging
import os
import select
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple, replace
from pathlib import Path
from typing import Literal, NamedTuple, NoReturn

from roqsim.errors import RoqsimError
from roqsim.outputs import leftovers
from roqsim.outputs.files import is_disk_failure
from roqsim.run.program import run_program
from roqsim_ros_bridge.run_bridge import require_ros
from roqsim_ros_bridge.virtual_time import library
from scenario_execution_roqsim.campaign import domains, opened_files
from scenario_execution_roqsim.campaign.plan import Run, read_campaign
from scenario_execution_roqsim.campaign.results import LOG_FILE, Outcome
from scenario_execution_roqsim.campaign.trial import Trials, cache_entry_points

_DIE_WITH_PARENT = 1  # PR_SET_PDEATHSIG
_TERMINATION_SIGNALS = signal.SIGTERM, signal.SIGINT, signal.SIGHUP
_REPORTED = 99  # The exit code of a run that reached the point of writing its report.
# Higher domains use ports that Linux also hands out at random.
_DOMAINS = range(101, 0, -1)
# Each run would import these anew, to record and to measure its clearance.
_NEEDED_LATER = (
    "roqsim.recording.write.recorder",
    "isal.isal_zlib",
    "trimesh.creation",
    "scipy.spatial",
)


class _Report(NamedTuple):
    outcome: Outcome
    read: Sequence[str] = ()

    def line(self) -> str:
        return json.dumps([astuple(self.outcome), self.read])


def serve(campaign_file: str) -> int:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Nothing else may write where the replies go.
    leftovers.adopt_orphans()
    attempt = _preload(Path(campaign_file))
    for line in sys.stdin:
        name, folder = json.loads(line)
        if (report := attempt(name, Path(folder))) is None:
            break
        print(report.line(), file=replies, flush=True)
    return 0


def _preload(campaign_file: Path) -> Callable[[str, Path], _Report | None]:
    """Returns the function that does a run. If the campaign does not load, each run reports why."""
    cache_entry_points()
    gc.disable()  # Importing and parsing make many objects and little garbage.
    for module in _NEEDED_LATER:
        importlib.import_module(module)
    try:
        campaign = read_campaign(campaign_file)
        if (stack := campaign.config.stack) and stack.virtual_time:
            library.load()
        trials = Trials(campaign)
        if stack:
            require_ros()
            _import_for_stack()
    except RoqsimError as error:
        refusal = _Report(Outcome("error", str(error)))
        return lambda *_: refusal
    finally:
        gc.freeze()
        gc.enable()
    logging.disable()  # The campaign has shown what there is to say about this world.
    with contextlib.suppress(RoqsimError):  # The runs in this world will report the error.
        trials.dry_run(next(trials.campaign.samples()))  # Imports whatever the runs will need.
    logging.disable(logging.NOTSET)
    gc.freeze()  # Or every fork would copy the pages that the collector walks.
    return lambda name, folder: _supervise(trials, trials.campaign.run(name), folder)


def _import_for_stack() -> None:
    modules = (
        "scenario_execution_roqsim.campaign.stack_run",
        "scenario_execution_roqsim.navigation.goals",
    )
    for module in (*modules, "roqsim_ros_bridge.bridge"):
        importlib.import_module(module)
    with contextlib.suppress(ImportError):
        importlib.import_module("nav2_msgs.action")


def _supervise(trials: Trials, run: Run, folder: Path) -> _Report | None:
    """Do a run in a forked process. Returns None if the campaign was interrupted."""
    start, limit = time.monotonic(), trials.campaign.config.time_limit
    segments = leftovers.shared_memory()
    with tempfile.TemporaryFile("w+") as written, _signals() as signals:
        if (child := os.fork()) == 0:
            _child(trials, run, folder, written.fileno())
        try:
            cause = _wait(child, signals, start + limit)
        finally:
            code = leftovers.kill_run(child)
            leftovers.free_shared_memory(segments)
        written.seek(0)
        text = written.read()
    read = []
    if cause == "interrupted":
        return None
    if text.endswith("\n"):
        fields, read = json.loads(text)
        outcome = Outcome(*fields)
    elif cause == "late":
        outcome = Outcome("timeout", f"still running after {limit:g} s")
    elif -code in (signal.SIGKILL, *_TERMINATION_SIGNALS):
        outcome = Outcome("killed", f"ended by {signal.Signals(-code).name}")
    elif code == _REPORTED:
        outcome = Outcome(
            "error", f"there was no room for the run's result in {tempfile.gettempdir()}"
        )
    else:
        reason = signal.strsignal(-code) if code < 0 else f"exit code {code}"
        outcome = Outcome("crashed", f"{reason}; see log.txt")
    return _Report(replace(outcome, wall_seconds=round(time.monotonic() - start, 3)), read)


@contextlib.contextmanager
def _signals() -> Iterator[int]:
    """A pipe that gets the number of each signal that concerns a run."""
    ours, theirs = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    for number in (signal.SIGCHLD, *_TERMINATION_SIGNALS):
        signal.signal(number, lambda *_: None)
    signal.set_wakeup_fd(theirs, warn_on_full_buffer=False)
    try:
        yield ours
    finally:
        _default_signals()
        os.close(ours)
        os.close(theirs)


def _default_signals() -> None:
    signal.set_wakeup_fd(-1)
    for number in (signal.SIGCHLD, *_TERMINATION_SIGNALS):
        signal.signal(number, signal.SIG_DFL)


def _wait(child: int, signals: int, deadline: float) -> Literal["ended", "late", "interrupted"]:
    while True:
        left = min(max(deadline - time.monotonic(), 0), 1e8)
        ready, _, _ = select.select([signals, sys.stdin], [], [], left)
        if signals in ready and not set(os.read(signals, 4096)).isdisjoint(_TERMINATION_SIGNALS):
            return "interrupted"
        if os.waitid(os.P_PID, child, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            return "ended"
        if sys.stdin in ready:
            return "interrupted"
        if not left:
            return "late"


def _child(trials: Trials, run: Run, folder: Path, report: int) -> NoReturn:
    try:
        os.setsid()
        ctypes.CDLL(None).prctl(_DIE_WITH_PARENT, signal.SIGKILL)
        _default_signals()
        with opened_files.watching(trials.campaign.folder) as read:
            outcome = _attempt(trials, run, folder)
        with contextlib.suppress(OSError):  # The disk that has the log is full.
            sys.stdout.flush()
        os.write(report, f"{_Report(outcome, list(map(str, read))).line()}\n".encode())
    finally:
        os._exit(_REPORTED)


def _attempt(trials: Trials, run: Run, folder: Path) -> Outcome:
    try:
        os.chdir(folder)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        log = os.open(LOG_FILE, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
        os.dup2(log, 1)
        os.dup2(log, 2)
        if trials.on_ros:
            _enter_own_domain()
        return trials.run(run, folder)
    except RoqsimError as error:
        return Outcome("error", str(error))
    except BaseException as error:
        with contextlib.suppress(OSError):
            traceback.print_exc()
        machine = isinstance(error, MemoryError) or is_disk_failure(error)
        return Outcome(
            "error" if machine else "crashed", f"{type(error).__name__}: {error}; see log.txt"
        )


def _enter_own_domain() -> None:
    """Move to a ROS domain that no other run on this machine has, until this process ends."""
    users_domain = os.environ.get("ROS_DOMAIN_ID")
    domain, lock = domains.claim(domain for domain in _DOMAINS if str(domain) != users_domain)
    # Runs on other machines claim the same numbers, so none may look beyond its own.
    os.environ.update(ROS_DOMAIN_ID=str(domain), ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST")
    print(f"ROS_DOMAIN_ID={domain}", flush=True)
    os.dup(lock.fileno())  # This copy is never closed, and so keeps the lock.


if __name__ == "__main__":
    sys.exit(run_program(lambda arguments: serve(*arguments)))
