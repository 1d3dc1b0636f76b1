"""Noise, bias, drift and resolution, as a world states them and as a URDF does."""

import math

import numpy as np
import pytest
from pytest import approx

from support.urdf import WALL, box, gazebo, joint, link, plugin, robot, tags
from support.worlds import world

G = 9.81
# Nothing moves in these worlds, so a long step costs no accuracy.
SLOW = {"sim.timestep": 0.01}
POST = link("world") + link("head", box()) + joint("world", "head", at="0 0 1")


def fixed_imu(**keys):
    return world({"imu": keys}, timestep=0.01)


def errors(sim, seconds):
    """Of an IMU that is level and at rest. The columns are the gyro's axes, then the others."""
    rows = []
    stop = sim.subscribe("imu", lambda m: rows.append(m.angular_velocity + m.linear_acceleration))
    sim.run(seconds)
    stop()
    return np.array(rows) - (0, 0, 0, 0, 0, G)


def correlation(values, lag):
    return np.corrcoef(values[:-lag], values[lag:])[0, 1]


def noise(**values):
    return f'<noise type="gaussian">{tags(**values)}</noise>'


@pytest.fixture
def sensor(load, write):
    def sensor(kind, inner, **options):
        block = gazebo(f'<sensor name="it" type="{kind}">{inner}</sensor>', "head")
        return load(write("bot.urdf", robot(POST, block)), overrides=SLOW, **options)

    return sensor


def test_each_axis_has_its_own_noise_and_bias(load):
    keys = {"gyro_stddev": [0.01, 0.02, 0.04], "gyro_bias": [0.1, 0, -0.1]}
    sim = load(fixed_imu(accel_stddev=[0.3, 0, 0.1], accel_bias=[0, 0.5, 0], **keys))
    found = errors(sim, 30)
    assert found.std(axis=0) == approx([0.01, 0.02, 0.04, 0.3, 0, 0.1], rel=0.06, abs=1e-9)
    assert found[:, :3].mean(axis=0) == approx([0.1, 0, -0.1], abs=0.003)
    assert found[:, 3:].mean(axis=0) == approx([0, 0.5, 0], abs=0.02)
    assert np.corrcoef(found[:, [0, 1, 2, 3, 5]].T) == approx(np.eye(5), abs=0.08)
    assert correlation(found[:, 0], 1) == approx(0, abs=0.08)
    assert sim.read("imu").angular_velocity_variance == approx((1e-4, 4e-4, 16e-4))


def test_a_start_bias_is_drawn_once_for_each_seed_with_either_sign(load):
    text = fixed_imu(gyro_errors={"start_bias": 0.02, "start_bias_stddev": 0.002})
    biases = []
    for seed in range(20):
        found = errors(load(text, seed=seed), 0.05)[:, :3]
        assert (found == found[0]).all()
        biases += found[0].tolist()
    assert (np.mean(np.abs(biases)), np.std(np.abs(biases))) == approx((0.02, 0.002), abs=7e-4)
    assert 0.3 < np.mean(np.sign(biases) > 0) < 0.7


def test_drift_settles_to_its_spread_and_forgets_in_its_time(load):
    keys = {"drift": [0.05, 0, 0.01], "drift_time": [0.1, 1, 0.05]}
    x, y, z = errors(load(fixed_imu(gyro_errors=keys)), 100)[:, :3].T
    assert (x[0], x.std(), y.std(), z.std()) == approx((0, 0.05, 0, 0.01), rel=0.1)
    assert (correlation(x, 10), correlation(z, 5)) == approx((1 / math.e,) * 2, abs=0.08)


def test_slow_drift_has_no_leaps(load):
    drift = errors(load(fixed_imu(accel_errors={"drift": 1, "drift_time": 200})), 40)[:, 3]
    # Over a time t far below its own T, a Gauss-Markov process moves by its spread times √(2t/T).
    steps = np.diff(drift)
    assert steps.std() == approx(math.sqrt(2 * 0.01 / 200), rel=0.05)
    assert abs(steps).max() < 5 * steps.std()


def test_errors_do_not_depend_on_who_listened_and_repeat_after_a_reset(load):
    text = fixed_imu(gyro_stddev=0.1, gyro_errors={"drift": 0.1, "drift_time": 5, "start_bias": 1})
    heard, unheard = load(text), load(text)
    first = errors(heard, 25)
    unheard.run(25)
    assert unheard.read("imu").angular_velocity == approx(first[-1, :3], abs=1e-12)
    heard.reset()
    assert (errors(heard, 25) == first).all()


def test_readings_are_rounded_to_the_resolution_of_their_axis(load):
    keys = {"accel_bias": [0.26, 0.26, 0], "accel_errors": {"resolution": [0.1, 0, 0.5]}}
    assert load(fixed_imu(**keys)).read("imu").linear_acceleration == approx((0.3, 0.26, 10))


