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
from scenario_execution_roqsim.campaign.local import WarmParent
from scenario_execution_roqsim.campaign.provenance import Ledger
from scenario_execution_roqsim.campaign.results import (
    Outcome,
    clear_run,
    save_outcome,
    without_results,
)

_CONNECT_SECONDS = 10
# Runs that the cluster has at a time. Each costs memory here and in the scheduler, and an adaptive
# cluster grows with their number.
_MOST_SUBMITTED = 5000
# Each attempt at a run can bring to light one more file that it needs.
_MOST_ATTEMPTS = 50
_LOST = "the cluster's scheduler went away, or cancelled the runs"

_here = threading.local()


class ClusterPool:
    """Dask gives a lost worker's runs to another. Since runs repeat exactly, that changes nothing."""

    def __init__(self, address: str, campaign_file: Path, ledger: Ledger) -> None:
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
        self._campaign_file, self._ledger = campaign_file, ledger
        self._attempts = Counter[str]()
        self._send_inputs()

    def _send_inputs(self) -> None:
        inputs = pack(self._campaign_file, self._ledger.digests)
        self._ledger.confirm((), time.time())
        # A task, not scattered data, so that it survives the worker that holds it.
        self._inputs = self._client.submit(Inputs, *vars(inputs).values())

    def run(self, folders: Iterable[Path]) -> Iterator[Path]:
        """Do the run that each folder is named after. Yields the folders as they finish."""
        waiting, folder_of = iter(folders), dict[str, Path]()
        # It alone holds the futures, so the cluster forgets each result once it is here.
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
            _run_here,
            [folder.name for folder in folders],
            inputs=self._inputs,
            software=provenance.software(),
            pure=False,
            retries=0,
        )
        finishing.update(futures)
        return [future.key for future in futures]

    def _store(self, future: Any, folder: Path) -> bool:
        """False if the run lacked a file that there is here. It is sent from now on."""
        clear_run(folder)
        try:
            outcome, files, lacking = future.result()
        except self._distributed.KilledWorker:
            outcome, files, lacking = (
                Outcome("killed", "every worker that took it was lost"),
                {},
                [],
            )
        except CancelledError:
            raise InputError(_LOST) from None
        except InputError:
            raise
        except Exception as error:  # The cluster's fault and not the run's, which stays to be done.
            raise InputError(f"the cluster could not do run {folder.name}: {error!r}") from None
        home, ledger = self._campaign_file.parent, self._ledger
        found = without_results(
            filter(os.path.isfile, (provenance.locate(name, home) for name in lacking))
        )
        if found and self._attempts[folder.name] < _MOST_ATTEMPTS:
            self._attempts[folder.name] += 1
            known = len(ledger.digests)
            ledger.confirm(found, time.time())
            if len(ledger.digests) > known:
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
        # Dask logs a traceback if it is closed while it redials a lost scheduler.
        logging.getLogger("distributed.client").disabled = self._client.status != "running"
        self._client.close()


def _run_here(
    name: str, inputs: Inputs, software: dict[str, str]
) -> tuple[Outcome, dict[str, bytes], list[str]]:
    """On a worker: the outcome, the run's files, and the names of those that it looked for in vain.

    Each of the worker's threads keeps a warm parent for the campaign that it last ran.
    """
    if getattr(_here, "campaign", None) != (inputs, software):
        _refuse_if_different(inputs, software)
        if hasattr(_here, "campaign"):
            _here.parent.close()
            _here.scratch.cleanup()
        _here.scratch = tempfile.TemporaryDirectory(prefix="roqsim-campaign-")
        _here.file = inputs.unpack(Path(_here.scratch.name) / "inputs")
        _here.parent = WarmParent(_here.file, inputs.variables)
        _here.campaign = inputs, software
        atexit.register(_here.parent.close)
    with tempfile.TemporaryDirectory(dir=_here.scratch.name) as temporary:
        folder = Path(temporary)
        report = _here.parent.run(name, folder)
        outcome, read = report or (Outcome("killed", "its worker was shut down"), [])
        files = {
            str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()
        }
    lacking = (path for path in read if not (os.path.isfile(path) or path.is_relative_to(folder)))
    return outcome, files, [os.path.relpath(path, _here.file.parent) for path in lacking]


def _refuse_if_different(inputs: Inputs, software: dict[str, str]) -> None:
    import distributed

    differences = provenance.differences(provenance.software(), software)
    for name, digest in inputs.installed.items():
        if provenance.digest(provenance.locate(name, Path())) != digest:
            differences.append(f"another {name}, or none")
    if differences:
        worker = f"{distributed.get_worker().address} on {socket.gethostname()}"
        raise InputError(f"the worker {worker} has {'; '.join(differences[:5])}")
