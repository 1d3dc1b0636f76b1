"""A queue that a signal handler can fill, and whose timed wait always ends."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import Generic, TypeVar

Item = TypeVar("Item")


class Mailbox(Generic[Item]):
    """Any thread may put and take. One thread waits.

    `queue.Queue` can deadlock in a signal handler. `SimpleQueue.get` of Python 3.11 waits for ever
    if its timeout runs out between two of its tries.
    """

    def __init__(self) -> None:
        self._items: deque[Item] = deque()
        self._signal = threading.Lock()  # Released is rung.

    def put(self, item: Item) -> None:
        self._items.append(item)
        with suppress(RuntimeError):
            self._signal.release()

    def wait(self, timeout: float) -> None:
        """Until there is an item, or for at most `timeout` seconds. It may return early."""
        self._signal.acquire(blocking=False)
        if not self._items:
            self._signal.acquire(timeout=timeout)

    def take(self) -> Iterator[Item]:
        """The items that are there now, oldest first. Each leaves as it is yielded."""
        for _ in range(len(self._items)):
            try:
                item = self._items.popleft()
            except IndexError:  # Another thread took it.
                return
            yield item
