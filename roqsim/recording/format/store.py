"""What an archive and a `.part` file have in common: metadata, named bytes and blocks of states."""

import abc
import bisect
import functools
import json
import math
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roqsim.errors import RecordingError

FORMAT = "roqsim_ros_bridge.recording"
# The newest version. Only a recording that has templates needs it.
VERSION = 2

SAMPLE = np.dtype(
    [("t", "<f8"), ("w", "<f8"), ("step", "<i8"), ("episode", "<i4"), ("generation", "<i4")]
)
MAX_MEMBER = 2**30
# As many as fit into one member.
MAX_SAMPLES = 33_000_000
_MAX_MODEL, _MAX_DOCUMENT = 256 * 2**20, 64 * 2**20

# Lines of messages are kept in members named `messages/EPISODE/NUMBER/FIRST_STEP`.
MESSAGES = re.compile(r"messages/(\d{1,10})/(\d{1,18})/(\d{1,18})", re.ASCII)
# Reading one message parses its whole member.
MESSAGES_BYTES = 2**19

# A template gives the columns that are left out of the rows, from the sample of that number on.
TEMPLATE = re.compile(r"template/(\d{1,18})", re.ASCII)
# The most bytes in a block once those columns are filled in, unless it is a single row.
FILLED_BYTES = 2**23

Samples = NDArray[np.void]
States = NDArray[np.float64]


def excess(name: str, size: int) -> str | None:
    """Why a member of `size` bytes is too large, if it is. The recorder and the readers both ask."""
    if (
        name == "meta"
        or name.startswith(("scene/", "text/", "flaw/", "messages/"))
        or name.endswith(".json")
    ):
        limit = _MAX_DOCUMENT
    else:
        limit = _MAX_MODEL if name.endswith((".xml", ".urdf")) else MAX_MEMBER
    if size <= limit:
        return None
    return f"{name} has {math.ceil(size / 2**20)} MiB, and the limit is {limit // 2**20} MiB"


class Block(NamedTuple):
    """Consecutive samples of one generation, with a row of `states` for each."""

    samples: Samples
    states: States

    @property
    def generation(self) -> int:
        return int(self.samples["generation"][0])


class Store(abc.ABC):
    """An open file. `starts` holds the number of each block's first sample.

    Whatever is wrong with the file is a RecordingError, when it is opened or when that part is read.
    """

    path: Path
    meta: dict[str, Any]
    samples: Samples
    starts: list[int]
    corrupt = False  # Whether it ends early because it is damaged.

    @abc.abstractmethod
    def names(self) -> list[str]:
        """The names of all members but the metadata, the samples and the states."""

    @abc.abstractmethod
    def read(self, name: str) -> bytes: ...

    @abc.abstractmethod
    def _states(self, number: int) -> States: ...

    @abc.abstractmethod
    def close(self) -> None: ...

    @functools.cached_property
    def _templates(self) -> list[tuple[int, str]]:
        return sorted((int(m[1]), m[0]) for m in map(TEMPLATE.fullmatch, self.names()) if m)

    def template_of(self, number: int) -> str | None:
        """The name of a block's template."""
        index = bisect.bisect_right(self._templates, self.starts[number], key=lambda t: t[0])
        return self._templates[index - 1][1] if index else None

    def block(self, number: int) -> Block:
        block = self.stored_block(number)
        if not (name := self.template_of(number)):
            return block
        content = self.read(name)
        template = np.frombuffer(content, "<f8", len(content) // 8)
        stored, rows = np.flatnonzero(np.isnan(template)), len(block.states)
        if len(stored) != block.states.shape[1] or (
            rows > 1 and rows * len(content) > FILLED_BYTES
        ):
            raise self.damaged(f"{name} does not fit its states")
        states = np.tile(template, (rows, 1))
        states[:, stored] = block.states
        return Block(block.samples, states)

    def stored_block(self, number: int) -> Block:
        """A block without the columns that its template gives."""
        start, end = [*self.starts[number : number + 2], len(self.samples)][:2]
        samples, states = self.samples[start:end], self._states(number)
        if len(states) != len(samples) or np.ptp(samples["generation"]):
            raise self.damaged(f"the states from sample {start} on do not match their samples")
        return Block(samples, states)

    def damaged(self, cause: object) -> RecordingError:
        return RecordingError(f"{self.path} is damaged: {cause}")

    def oversized(self, cause: str) -> RecordingError:
        return RecordingError(f"{self.path} is oversized: {cause}")

    def _foreign(self, cause: str) -> RecordingError:
        return RecordingError(f"{self.path} is not a recording of this simulator: {cause}")

    def _check_size(self, name: str, size: int) -> None:
        if cause := excess(name, size):
            raise self.oversized(cause)

    def _parse_meta(self, text: str | bytes) -> dict[str, Any]:
        try:
            meta = json.loads(text)
        except (ValueError, RecursionError):
            raise self._foreign("its `meta` is not JSON") from None
        if not isinstance(meta, dict) or meta.get("format") != FORMAT:
            raise self._foreign(f"its `meta` does not name the format {FORMAT!r}")
        version = meta.get("format_version")
        if type(version) is not int or version < 1:
            raise self.damaged(f"{version!r} is not a format version")
        if version > VERSION:
            raise RecordingError(
                f"{self.path} has format version {version}, and this release reads up to "
                f"{VERSION}: upgrade roqsim_ros_bridge"
            )
        flaws = meta.get("flaws", [])
        if not (isinstance(flaws, list) and all(isinstance(flaw, str) for flaw in flaws)):
            raise self.damaged("its flaws are not a list of sentences")
        return meta