def test_a_lidars_bias_and_resolution_change_hits_and_leave_misses(load):
    keys = {"site": None, "pos": [2, 0, 1], "rays": 4, "max_range": 6, "range_bias": 0.13}
    sim = load(world({"lidar": keys | {"range_errors": {"resolution": 0.05}}}))
    assert sim.read("scan").ranges == approx([3.15, 5.15, np.inf, 5.15])


def test_a_lidars_drift_moves_a_whole_sweep(load):
    keys = {"site": None, "pos": [0, 0, 1], "rays": 4}
    keys["range_errors"] = {"drift": 0.03, "drift_time": 0.2}
    sim, sweeps = load(world({"lidar": keys}, timestep=0.05)), []
    sim.subscribe("scan", lambda scan: sweeps.append(scan.ranges - WALL))
    sim.run(100)
    assert np.ptp(sweeps, axis=1).max() < 1e-5
    assert np.std(sweeps) == approx(0.03, rel=0.15)


def test_sdformats_noise_holds_for_the_axis_that_has_it(sensor):
    gyro = tags(x=noise(stddev=0.01, mean=0.3), z=noise(stddev=0.04, bias_mean=0.2))
    accelerometer = tags(y=noise(stddev=0.5), z=noise(precision=0.5))
    found = errors(
        sensor("imu", tags(imu=tags(angular_velocity=gyro, linear_acceleration=accelerometer))), 30
    )
    assert found.std(axis=0) == approx([0.01, 0, 0.04, 0, 0.5, 0], rel=0.06, abs=1e-9)
    x, y, z, _, _, up = found.mean(axis=0)
    assert (x, y, abs(z), up + G) == approx((0.3, 0, 0.2, 10), abs=0.003)


def test_sdformats_dynamic_bias_is_the_density_that_drives_the_drift(sensor):
    drifting = noise(dynamic_bias_stddev=0.2, dynamic_bias_correlation_time=0.1)
    x = errors(sensor("imu", tags(imu=tags(angular_velocity=tags(x=drifting)))), 100)[:, 0]
    # An Ornstein-Uhlenbeck process, db = -b/T dt + s dW, has the variance s²T/2.
    assert x.var() == approx(0.2**2 * 0.1 / 2, rel=0.2)
    assert correlation(x, 10) == approx(1 / math.e, abs=0.08)


def test_sdformat_1_4_has_one_noise_for_all_axes_of_a_kind(sensor):
    both = tags(type="gaussian", rate=tags(stddev=0.01), accel=tags(mean=0.2, stddev=0.1))
    found = errors(sensor("imu", tags(imu=tags(noise=both))), 30)
    assert found.std(axis=0) == approx([0.01] * 3 + [0.1] * 3, rel=0.06)
    assert found.mean(axis=0) == approx([0] * 3 + [0.2] * 3, abs=0.01)


def test_noise_of_the_type_none_is_none(sensor):
    off = '<noise type="none"><stddev>1</stddev></noise>'
    assert not errors(sensor("imu", tags(imu=tags(angular_velocity=tags(x=off)))), 0.1).any()


def test_the_imu_plugins_of_ros_1_have_their_rate_and_their_noise(sensor, load, write):
    own = plugin("libgazebo_ros_imu_sensor.so", tags(updateRateHZ=25, gaussianNoise=0.05))
    found = errors(sensor("imu", tags(update_rate=100) + own), 40)
    assert len(found) == 1 + 25 * 40
    assert found.std(axis=0) == approx([0.05] * 6, rel=0.1)
    axes = tags(bodyName="head", rateGaussianNoise="0.01 0 0.03", accelOffset="0.1 0.2 0.3")
    hector = gazebo(plugin("libhector_gazebo_ros_imu.so", axes))
    found = errors(load(write("hector.urdf", robot(POST, hector)), overrides=SLOW), 20)
    assert found.std(axis=0) == approx([0.01, 0, 0.03, 0, 0, 0], rel=0.07, abs=1e-9)
    assert found[:, 3:].mean(axis=0) == approx([0.1, 0.2, 0.3])


def test_a_lidars_noise_has_its_mean(sensor):
    ahead = tags(horizontal=tags(samples=2000, min_angle=0, max_angle=1e-4))
    beams = tags(scan=ahead, range=tags(min=0.1, max=20))
    stated = tags(noise=tags(type="gaussian", mean=0.1, stddev=0.02))
    ranges = sensor("gpu_lidar", tags(lidar=beams + stated)).read("scan").ranges
    assert (ranges.mean(), ranges.std()) == approx((WALL + 0.1, 0.02), abs=0.0015)
