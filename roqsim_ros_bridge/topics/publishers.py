"""Publishers. Each reads the simulation only while it has a subscriber."""

import copy
import logging
from collections.abc import Callable, Mapping
from operator import itemgetter
from typing import Any, Protocol, cast

from rclpy.event_handler import PublisherEventCallbacks
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.serialization import serialize_message
from rosgraph_msgs.msg import Clock

from roqsim.core.endpoints import ImageOutput, Input, Output, Port
from roqsim.core.feeds import Cancel, Listener
from roqsim.core.simulation import Simulation
from roqsim.errors import InputError
from roqsim.messages import Transforms, cdr, ros_classes
from roqsim.messages.declaration import Rename, as_kind, message_type, ros_field_names, to_ros
from roqsim.physics.state import State
from roqsim.world.config.ros_settings import BridgeSettings

# Messages kept for a reliable subscriber that falls behind, as in a burst of steps.
_DEPTH = 100
_DEPTH_OF_LARGE = 5
_BATCH = 200

_log = logging.getLogger("roqsim")


def create_publisher(node: Any, ros_type: type, topic: str, qos: QoSProfile | int) -> Any:
    """Reliable, which every subscriber matches. With no event handlers the executor never touches
    it, so the stepping thread can make and destroy it."""
    events = PublisherEventCallbacks(use_default_callbacks=False)
    return node.create_publisher(ros_type, topic, qos, event_callbacks=events)


def _bytes_publisher(publisher: Any) -> Any:
    """What `publish` calls for bytes, without its guard against another thread's `destroy`."""
    return getattr(publisher.handle, "publish_raw", publisher.publish)


class MessageBatch:
    """Sends the stepping thread's messages in batches.

    Waking a subscriber's process costs more than a message does, and a batch wakes it once. A paced
    run flushes at every due step, so only a run at full speed ever holds a message back. Messages wait
    as bytes, because a component may change its message object afterwards.

    Outputs are computed in the order in which they got subscribers. A `sorted` batch takes every
    message and sends them by name, so that a tool which only listens cannot change their order.
    """

    def __init__(self, *, sorted: bool = False) -> None:
        self.sorted = sorted
        self._waiting: list[tuple[str, Callable[[bytes], None], bytes]] = []

    def post(self, name: str, send: Callable[[bytes], None], message: bytes) -> None:
        self._waiting.append((name, send, message))
        if len(self._waiting) >= _BATCH and not self.sorted:
            self.flush()

    def flush(self) -> None:
        waiting, self._waiting = self._waiting, []
        if self.sorted:
            waiting.sort(key=itemgetter(0))
        for _, send, message in waiting:
            send(message)


class Publication:
    """`subscribe` starts the flow of messages to the publisher, and returns what stops it."""

    def __init__(self, node: Any, publisher: Any, subscribe: Callable[[], Cancel] | None) -> None:
        self._node = node
        self._publisher = publisher
        self._subscribe = subscribe
        self._cancel: Cancel | None = None

    @property
    def topic(self) -> str:
        """After remapping. Empty while there is no publisher."""
        return str(self._publisher.topic_name) if self._publisher else ""

    @property
    def qos(self) -> Any:
        return self._publisher.qos_profile

    @property
    def subscribers(self) -> int:
        return int(self._publisher.get_subscription_count())

    @property
    def flowing(self) -> bool:
        return self._cancel is not None

    def poll(self) -> None:
        if self._subscribe and self.subscribers:
            self._cancel = self._cancel or self._subscribe()
        else:
            self._stop()

    def _stop(self) -> None:
        cancel, self._cancel = self._cancel, None
        if cancel:
            cancel()

    def close(self) -> None:
        self._stop()
        self._node.destroy_publisher(self._publisher)


class _Revised(Publication):
    """Static transforms, which are sent again if a teleport or a reset changes them."""

    def __init__(
        self, node: Any, publisher: Any, read: Callable[[], Transforms], send: Callable[[Any], None]
    ) -> None:
        super().__init__(node, publisher, None)
        self._read, self._send = read, send
        self._sent: object = None
        self.poll()

    def poll(self) -> None:
        message = self._read()
        if message.transforms != self._sent:
            self._sent = copy.deepcopy(message.transforms)
            self._send(message)


