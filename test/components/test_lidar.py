import math

import mujoco
import numpy as np
import pytest
import trimesh
from pytest import approx

from roqsim import Pose

from support.worlds import distance_to_walls, prop, robot, world


def angles(scan):
    return scan.angle_min + scan.angle_increment * np.arange(len(scan.ranges))


@pytest.mark.parametrize(
    ("model", "offset", "yaw", "frame"),
    [
        ("turtlebot4", -0.04, math.pi / 2, "rplidar_link"),
        ("turtlebot3_waffle", -0.064, 0, "base_scan"),
        ("husky_a200", 0, 0, "lidar"),
    ],
)
def test_every_beam_reaches_the_wall_past_the_housing(load, model, offset, yaw, frame):
    sim = load(world(robot(model, at=(1, -2, None, 0.7), lidar={"max_range": 20})))
    sim.run(0.5)
    scan = sim.read("scan")
    x, y = 1 + offset * math.cos(0.7), -2 + offset * math.sin(0.7)
    expected = [distance_to_walls(x, y, 0.7 + yaw + angle) for angle in angles(scan)]
    assert scan.ranges == approx(expected, abs=0.002)
    assert scan.frame == frame


def test_a_full_circle_does_not_repeat_its_first_beam_and_an_arc_has_both_ends(load):
    assert load("turtlebot4").read("scan").angle_increment == approx(math.radians(1))
    arc = load(world(robot(lidar={"angle_min": -1, "angle_max": 1, "rays": 21}))).read("scan")
    assert angles(arc)[[0, -1]] == approx([-1, 1])


def test_a_scan_shows_the_state_at_its_stamp(load):
    sim = load(world(robot(diff_drive={"test_cmd": [0.46, 0]})))
    scans = []
    sim.subscribe("scan", scans.append)
    sim.run(2)
    # One step's lag would be 0.9 mm. Beam 270 looks forward.
    assert scans[-1].ranges[270] == approx(5 - sim.state("rplidar_link").pose.position[0], abs=2e-5)


def test_misses_and_near_hits_follow_rep_117(load):
    sim = load(
        world(
            robot(lidar={"range_min": 1, "max_range": 4}),
            prop("box", "near", (0.7, 0), motion="static"),
        )
    )
    ranges = sim.read("scan").ranges
    assert ranges[270] == -np.inf
    assert ranges[90] == np.inf


def test_a_finite_value_for_misses_is_opt_in(load):
    sim = load(world(robot(lidar={"no_return_range": 11.5}), world="empty_floor"))
    assert set(sim.read("scan").ranges) == {11.5}


def test_noise_and_dropouts_have_the_stated_size(load):
    exact = load("turtlebot4").read("scan").ranges
    sim = load(world(robot(lidar={"range_stddev": 0.02, "dropout_percent": 10})))
    errors = []
    sim.subscribe("scan", lambda scan: errors.append(scan.ranges - exact))
    sim.run(5)
    assert np.isnan(errors).mean() == approx(0.1, abs=0.01)
    assert np.nanstd(errors) == approx(0.02, rel=0.03)
    assert np.nanmean(errors) == approx(0, abs=0.001)


def test_a_lidar_sees_what_is_spawned_and_not_what_is_deleted(load):
    sim = load("turtlebot4")
    sim.spawn("box", name="box", pose=Pose.at(2, 0))
    assert sim.read("scan").ranges[270] == approx(2 - 0.2 + 0.04, abs=0.003)
    sim.delete("box")
    assert sim.read("scan").ranges[270] == approx(5.04, abs=0.001)


def test_a_lidar_can_be_fixed_in_the_room(load):
    sim = load(world({"lidar": {"site": None, "pos": [2, 0, 1], "rays": 4}}))
    assert sim.read("scan").ranges == approx([3, 5, 7, 5], abs=1e-5)
    [transform] = sim.read("tf_static").transforms
    assert transform == ("map", "lidar_link", Pose.at(2, 0, 1))


def test_a_moved_sensor_may_not_claim_a_link_as_its_frame(problems):
    [problem] = problems(world(robot(lidar={"pos": [0, 0, 0.2]})))
    assert "'rplidar_link' is not where this sensor is" in problem


def test_a_3d_lidar_draws_the_room(load):
    keys = {
        "site": None,
        "pos": [1, 0, 1],
        "rays": 90,
        "channels": 9,
        "elevation_min": -0.8,
        "elevation_max": 0.8,
    }
    cloud = load(world({"lidar_3d": keys})).read("points")
    assert cloud.points.shape == (9, 90, 3)
    x, y, z = np.moveaxis(cloud.points + np.array([1, 0, 1]), -1, 0)
    assert z[0] == approx(0, abs=1e-5), "the lowest channel meets the floor"
    assert np.hypot(x[0] - 1, y[0]) == approx(1 / math.tan(0.8), abs=1e-4)
    assert np.maximum(abs(x[4]), abs(y[4])) == approx(5, abs=1e-4), "the level one meets the walls"
    assert np.isnan(z[8]).all(), "the highest passes over them"


