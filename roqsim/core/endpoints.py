"""What a component offers to the outside, independent of any transport."""

import functools
import posixpath
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from roqsim.optics.imaging import Channel, Picture, View
from roqsim.physics.snapshot import Snapshot
from roqsim.physics.state import State


@dataclass(frozen=True, eq=False)
class Output:
    """A message that is computed from the state, and only while something listens.

    An output without `rate_hz` is latched: a late listener still gets its one message. If latched
    transforms are `revised`, the ROS node reads them now and then, and sends them again on a change.
    `needs_tf` makes the entity's transforms go out at every one of this output's stamps.
    If a message covers the time since the previous one, `reader` makes a separate `read` for each
    listener at another rate. `recorded` says whether a recording stores a user's output.
    """

    name: str
    kind: type
    topic: str
    rate_hz: float | None
    read: Callable[[State], Any]
    needs_tf: bool = False
    revised: bool = False
    reader: Callable[[], Callable[[State], Any]] | None = None
    recorded: bool = True


@dataclass(frozen=True, eq=False)
class ImageOutput:
    """A message that `convert` makes from a rendered picture, on the render thread.

    The image outputs of one component that are due together share one picture.
    """

    name: str
    kind: type
    topic: str
    rate_hz: float
    view: Callable[[], View]
    channels: Channel
    convert: Callable[[Snapshot, Picture], Any]
    needs_tf: bool = True


@dataclass(frozen=True, eq=False)
class Input:
    """A message that a component accepts. `write` raises InputError to refuse one.

    `stamped` chooses the ROS type to listen for, until a publisher shows which one it uses.
    """

    name: str
    kind: type
    topic: str
    write: Callable[[State, Any], Any]
    stamped: bool = False

    @functools.cached_property
    def accepts(self) -> type:
        """The class of its messages. A ROS service or action class holds that as an attribute."""
        return getattr(self.kind, "Request", getattr(self.kind, "Goal", self.kind))


@dataclass(frozen=True, eq=False)
class Service(Input):
    """An input that replies. `kind` is the class of the request, and `write` returns the reply."""


@dataclass(frozen=True, eq=False)
class Action(Input):
    """An input that takes time. `kind` is the class of the goal, and `write` returns a generator.

    The generator is resumed at `rate_hz` with the present state. It yields feedback, and then
    returns the result or raises AbortError. It is closed if the goal ends for any other reason.
    If that aborts the goal, `interrupted` makes its result from the reason.
    An `optional` action is left off ROS, with no error, if its ROS type is not installed.
    """

    rate_hz: float = 10.0
    interrupted: Callable[[str], object] = lambda _: None
    optional: bool = False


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

    @property
    def full_topic(self) -> str:
        return posixpath.join("/", self.namespace, self.topic)
