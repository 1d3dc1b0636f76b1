"""Samples on their way to the stream. None waits long, whatever the stepping thread does next."""

import threading
from collections import deque
from collections.abc import Callable

from roqsim.recording.rows import Taken, encode
from roqsim.recording.store import excess
from roqsim.recording.stream import StreamWriter

# Wall seconds between writes, and between waits for the disk.
_WRITE_PERIOD, _SYNC_PERIOD = 0.25, 1.0
# The stepping thread writes for itself once this much waits, which keeps memory flat.
_BACKLOG_BYTES = 2**16
# The bytes that the archive puts before a member.
_ARRAY_HEADER = 128


class Spool:
    """After a write has failed nothing more is written, and `failure` holds the error."""

    def __init__(self, stream: StreamWriter) -> None:
        self.failure: OSError | None = None
        self._stream = stream
        self._waiting: deque[Taken] = deque()
        self._writing = threading.Lock()
        self._closing = threading.Event()
        # Two, because a slow disk must not hold back the writes that outlast a kill.
        self._threads = [
            threading.Thread(target=self._repeat, args=job, name="recorder", daemon=True)
            for job in ((self.flush, _WRITE_PERIOD), (self._sync, _SYNC_PERIOD))
        ]
        for thread in self._threads:
            thread.start()

    def add_sample(self, sample: Taken) -> None:
        """Call `flush` before the generation changes."""
        self._waiting.append(sample)
        if len(self._waiting) * len(sample[2]) > _BACKLOG_BYTES:
            self.flush()

    def add_member(self, name: str, content: bytes) -> None:
        """Raises ValueError for one that no reader would take."""
        if cause := excess(name, len(content) + _ARRAY_HEADER):
            raise ValueError(cause)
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
        for thread in self._threads:
            thread.join()
        self.flush()

    def _sync(self) -> None:
        try:
            self._stream.sync()
        except OSError as error:
            self.failure = self.failure or error

    def _repeat(self, job: Callable[[], None], period: float) -> None:
        while not self._closing.wait(period):
            job()
