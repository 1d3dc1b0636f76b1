"""Wheels, casters and drives."""

import logging
import math

import numpy as np
import pytest

from roqsim.core.geometry import conjugate, rotate
from roqsim.refusals import ModelError

from support.urdf import binary_stl, box, gazebo, inertial, joint, link, parse, plugin, robot, tags

TYRE = '<cylinder radius="0.05" length="0.02"/>'
BALL = '<sphere radius="0.015"/>'


def hull(centre="-0.04 0 0.03"):
    """Its origin is on the axle, 0.05 m above the floor."""
    return link("base", box("0.4 0.25 0.06"), inertial(4, 0.02, 0.05, 0.06, centre), "0 0 0.03")


def wheel(name, x, y, shape=TYRE, more="", axis="0 1 0"):
    tyre = link(name, shape, inertial(0.1, 1e-4), rpy="1.5708 0 0")
    return tyre + joint("base", name, "continuous", f"{x} {y} 0", axis, more)


def pair(**keys):
    return wheel("left", 0, 0.15, **keys) + wheel("right", 0, -0.15, **keys)


def four():
    places = {"fl": (0.13, 0.15), "fr": (0.13, -0.15), "rl": (-0.13, 0.15), "rr": (-0.13, -0.15)}
    return "".join(wheel(name, *place) for name, place in places.items())


def caster(name="caster", x=-0.17, z=-0.035, shape=BALL):
    return link(name, shape) + joint("base", name, at=f"{x} 0 {z}")


def swivel(trail):
    fork = link("fork") + joint("base", "fork", "continuous", "-0.17 0 -0.01", "0 0 1")
    tyre = '<cylinder radius="0.02" length="0.01"/>'
    roller = link("trailer", tyre, inertial(0.02, 3e-6), rpy="1.5708 0 0")
    return fork + roller + joint("fork", "trailer", "continuous", f"{-trail} 0 -0.02")


def velocities(sim, linear, angular, lateral=0.0):
    """Forward, left and turning, once the robot is up to speed; and its greatest tilt."""
    samples, tilt = [], 0.0
    for _ in range(20):
        sim.drive("robot", linear, angular, lateral=lateral)
        sim.run(0.1)
        state = sim.state("robot")
        own = state.twist.rotated(conjugate(state.pose.orientation))
        samples.append((*own.linear[:2], own.angular[2]))
        tilt = max(tilt, math.hypot(*rotate(state.pose.orientation, (0, 0, 1))[:2]))
    return np.array(samples[12:]), tilt


def assert_drives(sim):
    sim.run(1)
    parked = sim.state("robot").pose.position
    sim.run(3)
    assert math.dist(parked, sim.state("robot").pose.position) < 1e-3 / 20
    for linear, angular in ((0.4, 0), (0, 1), (-0.3, -0.6)):
        samples, tilt = velocities(sim, linear, angular)
        assert samples[:, 0] == pytest.approx(linear, rel=0.02, abs=0.006)
        assert samples[:, 2] == pytest.approx(angular, rel=0.02, abs=0.006)
        assert tilt < 0.02


