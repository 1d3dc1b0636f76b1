"""The protocol's primitive types and its framing. Nothing here does I/O."""

import enum
import math
import struct
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from roqsim.stream.errors import ProtocolError
from roqsim.stream.protocol.profile import MAX_STRING, WireProfile

Code = TypeVar("Code", bound=enum.IntEnum)
# A function that is called with each field's offset, name and value.
Trace = Callable[[int, str, object], None]

# The most records in a list. This limits the memory that decoding a frame can take.
MAX_ITEMS = 200_000


class Reader:
    """Each read names its field, and raises ProtocolError if the field is missing or not finite."""

    def __init__(self, payload: bytes, trace: Trace | None = None) -> None:
        self.payload = payload
        self.offset = 0
        self.trace = trace

    def error(self, message: str) -> ProtocolError:
        return ProtocolError(f"{message} (at byte {self.offset} of {len(self.payload)})")

    def _claim(self, size: int, what: str) -> int:
        start = self.offset
        if not 0 <= size <= len(self.payload) - start:
            raise self.error(f"the frame has no room for {size} bytes of {what}")
        self.offset += size
        return start

    def unpack(self, layout: str, what: str) -> tuple[Any, ...]:
        start = self._claim(struct.calcsize(layout), what)
        values = struct.unpack_from(layout, self.payload, start)
        if self.trace:
            self.trace(start, what, values if len(values) > 1 else values[0])
        if not all(map(math.isfinite, values)):
            raise self.error(f"{what} is not finite")
        return values

    def integer(self, what: str) -> int:
        return int(self.unpack("<i", what)[0])

    def flag(self, what: str) -> bool:
        return bool(self.unpack("<?", what)[0])

    def count(self, what: str, most: int = MAX_ITEMS) -> int:
        count = self.integer(f"{what} count")
        if not 0 <= count <= most:
            raise self.error(f"{what} count {count} is not from 0 to {most}")
        return count

    def code(self, kind: type[Code], what: str) -> Code:
        value = self.integer(what)
        try:
            return kind(value)
        except ValueError:
            raise self.error(f"{what} {value} is unknown") from None

    def text(self, what: str) -> str:
        size = self.count(f"{what} byte", MAX_STRING)
        start = self._claim(size, what)
        text = self.payload[start : self.offset].decode(errors="replace")
        if self.trace:
            self.trace(start, what, text)
        return text

    def block(
        self, dtype: DTypeLike, shape: tuple[int, ...], what: str, *, raw: bool = False
    ) -> Any:
        """A read-only copy of an array. Only a `raw` array may hold NaN and infinities."""
        start = self._claim(math.prod(shape) * np.dtype(dtype).itemsize, what)
        array = np.frombuffer(self.payload[start : self.offset], dtype).reshape(shape)
        if self.trace:
            self.trace(start, what, array)
        if not raw and array.dtype.kind == "f" and not np.isfinite(array).all():
            raise self.error(f"{what} is not finite")
        return array

    def rows(self, dtype: DTypeLike, width: int, what: str) -> NDArray[Any]:
        """An array that is preceded by its number of rows."""
        rows: NDArray[Any] = self.block(dtype, (self.count(what, len(self.payload)), width), what)
        return rows

    def flat(self, dtype: DTypeLike, width: int, what: str) -> NDArray[Any]:
        """An array that is preceded by its number of elements, which must make whole rows."""
        elements = self.rows(dtype, 1, what)
        if len(elements) % width:
            raise self.error(f"{len(elements)} {what} elements are no multiple of {width}")
        return elements.reshape(-1, width)

    def header(self, profile: WireProfile, *, offer: bool = False) -> int:
        """Check the version, and return the feature bits that both ends have.

        A client's `offer` may have unknown bits. A reply may not, because they change its layout.
        """
        if (version := self.integer("version")) != profile.version:
            raise ProtocolError(f"the peer speaks version {version}, not {profile.version}")
        features: int = self.unpack("<Q", "features")[0]
        if (unknown := features & ~profile.features) and not offer:
            raise ProtocolError(f"the feature bits {unknown:#x} are unknown")
        return features & profile.features

    def finish(self) -> None:
        if extra := len(self.payload) - self.offset:
            raise self.error(f"{extra} bytes trail the frame")


class Writer(bytearray):
    def pack(self, layout: str, *values: object) -> None:
        try:
            self.extend(struct.pack(layout, *values))
        except (struct.error, OverflowError) as error:
            raise ProtocolError(f"{values} cannot be encoded: {error}") from None

    def text(self, text: str) -> None:
        encoded = text.encode(errors="replace")
        self.pack("<i", len(encoded))
        self.extend(encoded)

    def block(self, dtype: DTypeLike, values: ArrayLike) -> None:
        self.extend(np.asarray(values, dtype).tobytes())

    def rows(self, dtype: DTypeLike, values: Any) -> None:
        self.pack("<i", len(values))
        self.block(dtype, values)

    def flat(self, dtype: DTypeLike, values: ArrayLike) -> None:
        self.rows(dtype, np.ravel(values))


def framed(payload: bytes) -> bytes:
    return struct.pack("<i", len(payload) + 4) + payload


class Deframer:
    """Splits a byte stream into payloads. A frame's size is checked, and never allocated in advance."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._buffer = bytearray()

    @property
    def partial(self) -> bool:
        """Whether a part of a frame has arrived."""
        return bool(self._buffer)

    def feed(self, data: bytes) -> None:
        self._buffer += data

    def take(self) -> bytes | None:
        """The next payload, if all of it has come."""
        buffer = self._buffer
        if len(buffer) < 4:
            return None
        size = int.from_bytes(buffer[:4], "little", signed=True)
        if not 4 <= size <= self._limit:
            raise ProtocolError(f"a frame's size is from 4 to {self._limit} bytes, not {size}")
        if len(buffer) < size:
            return None
        payload = bytes(buffer[4:size])
        del buffer[:size]
        return payload
