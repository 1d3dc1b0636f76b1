"""Session logs (.rrtcs), which hold a server's replies and their times of arrival."""

import logging
import os
import struct
import time
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from roqsim.errors import InputError
from roqsim.inputs import reads
from roqsim.outputs.files import Log
from roqsim.stream.errors import ProtocolError, SessionLogError
from roqsim.stream.protocol.binary import Trace
from roqsim.stream.protocol.frame import Frame
from roqsim.stream.protocol.profile import DEFAULT_PROFILE, MAX_CLIENT_FRAME, WireProfile
from roqsim.stream.protocol.reply_codec import Decoder

MAX_SPEED = 100.0

_MAGIC = b"RAYRAI_TCP_VIEWER_SESSION_V1\n"
_HEADER = struct.Struct("<QI")  # Microseconds, and the payload's size.

_log = logging.getLogger("roqsim")


class LogWriter:
    """Writes a log that stays readable if the program is killed. An existing `path` gets a number."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._start: float | None = None
        self._file = Log(Path(path))
        self.path = self._file.path
        self._file.write(_MAGIC)

    def write(self, payload: bytes) -> None:
        """An empty payload marks a new connection."""
        now = time.monotonic()
        if self._start is None:
            if not payload:
                return
            self._start = now
        self._file.write(_HEADER.pack(round((now - self._start) * 1e6), len(payload)) + payload)

    def close(self) -> None:
        self._file.close()


class SessionLog:
    """Reads a log one record at a time. Raises SessionLogError.

    `times` has each frame's seconds since the log began. `cut_short` says that the file ends within a
    record, as after a full disk.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        profile: WireProfile = DEFAULT_PROFILE,
        *,
        trace: Trace | None = None,
    ) -> None:
        self._path = Path(path)
        reads.note(self._path)
        self._profile = profile
        self._trace = trace
        self.cut_short = False
        self.times = [seconds for seconds, size, _ in self._records() if size]
        if not self.times:
            raise SessionLogError(f"{path} {'is cut short, and ' * self.cut_short}has no frames")
        if self.cut_short:
            _log.warning("%s is cut short, and is read up to its last whole frame", path)

    def _records(self) -> Iterator[tuple[float, int, BinaryIO]]:
        """Yield each record's time and size, and the file, positioned at the record's payload."""
        path = self._path
        try:
            if path.exists() and not path.is_file():
                raise SessionLogError(f"{path} is not a plain file")
            with path.open("rb") as file:
                if file.read(len(_MAGIC)) != _MAGIC:
                    raise SessionLogError(f"{path} is not a session log")
                end, position = path.stat().st_size, len(_MAGIC)
                while position < end:
                    header = file.read(_HEADER.size).ljust(_HEADER.size, b"\0")
                    microseconds, size = _HEADER.unpack(header)
                    if size > MAX_CLIENT_FRAME:
                        raise SessionLogError(f"{path} has an oversized record at byte {position}")
                    if (following := position + _HEADER.size + size) > end:
                        self.cut_short = True
                        return
                    yield microseconds / 1e6, size, file
                    position = file.seek(following)
        except OSError as error:
            raise SessionLogError(f"cannot read {path}: {error.strerror}") from None

    def __iter__(self) -> Iterator[Frame]:
        """Yield every frame without waiting."""
        decoder = Decoder(self._profile, self._trace)
        for seconds, size, file in self._records():
            if not size:
                decoder = Decoder(self._profile, self._trace)
                continue
            try:
                yield decoder.decode(file.read(size))
            except ProtocolError as error:
                raise SessionLogError(f"{self._path}, at {seconds:g} s: {error}") from None

    def play(
        self, speed: float = 1.0, *, loop: bool = False, seconds: float = float("inf")
    ) -> Iterator[Frame]:
        """Yield each frame at its recorded time, for at most `seconds` of wall time."""
        if not 0 < speed <= MAX_SPEED:
            raise InputError(f"a replay's speed is above 0 and at most {MAX_SPEED:g}, not {speed}")
        deadline = time.monotonic() + seconds
        while True:
            start = time.monotonic() - self.times[0] / speed
            for recorded, frame in zip(self.times, self, strict=False):
                due = start + recorded / speed
                while (wait := min(due, deadline) - time.monotonic()) > 0:
                    time.sleep(min(wait, 60.0))
                if time.monotonic() >= deadline:
                    return
                yield frame
            if not loop:
                return
            # This pause shows the last frame, and keeps a log of one frame from spinning.
            time.sleep(1 / 60 / speed)
