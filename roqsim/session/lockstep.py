"""Lock-step with a controller: publish, wait for its command, then advance one period."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from roqsim.core.commands import Command, RunState
from roqsim.core.endpoints import Port
from roqsim.core.pacing import Pacer
from roqsim.core.schedule import Ticker, period
from roqsim.core.simulation import Simulation
from roqsim.errors import NotFoundError
from roqsim.session.runner import iterate_on_wall_time
from roqsim.session.session import Session

# Wall seconds between checks of conditions that do not wake the session.
_POLL_PERIOD = 0.05

_log = logging.getLogger("roqsim")


@dataclass(frozen=True)
class LockStepSettings:
    """`timeout` is in wall seconds. Empty `robots` means every robot that takes a velocity."""

    rate_hz: float
    start: Literal["connected", "command"]
    timeout: float
    robots: Sequence[str] = ()


class LockStep:
    """A Governor that advances one period each time the controllers have answered.

    A robot joins when it gets a command, and leaves when its controller misses the timeout. While no
    robot has joined, time runs freely, no faster than real time. Time stands still while an answer is
    awaited, so the last answer counts and delays do not change the run.
    `connected` says whether the controllers of the given inputs can already receive and send.
    """

    name = "lockstep"

    def __init__(
        self,
        session: Session,
        settings: LockStepSettings,
        connected: Callable[[Sequence[Port]], bool],
    ) -> None:
        self._session = session
        self._settings = settings
        self._connected = connected
        scene = session.simulation.scene
        robots = {port.entity or "" for port in scene.velocity_inputs()}
        # A spawner may yet give these a controller that takes a velocity.
        robots |= {name for name, entity in scene.entities.items() if entity.manager}
        for robot in settings.robots:
            if robot not in robots:
                raise NotFoundError("mobile robot", robot, robots)
        self._free_pacer = Pacer(1.0)
        self._begin(session.simulation)

    def _begin(self, simulation: Simulation) -> None:
        self._run = simulation, simulation.episode
        self._ticks: Ticker[None] = Ticker((period(self._settings.rate_hz, simulation.timestep),))
        self._holding = self._settings.start == "connected"
        self._joined: set[Port] = set()
        self._unanswered: set[Port] = set()
        self._asked_at = -1
        self._waited = 0.0
        if self._holding and self._inputs():
            _log.info("lock-step: time holds until the controller has connected")
        elif self._holding:
            wanted = " or ".join(self._settings.robots) or "a mobile robot"
            _log.warning("lock-step: time holds until %s is spawned", wanted)

    @property
    def status(self) -> str:
        if self._holding:
            return "holding until the controller connects"
        return "in lock-step" if self._joined else "running until a command comes"

    def _inputs(self) -> list[Port]:
        robots = self._settings.robots
        inputs = self._session.simulation.scene.velocity_inputs()
        return [port for port in inputs if not robots or port.entity in robots]

    def written(self, port: Port) -> None:
        self._unanswered.discard(port)
        if port not in self._joined and not self._holding and port in self._inputs():
            self._joined.add(port)

    def submitted(self, command: Command[Any]) -> None:
        pass

    def iterate(self, pacer: Pacer, most: int) -> int:
        session = self._session
        if session.stepping or session.run_state is not RunState.PLAYING:
            return iterate_on_wall_time(session, pacer, most)
        simulation = session.simulation
        if self._run != (simulation, simulation.episode):
            self._begin(simulation)
        step = simulation.state.step
        if self._holding:
            self._hold(pacer)
        elif self._unanswered and step == self._asked_at:
            self._await_answers()
        else:
            steps = min(most, self._ticks.after(step) - step)
            self._free_pacer.factor = min(pacer.factor, 1.0)
            wait = (pacer if self._joined else self._free_pacer).wait_before(steps * simulation.dt)
            before = simulation, simulation.episode, step, RunState.PLAYING
            session.serve(min(wait, _POLL_PERIOD))
            if not wait and before == self._position():
                return self._advance(pacer, steps)
        return 0

    def _position(self) -> tuple[Simulation, int, int, RunState] | None:
        """The values that a command may have changed while the session was being served."""
        if loaded := self._session.loaded:
            now = loaded.simulation
            return now, now.episode, now.state.step, self._session.run_state
        return None

    def _hold(self, pacer: Pacer) -> None:
        if not ((inputs := self._inputs()) and self._connected(inputs)):
            self._session.serve(_POLL_PERIOD)
            return
        self._holding, self._joined = False, set(inputs)
        _log.info("lock-step: started at %g Hz", self._settings.rate_hz)
        pacer.resume()
        if self._session.simulation.state.step == 0:
            self._advance(pacer, 0)

    def _advance(self, pacer: Pacer, steps: int) -> int:
        session, simulation = self._session, self._session.simulation
        session.wait_for_images = bool(self._joined)
        taken = session.advance(steps)
        step = simulation.state.step
        if self._ticks.after(step - 1) == step:
            self._asked_at, self._unanswered, self._waited = step, set(self._joined), 0.0
        pacer.played(taken * simulation.dt)
        if self._joined:
            self._free_pacer.resume()
        else:
            self._free_pacer.played(taken * simulation.dt)
        return taken

    def _await_answers(self) -> None:
        scene = self._session.simulation.scene
        gone = {port for port in self._unanswered if scene.ports.get(port.key) is not port}
        if not gone and self._waited >= self._settings.timeout:
            gone = set(self._unanswered)
            simulation, settings = self._session.simulation, self._settings
            robots = ", ".join(sorted(port.entity or port.key for port in gone))
            flaw = (
                f"lock-step: no command for {robots} at {simulation.state.stamp / 1e9:g} s within "
                f"{settings.timeout:g} wall seconds. Time runs on until its next one, so this run will "
                "not repeat."
            )
            simulation.add_flaw(flaw)
            advice = "A controller must answer each period of --lockstep-rate, which is %g Hz."
            _log.warning(f"%s {advice}", flaw, settings.rate_hz)
        if gone:
            self._joined -= gone
            self._unanswered -= gone
            self._free_pacer.resume()
        else:
            start = time.monotonic()
            self._session.serve(_POLL_PERIOD)
            # Time for which this process was not scheduled does not count against the controller.
            self._waited += min(time.monotonic() - start, 2 * _POLL_PERIOD)
