"""Samples on their way to the stream. None waits long, whatever the stepping thread does next."""

import threading
from collections import deque

from roqsim.recording.rows import Taken, encode
from roqsim.recording.stream import StreamWriter

# Wall seconds between writes.
_PERIOD = 0.25
# The stepping thread writes for itself once this much waits, which keeps memory flat.
_BACKLOG_BYTES = 2**16


class Spool:
    """After a write has failed nothing more is written, and `failure` holds the error."""

    def __init__(self, stream: StreamWriter) -> None:
        self.failure: OSError | None = None
        self._stream = stream
        self._waiting: deque[Taken] = deque()
        self._writing = threading.Lock()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="recorder", daemon=True)
        self._thread.start()

    def add_sample(self, sample: Taken) -> None:
        """Call `flush` before the generation changes."""
        self._waiting.append(sample)
        if len(self._waiting) * len(sample[2]) > _BACKLOG_BYTES:
            self.flush()

    def add_member(self, name: str, content: bytes) -> None:
        with self._writing:
            try:
                if not self.failure:
                    self._stream.add(name, content)
            except OSError as error:
                self.failure = error

    def flush(self) -> None:
        with self._writing:
            taken = [self._waiting.popleft() for _ in range(len(self._waiting))]
            if taken and not self.failure:
                try:
                    self._stream.add_block(*encode(taken))
                except OSError as error:
                    self.failure = error

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        self.flush()

    def _run(self) -> None:
        while not self._closing.wait(_PERIOD):
            self.flush()
