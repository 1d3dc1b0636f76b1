"""Samples on their way to the `.part` file. None waits long, whatever the stepping thread does next.

Only the queue's own thread writes. The stepping thread can be interrupted at any instruction, so all
that it does here is to append to a queue and to wait, and it holds no lock.
"""

import itertools
import operator
import os
import queue
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from roqsim.recording.format.part_file import PartFileWriter
from roqsim.recording.format.store import excess
from roqsim.recording.write.rows import RawSample

# Wall seconds between writes, and between waits for the disk.
_WRITE_PERIOD, _SYNC_PERIOD = 0.25, 1.0
# The bytes that the archive puts before a member.
_ARRAY_HEADER = 128


class WriteQueue:
    """The queue's thread calls `write`, and at the end `finish`. `failure` holds the first error.

    Samples are appended to `waiting`, and one that is appended twice in a row is written once. Call
    `wait` when it holds `backlog` bytes. That keeps memory flat, and what waits fits the file's
    reserve.
    """

    def __init__(
        self,
        part_file: PartFileWriter,
        write: Callable[[list[RawSample]], None],
        finish: Callable[[], None],
    ) -> None:
        self.failure: Exception | None = None
        self.backlog = max(part_file.reserved, 2**13) // 2
        self._part_file, self._write_samples, self._finish = part_file, write, finish
        self.waiting: deque[Any] = deque()
        self._written: RawSample | None = None
        self._requests: queue.SimpleQueue[queue.SimpleQueue[None]] = queue.SimpleQueue()
        self._closing = self._closed = self._broken = False
        self._drained = threading.Event()
        self._process = os.getpid()
        # Syncing has its own thread, so a slow disk does not delay the writes that survive a kill.
        self._syncer = threading.Thread(target=self._sync, name="recorder", daemon=True)
        self._syncer.start()
        threading.Thread(target=self._write, name="recorder", daemon=True).start()

    def add_member(self, name: str, content: bytes) -> None:
        """Raises ValueError for one that no reader would take."""
        if cause := excess(name, len(content) + _ARRAY_HEADER):
            raise ValueError(cause)
        self.waiting.append((name, content))
        if len(content) > self.backlog // 8:
            self.wait()

    def close(self) -> None:
        """Returns when `finish` has. If the wait is interrupted, the work goes on."""
        self._closing = True
        while self._working:
            self.wait()

    @property
    def _working(self) -> bool:
        return not self._closed and os.getpid() == self._process  # A fork has no threads.

    def wait(self) -> None:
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
        items = [self.waiting.popleft() for _ in range(len(self.waiting))]
        if self._broken:
            return
        self._broken = True
        # A member starts with its name, and a sample with its `Rows`.
        for first, group in itertools.groupby(items, operator.itemgetter(0)):
            if isinstance(first, str):
                self._part_file.add(*next(group))
            elif samples := self._unwritten(list(group)):
                self._write_samples(samples)
        self._broken = False
        self.failure = self.failure or self._part_file.shortage

    def _unwritten(self, samples: list[RawSample]) -> list[RawSample]:
        earlier, self._written = [self._written, *samples], samples[-1]
        return [new for new, old in zip(samples, earlier, strict=False) if new is not old]

    def _sync(self) -> None:
        while not self._drained.wait(_SYNC_PERIOD):
            self._attempt(self._part_file.sync)
