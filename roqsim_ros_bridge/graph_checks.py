"""Why a robot does not move, as far as the ROS graph shows it."""

import copy
import logging
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from rclpy.duration import Infinite
from rclpy.qos import QoSCompatibility, qos_check_compatible

from roqsim.core.commands import RunState
from roqsim.core.endpoints import Port
from roqsim.session.session import Session
from roqsim_ros_bridge.topics.publishers import Outlet
from roqsim_ros_bridge.topics.subscriptions import Inlet, Listener

# Looks, a wall second apart, for which a finding must last: discovery passes through odd states.
_PATIENCE = 3
# Seconds between a stamp and simulated time beyond which the stamp is from another clock.
_OTHER_CLOCK = 1e8
_VELOCITIES = {"geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped"}

_log = logging.getLogger("roqsim")


class Finding(NamedTuple):
    """`level` is a logging level. An idle robot is worth a word, but is no fault."""

    level: int
    text: str


class Troubles:
    """Logs each finding as it becomes lasting."""

    def __init__(
        self,
        node: Any,
        session: Session,
        clock: Outlet,
        topics: Mapping[Port, Outlet | Inlet | None],
    ) -> None:
        self._node = node
        self._session = session
        self._clock = clock
        self._topics = topics
        self._ages: dict[Finding, int] = {}
        self._stamp = -1

    def look(self) -> list[Finding]:
        """The lasting findings."""
        self._ages = {found: self._ages.get(found, 0) + 1 for found in self._findings()}
        for found, age in self._ages.items():
            if age == _PATIENCE:
                _log.log(found.level, "%s", found.text)
        return [found for found, age in self._ages.items() if age >= _PATIENCE]

    def _findings(self) -> Iterator[Finding]:
        if not self._session.loaded:
            return
        simulation = self._session.simulation
        still, self._stamp = self._stamp == simulation.state.stamp, simulation.state.stamp
        inlets = map(self._topics.get, simulation.scene.velocity_inputs())
        drives = [inlet for inlet in inlets if isinstance(inlet, Listener)]
        idle = sorted({d.topic for d in drives if not self._node.count_publishers(d.topic)})
        if idle:
            yield self._unpublished(idle)
        warnings = [*self._second_clock(), *self._mismatches(), *self._wall_stamps(drives)]
        state = self._session.run_state
        if still and state is not RunState.PLAYING and any(drive.publishers for drive in drives):
            resume = self._node.resolve_service_name("resume")
            warnings.append(
                f"a controller is connected, but the simulation is {state.value}; "
                f"to play, run `ros2 service call {resume} std_srvs/srv/Trigger`"
            )
        yield from (Finding(logging.WARNING, text) for text in warnings)

    def _unpublished(self, topics: list[str]) -> Finding:
        text = f"nobody publishes {_listed(topics)}"
        endings = ("/cmd_vel", *(topic[topic.rindex("/") :] for topic in topics))
        strays = sorted(
            name
            for name, types in self._node.get_topic_names_and_types()
            if name.endswith(endings)
            and not _VELOCITIES.isdisjoint(types)
            and self._node.count_publishers(name)
            and not self._node.count_subscribers(name)
        )
        if not strays:
            return Finding(logging.INFO, f"{text} yet, so no command drives the robot")
        return Finding(
            logging.WARNING,
            f"{text}, but nobody listens to {_listed(strays)}; give the controller the robot's "
            f"namespace, or remap it with `-r {strays[0]}:={topics[0]}`",
        )

    def _second_clock(self) -> Iterator[str]:
        if self._clock.topic and self._node.count_publishers(self._clock.topic) > 1:
            nodes = map(_node_name, self._node.get_publishers_info_by_topic(self._clock.topic))
            yield (
                f"{self._clock.topic} has several publishers ({_listed(sorted(nodes))}), so time jumps "
                "and transforms are dropped; stop the other, or use another ROS_DOMAIN_ID"
            )

    def _mismatches(self) -> Iterator[str]:
        """Only subscribers can be at odds with us: our own subscriptions follow their publishers."""
        outlets = (t for t in (self._clock, *self._topics.values()) if isinstance(t, Outlet))
        for topic, outlet in {outlet.topic: outlet for outlet in outlets if outlet.topic}.items():
            if self._node.count_subscribers(topic) <= outlet.subscribers:
                continue
            # The graph gives "none" as an infinite time. Our profile has 0, which would not match it.
            offered = copy.copy(outlet.qos)
            offered.deadline = offered.liveliness_lease_duration = Infinite
            for peer in self._node.get_subscriptions_info_by_topic(topic):
                verdict, reason = qos_check_compatible(offered, peer.qos_profile)
                if verdict == QoSCompatibility.ERROR:
                    faults = (part for part in reason.split(";") if part.startswith("ERROR: "))
                    yield (
                        f"{_node_name(peer)} gets nothing on {topic}, because its QoS is "
                        f"incompatible: {'; '.join(f.removeprefix('ERROR: ') for f in faults)}"
                    )

    def _wall_stamps(self, drives: list[Listener]) -> Iterator[str]:
        for drive in drives:
            if drive.publishers and drive.last_stamp - self._stamp / 1e9 > _OTHER_CLOCK:
                yield (
                    f"commands on {drive.topic} carry wall-time stamps. They are obeyed, but their "
                    "sender will find scans and transforms too old; run it with use_sim_time:=true"
                )


def _node_name(endpoint: Any) -> str:
    return f"{endpoint.node_namespace.rstrip('/')}/{endpoint.node_name}"


def _listed(names: list[str], most: int = 4) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
