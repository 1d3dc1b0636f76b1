"""/pause, /resume, /step and /reset: Trigger services for people at a terminal."""

import contextlib
from typing import Any

from std_srvs.srv import Trigger

from roqsim.core.commands import Command, Reset, RunState, SetRunState, Step
from roqsim.errors import RoqsimError
from roqsim.errors.refusals import AlreadyThereError
from roqsim_ros_bridge.services.server import Server

_PAUSE = SetRunState(RunState.PAUSED)
_SHORTCUTS: dict[str, tuple[str, tuple[Command[None], ...]]] = {
    "pause": ("paused", (_PAUSE,)),
    "resume": ("playing", (SetRunState(RunState.PLAYING),)),
    "step": ("took one step", (_PAUSE, Step(1))),
    "reset": ("reset to the start", (Reset(),)),
}


def offer(server: Server) -> None:
    for name, (done, sequence) in _SHORTCUTS.items():
        server.create(Trigger, name, _handler(server, done, sequence))


def _handler(server: Server, done: str, sequence: tuple[Command[None], ...]) -> Any:
    async def trigger(_: Any, response: Any) -> Any:
        try:
            for command in sequence:
                with contextlib.suppress(AlreadyThereError):
                    await server.call(command)
            response.success, response.message = True, done
        except RoqsimError as error:
            response.success, response.message = False, str(error)
        return response

    return trigger
