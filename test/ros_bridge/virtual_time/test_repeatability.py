"""A stack of three processes, in Python and C++, over real DDS."""

import contextlib
import subprocess
import sys

import numpy as np
import pytest
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from pytest import approx
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Imu, LaserScan
from simulation_interfaces.msg import SimulationState
from tf2_msgs.msg import TFMessage

from support import ros, stack

pytestmark = [pytest.mark.ros, pytest.mark.timeout(400)]

MILLISECOND = 10**6
NOISY = "--set", "components.robot.lidar.range_stddev=0.02"
LIBRARIES = "rcl", "rcutils", "geometry_msgs__rosidl_typesupport_c"


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    flags = (f"-l{name}" for name in LIBRARIES)
    smoother = stack.compile_program("smoother.cpp", tmp_path_factory.mktemp("stack"), *flags)
    return sys.executable, stack.HERE / "driver.py", smoother, 6


@pytest.fixture(scope="module")
def reference(command):
    outcome = stack.run(*command, flags=NOISY)
    assert (outcome.code, outcome.findings) == (0, ""), outcome.output
    return outcome


@contextlib.contextmanager
def busy_processes(count):
    processes = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(count)]
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_rates_are_exact_in_simulated_time(reference):
    times = {name: np.array(at) / MILLISECOND for name, at in reference.results["times"].items()}
    assert times["timer"][:119].tolist() == list(range(50, 6000, 50))
    assert times["feedback"][:5].tolist() == [1000, 2000, 3000, 4000, 5000]
    # The service takes 120 ms, and its caller then sleeps for 380 ms.
    assert times["turn"].tolist() == list(range(120, 6000, 500))
    # The state of step 0 is sent with step 1, once everything that starts at time 0 has subscribed.
    assert times["odom"][:300].tolist() == [2, *range(20, 6000, 20)]
    assert set(times["static"]) == {0}
    # The stack's clock and the simulation's started together.
    stamp, x = reference.results["odom"]
    assert stamp / 1e9 == approx(reference.seconds, abs=0.0201)
    assert x > 0.3
    assert reference.results["smoothed"] == approx(40 * reference.seconds, abs=1)
    assert reference.results["raw"] == len(times["timer"])


def test_ten_runs_give_one_digest_on_an_idle_machine_and_a_busy_one(command, reference):
    for busy in (0, 0, 0, 0, 0, 0, 0, 2, 2):
        with busy_processes(busy):
            outcome = stack.run(*command, flags=NOISY)
        assert (outcome.digest, outcome.results) == (reference.digest, reference.results), (
            outcome.output
        )


def test_another_seed_gives_another_run(command, reference):
    outcome = stack.run(*command, flags=(*NOISY, "--seed", 1))
    assert outcome.digest not in (None, reference.digest)


def finish(sim):
    sim.process.wait(100)
    sim.until(lambda: "repeatable" in sim.output.partition("of CPU")[2])
    return stack.Outcome(sim.process.returncode, sim.output)


def test_listening_pausing_and_stepping_from_outside_change_nothing(remote, command, reference):
    sim = remote(*stack.RUN, stack.WORLD, *NOISY, "--pacing=0.5", "--", *command)
    assert sim.set_state(SimulationState.STATE_PAUSED) == 1  # At once, since the stack is brief.
    for topic, kind in (("imu", Imu), ("tf", TFMessage), ("scan", LaserScan), ("clock", Clock)):
        sim.listen(topic, kind)
    odometry, commands = sim.listen("odom", Odometry), sim.listen("cmd_vel_raw", Twist)
    paused = sim.now()
    sim.step(1)
    sim.step(499)
    assert sim.now() == approx(paused + 1)
    sim.until(lambda: ros.seconds(odometry[-1].header.stamp) > paused + 0.97)
    assert sim.set_state(SimulationState.STATE_PLAYING) == 1
    outcome = finish(sim)
    assert (outcome.digest, outcome.results) == (reference.digest, reference.results), (
        outcome.output
    )
    assert len(commands) > 20


def test_a_message_from_outside_is_delivered_and_reported(remote, command):
    quietly = "sh", "-c", 'exec "$@" 2>/dev/null', "sh"  # Ctrl+C gives its nodes tracebacks.
    sim = remote(*stack.RUN, stack.WORLD, "--pacing=2", "--", *quietly, *command[:-1], 1000)
    commands = sim.listen("cmd_vel", Twist)
    publisher, spin = sim.publisher("cmd_vel_raw", Twist), Twist()
    spin.angular.z = 9.0
    sim.until(lambda: any(c.angular.z > 2 for c in commands), lambda: publisher.publish(spin))
    assert "smoother (pid" in sim.logs("received a message on /cmd_vel_raw from outside the stack")
    sim.ok("ResetSimulation", scope=2)
    sim.logs("the simulation got a command from outside the stack")
