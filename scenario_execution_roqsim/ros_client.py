"""The SimulatorClient for a simulator in another process. The scenario runner spins the node."""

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
from roqsim.messages import Answer, from_ros
from roqsim_ros_bridge.bridge import ENDPOINTS_SERVICE
from roqsim_ros_bridge.services import fields
from roqsim_ros_bridge.services.server import service_name
from roqsim_ros_bridge.topics import to_ros
from scenario_execution_roqsim.client import Request

# In wall seconds, because simulated time stops if the simulator has gone.
_TIMEOUT = 30.0
# Wall seconds to wait for a simulator in the node's own namespace, before trying other namespaces.
_OWN_NAMESPACE_WAIT = 2.0

_by_node: weakref.WeakKeyDictionary[Any, "RosClient"] = weakref.WeakKeyDictionary()


def client_for(node: Any) -> "RosClient":
    """A node's actions share one RosClient, so that each service is discovered only once."""
    if node not in _by_node:
        _by_node[node] = RosClient(weakref.proxy(node))
    return _by_node[node]


def _wait(condition: Callable[[], object], failure: str) -> Request[None]:
    deadline = time.monotonic() + _TIMEOUT
    while not condition():
        if time.monotonic() > deadline:
            raise StateError(f"{failure} within {_TIMEOUT:g} s; is the roqsim bridge running?")
        yield


def _is_above_or_below(namespace: str, own: str) -> bool:
    own = join(own, "")
    return namespace.startswith(own) or own.startswith(namespace)


class RosClient:
    def __init__(self, node: Any) -> None:
        self._node = node
        self._namespace = ""  # The simulator's namespace, if it is not the node's.
        self._has_connected = False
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

        A simulator in a sibling namespace belongs to another runner.
        """
        start = time.monotonic()
        while not (client := self._client(kind, join(self._namespace, name))).service_is_ready():
            waited = time.monotonic() - start
            searching = waited > _OWN_NAMESPACE_WAIT and not self._has_connected
            found = self._namespaces_serving(kind, name) if searching else []
            near = [each for each in found if _is_above_or_below(each, self._node.get_namespace())]
            if len(near) == 1:
                self._namespace = near[0]
                self._node.get_logger().info(f"using the simulator in {self._namespace}")
            elif waited > _TIMEOUT:
                hint = f"choose one of {', '.join(found)} with `--ros-args -r __ns:=NAMESPACE`"
                advice = hint if found else "is the roqsim bridge running?"
                service = self._node.resolve_service_name(join(self._namespace, name))
                raise StateError(f"{service} did not appear within {_TIMEOUT:g} s; {advice}")
            yield
        self._has_connected = True
        return client

    def _namespaces_serving(self, kind: Any, name: str) -> list[str]:
        """The namespaces that have this service, each ending in a slash."""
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

    def _call_standard(self, kind: Any, request: Any) -> Request[Any]:
        """Call a service of simulation_interfaces, and raise if its result is a failure."""
        response = yield from self._call(kind, service_name(kind.__name__), request)
        code = response.result.result
        if code == Result.RESULT_NOT_FOUND:
            raise NotFoundError("entity", request.entity)
        if code != Result.RESULT_OK:
            raise InputError(response.result.error_message)
        return response

    def entities(self) -> Request[list[str]]:
        response = yield from self._call_standard(srv.GetEntities, srv.GetEntities.Request())
        return list(response.entities)

    def endpoints(self) -> Request[list[str]]:
        response = yield from self._call(Trigger, ENDPOINTS_SERVICE, Trigger.Request())
        topics = json.loads(response.message)
        self._topics |= topics  # An action may still hold the endpoint of a deleted entity.
        return list(topics)

    def topic(self, endpoint: str) -> str:
        return self._topics[endpoint]

    def locate(self, name: str) -> Request[tuple[float, Pose]]:
        request = srv.GetEntityState.Request(entity=name)
        state = (yield from self._call_standard(srv.GetEntityState, request)).state
        return from_ros.seconds(state.header.stamp), from_ros.pose(state.pose)

    def bounds(self, name: str) -> Request[Box | None]:
        request = srv.GetEntityBounds.Request(entity=name)
        response = yield from self._call_standard(srv.GetEntityBounds, request)
        region = fields.region(response.bounds)
        return region if isinstance(region, Box) else None

    def teleport(self, name: str, pose: Pose) -> Request[None]:
        request = srv.SetEntityState.Request(entity=name)
        request.state.pose = to_ros.pose(pose)
        if hasattr(request, "set_pose"):
            request.set_pose = request.set_twist = True
        yield from self._call_standard(srv.SetEntityState, request)

    def spawn(self, request: commands.Spawn) -> Request[None]:
        message = srv.SpawnEntity.Request(name=request.name, entity_namespace=request.namespace)
        fields.resource(message, "entity_resource").uri = request.model
        message.initial_pose.pose = to_ros.pose(request.pose or Pose())
        message.initial_pose.header.frame_id = "world" if request.pose else ""
        yield from self._call_standard(srv.SpawnEntity, message)

    def delete(self, name: str) -> Request[None]:
        yield from self._call_standard(srv.DeleteEntity, srv.DeleteEntity.Request(entity=name))

    def switch(self, endpoint: str, on: bool) -> Request[Answer]:
        response = yield from self._call(SetBool, self._topics[endpoint], SetBool.Request(data=on))
        return Answer(response.success, response.message)

    def connect(self, endpoint: str) -> Request[None]:
        """Uses the type that the robot subscribes to now, so as not to displace another publisher."""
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
            self._node.create_subscription(String, topic, partial(self._keep_text, topic), 100)
        earlier = self._texts[topic]
        while (message := self._texts[topic]) is earlier:  # No timeout: the run may be paused.
            yield
        return str(message.data)

    def watch_text(self, endpoint: str, listener: Callable[[str], bool]) -> None:
        listeners = [listener]

        def notify(message: Any) -> None:
            listeners[:] = [each for each in listeners if not each(message.data)]

        self._node.create_subscription(String, self._topics[endpoint], notify, 100)

    def _keep_text(self, topic: str, message: Any) -> None:
        if message.data:
            self._texts[topic] = message
