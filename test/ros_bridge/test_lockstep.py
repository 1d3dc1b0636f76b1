"""Lock-step, the published map, and a navigator that uses both."""

import json
import subprocess
import sys

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Point, Pose, PoseStamped, Twist, TwistStamped, Vector3
from nav_msgs.msg import OccupancyGrid, Odometry
from pytest import approx
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image
from simulation_interfaces.msg import SimulationState
from tf2_msgs.msg import TFMessage

from support.maps import FREE, OCCUPIED, Map
from support.paths import TESTS
from support.ros import LATCHED, lookup, seconds, xyz, yaw
from support.standard import load_request
from support.worlds import robot, turned, world

TRUTH = ("--ros-args", "-p", "publish_map:=true", "-p", "publish_map_to_odom:=true")
PATIENT = ("--lockstep-timeout", "600")
FORWARD = Twist(linear=Vector3(x=0.2))


def stamps(inbox):
    return [seconds(message.header.stamp) for message in inbox]


def test_a_navigator_crosses_the_warehouse_the_same_way_however_long_it_thinks(bridge):
    goal, barrel, runs = (10.5, -5.6), (-5.0, -0.4), []
    start = "components.robot.pose.position.x=-8"
    for delay in (0, 0.04):
        flags = "--set", start, "--lockstep-rate", "10", *PATIENT, *TRUTH
        sim = bridge("roqsim_ros_bridge:warehouse", *flags)
        place = PoseStamped(pose=Pose(position=Point(x=barrel[0], y=barrel[1])))
        sim.ok("SpawnEntity", name="barrel", uri="barrel", initial_pose=place)
        report = subprocess.check_output(
            [sys.executable, "-m", "support.navigator", *map(str, (*goal, delay))],
            cwd=TESTS,
            env=sim.env,
            timeout=80,
        )
        runs.append((json.loads(report), sim.truth(), sim.truth("barrel")))
    assert runs[0] == runs[1]
    report, end, obstacle = runs[0]
    assert xyz(end.pose.position)[:2] == approx(goal, abs=0.16)
    assert report["overlay"] > 0.95, "all but the beams that hit the barrel"
    assert np.mean(report["found"], axis=0) == approx(barrel, abs=0.4), "the map lacks the barrel"
    assert xyz(obstacle.pose.position)[:2] == approx(barrel, abs=0.005), "it was not touched"


def test_time_holds_for_the_controller_and_each_answer_buys_one_period(bridge):
    sim = bridge(world(robot(oakd_camera={"width": 32, "height": 24})), "--lockstep", *PATIENT)
    odom, clock = sim.listen("/odom", Odometry), sim.listen("/clock", Clock)
    images = sim.listen("/rgbd_camera/image_raw", Image)
    sim.logs("no node publishes on /cmd_vel")
    assert (sim.now(), odom, clock) == (0, [], [])

    commands = sim.publisher("/cmd_vel", TwistStamped)
    for episode in range(2):
        for period in range(10):
            sim.at(odom, period * 0.05)
            assert sim.now() == approx(period * 0.05)
            commands.publish(TwistStamped(twist=FORWARD))
        sim.at(odom, 0.5)
        sim.at(images, 0.5)
        assert stamps(odom) == approx(np.arange(11) * 0.05)
        assert stamps(images) == approx(np.arange(6) * 0.1)
        assert odom[-1].twist.twist.linear.x == approx(0.2, abs=0.02)
        if not episode:
            sim.until(lambda: len(clock) == 11)
            odom.clear()
            images.clear()
            sim.ok("ResetSimulation")

    assert sim.set_state(SimulationState.STATE_PAUSED) == 1
    sim.step(7)
    assert sim.set_state(SimulationState.STATE_PLAYING) == 1
    sim.at(odom, 0.55)
    assert sim.now() == approx(0.55)


def test_a_period_waits_for_every_robot_that_is_named(bridge):
    robots = (robot(name=name, at=(index, 0)) for index, name in enumerate("abc"))
    sim = bridge(world(*robots), "--lockstep-robot", "a", "--lockstep-robot", "b", *PATIENT)
    odom = sim.listen("/a/odom", Odometry)
    a, b = (sim.publisher(f"/{name}/cmd_vel", Twist) for name in "ab")
    sim.at(odom, 0)
    a.publish(FORWARD)
    assert a.wait_for_all_acked()
    assert sim.now() == 0
    b.publish(FORWARD)
    sim.at(odom, 0.05)
    a.publish(FORWARD)
    sim.ok("DeleteEntity", entity="b")
    sim.at(odom, 0.1)
    sim.ok("LoadWorld", load_request(text=world(robot(name="c"))))
    sim.set_state(SimulationState.STATE_PLAYING)
    sim.logs("time holds until a or b is spawned")


def test_time_runs_until_a_command_and_again_when_the_controller_goes_quiet(bridge):
    flags = "-p", "lockstep:=true", "-p", "lockstep_start:=command", "-p", "lockstep_timeout:=1.5"
    sim = bridge("turtlebot4", "--ros-args", *flags)
    reports = sim.listen("/diagnostics", DiagnosticArray)
    sim.until(lambda: sim.now() > 0.2)
    sim.publisher("/cmd_vel", Twist).publish(FORWARD)
    quiet = float(sim.logs("no command for robot at").split(" at ")[1].split()[0])
    sim.until(lambda: sim.now() > quiet + 0.2)
    states = [{v.key: v.value for v in r.status[0].values}["lockstep"] for r in reports]
    assert "in lock-step" in states


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--lockstep-robot", "robt"], "did you mean 'robot'"),
        (["--lockstep-rate", "0"], "'0' is not a number from"),
        (["--ros-args", "-p", "lockstep_start:=comand"], "did you mean 'command'"),
    ],
)
def test_bad_settings_are_refused(bridge, flags, cause):
    sim = bridge("turtlebot4", *flags)
    sim.logs(cause)
    assert sim.process.wait(30) == 2


def test_each_robot_gets_the_map_and_its_true_place_however_its_odometry_drifts(bridge):
    drifting = {"odom_noise": 0.2, "test_cmd": [0.3, 0.4]}
    robots = robot(name="a", at=(1, -2, None, 2.0), diff_drive=drifting), robot(name="b")
    sim = bridge(world(*robots), "--paused", *TRUTH)
    for topic in ("/map", "/a/map", "/b/map"):
        inbox = sim.listen(topic, OccupancyGrid, LATCHED)
        grid = Map.of(sim.until(inbox.copy)[0])
        assert [grid.at(x, -2) for x in (1, 4.98, 5.02)] == [FREE, FREE, OCCUPIED]
    tf = sim.listen("/a/tf", TFMessage)
    sim.step_until(lambda: tf)
    sim.step(2000)
    truth = sim.truth("a")
    [pose] = sim.until(lambda: lookup([], tf, "map", "base_link", truth.header.stamp))
    [odom] = lookup([], tf, "map", "odom", truth.header.stamp)
    assert pose[:2, 3] == approx(xyz(truth.pose.position)[:2], abs=1e-6)
    heading = np.arctan2(pose[1, 0], pose[0, 0])
    assert turned(heading - yaw(truth.pose.orientation)) == approx(0, abs=1e-3)
    assert np.hypot(*(odom[:2, 3] - (1, -2))) > 0.02
