"""Keeping each robot's costmaps, plan and estimated pose in the recording, while Nav2 publishes them."""

import functools
import logging
import posixpath
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from roqsim.core.scene import Scene
from roqsim.errors import InputError
from roqsim.messages import ros_classes
from roqsim.recording.format.navigation import Published, Topic
from roqsim.recording.write.recorder import Recorder
from roqsim.session.session import Session
from roqsim_ros_bridge.context.host import Host
from roqsim_ros_bridge.topics import navigation_messages
from roqsim_ros_bridge.topics.navigation_messages import Costmap

_DEPTH = 20
_COSTMAPS: tuple[Topic, ...] = ("global", "local")

_log = logging.getLogger("roqsim")


@dataclass
class _Source:
    """One topic. It has no subscription until it has a publisher, so it is on ROS only with Nav2."""

    robot: str
    topic: Topic
    name: str
    ros_type: str
    parse: Callable[[bytes], Published | None]
    found: bool = False
    warned: bool = False
    subscription: Any = None


class NavigationTopics:
    """Messages stay serialised until the stepping thread reads them, since rclpy's own are slow."""

    def __init__(self, host: Host, session: Session) -> None:
        self._host, self._session = host, session
        self._inbox: deque[tuple[_Source, bytes]] = deque()
        self._recorders: list[Recorder] = []
        self._sources: dict[tuple[str, str], list[_Source]] = {}  # By robot and namespace.
        self._costmaps: dict[tuple[str, Topic], Costmap] = {}
        self._scene: Scene | None = None
        self._episode: object = None

    def follow(self, namespace: str, *, graph_changed: bool) -> None:
        """Adapt to the recorders and the robots, and with `graph_changed` to new publishers."""
        session = self._session
        recorders = [a for a in session.attachments if isinstance(a, Recorder) and a.is_recording]
        simulation = session.loaded.simulation if session.loaded and recorders else None
        scene = simulation.scene if simulation else None
        if scene is not self._scene:
            self._scene, graph_changed = scene, True
            self._follow_robots(namespace)
        episode = simulation and (simulation, simulation.episode, recorders)
        if episode != self._episode:
            self._episode, self._recorders = episode, recorders
            for (robot, topic), costmap in self._costmaps.items():
                self._keep(robot, topic, costmap.restarted())
        if graph_changed:
            for sources in self._sources.values():
                for source in sources:
                    if not source.found and self._host.node.count_publishers(source.name):
                        self._open(source)

    def record(self) -> None:
        """Hand the messages that have arrived to the recorders."""
        while self._inbox:
            source, raw = self._inbox.popleft()
            try:
                self._keep(source.robot, source.topic, source.parse(raw))
            except ValueError as error:
                if not source.warned:
                    _log.warning("a message on %s is not recorded: %s", source.name, error)
                source.warned = True

    def _keep(self, robot: str, topic: Topic, value: Published | None) -> None:
        if value:
            for recorder in self._recorders:
                recorder.keep_navigation(robot, topic, value)

    def _follow_robots(self, namespace: str) -> None:
        inputs = self._scene.velocity_inputs() if self._scene else []
        owners = {port.namespace: port.entity for port in reversed(inputs) if port.entity}
        robots = sorted((robot, posixpath.join(namespace, own)) for own, robot in owners.items())
        for gone in sorted(self._sources.keys() - robots):
            for source in self._sources.pop(gone):
                self._costmaps.pop((source.robot, source.topic), None)
                if source.found:
                    self._host.soon(functools.partial(self._unsubscribe, source))
        for robot in robots:
            if robot not in self._sources:
                self._sources[robot] = self._sources_of(*robot)

    def _sources_of(self, robot: str, namespace: str) -> list[_Source]:
        def source(topic: Topic, name: str, *how: Any) -> _Source:
            resolved = self._host.node.resolve_topic_name(posixpath.join(namespace, name))
            return _Source(robot, topic, resolved, *how)

        pose = "geometry_msgs/msg/PoseWithCovarianceStamped"
        sources = [
            source("plan", "plan", "nav_msgs/msg/Path", navigation_messages.plan),
            source("estimate", "amcl_pose", pose, navigation_messages.estimate),
        ]
        for kind in _COSTMAPS:
            name = f"{kind}_costmap/costmap"
            self._costmaps[robot, kind] = costmap = Costmap()
            sources += [
                source(kind, name, "nav_msgs/msg/OccupancyGrid", costmap.replaced),
                source(
                    kind, f"{name}_updates", "map_msgs/msg/OccupancyGridUpdate", costmap.updated
                ),
            ]
        return sources

    def _open(self, source: _Source) -> None:
        publishers = self._host.node.get_publishers_info_by_topic(source.name)
        offers = [p.qos_profile for p in publishers if p.topic_type == source.ros_type]
        if not offers:
            return
        source.found = True
        qos = QoSProfile(depth=_DEPTH)
        if any(offer.reliability == ReliabilityPolicy.BEST_EFFORT for offer in offers):
            qos.reliability = ReliabilityPolicy.BEST_EFFORT
        if all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers):
            qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
        try:
            kind = ros_classes.load(source.ros_type)
        except InputError as error:
            _log.warning("%s is not recorded: %s", source.name, error)
        else:
            self._host.soon(functools.partial(self._subscribe, source, kind, qos))

    def _subscribe(self, source: _Source, kind: Any, qos: Any) -> None:
        source.subscription = self._host.node.create_subscription(
            kind,
            source.name,
            lambda raw: self._inbox.append((source, raw)),
            qos,
            event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
            raw=True,
        )

    def _unsubscribe(self, source: _Source) -> None:
        if source.subscription:
            self._host.node.destroy_subscription(source.subscription)
