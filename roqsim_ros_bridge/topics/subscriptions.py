"""Subscriptions, each of which writes to one input."""

import logging
import math
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Protocol

from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.qos import QoSProfile, ReliabilityPolicy

from roqsim.core.commands import Commander, Write
from roqsim.core.endpoints import Action, Input, Port, Service
from roqsim.errors import InputError
from roqsim.errors.refusals import TooLateError
from roqsim.messages import Twist, from_ros, ros_classes
from roqsim.messages.declaration import message_type
from roqsim_ros_bridge.context.host import Host
from roqsim_ros_bridge.topics.servers import GoalServer, ServiceServer

# Wall seconds between warnings about one topic's messages.
_WARNING_PERIOD = 5.0
# Messages that can wait on one topic before DDS drops the oldest.
_DEPTH = 1000

_log = logging.getLogger("roqsim")


class Receiver(Protocol):
    def poll(self) -> None:
        """Adapt to the ROS graph."""

    def close(self) -> None: ...


def open_receiver(host: Host, commander: Commander, port: Port, name: str) -> Receiver | None:
    """Raises InputError if the port's kind of message has no ROS type."""
    endpoint = port.endpoint
    assert isinstance(endpoint, Input)
    if isinstance(endpoint, Service):
        return ServiceServer(host, commander, port, name)
    if isinstance(endpoint, Action):
        try:
            for ros_type in message_type(endpoint.kind).ros_types if endpoint.optional else ():
                ros_classes.load(ros_type)
        except InputError as error:
            _log.info("there is no action %s, because %s", name, error)
            return None
        return GoalServer(host, commander, port, name)
    declared = message_type(endpoint.kind)
    if not declared.from_ros:
        raise InputError(f"no ROS message can be converted to {endpoint.kind.__name__}")
    types = declared.ros_types[:: -1 if endpoint.stamped else 1]
    # A velocity replaces those before it, so only the newest needs to wait.
    depth = 1 if endpoint.kind is Twist else _DEPTH
    return Subscription(host, commander, port.key, name, types, declared.from_ros, depth)


class Subscription:
    """Follows the type and the reliability that the topic's publishers use.

    A node cannot hold one topic under two types, so a change replaces the subscription. It is
    reliable while it can be, since best effort loses a lone first message.

    `publishers` counts those of the type that it takes. `last_stamp` is the latest message's, in seconds.
    """

    def __init__(
        self,
        host: Host,
        commander: Commander,
        key: str,
        topic: str,
        types: tuple[str, ...],
        convert: Callable[[Any], object],
        depth: int,
    ) -> None:
        self._host = host
        self._commander = commander
        self._key = key
        self._convert = convert
        self._types = {name: ros_classes.load(name) for name in types}
        self._form = types[0], ReliabilityPolicy.RELIABLE
        self._depth = depth
        self._published: set[str] = set()
        self._last_warning = -math.inf
        self.publishers = 0
        self.last_stamp = 0.0
        self._requested_topic = topic
        self.topic = host.node.resolve_topic_name(topic)  # After remapping.
        self._subscription: Any = None
        host.soon(self._subscribe)  # Once a predecessor, perhaps of the other type, has gone.

    def _subscribe(self) -> None:
        name, reliability = self._form
        self._subscription = self._host.node.create_subscription(
            self._types[name],
            self._requested_topic,
            self._receive,
            QoSProfile(depth=self._depth, reliability=reliability),
            event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
        )

    def _resubscribe(self) -> None:
        if self._subscription:
            self._host.node.destroy_subscription(self._subscription)
            self._subscribe()

    def close(self) -> None:
        self._host.soon(self._unsubscribe)

    def _unsubscribe(self) -> None:
        self._host.node.destroy_subscription(self._subscription)
        self._subscription = None

    def poll(self) -> None:
        node = self._host.node
        if not node.count_publishers(self.topic):
            self._published, self.publishers, self.last_stamp = set(), 0, 0.0
            return
        publishers = node.get_publishers_info_by_topic(self.topic)
        published = {publisher.topic_type for publisher in publishers}
        name = self._form[0]
        if name not in published:
            name = next((other for other in self._types if other in published), name)
        policies = {p.qos_profile.reliability for p in publishers if p.topic_type == name}
        lossy = ReliabilityPolicy.BEST_EFFORT in policies
        form = name, ReliabilityPolicy.BEST_EFFORT if lossy else ReliabilityPolicy.RELIABLE
        if name != self._form[0]:
            _log.info("%s now takes %s, which is what is published", self.topic, name)
        if form != self._form and policies:
            self._form = form
            self._host.soon(self._resubscribe)
        if published != self._published and (ignored := published - {name}):
            _log.warning(
                "%s is published as %s, which is ignored while the robot takes %s. Publish one type "
                "only, of %s (in Nav2, enable_stamped_cmd_vel chooses).",
                *(self.topic, ", ".join(sorted(ignored)), name, " or ".join(self._types)),
            )
        self._published = published
        self.publishers = sum(publisher.topic_type == name for publisher in publishers)

    def _receive(self, message: Any) -> None:
        if header := getattr(message, "header", None):
            self.last_stamp = from_ros.seconds(header.stamp)
        self._commander.submit(Write(self._key, self._convert(message))).add_done_callback(
            self._check
        )

    def _check(self, written: Future[Any]) -> None:
        error = written.exception()
        if isinstance(error, TooLateError):  # A controller cannot know which command is its last.
            return
        if error and time.monotonic() - self._last_warning > _WARNING_PERIOD:
            self._last_warning = time.monotonic()
            _log.warning("dropped a message on %s: %s", self.topic, error)
