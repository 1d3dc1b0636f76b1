"""The TCP client."""

import contextlib
import logging
import math
import os
import socket
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self

from roqsim.errors import InputError
from roqsim.stream.errors import (
    EndedError,
    NoReplyError,
    OccupiedError,
    ProtocolError,
    RefusedError,
    StreamError,
)
from roqsim.stream.protocol import profile as wire
from roqsim.stream.protocol import reply_codec, request_codec
from roqsim.stream.protocol.binary import Trace
from roqsim.stream.protocol.discovery import LOOPBACK, Discovery
from roqsim.stream.protocol.frame import Frame, Status
from roqsim.stream.protocol.frame_socket import ClosedError, FrameSocket
from roqsim.stream.protocol.profile import DEFAULT_PORT, DEFAULT_PROFILE, WireProfile
from roqsim.stream.protocol.request_codec import SensorUpdate, Update
from roqsim.stream.protocol.session_log import LogWriter
from roqsim.stream.requests import Drag, Request, SensorImage

# Wall seconds between attempts to connect.
RETRY_PERIOD = 0.2
# Wall seconds before a busy server is polled again.
_BUSY_PAUSE = 0.01
DEFAULT_ADDRESS = f"{LOOPBACK}:{DEFAULT_PORT}"

_log = logging.getLogger("roqsim")


def split_address(address: str) -> tuple[str, int]:
    """The host and port of `host:port` or `[address]:port`."""
    host, _, port = address.rpartition(":")
    bracketed = host.startswith("[") and host.endswith("]")
    valid = port.isdecimal() and len(port) < 6 and 0 < int(port) < 2**16
    if not (valid and host) or (":" in host and not bracketed):
        raise InputError(f"{address!r} is not HOST:PORT or [ADDRESS]:PORT, with a port to 65535")
    return host[1:-1] if bracketed else host, int(port)


def check_rate(rate_hz: float) -> float:
    if not 1 <= rate_hz <= 1000:
        raise InputError(f"an update rate is from 1 to 1000 Hz, not {rate_hz}")
    return rate_hz


