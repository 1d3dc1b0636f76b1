"""Deciding that a controller has connected, for the start of a lock-step run."""

import time
from collections.abc import Mapping, Sequence

from roqsim.core.endpoints import Port
from roqsim_ros_bridge.topics.publishers import Publication
from roqsim_ros_bridge.topics.subscriptions import Receiver, Subscription

# Wall seconds for which the counts must not change. DDS matches each topic and direction separately.
_SETTLING = 0.5


class Handshake:
    """True once every input has a publisher, some output has a subscriber, and the counts settle."""

    def __init__(
        self, clock: Publication, topics: Mapping[Port, Publication | Receiver | None]
    ) -> None:
        self._clock = clock
        self._topics = topics
        self._seen: list[int] = []
        self._since = 0.0

    def __call__(self, inputs: Sequence[Port]) -> bool:
        listeners = [self._topics.get(port) for port in inputs]
        publications = [
            self._clock,
            *(t for t in self._topics.values() if isinstance(t, Publication)),
        ]
        publishers = [
            receiver.publishers for receiver in listeners if isinstance(receiver, Subscription)
        ]
        subscribers = [
            publication.subscribers if publication.flowing else 0 for publication in publications
        ]
        now = time.monotonic()
        if publishers + subscribers != self._seen or not (all(publishers) and any(subscribers)):
            self._seen, self._since = publishers + subscribers, now
        if now - self._since < _SETTLING:
            return False
        self._seen = []
        return True
