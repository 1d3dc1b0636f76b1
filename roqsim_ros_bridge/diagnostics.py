"""/diagnostics: whether the simulation runs, how fast, and what keeps a robot from moving."""

import logging
import time
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from roqsim.core.commands import RunState
from roqsim.core.pacing import ASAP, Pacer
from roqsim.session.session import Session
from roqsim_ros_bridge.graph_checks import GraphChecks
from roqsim_ros_bridge.topics import to_ros
from roqsim_ros_bridge.topics.publishers import create_publisher

_PERIOD = 1.0  # Wall seconds.
_SLOW_SHARE = 0.9  # Below this share of the requested speed, the status is a warning.


class Diagnostics:
    def __init__(
        self, node: Any, session: Session, pacer: Pacer, graph_checks: GraphChecks
    ) -> None:
        self._name = node.get_fully_qualified_name().lstrip("/")
        self._session = session
        self._pacer = pacer
        self._graph_checks = graph_checks
        self._publisher = create_publisher(node, DiagnosticArray, "/diagnostics", 10)
        self._due = time.monotonic() + _PERIOD
        self._totals = pacer.simulated, pacer.wall

    def poll(self, now: float) -> None:
        if now < self._due:
            return
        self._due = now + _PERIOD
        session, pacer = self._session, self._pacer
        (simulated, wall), self._totals = self._totals, (pacer.simulated, pacer.wall)
        playing = session.run_state is RunState.PLAYING and pacer.wall > wall
        factor = (pacer.simulated - simulated) / (pacer.wall - wall) if playing else 0.0
        simulation = session.loaded.simulation if session.loaded else None
        level, message = DiagnosticStatus.OK, session.run_state.value
        if simulation and simulation.fault:
            level, message = DiagnosticStatus.ERROR, str(simulation.fault)
        elif playing and pacer.factor != ASAP and factor < _SLOW_SHARE * pacer.factor:
            level, message = DiagnosticStatus.WARN, "slower than the pacing asks"
        values = {
            "real_time_factor": f"{factor:.3f}",
            "requested_factor": f"{pacer.factor:g}",
            "dropped_images": str(session.renderer.dropped),
        }
        if session.governor:
            values[session.governor.name] = session.governor.status
        status = DiagnosticStatus(
            level=level,
            name=f"{self._name}: simulation",
            message=message,
            hardware_id="roqsim",
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )
        header = to_ros.header(simulation.state.stamp if simulation else 0, "")
        self._publisher.publish(
            DiagnosticArray(header=header, status=[status, self._connections()])
        )

    def _connections(self) -> Any:
        findings = self._graph_checks.check()
        faulty = any(found.level >= logging.WARNING for found in findings)
        return DiagnosticStatus(
            level=DiagnosticStatus.WARN if faulty else DiagnosticStatus.OK,
            name=f"{self._name}: connections",
            message="\n".join(found.text for found in findings) or "no problems found",
            hardware_id="roqsim",
        )
