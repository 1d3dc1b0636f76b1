"""The loop that plays a session against the wall clock, for the command line and the ROS node."""

import logging
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager

from roqsim.core.commands import RunState, SetRunState
from roqsim.core.pacing import ASAP, Pacer
from roqsim.core.schedule import NEVER
from roqsim.errors import DivergenceError
from roqsim.outputs import exits
from roqsim.session.session import Session

# Wall seconds for which an idle loop sleeps before it updates the attachments.
_IDLE_WAIT = 0.1

_log = logging.getLogger("roqsim")


def run(
    session: Session, pacer: Pacer, *, steps: int | None = None, resilient: bool = False
) -> int:
    """Run until the session quits or has taken `steps`, and return the number of steps taken.

    A divergence raises DivergenceError. A `resilient` run without a step limit logs the error
    instead, and stays paused until a reset.
    """
    limit, taken = NEVER if steps is None else steps, 0
    session.wait_for_images = False
    pacer.resume()
    while session.run_state is not RunState.QUITTING and taken < limit:
        try:
            taken += _iterate(session, pacer, limit - taken)
        except DivergenceError as error:
            session.run_state = RunState.PAUSED
            if not resilient or steps is not None:
                raise
            _log.error("%s. The simulation is paused until it is reset.", error)
    if pacer.wall > 1 and pacer.simulated < 0.95 * pacer.asked < ASAP:
        achieved, asked = pacer.simulated / pacer.wall, pacer.asked / pacer.wall
        _log.warning("the run reached %.3gx real time, not the %.3gx asked for", achieved, asked)
    return taken


def run_steps(session: Session, pacer: Pacer, steps: int) -> None:
    """Take exactly `steps`, continuing the pace of the previous call. This blocks while paused."""
    session.serve()
    if session.simulation.fault:
        raise session.simulation.fault
    try:
        while steps > 0 and session.run_state is not RunState.QUITTING:
            steps -= _iterate(session, pacer, steps)
    except DivergenceError:
        session.run_state = RunState.PLAYING  # The caller may reset the world and step again.
        raise


def _iterate(session: Session, pacer: Pacer, most: int) -> int:
    governor = session.governor
    return governor.iterate(pacer, most) if governor else iterate_on_wall_time(session, pacer, most)


def iterate_on_wall_time(session: Session, pacer: Pacer, most: int) -> int:
    if session.stepping:
        session.serve()
        taken = _timed_advance(session, pacer, min(most, pacer.burst())) if session.stepping else 0
    elif session.run_state is RunState.PLAYING:
        return _play(session, pacer, most)
    else:
        session.serve(_IDLE_WAIT)
        taken = 0
    pacer.resume()
    return taken


def _play(session: Session, pacer: Pacer, most: int) -> int:
    """Wait until the end of the next slice is due, then take it, so its messages go out on time."""
    simulation = session.simulation
    steps = min(most, pacer.slice(simulation.dt, simulation.steps_to_next_output))
    wait = pacer.wait_before(steps * simulation.dt)
    session.serve(min(wait, _IDLE_WAIT))
    early = wait and pacer.wait_before(steps * simulation.dt)
    if early or session.run_state is not RunState.PLAYING or session.simulation is not simulation:
        return 0
    taken = _timed_advance(session, pacer, steps)
    pacer.played(taken * simulation.dt)
    return taken


def keep_pace(session: Session, pacer: Pacer, steps: int) -> None:
    """Serve commands until `steps` are due, then take them. This is for a caller with its own loop."""
    seconds = steps * session.simulation.dt
    session.serve()
    while wait := pacer.wait_before(seconds):
        session.serve(wait)
    session.advance(steps)
    pacer.played(seconds)


def _timed_advance(session: Session, pacer: Pacer, steps: int) -> int:
    start = time.perf_counter()
    if taken := session.advance(steps):
        pacer.measured(taken, time.perf_counter() - start)
    return taken


@contextmanager
def quitting_on_signals(session: Session) -> Iterator[None]:
    """Make SIGINT, SIGTERM and SIGHUP quit the session. Use this on the main thread only.

    After the first signal, SIGINT stays ignored: a terminal and a launch file both forward Ctrl-C,
    and the second one must not interrupt the shutdown. The same goes for a repeated SIGHUP.
    """
    afterwards = {
        number: signal.getsignal(number) for number in (signal.SIGINT, *exits.termination_signals())
    }

    def quit_session(number: int, _: object) -> None:
        afterwards[signal.SIGINT] = signal.SIG_IGN
        if number == signal.SIGHUP:
            afterwards[signal.SIGHUP] = signal.SIG_IGN
            exits.silence_lost_terminal()
        session.submit(SetRunState(RunState.QUITTING))

    for number in afterwards:
        signal.signal(number, quit_session)
    try:
        yield
    finally:
        for number, handler in afterwards.items():
            signal.signal(number, handler)
