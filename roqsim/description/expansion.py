"""Xacro, expanded in a process of its own.

Xacro keeps its state in globals and evaluates Python expressions, so only a process can be held to
a time and a memory limit.
"""

import json
import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from roqsim import refusals
from roqsim.inputs.cache import FileCache
from roqsim.inputs.resources import Resolver
from roqsim.refusals import ModelError

MAX_SECONDS = 15.0

_cache = FileCache[str](16 * 2**20)


def expand(path: Path, arguments: Mapping[str, object], resolver: Resolver) -> str:
    """The file's text after expansion. Raises InputError."""
    request = json.dumps(
        {
            "path": str(path.absolute()),
            "arguments": {name: _spelt(value) for name, value in arguments.items()},
            "folders": [str(folder.absolute()) for folder in resolver.folders],
            "confined": resolver.confined,
        }
    )
    key = request, hash(frozenset(os.environ.items()))  # For $(env ...) and $(find ...).
    if (text := _cache.get(key, resolver)) is not None:
        return text
    try:
        worker = subprocess.run(
            [sys.executable, "-P", "-m", "roqsim.description.xacro_worker"],
            input=request.encode(),
            capture_output=True,
            timeout=MAX_SECONDS,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        )
    except subprocess.TimeoutExpired:
        raise ModelError(
            f"{path}: xacro takes longer than the limit of {MAX_SECONDS:g} s"
        ) from None
    if worker.returncode:
        last_words = worker.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise ModelError(f"{path}: xacro ended with status {worker.returncode}: {last_words}")
    reply = json.loads(worker.stdout)
    if "refusal" in reply:
        raise getattr(refusals, reply["refusal"], ModelError)(reply["message"])
    _cache.put(key, reply["text"], len(reply["text"]), reply["stamps"])
    return str(reply["text"])


def _spelt(value: object) -> str:
    """As on xacro's command line."""
    return str(value).lower() if isinstance(value, bool) else str(value)
