"""What a component offers to the outside, independent of any transport."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from roqsim.optics.imaging import Channel, Picture, View
from roqsim.physics.snapshot import Snapshot
from roqsim.physics.state import State


@dataclass(frozen=True, eq=False)
class Output:
    """A message computed from the state, only while somebody listens.

    With no `rate_hz` a late listener still gets the message, which never changes unless it is
    `revised`: such transforms are looked at again now and then.
    `needs_tf` makes the entity's transforms go out at every one of this output's stamps.
    A message that covers the time since the last one needs a `reader`, which makes a `read` for one
    listener at another rate.
    """

    name: str
    kind: type
    topic: str
    rate_hz: float | None
    read: Callable[[State], Any]
    needs_tf: bool = False
    revised: bool = False
    reader: Callable[[], Callable[[State], Any]] | None = None


@dataclass(frozen=True, eq=False)
class ImageOutput:
    """A message developed from a picture, on the renderer's thread.

    The image outputs of one component that are due together share one picture.
    """

    name: str
    kind: type
    topic: str
    rate_hz: float
    view: Callable[[], View]
    channels: Channel
    develop: Callable[[Snapshot, Picture], Any]
    needs_tf: bool = True


@dataclass(frozen=True, eq=False)
class Input:
    """A message that a component accepts. `write` raises InputError for a bad one.

    An input of `bool` is a switch, whose `write` may return an Answer.

    `stamped` is the form to listen for until a publisher shows which it uses.
    """

    name: str
    kind: type
    topic: str
    write: Callable[[State, Any], Any]
    stamped: bool = False


Endpoint = Output | ImageOutput | Input


@dataclass(frozen=True, eq=False)
class Port:
    """An endpoint in a running world. `topic` is relative to `namespace`, or starts with "/"."""

    endpoint: Endpoint
    component: str
    entity: str | None
    namespace: str
    topic: str

    @property
    def key(self) -> str:
        """The unique name, such as `robot.lidar/scan`."""
        return f"{self.component}/{self.endpoint.name}"

    def full_topic(self, outer_namespace: str = "") -> str:
        if self.topic.startswith("/"):
            return self.topic
        return "/" + "/".join(filter(None, (outer_namespace, self.namespace, self.topic)))
