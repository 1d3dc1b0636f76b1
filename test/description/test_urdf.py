"""Links, joints, inertia and refusals."""

import codecs
import math

import numpy as np
import pytest

from roqsim.core.assembly import compiled
from roqsim.errors.refusals import ModelError, UnsupportedFormatError
from roqsim.geometry import Pose
from roqsim.messages import JointTrajectory, TrajectoryPoint

from support.paths import DATA
from support.urdf import box, gazebo, inertial, joint, link, parse, robot

ROVER = DATA / "urdf/rover.urdf"
BASE = link("base", box("0.2 0.2 0.2"), inertial(5, 0.04), at="0 0 0.1")


def limit(lower=-3, upper=3, effort=50):
    return f'<limit lower="{lower}" upper="{upper}" effort="{effort}" velocity="2"/>'


def boom(name="boom", parent="base", more=None, at="0 0 0.5", kind="revolute"):
    """A rod of 2 kg along x, with its centre 0.25 m from the joint."""
    rod = link(name, box("0.5 0.04 0.04"), inertial(2, 0.001, 0.042, 0.042, "0.25 0 0"), "0.25 0 0")
    return rod + joint(parent, name, kind, at, more=more or limit())


def move(sim, seconds=1.0, **targets):
    point = TrajectoryPoint(seconds, tuple(targets.values()))
    sim.write("robot.arm_controller/joint_trajectory", JointTrajectory(tuple(targets), (point,)))
    sim.run(seconds + 0.7)


def positions(sim):
    state = sim.read("joint_states")
    return dict(zip(state.names, state.positions, strict=True))


def test_every_link_stays_addressable_and_tf_has_the_urdfs_own_edges(load):
    sim = load(ROVER)
    assert sim.state("robot/base_link").pose.position == pytest.approx((0, 0, 0.08), abs=1e-6)
    assert sim.state("robot/laser").pose.position == pytest.approx((0.1, 0, 0.2), abs=1e-6)
    fixed = {(t.parent, t.child): t.pose for t in sim.read("link_tf_static").transforms}
    assert set(fixed) == {
        ("base_footprint", "base_link"),
        *(("base_link", k) for k in ("caster", "laser")),
    }
    assert fixed["base_link", "laser"].position == pytest.approx((0.1, 0, 0.12))
    assert {t.parent for t in sim.read("link_tf").transforms} == {"base_link"}
    assert sim.read("odom").child_frame == "base_footprint"
    assert sim.read("robot_description") == ROVER.read_text()


def test_names_may_hold_slashes(load, write):
    text = robot(
        link("r/base", box()),
        boom("r/boom", "r/base"),
        link("r/tip"),
        joint("r/boom", "r/tip", at="0.5 0 0"),
    )
    sim = load(write("bot.urdf", text))
    move(sim, **{"r/boom_joint": -math.pi / 2})
    assert sim.state("robot/r/tip").pose.position == pytest.approx((0, 0, 1.05), abs=2e-3)


def test_fixed_links_fuse_by_the_parallel_axis_theorem():
    weight = link("weight", more=inertial(1, 0.01, 0.02, 0.025))
    turned = joint("base", "weight", at="1 0 0", rpy=f"0 0 {math.pi / 2}")
    built = compiled(parse(robot(link("base", more=inertial(3, 0.1)), weight, turned)).spec)
    assert built.nbody == 2
    assert built.body_mass[1] == pytest.approx(4)
    assert built.body_ipos[1] == pytest.approx((0.25, 0, 0))
    assert sorted(built.body_inertia[1]) == pytest.approx((0.12, 0.11 + 0.75, 0.125 + 0.75))


