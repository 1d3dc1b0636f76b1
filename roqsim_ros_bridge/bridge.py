"""A session on ROS: its topics, its services and its health."""

import json
import logging
import time
from typing import Any

from std_srvs.srv import Trigger

from roqsim.core.commands import Commander, RunState
from roqsim.core.endpoints import Input, Port, Service
from roqsim.core.pacing import Pacer
from roqsim.core.scene import Scene
from roqsim.session.lockstep import LockStep
from roqsim.session.session import Loaded, Session
from roqsim.world.config.gz_routes import FurtherPort
from roqsim.world.loader import World
from roqsim_ros_bridge import services
from roqsim_ros_bridge.context.host import Host
from roqsim_ros_bridge.diagnostics import Diagnostics
from roqsim_ros_bridge.gazebo import create_service
from roqsim_ros_bridge.gazebo.bridged_topics import BridgedTopics
from roqsim_ros_bridge.graph_checks import GraphChecks
from roqsim_ros_bridge.handshake import Handshake
from roqsim_ros_bridge.parameters import Parameters
from roqsim_ros_bridge.services.controllers import Managers
from roqsim_ros_bridge.topics.initial_pose import InitialPoses
from roqsim_ros_bridge.topics.localization import WORLD_TO_MAP, Localization
from roqsim_ros_bridge.topics.navigation import NavigationTopics
from roqsim_ros_bridge.topics.publishers import (
    ClockPublication,
    MessageBatch,
    Publication,
    open_publication,
)
from roqsim_ros_bridge.topics.subscriptions import Receiver, open_receiver
from roqsim_ros_bridge.virtual_time.governor import VirtualTime

ENDPOINTS_SERVICE = "roqsim/endpoints"

# Wall seconds between looks at the ROS graph, for new subscribers and publishers.
_POLL_PERIOD = 0.1

_log = logging.getLogger("roqsim")


