"""Samples on their way to the stream. None waits long, whatever the stepping thread does next.

Only the spool's own thread writes. The stepping thread can be interrupted at any instruction, so all
that it does here is to append to a queue and to wait, and it holds no lock.
"""

import itertools
import os
import queue
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from roqsim.recording.rows import Taken, encode
from roqsim.recording.store import excess
from roqsim.recording.stream import RESERVE, StreamWriter

# Wall seconds between writes, and between waits for the disk.
_WRITE_PERIOD, _SYNC_PERIOD = 0.25, 1.0
# The stepping thread waits for the disk once this many bytes do. That keeps memory flat, and what
# waits fits the room that the stream holds in reserve.
BACKLOG = RESERVE // 2
# The bytes that the archive puts before a member.
_ARRAY_HEADER = 128


class Spool:
    """`failure` holds the first error. `finish` is called on the spool's thread, after the last write."""

    def __init__(self, stream: StreamWriter, finish: Callable[[], None]) -> None:
        self.failure: Exception | None = None
        self._stream, self._finish = stream, finish
        self._waiting: deque[Any] = deque()
        self._written: Taken | None = None
        self._requests: queue.SimpleQueue[queue.SimpleQueue[None]] = queue.SimpleQueue()
        self._closing = self._closed = self._broken = False
        self._drained = threading.Event()
        self._process = os.getpid()
        # Two, because a slow disk must not hold back the writes that outlast a kill.
        self._syncer = threading.Thread(target=self._sync, name="recorder", daemon=True)
        self._syncer.start()
        threading.Thread(target=self._write, name="recorder", daemon=True).start()

    def add_sample(self, sample: Taken, most: int) -> None:
        """Waits once `most` do. A sample that is added twice in a row is written once."""
        self._waiting.append(sample)
        if len(self._waiting) > most:
            self._wait()

    def add_member(self, name: str, content: bytes) -> None:
        """Raises ValueError for one that no reader would take."""
        if cause := excess(name, len(content) + _ARRAY_HEADER):
            raise ValueError(cause)
        self._waiting.append((name, content))
        if len(content) > BACKLOG // 8:
            self._wait()

    def close(self) -> None:
        """Returns when `finish` has. If the wait is interrupted, the work goes on."""
        self._closing = True
        while self._working:
            self._wait()

    @property
    def _working(self) -> bool:
        return not self._closed and os.getpid() == self._process  # A fork has no threads.

    def _wait(self) -> None:
        reply: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._requests.put(reply)
        while self._working:
            with suppress(queue.Empty):
                reply.get(timeout=_WRITE_PERIOD)
                return

    def _write(self) -> None:
        while not self._closed:
            reply = None
            with suppress(queue.Empty):
                reply = self._requests.get(timeout=_WRITE_PERIOD)
            closing = self._closing
            self._attempt(self._drain)
            if closing:
                self._drained.set()
                self._syncer.join()
                self._attempt(self._finish)
                self._closed = True
            if reply:
                reply.put(None)

    def _attempt(self, job: Callable[[], None]) -> None:
        try:
            job()
        except Exception as error:
            self.failure = self.failure or error

    def _drain(self) -> None:
        items = [self._waiting.popleft() for _ in range(len(self._waiting))]
        if self._broken:
            return
        self._broken = True
        # A member is a pair. One comes before each generation, so no block spans two of those.
        for size, group in itertools.groupby(items, len):
            if size == 2:
                for name, content in group:
                    self._stream.add(name, content)
            elif samples := self._unwritten(list(group)):
                self._stream.add_block(*encode(samples))
        self._broken = False
        self.failure = self.failure or self._stream.shortage

    def _unwritten(self, samples: list[Taken]) -> list[Taken]:
        earlier, self._written = [self._written, *samples], samples[-1]
        return [new for new, old in zip(samples, earlier, strict=False) if new is not old]

    def _sync(self) -> None:
        while not self._drained.wait(_SYNC_PERIOD):
            self._attempt(self._stream.sync)
