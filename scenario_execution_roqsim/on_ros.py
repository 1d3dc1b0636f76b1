"""A stepped world on ROS, for `ROQSIM_ROS=1` and for the ROS runner."""

import sys
from concurrent.futures import Future
from contextlib import ExitStack
from typing import Any, TypeVar

from roqsim.core import commands
from roqsim.core.commands import Command, RunState
from roqsim.core.pacing import Pacer
from roqsim.errors import StateError
from roqsim.run.command_line import split_ros_args
from roqsim.session.session import Session
from roqsim_ros_bridge.run_bridge import require_ros

Result = TypeVar("Result")

# These would take the clock or the world from under the scenario.
_RUNNERS_OWN = (
    commands.SetRunState,
    commands.Step,
    commands.Reset,
    commands.LoadWorld,
    commands.UnloadWorld,
)
_PLAY = commands.SetRunState(RunState.PLAYING)


class _Guest:
    """Takes the commands that others may give while a scenario runs.

    A scenario for any simulator opens by asking it to play, so that is granted.
    """

    def __init__(self, session: Session) -> None:
        self._session = session

    def submit(self, command: Command[Result]) -> Future[Result]:
        if not isinstance(command, _RUNNERS_OWN):
            return self._session.submit(command)
        answer: Future[Any] = Future()
        if command == _PLAY and self._session.run_state is RunState.PLAYING:
            answer.set_result(None)
        else:
            answer.set_exception(StateError("a scenario is running, and only it moves the time"))
        return answer


def attach(
    session: Session,
    pacer: Pacer,
    held: ExitStack,
    tf_namespace: str,
    *,
    services: bool,
    inherit: bool = False,
) -> None:
    """`held` closes the session, and then the node.

    With `inherit` the node takes this process's ROS arguments, as any node in it would.
    """
    require_ros()
    from roqsim_ros_bridge.bridge import Bridge
    from roqsim_ros_bridge.context.host import Host
    from roqsim_ros_bridge.parameters import Parameters

    settings = session.world.bridge
    ros_args = ["-p", f"tf_namespace:='{tf_namespace}'"] if tf_namespace else []
    if inherit:  # Of two rules the first wins, and a new name is meant for the runner's node.
        ros_args += ["-r", f"__node:={settings.node_name}", *split_ros_args(sys.argv[1:])[1]]
    host = held.enter_context(Host(settings.node_name, ros_args, settings.domain_id))
    held.callback(session.close)
    parameters = Parameters(host, {"lockstep": False})  # The runner decides when to step.
    session.attach(Bridge(host, parameters, session, pacer, _Guest(session) if services else None))
