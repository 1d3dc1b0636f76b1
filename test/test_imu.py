import math

import numpy as np
from pytest import approx

from roqsim import Pose

from support.worlds import robot, world

G = 9.81


def test_at_rest_it_reads_plus_g_on_z(load):
    sim = load(world(robot(at=(0, 0, None, 1.0))))
    sim.run(1)
    imu = sim.read("imu")
    assert imu.linear_acceleration == approx((0, 0, G), abs=0.005)
    assert imu.angular_velocity == approx((0, 0, 0), abs=1e-5)
    assert imu.orientation == approx((math.cos(0.5), 0, 0, math.sin(0.5)), abs=1e-4)


def test_in_free_fall_it_reads_nothing(load):
    sim = load("turtlebot4")
    sim.set_state("robot", Pose.at(0, 0, 5))
    sim.run(0.2)
    assert sim.read("imu").linear_acceleration == approx((0, 0, 0), abs=1e-6)


def test_off_the_axis_of_a_spin_it_feels_the_centripetal_pull(load):
    keys = {"body": "base_link", "pos": [0.5, 0, 0], "rpy": [0, 0, math.pi / 2], "frame_id": "boom"}
    sim = load(world(robot(imu=keys, diff_drive={"test_cmd": [0, 1.5]})))
    sim.run(3)
    imu = sim.read("imu")
    # Turned a quarter to the left, the sensor has the axis on its +y side.
    assert imu.linear_acceleration == approx((0, 1.5**2 * 0.5, G), abs=0.03)
    assert imu.angular_velocity == approx((0, 0, 1.5), abs=0.015)


def test_on_a_bolted_down_robot_it_still_reads_g(load):
    entry = {
        "spawn_arm": {"model": "arm6"},
        "name": "arm",
        "components": [{"imu": {"rpy": [math.pi, 0, 0]}}],
    }
    assert load(world(entry)).read("imu").linear_acceleration == approx((0, 0, -G), abs=1e-9)


def test_noise_and_bias_have_the_stated_size(load):
    keys = {"accel_stddev": 0.2, "gyro_stddev": 0.01, "gyro_bias": [0, 0, 0.05], "yaw_stddev": 0.1}
    sim = load(world(robot(imu=keys)))
    sim.run(1)
    samples = []
    sim.subscribe("imu", samples.append)
    sim.run(30)
    assert np.std([s.linear_acceleration for s in samples], axis=0) == approx([0.2] * 3, rel=0.06)
    assert np.mean([s.angular_velocity for s in samples], axis=0) == approx([0, 0, 0.05], abs=0.001)
    assert np.std([Pose(orientation=s.orientation).yaw for s in samples]) == approx(0.1, rel=0.06)
    assert samples[0].orientation_variance == approx((0, 0, 0.01))
    assert samples[0].linear_acceleration_variance == approx(0.04)
