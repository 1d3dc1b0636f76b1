"""People wait for what they would otherwise crush."""

import math

import pytest
from pytest import approx

from roqsim import Pose

from support.worlds import prop, robot, world


def person(*waypoints, **keys):
    config = {"waypoints": list(map(list, waypoints)), "speed": 1, "route": "once", **keys}
    return {"pedestrian": config, "name": "person"}


def place(sim, name="person"):
    return sim.state(name).pose.position[:2]


@pytest.mark.parametrize(("model", "x"), [("husky_a200", 4.45), ("turtlebot4", 4.8)])
def test_a_robot_against_a_wall_is_not_touched(load, model, x):
    sim = load(world(robot(model, at=(x, 0), contact_monitor={}), person((3, 0), (4.9, 0))))
    for _ in range(30):
        sim.run(0.1)
        assert math.hypot(*sim.state("robot").twist.linear[:2]) < 0.01
    assert not sim.read("collision")
    assert 0.2 < x - place(sim)[0] < 0.9


def test_a_person_walks_on_once_the_way_is_clear(load):
    sim = load(world(robot(), person((-1, 0), (1, 0))))
    sim.run(2)
    waiting = place(sim)[0]
    assert waiting < -0.2
    assert sim.state("person").twist.linear == (0, 0, 0)
    sim.set_state("robot", Pose.at(0, 3))
    sim.run(0.5)
    assert place(sim) == approx((waiting + 0.5, 0), abs=0.02)


@pytest.mark.parametrize(
    "route", [((-1, 0.6), (1, 0.6)), ((0.45, 0), (2.45, 0))], ids=["past", "away"]
)
def test_a_robot_that_is_not_in_the_way_delays_nobody(load, route):
    sim = load(world(robot(), person(*route)))
    sim.run(2.05)
    assert place(sim) == approx(route[1], abs=0.01)


@pytest.mark.parametrize(("mass", "waits"), [(1, False), (20, True)])
def test_a_light_prop_is_pushed_aside_and_a_heavy_one_waited_for(load, mass, waits):
    sim = load(world(prop("box", "box", mass=mass), person((-1, 0), (1, 0))))
    sim.run(2.2)
    assert (place(sim)[0] < 0, math.hypot(*place(sim, "box")) < 1e-3) == (waits, waits)


def test_a_robot_that_is_spawned_later_is_waited_for(load):
    sim = load(world(person((-1, 0), (1, 0))))
    sim.run(0.1)
    sim.spawn("turtlebot4", name="robot", pose=Pose.at(0.2, 0))
    sim.run(2)
    assert place(sim)[0] < 0
    assert place(sim, "robot") == approx((0.2, 0), abs=1e-3)


def test_a_person_who_does_not_wait_walks_into_a_robot(load):
    sim = load(world(robot(contact_monitor={}), person((-1, 0), (1, 0), waits=False)))
    sim.run(2.05)
    assert place(sim) == approx((1, 0), abs=0.01)
    assert sim.read("collision_with") == "person"


def test_a_light_prop_is_not_pressed_into_a_robot_at_a_wall(load):
    box = prop("box", "box", (4.3, 0), mass=1)
    sim = load(world(robot(at=(4.8, 0)), box, person((3.5, 0), (4.9, 0))))
    sim.run(3)
    # The hull has a radius of 0.164 m, and the box is 0.4 m long. Each contact gives a little.
    assert place(sim, "robot")[0] == approx(5 - 0.164, abs=0.01)
    assert place(sim, "box")[0] == approx(5 - 2 * 0.164 - 0.2, abs=0.03)


def test_an_arm_that_is_bolted_down_is_waited_for(load):
    arm = {"spawn_arm": {"model": "arm6"}, "name": "arm", "components": [{"contact_monitor": {}}]}
    sim = load(world(arm, person((-1.5, 0), (1.5, 0))))
    sim.run(3)
    assert not sim.read("collision")
    assert -1 < place(sim)[0] < 0