GRIPPY = "".join(gazebo(tags(mu1=1e5, mu2=1e5), side) for side in ("left", "right"))
BASES = {
    "ball caster": hull() + pair() + caster(),
    "box caster": hull() + pair() + caster(shape=box("0.03 0.02 0.03")),
    "casters that would lift the wheels": (
        hull("0 0 0.03") + pair() + caster(z=-0.04) + caster("nose", 0.17, -0.04)
    ),
    "caster that is too short": hull() + pair() + caster(z=-0.025),
    "high centre of mass over the axle": hull("-0.002 0 0.06") + pair() + caster(),
    "swivel caster": hull() + pair() + swivel(0.015),
    "swivel caster with no trail": hull() + pair() + swivel(0),
    "reversed axes and stiff bearings": (
        hull() + pair(axis="0 -1 0", more='<dynamics damping="5" friction="1"/>') + caster()
    ),
    "huge friction": hull() + pair() + caster() + GRIPPY,
    "speck on the footprint": (
        hull() + pair() + caster() + caster("footprint", 0, -0.05, box("0.001 0.001 0.001"))
    ),
    "skid steer": hull("0 0 0.03") + four(),
    "unevenly loaded skid steer": hull("0.01 -0.03 0.03") + four(),
    "with an arm": (
        hull() + pair() + caster() + link("mast", box("0.03 0.03 0.1"), inertial(0.3, 3e-4))
        + joint("base", "mast", "continuous", "0 0 0.12", "0 0 1")
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", BASES)
def test_a_base_follows_its_command_stays_level_and_parks(load, write, name):
    assert_drives(load(write("bot.urdf", robot(BASES[name]))))


def test_a_faceted_mesh_wheel_rolls_smoothly(load, write, tmp_path):
    rim = [(50 * math.cos(a), 50 * math.sin(a)) for a in np.linspace(0, math.tau, 13)]
    cones = [[(*rim[i], 0), (*rim[i + 1], 0), (0, 0, z)] for i in range(12) for z in (-10, 10)]
    (tmp_path / "tyre.stl").write_bytes(binary_stl(cones))
    mesh = '<mesh filename="tyre.stl" scale="0.001 0.001 0.001"/>'
    assert_drives(load(write("bot.urdf", robot(hull(), pair(shape=mesh), caster()))))


def test_a_swivel_caster_swings_round_and_rolls(load, write):
    sim = load(write("bot.urdf", robot(BASES["swivel caster"])))
    velocities(sim, -0.2, 0.3)
    velocities(sim, -0.3, 0)
    state = sim.read("joint_states")
    assert math.cos(state.positions[state.names.index("fork_joint")]) == pytest.approx(-1, abs=0.01)
    assert state.velocities[state.names.index("trailer_joint")] == pytest.approx(
        0.3 / 0.02, rel=0.03
    )


UNNAMED = hull() + wheel("a", 0, 0.15) + wheel("b", 0, -0.15) + caster()
ROS2 = tags(left_joint="a_joint", right_joint="b_joint", wheel_diameter=0.1, odometry_frame="start")
PLUGINS = {
    "ros 2": plugin("libgazebo_ros_diff_drive.so", ROS2 + "<ros><remapping>cmd_vel:=go</remapping></ros>"),
    "ros 1, sides swapped": plugin(
        "libgazebo_ros_diff_drive.so",
        tags(leftJoint="b_joint", rightJoint="a_joint", commandTopic="go", odometryFrame="start"),
    ),
    "gz": plugin(
        "gz-sim-diff-drive-system",
        tags(left_joint="a_joint", right_joint="b_joint", topic="/go", frame_id="start"),
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", PLUGINS)
def test_drive_plugins_are_read(load, write, caplog, name):
    text = robot(UNNAMED, gazebo(PLUGINS[name]))
    assert parse(text).entries[0].config["topics"] == {"cmd_vel": "go", "odom": "odom"}
    sim = load(write("bot.urdf", text))
    velocities(sim, 0.3, 0.5)
    odometry = sim.read("odom")
    assert odometry.frame == "start"
    assert odometry.pose.position[:2] == pytest.approx(
        sim.state("robot").pose.position[:2], abs=0.01
    )
    assert odometry.pose.position[1] > 0.1
    assert not caplog.messages


def test_the_skid_steer_plugin_drives_four_wheels():
    joints = tags(leftFrontJoint="fl_joint", rightFrontJoint="fr_joint")
    joints += tags(leftRearJoint="rl_joint", rightRearJoint="rr_joint")
    text = robot(hull(), four(), gazebo(plugin("libgazebo_ros_skid_steer_drive.so", joints)))
    keys = parse(text).entries[0].config
    assert keys["left_joints"] == ["fl_joint", "rl_joint"]
    assert keys["slip_factor"] == pytest.approx(1 + (0.26 / 0.3) ** 2)


def test_the_wheels_win_over_a_plugin_that_has_them_wrong():
    model = parse(robot(UNNAMED, gazebo(PLUGINS["ros 2"].replace(">0.1<", ">0.2<"))))
    assert model.entries[0].config["wheel_radius"] == pytest.approx(0.05, rel=1e-3)
    assert "not the plugin's 0.1 m" in model.notes[0][1]


def test_a_plugin_that_names_no_wheel_is_refused():
    with pytest.raises(ModelError, match=r"'c_joint' is not a wheel's joint; did you mean"):
        parse(robot(UNNAMED, gazebo(PLUGINS["gz"].replace("a_joint", "c_joint"))))


@pytest.mark.parametrize(
    ("outer", "interface"),
    [
        ("ros2_control", '<command_interface name="velocity"/>'),
        ("transmission", tags(hardwareInterface="hardware_interface/VelocityJointInterface")),
    ],
)
def test_velocity_interfaces_make_a_drive_and_one_log_line(load, write, caplog, outer, interface):
    caplog.set_level(logging.INFO, "roqsim")
    joints = "".join(f'<joint name="{name}_joint">{interface}</joint>' for name in "ab")
    sim = load(write("bot.urdf", robot(UNNAMED, f"<{outer}>{joints}</{outer}>")))
    assert ["radius 0.05 m, separation 0.3 m" in message for message in caplog.messages] == [True]
    assert velocities(sim, 0.3, 0)[0][:, 0] == pytest.approx(0.3, rel=0.02)


def test_a_world_can_add_the_drive(load, write):
    write("bot.urdf", robot(UNNAMED))
    assert [entry.ref for entry in parse(robot(UNNAMED)).entries] == ["joint_states"]
    assert_drives(
        load("""
        components:
          - spawn_robot: {model: bot.urdf}
            name: robot
            components:
              - diff_drive:
                  {left_joint: a_joint, right_joint: b_joint, wheel_radius: 0.05,
                   wheel_separation: 0.3, max_linear_vel: 1}
        """)
    )


@pytest.mark.parametrize("wheels", [four(), ""], ids=["on wheels", "a bare hull"])
def test_planar_move_drives_sideways(load, write, wheels):
    text = robot(hull("0 0 0.03"), wheels, gazebo(plugin("libgazebo_ros_planar_move.so")))
    samples, _ = velocities(load(write("bot.urdf", text)), 0.2, 0.5, -0.3)
    assert samples.mean(axis=0) == pytest.approx((0.2, -0.3, 0.5), rel=0.02)
