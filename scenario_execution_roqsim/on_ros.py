"""Putting a scenario's world on ROS, for `ROQSIM_ROS=1` and for the ROS runner."""

import json
import sys
from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, TypeVar

from roqsim.core import commands
from roqsim.core.commands import Command, RunState
from roqsim.core.pacing import Pacer
from roqsim.errors import StateError
from roqsim.run.command_line import split_ros_args
from roqsim.session.session import Session
from roqsim_ros_bridge.run_bridge import require_ros
from scenario_execution_roqsim.options import ScenarioOptions

if TYPE_CHECKING:
    from roqsim_ros_bridge.context.host import Host
    from roqsim_ros_bridge.virtual_time.governor import VirtualTime

Result = TypeVar("Result")

# These change the time or the world file, which only the scenario runner may do.
_RESERVED_COMMANDS = (
    commands.SetRunState,
    commands.Step,
    commands.Reset,
    commands.LoadWorld,
    commands.UnloadWorld,
)
_PLAY = commands.SetRunState(RunState.PLAYING)


class _RestrictedCommander:
    """Passes on the commands of ROS clients, except those that are reserved for the runner.

    A request to play succeeds, because scenarios written for other simulators start with one.
    """

    def __init__(self, session: Session) -> None:
        self._session = session

    def submit(self, command: Command[Result]) -> Future[Result]:
        if not isinstance(command, _RESERVED_COMMANDS):
            return self._session.submit(command)
        answer: Future[Any] = Future()
        if command == _PLAY and self._session.run_state is RunState.PLAYING:
            answer.set_result(None)
        else:
            answer.set_exception(
                StateError(
                    "a scenario is running, and only its runner may pause, step, reset or load a world"
                )
            )
        return answer


def open_host(
    session: Session,
    resources: ExitStack,
    options: ScenarioOptions,
    *,
    ros_runner: bool = False,
    parameters: Mapping[str, object] = {},
) -> "Host":
    """`resources` closes the session, and then the node.

    In the `ros_runner`, the node takes the process's ROS arguments, as any node there would.
    """
    require_ros()
    from roqsim_ros_bridge.context.host import Host

    settings, tf_namespace = session.world.bridge, options.tf_namespace
    ros_args = ["-p", f"tf_namespace:='{tf_namespace}'"] if tf_namespace else []
    for name, value in parameters.items():
        ros_args += "-p", f"{name}:={json.dumps(value)}"
    if ros_runner:
        # The first rule wins, so a new name given to the runner does not rename this node.
        ros_args += ["-r", f"__node:={settings.node_name}", *split_ros_args(sys.argv[1:])[1]]
    host = resources.enter_context(Host(settings.node_name, ros_args, settings.domain_id))
    resources.callback(session.close)
    return host


def attach(
    session: Session,
    pacer: Pacer,
    host: "Host",
    options: ScenarioOptions,
    *,
    ros_runner: bool = False,
    virtual_time: "VirtualTime | None" = None,
) -> None:
    from roqsim_ros_bridge.bridge import Bridge
    from roqsim_ros_bridge.parameters import Parameters

    parameters = Parameters(host, {"lockstep": False})  # The runner decides when to step.
    services = ros_runner if options.sim_control is None else options.sim_control
    commander = _RestrictedCommander(session) if services else None
    session.attach(Bridge(host, parameters, session, pacer, commander, virtual_time))
