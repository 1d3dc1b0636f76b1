"""Lock-step against a controller in this process, which answers each odometry message."""

import statistics
from collections.abc import Iterator

from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry

from benchmarks.measure import Figure
from benchmarks.node import NAVIGATION, bridge


def trivial() -> Iterator[Figure]:
    command = Twist()
    command.linear.x, command.angular.z = 0.2, 0.3
    with bridge("turtlebot_ros2", {}, "--lockstep") as node:
        commands = node.node.create_publisher(Twist, "/cmd_vel", 1)
        node.node.create_subscription(
            Odometry, "/odom", lambda _: commands.publish(command), 1, raw=True
        )
        node.listen({topic: kind for topic, kind in NAVIGATION.items() if topic != "/odom"})
        speed = 1 / statistics.median(node.watch(50)[1] for _ in range(5))
        what = "Lock-step at 20 Hz, with /clock, /odom, /tf and /scan subscribed"
        yield Figure(what, speed, "x real", at_least=20)
