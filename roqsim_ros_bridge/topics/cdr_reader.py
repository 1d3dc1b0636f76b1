"""Reading the fields of a serialised ROS message in order."""

import struct
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_PREAMBLE = 4


class Header(NamedTuple):
    time: float
    frame: str


class CdrReader:
    """Raises ValueError where the message is cut off. `order` is `<` or `>`."""

    def __init__(self, raw: bytes) -> None:
        if raw[:2] not in (b"\0\0", b"\0\1"):
            raise ValueError("it is not in plain CDR")
        self._raw = raw
        self.order = "<" if raw[1] else ">"
        self.offset = _PREAMBLE

    def numbers(self, layout: str) -> tuple[Any, ...]:
        """`layout` is a format of `struct`, for numbers of one size."""
        self.offset += -(self.offset - _PREAMBLE) % struct.calcsize(layout[-1])
        layout = self.order + layout
        return struct.unpack(layout, self._take(struct.calcsize(layout)))

    def header(self) -> Header:
        seconds, nanoseconds, length = self.numbers("iII")
        frame = bytes(self._take(length)).rstrip(b"\0").decode(errors="replace")
        return Header(seconds + nanoseconds / 1e9, frame)

    def int8s(self) -> NDArray[np.int8]:
        """A sequence, as a view of the message."""
        return np.frombuffer(self._take(*self.numbers("I")), np.int8)

    def _take(self, size: int) -> memoryview:
        start, self.offset = self.offset, self.offset + size
        if self.offset > len(self._raw):
            raise ValueError("it is cut off")
        return memoryview(self._raw)[start : self.offset]
