import math

import numpy as np
import pytest
from pytest import approx

import roqsim
from roqsim import Pose, Twist

from support.motion import creep, drive, own_velocity, tilt
from support.worlds import robot, turned, world


def endless(model, **keys):
    drive = "omni_drive" if model == "omni_base" else "diff_drive"
    return world(robot(model, **{drive: {"cmd_vel_timeout": 0, **keys}}), world="empty_floor")


@pytest.mark.parametrize(
    ("model", "linear", "angular", "tolerance"),
    [
        ("turtlebot4", 0.3, 0, 0.01),
        ("turtlebot4", -0.2, 1.0, 0.01),
        ("turtlebot3_waffle", 0.2, -0.8, 0.01),
        ("husky_a200", 0, 0.5, 0.01),
        ("husky_a200", 0.8, -0.6, 0.03),
    ],
)
def test_a_base_moves_as_commanded(load, model, linear, angular, tolerance):
    sim = load(endless(model))
    own = drive(sim, 3, linear, angular).own[:, ::2]
    assert own[-1] == approx((linear, angular), rel=tolerance, abs=0.003)
    assert (np.abs(own).max(axis=0) < 1.05 * np.abs((linear, angular)) + 0.003).all()
    reported = sim.read("odom").twist
    assert (reported.linear[0], reported.angular[2]) == approx((linear, angular), abs=0.02)


def test_speed_and_acceleration_are_limited(load):
    sim = load(endless("turtlebot4", max_linear_vel=0.31))
    sim.drive("robot", 5)
    sim.run(0.2)
    assert own_velocity(sim)[0] == approx(0.9 * 0.2, abs=0.015)
    sim.run(1)
    assert own_velocity(sim)[0] == approx(0.31, rel=0.01)
    sim.drive("robot", 0, -9)
    sim.run(2)
    assert own_velocity(sim)[2] == approx(-1.9, rel=0.01)


def test_a_command_times_out_in_simulated_time(load):
    sim = load(world(robot(diff_drive={"cmd_vel_timeout": 1})))
    sim.drive("robot", 0.3)
    sim.run(3)
    # Speeding up loses what slowing down gains.
    assert sim.state("robot").pose.position[0] == approx(0.3 * 1, abs=0.003)
    assert own_velocity(sim) == approx((0, 0, 0), abs=1e-4)


def test_a_command_ends_test_cmd_until_a_reset(load):
    sim = load(world(robot(diff_drive={"test_cmd": [0.2, 0]})))
    sim.run(3)
    assert own_velocity(sim)[0] == approx(0.2, rel=0.01)
    sim.drive("robot", 0)
    sim.run(3)
    assert own_velocity(sim)[0] == approx(0, abs=1e-3)
    sim.reset()
    sim.run(1)
    assert own_velocity(sim)[0] == approx(0.2, rel=0.01)


@pytest.mark.parametrize("bad", [math.nan, math.inf])
def test_a_command_that_is_not_finite_is_refused_and_the_last_holds(load, bad):
    sim = load("turtlebot4")
    sim.drive("robot", 0.2)
    with pytest.raises(roqsim.InputError, match="finite"):
        sim.drive("robot", 0.1, bad)
    sim.run(1)
    assert own_velocity(sim)[0] == approx(0.2, rel=0.01)


@pytest.mark.parametrize("model", ["turtlebot4", "turtlebot3_waffle", "husky_a200", "omni_base"])
def test_a_base_that_has_driven_stays_put_and_level(load, model):
    sim = load(model)
    drive(sim, 1, 0.3, 0.8)
    drive(sim, 1.5)
    assert creep(sim, 60) < 0.001
    assert tilt(sim) < 0.001


@pytest.mark.parametrize("model", ["turtlebot4", "turtlebot3_waffle", "husky_a200", "omni_base"])
def test_a_cruising_base_feels_no_acceleration(load, model):
    sim = load(endless(model))
    drive(sim, 2, 0.25)
    felt = []
    sim.subscribe("imu", lambda imu: felt.append(imu.linear_acceleration))
    sim.run(2)
    assert np.abs(np.subtract(felt, (0, 0, 9.81))).max() < 0.01


