"""Expanding xacro in a separate process.

Xacro keeps its state in globals and evaluates Python expressions, so only a process of its own can be
held to limits of CPU time and memory.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from roqsim.errors import refusals
from roqsim.errors.refusals import ModelError
from roqsim.inputs.cache import FileCache
from roqsim.inputs.resources import Resolver

MAX_SECONDS = 15.0
# Seconds for which the worker may be blocked. Waiting for a turn on a busy CPU does not count.
MAX_BLOCKED_SECONDS = 30.0
_POLL_SECONDS = 0.25
_WORKER = (sys.executable, "-P", "-m", "roqsim.description.xacro_worker")

_cache = FileCache[str](16 * 2**20)


def expand(path: Path, arguments: Mapping[str, object], resolver: Resolver) -> str:
    """The file's text after expansion. Raises InputError."""
    request = json.dumps(
        {
            "path": str(path.absolute()),
            "arguments": {name: _spelt(value) for name, value in arguments.items()},
            "folders": [str(folder.absolute()) for folder in resolver.folders],
            "confined": resolver.confined,
            "cpu_seconds": MAX_SECONDS,
        }
    )
    key = request, hash(frozenset(os.environ.items()))  # For $(env ...) and $(find ...).
    if (text := _cache.get(key, resolver)) is not None:
        return text
    worker = _run(request, path)
    if worker.returncode == -signal.SIGPROF:
        raise ModelError(
            f"{path}: xacro takes longer than the limit of {MAX_SECONDS:g} s of CPU time"
        )
    if worker.returncode:
        last_line = worker.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise ModelError(f"{path}: xacro ended with status {worker.returncode}: {last_line}")
    reply = json.loads(worker.stdout)
    if "refusal" in reply:
        raise getattr(refusals, reply["refusal"], ModelError)(reply["message"])
    for name in reply["stamps"]:  # This notes what the worker read.
        resolver.permit(Path(name))
    _cache.put(key, reply["text"], len(reply["text"]), reply["stamps"])
    return str(reply["text"])


def _run(request: str, path: Path) -> subprocess.CompletedProcess[bytes]:
    """Run the worker, which limits its own CPU time. Raises ModelError if it stays blocked."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    with tempfile.TemporaryFile() as stdin:  # Writing to a pipe could block.
        stdin.write(request.encode())
        stdin.seek(0)
        worker = subprocess.Popen(
            _WORKER, stdin=stdin, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=environment
        )
    try:
        blocked, ticks_before = 0.0, 0
        while blocked < MAX_BLOCKED_SECONDS:
            with suppress(subprocess.TimeoutExpired):
                out, errors = worker.communicate(timeout=_POLL_SECONDS)
                return subprocess.CompletedProcess(_WORKER, worker.returncode, out, errors)
            runnable, ticks = _activity(worker.pid)
            if not runnable and ticks == ticks_before:
                blocked += _POLL_SECONDS
            ticks_before = ticks
        raise ModelError(
            f"{path}: xacro was blocked for the limit of {MAX_BLOCKED_SECONDS:g} s; "
            "check that the disks with its files respond"
        )
    finally:
        if worker.returncode is None:
            worker.kill()
            with suppress(subprocess.TimeoutExpired):  # A process stuck on a disk cannot be killed.
                worker.communicate(timeout=5)


def _activity(pid: int) -> tuple[bool, int]:
    """Whether a process runs or waits for a CPU, and the CPU time that it has used, in ticks."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    except OSError:
        return False, 0
    return fields[0] == b"R", int(fields[11]) + int(fields[12])


def _spelt(value: object) -> str:
    """A value as it is written on xacro's command line."""
    return str(value).lower() if isinstance(value, bool) else str(value)
