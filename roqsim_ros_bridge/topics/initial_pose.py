"""Telling a localiser where its robot is, after a teleport or a reset has moved it."""

import math
import posixpath
from typing import Any

from geometry_msgs.msg import PoseWithCovarianceStamped

from roqsim.core.scope import WORLD_FRAME
from roqsim.core.simulation import Simulation
from roqsim.geometry import Pose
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
        self._poses: dict[str, Pose] = {}
        self._stamp = 0

    def publish_jumps(self) -> None:
        """Call it whenever time has passed or a command has run."""
        scene, state = self._simulation.scene, self._simulation.state
        reach = _FASTEST * max(state.stamp - self._stamp, 0) / 1e9 + _ROUNDING
        earlier, self._poses, self._stamp = self._poses, {}, state.stamp
        for port in scene.velocity_inputs():
            if not port.entity or port.entity in self._poses:
                continue
            publisher = self._publisher(port.namespace)
            pose = self._poses[port.entity] = state.pose(scene.frame(port.entity))
            if _gap(earlier.get(port.entity, pose), pose) > reach:
                message = PoseWithCovarianceStamped(header=to_ros.header(state.stamp, WORLD_FRAME))
                message.pose.pose = to_ros.pose(Pose.at(*pose.position[:2], yaw=pose.yaw))
                publisher.publish(message)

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


def _gap(a: Pose, b: Pose) -> float:
    turn = math.remainder(a.yaw - b.yaw, math.tau)
    return max(math.dist(a.position[:2], b.position[:2]), abs(turn))
