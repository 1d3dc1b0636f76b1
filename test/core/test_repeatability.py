"""Same seed, same bits: whatever the batching, the listeners, the order or the resets."""

import itertools
import random
import subprocess
import sys

import pytest

from roqsim import Pose

from support.worlds import prop, robot, world

ROBOT = robot(
    lidar={"range_stddev": 0.01, "dropout_percent": 2},
    imu={"gyro_stddev": 0.01},
    diff_drive={"odom_noise": 0.01, "odom_rate_hz": 62},
    contact_monitor={},
)
BOX = prop("box", "box", (0.6, 0.2), mass=0.3)
WORLD = world(ROBOT, BOX)
COMMANDS = [(0.4, 0.3, 733), (0.3, -0.5, 611), (-0.2, 1.0, 656)]


def trace(sim, batches=None, between=lambda: None):
    """Drive into the box, and return everything that the run produced."""
    batches = batches or itertools.repeat(10**6)
    seen = []
    stops = [
        sim.subscribe("robot/scan", lambda scan: seen.append(scan.ranges.tobytes())),
        sim.subscribe("robot/odom", seen.append),
    ]
    for linear, angular, steps in COMMANDS:
        sim.drive("robot", linear, angular)
        while steps:
            sim.step(batch := min(next(batches), steps))
            steps -= batch
            between()
    for stop in stops:
        stop()
    scans = [item for item in seen if isinstance(item, bytes)]
    odometry = [item for item in seen if not isinstance(item, bytes)]
    return scans, odometry, sim.state("robot"), sim.state("box"), sim.read("robot/imu")


@pytest.fixture
def reference(load):
    result = trace(load(WORLD, seed=7))
    assert len(result[0]) == 41
    assert result[3].pose.position[0] > 0.62, "the robot should have pushed the box"
    return result


@pytest.mark.parametrize("size", [1, 7, "random"])
def test_batching_changes_nothing(load, reference, size):
    sizes = random.Random(1)
    batches = iter(lambda: sizes.randint(1, 90) if size == "random" else size, None)
    assert trace(load(WORLD, seed=7), batches) == reference


def test_listening_and_reading_change_nothing(load, reference):
    sim = load(WORLD, seed=7)
    for name in ("imu", "joint_states", "link_tf", "collision", "camera_info"):
        sim.subscribe(name, lambda _: None)

    def pry():
        return [sim.state("box"), *map(sim.read, ("scan", "odom", "imu", "collision"))]

    assert trace(sim, itertools.repeat(3), pry) == reference


def test_the_order_of_entries_changes_nothing(load, reference):
    assert trace(load(world(BOX, ROBOT), seed=7)) == reference


def test_a_full_reset_repeats_the_run(load, reference):
    sim = load(WORLD, seed=7)
    trace(sim)
    sim.spawn("barrel", pose=Pose.at(0, 2))
    sim.edit_geom("floor", color=(1, 0, 0))
    sim.delete("box")
    sim.delete("robot")
    sim.run(0.1)
    sim.reset()
    assert trace(sim) == reference


def test_a_spawn_and_a_delete_out_of_range_disturb_nobody(load):
    text = world(robot(lidar={"range_stddev": 0.01, "max_range": 2}), prop("box", "box", (0, -1)))
    sim = load(text)

    def churn():
        if "guest" in sim.entities:
            sim.delete("guest")
        else:
            sim.spawn("turtlebot4", name="guest", namespace="guest", pose=Pose.at(-4, -4))

    disturbed, calm = trace(sim, itertools.repeat(203), churn), trace(load(text))
    assert disturbed[0] == calm[0]
    # The solver's tolerance is scaled by the whole model's inertia, so the last bits may differ.
    for a, b in zip(disturbed[1] + [disturbed[2]], calm[1] + [calm[2]], strict=True):
        assert a.stamp == b.stamp
        assert a.pose.position == pytest.approx(b.pose.position, abs=1e-9)


def test_another_seed_gives_other_noise_and_the_same_physics(load, reference):
    other = trace(load(WORLD, seed=8))
    assert not set(other[0]) & set(reference[0])
    assert other[2] == reference[2]


def test_another_process_gives_the_same_bits(write):
    program = (
        "import sys, roqsim; sim = roqsim.load(sys.argv[1], seed=7); sim.drive('robot', 0.4, 0.3);"
        "sim.step(700); print(sim.read('scan').ranges.tobytes().hex(), sim.state('box'))"
    )
    command = [sys.executable, "-c", program, write("world.yaml", WORLD)]
    first, second = (subprocess.run(command, capture_output=True, check=True) for _ in range(2))
    assert len(first.stdout) > 360 * 8
    assert first.stdout == second.stdout
