"""Robots on slopes, ice, terrain and moving decks."""

import math

import numpy as np
import pytest
from pytest import approx

from roqsim import Pose, Twist

from support.motion import TICK, G, creep, drive, own_velocity, tilt
from support.robots import friction, generate
from support.urdf import box, inertial, link
from support.urdf import robot as urdf
from support.worlds import prop, robot, world

BUNDLED = ["turtlebot4", "turtlebot3_waffle", "husky_a200", "omni_base"]
# Generated robots with a swivel caster, four wheels and mecanum wheels, and tyres of friction 1.
BASES = [*BUNDLED, 8, 3, 5]


@pytest.fixture
def model(request, write):
    name = request.param
    return name if name in BUNDLED else str(write("base.urdf", generate(name).urdf))


def scene(*geoms):
    return f"<mujoco><worldbody>{''.join(geoms)}</worldbody></mujoco>"


def slope(degrees, mu=1):
    """It rises along x."""
    return scene(f'<geom type="plane" size="0 0 1" euler="0 {-degrees} 0" friction="{mu}"/>')


def sheet(mu):
    return urdf(link("sheet", box("30 30 0.02"), inertial(500, 1000)), friction("sheet", mu))


@pytest.mark.parametrize("model", BASES, indirect=True)
def test_a_base_climbs_a_slope_at_its_speed_and_parks_on_it(load, write, model):
    write("slope.xml", slope(8))
    sim = load(world(robot(model), world="slope.xml"))
    sim.run(0.5)
    assert drive(sim, 1.5, 0.2).own[-1, 0] == approx(0.2, rel=0.02)
    drive(sim, 1.5)
    assert tilt(sim) == approx(math.radians(8), abs=0.003)
    assert creep(sim, 5) < 0.001


@pytest.mark.parametrize("mu", [0.1, 0.25])
def test_a_base_slides_down_a_slope_that_is_too_steep_for_its_friction(load, write, mu):
    write("slope.xml", slope(20, mu))
    sim = load(world(robot("husky_a200"), world="slope.xml"))
    sim.run(0.5)
    before = own_velocity(sim)[0]
    sim.run(1)
    angle = math.radians(20)
    expected = G * (math.sin(angle) - mu * math.cos(angle))
    assert before - own_velocity(sim)[0] == approx(expected, rel=0.02)


def test_a_cart_with_one_caster_takes_the_foot_of_a_ramp(load, write):
    ramp = '<geom type="plane" size="0 0 1" pos="1 0 0" euler="0 -5 0"/>'
    write("ramp.xml", scene('<geom type="plane" size="0 0 1"/>', ramp))
    write("cart.urdf", generate(36).urdf)
    sim = load(world(robot("cart.urdf"), world="ramp.xml"))
    speeds = drive(sim, 5, 0.4).own[:, 0]
    assert sim.state("robot").pose.position[0] == approx(2, abs=0.03)
    assert speeds[speeds.argmax() :].min() > 0.38


@pytest.mark.parametrize("model", BASES, indirect=True)
def test_no_base_gains_more_on_ice_than_its_friction_allows(load, write, model):
    write("ice.urdf", sheet(0.02))
    ice = prop("ice.urdf", "ice", motion="static")
    sim = load(world(ice, robot(model), world="empty_floor"))
    sim.run(0.3)
    gained = drive(sim, 1, 1.0).centre[-1, 0]
    assert 0.4 * 0.02 * G < gained <= 1.01 * 0.02 * G


def test_a_base_whose_wheels_all_spin_gains_exactly_what_friction_gives(load, write):
    write("ice.xml", slope(0, 0.05))
    sim = load(world(robot("husky_a200"), world="ice.xml"))
    speeds = drive(sim, 1, 1.0).centre[:, 0]
    assert (speeds[-1] - speeds[0]) / (1 - TICK) == approx(0.05 * G, rel=0.01)


@pytest.mark.parametrize("model", ["turtlebot4", "omni_base", 3], indirect=True)
@pytest.mark.parametrize(
    "twist",
    [Twist((0, 0.2, 0)), Twist((0, 0, 0.3)), Twist((0.1, 0, 0), (0, 0, 0.4))],
    ids=["sideways", "upwards", "turning"],
)
def test_a_driven_deck_carries_what_stands_on_it(load, write, model, twist):
    write("deck.urdf", urdf(link("deck", box("4 4 0.1"), inertial(100, 100))))
    deck = prop("deck.urdf", "deck", (0, 0, 0.1), motion="driven")
    sim = load(world(deck, robot(model, at=(0.5, 0.3)), world="empty_floor"))
    sim.run(0.3)
    sim.set_state("deck", None, twist)
    sim.run(0.5)

    def place():
        return sim.state("robot").pose.relative_to(sim.state("deck").pose)

    before = place()
    assert before.position[:2] == approx((0.5, 0.3), abs=0.03)
    sim.run(2)
    assert place().position == approx(before.position, abs=0.002)
    assert place().yaw == approx(before.yaw, abs=0.002)


