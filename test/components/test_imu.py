import math

import numpy as np
import pytest
from pytest import approx

from roqsim import Pose, Twist
from roqsim.geometry import rotate

from support.worlds import prop, robot, world

G = 9.81


def test_at_rest_it_reads_plus_g_on_z(load):
    sim = load(world(robot(at=(0, 0, None, 1.0))))
    sim.run(1)
    imu = sim.read("imu")
    attitude = sim.state("robot").pose.orientation
    assert attitude == approx((math.cos(0.5), 0, 0, math.sin(0.5)), abs=5e-4), "tyres sink in"
    assert imu.orientation == approx(attitude, abs=1e-9)
    assert rotate(attitude, imu.linear_acceleration) == approx((0, 0, G), abs=1e-4)
    assert imu.angular_velocity == approx((0, 0, 0), abs=1e-5)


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


def listen(sim):
    samples = []
    sim.subscribe("imu", samples.append)
    return samples


def gained(samples, start):
    """The velocity in the world that dead reckoning from `start` seconds on arrives at."""
    periods = np.diff([start, *(sample.stamp / 1e9 for sample in samples)])
    felt = np.array([rotate(s.orientation, s.linear_acceleration) for s in samples])
    return periods @ (felt - (0, 0, G))


@pytest.mark.parametrize("rate", [100, 30])
@pytest.mark.parametrize("model", ["turtlebot4", "omni_base", "husky_a200"])
def test_its_accelerations_add_up_to_the_speed_through_a_start_and_a_stop(load, model, rate):
    sim = load(world(robot(model, at=(0, 0, None, 0.6), imu={"rate_hz": rate})))
    sim.run(0.5)
    samples = listen(sim)
    for speed in (0.25, 0):
        sim.drive("robot", speed)
        sim.run(1)
        expected = speed * math.cos(0.6), speed * math.sin(0.6), 0
        assert gained(samples, 0.5) == approx(expected, abs=0.005)


@pytest.mark.parametrize("rate", [4, 30, 250])
def test_at_a_rate_that_the_ros_node_sets_each_message_covers_its_own_period(load, rate):
    sim = load(world(prop("box", "box", (0, 0, 0.7)) | {"components": [{"imu": {}}]}))
    simulation, samples = sim._simulation, []
    simulation.subscribe(simulation.scene.port("imu"), samples.append, {"imu": rate})
    for _ in range(2):
        sim.run(1)
        assert len(samples) == 1 + rate
        assert gained(samples[1:], 0) == approx((0, 0, 0), abs=0.001)  # It fell, and is at rest.
        sim.reset()
        samples.clear()


def test_its_rates_add_up_to_the_angle_turned(load):
    sim = load(world(robot("husky_a200", imu={"rate_hz": 10})))
    sim.run(0.5)
    samples = listen(sim)
    sim.drive("robot", 0.2, 0.8)
    sim.run(1.5)
    turned = sum(sample.angular_velocity[2] for sample in samples) / 10
    assert turned == approx(sim.state("robot").pose.yaw, abs=1e-3)
    assert turned > 0.5


def test_a_landing_between_two_samples_is_not_lost(load):
    sim = load(world(prop("box", "box", (0, 0, 0.45)) | {"components": [{"imu": {"rate_hz": 2}}]}))
    sim.step()
    samples = listen(sim)
    sim.run(1)
    # It fell and came to rest within the first period, so on average the floor bore its weight.
    assert samples[0].linear_acceleration == approx((0, 0, G), abs=0.01)


def test_a_teleport_is_no_acceleration(load):
    sim = load(world(robot(), gravity=[0, 0, 0]))
    sim.set_state("robot", Pose.at(0, 0, 1))
    samples = listen(sim)
    sim.run(0.104)
    sim.set_state("robot", Pose.at(2, 1, 1, yaw=2), Twist((1, 0, 0)))
    sim.run(0.1)
    readings = [sample.linear_acceleration + sample.angular_velocity for sample in samples]
    assert np.abs(readings).max() < 1e-3


@pytest.mark.parametrize("rate", [30, 100, 250])
def test_on_a_driven_turntable_it_reads_a_steady_turn(load, rate):
    table = prop("box", "table", (0, 0, 1), motion="driven")
    sim = load(world(table | {"components": [{"imu": {"rate_hz": rate, "pos": [0.5, 0, 0]}}]}))
    sim.set_state("table", twist=Twist(angular=(0, 0, 2)))
    sim.run(0.1)
    samples = listen(sim)
    sim.run(0.2)
    readings = [sample.angular_velocity + sample.linear_acceleration for sample in samples]
    assert np.array(readings) == approx(
        np.tile((0, 0, 2, -(2**2) * 0.5, 0, G), (rate // 5, 1)), abs=1e-3
    )
