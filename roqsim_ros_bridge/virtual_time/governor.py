"""Advancing the simulation and the stack on one clock."""

import hashlib
import math
import threading
import time
from typing import Any

from roqsim.core import commands
from roqsim.core.commands import Command, RunState
from roqsim.core.endpoints import Port
from roqsim.core.pacing import Pacer
from roqsim.session.session import Session
from roqsim_ros_bridge.context.host import Host
from roqsim_ros_bridge.virtual_time.library import SECOND
from roqsim_ros_bridge.virtual_time.stack import Stack
from roqsim_ros_bridge.virtual_time.summary import CpuMeter, Summary
from roqsim_ros_bridge.virtual_time.watchdog import Watchdog

FLAW_PREFIX = "virtual time: "

# The virtual time for which the stack may run before the simulator serves requests again.
_LONGEST_SLICE = SECOND // 20
# Wall seconds.
_LONGEST_WAIT = 0.1
_EVENT_PERIOD = 0.5
_STOP_TIMEOUT = 10.0
# The virtual time that the stack has to end. `ros2 launch` kills its processes after 10 s.
_GRACE = 12 * SECOND


class VirtualTime:
    """A Governor, and an Attachment that ends the stack when the session closes.

    The simulator is one of the threads that take turns. It sleeps until its next output is due, or
    until the stack sends it something, and then brings the physics up to that time. So a command
    acts from the step in which it was sent, however the steps are grouped.

    If the stack pauses the simulation, its own clocks run on, as they would in real time. A pause
    from outside freezes them too, so that it changes no result.
    """

    name = "virtual_time"

    def __init__(self, session: Session, host: Host, stack: Stack) -> None:
        self.frozen = False
        self._summary: Summary | None = None
        self._session, self._host, self._stack = session, host, stack
        self._scheduler = stack.scheduler
        self._watchdog = Watchdog(stack.scheduler, stack.timeout, session.wake)
        self._meter = CpuMeter(self._watchdog.stack_cpu)
        self._thread = threading.current_thread()
        self._now = 0
        self._physics_time = 0  # The virtual time at which the present step began.
        self._has_turn = True
        self._taking = False
        self._interrupted = False
        self._paused_by_stack = False
        self._graph = 0
        self._next_event_check = 0.0
        self._flaws = 0
        self._real_time = Pacer(1.0)
        self._digest = hashlib.sha256()

    @property
    def status(self) -> str:
        return "not repeatable" if self._watchdog.findings.sentences else "repeatable"

    @property
    def fault(self) -> str:
        """What has gone wrong with the stack so far, or nothing."""
        watchdog = self._watchdog
        if watchdog.deadlock:
            return f"it is in a deadlock: {watchdog.deadlock}"
        ended = (
            []
            if watchdog.exit_code is None
            else [f"its command ended with exit code {watchdog.exit_code}"]
        )
        return next(iter([*watchdog.findings.faults, *ended]), "")

    def graph_changed(self) -> bool:
        """Whether the stack has changed the ROS graph since the last call."""
        earlier, self._graph = self._graph, self._scheduler.graph()
        return bool(earlier != self._graph)

    def submitted(self, command: Command[Any]) -> None:
        on_ros = self._taking and threading.current_thread() is self._thread
        from_stack = on_ros and not self._scheduler.took_from_outside()
        if command == commands.SetRunState(RunState.QUITTING):
            self._interrupted = not on_ros
            return
        if self._session.run_state is RunState.PLAYING and _controls_run(command):
            self._paused_by_stack, self.frozen = from_stack, not from_stack
        if from_stack or self._watchdog.stopping or isinstance(command, commands.Query):
            return
        # To play or step matters only if the stack's clocks ran on during the pause.
        clocks_ran = self._session.run_state is not RunState.PLAYING and not self.frozen
        if clocks_ran or _changes_world(command):
            subject = command.endpoint if isinstance(command, commands.Write) else "the simulation"
            text = f"{subject} got a command from outside the stack"
            self._watchdog.findings.add(text, self._now)

    def written(self, port: Port) -> None:
        self._add_to_digest()

    def _add_to_digest(self) -> None:
        if self._session.loaded:
            state = self._session.simulation.state
            self._digest.update(b"%d" % state.step)
            self._digest.update(state.data.qpos)

    def iterate(self, pacer: Pacer, most: int) -> int:
        session, watchdog = self._session, self._watchdog
        if not self._has_turn and not self._await_turn():
            return 0
        self._serve()
        if watchdog.exit_code is not None or watchdog.deadlock:
            session.run_state = RunState.QUITTING
        elif session.stepping:
            taken = self._advance(self._slice(min(most, session.steps_asked)))
            pacer.resume()
            return taken
        elif session.run_state is RunState.PLAYING:
            self.frozen = False
            return self._play(pacer, most)
        elif session.run_state is not RunState.QUITTING:
            self._stand_still(pacer)
            pacer.resume()
        return 0

    def _serve(self) -> None:
        """Do all that the stack or anyone else has asked for."""
        self._session.serve()
        while self._take():
            self._session.serve()
        if (now := time.monotonic()) >= self._next_event_check:
            self._next_event_check = now + _EVENT_PERIOD
            self._scheduler.check_events()

    def _take(self) -> bool:
        name = self._scheduler.next_work()
        if name is not None:
            self._taking = True
            self._host.run_ready(name.decode())
            self._taking = False
        return name is not None

    def _play(self, pacer: Pacer, most: int) -> int:
        dt = self._session.simulation.dt
        steps = self._slice(most)
        wait = pacer.wait_before(steps * dt)
        if self._watchdog.any_released:
            wait = max(wait, self._real_time.wait_before(steps * dt))
        if wait:
            self._session.serve(min(wait, _LONGEST_WAIT))
            return 0
        taken = self._advance(steps)
        pacer.played(taken * dt)
        if self._watchdog.any_released:
            self._real_time.played(taken * dt)
        return taken

    def _slice(self, most: int) -> int:
        simulation = self._session.simulation
        longest = _LONGEST_SLICE // (simulation.dt * SECOND)
        return min(most, max(1, min(simulation.steps_to_next_output, int(longest))))

    def _advance(self, most: int) -> int:
        """Let the stack run for up to `most` steps, and then take those that have passed."""
        session = self._session
        state = session.simulation.state
        start = self._physics_time - state.stamp
        if not self._sleep_until(start + state.stamp_at(state.step + most)):
            return 0
        steps = min(most, state.step_at(self._now - start) - state.step)
        session.wait_for_images = True
        taken = session.advance(steps) if steps or not most else 0
        while taken < steps and session.stepping:  # A goal with feedback takes one at a time.
            taken += session.advance(steps - taken)
        self._physics_time = start + state.stamp
        self._meter.update(self._now)
        return taken

    def _stand_still(self, pacer: Pacer) -> None:
        if self.frozen:
            if self._sleep_until(self._now) and not self._scheduler.has_news():
                self._session.serve(_LONGEST_WAIT)
            return
        # After --paused, nobody knows who will resume, so the stack waits at real time.
        self._real_time.factor = pacer.factor if self._paused_by_stack else 1.0
        if wait := self._real_time.wait_before(_LONGEST_SLICE / SECOND):
            self._session.serve(min(wait, _LONGEST_WAIT))
        else:
            before = self._now
            self._sleep_until(before + _LONGEST_SLICE)
            self._real_time.played((self._now - before) / SECOND)
            self._physics_time = self._now
        self._real_time.factor = 1.0

    def _sleep_until(self, deadline: int) -> bool:
        self._watchdog.start()
        self._scheduler.give_turn(deadline)
        self._has_turn = False
        return self._await_turn()

    def _await_turn(self, give_up: float = math.inf) -> bool:
        """False if the user has asked to quit before the turn came, or if `give_up` has passed."""
        while (now := self._scheduler.await_turn(int(_LONGEST_WAIT * SECOND))) < 0:
            if self._watchdog.failure:
                raise self._watchdog.failure
            if self._interrupted or time.monotonic() > give_up:
                self._interrupted = False
                self._session.run_state = RunState.QUITTING
                return False
        self._now, self._has_turn = now, True
        return True

    def sync(self, *, changed: bool) -> None:
        sentences = self._watchdog.findings.sentences
        if len(sentences) > self._flaws and self._session.loaded:
            for sentence in sentences[self._flaws :]:
                self._flaws += 1
                self._session.simulation.add_flaw(FLAW_PREFIX + sentence)

    def close(self) -> None:
        watchdog = self._watchdog
        self._add_to_digest()
        cpu = self._meter.finish(self._now)
        try:
            exit_code = watchdog.exit_code
            watchdog.start()
            watchdog.begin_stopping()
            self.sync(changed=True)
            self._summary = Summary(
                cpu,
                tuple(watchdog.findings.sentences),
                self._digest.hexdigest()[:16],
                exit_code,
                watchdog.deadlock,
            )
            if self._stack.ends_in_order:
                self._let_stack_end()
        finally:
            watchdog.close()
            self._stack.kill()

    def summary(self) -> Summary:
        assert self._summary, "the session has not closed"
        return self._summary

    def _let_stack_end(self) -> None:
        give_up, end = time.monotonic() + _STOP_TIMEOUT, self._now + _GRACE
        while self._watchdog.running and self._now < end and time.monotonic() < give_up:
            if self._has_turn:
                while self._take():  # The stack may be waiting for a reply.
                    pass
                self._scheduler.give_turn(self._now + _LONGEST_SLICE)
                self._has_turn = False
            self._await_turn(give_up)


def _parts(command: Command[Any]) -> tuple[Command[Any], ...]:
    return command.commands if isinstance(command, commands.Batch) else (command,)


def _controls_run(command: Command[Any]) -> bool:
    return any(isinstance(part, commands.SetRunState | commands.Step) for part in _parts(command))


def _changes_world(command: Command[Any]) -> bool:
    stop = commands.SetRunState(RunState.STOPPED)
    return any(part == stop or not _controls_run(part) for part in _parts(command))
