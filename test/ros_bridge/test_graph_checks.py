"""The node says why a robot does not move."""

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import Twist, TwistStamped
from rclpy.event_handler import SubscriptionEventCallbacks
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import LaserScan
from simulation_interfaces.msg import SimulationState

from support.ros import BEST_EFFORT, LATCHED
from support.worlds import robot, world


def test_each_cause_is_named_and_clears_when_it_is_gone(bridge):
    sim = bridge(world(robot(namespace="tb")), "--paused")
    reports = sim.listen("/diagnostics", DiagnosticArray)

    def reported(text):
        return sim.until(lambda: reports and text in (s := reports[-1].status[1]).message and s)

    assert reported("no node publishes on /tb/cmd_vel yet").level == DiagnosticStatus.OK

    stray = sim.node.create_publisher(Twist, "/cmd_vel", 1)
    clock = sim.node.create_publisher(Clock, "/clock", 1)
    quiet = SubscriptionEventCallbacks(use_default_callbacks=False)
    picky = sim.node.create_subscription(
        LaserScan, "/tb/scan", print, LATCHED, event_callbacks=quiet
    )
    sim.listen("/tb/scan", LaserScan, BEST_EFFORT)
    sim.logs("-r /cmd_vel:=/tb/cmd_vel")
    sim.logs("/clock has several publishers (/client, /roqsim_bridge)")
    assert "volatile" in sim.logs("/client gets nothing on /tb/scan").lower()
    status = reported("QoS is incompatible")
    assert status.level == DiagnosticStatus.WARN
    # By DDS's rules, only the durability of one of the two subscriptions is at odds.
    [mismatch] = [line for line in status.message.splitlines() if "QoS" in line]
    assert "deadline" not in mismatch
    assert "liveliness" not in mismatch

    sim.node.destroy_publisher(stray)
    sim.node.destroy_publisher(clock)
    sim.node.destroy_subscription(picky)
    commands, command = sim.publisher("/tb/cmd_vel", TwistStamped), TwistStamped()
    command.header.stamp = sim.node.get_clock().now().to_msg()
    sim.until(lambda: "wall-time stamps" in sim.output, lambda: commands.publish(command))
    sim.logs("the simulation is paused")

    sim.set_state(SimulationState.STATE_PLAYING)
    commands.publish(TwistStamped())
    assert reported("no problems found").level == DiagnosticStatus.OK
    assert sim.output.count("several publishers") == 1


def test_nav2_on_the_wall_clock_is_named_at_another_pacing(bridge):
    sim = bridge(world(robot()), "--pacing", "2")
    controller = rclpy.create_node("controller_server", context=sim.node.context)
    assert "roqsim run" in sim.logs("Nav2's controller loops on the wall clock")
    controller.destroy_node()
