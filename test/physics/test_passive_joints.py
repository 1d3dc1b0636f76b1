"""Springs, hitches, doors and links that meet: what moves with no motor, and what decides that."""

import math

import numpy as np
import pytest
from pytest import approx

from support.motion import G, drive
from support.robots import solid_box, tyre
from support.urdf import box, gazebo, inertial, joint, link, robot, tags
from support.worlds import prop, world
from support.worlds import robot as spawned

POST = (
    link("world")
    + link("post", box("0.1 0.1 0.1"), inertial(5, 0.01))
    + joint("world", "post", at="0 0 1.5")
)
WEIGHT = link("weight", more=inertial(2, 1e-4, at="0.5 0 0"))


def limit(effort=100, velocity=10, lower=-3.1, upper=3.1):
    return f'<limit lower="{lower}" upper="{upper}" effort="{effort}" velocity="{velocity}"/>'


def spring(name, stiffness, reference=0):
    return gazebo(tags(springStiffness=stiffness, springReference=reference), name)


def positions(sim, name, seconds):
    values = []
    stop = sim.subscribe("joint_states", lambda s: values.append(s.positions[s.names.index(name)]))
    sim.run(seconds)
    stop()
    return np.array(values)


def spawn(load, write, *parts, **keys):
    write("bot.urdf", robot(*parts))
    return load(world({"spawn_robot": {"model": "bot.urdf", **keys}, "name": "robot"}))


@pytest.mark.parametrize(("mass", "stiffness"), [(8, 2000), (40, 5000), (300, 20000)])
def test_a_sprung_base_sags_by_its_weight_and_still_drives(load, write, mass, stiffness):
    parts = [link("base", box("0.6 0.3 0.1"), solid_box(mass, 0.6, 0.3, 0.1))]
    damping = f'<dynamics damping="{math.sqrt(stiffness * mass / 4)}"/>'
    for name, x, y in (
        ("fl", 0.2, 0.25),
        ("fr", 0.2, -0.25),
        ("rl", -0.2, 0.25),
        ("rr", -0.2, -0.25),
    ):
        strut = f"{name}_strut"
        parts += link(strut, more=inertial(0.2, 1e-3)), tyre(name, 0.1, 0.5)
        travel = limit(lower=-0.1, upper=0.1) + damping
        parts.append(joint("base", strut, "prismatic", f"{x} {y} -0.1", "0 0 1", travel))
        parts += joint(strut, name, "continuous"), spring(f"{strut}_joint", stiffness)
    sim = spawn(load, write, *parts)
    assert positions(sim, "fl_strut_joint", 2)[-1] == approx(mass * G / 4 / stiffness, rel=0.01)
    assert drive(sim, 2, 0.4).own[-1, 0] == approx(0.4, rel=0.01)


def test_a_spring_rests_at_its_reference_and_swings_at_its_own_frequency(load, write):
    turning = joint("post", "weight", "revolute", axis="0 0 1", more=limit())
    sim = spawn(load, write, POST, WEIGHT, turning, spring("weight_joint", 8, 0.3))
    swing = positions(sim, "weight_joint", 1.5)
    assert swing.max() == approx(0.6, rel=0.01)
    half_period = math.pi * math.sqrt(2 * 0.5**2 / 8)
    assert swing.argmax() / len(swing) * 1.5 == approx(half_period, abs=0.03)


@pytest.mark.parametrize(
    ("name", "effort", "keys", "swings"),
    [
        ("weight", 100, {}, False),
        ("weight", 0, {}, True),
        ("pendulum", 100, {}, True),
        ("weight", 100, {"joint_modes": {"weight_joint": "passive"}}, True),
        ("weight", 100, {"repairs": {"held_joints": False}}, True),
        ("pendulum", 100, {"joint_modes": {"pendulum_joint": "position"}}, False),
    ],
)
def test_a_joint_is_held_unless_there_is_a_sign_that_it_is_passive(
    load, write, name, effort, keys, swings
):
    hinge = joint("post", name, "revolute", more=limit(effort, upper=4))
    sim = spawn(load, write, POST, WEIGHT.replace("weight", name), hinge, **keys)
    # Let go from the level, a free pendulum rises to the level on the other side.
    highest = positions(sim, f"{name}_joint", 1.2).max()
    assert highest == (approx(math.pi, abs=0.03) if swings else approx(0, abs=0.005))


@pytest.mark.parametrize(
    ("mobile", "velocity", "finger"), [(False, 0, 0), (False, 3, 0), (False, 3, 20), (True, 3, 20)]
)
def test_an_arm_whose_efforts_are_all_zero_holds_its_pose(load, write, mobile, velocity, finger):
    parts, parent = [POST], "post"
    if mobile:
        parts = [link("post", box("1 0.5 0.1"), solid_box(200, 1, 0.5, 0.1))]
        for name, x, y in (("fl", 1, 1), ("fr", 1, -1), ("rl", -1, 1), ("rr", -1, -1)):
            parts += tyre(name, 0.1, 1), joint("post", name, "continuous", f"{x} {y / 2} 0")
    for name, effort in (("upper", 0), ("fore", 0), ("hand", 0), ("finger", finger)):
        parts.append(WEIGHT.replace("weight", name))
        parts.append(joint(parent, name, "revolute", "0.2 0 0.1", more=limit(effort, velocity)))
        parent = name
    sim = spawn(load, write, *parts)
    sim.run(1)
    assert sim.read("joint_states").positions == approx([0] * (8 if mobile else 4), abs=0.01)


