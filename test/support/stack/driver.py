"""`driver.py SMOOTHER SECONDS` starts the other two nodes, and drives until an action has counted.

A 20 Hz wall timer steers by the scan and the odometry, and a thread asks for a new turn twice a
second. It prints the monotonic times of all this, and a digest of what it received.
"""

import hashlib
import json
import subprocess
import sys
import threading
import time
from pathlib import Path

import rclpy
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from rclpy.action import ActionClient
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import LaserScan
from simulation_interfaces.action import SimulateSteps
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage

subprocess.Popen([sys.argv[1]])
subprocess.Popen([sys.executable, Path(__file__).with_name("planner.py")])
rclpy.init()
node = rclpy.create_node("driver")
seen = hashlib.sha256()
latest = {"turn": 0.0, "range": 0.0, "x": 0.0}
times = {name: [] for name in ("timer", "turn", "feedback", "odom", "range", "static")}


def note(name, value=None):
    times[name].append(time.monotonic_ns())
    latest[name] = value
    seen.update(repr((name, value, time.time_ns())).encode())


def steer():
    note("timer")
    command = Twist()
    command.linear.x, command.angular.z = min(0.25, 0.2 * latest["range"]), latest["turn"]
    commands.publish(command)


def ask_for_turns():
    turns.wait_for_service()
    while True:
        note("turn", float(turns.call(Trigger.Request()).message))
        time.sleep(0.38)


def on_odometry(odometry):
    stamp = odometry.header.stamp
    note("odom", (stamp.sec * 10**9 + stamp.nanosec, odometry.pose.pose.position.x))


latched = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
node.create_subscription(Odometry, "odom", on_odometry, 10)
node.create_subscription(
    LaserScan, "scan", lambda scan: note("range", min(scan.ranges)), qos_profile_sensor_data
)
node.create_subscription(
    TFMessage, "tf_static", lambda m: note("static", len(m.transforms)), latched
)
commands = node.create_publisher(Twist, "cmd_vel_raw", 10)
turns = node.create_client(Trigger, "choose_turn")
counter = ActionClient(node, SimulateSteps, "count")
counter.wait_for_server()
start = time.monotonic_ns()
node.create_timer(0.05, steer)
threading.Thread(target=ask_for_turns, daemon=True).start()
goal = SimulateSteps.Goal(steps=int(sys.argv[2]))
accepted = counter.send_goal_async(goal, lambda m: note("feedback", m.feedback.completed_steps))
rclpy.spin_until_future_complete(node, accepted)
rclpy.spin_until_future_complete(node, accepted.result().get_result_async())
times = {name: [at - start for at in moments] for name, moments in times.items()}
print(json.dumps({"times": times, "odom": latest["odom"], "seen": seen.hexdigest()}), flush=True)
