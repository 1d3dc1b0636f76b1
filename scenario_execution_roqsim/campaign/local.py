"""Runs on this machine, each forked from one of a few warm parents."""

import contextlib
import itertools
import json
import queue
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pathlib import Path

from scenario_execution_roqsim.campaign.results import Outcome, load_outcome, save_outcome


class WarmParent:
    """Serves one run at a time. If its process dies, the next run gets a new one."""

    def __init__(self, campaign_file: Path) -> None:
        self._command = [
            sys.executable,
            "-u",
            "-m",
            "scenario_execution_roqsim.campaign.warm",
            str(campaign_file),
        ]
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
        )

    def run(self, name: str, folder: Path) -> None:
        """Fill `folder`, in place of whatever an interrupted attempt left there."""
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        if self._process.poll() is not None and not self._closed:
            self._start()
        requests, replies = self._process.stdin, self._process.stdout
        with contextlib.suppress(BrokenPipeError, ValueError):
            if requests and replies:
                requests.write(json.dumps([name, str(folder.absolute())]).encode() + b"\n")
                replies.readline()
        if not self._closed and load_outcome(folder) is None:
            code = self._process.wait()
            save_outcome(
                folder,
                Outcome("killed" if code < 0 else "error", f"its parent process ended with {code}"),
            )

    def close(self) -> None:
        """Any thread may call it. A run under way is killed, and is left with no result."""
        self._closed = True
        if self._process.stdin:
            self._process.stdin.close()
        self._process.wait()


class LocalPool:
    """The parents start warming up at once."""

    def __init__(self, campaign_file: Path, jobs: int) -> None:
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
                parent.run(folder.name, folder)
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

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for parent in self._parents:
            parent.close()
        self._threads.shutdown()