@pytest.mark.parametrize(
    "given",
    ["", inertial(0, 0), inertial(-1, 0.01), inertial(1e12, 1), inertial(2, 0), inertial(2, -0.01),
     inertial(2, 0.001, 0.001, 0.01), inertial(2, 100), inertial(2, 1e-15)],
)  # fmt: skip
def test_bad_inertia_is_repaired_with_one_warning_that_names_the_link(load, write, caplog, given):
    arm = link("forearm", box(), given) + joint("base", "forearm", "continuous", "0 0 1")
    sim = load(write("bot.urdf", robot(BASE, arm)))
    assert ["guessed from shapes: forearm" in message for message in caplog.messages] == [True]
    body = compiled(parse(robot(BASE, arm)).spec).body("forearm")
    assert body.inertia == pytest.approx([body.mass[0] * 0.1**2 / 6] * 3, rel=1e-6)
    assert body.mass[0] == pytest.approx(2 if 'value="2"' in given else 0.3)
    move(sim, forearm_joint=1.0)
    assert positions(sim)["forearm_joint"] == pytest.approx(1.0, abs=1e-3)


def test_a_link_may_leave_its_mass_to_another():
    model = parse(
        robot(
            link("hull", box("1 0.5 0.2")),
            link("mass", more=inertial(40, 2)),
            joint("hull", "mass"),
        )
    )
    assert not model.notes
    assert compiled(model.spec).body_mass.sum() == pytest.approx(40)


def test_an_arm_is_bolted_down_holds_its_pose_and_reports_the_torque(load, write, caplog):
    dummy = link("dummy") + joint("base", "dummy", "continuous", axis="0 0 1")
    sim = load(write("bot.urdf", robot(BASE, dummy, boom(parent="dummy"))))
    sim.run(1)
    state = sim.read("joint_states")
    assert state.positions == pytest.approx([0, 0], abs=1e-6)
    assert state.efforts == pytest.approx([0, -2 * 9.81 * 0.25], abs=1e-3)
    move(sim, dummy_joint=2.0, boom_joint=-1.0)
    assert positions(sim) == pytest.approx({"dummy_joint": 2, "boom_joint": -1}, abs=1e-3)
    assert sim.state("robot").pose == Pose()
    assert not caplog.messages


def test_a_floating_robot_with_arms_still_falls_at_g(load, write):
    sim = load(write("bot.urdf", robot(BASE, boom("one"), boom("two", at="-0.5 0 0.5"))))
    sim.set_state("robot", Pose((0, 0, 2)))
    sim.run(0.3)
    assert sim.state("robot").twist.linear[2] == pytest.approx(-9.81 * 0.3, rel=0.02)


@pytest.mark.parametrize(("reach", "tips"), [(0.15, False), (0.6, True)])
def test_a_held_boom_tips_its_base_once_the_centre_of_mass_is_past_the_edge(
    load, write, reach, tips
):
    # The base has 5 kg and its edge at 0.1 m, so with 2 kg it tips from a reach of 0.35 m.
    weight = link("weight", more=inertial(2, 0.001, at=f"{reach} 0 0"))
    arm = weight + joint("base", "weight", "revolute", "0 0 0.3", more=limit())
    flag = link("flag", more=inertial(0.01, 1e-5)) + joint(
        "base", "flag", "continuous", axis="0 0 1"
    )
    sim = load(write("bot.urdf", robot(BASE, arm, flag)))
    sim.run(0.4)
    pitch = 2 * math.asin(sim.state("robot").pose.orientation[2])
    assert pitch > 0.2 if tips else abs(pitch) < 0.005
    assert positions(sim)["weight_joint"] == pytest.approx(0, abs=0.02)


@pytest.mark.parametrize("effort", [0.1, 2.5, 4.5, 5.2])
def test_a_joint_gives_way_to_a_load_above_its_effort(load, write, effort):
    moment = 2 * 9.81 * 0.25
    damping = '<dynamics damping="0.5"/>'
    sim = load(
        write("bot.urdf", robot(BASE, boom(more=limit(effort=effort) + damping, at="0 0 1")))
    )
    efforts = []
    sim.subscribe("joint_states", lambda state: efforts.append(state.efforts[0]))
    sim.run(6)
    assert max(map(abs, efforts)) <= effort * 1.001
    # It comes to rest where gravity's moment has fallen to the effort.
    assert positions(sim)["boom_joint"] == pytest.approx(
        math.acos(min(effort / moment, 1)), abs=0.02
    )


def test_joint_dynamics_and_limits_carry_over():
    more = limit(0.5, 1.5, 7) + '<dynamics damping="0.7" friction="0.2"/>'
    model = parse(robot(BASE, boom(more=more)))
    built = compiled(model.spec)
    assert built.jnt_range[0] == pytest.approx((0.5, 1.5))
    assert (built.dof_damping[0], built.dof_frictionloss[0]) == pytest.approx((0.7, 0.2))
    assert model.home == {"boom_joint": 1.0}


