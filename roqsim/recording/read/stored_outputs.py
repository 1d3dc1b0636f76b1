"""The outputs of users' components, from the messages that a recording stored."""

import bisect
import functools
import json
import math
import operator
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from roqsim.core.component import Component, ProducerConfig
from roqsim.core.component_info import ComponentInfo
from roqsim.core.endpoints import Output
from roqsim.core.scope import Scope
from roqsim.errors import InputError
from roqsim.geometry import Pose
from roqsim.messages.declaration import StoredMessage, declare
from roqsim.physics.state import Frame, State
from roqsim.recording.format import message_codec
from roqsim.recording.format.documents import OutputDocument, StoredComponentDocument
from roqsim.recording.format.store import MESSAGES, Store

# Gives the parsed JSON of a port's message at a step. Raises NotStoredError.
Lookup = Callable[[str, int], Any]

DAMAGE = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError)


class NotStoredError(InputError):
    """The recording has no message of an output at a step."""


class Line(NamedTuple):
    """`time` is that of the first sample at or after the message."""

    time: float
    step: int
    message: Any


class MessageLog:
    """The stored messages of one episode."""

    def __init__(self, store: Store, episode: int) -> None:
        self._store, self._episode = store, episode
        self._lines = functools.lru_cache(4)(self._read)

    @functools.cached_property
    def _members(self) -> list[tuple[int, int, str]]:
        """The first step, the number and the name of each."""
        names = filter(None, map(MESSAGES.fullmatch, self._store.names()))
        return sorted((int(m[3]), int(m[2]), m[0]) for m in names if int(m[1]) == self._episode)

    def lookup(self, sample_step: int, sample_time: float, key: str, step: int) -> Any:
        """At a sample's own step, the newest message by then. After it, the one of that very step."""
        time = sample_time if step == sample_step else math.inf
        for index in reversed(range(bisect.bisect_right(self._members, (step, math.inf)))):
            lines = self._lines(self._members[index][2]).get(key, [])
            end = bisect.bisect_right(lines, step, key=operator.attrgetter("step"))
            if line := next(
                (lines[n] for n in reversed(range(end)) if lines[n].time <= time), None
            ):
                if step in (sample_step, line.step):
                    return line.message
                break
        raise NotStoredError(f"{key} has no message at step {step}")

    def starting_with(self, prefix: str) -> dict[str, list[Line]]:
        """All lines of the keys that have a prefix, in order."""
        found: dict[str, list[Line]] = defaultdict(list)
        for *_, name in self._members:
            for key, lines in self._lines(name).items():
                if isinstance(key, str) and key.startswith(prefix):
                    found[key] += lines
        return dict(found)

    def _read(self, name: str) -> dict[str, list[Line]]:
        lines = defaultdict(list)
        try:
            for time, step, key, message in map(json.loads, self._store.read(name).splitlines()):
                lines[key].append(Line(float(time), int(step), message))
        except DAMAGE as error:
            raise self._store.damaged(f"{name}: {error}") from None
        return lines


class StoredComponent(Component[ProducerConfig]):
    """Takes the place of a user's component, and gives the messages that it gave."""

    def __init__(
        self, document: StoredComponentDocument, address: str, store: Store, lookup: Lookup
    ) -> None:
        topics = {output.name: output.topic for output in document.outputs}
        config = ProducerConfig.model_construct(namespace=document.namespace, topics=topics)
        super().__init__(config, address.rpartition(".")[2])
        self.document, self._address, self._store, self._lookup = document, address, store, lookup

    def bind(self, scope: Scope) -> None:
        if (mount := self.document.mount) and not 0 <= mount[0] < scope.model.nbody:
            raise self._store.damaged(f"{self._address} is mounted on a body that does not exist")

    def describe(self) -> ComponentInfo:
        stored = self.document
        mount = stored.mount and Frame(stored.mount[0], Pose(*stored.mount[1:]))
        return ComponentInfo(stored.kind, mount, facts=stored.facts)

    def endpoints(self) -> Iterator[Output]:
        for stored in self.document.outputs:
            kind = message_codec.KNOWN.get(stored.kind) or _class(
                stored.kind, stored.ros_type, stored.has_hits
            )
            read = functools.partial(self._read, stored)
            yield Output(stored.name, kind, stored.topic, stored.rate_hz, read, stored.needs_tf)

    def _read(self, output: OutputDocument, state: State) -> Any:
        key = f"{self._address}/{output.name}"
        stored = self._lookup(key, state.step) if output.rate_hz else None
        try:
            return message_codec.decode(stored if output.rate_hz else json.loads(output.latched))
        except InputError as error:
            raise NotStoredError(f"{key} was not recorded: {error}") from error
        except DAMAGE as error:
            raise self._store.damaged(f"a message of {key}: {error}") from None


@functools.cache
def _class(name: str, ros_type: str, has_hits: bool) -> type:
    """A class with the name and the ROS type of a user's own."""
    kind = type(name.rpartition(":")[2], (StoredMessage,), {"hits": None} if has_hits else {})
    return declare(*filter(None, [ros_type]))(kind)
