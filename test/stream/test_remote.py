"""A remote simulation used through the same commands as a session."""

import pytest
from pytest import approx

import roqsim
from roqsim import Pose, Twist
from roqsim.core import commands as c
from roqsim.core.catalog import EntityFilter, Sphere
from roqsim.core.commands import Body, RunState
from roqsim.errors.refusals import AlreadyThereError, NameTakenError, NoWorldError, UnsupportedError
from roqsim.stream import Remote, SessionLog
from roqsim.stream.client.remote import RecordSession

from support.stream import PATIENCE, private_profile, reserved_port, until
from support.worlds import prop, robot, world

PLAY, PAUSE = c.SetRunState(RunState.PLAYING), c.SetRunState(RunState.PAUSED)
ROOM = world(
    robot(at=(1, 2, None, 0.5), diff_drive={"test_cmd": [0.2, 0.3]}),
    prop("industrial_table", "table", at=(-2, 1, None, 1.0)),
)
NOW = c.GetEntityState("world")


@pytest.mark.parametrize("timestep", [0.002, 1 / 3000])
def test_a_step_resolves_after_exactly_that_many(serve, follow, timestep):
    served = serve(ROOM, {"sim.timestep": timestep})
    remote, seen, total = follow(served, stall=0.05), [], 0
    for count in (1, 0, 2, 777):
        seen.clear()
        remote.call(c.Step(count, seen.append))
        total += count
        assert served.session.simulation.state.step == total
        assert remote.latest.frame.time == approx(total * timestep, abs=1e-12)
        assert seen == list(range(1, count + 1))
    assert remote.call(c.GetRunState()) is RunState.PAUSED


def test_the_steps_of_batches_add_up_and_come_before_a_later_step(serve, follow):
    served = serve(ROOM)
    remote = follow(served, stall=0.05)
    for count in (300, 1, 0, 40):
        remote.call(c.Batch((c.Step(count),)))
    remote.call(c.Step(9))
    assert served.session.simulation.state.step == 350


def test_the_run_state_follows_our_requests_and_those_of_others(serve, follow):
    served = serve(ROOM, pacing=1.0)
    remote = follow(served)
    with pytest.raises(AlreadyThereError):
        remote.call(PAUSE)
    served.call(PLAY)
    until(lambda: remote.call(c.GetRunState()) is RunState.PLAYING)
    served.call(PAUSE)
    until(lambda: remote.run_state is RunState.PAUSED)
    remote.call(PLAY)
    assert served.call(c.GetRunState()) is RunState.PLAYING


def test_a_playing_simulation_cannot_be_stepped(serve, follow):
    served = serve(ROOM, pacing=1.0)
    served.call(PLAY)
    remote = follow(served, stall=PATIENCE)
    with pytest.raises(roqsim.StateError, match="paused"):
        remote.call(c.Step(1))
    remote.call(PAUSE)
    assert (served.call(c.GetRunState()), remote.run_state) == (RunState.PAUSED,) * 2


@pytest.mark.parametrize("ending", ["cancel", "pause"])
def test_long_steps_can_be_ended_early(serve, follow, ending):
    served = serve(ROOM)
    remote = follow(served, stall=0.05)
    future = remote.submit(c.Step(10**9))
    until(lambda: remote.call(NOW).time > 0.1)
    if ending == "cancel":
        assert future.cancel()
    else:
        remote.call(PAUSE)
        assert isinstance(future.exception(PATIENCE), roqsim.StateError)
    until(lambda: not served.session.stepping)
    assert served.call(c.GetRunState()) is RunState.PAUSED


def test_states_and_bounds_are_the_simulators_own(serve, follow):
    served = serve(ROOM)
    served.call(c.Step(400))
    remote = follow(served)
    states = remote.call(c.GetEntityStates(EntityFilter("robot|table")))
    assert sorted(states) == ["robot", "table"]
    for name, state in states.items():
        truth = served.call(c.GetEntityState(name))
        assert state.stamp == truth.stamp
        assert sum(state.pose + state.twist, ()) == approx(
            sum(truth.pose + truth.twist, ()), abs=1e-5
        )
        bounds = (end.call(c.GetEntityBounds(name)) for end in (remote, served))
        assert sum(next(bounds), ()) == approx(sum(next(bounds), ()), abs=0.01)
    near = EntityFilter("robot|table", region=Sphere((-2, 1, 0.5), 0.5))
    assert remote.call(c.ListEntities(near)) == ["table"]