class Bridge:
    """An attachment that keeps a topic for each port, as entities and worlds come and go."""

    def __init__(
        self,
        host: Host,
        parameters: Parameters,
        session: Session,
        pacer: Pacer,
        commander: Commander | None,
        virtual_time: VirtualTime | None = None,
    ) -> None:
        """`commander` takes the services' requests. Without one there are only topics."""
        self._virtual_time = virtual_time
        self._host = host
        self._parameters = parameters
        self._session = session
        self._loaded: Loaded | None = None
        self._scene: Scene | None = None
        self._topics: dict[Port, Publication | Receiver | None] = {}
        self._forms: dict[Port, object] = {}
        self._bridged = BridgedTopics(host, session, parameters)
        self._initial_poses: InitialPoses | None = None
        self._navigation = NavigationTopics(host, session)
        self._managers = Managers(host, session)
        self._batch = MessageBatch(sorted=virtual_time is not None)
        self._clock = ClockPublication(host.node, self._batch)
        graph_checks = GraphChecks(host.node, session, pacer, self._clock, self._topics)
        self._diagnostics = Diagnostics(host.node, session, pacer, graph_checks)
        if parameters.lockstep:
            handshake = Handshake(self._clock, self._topics)
            session.governor = LockStep(session, parameters.lockstep, handshake)
        self._next_poll = 0.0
        world = session.world
        self._identity = _identity(world)
        self.sync(changed=True)
        if commander:
            node = host.add_node(world.interfaces.node_name) if world.interfaces else host.node
            services.serve(host, node, commander)
            create_service.serve(host, node, commander)
            node.create_service(Trigger, ENDPOINTS_SERVICE, self._list_endpoints)
        if not virtual_time:  # Otherwise callbacks run in the simulator's turn.
            host.start()
        _log.info(
            "%s is %s: %d entities, seed %d",
            *(
                world.listing.name,
                session.run_state.value,
                len(world.plan.entities),
                world.plan.seed,
            ),
        )

    def _list_endpoints(self, _: Any, response: Any) -> Any:
        """JSON: the topic or service of each endpoint, by its full name, after remapping."""
        ports = (port for port in list(self._topics) if not isinstance(port, FurtherPort))
        topics = {port.key: self._resolved(port) for port in ports}
        response.success, response.message = True, json.dumps(topics)
        return response

    def _resolved(self, port: Port) -> str:
        node, name = self._host.node, self._settings.name(port)
        resolve = (
            node.resolve_service_name
            if isinstance(port.endpoint, Service)
            else node.resolve_topic_name
        )
        try:
            return str(resolve(name))
        except Exception:  # ROS refuses the name, which was logged when the port was opened.
            return name

    def close(self) -> None:
        self._clock.catch_up()
        self._batch.flush()
        self._host.stop()

    def sync(self, *, changed: bool) -> None:
        self._batch.flush()
        if self._initial_poses and self._session.loaded is self._loaded:
            self._initial_poses.publish_jumps(changed=changed)
        now = time.monotonic()
        virtual_time = self._virtual_time
        graph_changed = bool(virtual_time and virtual_time.graph_changed())
        due = graph_changed or now >= self._next_poll
        if not (changed or due or self._bridged.news):
            self._navigation.record()
            return
        self._follow_world()
        # On virtual time, the moment of a subscription must not depend on the wall clock.
        self._navigation.follow(
            self._settings.namespace, graph_changed=graph_changed if virtual_time else due
        )
        self._navigation.record()
        self._clock.poll()
        for topic in self._topics.values():
            if isinstance(topic, Publication) or (topic and due):
                topic.poll()
        if self._session.run_state is not RunState.PLAYING and not self._session.stepping:
            # While paused, the exact time is published, and repeated for nodes that start late.
            # A stack on virtual time must get neither at moments that depend on the wall clock.
            if not (virtual_time and virtual_time.frozen):
                self._clock.catch_up(repeat=graph_changed if virtual_time else due)
            self._batch.flush()
        if due:
            self._next_poll = now + _POLL_PERIOD
            self._diagnostics.poll(now)
            self._bridged.report_unmatched()

    def _follow_world(self) -> None:
        loaded = self._session.loaded
        if loaded is not self._loaded:
            self._loaded = loaded
            if self._initial_poses:
                self._initial_poses.close()
            self._initial_poses = None
            if loaded:
                self._settings = self._parameters.topic_settings(loaded.world)
                self._localization = Localization(loaded, self._settings)
                if self._settings.publish_initial_pose:
                    self._initial_poses = InitialPoses(
                        self._host.node, loaded.simulation, self._settings.namespace
                    )
                if _identity(loaded.world) != self._identity:
                    _log.warning("the node keeps its name and domain until it is started again")
            self._clock.follow(loaded.simulation if loaded else None, self._settings.clock_rate_hz)
        scene = loaded.simulation.scene if loaded else None
        self._managers.follow(scene, self._settings.namespace)
        if scene is self._scene and not self._bridged.news:
            return
        self._scene = scene
        self._settings = self._settings.routed(self._bridged.follow())
        ports = [*scene.ports.values(), *self._localization.ports()] if scene else []
        ports += self._bridged.further_ports
        forms = {port: self._form(port) for port in ports}
        for port in [port for port in self._topics if forms.get(port) != self._forms[port]]:
            if topic := self._topics.pop(port):
                topic.close()
        self._forms = forms
        for port in ports:
            if port not in self._topics:
                try:
                    self._topics[port] = self._open(port)
                except Exception as error:  # Which class it is depends on rclpy's release.
                    self._topics[port] = None
                    _log.error("%s is not on ROS: %s", port.key, error)

    def _form(self, port: Port) -> object:
        """A port is opened again when this changes."""
        settings = self._settings
        return settings.name(port), settings.publishes(port), self._bridged.ros_type(port)

    def _open(self, port: Port) -> Publication | Receiver | None:
        if not self._settings.publishes(port):
            return None
        if isinstance(port.endpoint, Input):
            name = self._settings.name(port)
            return open_receiver(self._host, self._session, self._bridged.typed(port), name)
        settings = self._settings
        if port.endpoint is WORLD_TO_MAP:
            settings = settings.model_copy(update={"frame_prefix": ""})
        return open_publication(
            self._host.node, self._batch, self._session.simulation, port, settings
        )


def _identity(world: World) -> object:
    return world.bridge.node_name, world.bridge.domain_id
