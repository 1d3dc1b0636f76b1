"""Services and actions of a user's component, from Python."""

import sys

import pytest

from roqsim import InputError, Pose
from roqsim.messages import Answer

from support import own_components


@pytest.fixture
def sim(load, tmp_path):
    return load(own_components.world(tmp_path, "Counter"))


@pytest.fixture
def count_to(sim):
    """The world has its own copy of the module, and so of the goal's class."""
    module = [module for name, module in sys.modules.items() if "roqsim_component" in name][-1]
    return lambda steps: sim.send_goal("count", module.Count(steps))


def test_a_service_replies_or_raises(sim, count_to):
    sim.write("start_at", 4)
    assert sim.call("robot/clear") == Answer(True, "it was 4")
    count_to(3)
    with pytest.raises(InputError, match="it is counting"):
        sim.call("clear")
    with pytest.raises(InputError, match="takes a Trigger, not a bool"):
        sim.call("clear", True)
    with pytest.raises(InputError, match="start_at is no service"):
        sim.call("start_at", 1)


def test_a_goal_runs_at_its_rate_on_simulated_time_across_a_spawn(sim, count_to):
    sim.run(0.05)
    goal = count_to(5)
    sim.run(0.2)
    assert (goal.status, goal.feedback) == ("running", {"completed_steps": 2})
    sim.spawn("box", pose=Pose.at(2, 2))
    sim.run(1)
    assert (goal.status, goal.result["result"]["error_message"]) == ("succeeded", "0.5 s")
    assert not sim.read("busy")


def test_a_refused_goal_leaves_the_running_one_and_an_accepted_one_replaces_it(sim, count_to):
    first = count_to(5)
    with pytest.raises(InputError, match="nothing to count"):
        count_to(0)
    assert first.status == "running"
    second = count_to(20)
    assert (first.status, first.reason) == ("aborted", "a newer goal replaced it")
    assert sim.read("busy")
    sim.run(2)
    assert (second.status, second.reason) == ("aborted", "it lost count")
    assert second.result == {"result": {"result": 4}}


def test_a_goal_that_is_already_reached_succeeds_at_once(sim, count_to):
    sim.write("start_at", 5)
    assert count_to(5).status == "succeeded"
    sim.run(0.5)
    assert sim.call("clear").message == "it was 5"


def test_cancelling_stops_the_work(sim, count_to):
    goal = count_to(9)
    sim.run(0.25)
    goal.cancel()
    sim.run(1)
    assert goal.status == "cancelled"
    assert sim.call("clear").message == "it was 3"


@pytest.mark.parametrize(
    ("end", "reason"),
    [
        (lambda sim: sim.reset(), "the simulation was reset"),
        (lambda sim: sim.delete("robot"), "its entity was deleted"),
        (lambda sim: sim.close(), "the simulation ended"),
    ],
)
def test_a_goal_is_aborted_with_its_world(sim, count_to, end, reason):
    goal = count_to(9)
    end(sim)
    assert (goal.status, goal.reason) == ("aborted", reason)


def test_a_goal_whose_code_fails_is_aborted_and_never_succeeds(load, tmp_path):
    sim = load(own_components.world(tmp_path, "Mistaken"))
    goal = sim.send_goal("divide", 0)  # An int will do for a float.
    with pytest.raises(ZeroDivisionError):
        sim.run(1)
    sim.run(1)
    assert goal.status == "aborted"
    assert goal.reason.startswith("ZeroDivisionError")
    with pytest.raises(InputError, match="no_yield must return a generator"):
        sim.send_goal("no_yield", 1.0)
