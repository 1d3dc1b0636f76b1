"""The stack of one run: starting it, waiting until it is ready, and noticing when it fails."""

import posixpath
import re
import subprocess
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python
from std_srvs.srv import Trigger

from roqsim.core.pacing import ASAP, Pacer
from roqsim.errors import RoqsimError
from roqsim.session import runner
from roqsim.session.session import Session
from roqsim_ros_bridge.context import dds_profile
from roqsim_ros_bridge.virtual_time.governor import FLAW_PREFIX, VirtualTime
from roqsim_ros_bridge.virtual_time.stack import DEFAULT_TIMEOUT, Stack
from scenario_execution_roqsim import on_ros
from scenario_execution_roqsim.campaign.keys import StackKeys
from scenario_execution_roqsim.campaign.stack_plan import StackError, StackPlan
from scenario_execution_roqsim.options import ScenarioOptions

_POLL = 0.1  # Simulated seconds between looks at a stack that is starting.
_LOG_LINES = 12
_LOG_BYTES = 200_000
_MANAGER = re.compile(r".*lifecycle_manager[^/]*/is_active")


class RunningStack:
    """It writes to this process's output, which is the file `log`."""

    def __init__(
        self,
        keys: StackKeys,
        plan: StackPlan,
        session: Session,
        resources: ExitStack,
        options: ScenarioOptions,
        log: Path,
    ) -> None:
        self._keys, self._plan, self._session, self._log = keys, plan, session, log
        self._clock: VirtualTime | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._pacer = Pacer(ASAP if keys.virtual_time else 1.0)
        stack = None
        if keys.virtual_time:  # Nav2 has nothing to save, and takes as long to end as to start.
            stack = Stack(plan.command, DEFAULT_TIMEOUT, ends_in_order=not keys.is_nav2)
            resources.enter_context(stack).await_supervisor()
        host = on_ros.open_host(session, resources, options, parameters=plan.node_parameters)
        self.node = host.node
        if stack:
            stack.start(session.world.plan.seed, dds_profile.for_stack())
            session.governor = self._clock = VirtualTime(session, host, stack)
        else:  # The campaign kills it with the run.
            self._process = subprocess.Popen(plan.command)
        on_ros.attach(session, self._pacer, host, options, virtual_time=self._clock)
        if self._clock:
            session.attach(self._clock)
        self._pacer.resume()

    @property
    def not_repeatable(self) -> tuple[str, ...]:
        """Call it once the session has closed."""
        if self._clock is None:
            return ("the stack ran on real time",)
        print(summary := self._clock.summary(), flush=True)
        return summary.findings

    def advance(self, steps: int) -> None:
        session = self._session
        if self._clock:
            runner.run_steps(session, self._pacer, steps)
            fault = self._clock.fault
        else:
            runner.keep_pace(session, self._pacer, steps)
            code = self._process and self._process.poll()
            fault = "" if code is None else f"its command ended with exit code {code}"
        if fault:
            raise self._error(f"the stack failed: {fault}", "stack failed")
        if flaws := [f for f in session.simulation.flaws if not f.startswith(FLAW_PREFIX)]:
            raise RoqsimError("; ".join(flaws))

    def _error(self, text: str, cause: str) -> StackError:
        """With the end of the log, after the first error in it if that is further up."""
        with self._log.open("rb") as file:
            file.seek(max(0, self._log.stat().st_size - _LOG_BYTES))
            plain = re.sub(r"\x1b\[[\d;]*m", "", file.read().decode(errors="replace"))
        lines = [line[:300] for line in plain.splitlines() if line.strip()]
        earlier = [line for line in lines[:-_LOG_LINES] if re.search(r"\[(ERROR|FATAL)\]", line)]
        shown = "\n".join([*earlier[:1], *["..."] * bool(earlier), *lines[-_LOG_LINES:]])
        return StackError(f"{text}. The end of log.txt:\n{shown}", cause)

    def await_ready(self, takes_goals: Callable[[], bool] | None) -> None:
        """Raises StackError if the stack does not come up, or has not taken the campaign's parameters."""
        simulation = self._session.simulation
        steps = max(1, round(_POLL / simulation.dt))
        for lacking in self._lacking(takes_goals):
            if simulation.state.stamp / 1e9 >= self._keys.start_timeout:
                text = f"the stack was not ready after {self._keys.start_timeout:g} s: {lacking}"
                raise self._error(text, "stack did not start")
            self.advance(steps)

    def _lacking(self, takes_goals: Callable[[], bool] | None) -> Iterator[str]:
        """Yields what is still missing, each time after which the stack needs more time."""
        node = self.node
        yield "it has not started"
        for name in self._keys.wait_for:
            while not (
                self._uses_topic(name) or node.resolve_service_name(name) in self._services()
            ):
                yield f"it has no {name}"
        while takes_goals and not takes_goals():
            yield "it takes no goals"
        while not (takes_goals or self._keys.wait_for or self._commands_a_robot()):
            yield "it publishes no robot's cmd_vel; name what to `wait_for`"
        for name in filter(_MANAGER.fullmatch, self._services()):
            while not (yield from self._call(Trigger, name, Trigger.Request())).success:
                yield f"{posixpath.dirname(name)} is not active"
        yield from self._check_parameters()

    def _uses_topic(self, name: str) -> bool:
        node, topic = self.node, self.node.resolve_topic_name(name)
        ends = (
            *node.get_publishers_info_by_topic(topic),
            *node.get_subscriptions_info_by_topic(topic),
        )
        return any(end.node_name != node.get_name() for end in ends)

    def _services(self) -> list[str]:
        return sorted(name for name, _ in self.node.get_service_names_and_types())

    def _commands_a_robot(self) -> bool:
        bridge, scene = self._session.world.bridge, self._session.simulation.scene
        return any(
            self.node.count_publishers(bridge.topic(port)) for port in scene.velocity_inputs()
        )

    def _call(self, kind: Any, name: str, request: Any) -> Any:
        client = self.node.create_client(kind, name)
        while not client.service_is_ready():
            yield f"it has no {name}"
        answer = client.call_async(request)
        while not answer.done():
            yield f"{name} does not answer"
        self.node.destroy_client(client)
        return answer.result()

    def _check_parameters(self) -> Iterator[str]:
        """Nav2 ignores a parameter that it does not know, and a sweep of it would show no effect."""
        services = self._services()
        for (node, name), wanted in self._plan.parameters.items():
            service = next((s for s in services if s.endswith(f"{node}/get_parameters")), None)
            if service is None:
                raise StackError(
                    f"the stack has no node {node} to take {name}", "unknown parameter"
                )
            response = yield from self._call(
                GetParameters, service, GetParameters.Request(names=[name])
            )
            found = parameter_value_to_python(response.values[0]) if response.values else None
            if found is None:
                raise StackError(f"{node} has no parameter {name!r}", "unknown parameter")
            if (list(found) if isinstance(wanted, list) else found) != wanted:
                raise StackError(
                    f"{node} has {name} = {found!r}, not {wanted!r}", "unknown parameter"
                )
