"""Commands from other threads, and the loop that serves them."""

import threading

import pytest

import roqsim
from roqsim.core import commands
from roqsim.core.commands import RunState, SetRunState, Step
from roqsim.core.pacing import ASAP, Pacer
from roqsim.inputs.resources import Resolver
from roqsim.session import runner
from roqsim.session.session import Session
from roqsim.world.loader import load_world


@pytest.fixture
def session():
    with Session(load_world("turtlebot4", [], Resolver())) as session:
        session.run_state = RunState.PAUSED
        yield session


@pytest.fixture
def running(session):
    thread = threading.Thread(target=runner.run, args=(session, Pacer(ASAP)))
    thread.start()
    yield session
    session.submit(SetRunState(RunState.QUITTING))
    thread.join()


def now(session):
    return session.submit(commands.GetEntityState("robot")).result().stamp


@pytest.mark.timeout(30)
def test_the_shortest_wait_for_a_command_ends(session):
    """Pacing waits for what is left of a slice, and that can run out before the wait begins."""
    for _ in range(20_000):
        future = session.submit(commands.GetRunState())
        session.serve(1e-9)
        assert future.done()
        session.serve(1e-9)


@pytest.mark.timeout(30)
def test_a_command_ends_a_long_wait(session):
    sender = threading.Thread(target=session.submit, args=[SetRunState(RunState.PLAYING)])
    sender.start()
    session.serve(3600)
    sender.join()
    assert session.run_state is RunState.PLAYING


def test_a_future_holds_the_result_or_the_typed_error(running):
    assert running.submit(commands.ListEntities()).result() == ["robot"]
    with pytest.raises(roqsim.NotFoundError, match="did you mean 'robot'"):
        running.submit(commands.Delete("robt")).result()


def test_steps_from_several_threads_add_up(running):
    threads = [
        threading.Thread(target=lambda: [running.submit(Step(7)).result() for _ in range(25)])
        for _ in range(4)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert now(running) == 4 * 25 * 7 * 2_000_000


def test_a_command_that_timed_out_never_runs(session):
    future = session.submit(commands.Delete("robot"))
    with pytest.raises(TimeoutError):
        future.result(timeout=0)
    assert future.cancel()
    session.serve()
    assert session.execute(commands.ListEntities()) == ["robot"]


def test_a_long_step_lets_other_commands_through_and_can_be_cancelled(running):
    endless = running.submit(Step(10**15))
    while not now(running):
        pass
    assert endless.cancel()
    running.submit(Step(0)).result()
    assert now(running) == now(running)


@pytest.mark.parametrize(
    "interruption", [SetRunState(RunState.PAUSED), SetRunState(RunState.PLAYING), commands.Reset()]
)
def test_an_interrupted_step_says_how_far_it_got(running, interruption):
    endless = running.submit(Step(10**15))
    running.submit(interruption).result()
    with pytest.raises(roqsim.StateError, match=r"stopped after \d+ of"):
        endless.result()


def test_closing_answers_everything_that_waits_or_comes_later(session):
    under_way = session.submit(Step(10))
    session.serve()
    waiting = session.submit(commands.ListEntities())
    session.close()
    for future in (under_way, waiting, session.submit(Step(1))):
        assert isinstance(future.exception(timeout=0), roqsim.StateError)


def test_every_attachment_is_closed_though_one_fails(session):
    closed = []

    class Attachment:
        def sync(self, *, changed):
            pass

        def close(self):
            closed.append(self)
            raise OSError("disk full")

    session.attach(Attachment())
    session.attach(Attachment())
    with pytest.raises(OSError, match="disk full"):
        session.close()
    assert len(closed) == 2


def test_pacing_makes_up_jitter_but_not_a_stall(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr("time.perf_counter", lambda: clock[0])
    pacer = Pacer(2.0)
    assert pacer.wait_before(0.1) == pytest.approx(0.05)
    clock[0] = 0.07
    pacer.played(0.1)
    assert pacer.wait_before(0.1) == pytest.approx(0.03)
    clock[0] = 10.0
    pacer.played(0.1)
    assert pacer.wait_before(1.0) == pytest.approx(0.5 - 0.1)


def test_a_changed_pace_asks_nothing_more_of_the_time_before(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr("time.perf_counter", lambda: clock[0])
    pacer = Pacer(2.0)
    clock[0] = 10.0
    pacer.played(20.0)
    pacer.factor, clock[0] = 3.0, 11.0
    pacer.played(3.0)
    assert pacer.asked == pacer.simulated == 23
