"""Runs on a Dask cluster. Inputs go out and results come back through Dask, not a shared disk."""

import atexit
import itertools
import logging
import shutil
import tempfile
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any

from roqsim import __version__
from roqsim.errors import InputError
from roqsim.file_kinds import OWN
from roqsim.files import write_bytes
from scenario_execution_roqsim.campaign.inputs import Inputs
from scenario_execution_roqsim.campaign.local import WarmParent
from scenario_execution_roqsim.campaign.results import RESULT_FILE, Outcome, save_outcome

_CONNECT_SECONDS = 10
# Runs that the cluster has at a time. Each costs memory here and in the scheduler, and an adaptive
# cluster grows with their number.
_MOST_SUBMITTED = 5000
_LOST = "the cluster's scheduler went away, or cancelled the runs"

_here = threading.local()


class ClusterPool:
    """Dask gives a lost worker's runs to another. Since runs repeat exactly, that changes nothing."""

    def __init__(self, address: str, inputs: Inputs) -> None:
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
        # A task, not scattered data, so that it survives the worker that holds it.
        self._inputs = self._client.submit(Inputs, inputs.campaign, inputs.files)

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
            self._store(future, folder)
            yield folder

    def _submit(self, folders: list[Path], finishing: Any) -> list[str]:
        """Adds their futures to `finishing`, and returns the keys."""
        if self._client.status != "running":
            raise InputError(_LOST)
        futures = self._client.map(
            _run_here,
            [folder.name for folder in folders],
            inputs=self._inputs,
            version=__version__,
            pure=False,
            retries=0,
        )
        finishing.update(futures)
        return [future.key for future in futures]

    def _store(self, future: Any, folder: Path) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        try:
            files: dict[str, bytes] = future.result()
        except self._distributed.KilledWorker:
            save_outcome(folder, Outcome("killed", "every worker that took it was lost"))
            return
        except CancelledError:
            raise InputError(_LOST) from None
        except Exception as error:  # The cluster's fault and not the run's, which stays to be done.
            raise InputError(f"the cluster could not do run {folder.name}: {error!r}") from None
        for name in sorted(files, key=lambda name: name == RESULT_FILE):
            path = folder / name
            if path.resolve().is_relative_to(folder.resolve()):
                write_bytes(path, files[name], OWN)

    def close(self) -> None:
        # Dask logs a traceback if it is closed while it redials a lost scheduler.
        logging.getLogger("distributed.client").disabled = self._client.status != "running"
        self._client.close()


def _run_here(name: str, inputs: Inputs, version: str) -> dict[str, bytes]:
    """On a worker. Each of its threads keeps a warm parent for the campaign that it last ran."""
    if version != __version__:
        raise InputError(f"a worker has roqsim {__version__}, and the campaign {version}")
    if getattr(_here, "inputs", None) != inputs:
        if hasattr(_here, "inputs"):
            _here.parent.close()
            _here.scratch.cleanup()
        _here.scratch = tempfile.TemporaryDirectory(prefix="roqsim-campaign-")
        _here.parent = WarmParent(inputs.unpack(Path(_here.scratch.name) / "inputs"))
        _here.inputs = inputs
        atexit.register(_here.parent.close)
    with tempfile.TemporaryDirectory(dir=_here.scratch.name) as temporary:
        folder = Path(temporary)
        _here.parent.run(name, folder)
        return {
            str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()
        }
