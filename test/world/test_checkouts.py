"""Worlds and models in a checkout of Python packages, laid out as cps-test-lab/roqsim's is."""

import json
import math

import numpy as np
import pytest
from PIL import Image
from pytest import approx

from roqsim.inputs.resources import Resolver
from roqsim.messages import JointValues
from roqsim.world import catalog

from support.worlds import prop, robot, world

BLOCK = """<mujoco><worldbody><body name="block">
  <geom type="box" size="0.1 0.1 0.7"/></body></worldbody></mujoco>"""
# The tendon is the sum of both fingers, negated, so the low end of the control range is open.
HAND = """<mujoco><default><joint type="slide" damping="20" range="-0.01 0.04"/>
  <geom size="0.005" mass="0.1" contype="0"/></default>
  <worldbody><body name="palm"><geom/>
    <body name="left"><joint name="left" axis="0 1 0"/><geom/></body>
    <body name="right"><joint name="right" axis="0 -1 0"/><geom/></body>
    <body name="wrist"><joint name="wrist" axis="1 0 0"/><geom/></body>
  </body></worldbody>
  <tendon><fixed name="pull">
    <joint joint="left" coef="-1"/><joint joint="right" coef="-1"/></fixed></tendon>
  <equality><joint joint1="right" joint2="left"/></equality>
  <actuator><position name="wrist" joint="wrist" kp="500"/>
    <position name="pull" tendon="pull" kp="500" ctrlrange="-0.06 0.02"/></actuator></mujoco>"""
HAND_MANIFEST = """plugins:
  - arm_controller: {gripper_joint: left, gripper_open: 0.03, gripper_close: -0.01, gripper_ctrl: -0.04}
"""


