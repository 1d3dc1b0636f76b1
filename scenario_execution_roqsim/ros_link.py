"""The way to a simulation in another process. The runner spins the node."""

import json
import time
import weakref
from collections.abc import Callable
from functools import partial
from posixpath import join
from typing import Any

from geometry_msgs.msg import Twist as RosTwist
from geometry_msgs.msg import TwistStamped
from simulation_interfaces import srv
from simulation_interfaces.msg import Result
from std_msgs.msg import String
from std_srvs.srv import SetBool, Trigger

from roqsim.core import commands
from roqsim.core.catalog import Box
from roqsim.errors import InputError, NotFoundError, StateError
from roqsim.geometry import Pose, Twist
from roqsim.messages import Answer
from roqsim_ros_bridge.bridge import ENDPOINTS_SERVICE
from roqsim_ros_bridge.services import fields
from roqsim_ros_bridge.topics import from_ros, to_ros
from scenario_execution_roqsim.link import Request

# Wall seconds, since a simulator that is gone has no time of its own.
_PATIENCE = 30.0
# Wall seconds that the simulator in the node's own namespace gets, before another may serve.
_DISCOVERY = 2.0

_links: weakref.WeakKeyDictionary[Any, "RosLink"] = weakref.WeakKeyDictionary()


def link_for(node: Any) -> "RosLink":
    """One for each node, so that its actions share clients that are already matched."""
    if node not in _links:
        _links[node] = RosLink(weakref.proxy(node))
    return _links[node]


def _wait(condition: Callable[[], object], what: str) -> Request[None]:
    deadline = time.monotonic() + _PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise StateError(f"{what} within {_PATIENCE:g} s; is the roqsim bridge running?")
        yield


def _in_line(home: str, namespace: str) -> bool:
    own = join(namespace, "")
    return home.startswith(own) or own.startswith(home)


