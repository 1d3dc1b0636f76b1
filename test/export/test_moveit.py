"""The files for MoveIt, read back by yourdfpy, and checked for collisions by FCL as MoveIt does."""

import collections
import itertools
import json
import math
from pathlib import Path
from xml.etree import ElementTree

import fcl
import mujoco
import numpy as np
import pytest
import trimesh
import yaml
import yourdfpy
from pytest import approx

from roqsim.export import urdf as urdf_export

from support import controlled
from support.worlds import world

BARE = {"end_effector": {"model": "ball", "replaces": "gripper_base"}}


def mjcf(bodies, servos, more=""):
    motors = "".join(f'<position name="{n}" joint="{n}" kp="100"/>' for n in servos.split())
    return f"""<mujoco><compiler angle="radian"/><worldbody><body name="base">{bodies}</body>
    </worldbody><actuator>{motors}</actuator>{more}</mujoco>"""


def ball(name, joint, at="0 0 0", centre="0 0 0", inner="", radius=0.01):
    shape = f'<geom size="{radius}" pos="{centre}"/>'
    return f'<body name="{name}" pos="{at}"><joint name="{name}" {joint}/>{shape}{inner}</body>'


@pytest.fixture
def export(run, write, tmp_path, monkeypatch):
    """Export an arm to the folder `out`, and return the summary, or else the exit code and the error."""
    monkeypatch.chdir(tmp_path)

    def export(model="arm6", flags="", controller=None, **keys):
        model = str(write("model.xml", model)) if "<" in model else model
        components = [{"arm_controller": controller or {}}]
        arm = {"spawn_arm": {"model": model, **keys}, "name": "arm", "components": components}
        write("w.yaml", world(arm))
        code, out, errors = run(*f"export moveit --world w.yaml --out out {flags}".split())
        return (code, errors) if code else json.loads(out)

    return export


@pytest.fixture
def quick(monkeypatch):
    """Spend little time on showing that links stay apart."""
    monkeypatch.setattr("roqsim.export.moveit.collisions._MOST_CELLS", 10)


def read_urdf(path="out/arm.urdf"):
    return yourdfpy.URDF.load(path, load_meshes=False)


def read_yaml(name):
    return yaml.safe_load(Path(f"out/{name}.yaml").read_text())


def srdf(tag, path="out/arm.srdf"):
    return ElementTree.parse(path).findall(tag)


def disabled():
    pairs = srdf("disable_collisions")
    return {frozenset((p.get("link1"), p.get("link2"))): p.get("reason") for p in pairs}


def states():
    return {
        (state.get("group"), state.get("name")): [float(joint.get("value")) for joint in state]
        for state in srdf("group_state")
    }


def random_poses(urdf, count):
    limits = np.array([(joint.limit.lower, joint.limit.upper) for joint in urdf.actuated_joints])
    for pose in np.random.default_rng(20).uniform(*limits.T, (count, len(limits))):
        urdf.update_cfg(pose)
        yield dict(zip(urdf.actuated_joint_names, pose, strict=True))


@pytest.mark.parametrize(
    ("keys", "flags", "tip"),
    [
        ({}, "", "tool0"),
        ({}, "--tip-site tcp", "tcp"),
        (BARE, "--tip-site attachment_site", "attachment_site"),
    ],
)
def test_the_urdf_agrees_with_the_model_to_a_micrometre(export, quick, load, keys, flags, tip):
    pose = {"position": {"x": 1, "y": 2, "z": 0.5}}
    assert export(flags=f"--check {flags}", pose=pose, **keys)["check"]["position"] < 1e-6
    assert [c.attrib for c in srdf("group/chain")] == [{"base_link": "base_link", "tip_link": tip}]
    assert [e.get("parent_link") for e in srdf("end_effector")] == ([] if keys else [tip])
    urdf, model = read_urdf(), load("w.yaml")._simulation.state.model
    data = mujoco.MjData(model)
    for positions in random_poses(urdf, 50):
        if not keys:
            positions["right_finger_joint"] = positions["finger_joint"]
        for name, position in positions.items():
            data.joint(f"arm/{name}").qpos = position
        mujoco.mj_kinematics(model, data)
        for frame in (*map(data.body, range(1, model.nbody)), data.site(f"arm/{tip}")):
            placed = urdf.get_transform(frame.name.removeprefix("arm/"))
            assert np.linalg.norm(placed[:3, 3] + (1, 2, 0.5) - frame.xpos) < 1e-6
            assert np.abs(placed[:3, :3].ravel() - frame.xmat).max() < 1e-6


def solids(link):
    for shape in link.collisions:
        geometry = shape.geometry
        if geometry.box:
            solid = fcl.Box(*geometry.box.size)
        elif geometry.cylinder:
            solid = fcl.Cylinder(geometry.cylinder.radius, geometry.cylinder.length)
        else:
            mesh = trimesh.load_mesh(geometry.mesh.filename.removeprefix("file://"))
            solid = trimesh.collision.mesh_to_BVH(mesh)
        yield link.name, shape.origin, fcl.CollisionObject(solid)


