"""What a lidar sees of the robot that carries it, and from a link that moves."""

import math

import numpy as np
import pytest
from pytest import approx

from support.urdf import WALL, binary_stl, box, cuboid, gazebo, inertial, joint, link, robot, tags
from support.worlds import distance_to_walls, world
from support.worlds import robot as spawned

BASE = link("world") + link("base", box("1 1 0.2")) + joint("world", "base", at="0 0 0.1")
HOUSING = '<cylinder radius="0.04" length="0.06"/>'
ANGLES = np.radians(np.arange(360))
ROOM = np.array([distance_to_walls(0, 0, angle) for angle in ANGLES])
LIMIT = '<limit lower="-1" upper="1" effort="50" velocity="5"/>'


def lidar(on="laser", rows=""):
    sweep = tags(horizontal=tags(samples=360, min_angle=0, max_angle=ANGLES[-1])) + rows
    beams = tags(scan=sweep, range=tags(min=0.1, max=20))
    return gazebo(f'<sensor name="it" type="gpu_lidar">{tags(lidar=beams)}</sensor>', on)


def laser(parent="base", at="0 0 0.3", shape=HOUSING):
    return link("laser", shape) + joint(parent, "laser", at=at) + lidar()


def room_with_a_face(behind, half_width):
    """The ranges from the middle of the room, with a flat face across the backward beam."""
    with np.errstate(divide="ignore"):
        to_face = -behind / np.cos(ANGLES)
    shaded = (to_face > 0) & (abs(to_face * np.sin(ANGLES)) < half_width)
    return np.where(shaded, to_face, ROOM)


@pytest.mark.parametrize("form", ["box", "mesh", "on a joint", "part of the base"])
def test_cargo_casts_its_shadow_and_the_housing_none(load, write, tmp_path, form):
    (tmp_path / "cargo.stl").write_bytes(binary_stl(cuboid(0.2, 0.3, 0.4) - (0.1, 0.15, 0.2)))
    shape = '<mesh filename="cargo.stl"/>' if form == "mesh" else box("0.2 0.3 0.4")
    kind = "revolute" if form == "on a joint" else "fixed"
    parts = BASE + link("cargo", shape) + joint("base", "cargo", kind, "-0.4 0 0.3", more=LIMIT)
    if form == "part of the base":
        drawn = f'<visual><origin xyz="-0.4 0 0.3"/><geometry>{shape}</geometry></visual>'
        parts = link("world") + link("base", box("1 1 0.2"), drawn) + joint("world", "base")
    sim = load(write("bot.urdf", robot(parts, laser())))
    assert sim.read("scan").ranges == approx(room_with_a_face(0.3, 0.15), abs=1e-4)


def test_a_round_post_hides_the_angle_that_it_subtends(load, write):
    post = link("post", '<cylinder radius="0.05" length="1"/>') + joint(
        "base", "post", at="0 0.4 0.5"
    )
    ranges = load(write("bot.urdf", robot(BASE, post, laser()))).read("scan").ranges
    hidden = abs(ANGLES - math.pi / 2) < math.asin(0.05 / 0.4)
    assert ((ranges < 1) == hidden).all()
    assert ranges[90] == approx(0.35)


def test_a_housing_that_is_a_mesh_hides_nothing(load, write, tmp_path):
    (tmp_path / "case.stl").write_bytes(binary_stl(cuboid(0.25, 0.25, 0.1) - (0.125, 0.125, 0.05)))
    sim = load(write("bot.urdf", robot(BASE, laser(shape='<mesh filename="case.stl"/>'))))
    assert sim.read("scan").ranges == approx(ROOM, abs=1e-4)


def test_a_world_can_have_the_beams_pass_through_the_robot(load, write):
    cargo = link("cargo", box("0.2 0.3 0.4")) + joint("base", "cargo", at="-0.4 0 0.3")
    path = write("bot.urdf", robot(BASE, cargo, laser()))
    sim = load(path, overrides={"components.robot.lidar.exclude_body": "base"})
    assert sim.read("scan").ranges == approx(ROOM, abs=1e-4)


def test_the_low_rows_of_a_3d_lidar_meet_its_own_deck(load, write):
    rows = tags(vertical=tags(samples=2, min_angle=-math.pi / 4, max_angle=0))
    mounted = link("laser", HOUSING) + joint("base", "laser", at="0 0 0.3") + lidar(rows=rows)
    low, level = load(write("bot.urdf", robot(BASE, mounted))).read("points").points
    assert low[:, 2] == approx(-0.2, abs=1e-5)
    assert np.linalg.norm(level, axis=1) == approx(ROOM, abs=1e-4)


def held_at(write, position, *parts):
    entry = spawned(str(write("bot.urdf", robot(BASE, *parts))))
    entry["components"] = [{"arm_controller": {"rest": {"head_joint": position}}}]
    return world(entry)


@pytest.mark.parametrize("housing_on", ["laser", "base"])
def test_on_a_turning_link_it_sweeps_the_room_and_the_cargo(load, write, housing_on):
    head = link("head", more=inertial(1, 0.01)) + joint(
        "base", "head", "revolute", "0 0 0.3", "0 0 1", LIMIT
    )
    cargo = link("cargo", box("0.2 0.3 0.4")) + joint("base", "cargo", at="-0.4 0 0.3")
    mounted = laser("head", "0 0 0", HOUSING if housing_on == "laser" else "")
    if housing_on == "base":
        mounted += link("dome", HOUSING) + joint("base", "dome", at="0 0 0.3")
    sim = load(held_at(write, math.radians(30), head, cargo, mounted))
    sim.run(1)
    assert sim.read("scan").ranges == approx(np.roll(room_with_a_face(0.3, 0.15), -30), abs=0.005)


def test_on_a_tilting_link_it_meets_the_floor_ahead(load, write):
    head = link("head", more=inertial(1, 0.01)) + joint(
        "base", "head", "revolute", "0.6 0 0.9", more=LIMIT
    )
    sim = load(held_at(write, 0.5, head, laser("head", "0 0 0")))
    sim.run(1)
    assert sim.read("scan").ranges[[0, 90]] == approx([1 / math.sin(0.5), WALL], abs=0.005)
