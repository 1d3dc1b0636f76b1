"""/cmd_vel in, /odom out."""

import math

import numpy as np
import pytest
from geometry_msgs.msg import Twist, TwistStamped, Vector3
from nav_msgs.msg import Odometry
from pytest import approx
from sensor_msgs.msg import LaserScan
from simulation_interfaces import srv
from tf2_msgs.msg import TFMessage

from support.ros import BEST_EFFORT, LATCHED, RELIABLE, xyz, yaw
from support.worlds import prop, robot, turned, world


def twist(linear=0.0, angular=0.0, kind=Twist):
    plain = Twist(linear=Vector3(x=linear), angular=Vector3(z=angular))
    return plain if kind is Twist else TwistStamped(twist=plain)


def speed(sim):
    return float(np.linalg.norm(xyz(sim.truth().twist.linear)))


def in_control(sim, kind=Twist, qos=RELIABLE):
    """A publisher that is known to reach the robot, which is then as newly launched."""
    publisher = sim.publisher("/cmd_vel", kind, qos)
    sim.until(
        lambda: speed(sim) > 0.05, lambda: (publisher.publish(twist(0.2, kind=kind)), sim.step(50))
    )
    sim.ok("ResetSimulation")
    return publisher


@pytest.mark.parametrize(
    ("kind", "qos"), [(Twist, RELIABLE), (TwistStamped, RELIABLE), (Twist, BEST_EFFORT)]
)
def test_either_type_and_reliability_drives_the_robot(bridge, kind, qos):
    sim = bridge("turtlebot4", "--paused")
    in_control(sim, kind, qos).publish(twist(0.25, kind=kind))
    sim.step(500)
    assert speed(sim) == approx(0.25, rel=0.01)


def test_it_follows_a_change_of_type_and_says_what_to_do_about_two(bridge, remote):
    sim = bridge("turtlebot4", "--paused")
    sim.node.destroy_publisher(in_control(sim, TwistStamped))
    publisher = in_control(sim, Twist)
    rival = (
        "import rclpy, geometry_msgs.msg as m; rclpy.init(domain_id={}); n = rclpy.create_node('rival');"
        "n.create_publisher(m.TwistStamped, '/cmd_vel', 1)\ntry: rclpy.spin(n)\nexcept BaseException: pass"
    )
    remote(sim.process.args[0], "-c", rival.format(sim.domain))
    assert "TwistStamped, which is ignored" in sim.logs("enable_stamped_cmd_vel")
    publisher.publish(twist(0.2))
    sim.step(500)
    assert speed(sim) == approx(0.2, rel=0.01)


def test_the_base_stops_after_its_timeout_in_simulated_time(bridge):
    sim = bridge("turtlebot4", "--paused", "--set", "components.robot.diff_drive.cmd_vel_timeout=2")
    in_control(sim).publish(twist(0.2))
    sim.step(990)
    assert speed(sim) == approx(0.2, rel=0.01)
    sim.step(210)
    assert speed(sim) < 1e-3


def test_a_command_that_is_not_finite_is_dropped_and_the_next_one_works(bridge):
    sim = bridge("turtlebot4", "--paused")
    publisher = in_control(sim)
    publisher.publish(twist(math.nan, math.inf))
    assert "/cmd_vel" in sim.logs("must be finite")
    sim.step(100)
    assert speed(sim) < 1e-3
    publisher.publish(twist(0.2))
    sim.step(500)
    assert speed(sim) == approx(0.2, rel=0.01)


def test_steady_driving_has_no_ripple_and_a_parked_base_stays(bridge):
    sim = bridge("turtlebot4", "--paused")
    publisher = in_control(sim)
    sim.step(30_000)
    assert np.linalg.norm(xyz(sim.truth().pose.position)[:2]) < 0.001
    speeds = []
    for _ in range(60):
        publisher.publish(twist(0.3, 0.4))
        sim.step(37)
        speeds.append(speed(sim))
    assert np.ptp(speeds[15:]) < 0.02 * 0.3


def test_odometry_holds_over_a_square_and_ground_truth_is_apart(bridge):
    start = (1, -1, None, math.pi / 2)
    sim = bridge(
        world(robot(at=start, ground_truth_pose={}, diff_drive={"cmd_vel_timeout": 4})), "--paused"
    )
    odometry, transforms = sim.listen("/odom", Odometry), sim.listen("/tf", TFMessage)
    sim.step_until(lambda: odometry and transforms)
    publisher = in_control(sim)
    for corner in ((1, 0), (1, 1), (0, 1), (0, 0)):
        for command in (twist(0.25), twist(0.0, math.pi / 8)):
            publisher.publish(command)
            sim.step(2250)
        reported, truth = sim.at(odometry, sim.now()).pose.pose, sim.truth().pose
        assert xyz(reported.position)[:2] == approx(corner, abs=0.02)
        x, y, _ = xyz(reported.position)
        assert xyz(truth.position)[:2] == approx((1 - y, -1 + x), abs=0.02)
        assert turned(yaw(truth.orientation) - math.pi / 2 - yaw(reported.orientation)) == approx(
            0, abs=0.02 * math.tau
        )
    last = odometry[-1]
    assert (last.header.frame_id, last.child_frame_id) == ("odom", "base_link")
    assert last.pose.covariance[0] > 0
    edges = {(t.header.frame_id, t.child_frame_id) for m in transforms for t in m.transforms}
    assert {("odom", "base_link"), ("map", "turtlebot4_base_link_gt")} <= edges


def test_the_same_seed_and_commands_give_the_same_states_and_scans(bridge):
    def run(seed, batch):
        sim = bridge(world(robot(lidar={"range_stddev": 0.01})), "--paused", "--seed", seed)
        scans = sim.listen("/scan", LaserScan)
        sim.step_until(lambda: scans)
        publisher = in_control(sim)
        sim.step(0)
        for command in (twist(0.3, 0.5), twist(-0.1, -1.0)):
            publisher.publish(command)
            for _ in range(600 // batch):
                sim.step(batch)
        sim.at(scans, 2.4)
        return sim.truth(), [scan.ranges.tobytes() for scan in scans[-25:]]

    first, second, other = run(7, 600), run(7, 12), run(8, 600)
    assert first == second
    assert other[0] == first[0]
    assert not set(other[1]) & set(first[1])


def test_a_stamped_publisher_drives_the_robot_of_the_next_world_too(bridge):
    sim = bridge("turtlebot4", "--paused")
    publisher = in_control(sim, TwistStamped)
    sim.ok("DeleteEntity", entity="robot")
    sim.ok("ResetSimulation")
    sim.until(
        lambda: speed(sim) > 0.05,
        lambda: (publisher.publish(twist(0.2, kind=TwistStamped)), sim.step(50)),
    )


def test_a_static_transform_follows_a_teleport(bridge):
    sim = bridge(
        world(prop("box", "box", (1, 0), motion="static", publish_tf="static")), "--paused"
    )
    static = sim.listen("/tf_static", TFMessage, LATCHED)

    def places():
        edges = (edge for message in static for edge in message.transforms)
        return [edge.transform.translation.x for edge in edges if edge.header.frame_id == "map"]

    sim.until(places)
    request = srv.SetEntityState.Request(entity="box", state=sim.truth("box"))
    request.state.pose.position.x = 3.0
    if hasattr(request, "set_pose"):
        request.set_pose = True
    sim.ok("SetEntityState", request)
    sim.until(lambda: len(places()) > 1)
    assert places() == [1, 3]