class RosLink:
    def __init__(self, node: Any) -> None:
        self._node = node
        self._home = ""  # The simulator's namespace, if it is not the node's.
        self._met = False
        self._clients: dict[str, Any] = {}
        self._topics: dict[str, str] = {}
        self._publishers: dict[str, Any] = {}
        self._texts: dict[str, Any] = {}  # By topic, the last message that was not empty.

    def _client(self, kind: Any, name: str) -> Any:
        if name not in self._clients:
            self._clients[name] = self._node.create_client(kind, name)
        return self._clients[name]

    def _connected(self, kind: Any, name: str) -> Request[Any]:
        """A client of the simulator in the node's namespace, or else of the only one above or below.

        A simulator beside it belongs to another runner.
        """
        start = time.monotonic()
        while not (client := self._client(kind, join(self._home, name))).service_is_ready():
            waited = time.monotonic() - start
            homes = self._homes(kind, name) if waited > _DISCOVERY and not self._met else []
            near = [home for home in homes if _in_line(home, self._node.get_namespace())]
            if len(near) == 1:
                self._home = near[0]
                self._node.get_logger().info(f"using the simulator in {self._home}")
            elif waited > _PATIENCE:
                hint = f"choose one of {', '.join(homes)} with `--ros-args -r __ns:=NAMESPACE`"
                raise StateError(
                    f"{self._node.resolve_service_name(join(self._home, name))} did not appear within "
                    f"{_PATIENCE:g} s; {hint if homes else 'is the roqsim bridge running?'}"
                )
            yield
        self._met = True
        return client

    def _homes(self, kind: Any, name: str) -> list[str]:
        """The namespaces in which it is served, each with a last slash."""
        listed = (full for full, _ in self._node.get_service_names_and_types())
        return sorted(
            full.removesuffix(name)
            for full in listed
            if full.endswith(f"/{name}") and self._client(kind, full).service_is_ready()
        )

    def _call(self, kind: Any, name: str, request: Any) -> Request[Any]:
        client = yield from self._connected(kind, name)
        future = client.call_async(request)
        yield from _wait(future.done, f"{name} did not answer")
        return future.result()

    def _standard(self, kind: Any, name: str, request: Any) -> Request[Any]:
        response = yield from self._call(kind, name, request)
        code = response.result.result
        if code == Result.RESULT_NOT_FOUND:
            raise NotFoundError("entity", request.entity)
        if code != Result.RESULT_OK:
            raise InputError(response.result.error_message)
        return response

    def entities(self) -> Request[list[str]]:
        response = yield from self._standard(
            srv.GetEntities, "get_entities", srv.GetEntities.Request()
        )
        return list(response.entities)

    def endpoints(self) -> Request[list[str]]:
        response = yield from self._call(Trigger, ENDPOINTS_SERVICE, Trigger.Request())
        topics = json.loads(response.message)
        self._topics |= topics  # An action may still hold the endpoint of a deleted entity.
        return list(topics)

    def locate(self, name: str) -> Request[tuple[float, Pose]]:
        request = srv.GetEntityState.Request(entity=name)
        state = (yield from self._standard(srv.GetEntityState, "get_entity_state", request)).state
        return from_ros.seconds(state.header.stamp), from_ros.pose(state.pose)

    def bounds(self, name: str) -> Request[Box | None]:
        request = srv.GetEntityBounds.Request(entity=name)
        response = yield from self._standard(srv.GetEntityBounds, "get_entity_bounds", request)
        region = fields.region(response.bounds)
        return region if isinstance(region, Box) else None

    def teleport(self, name: str, pose: Pose) -> Request[None]:
        request = srv.SetEntityState.Request(entity=name)
        request.state.pose = to_ros.pose(pose)
        if hasattr(request, "set_pose"):
            request.set_pose = request.set_twist = True
        yield from self._standard(srv.SetEntityState, "set_entity_state", request)

    def spawn(self, request: commands.Spawn) -> Request[None]:
        message = srv.SpawnEntity.Request(name=request.name, entity_namespace=request.namespace)
        fields.resource(message, "entity_resource").uri = request.model
        message.initial_pose.pose = to_ros.pose(request.pose or Pose())
        message.initial_pose.header.frame_id = "world" if request.pose else ""
        yield from self._standard(srv.SpawnEntity, "spawn_entity", message)

    def delete(self, name: str) -> Request[None]:
        yield from self._standard(
            srv.DeleteEntity, "delete_entity", srv.DeleteEntity.Request(entity=name)
        )

    def switch(self, endpoint: str, on: bool) -> Request[Answer]:
        response = yield from self._call(SetBool, self._topics[endpoint], SetBool.Request(data=on))
        return Answer(response.success, response.message)

    def connect(self, endpoint: str) -> Request[None]:
        """Publishes the type that the robot takes now, so as not to fight a stack for the topic."""
        topic, node = self._topics[endpoint], self._node
        if topic not in self._publishers:
            yield from _wait(
                lambda: node.count_subscribers(topic), f"nothing subscribed to {topic}"
            )
            stamped = node.get_subscriptions_info_by_topic(topic)[0].topic_type.endswith("Stamped")
            self._publishers[topic] = node.create_publisher(
                TwistStamped if stamped else RosTwist, topic, 1
            )
        yield from _wait(self._publishers[topic].get_subscription_count, f"{topic} did not connect")

    def drive(self, endpoint: str, twist: Twist) -> None:
        publisher = self._publishers[self._topics[endpoint]]
        plain = RosTwist(linear=to_ros.vector(twist.linear), angular=to_ros.vector(twist.angular))
        publisher.publish(
            TwistStamped(twist=plain) if publisher.msg_type is TwistStamped else plain
        )

    def await_text(self, endpoint: str) -> Request[str]:
        topic = self._topics[endpoint]
        if topic not in self._texts:
            self._texts[topic] = None
            self._node.create_subscription(String, topic, partial(self._hear, topic), 100)
        earlier = self._texts[topic]
        while (message := self._texts[topic]) is earlier:  # No deadline: it may be paused.
            yield
        return str(message.data)

    def watch_text(self, endpoint: str, listener: Callable[[str], bool]) -> None:
        listeners = [listener]

        def hear(message: Any) -> None:
            listeners[:] = [each for each in listeners if not each(message.data)]

        self._node.create_subscription(String, self._topics[endpoint], hear, 100)

    def _hear(self, topic: str, message: Any) -> None:
        if message.data:
            self._texts[topic] = message