def test_ros2_control_gives_the_start(load, write):
    start = '<state_interface name="position"><param name="initial_value">-0.7</param></state_interface>'
    control = f'<ros2_control><joint name="boom_joint">{start}</joint></ros2_control>'
    sim = load(write("bot.urdf", robot(BASE, boom(), control)))
    sim.run(0.5)
    assert positions(sim) == pytest.approx({"boom_joint": -0.7}, abs=1e-4)


@pytest.mark.parametrize(
    ("limits", "initial", "start"),
    [('lower="-1.57" upper="1.57"', "1.5708", 1.57), ('lower="0.1" upper="inf"', "", 0.1)],
)
def test_a_start_beyond_a_limit_moves_to_that_limit(limits, initial, start):
    value = f'<param name="initial_value">{initial}</param>'
    state = f'<joint name="tip_joint"><state_interface name="position">{value}</state_interface></joint>'
    tip = link("tip", box()) + joint("base", "tip", "revolute", more=f"<limit {limits}/>")
    model = parse(robot(BASE, tip, f"<ros2_control>{state}</ros2_control>"))
    assert model.home == {"tip_joint": start}


def test_mimic_joints_track_their_leader_along_a_chain(load, write):
    second = boom("b", "a", limit() + '<mimic joint="a_joint" multiplier="-2" offset="0.1"/>')
    third = boom("c", "b", limit() + '<mimic joint="b_joint" multiplier="0.1"/>', kind="prismatic")
    sim = load(write("bot.urdf", robot(BASE, boom("a"), second, third)))
    assert positions(sim) == pytest.approx({"a_joint": 0, "b_joint": 0.1, "c_joint": 0.01})
    seen = []
    sim.subscribe("joint_states", lambda state: seen.append(state.positions))
    move(sim, a_joint=-0.5)
    a, b, c = np.transpose(seen)
    assert a[-1] == pytest.approx(-0.5, abs=2e-3)
    assert b == pytest.approx(-2 * a + 0.1, abs=1e-3)
    assert c == pytest.approx(0.1 * b, abs=1e-3)


@pytest.mark.parametrize(("at", "root"), [("0 0 0", "base"), ("1 0 0.8", "mount")])
def test_a_world_root_bolts_the_robot_down_where_it_says(load, write, at, root):
    text = robot(link("world"), joint("world", "base", at=at), BASE, boom("a"), boom("b"))
    sim = load(write("bot.urdf", text))
    sim.run(0.2)
    assert sim.state("robot/base").pose.position == pytest.approx(tuple(map(float, at.split())))
    model = parse(text)
    assert model.root.name == root
    assert "world" not in {name for edge in model.links for name in edge}


@pytest.mark.parametrize(("more", "height"), [("", 0.05), (gazebo("<static>true</static>"), 1.0)])
def test_a_urdf_without_joints_is_a_prop(load, write, more, height):
    sim = load("empty_room")
    name = sim.spawn(write("crate.urdf", robot(link("crate", box()), more)), pose=Pose((0, 0, 1)))
    sim.run(1.5)
    assert sim.state(name).pose.position[2] == pytest.approx(height, abs=1e-3)
    assert not sim.endpoints


def test_a_planar_joint_moves_across_its_axis():
    puck = link("puck", box()) + joint("base", "puck", "planar", axis="0 0 1")
    built = compiled(parse(robot(BASE, puck)).spec)
    assert built.jnt_axis == pytest.approx(np.eye(3))


def test_a_floating_joint_from_the_world_frees_the_robot():
    model = parse(robot(link("world"), joint("world", "base", "floating"), BASE))
    assert (model.root.name, model.free) == ("base", True)


