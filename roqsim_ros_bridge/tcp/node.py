"""A remote simulation on ROS: its clock, one robot's topics, the scene, and the services."""

import logging
import signal
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from typing import Any

from rosgraph_msgs.msg import Clock

from roqsim.messages import cdr
from roqsim.run.declaration import Given
from roqsim.stream import MirroredFrame, Onboard, Remote
from roqsim.stream.protocol.frame import Kind
from roqsim.stream.protocol.profile import parse_profile
from roqsim.world.config.ros_settings import BridgeSettings
from roqsim_ros_bridge import services
from roqsim_ros_bridge.context.host import Host
from roqsim_ros_bridge.tcp.markers import SceneMarkers
from roqsim_ros_bridge.tcp.parameters import TcpParameters, read_parameters
from roqsim_ros_bridge.topics.publishers import (
    MessageBatch,
    Publication,
    create_publisher,
    open_publication,
)

NODE_NAME = "roqsim_tcp_bridge"

# What the TCP protocol supports. The other services answer that they are not supported.
_SUPPORT = services.Support(
    features=(
        *("SPAWNING", "SPAWNING_ENTITIES", "DELETING"),
        *("ENTITY_STATE_GETTING", "ENTITY_STATE_SETTING"),
        *("ENTITY_BOUNDS", "ENTITY_BOUNDS_BOX", "ENTITY_BOUNDS_CONVEX"),
        *("SIMULATION_STATE_GETTING", "SIMULATION_STATE_SETTING", "SIMULATION_STATE_PAUSE"),
        *("STEP_SIMULATION_SINGLE", "STEP_SIMULATION_MULTIPLE", "STEP_SIMULATION_ACTION"),
    ),
    formats=("mjcf", "urdf"),
)
# Wall seconds after which a stopped clock is published again, for nodes that start late.
_CLOCK_REPEAT = 0.1

_log = logging.getLogger("roqsim")


def serve(flags: Given, ros_args: Sequence[str]) -> int:
    """Run the node until SIGINT or SIGTERM."""
    with Host(NODE_NAME, ros_args) as host:
        parameters = read_parameters(host, flags)
        remote = Remote(
            parameters.connect,
            rate_hz=parameters.update_rate_hz,
            stall=parameters.stall_timeout,
            resource_dirs=parameters.resource_dirs,
            profile=parse_profile(parameters.wire),
        )
        with closing(remote), suppress(KeyboardInterrupt):
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, _interrupt_once)
            world = BridgeSettings(frame_prefix=parameters.frame_prefix).renaming()(
                parameters.odom_frame
            )
            services.serve(host, host.node, remote, _SUPPORT._replace(world_frame=world))
            remote.start(_Topics(host.node, remote, parameters))
            host.start()
            while True:
                time.sleep(1)
    return 0


def _interrupt_once(*_: object) -> None:
    """A terminal and a launch file both pass on Ctrl-C, and the second must not cut the exit short."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


class _Topics:
    """The Remote's watcher. Publishers outlast a lost server, so that subscribers stay matched."""

    def __init__(self, node: Any, remote: Remote, parameters: TcpParameters) -> None:
        self._node = node
        self._remote = remote
        self._parameters = parameters
        self._settings = BridgeSettings(
            namespace=parameters.namespace, frame_prefix=parameters.frame_prefix
        )
        self._clock = create_publisher(node, Clock, "/clock", 100)
        self._last_clock = -1, 0.0
        self._markers = SceneMarkers(node, remote.mirror, parameters)
        self._batch = MessageBatch()
        self._onboard: Onboard | None = None
        self._publications: list[Publication] = []
        self._ready = False
        self._warned_of_no_robot = False

    def on_frame(self, mirrored: MirroredFrame | None) -> None:
        self._ready = False
        if mirrored is None:
            return
        stamp, now = mirrored.snapshot.stamp, time.monotonic()
        if stamp != self._last_clock[0] or now > self._last_clock[1] + _CLOCK_REPEAT:
            self._last_clock = stamp, now
            self._clock.publish(cdr.clock(stamp))
        if not (self._onboard and self._onboard.fits):
            self._follow_robot()
        if self._onboard and mirrored.selected == self._onboard.name and mirrored.frame.detail:
            self._ready = True
            self._publish_sensors(everything=False)
        self._markers.update()

    def on_step_done(self) -> None:
        if self._ready:
            self._publish_sensors(everything=True)

    def _publish_sensors(self, *, everything: bool) -> None:
        assert self._onboard
        for publication in self._publications:
            publication.poll()
        self._onboard.sense(everything=everything)
        self._batch.flush()

    def _follow_robot(self) -> None:
        mirror, parameters = self._remote.mirror, self._parameters
        mirror.renderer.wait()  # Pending images use the publishers that are closed next.
        while self._publications:
            self._publications.pop().close()
        self._onboard = None
        name = self._remote.selected = self._choose_robot()
        if not name:
            if not self._warned_of_no_robot:
                wanted = f"object named {parameters.robot!r}" if parameters.robot else "robot"
                _log.warning("the scene has no %s yet", wanted)
            self._warned_of_no_robot = True
            return
        self._warned_of_no_robot = False
        self._onboard = onboard = Onboard(
            mirror,
            name,
            angles=(parameters.lidar_angle_min, parameters.lidar_angle_max),
            camera_rate_hz=parameters.camera_rate_hz,
            world_frame=parameters.odom_frame,
        )
        for port in onboard.ports.values():
            if publication := open_publication(
                self._node, self._batch, onboard, port, self._settings
            ):
                self._publications.append(publication)
        _log.info(
            "following %s: %s",
            name,
            ", ".join(publication.topic for publication in self._publications),
        )

    def _choose_robot(self) -> str:
        """A door and a pedestrian are articulated too, so an object with sensors is preferred."""
        mirror, wanted = self._remote.mirror, self._parameters.robot
        if wanted:
            return wanted if wanted in mirror.entities else ""
        jointed = [name for name in mirror.entities if mirror.find(name).kind is Kind.ARTICULATED]
        return min(jointed, key=lambda name: not mirror.find(name).sensors, default="")