def test_entities_are_spawned_placed_and_deleted(serve, follow):
    served = serve(ROOM)
    remote = follow(served)
    assert remote.call(c.Spawn("barrel", "drum", Pose.at(1, 0), frame="table")) == "drum"
    assert served.call(c.GetEntityState("drum")).pose.position[:2] == approx(
        (-1.4597, 1.8415), abs=1e-4
    )
    assert remote.call(c.SpawnShape("sphere", (0.1,), "drum")) == "drum_1"
    with pytest.raises(NameTakenError):
        remote.call(c.Spawn("barrel", "drum"))
    for name in ("robot", "table"):
        remote.call(c.SetEntityState(name, Pose.at(3, -3, 1, yaw=2), Twist()))
        pose = served.call(c.GetEntityState(name)).pose
        assert (*pose.position, pose.yaw) == approx((3, -3, 1, 2))
    remote.call(c.Delete("drum"))
    assert "drum" not in served.call(c.ListEntities())


def test_a_drag_lasts_until_it_is_let_go(serve, follow):
    served = serve("empty_floor")
    remote = follow(served, stall=0.05)
    name = remote.call(c.SpawnShape("sphere", (0.1,), pose=Pose.at(0, 0, 50)))
    remote.call(c.Batch((c.AttachWire(Body(name), (0, 0, 50)), c.DragWire(60, (1, 0, 50)))))
    remote.call(c.Step(1500))
    assert remote.call(c.GetEntityState(name)).pose.position == approx((1, 0, 49.8365), abs=1e-3)
    remote.call(c.DragWire(0))
    remote.call(c.Step(100))
    assert remote.call(c.GetEntityState(name)).twist.linear[2] == approx(-1.96, abs=0.03)


def test_what_cannot_be_done_is_an_error_that_leaves_it_usable(serve, follow):
    remote = follow(serve(ROOM))
    for command, error in [
        (c.Reset(), UnsupportedError),
        (c.SetRunState(RunState.QUITTING), UnsupportedError),
        (c.SetEntityState("table", twist=Twist((1, 0, 0))), UnsupportedError),
        (c.GetEntityState("tabel"), roqsim.NotFoundError),
        (c.SpawnShape("box", (1, 0, 1)), roqsim.InputError),
        (c.Spawn("missing.urdf"), roqsim.InputError),
        (c.Delete("scene"), roqsim.InputError),
    ]:
        with pytest.raises(error):
            remote.call(command)
        assert remote.call(c.GetEntityState("robot")).pose.yaw == approx(0.5)


def test_it_waits_for_a_late_server_and_outlasts_a_restart(serve, stack, tmp_path):
    port, profile = stack.enter_context(reserved_port()), private_profile()
    remote = stack.enter_context(Remote(f"127.0.0.1:{port}", profile=profile))
    remote.submit(RecordSession(tmp_path / "both.rrtcs")).result(PATIENCE)
    assert remote.submit(c.GetRunState()).result(0) is RunState.NO_WORLD
    first = serve(ROOM, port=port, profile=profile)
    until(lambda: remote.latest)
    steps = remote.submit(c.Step(10**9))
    until(lambda: first.session.stepping)
    first.close()
    assert isinstance(steps.exception(PATIENCE), roqsim.RoqsimError)
    until(lambda: not remote.latest)
    assert isinstance(remote.submit(NOW).exception(0), NoWorldError)
    serve(world(prop("ball", "ball")), port=port, profile=profile)
    assert "ball" in until(lambda: remote.latest).snapshot.tags
    remote.close()
    frames = list(SessionLog(tmp_path / "both.rrtcs"))
    assert frames[0].find("robot")
    assert frames[-1].find("ball")


def test_a_session_log_that_cannot_be_written_does_not_cost_the_scene(serve, follow):
    remote = follow(serve(ROOM))
    with pytest.raises(roqsim.InputError, match="No space"):
        remote.call(RecordSession("/dev/full"))
    remote.call(c.Step(3))
    assert remote.latest.frame.time == approx(0.006)


def test_a_walking_person_has_the_velocity_that_the_server_knows(serve, follow):
    served = serve("pedestrians_demo")
    served.call(c.Step(500))
    remote = follow(served)
    twists = {name: state.twist for name, state in served.call(c.GetEntityStates()).items()}
    walking = [name for name, twist in twists.items() if max(map(abs, twist.linear)) > 0.3]
    assert walking
    for name in walking:
        assert remote.call(c.GetEntityState(name)).twist.linear == approx(twists[name].linear)
