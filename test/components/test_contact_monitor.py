"""The contact monitor misses nothing, however brief, and whatever moves its entity."""

import pytest
from pytest import approx

from roqsim import Pose, Twist

from support.worlds import prop, robot, world

BALL = """<mujoco><worldbody><body name="ball"><freejoint/>
<geom size="0.1" mass="1" solref="-200000 0" priority="1" condim="1"/></body></worldbody></mujoco>"""


def watched(entry, **keys):
    return entry | {"components": [{"contact_monitor": keys}]}


def first_report(sim, seconds):
    """When a collision is first told."""
    times = []
    sim.subscribe("collision", lambda hit: hit and times.append(sim.time))
    sim.run(seconds)
    return min(times, default=None)


@pytest.mark.parametrize("motion", ["physics", "static", "driven"])
def test_a_ball_that_hits_any_kind_of_body_is_told(load, write, motion):
    ball = prop(write("ball.xml", BALL), "ball", (-1.3, 0))
    sim = load(world(watched(prop("box", "box", motion=motion)), ball))
    sim.set_state("ball", twist=Twist((2, 0, 0)))
    assert first_report(sim, 1) == approx((1.3 - 0.2 - 0.1) / 2 + 1 / 60, abs=0.025)
    assert sim.read("collision_with") == "ball"


@pytest.mark.parametrize("other", ["physics", "static", "driven"])
def test_a_driven_body_that_runs_into_any_kind_of_body_is_told(load, other):
    boxes = (
        watched(prop("box", "mover", motion="driven")),
        prop("box", "other", (1, 0), motion=other),
    )
    sim = load(world(*boxes))
    sim.set_state("mover", twist=Twist((1, 0, 0)))
    assert first_report(sim, 1) == approx(0.6 + 1 / 60, abs=0.03)
    assert sim.read("collision_with") == "other"


def test_a_driven_body_that_meets_a_wall_is_told(load):
    sim = load(world(watched(prop("box", "mover", (4.3, 0), motion="driven"))))
    sim.set_state("mover", twist=Twist((1, 0, 0)))
    assert first_report(sim, 1) == approx(0.5 + 1 / 60, abs=0.03)
    assert sim.read("collision_with") == "wall_east"


def test_a_static_body_tells_of_a_driven_one_and_not_of_what_it_is_set_into(load):
    post = watched(prop("box", "post", (4.9, 0), motion="static"))
    sim = load(world(post, prop("box", "mover", (4, 0), motion="driven")))
    sim.set_state("mover", twist=Twist((1, 0, 0)))
    assert first_report(sim, 1) == approx(0.5 + 1 / 60, abs=0.03)
    assert sim.read("collision_with") == "mover"


@pytest.mark.parametrize("latch", [True, False])
@pytest.mark.parametrize("motion", ["physics", "static"])
def test_a_bounce_of_a_few_steps_is_told_whenever_it_comes(load, write, motion, latch):
    box = watched(prop("box", "box", motion=motion, mass=50), latch=latch, rate_hz=10)
    sim = load(world(box, prop(write("ball.xml", BALL), "ball", (-1, 0))))
    reports = []
    sim.subscribe("collision_with", reports.append)
    for late in range(6):
        sim.reset()
        reports.clear()
        sim.set_state("ball", Pose.at(-0.4 - late * 4 * sim.timestep, 0, 0.2), Twist((4, 0, 0)))
        sim.run(0.3)
        assert sim.state("ball").twist.linear[0] < -1
        assert reports == ["", "ball", *["ball" * latch] * 2]


def test_every_graze_that_turns_a_robot_aside_is_told(load):
    barrel = prop("barrel", "barrel", (1, 0), motion="static")
    sim = load(world(robot(contact_monitor={}), barrel, gravity=[0, 0, 0]))
    model = sim._simulation.state.model
    reach = 0.164 + model.geom_size[model.body("barrel/barrel").geomadr[0], 0]
    for number, depth in enumerate((-0.002, *[0.0005, 0.001, 0.002, 0.004] * 4)):
        sim.reset()
        sim.set_state(
            "robot", Pose.at(0.7 - 0.0013 * number, reach - depth, 0.05), Twist((2, 0, 0))
        )
        sim.run(0.3)
        pushed = sim.state("robot").twist.linear[1] > 1e-3
        assert (sim.read("collision"), pushed) == (depth > 0, depth > 0), depth


def slab(name, height):
    return f'<geom name="{name}" type="box" size="1 1 {height / 2}" pos="2 0 {height / 2}"/>'


@pytest.mark.parametrize(
    ("scene", "model", "hit"),
    [
        ('<geom name="ground" type="plane" size="0 0 1"/>', "", ""),
        ('<geom name="floor" type="box" size="9 9 1" pos="0 0 -1"/>', "", ""),
        ('<geom type="plane" size="0 0 1"/>', slab("floor", 0.3), "thing"),
        ('<geom type="plane" size="0 0 1"/>', slab("floor", 0.001), ""),
        ('<geom type="plane" size="0 0 1"/>' + slab("floor", 0.3), "", "floor"),
        (
            '<geom type="plane" size="0 0 1"/>'
            '<geom name="end" type="plane" size="0 0 1" pos="1 0 0" zaxis="-1 0 0"/>',
            "",
            "end",
        ),
    ],
    ids=["plane", "box floor", "rammed prop", "driven over", "rammed platform", "upright plane"],
)
def test_only_the_ground_is_ignored(load, write, scene, model, hit):
    write("scene.xml", f"<mujoco><worldbody>{scene}</worldbody></mujoco>")
    write("thing.xml", f"<mujoco><worldbody><body>{model}</body></worldbody></mujoco>")
    things = [prop("thing.xml", "thing", (0, 0, 0), motion="static")] if model else []
    driver = robot(diff_drive={"test_cmd": [0.4, 0]}, contact_monitor={})
    sim = load(world(driver, *things, world="scene.xml"))
    sim.run(4)
    assert sim.read("collision_with") == hit
    assert (sim.state("robot").pose.position[0] > 1.4) == (not hit)