def test_copies_collide_with_each_other_but_not_with_themselves(load, write):
    overlapping = write("bot.urdf", robot(BASE, boom("a", at="0 0 0.1"), boom("b", at="0 0 0.1")))
    sim = load(overlapping)
    sim.run(0.3)
    assert positions(sim) == pytest.approx({"a_joint": 0, "b_joint": 0}, abs=1e-3)
    sim = load(ROVER)
    other = sim.spawn(ROVER, pose=Pose.at(0.5, 0))
    sim.drive("robot", 0.3)
    sim.run(1.4)
    assert sim.state(other).pose.position[0] - sim.state("robot").pose.position[0] > 0.39


A, B, C = link("a"), link("b"), link("c")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("<robot><link name='a'></robot>", "not valid XML.*line 1"),
        ('<!DOCTYPE r [<!ENTITY a "b">]>' + robot(A), "entities"),
        (robot(), "no link"),
        (robot("<link/>"), "no name"),
        (robot(A, A), "two links are named 'a'"),
        (robot(A, B), "several root links: 'a', 'b'"),
        (robot(A, B, joint("a", "b"), joint("b", "a")), "cycle.*b_joint"),
        (robot(A, B, C, joint("c", "b"), joint("b", "c")), "cycle.*b_joint"),
        (robot(BASE, B, joint("bass", "b")), "'b_joint': its parent 'bass'.*did you mean 'base'"),
        (robot(A, B, joint("a", "b", "revolve")), "did you mean 'revolute'"),
        (robot(A, B, joint("a", "b", at="0 nan 0")), "'b_joint': <origin xyz> must be 3 finite"),
        (robot(A, B, joint("a", "b", at="0,1 0 0")), "not '0,1 0 0'"),
        (robot(A, B, joint("a", "b", at="1e300 0 0")), "limit of 10000"),
        (robot(A, B, joint("a", "b", "continuous", axis="0 0 0")), "'b_joint': its axis is zero"),
        (robot(BASE, boom(more=limit(1, -1))), "lower limit 1 is above"),
        (robot(BASE, boom(more='<mimic joint="x"/>')), "'boom_joint' mimics 'x'"),
        (robot(BASE, boom(more='<mimic joint="boom_joint"/>')), "cycle"),
        (robot(BASE, B, joint("base", "b", "floating")), "'b_joint': only a robot's first"),
        (robot(link("a", box("1 -1 1"))), "link 'a': <box size> is negative"),
        (robot(link("a", "<cone/>")), "link 'a': <cone>"),
        (robot(link("a", more=inertial("nan", 1))), "link 'a': <mass value>"),
        (robot(A, gazebo("<mu1>high</mu1>", "a")), "'a'>: <mu1>"),
        (robot(*(link(f"l{n}") for n in range(2001))), "limit of 2000 links"),
    ],
    ids=lambda value: value[:30],
)
def test_a_malformed_urdf_is_refused_with_its_cause(text, words):
    with pytest.raises(ModelError, match=f"bot.urdf.*{words}"):
        parse(text)


@pytest.mark.parametrize(
    ("text", "words"),
    [("<scene/>", "<scene>"), ("a: b", "not XML"), (robot("<xacro:wheel/>"), "from a file")],
)
def test_other_formats_are_refused(text, words):
    with pytest.raises(UnsupportedFormatError, match=words):
        parse(text)


PLAIN = robot("\n<!-- é -- a <xacro:if> in a comment -->\n", link("bäse", box()), gazebo("<gz:x/>"))


@pytest.mark.parametrize(
    "raw",
    [
        codecs.BOM_UTF8 + PLAIN.encode(),
        PLAIN.encode("utf-16"),
        PLAIN.replace("\n", "\r\n").encode(),
        ('<?xml version="1.0" encoding="ISO-8859-1"?>' + PLAIN).encode("latin-1"),
        PLAIN.encode("cp1252"),
        ('\n\n<?xml version="1.0"?>' + PLAIN).encode(),
    ],
    ids=["bom", "utf-16", "crlf", "latin-1", "undeclared cp1252", "blank line"],
)
def test_files_load_as_people_save_them(load, tmp_path, raw):
    (tmp_path / "bot.urdf").write_bytes(raw)
    assert load(tmp_path / "bot.urdf").state("bäse").pose.position[2] == pytest.approx(0.05)


def test_the_suffix_may_be_in_capitals(load, write):
    assert load(write("crate.URDF", robot(link("crate", box())))).entities == ["crate"]
