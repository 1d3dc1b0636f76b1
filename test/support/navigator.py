"""A small navigator that knows only /map, /scan, /tf and /odom: `-m support.navigator X Y DELAY`.

It answers each scan once, after a random wait of up to DELAY seconds. At the goal it prints a digest
of all that it was told, the share of scanned points on the map's walls, and the obstacles it found.
"""

import hashlib
import itertools
import json
import math
import random
import sys
import time

import numpy as np
import rclpy
from geometry_msgs.msg import Twist
from nav_msgs.msg import OccupancyGrid, Odometry
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import LaserScan
from tf2_msgs.msg import TFMessage

from support.maps import FREE, Map
from support.ros import LATCHED, RELIABLE, lookup

CLEARANCE = 0.45
COARSE = 4


def within(radius, cells, stride=1):
    """Dilate by a disc, and keep every `stride`th cell. scipy would take longer to import than a run."""
    reach, (rows, columns) = int(radius), cells.shape
    padded, near = np.pad(cells, reach), np.zeros_like(cells[::stride, ::stride])
    for row, column in itertools.product(range(2 * reach + 1), repeat=2):
        if math.hypot(row - reach, column - reach) <= radius:
            near |= padded[row : row + rows : stride, column : column + columns : stride]
    return near


def steps_to(goal, passable):
    """A wavefront, which grows by turns as a cross and as a square so that it is nearly round."""
    steps = np.full(passable.shape, np.inf)
    reached = np.zeros_like(passable)
    reached[goal] = True
    for count in range(passable.size):
        if not (new := reached & np.isinf(steps)).any():
            break
        steps[new] = count
        reached |= within(1.5 if count % 2 else 1, reached) & passable
    return steps


class Navigator:
    def __init__(self, node, goal, delay):
        self.goal, self.delay = np.array(goal), delay
        self.maps, self.static, self.moving, self.odometry, self.scans = [], [], [], [], []
        self.digest, self.on_walls, self.found, self.steps = hashlib.sha256(), [], [], None
        node.create_subscription(OccupancyGrid, "map", self.maps.append, LATCHED)
        node.create_subscription(TFMessage, "tf_static", self.static.append, LATCHED)
        node.create_subscription(TFMessage, "tf", self.moving.append, RELIABLE)
        node.create_subscription(Odometry, "odom", self.odometry.append, RELIABLE)
        node.create_subscription(LaserScan, "scan", self.scans.append, RELIABLE)
        self.commands = node.create_publisher(Twist, "cmd_vel", 1)

    def answer(self):
        """Once everything of the scan's stamp has come. Returns whether the goal is reached."""
        if not (self.maps and self.scans and self.odometry):
            return False
        header = self.scans[0].header
        lidar = lookup(self.static, self.moving, "map", header.frame_id, header.stamp)
        if not lidar:
            return False
        [base] = lookup(self.static, self.moving, "map", "base_link", header.stamp)
        scan, odometry = self.scans.pop(), self.odometry.pop()
        assert (odometry.header.stamp, self.scans, self.odometry) == (header.stamp, [], [])
        self.moving.clear()
        self.digest.update(base.tobytes() + scan.ranges.tobytes() + str(odometry).encode())
        self.observe(scan, lidar[0])
        if np.hypot(*(base[:2, 3] - self.goal)) < 0.15:
            return True
        time.sleep(random.random() ** 8 * self.delay)
        self.commands.publish(self.steer(base, odometry.twist.twist))
        return False

    def observe(self, scan, lidar):
        """Plan anew when the scan shows something that the map does not."""
        if self.steps is None:
            self.map = Map.of(self.maps[0])
            self.blocked = self.map.cells != FREE
        ranges = np.array(scan.ranges)
        hit = np.flatnonzero(np.isfinite(ranges))
        angles = scan.angle_min + scan.angle_increment * hit
        points = np.c_[np.cos(angles), np.sin(angles)] * ranges[hit, None]
        x, y = (points @ lidar[:2, :2].T + lidar[:2, 3]).T
        mapped = self.map.near_occupied(x, y)
        self.on_walls.append(mapped.mean())
        news = ~mapped & (ranges[hit] < 2) & ~self.blocked[self.map.index(x, y)]
        if self.steps is None or news.sum() > 2:
            self.blocked[self.map.index(x[news], y[news])] = True
            self.found += np.c_[x[news], y[news]].tolist()
            tight = within(CLEARANCE / self.map.resolution, self.blocked, COARSE)
            goal = tuple(index // COARSE for index in self.map.index(*self.goal))
            self.steps = steps_to(goal, ~tight)

    def steer(self, base, velocity):
        position, heading = base[:2, 3], math.atan2(base[1, 0], base[0, 0])
        ring = np.linspace(-math.pi, math.pi, 48, endpoint=False)
        target = self.goal - position
        if np.hypot(*target) > 0.6:
            around = 0.5 * np.c_[np.cos(ring), np.sin(ring)]
            row, column = self.map.index(*(position + around).T)
            steps = self.steps[(row + COARSE // 2) // COARSE, (column + COARSE // 2) // COARSE]
            target = around[steps == steps.min()].mean(axis=0)
        error = math.remainder(math.atan2(target[1], target[0]) - heading, math.tau)
        command = Twist()
        command.linear.x = 0.45 * max(0.0, math.cos(error)) ** 4
        command.angular.z = 2 * error - 0.2 * velocity.angular.z
        return command


if __name__ == "__main__":
    x, y, delay = map(float, sys.argv[1:])
    rclpy.init()
    executor = SingleThreadedExecutor()
    executor.add_node(node := rclpy.create_node("navigator"))
    navigator = Navigator(node, (x, y), delay)
    while not navigator.answer():
        executor.spin_once()
    overlay = float(np.mean(navigator.on_walls))
    digest = navigator.digest.hexdigest()
    print(json.dumps({"digest": digest, "overlay": overlay, "found": navigator.found}))