def test_no_pair_of_the_bundled_arm_that_can_collide_is_disabled(export):
    export()
    urdf, count, hits = read_urdf(), 500, collections.Counter()
    shapes = [shape for link in urdf.robot.links for shape in solids(link)]
    pairs = [(frozenset((a[0], b[0])), a[2], b[2]) for a, b in itertools.combinations(shapes, 2)]
    for _ in random_poses(urdf, count):
        for link, origin, solid in shapes:
            placed = urdf.get_transform(link) @ origin
            solid.setTransform(fcl.Transform(placed[:3, :3], placed[:3, 3]))
        hits.update({links for links, a, b in pairs if len(links) == 2 and fcl.collide(a, b)})
    sometimes = {links for links, times in hits.items() if times < count}
    assert len(sometimes) > 10
    assert sometimes.isdisjoint(disabled())
    assert hits.keys() - sometimes <= disabled().keys()
    assert disabled()[frozenset(("left_finger", "right_finger"))] == "Never"


@pytest.mark.parametrize(("clearance", "reason"), [(-1e-5, None), (0.002, "Never")])
def test_a_collision_too_rare_to_sample_stays_checked(export, clearance, reason):
    # The hand reaches the ball on the base only within a few milliradians of full stretch along x.
    hand = ball("hand", 'ref="1"', "0.3 0 0", "0 0.3 0")
    post = f'<geom size="0.01" pos="{0.62 + clearance} 0 0"/>'
    exclusion = '<contact><exclude body1="base" body2="hand"/></contact>'
    export(mjcf(post + ball("upper", 'ref="0.7"', inner=hand), "upper hand", exclusion))
    assert disabled().get(frozenset(("base", "hand"))) == reason
    assert "start_state_max_bounds_error" in read_yaml("ompl_planning")


@pytest.mark.parametrize(("factor", "reason"), [(1, "Never"), (3, None)])
def test_a_mimic_joint_moves_with_its_leader(export, factor, reason):
    # The second ball starts 0.1 m behind the first, and catches up only if it is faster.
    slide = 'type="slide" axis="1 0 0" range="0 {}"'
    balls = ball("first", slide.format(0.1)) + ball("second", slide.format(1), "-0.1 0 0")
    tie = f'<equality><joint joint1="second" joint2="first" polycoef="0 {factor}"/></equality>'
    arm = ball("wrist", 'range="-1 1"', centre="0 0 1", inner=balls)
    export(mjcf(arm, "wrist first", tie), controller={"joints": ["wrist"]})
    assert disabled().get(frozenset(("first", "second"))) == reason


def test_neighbours_that_fold_into_each_other_stay_checked(export, caplog):
    export(mjcf('<geom size="0.1" pos="-1 0 0"/>' + ball("boom", "", centre="1 0 0"), "boom"))
    assert not disabled()
    assert "neighbours collide in part of their joint's range" in caplog.text


def test_a_start_pose_in_collision_is_reported_and_not_hidden(export, quick):
    summary = export(home=[0, -1.5, 3.1])
    assert summary["colliding_at_home"]
    assert disabled().keys().isdisjoint(map(frozenset, summary["colliding_at_home"]))


def test_states_and_actions_are_those_of_the_world(export, quick):
    keys = {"controller_name": "limb", "rest": {"elbow_joint": 1.0}}
    export(home=[0.5], namespace="left", controller=keys)
    assert states() == {
        ("arm", "home"): approx([0.5, -1.66, 1.0, -1.926, -1.571, -0.301]),
        ("gripper", "open"): [0],
        ("gripper", "closed"): [0.0425],
    }
    controllers = read_yaml("moveit_controllers")["moveit_simple_controller_manager"]
    assert controllers["controller_names"] == ["/left/limb", "/left/gripper_controller"]
    assert "start_state_max_bounds_error" not in read_yaml("ompl_planning")
    assert list(read_yaml("kinematics")) == ["arm"]


def test_fingers_that_the_arms_controller_moves_are_a_gripper(export):
    # As in many MJCF hands, the equality names the driven finger first. It is open at 0.04.
    slide = 'type="slide" axis="{} 0 0" range="0 0.04"'
    left = ball("left", slide.format(1), "0.01 0 0.1")
    right = ball("right", slide.format(-1), "-0.01 0 0.1")
    tie = '<equality><joint joint1="left" joint2="right"/></equality>'
    summary = export(mjcf(ball("wrist", "", inner=left + right), "wrist left", tie), "--check")
    assert summary["groups"] == {"arm": ["wrist"], "gripper": ["left"]}
    assert (states()["gripper", "open"], states()["gripper", "closed"]) == ([0.04], [0])
    assert read_urdf().joint_map["right"].mimic.joint == "left"


