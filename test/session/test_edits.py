"""Pushing, pulling and placing bodies, spawning shapes, batches, and saving the world."""

import math

import numpy as np
import pytest
import trimesh
from PIL import Image
from pytest import approx

import roqsim
from roqsim import Pose, Twist
from roqsim.core import commands as c
from roqsim.core.commands import Body, RunState

from support.worlds import prop, robot, world

HIGH = Pose.at(0, 0, 50)


@pytest.fixture
def sim(load):
    return load("empty_floor")


def do(sim, command):
    return sim._session.execute(command)


def ball(sim, mass=1.0, pose=HIGH, **keys):
    return do(sim, c.SpawnShape("sphere", (0.1,), pose=pose, mass=mass, **keys))


@pytest.mark.parametrize("mass", [0.01, 40.0])
def test_a_force_is_an_acceleration_held_for_120_ms(sim, mass):
    name = ball(sim, mass)
    do(sim, c.ApplyForce(Body(name), HIGH.position, (10.0, 0.0, 0.0)))
    sim.run(0.5)
    assert sim.state(name).twist.linear[0] == approx(10 * 0.12)
    assert sim.state(name).twist.angular == approx((0, 0, 0), abs=1e-9)


def test_a_new_force_replaces_the_last_and_outlasts_a_spawn(sim):
    name = ball(sim)
    do(sim, c.ApplyForce(Body(name), HIGH.position, (10.0, 0.0, 0.0)))
    sim.run(0.06)
    do(sim, c.ApplyForce(Body(name), sim.state(name).pose.position, (0.0, 5.0, 0.0)))
    sim.run(0.06)
    ball(sim, pose=Pose.at(9, 9, 9))
    sim.run(0.3)
    assert sim.state(name).twist.linear[:2] == approx((10 * 0.06, 5 * 0.12))


def test_a_force_off_the_centre_turns_the_body(sim):
    name = ball(sim, 2.0)
    do(sim, c.ApplyForce(Body(name), (0.0, 0.1, 50.0), (0.1, 0.0, 0.0)))
    sim.run(0.2)
    inertia = 0.4 * 2.0 * 0.1**2
    assert sim.state(name).twist.angular[2] == approx(-0.1 * 0.2 * 0.12 / inertia, rel=1e-3)


def test_a_torque_is_not_scaled_by_mass(sim):
    name = ball(sim, 5.0)
    do(sim, c.ApplyTorque(Body(name), (0.0, 0.0, 0.3)))
    sim.run(0.5)
    assert sim.state(name).twist.angular[2] == approx(0.3 * 0.12 / (0.4 * 5.0 * 0.1**2))


@pytest.mark.parametrize("mass", [0.005, 30.0])
def test_the_wire_holds_any_mass_at_the_same_sag(sim, mass):
    name = ball(sim, mass)
    do(sim, c.AttachWire(Body(name), HIGH.position))
    do(sim, c.DragWire(60.0, (1.0, 0.0, 50.0)))
    sim.run(3)
    assert sim.state(name).pose.position == approx((1, 0, 50 - 9.81 / 60), abs=1e-3)
    do(sim, c.DragWire(0.0))
    sim.run(0.5)
    assert sim.state(name).twist.linear[2] == approx(-9.81 * 0.5, abs=0.03)


def test_loads_do_not_pass_to_a_namesake_or_outlast_a_reset(load):
    sim = load(world(prop("ball", "kept", at=(3, 0, 50))))
    name = ball(sim)
    do(sim, c.ApplyForce(Body(name), HIGH.position, (10.0, 0.0, 0.0)))
    do(sim, c.ApplyForce(Body("kept"), (3.0, 0.0, 50.0), (10.0, 0.0, 0.0)))
    sim.step()
    sim.delete(name)
    assert ball(sim) == name
    sim.run(0.02)
    assert sim.state(name).twist.linear[0] == 0
    sim.reset()
    sim.run(0.2)
    assert sim.state("kept").twist.linear[0] == 0


@pytest.mark.parametrize(
    ("shape", "size", "height"),
    [
        ("box", (0.2, 0.3, 0.4), 0.2),
        ("sphere", (0.25,), 0.25),
        ("cylinder", (0.3, 0.2), 0.1),
        ("capsule", (0.1, 0.4), 0.3),
        ("capsule", (0.1, 0.0), 0.1),
    ],
)
def test_a_shape_rests_at_the_height_of_its_size(sim, shape, size, height):
    name = do(sim, c.SpawnShape(shape, size, pose=Pose.at(0, 0, height + 0.01)))
    sim.run(0.4)
    assert sim.state(name).pose.position == approx((0, 0, height), abs=2e-3)


