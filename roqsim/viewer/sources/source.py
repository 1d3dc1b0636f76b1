"""The base class of the viewer's sources. A plain Source means that nothing is open."""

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
    CONTROLS = enum.auto()  # The user sets the actuators.


class Packet(NamedTuple):
    """One update: when it arrived, its bytes, and the seconds since it was asked for."""

    arrival: float
    size: int
    round_trip: float


class Source:
    """Gives scenes and takes commands, on the viewer's thread. No method blocks.

    `problems` collects messages for the user, and `prompts` those of a server. `ended` asks the
    viewer to close. `take` is the file of the take being recorded, and `take_seconds` its simulated
    length. Set `camera` while somebody is watching, so that the run's recording stores it.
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
        """The newest scene, or None if there is no new one. Raises RoqsimError."""
        return None

    def submit(self, command: Command[Result]) -> "Future[Result]":
        future: Future[Any] = Future()
        future.set_exception(StateError("no simulation is open"))
        return future

    def hold(self) -> None:
        """Called while nobody is watching, so that a replay does not advance."""

    def close(self) -> None:
        pass

    def recent(self, seconds: float) -> list[Packet]:
        oldest = time.monotonic() - seconds
        return [packet for packet in self.packets.copy() if packet.arrival >= oldest]
