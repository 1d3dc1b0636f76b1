"""A stepped world on ROS, for `ROQSIM_ROS=1`."""

import os
from concurrent.futures import Future
from contextlib import ExitStack
from typing import TypeVar

from roqsim.core import commands
from roqsim.core.commands import Command
from roqsim.core.pacing import Pacer
from roqsim.errors import StateError
from roqsim.session import Session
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


class _Guest:
    """Takes the commands that others may give while a scenario runs."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def submit(self, command: Command[Result]) -> Future[Result]:
        if not isinstance(command, _RUNNERS_OWN):
            return self._session.submit(command)
        refused: Future[Result] = Future()
        refused.set_exception(StateError("a scenario is running, and only it moves the time"))
        return refused


def attach(session: Session, pacer: Pacer, held: ExitStack, *, services: bool) -> None:
    """`held` closes the session, and then the node."""
    require_ros()
    from roqsim_ros_bridge.bridge import Bridge
    from roqsim_ros_bridge.host import Host
    from roqsim_ros_bridge.parameters import Parameters

    settings, namespace = session.world.bridge, os.environ.get("ROQSIM_TF_NAMESPACE")
    ros_args = ["-p", f"tf_namespace:='{namespace}'"] if namespace else []
    host = held.enter_context(Host(settings.node_name, ros_args, settings.domain_id))
    held.callback(session.close)
    session.attach(
        Bridge(host, Parameters(host.node), session, pacer, _Guest(session) if services else None)
    )