def test_damping_sets_the_speed_at_which_a_passive_slide_sinks(load, write):
    more = limit(0, lower=-1, upper=0) + '<dynamics damping="100"/>'
    sim = spawn(
        load, write, POST, WEIGHT, joint("post", "weight", "prismatic", axis="0 0 1", more=more)
    )
    sim.run(1)
    assert sim.read("joint_states").velocities[0] == approx(-2 * G / 100, rel=0.01)


@pytest.mark.parametrize(("behind", "length"), [(0.3, 0.5), (0.0, 0.8)])
def test_a_trailer_swings_to_the_angle_that_its_geometry_gives(load, write, behind, length):
    parts = [link("base", box("0.4 0.3 0.05"), solid_box(20, 0.4, 0.3, 0.05, "0.05 0 0"))]
    parts += link("ball", '<sphere radius="0.03"/>'), joint("base", "ball", at="0.2 0 -0.05")
    parts.append(link("cart", more=inertial(4, 0.05, at=f"{-length} 0 0")))
    parts.append(joint("base", "cart", "revolute", f"{-behind} 0 0", "0 0 1", limit(0)))
    for name, parent, x in (("", "base", 0), ("towed_", "cart", -length)):
        for side, y in (("a", 0.2), ("b", -0.2)) if name else (("left", 0.2), ("right", -0.2)):
            parts += (
                tyre(name + side, 0.08, 0.3),
                joint(parent, name + side, "continuous", f"{x} {y} 0"),
            )
    write("bot.urdf", robot(*parts))
    sim = load(world({"spawn_robot": {"model": "bot.urdf"}, "name": "robot"}, world="empty_floor"))
    drive(sim, 12, 0.5, 0.4)
    # Both axles point at the centre of the circle.
    radius = 0.5 / 0.4
    angle = math.atan(behind / radius) + math.asin(length / math.hypot(radius, behind))
    assert positions(sim, "cart_joint", 0.1)[-1] == approx(-angle, abs=0.01)


@pytest.mark.parametrize("collides", [False, True])
def test_links_collide_with_each_other_where_the_file_asks(load, write, collides):
    shelf = link("shelf", box("0.2 0.2 0.1"), inertial(1, 0.01)) + joint(
        "post", "shelf", at="0.5 0 -0.5"
    )
    block = link("block", box("0.1 0.1 0.1"), inertial(1, 0.002))
    block += link("guide", more=inertial(0.1, 1e-4))
    block += joint("post", "guide", "revolute", "0.5 0 0", "0 0 1", limit())
    block += joint("guide", "block", "prismatic", axis="0 0 1", more=limit(0, lower=-1, upper=0))
    asked = gazebo(tags(selfCollide="true"), "block") if collides else ""
    sim = spawn(load, write, POST, shelf, block, asked)
    assert positions(sim, "block_joint", 1.5)[-1] == approx(-0.4 if collides else -1, abs=0.003)


def test_a_robot_pushes_a_props_door_open(load, write):
    leaf = link("leaf", box("0.04 0.9 0.4"), solid_box(2, 0.04, 0.9, 0.4, "0 -0.45 0"), "0 -0.45 0")
    frame = (
        link("world")
        + link("frame", box("0.04 0.04 0.04"))
        + joint("world", "frame", at="0 0 0.25")
    )
    hinge = joint(
        "frame", "leaf", "revolute", axis="0 0 1", more=limit() + '<dynamics damping="0.5"/>'
    )
    write("panel.urdf", robot(frame, leaf, hinge))
    base = {"spawn_robot": {"model": "turtlebot4"}, "name": "robot"}
    sim = load(world(base, prop("panel.urdf", "panel", (0.6, 0.6, 0))))
    drive(sim, 6, 0.3)
    assert sim.state("robot").pose.position[0] > 1.6
    assert sim.state("panel/leaf").pose.yaw > 0.9


@pytest.mark.parametrize(("friction", "holds"), [(11, True), (9, False)])
def test_a_joint_holds_a_load_that_is_below_its_friction(load, write, friction, holds):
    more = f'<limit lower="-1" upper="1" effort="0" velocity="1"/><dynamics friction="{friction}"/>'
    lever = link("lever", box(), inertial(2, 0.01, at="0.5 0 0"))  # 9.81 N m
    hinge = joint("world", "lever", "revolute", "0 0 2", more=more)
    write("lever.urdf", robot(link("world"), lever, hinge))
    sim = load(world(spawned("lever.urdf")))
    sim.run(10)
    assert (abs(sim.read("joint_states").positions[0]) < 5e-4) == holds
