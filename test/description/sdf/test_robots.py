"""Joints, drives and sensors of SDF models."""

import math

import numpy as np
import pytest
from pytest import approx

from roqsim.geometry import Pose

from support import sdf, urdf, worlds
from support.motion import drive
from support.sdf import inertial, joint, link, model, pose, ranges, rover, shape, solid, world
from support.urdf import tags

BOB = inertial(1, 4e-5) + solid(shape("sphere", radius=0.01))


def assert_drives(sim):
    assert drive(sim, 2, 0.4, 0.5).own[-1] == approx((0.4, 0, 0.5), abs=0.01)


def place(sim, body):
    state = sim._simulation.state
    state.update_poses()
    return state.data.body(body).xpos.copy()


def path(sim, body, seconds):
    return np.array([sim.step(1) or place(sim, body) for _ in range(round(seconds / sim.timestep))])


def test_a_robot_as_a_target_drives_and_senses_in_the_empty_room(load, write):
    sim = load(write("rover.sdf", sdf.sdf(rover())))
    assert ranges(sim, "robot") == approx([5] * 4, abs=1e-3)
    assert_drives(sim)
    odometry, truth = sim.read("odom").pose, sim.state("robot").pose
    assert (*odometry.position[:2], odometry.yaw) == approx(
        (*truth.position[:2], truth.yaw), abs=0.04
    )


def test_a_robot_in_a_world_starts_where_the_file_says(load, write):
    robot = rover("robot", pose(1, 0, 0, 0, 0, math.pi / 2))
    sim = load(write("w.sdf", world(robot, sdf.static("crate", (1, 3, 0.5)))))
    assert ranges(sim, "robot") == approx([math.inf, math.inf, 2.5, math.inf])
    assert_drives(sim)


def test_two_robots_in_a_world_have_their_own_topics(run, write):
    write("rover/model.sdf", sdf.sdf(rover()))
    robots = (sdf.include("model://rover", pose(x), name=n) for x, n in enumerate("ab"))
    code, out, _ = run("check", write("w.sdf", world(*robots, sdf.probe())))
    assert code == 0
    assert {"/a/cmd_vel", "/b/cmd_vel", "/a/scan", "/b/scan", "/probe/scan"} <= set(out.split())


def test_a_robot_is_spawned_and_a_cart_with_the_same_wheels_is_a_prop(load, write):
    sim = load("empty_room")
    sim.spawn(write("rover.sdf", sdf.sdf(rover("robot"))))
    assert_drives(sim)
    before = sim.endpoints
    cart = rover("cart").replace("gz-sim-diff-drive-system", "x").replace(sdf.lidar(), "")
    cart = cart[: cart.index("<plugin")] + "</model>"
    sim.spawn(write("cart.sdf", sdf.sdf(cart)), pose=Pose.at(-3, -3))
    assert sim.endpoints == before


def test_a_plugin_finds_the_joints_of_a_nested_model(load, write):
    body, plugin = rover("base").removesuffix("</model>").split("<plugin")
    outer = model("outer", body, "</model><plugin", plugin.replace("_joint>l", "_joint>base::l"))
    assert_drives(load(write("outer.sdf", sdf.sdf(outer))))


def test_two_copies_of_a_robot_in_one_model_each_have_their_drive(load, write):
    write("rover/model.sdf", sdf.sdf(rover()))
    copies = (sdf.include("model://rover", pose(0, y), name=n) for n, y in (("a", 0), ("b", 3)))
    assert_drives(load(write("w.sdf", world(model("robot", *copies)))))


def test_a_robot_carries_a_static_model_and_a_link_that_has_no_joint(load, write):
    """The joint has the name of the model that it attaches, as is usual in old files."""
    write("gps/model.sdf", sdf.sdf(model("gps", tags(static=1), link("link", BOB))))
    gps = sdf.include("model://gps", pose(0, 0, 0.12)) + joint("gps", "fixed", "base", "gps::link")
    sim = load(write("rover.sdf", sdf.sdf(rover("rover", link("footprint"), gps), version="1.5")))
    assert sim.entities == ["robot"]
    assert_drives(sim)


