"""`navigator.py X Y YAW [SPEED]` is the test navigator as a stack, which starts at that pose.

It takes goals on goal_pose, and steers on a 10 Hz wall timer from /map, /scan and /odom.
"""

import contextlib
import math
import sys
from pathlib import Path

import numpy as np
import rclpy
from geometry_msgs.msg import PoseStamped, Twist
from nav_msgs.msg import OccupancyGrid, Odometry
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from sensor_msgs.msg import LaserScan
from tf2_msgs.msg import TFMessage

sys.path.insert(0, str(Path(__file__).parents[2]))
from support import ros
from support.navigator import Navigator


def planar(x, y, yaw):
    cos, sin = math.cos(yaw), math.sin(yaw)
    return np.array([[cos, -sin, 0, x], [sin, cos, 0, y], [0, 0, 1, 0], [0, 0, 0, 1]])


class GoalNavigator(Navigator):
    def __init__(self, node, start, speed):
        self.start, self.speed, self.goal, self.steps = planar(*start), speed, None, None
        self.maps, self.static, self.on_walls, self.found = [], [], [], []
        node.create_subscription(OccupancyGrid, "map", self.maps.append, ros.LATCHED)
        node.create_subscription(TFMessage, "tf_static", self.static.append, ros.LATCHED)
        node.create_subscription(PoseStamped, "goal_pose", self.take_goal, 1)
        node.create_subscription(LaserScan, "scan", lambda scan: setattr(self, "scan", scan), 1)
        # Read only when it is needed, which is five times cheaper.
        unread = MutuallyExclusiveCallbackGroup()
        unread.can_execute = lambda _: False
        self.odometry = node.create_subscription(Odometry, "odom", id, 1, callback_group=unread)
        self.commands = node.create_publisher(Twist, "cmd_vel", 1)
        node.create_timer(0.1, self.drive)

    def take_goal(self, goal):
        self.goal, self.steps = ros.xyz(goal.pose.position)[:2], None

    def drive(self):
        if self.goal is None or not (taken := self.odometry.handle.take_message(Odometry, False)):
            return
        pose = taken[0].pose.pose
        base = self.start @ planar(pose.position.x, pose.position.y, ros.yaw(pose.orientation))
        [lidar] = ros.lookup(self.static, [], "base_link", self.scan.header.frame_id, None)
        self.observe(self.scan, base @ lidar)
        command = self.steer(base, taken[0].twist.twist)
        command.linear.x *= self.speed
        self.commands.publish(command)


rclpy.init()
node = rclpy.create_node("navigator")
numbers = [*map(float, sys.argv[1:]), 1.0]
GoalNavigator(node, numbers[:3], numbers[3])
with contextlib.suppress(KeyboardInterrupt):
    rclpy.spin(node)