class Source(Protocol):
    """A simulation, or a mirror of one."""

    def subscribe(self, port: Port, listener: Listener, rates: Mapping[str, float]) -> Cancel: ...

    def read(self, port: Port, /) -> Any: ...


def open_publication(
    node: Any, batch: MessageBatch, simulation: Source, port: Port, settings: BridgeSettings
) -> Publication | None:
    """None for an output that the settings turn off. Raises InputError if it has no ROS type."""
    output = port.endpoint
    assert not isinstance(output, Input)
    if not settings.publishes(port):
        return None
    declared = message_type(output.kind)
    if not declared.ros_types:
        raise InputError(f"ROS has no message for {output.kind.__name__}")
    ros_type = ros_classes.load(declared.ros_types[0])
    if unknown := ros_field_names(output.kind) - ros_type.get_fields_and_field_types().keys():
        raise InputError(f"{declared.ros_types[0]} has no field {min(unknown)!r}")
    rename = settings.renaming(port.entity) if settings.frame_prefix else str
    encode = _encoder(output.kind, ros_type, rename)
    latched = output.rate_hz is None
    large = isinstance(output, ImageOutput) or declared.large
    qos = QoSProfile(depth=1 if latched else _DEPTH_OF_LARGE if large else _DEPTH)
    if latched:
        qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
    publisher = create_publisher(node, ros_type, settings.name(port), qos)
    publish_bytes, post = _bytes_publisher(publisher), batch.post
    # The clock sorts first, and then transforms, which the receivers of other messages look up.
    name = f"{output.kind is not Transforms:d}{port.key} {port.topic}"

    def send_now(message: Any) -> None:
        try:
            encoded = encode(message)
        except Exception as error:
            raise _unpublishable(port, message, error) from error
        publisher.publish(encoded)

    def send_in_batch(message: Any) -> None:
        try:
            encoded = encode(message)
        except Exception as error:
            raise _unpublishable(port, message, error) from error
        post(name, publish_bytes, encoded)

    def subscribe() -> Cancel:
        listener = send_now if latched or (large and not batch.sorted) else send_in_batch
        return simulation.subscribe(port, listener, settings.rates)

    if latched and isinstance(output, Output) and output.revised:
        return _Revised(node, publisher, lambda: simulation.read(port), send_now)
    if latched:
        subscribe()
    return Publication(node, publisher, None if latched else subscribe)


def _encoder(kind: type, ros_type: Any, rename: Rename) -> Callable[[Any], bytes]:
    if kind in cdr.ENCODERS:
        return cdr.ENCODERS[kind](rename)

    def encode(message: Any) -> bytes:
        message = as_kind(kind, message)
        if kind is not ros_type or rename is not str:
            message = ros_classes.build(ros_type, to_ros(message), rename)
        return cast(bytes, serialize_message(message))

    return encode


def _unpublishable(port: Port, message: object, error: Exception) -> InputError:
    """The fast encoders check nothing, so a plainer cause than their error is looked for here."""
    try:
        as_kind(port.endpoint.kind, message)
    except InputError as cause:
        error = cause
    return InputError(f"a message of {port.key} cannot be published: {error}")


class ClockPublication(Publication):
    """The one /clock publisher, which outlives every world."""

    def __init__(self, node: Any, batch: MessageBatch) -> None:
        super().__init__(node, None, None)
        self._batch = batch
        self._simulation: Simulation | None = None
        self._last_stamp = -1

    def follow(self, simulation: Simulation | None, rate_hz: float) -> None:
        self._stop()
        self._simulation, self._subscribe = None, None
        if simulation and rate_hz:
            self._publisher = self._publisher or create_publisher(
                self._node, Clock, "/clock", _DEPTH
            )
            self._publish = _bytes_publisher(self._publisher)
            self._simulation = simulation
            self._subscribe = lambda: simulation.every(rate_hz, self._publish_time, "clock")

    def catch_up(self, *, repeat: bool = False) -> None:
        """Publish the present time if it has not been, or anyway with `repeat`."""
        if self._simulation and (repeat or self._simulation.state.stamp != self._last_stamp):
            self._publish_time(self._simulation.state)

    def _publish_time(self, state: State) -> None:
        self._last_stamp = stamp = state.stamp
        self._batch.post("", self._publish, cdr.clock(stamp))
