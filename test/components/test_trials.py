"""What a trial puts in a robot's way: people, collisions and faults."""

import math

import pytest
from pytest import approx

from roqsim import Pose, Twist

from support.worlds import prop, robot, world

FORWARD = {"test_cmd": [0.3, 0]}


def walker(**keys):
    return {
        "pedestrian": {"waypoints": [[2, -2], [2, 2], [-1, 2]], "speed": 1, **keys},
        "name": "person",
    }


def fault(field, to, active=False, **selection):
    config = {"overrides": [{"field": field, "to": to, **selection}], "active": active}
    return {"model_override": config, "name": "fault"}


@pytest.mark.parametrize(
    ("keys", "place"),
    [
        ({}, (-1 + 2 * 0.6, 2 - 2 * 0.8)),
        ({"route": "back_and_forth"}, (1, 2)),
        ({"route": "once"}, (-1, 2)),
        ({"pause": 1.5}, (0, 2)),
    ],
)
def test_a_pedestrian_walks_its_route(load, keys, place):
    sim = load(world(walker(**keys)))
    sim.run(9)
    assert sim.state("person").pose.position[:2] == approx(place, abs=0.04)


def test_a_pedestrian_faces_and_reports_its_velocity(load):
    sim = load(world(walker()))
    sim.run(6)
    state = sim.state("person")
    assert state.twist.linear == approx((-1, 0, 0))
    assert abs(state.pose.yaw) == approx(math.pi)


def test_lidars_and_cameras_see_a_pedestrian_pass(load):
    sim = load(world(robot(), walker()))
    assert sim.read("scan").ranges[255:286].min() > 5
    sim.run(2)
    assert sim.read("scan").ranges[255:286].min() == approx(2.04, abs=0.25)
    assert sim.read("depth").pixels[20, 140:180].min() == approx(2.06, abs=0.3)


def test_the_monitor_ignores_the_floor_and_latches_a_crash(load):
    sim = load(
        world(
            robot(diff_drive=FORWARD, contact_monitor={}),
            prop("box", "crate", (1, 0), motion="static"),
        )
    )
    reports = []
    sim.subscribe("collision", lambda hit: reports.append((sim.time, hit)))
    sim.run(3)
    # The hull covers 1 - 0.2 - 0.164 m, and loses half of the ramp's 1/3 s.
    assert min(time for time, hit in reports if hit) == approx(0.636 / 0.3 + 1 / 6, abs=0.06)
    sim.set_state("robot", Pose.at(-2, 0, -0.004))
    sim.run(1)
    assert (sim.read("collision"), sim.read("collision_with")) == (True, "crate")
    sim.reset()
    assert not sim.read("collision")


@pytest.mark.parametrize(
    "keys",
    [
        {"ignore": ["floor", "wall_east"]},
        {"ignore_prefixes": ["wall_"]},
        {"min_force": 1000},
        {"body": "left_wheel"},
    ],
)
def test_the_monitor_leaves_out_what_it_is_told_to(load, keys):
    sim = load(world(robot(at=(4.7, 0), diff_drive=FORWARD, contact_monitor=keys)))
    sim.run(2)
    assert sim.state("robot").pose.position[0] == approx(5 - 0.164, abs=0.01)
    assert not sim.read("collision")


def test_without_a_latch_a_brief_knock_is_still_told(load):
    sim = load(
        world(
            robot(contact_monitor={"latch": False, "rate_hz": 1}),
            prop("ball", "ball", (0, -1), mass=0.2),
        )
    )
    reports = []
    sim.subscribe("collision", reports.append)
    sim.set_state("ball", twist=Twist((0, 4, 0)))
    sim.run(0.5)
    sim.set_state("ball", Pose.at(3, 3))
    sim.run(1.5)
    assert reports == [False, True, False]


def test_a_friction_fault_lands_and_is_undone(load):
    sim = load(world(robot(), fault("geom_friction", 0.02, select=["floor", "*_wheel"])))
    sim.run(0.2)
    assert sim.write("override", True) == (True, "landed")
    sim.spawn("box", pose=Pose.at(3, 3))  # Recompiling must not lose it.
    sim.drive("robot", 0.4)
    sim.run(1)
    assert sim.state("robot").twist.linear[0] < 0.02 * 9.81
    assert sim.write("override", False) == (True, "landed")
    sim.run(0.4)
    assert sim.state("robot").twist.linear[0] == approx(0.4, rel=0.02)


