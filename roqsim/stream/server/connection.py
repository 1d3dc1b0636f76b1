"""The server's side of one connection."""

import contextlib
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, wait
from dataclasses import replace
from typing import Any

from roqsim.core import commands
from roqsim.stream.errors import NoReplyError, ProtocolError, StreamError
from roqsim.stream.protocol import profile as wire
from roqsim.stream.protocol import reply_codec, request_codec
from roqsim.stream.protocol.frame import Frame, Prompt, PromptKind, Status
from roqsim.stream.protocol.frame_socket import FrameSocket
from roqsim.stream.protocol.profile import WireProfile
from roqsim.stream.protocol.request_codec import SensorUpdate, Update
from roqsim.stream.requests import Drag
from roqsim.stream.server import to_commands
from roqsim.stream.server.frame_builder import FrameBuilder, FrameInput
from roqsim.stream.server.handoff import StateHandoff

_RELEASE_WIRE = commands.DragWire(0.0)
# Wall seconds between checks for a waiting client, while this client is silent.
_POLL_PERIOD = 0.1


class Connection:
    """Answers one client. `client_waiting` says whether another client wants to connect.

    `first_reply_pending` is true between the client's first request and the reply to it.
    """

    def __init__(
        self,
        channel: FrameSocket,
        handoff: StateHandoff,
        profile: WireProfile,
        tags: Iterator[int],
        client_waiting: Callable[[], bool],
    ) -> None:
        self.first_reply_pending = self._answered = False
        self._client_waiting = client_waiting
        self._unfinished: deque[Future[Any]] = deque()
        self._progress = 0.0  # When the oldest unfinished command reached the front.
        self._channel = channel
        self._handoff = handoff
        self._profile = profile
        self._frame_builder = FrameBuilder(tags)
        self._encoder = reply_codec.Encoder(profile)
        self._shown: FrameInput | None = None
        self._features = 0
        self._images_due = False
        self._dragging = False

    def serve(self) -> None:
        """Answer the client's frames until a RoqsimError says why the connection ended."""
        try:
            while True:
                message = request_codec.decode(self._receive(), self._profile)
                self.first_reply_pending = not self._answered
                self._features = message.features
                if isinstance(message, SensorUpdate):
                    self._send(self._take_images(message))
                elif self._images_due:
                    raise ProtocolError("the client sent requests while a sensor update was due")
                else:
                    self._send(self._answer(message))
        finally:
            for future in self._unfinished:
                future.cancel()
            if self._dragging:
                self._handoff.session.submit(commands.Batch((_RELEASE_WIRE,)))

    def send_termination(self) -> None:
        """Send the frame that tells the client, at its next request, that the simulation ended."""
        with contextlib.suppress(StreamError):
            last_frame = self._encoder.encode(Frame(self._features, Status.TERMINATING))
            self._channel.send(last_frame, wire.BUSY_PERIOD)
        self._channel.discard_input()

    def _receive(self) -> bytes:
        """A slow client, such as one that is setting up OpenGL, may stay while no other is waiting."""
        timeout = wire.REPLY_TIMEOUT if self._images_due else wire.IDLE_TIMEOUT
        deadline = time.monotonic() + timeout
        while self._answered and not self._dragging and not self._channel.wait(_POLL_PERIOD):
            if time.monotonic() > deadline and self._client_waiting():
                raise NoReplyError(f"it was silent for {timeout:g} s, and another is waiting")
        return self._channel.receive(timeout)

    def _send(self, payload: bytes) -> None:
        if len(payload) + 4 > wire.MAX_SERVER_FRAME:
            limit = wire.MAX_SERVER_FRAME // 2**20
            raise ProtocolError(f"the scene takes {len(payload)} bytes; a frame holds {limit} MiB")
        self._channel.send(payload, wire.REPLY_TIMEOUT)
        self.first_reply_pending, self._answered = False, True

    def _answer(self, update: Update) -> bytes:
        members = list(to_commands.as_commands(update.requests, self._frame_builder.solids))
        dragging = any(isinstance(request, Drag) for request in update.requests)
        if self._dragging and not dragging:  # A save needs a batch to itself, so this is separate.
            self._submit(commands.Batch((_RELEASE_WIRE,)))
        if members:
            self._submit(commands.Batch(tuple(members), confined=True))
        self._dragging = dragging
        if not self._finish():
            return self._encoder.encode(
                Frame(update.features)
            )  # A reply with no scene means "busy".
        frame_input = self._shown = self._handoff.frame_input()
        if frame_input:
            frame = self._frame_builder.frame(frame_input, update.features, update.selected)
        else:
            frame = Frame(update.features, Status.HIBERNATING)
        if prompts := self._handoff.prompts():
            frame = replace(frame, prompts=tuple(filter(None, map(self._tagged, prompts))))
        self._images_due = bool(frame_input) and self._frame_builder.images_due
        return self._encoder.encode(frame)

    def _tagged(self, prompt: Prompt) -> Prompt | None:
        if prompt.kind is not PromptKind.FOCUS:
            return prompt
        listed = self._frame_builder.listed.items()
        return next(
            (Prompt(PromptKind.FOCUS, (t,)) for t, n in listed if (n,) == prompt.arguments), None
        )

    def _take_images(self, update: SensorUpdate) -> bytes:
        if update.images and not self._shown:
            raise ProtocolError("images came before any scene")
        if self._shown:
            solids, snapshot = self._frame_builder.solids, self._shown.snapshot
            for command in to_commands.as_pictures(update.images, solids, snapshot):
                # The command fails only if the camera was just deleted, which is harmless.
                wait([self._handoff.session.submit(command)], wire.BUSY_PERIOD)
        self._images_due = False
        return reply_codec.acknowledgement(update.features, self._profile)

    def _submit(self, command: commands.Command[Any]) -> None:
        if len(self._unfinished) >= wire.MAX_REQUESTS:
            raise StreamError("too many requests are waiting for the simulation")
        if not self._unfinished:
            self._progress = time.monotonic()
        self._unfinished.append(self._handoff.session.submit(command))

    def _finish(self) -> bool:
        """Wait up to BUSY_PERIOD for the client's commands, and return whether all are done.

        Raises the error of a command that failed. A command that has not started after REPLY_TIMEOUT
        at the front of the queue is cancelled.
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
