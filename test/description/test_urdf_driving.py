"""Wheels, casters and drives."""

import logging
import math

import numpy as np
import pytest
from pytest import approx

from roqsim.errors.refusals import ModelError

from support.motion import TICK, creep, drive, own_velocity, tilt
from support.urdf import binary_stl, box, gazebo, inertial, joint, link, parse, plugin, robot, tags
from support.worlds import robot as spawned
from support.worlds import world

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


def assert_follows(sim, linear, angular, tolerance=0.02):
    """From rest to the command and back, it stays between the two. Returns its greatest tilt."""
    going, stopping = drive(sim, 1, linear, angular), drive(sim, 1)
    assert going.own[-1, ::2] == approx((linear, angular), rel=tolerance, abs=0.006)
    assert stopping.own[-1] == approx((0, 0, 0), abs=1e-3)
    for signal, command in zip(
        np.vstack((going.own, stopping.own)).T[::2], (linear, angular), strict=True
    ):
        margin = max(0.05 * abs(command), 0.03)
        assert min(command, 0) - margin < signal.min() <= signal.max() < max(command, 0) + margin
    return max(going.tilt.max(), stopping.tilt.max())


def assert_drives(sim):
    sim.run(0.5)
    for linear, angular in ((0.4, 0), (0, 1), (-0.3, -0.6)):
        assert assert_follows(sim, linear, angular) < 0.005
    assert creep(sim, 3) < 1e-3


