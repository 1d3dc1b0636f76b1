import math
from fractions import Fraction

import numpy as np
import pytest

from roqsim.core.noise import Noise

from support.worlds import robot, world


@pytest.mark.parametrize("rate", [10, 30, 60, 62, 7.5, 500])
def test_a_rate_is_exact_on_any_step_grid(load, rate):
    sim = load(world(robot(imu={"rate_hz": rate})))
    stamps = []
    sim.subscribe("imu", lambda message: stamps.append(message.stamp))
    sim.run(2)
    period = 500 / Fraction(str(rate))
    assert stamps == [math.ceil(k * period) * 2_000_000 for k in range(int(2 * rate) + 1)]


def test_a_rate_above_the_step_rate_is_every_step(load):
    sim = load(world(robot(imu={"rate_hz": 1000})))
    stamps = []
    sim.subscribe("imu", lambda message: stamps.append(message.stamp))
    sim.step(3)
    assert stamps == [0, 2_000_000, 4_000_000, 6_000_000]


def test_time_does_not_drift_with_an_awkward_step(load):
    sim = load(world(timestep=1 / 240))
    sim.step(240 * 100)
    assert sim.time == 100


def test_a_cancelled_subscription_ends_and_a_late_one_starts_on_the_grid(load):
    sim = load("turtlebot4")
    early, late = [], []
    cancel = sim.subscribe("scan", lambda scan: early.append(scan.time))
    sim.run(0.25)
    cancel()
    cancel()
    sim.subscribe("scan", lambda scan: late.append(scan.time))
    sim.run(0.25)
    assert (early, late) == ([0, 0.1, 0.2], [0.3, 0.4, 0.5])


def test_transforms_go_out_at_every_sensor_stamp(load):
    sim = load(world(robot(lidar={"rate_hz": 7}, diff_drive={"odom_rate_hz": 62})))
    scans, transforms = set(), []
    sim.subscribe("scan", lambda scan: scans.add(scan.stamp))
    sim.subscribe("robot.diff_drive/tf", lambda message: transforms.append(message.stamp))
    sim.run(2)
    assert len(scans) == 15
    assert scans <= set(transforms)
    assert len(transforms) == len(set(transforms))


def test_noise_streams_share_no_values():
    noise = Noise(7, "robot.lidar")
    draws = [noise.at(step).random(360) for step in range(0, 5000, 50)]
    draws += [Noise(8, "robot.lidar").at(0).random(360), Noise(7, "other.lidar").at(0).random(360)]
    assert len(np.unique(draws)) == 360 * len(draws)


def test_noise_does_not_depend_on_earlier_draws():
    used = Noise(7, "lidar")
    used.at(3).random(11, np.float32)
    assert np.array_equal(used.at(5).normal(size=9), Noise(7, "lidar").at(5).normal(size=9))
