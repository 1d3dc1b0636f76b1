"""The TCP server, which is attached to a session and serves one client at a time on a thread."""

import atexit
import contextlib
import errno
import itertools
import logging
import math
import select
import socket
import sys
import threading
from collections.abc import Iterator
from pathlib import Path

from roqsim.core.commands import RunState
from roqsim.errors import InputError, RoqsimError
from roqsim.geometry import Vec3, vec3
from roqsim.session.session import Session
from roqsim.stream.protocol import profile as wire
from roqsim.stream.protocol.discovery import LOOPBACK, Announcer, Beacon
from roqsim.stream.protocol.frame import Prompt, PromptKind
from roqsim.stream.protocol.frame_socket import ClosedError, FrameSocket
from roqsim.stream.protocol.profile import DEFAULT_PORT, DEFAULT_PROFILE, WireProfile
from roqsim.stream.server.connection import Connection
from roqsim.stream.server.handoff import StateHandoff

_BACKLOG = 8

_log = logging.getLogger("roqsim")


class Server:
    """Get one from `Simulator.serve`. It closes with its simulator.

    Any thread may prompt the client, as with `focus`. The prompt goes out with the next reply.
    """

    def __init__(
        self,
        session: Session,
        port: int = DEFAULT_PORT,
        host: str = LOOPBACK,
        profile: WireProfile = DEFAULT_PROFILE,
    ) -> None:
        self._profile = profile
        self._handoff = StateHandoff(session)
        self._handoff.sync()
        self._listener = _listen(host, port)
        self.host: str = self._listener.getsockname()[0]
        self.port: int = self._listener.getsockname()[1]
        self._channel: FrameSocket | None = None
        self._connection: Connection | None = None
        self._closing = threading.Event()
        self._wake_sender, self._wake_receiver = socket.socketpair()
        self._threads = [
            threading.Thread(target=job, name=name, daemon=True)
            for name, job in (("stream", self._serve), ("beacon", self._announce))
        ]
        if port and self.port != port:
            _log.warning("port %d is taken, so the stream uses %d", port, self.port)
        _log.info("streaming on %s", self.address)
        for thread in self._threads:
            thread.start()
        atexit.register(self.close)

    @property
    def address(self) -> str:
        """The HOST:PORT that a client connects to."""
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def connected(self) -> bool:
        """Whether a client is connected."""
        return self._channel is not None

    def request_screenshot(self) -> None:
        self._prompt(PromptKind.SCREENSHOT)

    def start_video(self, name: str) -> None:
        """Have the client record a video of that name, in a folder of its own choice."""
        if not 0 < len(name) < 256:
            raise InputError("a video's name has 1 to 255 characters")
        self._prompt(PromptKind.START_VIDEO, name)

    def stop_video(self) -> None:
        self._prompt(PromptKind.STOP_VIDEO)

    def set_camera(self, eye: Vec3, target: Vec3) -> None:
        if not all(map(math.isfinite, numbers := vec3(eye) + vec3(target))):
            raise InputError(f"a camera's eye and target must be finite, not {eye} and {target}")
        self._prompt(PromptKind.CAMERA, *numbers)

    def focus(self, name: str) -> None:
        """Have the client frame an object. An unknown name is ignored."""
        self._prompt(PromptKind.FOCUS, name)

    def _prompt(self, kind: PromptKind, *arguments: object) -> None:
        self._handoff.waiting_prompts.append(Prompt(kind, arguments))

    def sync(self, *, changed: bool) -> None:
        """Called by the session."""
        self._handoff.sync()

    def close(self) -> None:
        if self._closing.is_set():
            return
        self._closing.set()
        atexit.unregister(self.close)
        self._wake_sender.close()
        self._handoff.release()
        if channel := self._channel:
            channel.interrupt(socket.SHUT_RD)  # The reply and the termination are still sent.
        for thread in self._threads:
            thread.join()
        self._listener.close()
        self._wake_receiver.close()

    def _serve(self) -> None:
        """A second client waits in the listener's backlog, as the protocol specifies."""
        tags = itertools.count(wire.FIRST_TAG)
        while (
            self._wake_receiver
            not in select.select([self._listener, self._wake_receiver], [], [])[0]
        ):
            self._accept(tags)
        for _ in range(2 * _BACKLOG):  # Tell the waiting clients that the simulation ended.
            self._accept(tags)

    def _client_waiting(self) -> bool:
        return bool(select.select([self._listener], [], [], 0)[0])

    def _accept(self, tags: Iterator[int]) -> None:
        with contextlib.suppress(OSError):  # No client is waiting, or the client gave up.
            accepted, (host, port, *_) = self._listener.accept()
            with accepted:
                channel = FrameSocket(accepted, wire.MAX_SERVER_FRAME)
                connection = Connection(
                    channel, self._handoff, self._profile, tags, self._client_waiting
                )
                self._channel, self._connection = channel, connection
                self._serve_client(connection, f"{host}:{port}")
        self._channel = self._connection = None

    @property
    def _ending(self) -> bool:
        return self._closing.is_set() or self._handoff.session.run_state is RunState.QUITTING

    def _serve_client(self, connection: Connection, client: str) -> None:
        try:
            if not self._ending:
                connection.serve()
        except RoqsimError as error:
            if not (isinstance(error, ClosedError) or self._ending):
                _log.warning("dropped the client %s: %s", client, error)
        except Exception:  # Even after a bug here, the next client must be served.
            _log.exception("dropped the client %s", client)
        if self._ending:
            connection.send_termination()

    def _announce(self) -> None:
        with contextlib.closing(Announcer(self.host, self._profile)) as announcer:
            program = Path(sys.argv[0])
            beacon = Beacon(
                self.host,
                self.port,
                self._profile.version,
                socket.gethostname(),
                program.parent.name if program.stem == "__main__" else program.stem,
                "loopback" if announcer.local else "all",
            )
            while True:
                # Until its first reply, a client would read "occupied" as meaning another client.
                current = self._connection
                announcer.send(
                    beacon._replace(occupied=bool(current and not current.first_reply_pending))
                )
                if self._closing.wait(wire.BEACON_PERIOD):
                    return


def _listen(host: str, port: int) -> socket.socket:
    """Listen on `port`, or the first free one of the next SPARE_PORTS. Port 0 picks any free port."""
    if not 0 <= port < 2**16:
        raise InputError(f"a port is from 0 to 65535, not {port}")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    last = min(port + wire.SPARE_PORTS, 2**16 - 1)
    for candidate in range(port, last + 1):
        try:
            listener = socket.create_server(
                (host, candidate), family=family, backlog=_BACKLOG, dualstack_ipv6=host == "::"
            )
        except (OSError, ValueError, TypeError) as error:
            if getattr(error, "errno", None) != errno.EADDRINUSE:
                cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
                raise InputError(f"cannot serve on {host}:{candidate}: {cause}") from None
        else:
            listener.setblocking(False)
            return listener
    raise InputError(f"the ports from {port} to {last} are all taken")
