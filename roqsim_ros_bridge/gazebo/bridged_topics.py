"""The entries of ros_gz_bridge that the node has, from a file and from the bridges that run."""

import logging
import re
import time
from collections import deque
from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter, ValidationError
from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

from roqsim.core.endpoints import Input, Port
from roqsim.core.scene import Scene
from roqsim.errors import suggest
from roqsim.messages.declaration import message_type
from roqsim.session.session import Session
from roqsim.world.config.gz_bridge import BridgeEntry
from roqsim.world.config.gz_routes import FurtherPort, Routes, goes_its_way
from roqsim_ros_bridge.context.host import Host
from roqsim_ros_bridge.gazebo.conversions import converted
from roqsim_ros_bridge.gazebo.names import ENTRIES_TOPIC
from roqsim_ros_bridge.parameters import Parameters

# Wall seconds for which an entry may wait for the first robot before it is reported.
_PATIENCE = 10.0
_MAX_ENTRIES = 10_000
_CLOCK = re.compile(r"/?(world/[^/]+/)?clock")

_log = logging.getLogger("roqsim")


class BridgedTopics:
    """`news` is true while entries wait for `follow`. A bridge's entries outlive the bridge.

    `further_ports` are for the entries that ask for an endpoint again, or in another type.
    """

    def __init__(self, host: Host, session: Session, parameters: Parameters) -> None:
        self.news: deque[list[BridgeEntry]] = deque()
        self._session, self._parameters = session, parameters
        self._announced: dict[BridgeEntry, None] = {}
        self._routes = Routes()
        self._further: dict[tuple[Port, str], Port] = {}
        self._unmatched: dict[BridgeEntry, str] = {}
        self._reported: set[BridgeEntry] = set()
        self._unbridged: list[str] = []
        self._report_at = 0.0
        host.node.create_subscription(
            String,
            ENTRIES_TOPIC,
            self._receive,
            QoSProfile(depth=1000, durability=DurabilityPolicy.TRANSIENT_LOCAL),
            event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
        )

    def _receive(self, message: Any) -> None:
        try:
            entries = TypeAdapter(list[BridgeEntry]).validate_json(message.data)
        except ValidationError as error:
            _log.warning("dropped a message on %s: %s", ENTRIES_TOPIC, error.errors()[0]["msg"])
            return
        if len(entries) + len(self._announced) > _MAX_ENTRIES:
            _log.warning("dropped a bridge: all together may have %d entries", _MAX_ENTRIES)
            return
        self.news.append(entries)
        self._session.wake()

    @property
    def further_ports(self) -> list[Port]:
        return list(self._further.values())

    def follow(self) -> Routes:
        """Match every entry with the present scene."""
        while self.news:
            self._announced |= dict.fromkeys(self.news.popleft())
        earlier, self._further, self._unmatched = self._further, {}, {}
        if not (loaded := self._session.loaded):
            return Routes()
        scene = loaded.simulation.scene
        entries = [*self._parameters.gz_entries(loaded.world), *self._announced]
        self._routes = Routes(entries, scene.entities.values())
        if entries:
            self._match(entries, scene, earlier)
        return self._routes

    def _match(
        self, entries: list[BridgeEntry], scene: Scene, earlier: dict[tuple[Port, str], Port]
    ) -> None:
        served, faults = set(), {}
        for port in scene.ports.values():
            main = self._routes.main_entry(port)
            for entry in self._routes.entries(port):
                own = entry.ros_type in message_type(port.endpoint.kind).ros_types
                endpoint = port.endpoint if own else converted(port.endpoint, entry.ros_type)
                if not (endpoint and goes_its_way(entry, port)):
                    faults[entry] = _mismatch(port)
                    continue
                served.add(entry)
                if not (main and main.ros_topic == entry.ros_topic):
                    further = FurtherPort(
                        endpoint, port.component, port.entity, "", entry.ros_topic
                    )
                    place = port, entry.ros_topic
                    self._further[place] = earlier.get(place, further)
        names = [
            n for key, names in self._routes.names.items() if key in scene.ports for n in names
        ]
        for entry in entries:
            if _CLOCK.fullmatch(entry.gz_topic) or entry.ros_type == "rosgraph_msgs/msg/Clock":
                if entry.ros_topic not in ("clock", "/clock"):
                    self._unmatched[entry] = "the clock is always on /clock"
            elif entry not in served and not entry.optional and entry not in self._reported:
                hint = suggest("/" + entry.gz_topic.strip("/"), names)
                unknown = f"nothing in the world has that name in Gazebo{hint}"
                self._unmatched[entry] = faults.get(entry, unknown)
        for entry in sorted(served & self._reported, key=str):
            _log.info("%s is now bridged to %s", entry.gz_topic, entry.ros_topic)
        self._reported -= served
        self._report_unbridged(scene)
        has_robot = any(entity.kind == "robot" for entity in scene.entities.values())
        self._report_at = time.monotonic() + (0 if has_robot else _PATIENCE)
        self.report_unmatched()

    def _report_unbridged(self, scene: Scene) -> None:
        names = self._routes.names
        ports = (port for key, port in scene.ports.items() if key in names)
        unbridged = [port.key for port in ports if not self._routes.entries(port)]
        if unbridged and unbridged != self._unbridged:
            _log.info("not on ROS, since no bridge names them so far: %s", ", ".join(unbridged))
        self._unbridged = unbridged

    def report_unmatched(self) -> None:
        """Warn of each entry once."""
        if self._unmatched and time.monotonic() >= self._report_at:
            for entry, cause in self._unmatched.items():
                if entry not in self._reported:
                    _log.warning(
                        "%s is not bridged to %s: %s", entry.gz_topic, entry.ros_topic, cause
                    )
            self._reported.update(self._unmatched)
            self._unmatched = {}

    def ros_type(self, port: Port) -> str | None:
        """The type that an entry asks for, where the port is an input."""
        entry = self._routes.main_entry(port) if isinstance(port.endpoint, Input) else None
        return entry.ros_type if entry else None

    def typed(self, port: Port) -> Port:
        """An input's port, set to listen for its entry's type until a publisher shows another."""
        if (ros_type := self.ros_type(port)) and isinstance(port.endpoint, Input):
            stamped = ros_type.endswith("Stamped")
            return replace(port, endpoint=replace(port.endpoint, stamped=stamped))
        return port


def _mismatch(port: Port) -> str:
    types = " or ".join(message_type(port.endpoint.kind).ros_types)
    if isinstance(port.endpoint, Input):
        return f"{port.key} takes {types}, in the direction ROS_TO_GZ"
    return f"{port.key} gives {types}, in the direction GZ_TO_ROS"
