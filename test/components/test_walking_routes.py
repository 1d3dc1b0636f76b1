"""Pauses, ways around walls, and goals."""

import math

import pytest
from pytest import approx

from roqsim import InputError, Pose
from roqsim.messages import NavigateThroughPoses

WALL = "  - box: {pos: [0, 0], size: [0.05, 2, 0.4]}\n"
PEN = "".join(
    f"  - box: {{pos: [{x}, {y}], size: [{1.6 - 1.5 * abs(x - 3) / 0.8}, {1.6 - 1.5 * abs(y) / 0.8}, 1]}}\n"
    for x, y in ((2.2, 0), (3.8, 0), (3, 0.8), (3, -0.8))
)


def walker(keys, others=""):
    return f"plugins:\n  - walker: {{walker: pedestrian, name: person, speed: 1, {keys}}}\n{others}"


def place(sim):
    return sim.state("person").pose.position[:2]


def track(sim, seconds):
    return [sim.run(0.05) or place(sim) for _ in range(round(seconds / 0.05))]


def test_a_waypoint_has_its_own_pause_and_is_reached_from_a_distance(load):
    sim = load(walker("waypoints: [[0, 0], [1.25, 0, 2], [3, 0]], loop: false"))
    sim.run(2.9)
    assert place(sim) == approx((1, 0), abs=0.02)
    sim.run(3)
    assert place(sim) == approx((2.75, 0), abs=0.02)


def test_a_random_pause_is_within_its_bounds_and_follows_the_seed(load):
    def pause(seed):
        sim = load(walker("waypoints: [[0, 0, [1, 2]], [4, 0]]"), seed=seed)
        sim.run(3)
        return 3 - place(sim)[0]

    pauses = [pause(seed) for seed in (1, 1, 2, 3)]
    assert all(1 <= seconds <= 2.02 for seconds in pauses)
    assert len(set(pauses)) == 3


def test_a_walker_goes_around_a_low_wall_and_through_another_walker(load):
    other = "  - walker: {walker: pedestrian, name: other, pos: [2, 0]}\n"
    places = track(load(walker("waypoints: [[-2, 0], [2, 0]], loop: false", WALL + other)), 5.5)
    assert math.dist(places[-1], (2, 0)) == approx(0.25, abs=0.02)
    assert min(math.hypot(x, max(abs(y) - 1, 0)) for x, y in places) > 0.27


def test_a_goal_interrupts_the_route_which_goes_on_from_its_nearest_waypoint(load):
    sim = load(walker("waypoints: [[0, 0], [-4, 0], [2, 3]], arrival_radius: 0"))
    goal = sim.send_goal("navigate_through_poses", NavigateThroughPoses(((2, 0), (2, 1.5))))
    sim.run(1)
    assert goal.feedback == approx((2, 2.5), abs=0.11)
    sim.run(3)
    assert goal.status == "succeeded"
    assert place(sim) == approx((2, 2), abs=0.11)


@pytest.mark.parametrize("keys", ["pos: [0, 0]", "waypoints: [[0, 0], [-4, 0]]"])
def test_a_cancelled_walker_stands(load, keys):
    sim = load(walker(keys))
    goal = sim.send_goal("navigate_through_poses", NavigateThroughPoses(((3, 0),)))
    sim.run(1)
    goal.cancel()
    sim.run(1)
    assert place(sim) == approx((1, 0), abs=0.02)


def test_a_goal_that_cannot_be_reached_or_read_fails(load):
    sim = load(walker("pos: [3, 0]", PEN))
    goal = sim.send_goal("navigate_through_poses", NavigateThroughPoses(((0, 0),)))
    sim.run(0.5)
    assert (goal.status, place(sim)) == ("aborted", (3, 0))
    for bad in (NavigateThroughPoses(()), NavigateThroughPoses(((0, 0),), "odom")):
        with pytest.raises(InputError):
            sim.send_goal("navigate_through_poses", bad)


def test_a_teleported_walker_finds_a_new_way(load):
    sim = load(walker("waypoints: [[2, 3], [2, 0]], loop: false", WALL))
    sim.run(0.5)
    sim.spawn("ball", pose=Pose.at(-4, -4))  # The model is compiled anew.
    sim.set_state("person", Pose.at(-2, 0))
    places = track(sim, 5.5)
    assert math.dist(places[-1], (2, 0)) == approx(0.25, abs=0.02)
    assert min(math.hypot(x, max(abs(y) - 1, 0)) for x, y in places) > 0.27


def test_a_walker_who_was_shut_in_goes_on_after_a_teleport(load):
    sim = load(walker("waypoints: [[3, 0], [0, 0]], loop: false", PEN))
    sim.run(0.5)
    sim.set_state("person", Pose.at(-1, 0))
    sim.run(1)
    assert place(sim) == approx((-0.25, 0), abs=0.02)