TERRAIN = """
<mujoco><asset><hfield name="hill" nrow="4" ncol="4" size="6 6 0.8 0.1"
  elevation="0 0 0 0  0 1 1 0  0 1 1 0  0 0 0 0"/></asset>
<worldbody><geom type="hfield" hfield="hill" pos="0 0 -0.3"/></worldbody></mujoco>
"""


@pytest.mark.parametrize("model", ["turtlebot4", "husky_a200"])
@pytest.mark.parametrize(("x", "height"), [(0.5, 0.5), (4.0, 0.1), (-5.0, -0.1)])
def test_a_model_with_no_z_stands_on_the_terrain_under_it(load, write, model, x, height):
    write("hill.xml", TERRAIN)
    sim = load(world(robot(model, at=(x, 0.2)), world="hill.xml"))
    level = load(model).state("robot").pose.position[2]
    start = sim.state("robot").pose.position
    assert start[2] == approx(height + level, abs=0.01)
    assert np.abs(drive(sim, 0.5).centre).max() < 0.05, "it neither drops nor is thrown"


GROUNDS = {
    "plane": '<worldbody><geom type="plane" size="0 0 1" pos="0 0 0.5"/></worldbody>',
    "height field": TERRAIN.strip().removeprefix("<mujoco>").removesuffix("</mujoco>"),
    "box": '<worldbody><geom type="box" size="3 3 1" pos="0 0 -0.5"/></worldbody>',
    "cylinder": '<worldbody><geom type="cylinder" size="3 0.25" pos="0 0 0.25"/></worldbody>',
    "mesh": '<asset><mesh name="rock" vertex="-3 -3 .5  3 -3 .5  3 3 .5  -3 3 .5  0 0 -1"/></asset>'
    '<worldbody><geom type="mesh" mesh="rock"/></worldbody>',
}


@pytest.mark.parametrize("ground", GROUNDS)
@pytest.mark.parametrize("motion", ["physics", "static", "driven"])
def test_a_prop_stands_on_ground_of_any_shape(load, write, ground, motion):
    write("ground.xml", f"<mujoco>{GROUNDS[ground]}</mujoco>")
    level, raised = (
        load(world(prop("box", "box", (0.3, 0.2), motion=motion), world=name)).state("box").pose
        for name in ("empty_floor", "ground.xml")
    )
    assert raised.position[2] - level.position[2] == approx(0.5, abs=1e-3)


def test_a_spawned_model_stands_on_a_prop_under_it(load, write):
    write("slab.urdf", urdf(link("slab", box("2 2 0.2"), inertial(100, 30))))
    sim = load(world(prop("slab.urdf", "slab", (2, 0), motion="static")))
    on_floor, on_slab = (sim.spawn("turtlebot4", pose=Pose.at(x, 0, 0)) for x in (-2, 2))
    heights = [sim.state(name).pose.position[2] for name in (on_floor, on_slab)]
    assert heights[1] - heights[0] == approx(0.2, abs=0.001)


def test_a_model_does_not_stand_on_what_it_would_fall_through(load, write):
    ghost = '<geom type="box" size="3 3 0.1" pos="0 0 0.1" contype="2" conaffinity="2"/>'
    write("ghost.xml", scene('<geom type="plane" size="0 0 1"/>', ghost))
    sim = load(world(prop("box", "box", (0, 0)), world="ghost.xml"))
    assert sim.state("box").pose.position[2] == approx(0, abs=1e-3)


def test_a_free_model_stands_on_the_hull_of_a_hollow_mesh(load, write):
    valley = (
        '<asset><mesh name="valley" inertia="shell" face="0 1 4  0 4 3  1 2 5  1 5 4"'
        ' vertex="-3 -3 1  0 -3 0  3 -3 1  -3 3 1  0 3 0  3 3 1"/></asset>'
        '<worldbody><geom type="mesh" mesh="valley" euler="0 0 20"/></worldbody>'
    )
    write("valley.xml", f"<mujoco>{valley}</mujoco>")
    sim = load(world(robot("turtlebot4", at=(0.4, 0.1)), world="valley.xml"))
    assert sim.state("robot").pose.position[2] == approx(1, abs=0.01)
    assert np.abs(drive(sim, 0.5).centre).max() < 0.05, "it neither drops nor is thrown"


@pytest.mark.parametrize(
    ("override", "mu"),
    [({"solref": [0.01]}, 0.03), ({"solimp": [0.95]}, 0.03), ({"friction": [0.06]}, 0.06)],
)
def test_a_contact_override_changes_only_its_own_keys_and_faults_still_work(
    load, write, override, mu
):
    write("ice.xml", slope(0, 0.03).replace("<geom", '<geom name="ice"'))
    fault = {
        "model_override": {"overrides": [{"field": "geom_friction", "select": ["ice"], "to": 0.01}]}
    }
    sim = load(world(robot("husky_a200"), fault, world="ice.xml", contact_override=override))
    before = drive(sim, 0.5, 1.0).centre[-1, 0]
    assert before == approx(0.5 * mu * G, rel=0.05)
    assert sim.write("override", True) == (True, "landed")
    assert drive(sim, 0.5, 1.0).centre[-1, 0] - before == approx(0.5 * 0.01 * G, rel=0.05)
