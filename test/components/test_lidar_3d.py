"""The rings, intensities and planar scan of the 3D lidar, in a room with walls at ±5 m."""

import math

import numpy as np
import pytest
from pytest import approx

from roqsim import Pose

from support.worlds import distance_to_walls, world


@pytest.fixture
def lidar(load):
    def lidar(**keys):
        return load(world({"lidar_3d": {"site": None, "pos": [1, 0, 0.5], "rays": 12} | keys}))

    return lidar


def test_rings_count_up_from_the_lowest_channel_and_intensity_is_zero(lidar):
    sim = lidar(channels=4, elevation_min=-0.2, elevation_max=0.1)
    cloud = sim.read("points")
    assert (cloud.ring.dtype, cloud.intensity.dtype) == (np.uint16, np.float32)
    elevations = np.arcsin(cloud.points[..., 2] / np.linalg.norm(cloud.points, axis=-1))
    assert elevations == approx(-0.2 + 0.1 * cloud.ring, abs=1e-5)
    assert np.array_equal(cloud.intensity, np.zeros((4, 12)))
    assert not any(endpoint.endswith("/scan") for endpoint in sim.endpoints)


@pytest.mark.parametrize(
    ("channels", "lowest", "highest", "elevation"),
    [(1, 0.0, 0.0, 0.0), (1, 0.1, 0.2, 0.1), (3, -0.3, 0.3, 0.0), (4, -0.3, 0.3, 0.1)],
)
def test_the_scan_is_the_middle_channel(lidar, channels, lowest, highest, elevation):
    sim = lidar(scan=True, channels=channels, elevation_min=lowest, elevation_max=highest)
    scan = sim.read("scan")
    angles = scan.angle_min + scan.angle_increment * np.arange(12)
    expected = [distance_to_walls(1, 0, angle) / math.cos(elevation) for angle in angles]
    assert scan.ranges == approx(expected, abs=1e-4)
    assert sim.read("points").points.shape == (channels, 12, 3)


def test_the_scan_has_the_noise_of_the_cloud_and_follows_rep_117(lidar):
    sim = lidar(scan=True, channels=3, range_stddev=0.05, range_min=4.3, max_range=5.9)
    for _ in range(2):
        cloud, ranges = sim.read("points"), sim.read("scan").ranges
        assert (ranges[0], ranges[5]) == (-np.inf, np.inf)
        measured = np.where(np.isinf(ranges), np.nan, ranges)
        assert np.linalg.norm(cloud.points[1], axis=-1) == approx(measured, nan_ok=True)
        sim.step()


def test_the_scan_follows_a_change_within_one_step(lidar):
    sim = lidar(scan=True, channels=3)
    sim.spawn("box", name="box", pose=Pose.at(3, 3, 0.5))
    assert sim.read("scan").ranges[0] == approx(4)
    sim.set_state("box", Pose.at(3, 0, 0.5))
    assert sim.read("scan").ranges[0] < 2
