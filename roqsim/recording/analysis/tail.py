"""The newest minute of a CSV file that grows, at a cost that does not."""

from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO, Generic, TypeVar

from roqsim.errors import InputError

Row = TypeVar("Row")

_BLOCK = 2**16


class Tail(Generic[Row]):
    """`rows` holds each row's first column, a time, and what `parse` makes of the rest.

    It reaches back `span` seconds and one time more, or to where the time last started over.
    `unread` counts the bytes that were never looked at.
    """

    def __init__(self, path: Path, header: str, span: float, parse: Callable[[bytes], Row]) -> None:
        self.path = path
        self.rows: deque[tuple[float, Row]] = deque()
        self.unread = 0
        self._header, self._span, self._parse = header.encode() + b"\n", span, parse
        self._read_to = 0

    def refresh(self) -> None:
        """Read what has arrived, from the end backwards. Raises InputError."""
        try:
            with self.path.open("rb") as file:
                if not self._read_to:
                    head = file.readline(len(self._header) + 1).replace(b"\r", b"")
                    if not self._header.startswith(head):
                        raise ValueError(f"it does not start with {self._header[:30].decode()!r}")
                    if head != self._header:
                        return
                    self._read_to = file.tell()
                self._take(file)
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            raise InputError(f"{self.path} cannot be read: {cause}") from None

    def _take(self, file: BinaryIO) -> None:
        fresh: list[tuple[float, Row]] = []
        start = self._read_to
        for end, line in _backwards(file, start):
            self._read_to = max(self._read_to, end)
            head, _, rest = line.partition(b",")
            time = float(head)
            later = fresh[-1][0] if fresh else time
            if time > later or (time < later <= fresh[0][0] - self._span):
                self.unread += end - start
                self.rows.clear()
                break
            fresh.append((time, self._parse(rest)))
        if fresh and self.rows and fresh[-1][0] < self.rows[-1][0]:
            self.rows.clear()
        self.rows.extend(reversed(fresh))
        if fresh:
            edge = fresh[0][0] - self._span
            oldest = max((time for time, _ in self.rows if time <= edge), default=edge)
            while self.rows[0][0] < oldest:
                self.rows.popleft()


def _backwards(file: BinaryIO, start: int) -> Iterator[tuple[int, bytes]]:
    """Each whole line after `start`, the last first, with the offset of its end."""
    position = end = file.seek(0, 2)
    carried, unfinished = b"", True
    while position > start:
        size = min(_BLOCK, position - start)
        position = file.seek(position - size)
        lines = (file.read(size) + carried).split(b"\n")
        carried = lines.pop(0) if position > start else b""
        if len(carried) > _BLOCK:
            raise ValueError("it has a line that is too long")
        for line in reversed(lines):
            if not unfinished and line:
                yield end, line
            end -= len(line) + (not unfinished)
            unfinished = False
