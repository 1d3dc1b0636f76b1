"""Playing, pausing, stepping and resetting."""

from typing import Any

from simulation_interfaces.msg import Result, SimulationState
from simulation_interfaces.srv import ResetSimulation, SetSimulationState

from roqsim.core import commands
from roqsim.core.commands import RunState
from roqsim.errors import InputError, StateError
from roqsim.errors.refusals import AlreadyThereError, NoWorldError, UnsupportedError
from roqsim_ros_bridge.services.server import Server, Services

SERVICES = Services()

_SETTABLE = {
    SimulationState.STATE_STOPPED: RunState.STOPPED,
    SimulationState.STATE_PLAYING: RunState.PLAYING,
    SimulationState.STATE_PAUSED: RunState.PAUSED,
    SimulationState.STATE_QUITTING: RunState.QUITTING,
}
_STATE_CODES = {state: code for code, state in _SETTABLE.items()}
_STATE_CODES[RunState.NO_WORLD] = getattr(SimulationState, "STATE_NO_WORLD", 4)
_TRANSITION = SetSimulationState.Response
_SCOPE = ResetSimulation.Request


@SERVICES.add("GetSimulationState", "SIMULATION_STATE_GETTING")
async def get_state(server: Server, _: Any, response: Any) -> None:
    response.state.state = _STATE_CODES[await server.call(commands.GetRunState())]


@SERVICES.add(
    "SetSimulationState",
    "SIMULATION_STATE_SETTING",
    "SIMULATION_STATE_PAUSE",
    codes={
        AlreadyThereError: _TRANSITION.ALREADY_IN_TARGET_STATE,
        UnsupportedError: Result.RESULT_FEATURE_UNSUPPORTED,
        NoWorldError: _TRANSITION.INCORRECT_TRANSITION,
        InputError: _TRANSITION.INCORRECT_TRANSITION,
        StateError: _TRANSITION.STATE_TRANSITION_ERROR,
    },
)
async def set_state(server: Server, request: Any, _: Any) -> None:
    if request.state.state not in _SETTABLE:
        raise InputError(
            f"state {request.state.state} cannot be set: use STATE_STOPPED (0), STATE_PLAYING (1), "
            "STATE_PAUSED (2) or STATE_QUITTING (3)"
        )
    await server.call(commands.SetRunState(_SETTABLE[request.state.state]))


@SERVICES.add("StepSimulation", "STEP_SIMULATION_SINGLE", "STEP_SIMULATION_MULTIPLE")
async def step(server: Server, request: Any, _: Any) -> None:
    await server.call(commands.Step(request.steps))


@SERVICES.add(
    "ResetSimulation",
    "SIMULATION_RESET",
    "SIMULATION_RESET_TIME",
    "SIMULATION_RESET_STATE",
    "SIMULATION_RESET_SPAWNED",
)
async def reset(server: Server, request: Any, _: Any) -> None:
    scope = request.scope or _SCOPE.SCOPE_ALL
    parts = (_SCOPE.SCOPE_TIME, _SCOPE.SCOPE_STATE, _SCOPE.SCOPE_SPAWNED)
    if scope != _SCOPE.SCOPE_ALL and scope & ~sum(parts):
        raise UnsupportedError(
            f"scope {scope} is not a sum of SCOPE_TIME (1), SCOPE_STATE (2) and SCOPE_SPAWNED (4)"
        )
    await server.call(commands.Reset(*(bool(scope & part) for part in parts)))
