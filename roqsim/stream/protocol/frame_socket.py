"""Sends and receives whole frames on a socket, each within a deadline."""

import contextlib
import socket
import time

from roqsim.stream.errors import NoReplyError, ProtocolError, StreamError
from roqsim.stream.protocol.binary import Deframer, framed

_CHUNK = 2**18


class ClosedError(StreamError):
    """The peer closed the connection between frames."""


class FrameSocket:
    """A deadline covers a whole frame, so a peer cannot extend it by sending a byte at a time."""

    def __init__(self, connection: socket.socket, limit: int) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket = connection
        self._frames = Deframer(limit)

    def send(self, payload: bytes, timeout: float) -> None:
        try:
            self._socket.settimeout(timeout)
            self._socket.sendall(framed(payload))
        except TimeoutError:
            raise NoReplyError(f"the peer did not take a frame within {timeout:g} s") from None
        except OSError as error:
            raise ClosedError(f"the connection was lost: {error.strerror}") from None

    def receive(self, timeout: float) -> bytes:
        deadline = time.monotonic() + timeout
        while (payload := self._frames.take()) is None:
            try:
                if (left := deadline - time.monotonic()) <= 0:
                    raise TimeoutError
                self._socket.settimeout(left)
                data = self._socket.recv(_CHUNK)
            except TimeoutError:
                raise NoReplyError(f"no whole frame came within {timeout:g} s") from None
            except OSError:
                data = b""
            if not data and self._frames.partial:
                raise ProtocolError("the connection ended in the middle of a frame")
            if not data:
                raise ClosedError("the peer closed the connection")
            self._frames.feed(data)
        return payload

    def wait(self, timeout: float) -> bool:
        """Whether the peer begins a frame, or closes the connection, within `timeout` seconds."""
        try:
            if not self._frames.partial:
                self._socket.settimeout(timeout)
                self._socket.recv(1, socket.MSG_PEEK)
        except OSError as error:
            return not isinstance(error, TimeoutError)
        return True

    def discard_input(self) -> None:
        """Call this before `close`. Unread input causes a reset, which discards unsent output."""
        with contextlib.suppress(OSError):
            self._socket.setblocking(False)
            self._socket.recv(2**24)

    def interrupt(self, how: int = socket.SHUT_RDWR) -> None:
        """End another thread's wait."""
        with contextlib.suppress(OSError):
            self._socket.shutdown(how)

    def close(self) -> None:
        self._socket.close()