def test_limits_are_the_models_or_are_marked(export, run, write, tmp_path):
    hand = {"type": controlled.GRIPPER, "joint": "finger_joint"}
    path = controlled.files(write, controlled.arm(), limb=controlled.ARM, hand=hand)
    _, out, _ = run("export", "moveit", "--world", path, "--out", "out", "--name", "arm")
    assert json.loads(out)["actions"] == ["/hand/gripper_cmd", "/limb/follow_joint_trajectory"]
    boom, limits = read_urdf().joint_map["boom_joint"].limit, read_yaml("joint_limits")
    assert (boom.lower, boom.upper, boom.effort, boom.velocity) == (-1.5, 1.5, 30, 2)
    speeds = {name: own["max_velocity"] for name, own in limits["joint_limits"].items()}
    assert speeds == {"table_joint": 2, "boom_joint": 2, "finger_joint": 0.2}

    narrow = {"each": {"turn": {"ctrlrange": [-0.5, 2]}}}
    model = mjcf(ball("turn", 'range="-1 1"'), "turn")
    summary = export(model, "--max-velocity 0.7", actuators=narrow)
    assert summary["assumed"]["max_velocity"] == ["turn"]
    assert "max_velocity: 0.7  # ASSUMED" in (tmp_path / "out/joint_limits.yaml").read_text()
    assert read_yaml("joint_limits")["joint_limits"]["turn"]["min_position"] == -0.5
    turn = read_urdf().joint_map["turn"].limit
    assert (turn.lower, turn.effort, turn.velocity) == (-1, 1e16, 1e16)


def test_a_closed_linkage_becomes_part_of_its_link(export):
    coupler = ball("coupler", "", "0 0.1 0", "0.1 0 0")
    loop = ball("crank", 'range="0 1"', "0.1 0 0", inner=coupler) + ball("rocker", "", "0.3 0 0")
    tie = '<equality><connect body1="coupler" body2="rocker" anchor="0.2 0 0"/></equality>'
    model = mjcf(ball("wrist", "", inner=loop), "wrist crank", tie)
    summary = export(model, "--check", {"gripper_actuator": "crank", "gripper_ctrl": 0.8})
    assert summary["merged"] == ["crank", "coupler", "rocker"]
    urdf = read_urdf()
    assert urdf.actuated_joint_names == ["wrist", "crank"]
    wrist = urdf.link_map["wrist"]
    centres = np.array([(0, 0, 0), (0.1, 0, 0), (0.2, 0.1, 0), (0.3, 0, 0)])
    assert np.array([shape.origin[:3, 3] for shape in wrist.collisions]) == approx(centres)
    mass = 1000 * 4 / 3 * math.pi * 0.01**3
    assert wrist.inertial.mass == approx(4 * mass)
    spread = np.square(centres - centres.mean(axis=0)).sum()
    assert wrist.inertial.inertia[2, 2] == approx(mass * (spread + 4 * 0.4 * 0.01**2))
    assert "moves a closed linkage" in export(model)[1]


def test_a_urdf_that_is_off_fails_the_check_and_is_not_written(export, monkeypatch, tmp_path):
    exact = urdf_export.numbers
    monkeypatch.setattr(urdf_export, "numbers", lambda values: exact(np.round(values, 5)))
    code, errors = export(flags="--check")
    assert (code, "the URDF differs from the model" in errors) == (1, True)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("joint", "flags", "servos", "message"),
    [
        ('type="slide"', "", "a b c", "give it a range"),
        ("", "", "a c", "does not move 'b'"),
        ("", "--tip-site mark", "a b c", "must be fixed to an arm's last link (c)"),
    ],
)
def test_an_arm_that_moveit_cannot_plan_for_is_refused(export, joint, flags, servos, message):
    last = '<site name="mark"/>' + ball("c", "", "0 0 0.1")
    code, errors = export(
        mjcf(ball("a", "", inner=ball("b", joint, "0 0 0.1", inner=last)), servos), flags
    )
    assert (code, message in errors) == (2, True), errors


@pytest.mark.parametrize(
    ("flags", "kind"), [((), "planar"), (("--base-joint", "floating"), "floating")]
)
def test_a_free_base_has_a_virtual_joint(run, tmp_path, flags, kind):
    path = tmp_path / "a.srdf"
    assert run("export", "srdf", "--model", "turtlebot4", "--out", path, *flags)[0] == 0
    [joint] = srdf("virtual_joint", path)
    assert [*map(joint.get, ("type", "parent_frame", "child_link"))] == [kind, "odom", "base_link"]


def test_a_rail_under_the_root_is_a_joint_of_the_urdf(run, write, tmp_path):
    rail = '<joint name="rail" type="slide" axis="0 1 0" range="0 2"/><geom size="0.1"/>'
    model = write("rail.xml", mjcf(rail, "rail"))
    write("w.yaml", world({"spawn_robot": {"model": str(model)}, "name": "robot"}))
    for kind in ("urdf", "srdf"):
        assert run("export", kind, "--world", tmp_path / "w.yaml", "--out", tmp_path / kind)[0] == 0
    urdf = read_urdf(str(tmp_path / "urdf"))
    urdf.update_cfg([1.5])
    assert urdf.get_transform("base")[:3, 3] == approx((0, 1.5, 0))
    assert not srdf("virtual_joint", tmp_path / "srdf")