def test_the_added_root_stays_in_tf_without_the_links(load, write):
    path = write("rover.sdf", sdf.sdf(rover()))
    entries = worlds.robot(str(path)), {"ros2_bridge": {"publish_link_frames": False}}
    sim = load(worlds.world(*entries))
    ports = sim._simulation.scene.ports.values()
    kept = [p.key for p in ports if "tf" in p.topic and sim._session.world.bridge.publishes(p)]
    edges = {(t.parent, t.child) for key in kept for t in sim.read(key).transforms}
    assert {("odom", "model_origin"), ("model_origin", "base")} <= edges
    assert ("base", "mast") not in edges


def test_a_floor_of_boxes_is_no_collision_but_a_kerb_is(load, write):
    slab = sdf.static("slab", (0, 0, -0.1), shape("box", size="9 9 0.2"))
    carpet = sdf.static("carpet", (1, 0, 0.001), shape("box", size="1 1 0.002"))
    kerb = sdf.static("kerb", (2.5, 0, 0.04), shape("box", size="1 1 0.08"))
    write("w.sdf", world(slab, carpet, kerb, ground=False))
    robot = worlds.robot(str(write("rover.sdf", sdf.sdf(rover()))), contact_monitor={})
    sim = load(worlds.world(robot, world="w.sdf"))
    drive(sim, 5.5, 0.3)
    assert sim.state("robot").pose.position[0] == approx(1.65, abs=0.05)
    assert sim.read("collision_with") == ""
    drive(sim, 2, 0.3)
    assert sim.read("collision_with") == "kerb"


def test_a_world_includes_a_urdf(load, write):
    write("crate/model.config", tags(model=tags(name="crate", sdf="crate.urdf")))
    write("crate/crate.urdf", urdf.robot(urdf.link("base", urdf.box("1 1 1"))))
    crate = sdf.include("model://crate", pose(3, 0, 0.7), static="true")
    sim = load(write("w.sdf", world(crate, sdf.probe())))
    sim.run(0.5)
    assert ranges(sim)[2] == approx(2.5)
    assert sim.state("crate").pose.position == (3, 0, 0.7)


def test_a_sensors_pose_may_be_relative_to_any_frame(load, write):
    mount = sdf.named("frame", "mount", pose(1, 0, 0.5, 0, 0, math.pi / 2))
    laser = link("link", pose(9, 9, 9, 1, 1, 1), sdf.lidar(pose(2, relative_to="mount")))
    write("probe.sdf", sdf.sdf(model("probe", tags(static=1), mount, laser)))
    sim = load(worlds.world(worlds.prop("probe.sdf", "probe")))
    assert ranges(sim) == approx([7, 4, 3, 6])


TURNED = pose(0, 0, 2, 0, 0, math.pi / 2, relative_to="__model__")
HINGES = {
    "in the joint's frame": joint("j", "revolute", "world", "bob", TURNED, axis="1 0 0"),
    "in another frame": joint("j", "revolute", "world", "bob", TURNED, axis="0 1 0").replace(
        "<xyz>", '<xyz expressed_in="__model__">'
    ),
    "in the model's frame": joint(
        "j", "revolute", "world", "bob", TURNED, axis="0 1 0", more=tags(use_parent_model_frame=1)
    ),
    "with the world as the child": joint("j", "revolute", "bob", "world", TURNED, axis="1 0 0"),
    "ball": joint("j", "ball", "world", "bob", TURNED),
    "universal": joint(
        "j", "universal", "world", "bob", TURNED, tags(axis2=tags(xyz="1 0 0")), axis="0 1 0"
    ),
}


