"""Why a run is not repeatable, in words."""

import logging

from roqsim_ros_bridge.virtual_time.library import SECOND

# By the value of `Problem` in shared.h.
PROBLEMS = (
    "{who} received a message on {subject} from outside the stack",
    "{who} got a QoS event that came from outside the stack or from real time",
    "{who} was woken by a thread of the middleware",
    "{who} used {subject}, whose other end is on real time",
    "a message on {subject} did not reach {who}",
    "{who} subscribed to {subject}, whose kept messages arrive in no fixed order",
    "{who} set a deadline, lifespan or lease on {subject}, which DDS measures in real time",
    "{who} filters {subject} by content, so its messages cannot be counted",
    "{who} did not discover all other nodes of the stack",
    "{who} uses {subject}, and only rmw_fastrtps_cpp has been tested on virtual time",
    "{who} set a real-time timer with {subject}",
    "{who} got a signal from outside the stack",
)
# Every node publishes on it and every C++ node subscribes, so any tool would be reported.
HARMLESS_TOPIC = "/parameter_events"

_MOST = 20

_log = logging.getLogger("roqsim")


class Findings:
    """Any thread may add one. Each is logged once, with the virtual time of its first occurrence."""

    def __init__(self) -> None:
        self.sentences: list[str] = []
        self.faults: list[str] = []  # Those of its processes that failed.
        self._seen: set[str] = set()
        self._warned: set[str] = set()

    def add(self, text: str, time: int) -> None:
        if text not in self._seen and len(self._seen) < _MOST:
            self._seen.add(text)
            self.sentences.append(f"at {time / SECOND:g} s, {text}")
            _log.warning("this run is not repeatable: %s", self.sentences[-1])

    def warn(self, text: str, time: int) -> None:
        """Log a fault of the stack that leaves the run repeatable."""
        if text not in self._warned:
            self._warned.add(text)
            _log.warning("at %g s, %s", time / SECOND, text)