def test_planes_height_maps_and_meshes_bear_a_ball(sim, tmp_path):
    Image.fromarray(np.array([[100, 100, 100, 200]] * 4, np.uint8)).save(tmp_path / "map.png")
    trimesh.creation.box((1, 1, 6)).export(tmp_path / "block.stl")
    do(sim, c.SpawnShape("plane", (0.5,)))
    do(sim, c.SpawnShape("height_map", (10, 0, 6, 6, 0.01, 1.0), file=str(tmp_path / "map.png")))
    block = str(tmp_path / "block.stl")
    do(sim, c.SpawnShape("mesh", pose=Pose.at(-5, 0), motion="static", file=block))
    tops = {0: 0.5, 9.3: 2.0, -5: 3.0}
    names = [ball(sim, pose=Pose.at(x, 0.2, top + 0.15)) for x, top in tops.items()]
    sim.run(0.6)
    heights = [sim.state(name).pose.position[2] - 0.1 for name in names]
    assert heights == approx(list(tops.values()), abs=3e-3)


def test_a_kinematic_shape_keeps_its_velocity(sim):
    name = ball(sim, motion="driven", twist=Twist((0.5, 0.0, 0.0)))
    sim.run(1)
    assert sim.state(name).pose.position == approx((0.5, 0, 50), abs=0.01)


def test_coordinates_and_poses_are_set_at_rest(load):
    sim = load(world(robot()))
    name = ball(sim)
    sim.run(0.1)
    do(sim, c.SetPose(Body(name), Pose.at(1, 2, 3, yaw=0.5)))
    assert sim.state(name).pose.position == (1, 2, 3)
    assert sim.state(name).twist == Twist()
    count = sim._simulation.state.model.nq - 7
    turned = (2.0, 1.0, 0.5, math.cos(0.4), 0.0, 0.0, math.sin(0.4))
    do(sim, c.SetCoordinates(Body("robot"), turned + (0.0,) * (count - 7)))
    assert sim.state("robot").pose.position == (2, 1, 0.5)
    assert sim.state("robot").pose.yaw == approx(0.8)


@pytest.mark.parametrize(
    "bad",
    [
        c.SetCoordinates(Body("robot"), (1.0,)),
        c.SetPose(Body("robot", 1), Pose()),
        c.SetPose(Body("robot"), Pose(orientation=(0, 0, 0, 0))),
        c.ApplyForce(Body("robot", 99), (0, 0, 0), (0, 0, 1)),
        c.ApplyTorque(Body("nobody"), (0, 0, 1)),
        c.DragWire(math.nan),
        c.Delete("nobody"),
        c.SpawnShape("box", (1.0, -1.0, 1.0)),
        c.SpawnShape("sphere", (1.0,), mass=0.0),
        c.SpawnShape("mesh", file="missing.obj"),
        c.SaveWorld("shared.xml"),
        c.Step(-1),
    ],
    ids=lambda command: type(command).__name__,
)
def test_a_batch_with_one_bad_member_changes_nothing(load, bad):
    sim = load(world(robot(), prop("box", "crate", at=(2, 0))))
    before = sim.state("robot")
    good = (
        c.SetRunState(RunState.PAUSED),
        c.SpawnShape("sphere", (0.1,)),
        c.SetPose(Body("robot"), HIGH),
        c.Delete("crate"),
    )
    with pytest.raises(roqsim.InputError):
        do(sim, c.Batch((*good, bad)))
    assert (sim.entities, sim.state("robot")) == (["crate", "robot"], before)
    assert sim._session.run_state is RunState.PLAYING


def test_batched_steps_add_up_until_a_resume_drops_them(sim):
    session = sim._session
    do(sim, c.Batch((c.Step(3),)))
    do(sim, c.Batch((c.SetRunState(RunState.PAUSED), c.Step(4))))
    assert [session.advance(100), session.advance(100)] == [7, 0]
    do(sim, c.Batch((c.Step(50),)))
    do(sim, c.Batch((c.SetRunState(RunState.PLAYING), c.SetRunState(RunState.PAUSED))))
    assert session.advance(100) == 0


def test_a_saved_world_loads_with_everything_in_place(load, tmp_path):
    sim = load(world(robot(at=(1, 1, None, 0.7)), prop("shelf", "shelf", at=(-2, 0))))
    trimesh.creation.box((1, 1, 1)).export(tmp_path / "block.stl")
    do(sim, c.SpawnShape("mesh", pose=Pose.at(3, 3, 4), file="block.stl"))
    sim.drive("robot", 0.3)
    sim.run(0.3)
    do(sim, c.SaveWorld("saved.xml"))
    do(sim, c.SaveWorld("saved.xml"))
    (tmp_path / "block.stl").unlink()
    twin = load(tmp_path / "saved.xml")
    for link in ("robot/base_link", "mesh/base_link"):
        assert twin.state(link).pose.position == approx(sim.state(link).pose.position, abs=1e-4)
        assert twin.state(link).pose.yaw == approx(sim.state(link).pose.yaw, abs=1e-4)


def test_a_save_replaces_no_other_file_and_stays_in_its_folders(load, write, tmp_path):
    sim = load(write("inner/world.yaml", world()))
    mine = write("inner/mine.xml", "<mujoco/>")
    with pytest.raises(roqsim.InputError, match="not a saved world"):
        do(sim, c.SaveWorld("mine.xml"))
    with pytest.raises(roqsim.InputError, match="outside"):
        do(sim, c.Batch((c.SaveWorld("../out.xml"),), confined=True))
    assert mine.read_text() == "<mujoco/>"
    assert not (tmp_path / "out.xml").exists()
