"""Runs on a Dask cluster. Inputs go out and results come back through Dask, not a shared disk."""

import atexit
import itertools
import logging
import os
import socket
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any

from roqsim.errors import InputError
from roqsim.outputs.file_kinds import OWN
from roqsim.outputs.files import write_bytes
from scenario_execution_roqsim.campaign import provenance
from scenario_execution_roqsim.campaign.inputs import Inputs, pack
from scenario_execution_roqsim.campaign.local import ForkServer
from scenario_execution_roqsim.campaign.provenance import InputTracker
from scenario_execution_roqsim.campaign.results import (
    Outcome,
    clear_run,
    save_outcome,
    without_results,
)

_CONNECT_SECONDS = 10
# The most runs that are submitted at a time. Each costs memory here and in the scheduler, and an
# adaptive cluster grows with their number.
_MOST_SUBMITTED = 5000
# Each attempt at a run can reveal one more file that the run needs.
_MOST_ATTEMPTS = 50
_LOST = "the cluster's scheduler went away, or cancelled the runs"

_thread = threading.local()


class ClusterPool:
    """Dask gives a lost worker's runs to another worker, where they repeat exactly."""

    def __init__(self, address: str, campaign_file: Path, tracker: InputTracker) -> None:
        try:
            import distributed
        except ImportError:
            raise InputError(
                '--scheduler needs Dask: `pip install ".[cluster]"` in the checkout'
            ) from None
        try:
            self._client = distributed.Client(
                address, timeout=_CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
        self._distributed = distributed
        self._campaign_file, self._tracker = campaign_file, tracker
        self._attempts = Counter[str]()
        self._send_inputs()

    def _send_inputs(self) -> None:
        inputs = pack(self._campaign_file, self._tracker.digests)
        self._tracker.confirm((), time.time())
        # A task, not scattered data, so that it survives the worker that holds it.
        self._inputs = self._client.submit(Inputs, *vars(inputs).values())

    def run(self, folders: Iterable[Path]) -> Iterator[Path]:
        """Do the run that each folder is named after. Yields the folders as they finish."""
        waiting, folder_of = iter(folders), dict[str, Path]()
        # Only this holds the futures, so the cluster drops each result once it is fetched.
        finishing = self._distributed.as_completed(loop=self._client.loop)
        while True:
            room = _MOST_SUBMITTED - len(folder_of)
            if 2 * room >= _MOST_SUBMITTED and (more := list(itertools.islice(waiting, room))):
                folder_of.update(zip(self._submit(more, finishing), more, strict=True))
            if not folder_of:
                return
            future = next(finishing)
            folder = folder_of.pop(future.key)
            if self._store(future, folder):
                yield folder
            else:
                folder_of[self._submit([folder], finishing)[0]] = folder

    def _submit(self, folders: list[Path], finishing: Any) -> list[str]:
        """Adds their futures to `finishing`, and returns the keys."""
        if self._client.status != "running":
            raise InputError(_LOST)
        futures = self._client.map(
            _run_on_worker,
            [folder.name for folder in folders],
            inputs=self._inputs,
            software=provenance.software(),
            pure=False,
            retries=0,
        )
        finishing.update(futures)
        return [future.key for future in futures]

    def _store(self, future: Any, folder: Path) -> bool:
        """Save a run's files. Returns False if the run must be repeated with a file that it lacked."""
        clear_run(folder)
        try:
            outcome, files, missing = future.result()
        except self._distributed.KilledWorker:
            save_outcome(folder, Outcome("killed", "every worker that started this run was lost"))
            return True
        except CancelledError:
            raise InputError(_LOST) from None
        except InputError:
            raise
        except Exception as error:  # The cluster failed, not the run, so the run gets no result.
            raise InputError(f"the cluster could not do run {folder.name}: {error!r}") from None
        home, tracker = self._campaign_file.parent, self._tracker
        found = without_results(
            filter(os.path.isfile, (provenance.locate(name, home) for name in missing))
        )
        if found and self._attempts[folder.name] < _MOST_ATTEMPTS:
            self._attempts[folder.name] += 1
            known = len(tracker.digests)
            tracker.confirm(found, time.time())
            if len(tracker.digests) > known:
                self._send_inputs()
            return False
        if found:
            outcome = Outcome(
                "error", f"{found[0]} did not reach the worker; list it under `files`"
            )
        for name, content in files.items():
            if (folder / name).resolve().is_relative_to(folder.resolve()):
                write_bytes(folder / name, content, OWN)
        save_outcome(folder, outcome)
        return True

    def close(self) -> None:
        # Dask logs a traceback if it is closed while it reconnects to a lost scheduler.
        logging.getLogger("distributed.client").disabled = self._client.status != "running"
        self._client.close()


def _run_on_worker(
    name: str, inputs: Inputs, software: dict[str, str]
) -> tuple[Outcome, dict[str, bytes], list[str]]:
    """Do a run on a worker. Returns its outcome, its files, and the files that it did not find.

    Each of the worker's threads keeps a fork server for the campaign that it last ran.
    """
    if getattr(_thread, "campaign", None) != (inputs, software):
        _refuse_if_different(inputs, software)
        if hasattr(_thread, "campaign"):
            _thread.server.close()
            _thread.scratch.cleanup()
        _thread.scratch = tempfile.TemporaryDirectory(prefix="roqsim-campaign-")
        unpacked = Path(_thread.scratch.name) / "inputs"
        _thread.file = inputs.unpack(unpacked)
        _thread.server = ForkServer(_thread.file, inputs.environment(unpacked))
        _thread.campaign = inputs, software
        atexit.register(_thread.server.close)
    with tempfile.TemporaryDirectory(dir=_thread.scratch.name) as temporary:
        folder = Path(temporary)
        report = _thread.server.run(name, folder)
        outcome, read = report or (Outcome("killed", "the run's worker was shut down"), [])
        files = {
            str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()
        }
    missing = (path for path in read if not (os.path.isfile(path) or path.is_relative_to(folder)))
    return outcome, files, [os.path.relpath(path, _thread.file.parent) for path in missing]


def _refuse_if_different(inputs: Inputs, software: dict[str, str]) -> None:
    import distributed

    differences = provenance.differences(provenance.software(), software)
    for name, digest in inputs.installed.items():
        if provenance.digest(provenance.locate(name, Path())) != digest:
            differences.append(f"another {name}, or none")
    if differences:
        worker = f"{distributed.get_worker().address} on {socket.gethostname()}"
        raise InputError(f"the worker {worker} has {'; '.join(differences[:5])}")