GRIPPY = "".join(gazebo(tags(mu1=1e5, mu2=1e5), side) for side in ("left", "right"))
BASES = {
    "ball caster": hull() + pair() + caster(),
    "box caster": hull() + pair() + caster(shape=box("0.03 0.02 0.03")),
    "casters that would lift the wheels": (
        hull("0 0 0.03") + pair() + caster(z=-0.04) + caster("nose", 0.17, -0.04)
    ),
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
    "with an arm": (
        hull() + pair() + caster() + link("mast", box("0.03 0.03 0.1"), inertial(0.3, 3e-4))
        + joint("base", "mast", "continuous", "0 0 0.12", "0 0 1")
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", BASES)
def test_a_base_follows_its_command_stays_level_and_parks(load, write, name):
    assert_drives(load(write("bot.urdf", robot(BASES[name]))))


def test_a_base_leans_onto_a_caster_that_is_too_short(load, write):
    sim = load(write("bot.urdf", robot(hull(), pair(), caster(z=-0.025))))
    sim.run(1)
    assert tilt(sim) == approx(0.01 / 0.17, rel=0.03)


@pytest.mark.parametrize(("behind", "tips"), [(0.04, False), (0.004, True)])
def test_a_base_with_one_caster_tips_if_it_brakes_too_hard_for_its_centre_of_mass(
    load, write, behind, tips
):
    # At 1.5 m/s² and a height of 0.11 m, the centre of mass must be 17 mm behind the axle.
    sim = load(write("bot.urdf", robot(hull(f"{-behind} 0 0.06"), pair(), caster())))
    drive(sim, 1, 0.6)
    assert (drive(sim, 1).tilt.max() > 0.03) == tips


def test_an_unevenly_loaded_skid_steer_turns_about_a_point_towards_its_load(load, write):
    sim = load(write("bot.urdf", robot(hull("0.05 0 0.03"), four())))
    _, left, turn = drive(sim, 2, 0, 1).own[-1]
    assert turn == approx(1, rel=0.03)
    assert 0.05 < -left / turn < 0.13, "between the centre of mass and the front axle"


def test_a_faceted_mesh_wheel_rolls_smoothly(load, write, tmp_path):
    rim = [(50 * math.cos(a), 50 * math.sin(a)) for a in np.linspace(0, math.tau, 13)]
    cones = [[(*rim[i], 0), (*rim[i + 1], 0), (0, 0, z)] for i in range(12) for z in (-10, 10)]
    (tmp_path / "tyre.stl").write_bytes(binary_stl(cones))
    mesh = '<mesh filename="tyre.stl" scale="0.001 0.001 0.001"/>'
    assert_drives(load(write("bot.urdf", robot(hull(), pair(shape=mesh), caster()))))


def test_a_swivel_caster_swings_round_and_rolls(load, write):
    sim = load(write("bot.urdf", robot(BASES["swivel caster"])))
    drive(sim, 2, -0.2, 0.3)
    drive(sim, 2, -0.3, 0)
    state = sim.read("joint_states")
    assert math.cos(state.positions[state.names.index("fork_joint")]) == approx(-1, abs=0.01)
    assert state.velocities[state.names.index("trailer_joint")] == approx(0.3 / 0.02, rel=0.03)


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
    for share in np.linspace(0.1, 1, 10):  # A sudden start would spin the wheels.
        drive(sim, 0.05, 0.3 * share, 0.5 * share)
    drive(sim, 1.5, 0.3, 0.5)
    odometry = sim.read("odom")
    assert odometry.frame == "start"
    assert odometry.pose.position[:2] == approx(sim.state("robot").pose.position[:2], abs=0.01)
    assert odometry.pose.position[1] > 0.1
    assert not caplog.messages


def skid_steer(load, write, **keys):
    joints = tags(leftFrontJoint="fl_joint", rightFrontJoint="fr_joint")
    joints += tags(leftRearJoint="rl_joint", rightRearJoint="rr_joint", wheelSeparation=0.3)
    skid = gazebo(plugin("libgazebo_ros_skid_steer_drive.so", joints + tags(wheelDiameter=0.1)))
    write("bot.urdf", robot(hull("0 0 0.03"), four(), skid))
    return load(world({"spawn_robot": {"model": "bot.urdf", **keys}, "name": "robot"}))


def test_the_skid_steer_plugin_drives_four_wheels_and_turns_as_it_is_told(load, write):
    trace = drive(skid_steer(load, write), 1.5, 0, 1)
    assert trace.own[-1, 2] == approx(1, rel=0.02)
    speeds = {name: values[-1] for name, values in trace.joint_speeds.items()}
    assert speeds["fr_joint"] == approx(speeds["rr_joint"], rel=0.01)
    assert speeds["fl_joint"] == approx(speeds["rl_joint"], rel=0.01)


def test_without_its_repair_a_skid_steer_turns_where_its_tyres_moments_balance(load, write):
    # Friction opposes each tyre's slip, and has no moment about the centre if that slip points at it.
    # A tyre at (a, b) whose rim has the speed u slips by (u - w b, w a), so w = u b / (a² + b²).
    sim = skid_steer(load, write, repairs={"skid_track": False})
    assert drive(sim, 1.5, 0, 1).own[-1, 2] == approx(0.15**2 / (0.13**2 + 0.15**2), rel=0.02)


def test_a_plugin_that_has_its_wheels_wrong_is_followed_with_a_warning(load, write, caplog):
    wrong = PLUGINS["gz"].replace("</topic>", "</topic>" + tags(wheel_radius=0.1))
    sim = load(write("bot.urdf", robot(UNNAMED, gazebo(wrong))))
    assert drive(sim, 1, 0.4).own[-1, 0] == approx(0.2, rel=0.01)
    assert sim.read("odom").twist.linear[0] == approx(0.4, rel=0.01)
    assert ["radius of 0.1 m, but the wheels have 0.05 m" in m for m in caplog.messages] == [True]


def gz_drive(**keys):
    return gazebo(PLUGINS["gz"].replace("</topic>", "</topic>" + tags(**keys)))


def test_a_plugins_limits_hold_for_each_axis_and_direction(load, write):
    limits = gz_drive(
        max_linear_velocity=0.6,
        min_linear_velocity=-0.2,
        max_linear_acceleration=0.5,
        min_linear_acceleration=-2,
        max_angular_acceleration=0.4,
    )
    sim = load(write("bot.urdf", robot(UNNAMED, limits)))
    ahead = drive(sim, 1.5, 2).own[:, 0]
    assert (ahead[79] - ahead[19]) / 0.6 == approx(0.5, rel=0.02)
    assert ahead.max() == approx(0.6, rel=0.01)
    braking = drive(sim, 1, -2).own[:, 0]
    assert (braking[4] - braking[24]) / 0.2 == approx(2, rel=0.02)
    assert braking.min() == approx(-0.2, rel=0.03)
    drive(sim, 1)
    turning = drive(sim, 1, 0, 3).own[:, 2]
    assert (turning[89] - turning[9]) / 0.8 == approx(0.4, rel=0.02)


@pytest.mark.parametrize("torque", [0.05, 0.15])
def test_a_wheels_torque_limit_sets_the_acceleration(load, write, torque):
    wheels = pair(more=f'<limit effort="{torque}" velocity="100"/>')
    drives = gazebo(
        plugin("gz-sim-diff-drive-system", tags(left_joint="left_joint", right_joint="right_joint"))
    )
    sim = load(write("bot.urdf", robot(hull(), wheels, caster(), drives)))
    speeds = drive(sim, 0.5, 2).own[:, 0]
    mass = 4 + 2 * (0.1 + 1e-4 / 0.05**2)  # With the wheels' spin.
    assert (speeds[-1] - speeds[9]) / (40 * TICK) == approx(2 * torque / 0.05 / mass, rel=0.01)


@pytest.mark.parametrize(
    ("place", "yaw"),
    [((0.15, 0), 0), ((-0.1, 0.05), 0), ((0.1, 0), math.pi / 2), ((0, 0), math.pi)],
)
def test_odometry_is_of_the_root_wherever_the_axle_is_and_whichever_way_it_faces(
    load, write, place, yaw
):
    root = link("root") + joint("root", "base", at="{} {} 0".format(*place), rpy=f"0 0 {yaw}")
    sim = load(
        write("bot.urdf", robot(root, UNNAMED, gz_drive(max_acceleration=2, min_acceleration=-2)))
    )
    drive(sim, 2, 0, math.pi / 2)
    drive(sim, 1)
    half_turn = sim.state("robot").pose.position[:2]
    assert half_turn == approx((2 * place[0], 2 * place[1]), abs=0.008)
    assert sim.read("odom").pose.position[:2] == approx(half_turn, abs=0.008)
    truth = drive(sim, 1.5, 0.3, 0.5).own[-1]
    odometry = sim.read("odom")
    assert (*odometry.twist.linear[:2], odometry.twist.angular[2]) == approx(truth, abs=0.005)
    assert odometry.pose.position[:2] == approx(sim.state("robot").pose.position[:2], abs=0.01)


@pytest.mark.parametrize(("source", "start"), [(0, (0, 0)), (1, (2, -1))])
def test_classics_odometry_is_from_the_wheels_or_from_the_world(load, write, source, start):
    classic = plugin(
        "libgazebo_ros_diff_drive.so", ROS2 + tags(odometry_source=source, max_wheel_acceleration=1)
    )
    write("bot.urdf", robot(UNNAMED, gazebo(classic)))
    sim = load(world(spawned("bot.urdf", at=(2, -1))))
    drive(sim, 1, 0.3)
    travel = sim.state("robot").pose.position[0] - 2
    assert sim.read("odom").pose.position[:2] == approx((start[0] + travel, start[1]), abs=0.005)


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
    assert ["guessed_drive" in message for message in caplog.messages] == [True]
    assert_follows(sim, 0.3, 0)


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
    own = drive(load(write("bot.urdf", text)), 1.5, 0.2, 0.5, -0.3).own
    assert own[-1] == approx((0.2, -0.3, 0.5), rel=0.02)
    assert (np.abs(own).max(axis=0) < 1.05 * np.array((0.2, 0.3, 0.5))).all()


PLANAR_MOVE = gazebo(plugin("libgazebo_ros_planar_move.so"))


@pytest.mark.parametrize(
    "base",
    [
        link("base", box("0.4 0.3 0.1"), inertial(5, 0.1)) + gazebo(tags(gravity="false"), "base"),
        link("base", '<sphere radius="0.2"/>', inertial(5, 0.08)),
    ],
    ids=["weightless", "ball"],
)
def test_a_planar_base_that_could_not_push_as_it_is_follows_its_command(load, write, base):
    sim = load(write("base.urdf", robot(base, PLANAR_MOVE)))
    assert drive(sim, 1.5, 0.3, 0.5, 0.1).own[-1] == approx((0.3, 0.1, 0.5), abs=0.01)
    assert tilt(sim) < 0.02


def test_free_wheels_do_not_take_the_push_of_an_underside(load, write):
    wheels = "".join(
        f'<body pos="{x} {y} 0"><joint axis="0 1 0"/><geom size="0.08" mass="0.4"/></body>'
        for x in (-0.2, 0.2)
        for y in (-0.2, 0.2)
    )
    base = f'<freejoint/><geom type="box" size="0.25 0.1 0.03" mass="10"/>{wheels}'
    write("base.xml", f'<mujoco><worldbody><body name="base">{base}</body></worldbody></mujoco>')
    sim = load(world(spawned("base.xml") | {"components": [{"omni_drive": {}}]}))
    assert drive(sim, 1.5, 0.3, 0.5, 0.1).own[-1] == approx((0.3, 0.1, 0.5), abs=0.01)


def test_a_mecanum_base_takes_its_command_at_its_wheels_and_the_way_that_they_face(load, write):
    root = link("root") + joint("root", "base", at="0.3 0 0", rpy=f"0 0 {math.pi / 2}")
    joints = tags(
        front_left_joint="fl_joint",
        front_right_joint="fr_joint",
        back_left_joint="rl_joint",
        back_right_joint="rr_joint",
    )
    mecanum = gazebo(plugin("gz-sim-mecanum-drive-system", joints + tags(child_frame_id="base")))
    sim = load(write("base.urdf", robot(root, hull("0 0 0.03"), four(), mecanum)))
    drive(sim, 1, 0.3, 0.4, 0.1)
    linear, angular = sim.read("odom").twist
    assert (*linear[:2], angular[2]) == approx((0.3, 0.1, 0.4), abs=0.01)
    assert own_velocity(sim, "robot/base") == approx((0.3, 0.1, 0.4), abs=0.01)


def test_a_fault_that_weakens_unlimited_motors_brings_no_overshoot(load, write):
    sides = tags(left_joint="left_joint", right_joint="right_joint")
    cart = robot(hull(), pair(), caster(), gazebo(plugin("gz-sim-diff-drive-system", sides)))
    write("cart.urdf", cart)
    change = {"field": "actuator_forcerange", "entity": "robot", "to": 0.05}
    fault = {"model_override": {"overrides": [change], "active": True}}
    sim = load(world(spawned("cart.urdf"), fault))
    assert drive(sim, 2, 0.3).own[:, 0].max() == approx(0.3, rel=0.02)
    assert drive(sim, 2).own[:, 0].min() > -0.006