class Client:
    """A connection to a server, for use on one thread. Any StreamError disconnects it.

    `timeout` limits each wait for the server, in seconds. `photographer` renders the manual cameras
    that a frame marks as due, as `Mirror.photograph` does; without it the server gets no images.
    `trace` is called with the offset, name and value of every field that arrives.
    """

    def __init__(
        self,
        address: str = DEFAULT_ADDRESS,
        *,
        profile: WireProfile = DEFAULT_PROFILE,
        timeout: float = wire.REPLY_TIMEOUT,
        photographer: Callable[[Frame], Sequence[SensorImage]] | None = None,
        trace: Trace | None = None,
    ) -> None:
        if not 0 < timeout < 1e6:
            raise InputError(f"a timeout is above 0 and below 1e6 s, not {timeout}")
        self.address = address
        self.reply_size = 0  # The size of the last reply, in bytes.
        self._endpoint = split_address(address)
        self._profile = profile
        self._timeout = timeout
        self._draw_cameras = photographer
        self._trace = trace
        self._channel: FrameSocket | None = None
        self._scene: Frame | None = None
        self._session_log: LogWriter | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.disconnect()
        self.record(None)

    def disconnect(self) -> None:
        """Free the server for another client. The objects' tags become invalid."""
        channel, self._channel, self._scene = self._channel, None, None
        if channel:
            channel.close()

    def interrupt(self) -> None:
        """Make a wait for the server end with a StreamError. Any thread may call this."""
        if channel := self._channel:
            channel.interrupt()

    @property
    def connected(self) -> bool:
        return self._channel is not None

    def connect(self, wait: float = 0.0) -> Frame:
        """Connect and return the first frame, retrying for `wait` seconds.

        Raises OccupiedError if the server has another client, and NoReplyError if it is silent for
        any other reason.
        """
        deadline = time.monotonic() + wait
        while True:
            try:
                return self._connect_once()
            except StreamError:
                if time.monotonic() + RETRY_PERIOD > deadline:
                    raise
            time.sleep(RETRY_PERIOD)

    def _connect_once(self) -> Frame:
        self.disconnect()
        try:
            connection = socket.create_connection(self._endpoint, self._timeout)
            peer = connection.getpeername()[0]
        except (OSError, UnicodeError) as error:
            cause = getattr(error, "strerror", None) or error
            raise StreamError(f"cannot connect to {self.address}: {cause}") from None
        self._channel = FrameSocket(connection, wire.MAX_CLIENT_FRAME)
        self._decoder = reply_codec.Decoder(self._profile, self._trace)
        self._write_log(b"")
        try:
            # The first update has no requests, because an occupied server may read it much later.
            return self.update()
        except NoReplyError:
            if self._occupied(peer):
                raise OccupiedError(f"{self.address} is occupied by another client") from None
            raise
        except ClosedError:
            if not self._listening():
                raise StreamError(f"{self.address} went away before its first reply") from None
            raise StreamError(
                f"{self.address} hung up at once; it may not speak version "
                f"{self._profile.version} with the features {self._profile.features:#x}"
            ) from None

    def _listening(self) -> bool:
        with contextlib.suppress(OSError), socket.create_connection(self._endpoint, self._timeout):
            return True
        return False

    def _occupied(self, host: str) -> bool:
        local = host == "::1" or host.startswith("127.")
        endpoint = LOOPBACK if local else host, self._endpoint[1]
        with (
            contextlib.suppress(StreamError),
            Discovery(self._profile, network=not local) as discovery,
        ):
            for _ in range(20):
                for beacon in discovery.servers(wire.BEACON_PERIOD / 10):
                    if beacon[:2] == endpoint:
                        return beacon.occupied
        return False

    def update(self, *requests: Request, select: int = 0) -> Frame:
        """Send the requests, which apply together or not at all, and return the scene after them.

        The frame has the detail of the object whose tag is `select`. The call waits while the server
        reports that it is busy, for example loading a mesh. Raises RefusedError.
        """
        channel = self._channel
        if channel is None:
            raise StreamError(f"not connected to {self.address}")
        payload = self._checked(Update(self._profile.features, select, requests))
        try:
            frame = self._exchange(channel, payload)
            return self._outcome(channel, frame, requests, select) if requests else frame
        except BaseException as error:  # An interrupted exchange cannot be resumed.
            self.disconnect()
            if isinstance(error, NoReplyError):
                raise NoReplyError(f"no reply from {self.address}: {error}") from None
            if isinstance(error, ClosedError) and requests:
                raise RefusedError(f"{self.address} refused a request; its log says why") from None
            if isinstance(error, ClosedError):
                raise ClosedError(f"{self.address} closed the connection") from None
            raise

    def _checked(self, update: Update) -> bytes:
        """Encode `update`. An invalid request is refused here, so that the connection survives."""
        try:
            payload = request_codec.encode(update, self._profile)
            if update.requests:
                granted = self._scene.features if self._scene else update.features
                trial = request_codec.encode(update._replace(features=granted), self._profile)
                request_codec.decode(trial, self._profile)
        except StreamError as error:
            raise InputError(str(error)) from None
        return payload

    def _outcome(
        self, channel: FrameSocket, frame: Frame, requests: Sequence[Request], select: int
    ) -> Frame:
        """Poll until a reply has a scene. Drags are repeated, or the server would release the wire."""
        deadline = time.monotonic() + wire.BUSY_TIMEOUT
        while frame.time is None and frame.status is Status.RENDERING:
            if time.monotonic() > deadline:
                raise NoReplyError(f"a request was not carried out within {wire.BUSY_TIMEOUT:g} s")
            time.sleep(_BUSY_PAUSE)
            drags = tuple(request for request in requests if isinstance(request, Drag))
            again = Update(self._profile.features, select, drags)
            frame = self._exchange(channel, request_codec.encode(again, self._profile))
        return frame

    def _round_trip(self, channel: FrameSocket, request: bytes) -> bytes:
        with contextlib.suppress(ClosedError):  # The server's last frame may still be unread.
            channel.send(request, self._timeout)
        return channel.receive(self._timeout)

    def _decode(self, reply: bytes) -> Frame:
        if (frame := self._decoder.decode(reply)).status is Status.TERMINATING:
            raise EndedError(f"the simulation at {self.address} has ended")
        return frame

    def _exchange(self, channel: FrameSocket, request: bytes) -> Frame:
        reply = self._round_trip(channel, request)
        frame, self.reply_size = self._decode(reply), len(reply)
        if frame.time is not None:
            self._scene = frame
            self._write_log(reply)
        if frame.due_cameras:
            images = tuple(self._draw_cameras(frame)) if self._draw_cameras else ()
            update = SensorUpdate(self._profile.features, images)
            answer = self._round_trip(channel, request_codec.encode(update, self._profile))
            if not reply_codec.is_acknowledgement(answer, self._profile):
                self._decode(answer)
                raise ProtocolError("a sensor update was answered with a frame")
        return frame

    def frames(
        self, rate_hz: float = 60.0, *, reconnect: bool = False, seconds: float = math.inf
    ) -> Iterator[Frame]:
        """Yield frames at up to `rate_hz` for at most `seconds`, connecting first if necessary.

        With `reconnect`, wait for a server that is missing or goes away.
        """
        check_rate(rate_hz)
        due = time.monotonic()
        deadline = due + seconds
        while due < deadline:
            was_connected = self.connected
            try:
                frame = self.update() if was_connected else self.connect()
            except StreamError as error:
                if not reconnect:
                    raise
                if was_connected:
                    _log.warning("%s; waiting for it to come back", error)
                due = time.monotonic() + RETRY_PERIOD
            else:
                yield frame
                due = max(due + 1 / rate_hz, time.monotonic())
            time.sleep(max(min(due, deadline) - time.monotonic(), 0.0))

    def record(self, path: str | os.PathLike[str] | None) -> Path | None:
        """Log the present frame and all later ones to a .rrtcs file. None stops the log.

        Returns the file's path, which has a number added if `path` already exists.
        """
        old, self._session_log = self._session_log, None
        if old:
            old.close()
        if path is not None:
            self._session_log = LogWriter(path)
            if self._scene:  # Later replies omit the descriptions that were already sent.
                whole = replace(self._scene, prompts=())
                self._write_log(reply_codec.Encoder(self._profile).encode(whole))
        return self._session_log.path if self._session_log else None

    def _write_log(self, payload: bytes) -> None:
        """A log that cannot be written is closed, or every later exchange would fail too."""
        try:
            if self._session_log:
                self._session_log.write(payload)
        except InputError:
            with contextlib.suppress(InputError):
                self.record(None)
            raise