def test_friction_above_that_of_the_other_geom_has_no_effect(load):
    sim = load(world(robot(), fault("geom_friction", 5, bodies=["left_wheel"])))
    sim.run(0.2)
    assert sim.write("override", True) == (False, "no_effect")
    assert sim.read("override_verified") == "no_effect"


def test_writing_what_is_already_there_has_no_effect(load):
    sim = load(world(robot(), fault("body_mass", 2.3, select=["base_link"])))
    assert sim.write("override", True) == (False, "no_effect")


def test_a_fault_is_untested_until_there_is_a_contact(load):
    sim = load(world(prop("box", "box", (0, 0, 1)), fault("geom_friction", 0.1, entity="box")))
    assert sim.write("override", True) == (True, "untested")
    sim.run(1)
    assert (sim.read("override_state"), sim.read("override_verified")) == (True, "landed")


def test_a_box_without_collision_masks_falls_through_the_floor(load):
    changes = [
        {"field": f"geom_{mask}", "entity": "box", "to": 0} for mask in ("contype", "conaffinity")
    ]
    sim = load(world(prop("box", "box"), {"model_override": {"overrides": changes}}))
    sim.run(0.2)
    assert sim.write("override", True) == (True, "landed")
    sim.run(1)
    assert sim.state("box").pose.position[2] == approx(-9.81 / 2, abs=0.02)


def test_weak_motors_and_added_mass_slow_a_robot_by_newtons_law(load):
    weak = fault("actuator_forcerange", 0.01, active=True, entity="robot")
    heavy = fault("body_mass", 10, select=["robot/base_link"]) | {"name": "load"}
    sim = load(world(robot(diff_drive=FORWARD), weak, heavy))
    assert sim.write("load/override", True) == (True, "landed")
    sim.run(2)
    mass = (
        10 + 2 * 0.2 + 2 * (0.002 + 0.00013) / 0.03575**2
    )  # With the wheels' and motors' inertia.
    assert sim.state("robot").twist.linear[0] == approx(2 * (2 * 0.01 / 0.03575) / mass, rel=0.03)
    sim.reset()
    assert (sim.read("fault/override_state"), sim.read("load/override_state")) == (True, False)


def test_the_target_of_a_fault_can_be_deleted(load):
    sim = load(world(prop("box", "box"), fault("body_mass", 9, entity="box")))
    sim.delete("box")
    assert sim.write("override", True) == (False, "no_effect")


def test_a_selection_that_matches_nothing_is_refused(problems):
    [problem] = problems(world(robot(), fault("geom_friction", 0.1, select=["left_whel"])))
    assert "did you mean 'left_wheel'" in problem


def test_a_fault_keeps_its_target_when_a_spawn_repeats_the_name(load):
    sim = load(world(robot(), fault("body_mass", 50, select=["base_link"])))
    sim.spawn("turtlebot4", name="second", pose=Pose.at(2, 2))
    assert sim.write("fault/override", True).message == "landed"
    model = sim._simulation.state.model
    assert [model.body(f"{name}/base_link").mass[0] == 50 for name in ("robot", "second")] == [
        True,
        False,
    ]


def test_a_robot_teleported_to_the_floor_stands_on_it(load):
    sim = load(world(robot("husky_a200")))
    standing = sim.state("robot").pose.position[2]
    sim.set_state("robot", Pose.at(2, 1, yaw=1))
    assert standing > 0.1
    assert sim.state("robot").pose.position == approx((2, 1, standing))


def test_a_misspelt_name_to_ignore_is_pointed_out(load, caplog):
    load(world(robot(contact_monitor={"ignore": ["flor"]})))
    assert "'flor', which is not in the world; did you mean 'floor'?" in caplog.text


def test_topics_are_valid_ros_names_and_not_the_nodes_own(load, problems):
    sim = load(world(robot(), fault("body_mass", 50, entity="robot") | {"name": "2nd wet-floor"}))
    assert sim._simulation.scene.port("override").full_topic == "/_2nd_wet_floor/override"
    assert (
        "the simulator itself publishes /clock"
        in problems(world(robot(lidar={"topics": {"scan": "/clock"}})))[0]
    )


def test_without_friction_things_stay_on_the_floor(load):
    slip = fault("geom_friction", 0, select=["floor", "left_wheel", "right_wheel"])
    sim = load(world(robot(), prop("box", "box", (2, 0), friction=0), slip))
    sim.run(0.5)
    heights = [sim.state(name).pose.position[2] for name in sim.entities]
    sim.write("fault/override", True)
    for _ in range(20):
        sim.run(0.05)
        assert [sim.state(name).pose.position[2] for name in sim.entities] == approx(
            heights, abs=0.002
        )
