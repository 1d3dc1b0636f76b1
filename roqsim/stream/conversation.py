"""The server's side of one connection."""

import contextlib
from collections.abc import Iterator
from concurrent.futures import CancelledError
from dataclasses import replace
from typing import Any, Protocol

from roqsim.core import commands
from roqsim.errors import NotFoundError
from roqsim.stream import profile as wire
from roqsim.stream import reply_codec, request_codec, translate
from roqsim.stream.errors import ProtocolError, StreamError
from roqsim.stream.frame import Ask, Frame, Prompt, Status
from roqsim.stream.link import Link
from roqsim.stream.portrait import Portraitist, Sitting
from roqsim.stream.profile import WireProfile
from roqsim.stream.request_codec import SensorUpdate, Update
from roqsim.stream.requests import Drag

_SLACKEN = commands.DragWire(0.0)


class Stage(commands.Commander, Protocol):
    """The simulation, as seen from the connection's thread."""

    def sitting(self) -> Sitting | None:
        """The present state, or None without a world."""

    def prompts(self) -> list[Prompt]:
        """What is to be asked of the client. A focus names its object, and has no tag yet."""


class Conversation:
    def __init__(self, link: Link, stage: Stage, profile: WireProfile, tags: Iterator[int]) -> None:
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
                patience = wire.REPLY_TIMEOUT if self._images_due else wire.IDLE_TIMEOUT
                message = request_codec.decode(self._link.receive(patience), self._profile)
                self._features = message.features
                if isinstance(message, SensorUpdate):
                    self._send(self._take_images(message))
                elif self._images_due:
                    raise ProtocolError("a sensor update was due")
                else:
                    self._send(self._answer(message))
        finally:
            if self._dragging:
                self._stage.submit(commands.Batch((_SLACKEN,)))

    def bid_farewell(self) -> None:
        """Have the client's next request find that the server is terminating."""
        with contextlib.suppress(StreamError):
            farewell = self._encoder.encode(Frame(self._features, Status.TERMINATING))
            self._link.send(farewell, 0.1)

    def _send(self, payload: bytes) -> None:
        if len(payload) + 4 > wire.MAX_SERVER_FRAME:
            limit = wire.MAX_SERVER_FRAME // 2**20
            raise ProtocolError(f"the scene takes {len(payload)} bytes; a frame holds {limit} MiB")
        self._link.send(payload, wire.REPLY_TIMEOUT)

    def _answer(self, update: Update) -> bytes:
        wanted = list(translate.as_commands(update.requests, self._portraitist.solids))
        dragging = any(isinstance(request, Drag) for request in update.requests)
        if self._dragging and not dragging:  # Alone, since a save shares its batch with nothing.
            self._run(commands.Batch((_SLACKEN,)))
        self._dragging |= dragging
        if wanted:
            self._run(commands.Batch(tuple(wanted), confined=True))
        self._dragging = dragging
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
            for command in translate.as_pictures(update.images, solids, snapshot):
                with contextlib.suppress(NotFoundError):  # It was deleted meanwhile.
                    self._run(command)
        self._images_due = False
        return reply_codec.acknowledgement(update.features, self._profile)

    def _run(self, command: commands.Command[Any]) -> None:
        """A command that has not begun when the client gives up waiting never runs."""
        future = self._stage.submit(command)
        try:
            try:
                future.result(wire.REPLY_TIMEOUT)
            except TimeoutError:
                future.cancel()
                future.result()
        except CancelledError:
            raise StreamError("the simulation is not taking requests") from None
