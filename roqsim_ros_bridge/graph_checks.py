"""Checks of the ROS graph for the usual reasons why a robot does not move."""

import copy
import logging
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from rclpy.duration import Infinite
from rclpy.qos import QoSCompatibility, qos_check_compatible

from roqsim.core.commands import RunState
from roqsim.core.endpoints import Port
from roqsim.core.pacing import Pacer
from roqsim.session.session import Session
from roqsim_ros_bridge.topics.publishers import Publication
from roqsim_ros_bridge.topics.subscriptions import Receiver, Subscription

# A finding is reported after this many checks in a row, because the graph is incomplete during
# discovery. Checks are a wall second apart.
_CHECKS_TO_REPORT = 3
# Seconds between a stamp and simulated time beyond which the stamp is from another clock.
_OTHER_CLOCK = 1e8
_VELOCITIES = {"geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped"}

_log = logging.getLogger("roqsim")


class Finding(NamedTuple):
    """`level` is a logging level. A robot without commands is only INFO, since that is no fault."""

    level: int
    text: str


class GraphChecks:
    """Logs each finding once, when it has lasted for `_CHECKS_TO_REPORT` checks."""

    def __init__(
        self,
        node: Any,
        session: Session,
        pacer: Pacer,
        clock: Publication,
        topics: Mapping[Port, Publication | Receiver | None],
    ) -> None:
        self._node = node
        self._session = session
        self._pacer = pacer
        self._clock = clock
        self._topics = topics
        self._ages: dict[Finding, int] = {}
        self._stamp = -1

    def check(self) -> list[Finding]:
        """Run the checks, and return the findings that have lasted long enough."""
        self._ages = {found: self._ages.get(found, 0) + 1 for found in self._findings()}
        for found, age in self._ages.items():
            if age == _CHECKS_TO_REPORT:
                _log.log(found.level, "%s", found.text)
        return [found for found, age in self._ages.items() if age >= _CHECKS_TO_REPORT]

    def _findings(self) -> Iterator[Finding]:
        if not self._session.loaded:
            return
        simulation = self._session.simulation
        stopped, self._stamp = self._stamp == simulation.state.stamp, simulation.state.stamp
        receivers = map(self._topics.get, simulation.scene.velocity_inputs())
        drives = [receiver for receiver in receivers if isinstance(receiver, Subscription)]
        idle = sorted({d.topic for d in drives if not self._node.count_publishers(d.topic)})
        if idle:
            yield self._no_publisher(idle)
        warnings = [*self._second_clock(), *self._qos_mismatches(), *self._wall_stamps(drives)]
        warnings += self._nav2_on_wall_time()
        state = self._session.run_state
        if stopped and state is not RunState.PLAYING and any(drive.publishers for drive in drives):
            resume = self._node.resolve_service_name("resume")
            warnings.append(
                f"a controller is connected, but the simulation is {state.value}; "
                f"to play, run `ros2 service call {resume} std_srvs/srv/Trigger`"
            )
        yield from (Finding(logging.WARNING, text) for text in warnings)

    def _no_publisher(self, topics: list[str]) -> Finding:
        text = f"no node publishes on {_listed(topics)}"
        endings = ("/cmd_vel", *(topic[topic.rindex("/") :] for topic in topics))
        unsubscribed = sorted(
            name
            for name, types in self._node.get_topic_names_and_types()
            if name.endswith(endings)
            and not _VELOCITIES.isdisjoint(types)
            and self._node.count_publishers(name)
            and not self._node.count_subscribers(name)
        )
        if not unsubscribed:
            return Finding(logging.INFO, f"{text} yet, so the robot gets no commands")
        return Finding(
            logging.WARNING,
            f"{text}, so the robot gets no commands. Commands are published on {_listed(unsubscribed)}, "
            "which has no subscriber: start the controller in the robot's namespace, or remap its "
            f"topic with `-r {unsubscribed[0]}:={topics[0]}`",
        )

    def _nav2_on_wall_time(self) -> Iterator[str]:
        off_real_time = self._pacer.factor != 1 and not self._session.governor
        if off_real_time and "controller_server" in self._node.get_node_names():
            yield (
                "Nav2's controller loops on the wall clock, so at this pacing it steers at another rate "
                "than on a robot; start it with `roqsim run`, or give nav2.launch.py the pacing"
            )

    def _second_clock(self) -> Iterator[str]:
        if self._clock.topic and self._node.count_publishers(self._clock.topic) > 1:
            nodes = map(_node_name, self._node.get_publishers_info_by_topic(self._clock.topic))
            yield (
                f"{self._clock.topic} has several publishers ({_listed(sorted(nodes))}), so time jumps "
                "and transforms are dropped; stop the other publisher, or use another ROS_DOMAIN_ID"
            )

    def _qos_mismatches(self) -> Iterator[str]:
        """Only other nodes' subscriptions can mismatch, because ours adapt to their publishers."""
        publications = (
            t for t in (self._clock, *self._topics.values()) if isinstance(t, Publication)
        )
        for topic, publication in {
            publication.topic: publication for publication in publications if publication.topic
        }.items():
            if self._node.count_subscribers(topic) <= publication.subscribers:
                continue
            # The graph gives "none" as an infinite time. Our profile has 0, which would not match it.
            offered = copy.copy(publication.qos)
            offered.deadline = offered.liveliness_lease_duration = Infinite
            for peer in self._node.get_subscriptions_info_by_topic(topic):
                verdict, reason = qos_check_compatible(offered, peer.qos_profile)
                if verdict == QoSCompatibility.ERROR:
                    faults = (part for part in reason.split(";") if part.startswith("ERROR: "))
                    yield (
                        f"{_node_name(peer)} gets nothing on {topic}, because its QoS is "
                        f"incompatible: {'; '.join(f.removeprefix('ERROR: ') for f in faults)}"
                    )

    def _wall_stamps(self, drives: list[Subscription]) -> Iterator[str]:
        for drive in drives:
            if drive.publishers and drive.last_stamp - self._stamp / 1e9 > _OTHER_CLOCK:
                yield (
                    f"commands on {drive.topic} carry wall-time stamps. The robot obeys them, but their "
                    "sender will find scans and transforms too old; run that node with use_sim_time:=true"
                )


def _node_name(endpoint: Any) -> str:
    return f"{endpoint.node_namespace.rstrip('/')}/{endpoint.node_name}"


def _listed(names: list[str], most: int = 4) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