@pytest.mark.parametrize("hinge", HINGES.values(), ids=HINGES)
def test_a_pendulum_swings_about_its_joint_with_the_period_of_its_length(load, write, hinge):
    bob = link("bob", pose(math.sin(0.1), 0, 2 - math.cos(0.1)), BOB)
    sim = load(write("w.sdf", world(model("it", bob, hinge))))
    swing = path(sim, "it/bob", 1.5)
    assert np.linalg.norm(swing - (0, 0, 2), axis=1) == approx(1, abs=1e-6)
    assert swing[:, 0].min() == approx(-math.sin(0.1), rel=0.02)
    assert swing[:, 0].argmin() * sim.timestep == approx(math.pi / math.sqrt(9.8), abs=0.01)


def test_a_slider_stops_at_its_limit(load, write):
    limit = tags(limit=tags(lower=-0.25, upper="inf", effort=-1))
    rail = joint("j", "prismatic", "world", "bob", axis="0 0 1", more=limit)
    sim = load(write("w.sdf", world(model("it", link("bob", pose(0, 0, 1), BOB), rail))))
    sim.run(1)
    assert place(sim, "it/bob") == approx((0, 0, 0.75), abs=1e-3)


def test_a_loop_of_links_stays_closed(load, write):
    """A swing on two rods stays level."""
    parts = [link("seat", pose(0.6, 0, 1.2), BOB)]
    for name, x in (("front", 0.5), ("back", -0.5)):
        parts += (
            link(name, pose(x + 0.3, 0, 1.6), inertial(0.1, 0.01)),
            joint(f"{name}_top", "revolute", "world", name, pose(-0.3, 0, 0.4), axis="0 1 0"),
            joint(f"{name}_low", "revolute", name, "seat", pose(x), axis="0 1 0"),
        )
    sim = load(write("w.sdf", world(model("swing", *parts))))
    swing = path(sim, "swing/seat", 1.2)
    assert np.linalg.norm(swing - (0, 0, 2), axis=1) == approx(1, abs=2e-3)
    assert swing[:, 0].min() == approx(-0.6, abs=0.02)


def test_a_saved_state_gives_a_joint_its_position(load, write):
    hinge = joint("j", "revolute", "world", "leaf", pose(-1), axis="0 0 1")
    door = model("door", link("leaf", pose(1, 0, 1), BOB), hinge)
    saved = model("door", pose(), link("leaf", pose(0, 1, 1, 0, 0, math.pi / 2)))
    sim = load(write("w.world", world(door, tags(state=saved), version="1.6")))
    assert place(sim, "door/leaf") == approx((0, 1, 1))


@pytest.mark.parametrize("base", ["world", "base"])
def test_a_saved_model_pose_that_follows_a_moved_link_does_not_turn_the_base(load, write, base):
    hinge = joint("j", "revolute", base, "leaf", pose(-1), axis="0 0 1")
    stand = link("base", pose(0, 0, 0.5), solid()) * (base == "base")
    turned = 0, 0, math.pi / 2
    links = link("leaf", pose(0, 1, 2, *turned)), link("base", pose(0, 0, 0.5))
    state = tags(state=model("door", pose(0, 0, 0, *turned), *links))
    door = model("door", link("leaf", pose(1, 0, 2), BOB), stand, hinge)
    sim = load(write("w.world", world(door, state, version="1.6")))
    assert place(sim, "door/leaf") == approx((0, 1, 2))
    assert sim.state("door").pose.yaw == approx(0, abs=1e-9)


def test_automatic_inertia_is_that_of_the_collision_shapes(load, write):
    box = solid(shape("box", size="0.1 0.2 0.3"), pose(1))
    auto = '<inertial auto="true"><density>500</density></inertial>'
    sim = load(write("w.sdf", world(model("it", link("link", auto, box)), version="1.11")))
    body = sim._simulation.state.model.body("it/link")
    assert (*body.mass, *body.ipos) == approx((3, 1, 0, 0))
    assert sorted(body.inertia) == approx([0.25 * squares for squares in (0.05, 0.1, 0.13)])