@pytest.fixture
def checkout(tmp_path):
    def add(package, name, text):
        data = tmp_path / "checkout" / package / "src" / package
        (path := data / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        (data / "__init__.py").write_text("raise SystemExit('its code must not run')")
        return path

    add.options = {"resource_dirs": [tmp_path / "checkout"]}
    return add


@pytest.mark.parametrize("reference", ["block", "props:block"])
@pytest.mark.parametrize("folder", ["checkout", "checkout/props"])
def test_a_model_is_found_by_name(load, checkout, tmp_path, reference, folder):
    checkout("props", "models/block/block.xml", BLOCK)
    sim = load(world(prop(reference, "block")), resource_dirs=[tmp_path / folder])
    assert sim.state("block").pose.position[2] == approx(0.7)


def test_a_package_adds_to_the_bundled_one_of_its_name_and_hides_nothing(load, checkout, caplog):
    hidden = checkout("roqsim_assets", "models/ball.xml", BLOCK)
    checkout("roqsim_assets", "models/block.xml", BLOCK)
    models = {"a": "ball", "b": "roqsim_assets:ball", "c": "roqsim_assets:block", "d": hidden}
    entries = (prop(model, name, at=(x, 0)) for x, (name, model) in enumerate(models.items()))
    checkout("roqsim_assets", "worlds/row.yaml", world(*entries))
    sim = load("extends: roqsim_assets:row\n", **checkout.options)
    bundled = load("ball").state("ball").pose.position[2]
    assert [sim.state(name).pose.position[2] for name in models] == approx(
        [bundled] * 2 + [0.7] * 2
    )
    assert caplog.text.count(str(hidden)) == 1


def test_its_worlds_and_models_are_listed(checkout):
    checkout("props", "models/block/block.xml", BLOCK)
    checkout("props", "worlds/yard.yaml", "sim: {}\n")
    resolver = Resolver(folders=tuple(checkout.options["resource_dirs"]))
    assert "props:yard" in [listing.uri for listing in catalog.list_worlds(resolver).found]
    assert "props:block" in [listing.uri for listing in catalog.list_models(resolver).found]


def test_a_model_borrows_meshes_from_another_package(load, checkout):
    corners = "v 0 0 -0.4\nv 1 0 0\nv 0 1 0\nv -1 -1 0\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
    checkout("lender", "models/top/meshes/top.obj", corners)
    mesh = (
        '<asset><mesh file="top/meshes/top.obj"/></asset><worldbody><geom type="mesh" mesh="top"/>'
    )
    checkout("props", "models/top.xml", f"<mujoco>{mesh}</worldbody></mujoco>")
    checkout("props", "models/top.manifest.yaml", "assets: lender\nplugins: []\n")
    sim = load(world(prop("props:top", "top")), **checkout.options)
    assert sim.state("top").pose.position[2] == approx(0.4, abs=1e-4)


def test_a_grippers_stroke_spans_its_control_range(load, checkout):
    checkout("arms", "models/hand.xml", HAND)
    checkout("arms", "models/hand.manifest.yaml", HAND_MANIFEST)
    sim = load("plugins:\n  - spawn_arm: {model: hand, pos: [0, 0, 1]}\n", **checkout.options)

    def fingers():
        return list(sim.read("joint_states").positions[:2])

    assert fingers() == approx([0.02, 0.02])
    for position in (0.03, -0.005):
        sim.write("gripper_commands", JointValues((position,)))
        sim.run(0.5)
        assert fingers() == approx([position] * 2, abs=2e-4)


def test_entries_of_one_type_need_no_names(load):
    sim = load(
        "plugins:\n"
        "  - box: {pos: [1, 0], size: [1, 1, 1]}\n"
        "  - box: {pos: [3, 0], size: [1, 1, 1]}\n"
        "  - lidar: {site: null, pos: [0, 0, 0.5], topics: {scan: a}, frame_id: a}\n"
        "  - lidar: {site: null, pos: [2.2, 0, 0.5], topics: {scan: b}, frame_id: b}\n"
    )
    assert sim.entities == ["box_1", "box_2"]
    assert [sim.read(f"lidar_{n}/scan").ranges[0] for n in (1, 2)] == approx([0.5, 0.3])


def test_a_caster_that_touches_the_floor_only_through_a_pair_carries_its_robot(load, write):
    casters = "".join(
        f'<geom name="c{n}" size="0.05" pos="{x} {y} -0.1" contype="0" conaffinity="0"/>'
        for n, (x, y) in enumerate([(0.2, 0), (-0.2, 0.2), (-0.2, -0.2)])
    )
    pairs = "".join(f'<pair geom1="floor" geom2="c{n}" condim="1"/>' for n in range(3))
    cart = write(
        "cart.xml",
        f'<mujoco><worldbody><body><freejoint/><geom type="box" size="0.2 0.2 0.02"/>{casters}'
        f"</body></worldbody><contact>{pairs}</contact></mujoco>",
    )
    sim = load(world(prop(cart, "cart"), gravity=[0.5, 0, -9.81]))
    sim.run(1)
    assert sim.state("cart").pose.position == approx((0.25, 0, 0.15), abs=0.005)


def test_beams_pass_through_what_is_fixed_to_the_excluded_link(load, write):
    mast = write(
        "mast.xml",
        '<mujoco><worldbody><body name="base"><site name="lidar" pos="0 0 1"/><geom size="0.1"/>'
        '<body name="cover" pos="0 0 1"><geom size="0.3"/></body></body></worldbody></mujoco>',
    )
    sim = load(world(robot(str(mast), lidar={"exclude_body": "base"})))
    assert sim.read("scan").ranges[0] == approx(5)


def test_a_lidar_looks_out_of_a_large_mesh_of_another_link_that_would_blind_it(load, write):
    corners = " ".join(
        f"{x} {y} {z}" for x in (-0.1, 0.1) for y in (-0.1, 0.1) for z in (-0.4, 0.4)
    )
    figure = write(
        "figure.xml",
        f'<mujoco><asset><mesh name="torso" vertex="{corners}"/></asset><worldbody><body name="hip">'
        '<site name="lidar" pos="0 0 1"/><geom size="0.1"/><body name="torso" pos="0 0 0.9">'
        '<joint/><geom type="mesh" mesh="torso"/></body></body></worldbody></mujoco>',
    )
    sim = load(world(robot(str(figure), lidar={"rays": 4})))
    assert sim.read("scan").ranges == approx([5] * 4)


def test_a_walker_has_the_looks_of_its_character_with_the_arms_lowered(load, checkout):
    def slab(half, low, high):
        return "".join(f"v 0 {y} {z}\n" for y in (-half, half) for z in (low, high))

    quads = "f 1/1 3/1 4/1 2/1\nf 5/1 7/1 8/1 6/1\n"
    mesh = (
        f"mtllib x.mtl\n{slab(0.15, 0, 1.8)}{slab(0.8, 1.38, 1.42)}vt 0.5 0.9\nusemtl coat\n{quads}"
    )
    folder = checkout("crowd", "models/people/Tall/tall.obj", mesh).parent
    top_is_red = np.repeat([[(255, 0, 0)] * 8, [(0, 0, 255)] * 8], 4, axis=0)
    Image.fromarray(top_is_red.astype(np.uint8)).save(folder / "coat.png")
    offsets = {"spine": [0, 0, 0.35], "shoulder_l": [0, 0.17, 0.15]}
    blueprint = {
        "obj": "tall.obj",
        "tpose": True,
        "materials": {"coat": {"texture": "coat.png"}},
        "skeleton": {"root_height": 0.9, "height": 1.8, "offsets": offsets},
    }
    (folder / "tall.walker.json").write_text(json.dumps(blueprint))
    sim = load(
        "plugins:\n"
        "  - walker: {walker: Tall, pos: [0, 0]}\n"
        f"  - camera: {{pos: [2, 0, 1], rpy: [0, 0, {math.pi}], width: 16, height: 16}}\n"
        f"  - lidar: {{site: null, pos: [2, 0.6, 1.38], rpy: [0, 0, {math.pi}]}}\n",
        **checkout.options,
    )
    red, _, blue = sim.read("image").pixels[4, 8].astype(int)
    assert red > blue + 40
    assert sim.read("scan").ranges[0] == approx(7)