@pytest.mark.parametrize(("timestep", "warned"), [(0.01, False), (0.02, True), (0.5, True)])
def test_a_timestep_that_is_too_long_for_wheels_gets_a_warning(load, caplog, timestep, warned):
    sim = load(world(robot(diff_drive={"test_cmd": [0.2, 0]}), timestep=timestep))
    assert any("timestep" in message for message in caplog.messages) == warned
    if not warned:
        sim.run(2)
        assert own_velocity(sim)[0] == approx(0.2, rel=0.01)


def test_odometry_starts_at_zero_and_ignores_a_teleport(load):
    sim = load(world(robot(at=(1, 2, None, math.pi / 2))))
    sim.drive("robot", 0.2)
    sim.run(2)
    assert sim.read("odom").pose.position == approx((0.3, 0, 0), abs=0.003)
    assert sim.state("robot").pose.position[:2] == approx((1, 2.3), abs=0.003)
    sim.set_state("robot", Pose.at(-3, -3, -0.004))
    sim.run(0.5)
    assert sim.read("odom").pose.position == approx((0.3, 0, 0), abs=0.003)


def test_odometry_comes_from_the_wheels_so_a_wall_fools_it(load):
    sim = load(world(robot(at=(4.5, 0), diff_drive={"test_cmd": [0.2, 0]})))
    sim.run(10)
    assert sim.state("robot").pose.position[0] == approx(5 - 0.164, abs=0.01)
    assert sim.read("odom").pose.position[0] > 2 * (5 - 0.164 - 4.5)


def test_odometry_noise_grows_with_the_root_of_the_distance(load):
    errors = []
    for seed in range(60):
        sim = load(world(robot(diff_drive={"odom_noise": 0.001, "test_cmd": [0.4, 0]})), seed=seed)
        sim.run(5.22)  # 2 m, with the ramp.
        errors.append(sim.read("odom").pose.yaw)
    # Two independent sides after 2 m, over the track.
    assert np.std(errors) == approx(0.001 * math.sqrt(2 * 2) / 0.233, rel=0.3)


def test_joint_states_match_the_distance_driven(load):
    sim = load(endless("turtlebot4"))
    sim.drive("robot", 0.2)
    sim.run(2)
    joints = sim.read("joint_states")
    assert joints.names == ["left_wheel_joint", "right_wheel_joint"]
    assert joints.velocities == approx([0.2 / 0.03575] * 2, rel=0.01)
    assert joints.positions == approx([sim.state("robot").pose.position[0] / 0.03575] * 2, rel=0.01)


@pytest.mark.parametrize("wheels", [{}, {"wheels": None, "wheel_actuators": None}])
def test_an_omni_base_moves_sideways_while_it_turns(load, wheels):
    sim = load(endless("omni_base", **wheels))
    assert drive(sim, 4, 0.3, 0.5, -0.4).own[-1] == approx((0.3, -0.4, 0.5), rel=0.02)
    truth, odometry = sim.state("robot").pose, sim.read("odom").pose
    assert odometry.position[:2] == approx(truth.position[:2], abs=0.03)
    assert turned(odometry.yaw - truth.yaw) == approx(0, abs=0.02)


def test_an_omni_base_keeps_its_direction_under_a_combined_limit(load):
    sim = load(endless("omni_base", max_combined_linear_vel=0.5))
    sim.write("cmd_vel", Twist((0.6, 0.8, 0.0)))
    sim.run(2)
    assert own_velocity(sim)[:2] == approx((0.3, 0.4), rel=0.01)


def test_an_omni_drive_adds_its_actuators_to_a_plain_model(load, write):
    write(
        "puck.xml",
        """<mujoco><worldbody><body name="puck"><freejoint/>
        <geom type="box" size=".2 .2 .05" mass="5" condim="1" priority="1"/>
        </body></worldbody></mujoco>""",
    )
    sim = load(world(robot("puck.xml", omni_drive={"test_cmd": [0.2, 0.3, -0.4]})))
    sim.run(2)
    assert own_velocity(sim) == approx((0.2, 0.3, -0.4), rel=0.02)
