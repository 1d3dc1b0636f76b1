"""Telling a localiser where its robot is, after a teleport or a reset has moved it."""

import math
import posixpath
from typing import Any

from geometry_msgs.msg import PoseWithCovarianceStamped

from roqsim.core.scene import Scene
from roqsim.core.scope import WORLD_FRAME
from roqsim.core.simulation import Simulation
from roqsim.geometry import Pose
from roqsim.messages import Odometry
from roqsim.physics.state import Frame
from roqsim_ros_bridge.topics import to_ros
from roqsim_ros_bridge.topics.publishers import create_publisher

# No mobile robot drives or turns faster than this, in m/s and rad/s.
_FASTEST = 30.0
_ROUNDING = 1e-6


class InitialPoses:
    """Publishes `initialpose` in the namespace of each mobile robot."""

    def __init__(self, node: Any, simulation: Simulation, namespace: str) -> None:
        self._node = node
        self._simulation = simulation
        self._namespace = namespace
        self._publishers: dict[str, Any] = {}
        self._scene: Scene | None = None
        self._robots: dict[str, tuple[Frame, Any]] = {}  # With the publisher of each.
        self._places: dict[str, tuple[float, float, float]] = {}
        self._stamp = 0

    def publish_jumps(self, *, changed: bool) -> None:
        """Call it whenever time has passed or, with `changed`, a command has run."""
        scene, state = self._simulation.scene, self._simulation.state
        stamp = state.stamp
        if stamp == self._stamp and scene is self._scene and not changed:
            return
        if scene is not self._scene:
            self._scene = scene
            self._robots = {
                port.entity: (self._located_frame(port.entity), self._publisher(port.namespace))
                for port in reversed(scene.velocity_inputs())
                if port.entity
            }
        reach = _FASTEST * max(stamp - self._stamp, 0) / 1e9 + _ROUNDING
        earlier, self._places, self._stamp = self._places, {}, stamp
        for name, (frame, publisher) in self._robots.items():
            pose = state.pose(frame)
            x, y, yaw = self._places[name] = pose.position[0], pose.position[1], pose.yaw
            x0, y0, yaw0 = earlier.get(name) or (x, y, yaw)
            if (
                math.hypot(x - x0, y - y0) > reach
                or abs(math.remainder(yaw - yaw0, math.tau)) > reach
            ):
                message = PoseWithCovarianceStamped(header=to_ros.header(stamp, WORLD_FRAME))
                message.pose.pose = to_ros.pose(Pose.at(x, y, yaw=yaw))
                publisher.publish(message)

    def _located_frame(self, robot: str) -> Frame:
        """The link that Nav2's settings have AMCL locate: base_footprint, or else the odometry's."""
        simulation, scene = self._simulation, self._simulation.scene
        links = [link.child for link in scene.entity(robot).links if link.child == "base_footprint"]
        ports = (
            p for p in scene.ports.values() if p.entity == robot and p.endpoint.kind is Odometry
        )
        links += (
            simulation.read(port).child_frame for port in ports if port.endpoint.name == "odom"
        )
        return scene.link(robot, links[0]) if links else scene.frame(robot)

    def _publisher(self, namespace: str) -> Any:
        if namespace not in self._publishers:
            topic = posixpath.join(self._namespace, namespace, "initialpose")
            self._publishers[namespace] = create_publisher(
                self._node, PoseWithCovarianceStamped, topic, 1
            )
        return self._publishers[namespace]

    def close(self) -> None:
        for publisher in self._publishers.values():
            self._node.destroy_publisher(publisher)
