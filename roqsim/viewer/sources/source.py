"""Where sights come from and commands go. This class itself stands for having nothing open."""

import enum
import time
from collections import deque
from concurrent.futures import Future
from typing import Any, NamedTuple

from roqsim.core.commands import Command, Result
from roqsim.errors import StateError
from roqsim.render.views import Orbit
from roqsim.stream.protocol.frame import Prompt
from roqsim.viewer.scene.objects import Item, SceneView
from roqsim.viewer.sources.timeline import Timeline

_PACKETS = 600


class Ability(enum.Flag):
    NONE = 0
    RUN = enum.auto()  # Pause, resume and step.
    PUSH = enum.auto()  # Forces and the wire.
    PLACE = enum.auto()  # Poses and coordinates.
    EDIT = enum.auto()  # Add, delete and export.
    SESSION = enum.auto()  # Reset, drive and record a take.
    CONTROLS = enum.auto()  # The actuators are the user's.


class Packet(NamedTuple):
    """One update: when it arrived, its bytes, and the seconds since it was asked for."""

    arrival: float
    size: int
    round_trip: float


class Source:
    """Used from the viewer's thread; none of its methods waits.

    `problems` gathers what the user should be told. `ended` asks the viewer to close.
    `take` is the file that a take is being recorded to, and `take_seconds` its simulated length.
    `prompts` are what a server asks for.
    Set `camera` while somebody watches, and a run's recording keeps it.
    """

    def __init__(self, name: str = "") -> None:
        self.name = name
        self.status = "nothing is open"
        self.healthy = False
        self.abilities = Ability.NONE
        self.paused = False
        self.ended = False
        self.take, self.take_seconds = "", 0.0
        self.camera: Orbit | None = None
        self.timeline: Timeline | None = None
        self.problems: deque[str] = deque(maxlen=20)
        self.prompts: deque[Prompt] = deque()
        self.packets: deque[Packet] = deque(maxlen=_PACKETS)

    def poll(self, rate_hz: float, selected: Item | None) -> SceneView | None:
        """The newest sight, if there is one since the last call. Raises RoqsimError."""
        return None

    def submit(self, command: Command[Result]) -> "Future[Result]":
        future: Future[Any] = Future()
        future.set_exception(StateError("there is no simulation to ask"))
        return future

    def hold(self) -> None:
        """Nobody is watching until the next poll."""

    def close(self) -> None:
        pass

    def recent(self, seconds: float) -> list[Packet]:
        oldest = time.monotonic() - seconds
        return [packet for packet in self.packets.copy() if packet.arrival >= oldest]
