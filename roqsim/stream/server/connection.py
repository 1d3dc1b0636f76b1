"""The server's side of one connection."""

import contextlib
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, wait
from dataclasses import replace
from typing import Any, Protocol

from roqsim.core import commands
from roqsim.stream.errors import NoReplyError, ProtocolError, StreamError
from roqsim.stream.protocol import profile as wire
from roqsim.stream.protocol import reply_codec, request_codec
from roqsim.stream.protocol.frame import Ask, Frame, Prompt, Status
from roqsim.stream.protocol.frame_socket import Link
from roqsim.stream.protocol.profile import WireProfile
from roqsim.stream.protocol.request_codec import SensorUpdate, Update
from roqsim.stream.requests import Drag
from roqsim.stream.server import to_commands
from roqsim.stream.server.frame_builder import Portraitist, Sitting

_SLACKEN = commands.DragWire(0.0)
# Wall seconds between looks for another client, while this one is silent.
_LOOK_PERIOD = 0.1


class Stage(commands.Commander, Protocol):
    """The simulation, as seen from the connection's thread."""

    def sitting(self) -> Sitting | None:
        """The present state, or None without a world."""

    def prompts(self) -> list[Prompt]:
        """What is to be asked of the client. A focus names its object, and has no tag yet."""


class Conversation:
    """`wanted` says whether another client waits for the seat.

    `greeting` holds from the client's first request until its first reply.
    """

    def __init__(
        self,
        link: Link,
        stage: Stage,
        profile: WireProfile,
        tags: Iterator[int],
        wanted: Callable[[], bool],
    ) -> None:
        self.greeting = self._answered = False
        self._wanted = wanted
        self._unfinished: deque[Future[Any]] = deque()
        self._progress = 0.0  # When the first of those became the first.
        self._link = link
        self._stage = stage
        self._profile = profile
        self._portraitist = Portraitist(tags)
        self._encoder = reply_codec.Encoder(profile)
        self._shown: Sitting | None = None
        self._features = 0
        self._images_due = False
        self._dragging = False

    def hold(self) -> None:
        """Answer frame after frame. It ends with the RoqsimError that says why."""
        try:
            while True:
                message = request_codec.decode(self._receive(), self._profile)
                self.greeting = not self._answered
                self._features = message.features
                if isinstance(message, SensorUpdate):
                    self._send(self._take_images(message))
                elif self._images_due:
                    raise ProtocolError("a sensor update was due")
                else:
                    self._send(self._answer(message))
        finally:
            for future in self._unfinished:
                future.cancel()
            if self._dragging:
                self._stage.submit(commands.Batch((_SLACKEN,)))

    def bid_farewell(self) -> None:
        """Have the client's next request find that the server is terminating."""
        with contextlib.suppress(StreamError):
            farewell = self._encoder.encode(Frame(self._features, Status.TERMINATING))
            self._link.send(farewell, wire.BUSY_PERIOD)
        self._link.discard_input()

    def _receive(self) -> bytes:
        """A client may be slow to ask again, as when it sets up OpenGL, while that harms nobody."""
        patience = wire.REPLY_TIMEOUT if self._images_due else wire.IDLE_TIMEOUT
        deadline = time.monotonic() + patience
        while self._answered and not self._dragging and not self._link.wait(_LOOK_PERIOD):
            if time.monotonic() > deadline and self._wanted():
                raise NoReplyError(f"it was silent for {patience:g} s, and another is waiting")
        return self._link.receive(patience)

    def _send(self, payload: bytes) -> None:
        if len(payload) + 4 > wire.MAX_SERVER_FRAME:
            limit = wire.MAX_SERVER_FRAME // 2**20
            raise ProtocolError(f"the scene takes {len(payload)} bytes; a frame holds {limit} MiB")
        self._link.send(payload, wire.REPLY_TIMEOUT)
        self.greeting, self._answered = False, True

    def _answer(self, update: Update) -> bytes:
        wanted = list(to_commands.as_commands(update.requests, self._portraitist.solids))
        dragging = any(isinstance(request, Drag) for request in update.requests)
        if self._dragging and not dragging:  # Alone, since a save shares its batch with nothing.
            self._submit(commands.Batch((_SLACKEN,)))
        if wanted:
            self._submit(commands.Batch(tuple(wanted), confined=True))
        self._dragging = dragging
        if not self._finish():
            return self._encoder.encode(Frame(update.features))  # A reply with no message.
        sitting = self._shown = self._stage.sitting()
        if sitting:
            frame = self._portraitist.frame(sitting, update.features, update.selected)
        else:
            frame = Frame(update.features, Status.HIBERNATING)
        if prompts := self._stage.prompts():
            frame = replace(frame, prompts=tuple(filter(None, map(self._tagged, prompts))))
        self._images_due = bool(sitting) and self._portraitist.images_due
        return self._encoder.encode(frame)

    def _tagged(self, prompt: Prompt) -> Prompt | None:
        if prompt.ask is not Ask.FOCUS:
            return prompt
        listed = self._portraitist.listed.items()
        return next((Prompt(Ask.FOCUS, (t,)) for t, n in listed if (n,) == prompt.arguments), None)

    def _take_images(self, update: SensorUpdate) -> bytes:
        if update.images and not self._shown:
            raise ProtocolError("images came before any scene")
        if self._shown:
            solids, snapshot = self._portraitist.solids, self._shown.snapshot
            for command in to_commands.as_pictures(update.images, solids, snapshot):
                # It fails only if the camera was deleted meanwhile, which is no fault.
                wait([self._stage.submit(command)], wire.BUSY_PERIOD)
        self._images_due = False
        return reply_codec.acknowledgement(update.features, self._profile)

    def _submit(self, command: commands.Command[Any]) -> None:
        if len(self._unfinished) >= wire.MAX_REQUESTS:
            raise StreamError("too many requests are waiting for the simulation")
        if not self._unfinished:
            self._progress = time.monotonic()
        self._unfinished.append(self._stage.submit(command))

    def _finish(self) -> bool:
        """Wait a while for the client's commands, and say whether all are done.

        Raises the error of one that failed. One that is next for too long is refused, and never runs.
        """
        deadline = time.monotonic() + wire.BUSY_PERIOD
        while self._unfinished:
            future = self._unfinished[0]
            try:
                future.result(max(deadline - time.monotonic(), 0.0))
            except TimeoutError:
                if time.monotonic() - self._progress < wire.REPLY_TIMEOUT or not future.cancel():
                    return False
            except CancelledError:
                raise StreamError("the simulation is not taking requests") from None
            else:
                self._unfinished.popleft()
                self._progress = time.monotonic()
        return True
