"""The clock, stamps, pacing and stepping."""

import itertools

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from nav_msgs.msg import Odometry
from pytest import approx
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image, Imu, JointState, LaserScan
from simulation_interfaces.msg import Result, SimulationState
from simulation_interfaces.srv import ResetSimulation
from std_srvs.srv import Trigger

from support.ros import seconds
from support.worlds import robot, world

STAMPED = {
    "/odom": (Odometry, 0.02),
    "/joint_states": (JointState, 0.02),
    "/imu/data": (Imu, 0.01),
    "/scan": (LaserScan, 0.1),
    "/rgbd_camera/image_raw": (Image, 0.1),
    "/rgbd_camera/camera_info": (CameraInfo, 0.1),
}
SCOPE = ResetSimulation.Request


def ticks(clock):
    return [seconds(message.clock) for message in clock]


def stamps(inbox):
    return [seconds(message.header.stamp) for message in inbox]


def test_only_a_time_reset_rewinds_and_every_publisher_resumes_at_once(bridge):
    sim = bridge("turtlebot4", "--paused")
    clock = sim.listen("/clock", Clock)
    inboxes = {topic: sim.listen(topic, kind) for topic, (kind, _) in STAMPED.items()}
    sim.step_until(lambda: clock and all(inboxes.values()))
    sim.step(500)
    sim.ok("ResetSimulation", scope=SCOPE.SCOPE_STATE | SCOPE.SCOPE_SPAWNED)
    sim.step(50)
    end = sim.now()
    for inbox in inboxes.values():
        sim.at(inbox, end)
        inbox.clear()
    sim.until(lambda: ticks(clock)[-1] == end)
    assert ticks(clock) == sorted(ticks(clock))

    sim.ok("ResetSimulation", scope=SCOPE.SCOPE_TIME)
    sim.until(lambda: ticks(clock)[-1] == 0)
    sim.step(100)
    for topic, (_, period) in STAMPED.items():
        sim.at(inboxes[topic], 0.2)
        assert stamps(inboxes[topic]) == approx(np.arange(0, 0.201, period)), topic


def test_many_robots_share_one_clock_that_never_falls(bridge):
    sim = bridge(world(*(robot(name=f"r{n}", at=(n, 0)) for n in range(3))), "--pacing", "5")
    clock = sim.listen("/clock", Clock)
    for state in (SimulationState.STATE_PAUSED, SimulationState.STATE_PLAYING) * 2:
        heard = len(clock)
        sim.until(lambda heard=heard: len(clock) > heard + 2)
        assert sim.set_state(state) == Result.RESULT_OK
    sim.ok("DeleteEntity", entity="r1")
    end = sim.now()
    sim.until(lambda: ticks(clock)[-1] > end)
    assert ticks(clock) == sorted(ticks(clock))
    assert sim.node.count_publishers("/clock") == 1


def test_the_clock_runs_at_100_hz_whatever_the_step_unless_it_is_set(bridge):
    for flags, period in (((), 0.01), (("--ros-args", "-p", "clock_rate_hz:=25"), 0.04)):
        sim = bridge(world(timestep=0.0005), "--paused", *flags)
        clock = sim.listen("/clock", Clock)
        sim.until(lambda clock=clock: clock)
        sim.step(400)
        sim.until(lambda clock=clock: ticks(clock)[-1] == 0.2)
        assert sorted(set(ticks(clock))) == approx(np.arange(0, 0.201, period))


def test_it_starts_playing_at_1x_and_reports_the_speed_it_reaches(bridge):
    sim = bridge("turtlebot4")
    assert sim.ok("GetSimulationState").state.state == SimulationState.STATE_PLAYING
    reports = sim.listen("/diagnostics", DiagnosticArray)

    def report_of(requested):
        values = [{pair.key: pair.value for pair in r.status[0].values} for r in reports]
        return [v for v in values if v["requested_factor"] == requested][1:]

    # A loaded machine can be slower, but never faster than the made-up jitter allows.
    assert 0 < float(sim.until(lambda: report_of("1"))[0]["real_time_factor"]) < 1.15

    def set_pacing(value):
        change = Parameter("pacing", value=value).to_parameter_msg()
        return sim.call(
            SetParameters, at="/roqsim_bridge/set_parameters", parameters=[change]
        ).results[0]

    assert not set_pacing("quick").successful
    assert set_pacing(1e6).successful
    assert float(sim.until(lambda: report_of("1e+06"))[0]["real_time_factor"]) > 1.15
    assert reports[-1].status[0].level == DiagnosticStatus.WARN


def test_a_step_replies_after_exactly_that_many_steps(bridge):
    sim = bridge("turtlebot4", "--paused")
    clock = sim.listen("/clock", Clock)
    counts = [1, 7, 0, 2503]
    for steps, total in zip(counts, itertools.accumulate(counts), strict=True):
        sim.step(steps)
        assert sim.now() == approx(total * 0.002, abs=1e-12)
        sim.until(lambda total=total: clock and ticks(clock)[-1] == approx(total * 0.002))
    assert sim.ok("GetSimulationState").state.state == SimulationState.STATE_PAUSED
    assert sim.set_state(SimulationState.STATE_STOPPED) == Result.RESULT_OK
    assert sim.now() == 0


def test_the_shortcuts_pause_step_reset_and_resume(bridge):
    sim = bridge("turtlebot4")

    def trigger(name):
        assert sim.call(Trigger, at=name).success

    trigger("/pause")
    trigger("/pause")
    trigger("/reset")
    trigger("/step")
    assert sim.now() == 0.002
    trigger("/resume")
    sim.until(lambda: sim.now() > 0.01)
    trigger("/step")
    assert sim.ok("GetSimulationState").state.state == SimulationState.STATE_PAUSED


def test_divergence_pauses_the_node_and_is_reported(bridge):
    sim = bridge(world(robot(), gravity=[0, 0, -1e30]))
    reports = sim.listen("/diagnostics", DiagnosticArray)
    sim.logs("diverged")
    status = sim.until(lambda: reports)[-1].status[0]
    assert (status.level, "diverged" in status.message) == (DiagnosticStatus.ERROR, True)
    assert sim.code("StepSimulation", steps=1) == Result.RESULT_OPERATION_FAILED
    assert sim.set_state(SimulationState.STATE_PLAYING) == 102
    sim.ok("ResetSimulation")
    sim.step(0)
