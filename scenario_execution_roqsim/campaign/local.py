"""Runs on this machine, each forked from one of a few fork servers."""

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

from roqsim.outputs import leftovers
from scenario_execution_roqsim.campaign.provenance import InputTracker
from scenario_execution_roqsim.campaign.results import (
    Outcome,
    clear_run,
    save_outcome,
    without_results,
)

# How often a run is done at most, if its inputs are saved again and again while it runs.
_ATTEMPTS = 3


class ForkServer:
    """The handle of a fork server's process, which does one run at a time and restarts if it dies."""

    def __init__(self, campaign_file: Path, variables: Mapping[str, str | None] = {}) -> None:
        """`variables` are set in its environment, or unset where they are None."""
        module = "scenario_execution_roqsim.campaign.fork_server"
        self._command = [sys.executable, "-P", "-u", "-m", module, str(campaign_file)]
        self._id = os.urandom(8).hex()
        wanted = {**os.environ, **variables, leftovers.WORKER_VARIABLE: self._id}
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
        """Do a run, and replace the content of `folder` with its files, except for result.json.

        Returns the outcome and the files that the run read or looked for. None after `close`.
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
        leftovers.kill_processes_of(self._id)
        leftovers.free_shared_memory(segments)
        if self._closed:
            return None
        if code > 0:
            return Outcome("error", f"the run's parent process ended with exit code {code}"), []
        return Outcome("killed", "the run's parent process was ended by a signal"), []

    def close(self) -> None:
        """Thread-safe. A run under way is killed, and is left with no result."""
        self._closed = True
        if self._process.stdin:
            self._process.stdin.close()
        self._process.wait()


class LocalPool:
    """The fork servers start loading the campaign at once."""

    def __init__(self, campaign_file: Path, jobs: int, tracker: InputTracker | None = None) -> None:
        """With a `tracker`, a run is repeated if one of its inputs was saved while it ran."""
        self._tracker = tracker
        self._servers = [ForkServer(campaign_file) for _ in range(jobs)]
        self._threads = ThreadPoolExecutor(jobs)

    def run(self, folders: Iterable[Path]) -> Iterator[Path]:
        """Do the run that each folder is named after. Yields the folders as they finish."""
        idle: queue.SimpleQueue[ForkServer] = queue.SimpleQueue()
        for server in self._servers:
            idle.put(server)

        def run_on_idle_server(folder: Path) -> Path:
            server = idle.get()
            try:
                self._do(server, folder)
            finally:
                idle.put(server)
            return folder

        waiting, most = iter(folders), 2 * len(self._servers)
        submitted: set[Future[Path]] = set()
        while True:
            more = itertools.islice(waiting, most - len(submitted))
            submitted.update([self._threads.submit(run_on_idle_server, folder) for folder in more])
            if not submitted:
                return
            finished, submitted = wait(submitted, return_when=FIRST_COMPLETED)
            yield from (future.result() for future in finished)

    def _do(self, server: ForkServer, folder: Path) -> None:
        for _ in range(_ATTEMPTS):
            started = time.time()
            if (report := server.run(folder.name, folder)) is None:
                return
            outcome, read = report
            if not self._tracker or self._tracker.confirm(without_results(read), started):
                break
        save_outcome(folder, outcome)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for server in self._servers:
            server.close()
        self._threads.shutdown()