def test_the_warehouse_collides_where_the_lidar_sees_it(load):
    sim = load(
        world(robot(at=(10, 0), diff_drive={"test_cmd": [0.4, 0]}), world="roqsim_scenes:warehouse")
    )
    assert sim.read("scan").ranges[270] == approx(2.04, abs=0.01)
    sim.run(10)
    assert sim.state("robot").pose.position[0] == approx(12 - 0.164, abs=0.02)


def single_rays(sim, scan, name="robot"):
    """The scan again, as one plain mj_ray for each beam."""
    state = sim._simulation.state
    site, own = state.data.site(f"{name}/lidar"), state.model.body(f"{name}/base_link").id
    ranges = []
    for angle in angles(scan):
        direction = site.xmat.reshape(3, 3) @ (math.cos(angle), math.sin(angle), 0)
        hit = mujoco.mj_ray(
            state.model, state.data, site.xpos, direction, [1, 1, 1, 0, 0, 0], True, own, None
        )
        ranges.append(np.inf if not 0 <= hit <= 12 else hit if hit >= scan.range_min else -np.inf)
    return ranges


def pitched(x, tilt):
    return Pose((x, 0, 0), (math.cos(tilt / 2), 0, math.sin(tilt / 2), 0))


@pytest.mark.parametrize("tilt", [0, 0.004, 0.3])
def test_in_a_crowded_world_each_beam_equals_a_single_ray(load, tilt):
    sim = load("roqsim_people:pedestrians_demo")
    sim.spawn("turtlebot3_waffle", name="low", namespace="low", pose=Pose.at(1, 0.5))
    sim.run(0.5)
    sim.set_state("robot", pitched(-1, tilt))
    sim.read("low/scan")
    scan = sim.read("robot/scan")
    assert scan.ranges == approx(single_rays(sim, scan), abs=1e-5)


@pytest.mark.parametrize(
    "fan",
    [{"rays": 360}, {"rays": 255}, {"rays": 300, "angle_min": -3.1, "angle_max": 3.0}],
    ids=["even", "odd", "arc"],
)
def test_in_a_thicket_of_thin_posts_each_beam_equals_a_single_ray(load, write, fan):
    random = np.random.default_rng(1)
    posts = "".join(
        f'<geom type="{kind}" size="{width} {height} {height}" pos="{x} {y} 0.2" '
        f'euler="{random.choice([0, 15])} 0 {random.uniform(0, 90)}" contype="0" conaffinity="0"/>'
        for kind in ("cylinder", "box", "sphere")
        for x, y, width, height in random.uniform(
            (-8, -8, 0.003, 0.01), (8, 8, 0.02, 0.2), (600, 4)
        )
    )
    thicket = write("thicket.xml", f"<mujoco><worldbody>{posts}</worldbody></mujoco>")
    other = robot(name="other", namespace="other", at=(3, 3), lidar={"rays": 20})
    sim = load(world(robot(lidar=fan), other, world=str(thicket)))
    hits = 0
    for x, tilt in ((0, 0), (0.3, 0.001), (-1, 0.02), (2, 0.5), (1, 0)):
        sim.set_state("robot", pitched(x, tilt))
        for name in ("robot", "other"):
            scan = sim.read(f"{name}/scan")
            assert scan.ranges == approx(single_rays(sim, scan, name), abs=1e-5)
            hits += np.isfinite(scan.ranges).sum()
    assert hits > 300


def test_a_dense_scan_of_fine_meshes_finds_them_before_and_after_one_moves(load, write, tmp_path):
    trimesh.creation.icosphere(5).export(tmp_path / "globe.obj")  # Within 0.3 mm of a unit sphere.
    globe = write(
        "globe.xml",
        '<mujoco><asset><mesh file="globe.obj"/></asset><worldbody>'
        '<body><geom type="mesh" mesh="globe"/></body></worldbody></mujoco>',
    )
    centres = {"a": (3, 0, 1), "b": (-2, 2, 1), "far": (500, 500, 1)}
    globes = [prop(globe, name, at, motion="static") for name, at in centres.items()]
    sim = load(world(robot(lidar_3d={"elevation_min": 0.01}), *globes, world="empty_floor"))
    scans = []
    for centre in ((3, 0, 1), (0, -4, 1), (3, 0, 1)):
        sim.set_state("a", Pose(centre))
        scans.append(sim.read("robot.lidar_3d/points").points.reshape(-1, 3))
        sensor = sim.state("rplidar_link").pose
        hits = [
            (sensor @ Pose(tuple(point))).position for point in scans[-1] if np.isfinite(point[0])
        ]
        radii = np.array([[math.dist(hit, c) for c in (centre, centres["b"])] for hit in hits])
        assert radii.min(axis=1) == approx(1, abs=1e-3)
        assert (radii < 1.01).sum(axis=0).min() > 300
    np.testing.assert_array_equal(scans[0], scans[2])
