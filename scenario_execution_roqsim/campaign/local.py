"""Runs on this machine, each forked from one of a few warm parents."""

import contextlib
import itertools
import json
import os
import queue
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pathlib import Path

from scenario_execution_roqsim.campaign import leftovers
from scenario_execution_roqsim.campaign.provenance import Ledger
from scenario_execution_roqsim.campaign.results import (
    Outcome,
    clear_run,
    save_outcome,
    without_results,
)

# How often a run is done at most, if its inputs are saved again and again while it runs.
_ATTEMPTS = 3


class WarmParent:
    """Serves one run at a time. If its process dies, the next run gets a new one."""

    def __init__(self, campaign_file: Path, variables: Mapping[str, str | None] = {}) -> None:
        """`variables` are set for it, or unset where they are None."""
        module = "scenario_execution_roqsim.campaign.warm"
        self._command = [sys.executable, "-P", "-u", "-m", module, str(campaign_file)]
        self._mark = os.urandom(8).hex()
        wanted = {**os.environ, **variables, leftovers.MARK: self._mark}
        self._environment = {name: value for name, value in wanted.items() if value is not None}
        self._closed = False
        self._start()

    def _start(self) -> None:
        # In a session of its own, so that Ctrl+C reaches the campaign and not a run.
        self._process = subprocess.Popen(
            self._command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
            env=self._environment,
        )

    def run(self, name: str, folder: Path) -> tuple[Outcome, list[Path]] | None:
        """Fill `folder` with all but the result, in place of whatever an earlier attempt left there.

        Returns the outcome and the files that the run read or looked for. None if it was closed.
        """
        clear_run(folder)
        if self._process.poll() is not None and not self._closed:
            self._start()
        requests, replies, reply = self._process.stdin, self._process.stdout, b""
        segments = leftovers.shared_memory()
        with contextlib.suppress(BrokenPipeError, ValueError):
            if requests and replies:
                requests.write(json.dumps([name, str(folder.absolute())]).encode() + b"\n")
                while not reply.endswith(b"\n") and (more := replies.read(65536)):
                    reply += more
        if reply.endswith(b"\n"):
            fields, read = json.loads(reply)
            return Outcome(*fields), list(map(Path, read))
        code = self._process.wait()
        leftovers.end_marked(self._mark)
        leftovers.free_shared_memory(segments)
        if self._closed:
            return None
        if code > 0:
            return Outcome("error", f"its parent process ended with exit code {code}"), []
        return Outcome("killed", "its parent process was ended by a signal"), []

    def close(self) -> None:
        """Any thread may call it. A run under way is killed, and is left with no result."""
        self._closed = True
        if self._process.stdin:
            self._process.stdin.close()
        self._process.wait()


class LocalPool:
    """The parents start warming up at once."""

    def __init__(self, campaign_file: Path, jobs: int, ledger: Ledger | None = None) -> None:
        """With a `ledger`, a run gets its result only if its inputs were those of the others."""
        self._ledger = ledger
        self._parents = [WarmParent(campaign_file) for _ in range(jobs)]
        self._threads = ThreadPoolExecutor(jobs)

    def run(self, folders: Iterable[Path]) -> Iterator[Path]:
        """Do the run that each folder is named after. Yields the folders as they finish."""
        idle: queue.SimpleQueue[WarmParent] = queue.SimpleQueue()
        for parent in self._parents:
            idle.put(parent)

        def one(folder: Path) -> Path:
            parent = idle.get()
            try:
                self._do(parent, folder)
            finally:
                idle.put(parent)
            return folder

        waiting, most = iter(folders), 2 * len(self._parents)
        given: set[Future[Path]] = set()
        while True:
            more = itertools.islice(waiting, most - len(given))
            given.update([self._threads.submit(one, folder) for folder in more])
            if not given:
                return
            finished, given = wait(given, return_when=FIRST_COMPLETED)
            yield from (future.result() for future in finished)

    def _do(self, parent: WarmParent, folder: Path) -> None:
        for _ in range(_ATTEMPTS):
            started = time.time()
            if (report := parent.run(folder.name, folder)) is None:
                return
            outcome, read = report
            if not self._ledger or self._ledger.confirm(without_results(read), started):
                break
        save_outcome(folder, outcome)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for parent in self._parents:
            parent.close()
        self._threads.shutdown()
