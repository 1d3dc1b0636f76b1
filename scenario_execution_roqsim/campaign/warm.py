"""A warm parent: it loads a campaign once, then forks a process for each run it is asked for.

Started with the campaign file. Each line in is `[run id, folder]`; a line out says that the folder
has its result. When its input closes it kills the run under way, which then has no result.
"""

import contextlib
import ctypes
import gc
import glob
import importlib
import json
import os
import select
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO, NoReturn

from roqsim.cli.main import guarded
from roqsim.errors import RoqsimError
from scenario_execution_roqsim.campaign import domains
from scenario_execution_roqsim.campaign.plan import Run, read_campaign
from scenario_execution_roqsim.campaign.results import RESULT_FILE, Outcome, save_outcome
from scenario_execution_roqsim.campaign.trial import Trials, remember_plugins

_DIE_WITH_PARENT = 1  # PR_SET_PDEATHSIG
_ADOPT_ORPHANS = 36  # PR_SET_CHILD_SUBREAPER
# Higher domains use ports that Linux also hands out at random.
_DOMAINS = range(101, 0, -1)


def serve(campaign_file: str) -> int:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Nothing else may write where the replies go.
    ctypes.CDLL(None).prctl(_ADOPT_ORPHANS, 1)
    attempt = _warm_up(Path(campaign_file))
    for line in sys.stdin:
        name, folder = json.loads(line)
        if (outcome := attempt(name, Path(folder))) is None:
            break
        save_outcome(Path(folder), outcome)
        print(RESULT_FILE, file=replies, flush=True)
    return 0


def _warm_up(campaign_file: Path) -> Callable[[str, Path], Outcome | None]:
    """What does a run. If the campaign does not load here, as on a worker, each run says why."""
    remember_plugins()
    for module in ("roqsim.recording.recorder", "roqsim.recording.request", "isal.isal_zlib"):
        importlib.import_module(module)
    try:
        trials = Trials(read_campaign(campaign_file))
    except RoqsimError as error:
        refusal = Outcome("error", str(error))
        return lambda *_: refusal
    with contextlib.suppress(RoqsimError):  # The runs that have this world will meet it again.
        trials.world(next(trials.campaign.samples()))  # Imports whatever the runs will need.
    gc.freeze()  # Or every fork would copy the pages that the collector walks.
    return lambda name, folder: _supervise(trials, trials.campaign.run(name), folder)


def _supervise(trials: Trials, run: Run, folder: Path) -> Outcome | None:
    """None if the campaign was interrupted."""
    start, limit = time.monotonic(), trials.campaign.config.time_limit
    with tempfile.TemporaryFile("w+") as report:
        if (child := os.fork()) == 0:
            _child(trials, run, folder, report.fileno())
        ended = os.pidfd_open(child)
        ready, _, _ = select.select([ended, sys.stdin], [], [], min(limit, 1e8))
        os.close(ended)
        code = _end(child)
        report.seek(0)
        if text := report.read():
            outcome = Outcome(*json.loads(text))
        elif ready and ended not in ready:
            return None
        elif not ready:
            outcome = Outcome("timeout", f"still running after {limit:g} s")
        elif -code in (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            outcome = Outcome("killed", f"ended by {signal.Signals(-code).name}")
        else:
            cause = signal.strsignal(-code) if code < 0 else f"exit code {code}"
            outcome = Outcome("crashed", f"{cause}; see log.txt")
    return replace(outcome, wall_seconds=round(time.monotonic() - start, 3))


def _end(child: int) -> int:
    """Kill a run and all that it started, and return its exit code.

    scenario-execution gives each process a session of its own, so the run's group does not hold
    them. They become this process's children when their parents die.
    """
    os.kill(child, signal.SIGKILL)
    with contextlib.suppress(ProcessLookupError):
        os.killpg(child, signal.SIGKILL)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    while orphans := _children():
        for orphan in orphans:
            os.kill(orphan, signal.SIGKILL)
            os.waitpid(orphan, 0)
    return code


def _children() -> list[int]:
    children: list[int] = []
    for path in glob.glob("/proc/self/task/*/children"):
        with contextlib.suppress(OSError):  # The thread has ended.
            children += map(int, Path(path).read_text().split())
    return children


def _child(trials: Trials, run: Run, folder: Path, report: int) -> NoReturn:
    try:
        os.setsid()
        ctypes.CDLL(None).prctl(_DIE_WITH_PARENT, signal.SIGKILL)
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.chdir(folder)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        log = os.open("log.txt", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
        os.dup2(log, 1)
        os.dup2(log, 2)
        try:
            if trials.campaign.config.ros:
                _held = _enter_own_domain()  # Until this process ends.
            outcome = trials.run(run, folder)
        except RoqsimError as error:
            outcome = Outcome("error", str(error))
        except Exception as error:
            traceback.print_exc()
            outcome = Outcome("crashed", f"{type(error).__name__}: {error}; see log.txt")
        sys.stdout.flush()
        os.write(report, json.dumps(list(vars(outcome).values())).encode())
    finally:
        os._exit(1)


def _enter_own_domain() -> BinaryIO:
    """Move to a ROS domain that no other run on this machine has. Returns its lock."""
    users = os.environ.get("ROS_DOMAIN_ID")
    domain, lock = domains.claim(domain for domain in _DOMAINS if str(domain) != users)
    # Runs on other machines claim the same numbers, so none may look beyond its own.
    os.environ.update(ROS_DOMAIN_ID=str(domain), ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST")
    print(f"ROS_DOMAIN_ID={domain}")
    return lock


if __name__ == "__main__":
    sys.exit(guarded(lambda arguments: serve(*arguments), sys.argv[1:]))
