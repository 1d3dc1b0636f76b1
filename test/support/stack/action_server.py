"""Serves NavigateToPose, and drives straight on at 0.25 m/s for 4 s. The goal's y says how it ends.

It believes that it is 0.3 m to the left of where it is, and counts a recovery each second.
"""

import contextlib
import time

import rclpy
from geometry_msgs.msg import PoseStamped, Twist
from nav2_msgs.action import NavigateToPose
from nav_msgs.msg import Odometry, Path
from rclpy.action import ActionServer, GoalResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.executors import MultiThreadedExecutor
from std_srvs.srv import Trigger

ABORTED, REJECTED = 1.0, 2.0


def follow(goal):
    plans.publish(Path(poses=[PoseStamped(), goal.request.pose]))
    command = Twist()
    command.linear.x = 0.25
    for tick in range(40):
        commands.publish(command)
        time.sleep(0.1)
        belief = PoseStamped(header=odometry[-1].header, pose=odometry[-1].pose.pose)
        belief.header.frame_id, belief.pose.position.y = "map", 0.3
        goal.publish_feedback(
            NavigateToPose.Feedback(current_pose=belief, number_of_recoveries=tick // 10)
        )
    commands.publish(Twist())
    if goal.request.pose.pose.position.y == ABORTED:
        goal.abort()
        return NavigateToPose.Result(error_code=208)
    goal.succeed()
    return NavigateToPose.Result()


def accept(request):
    return (
        GoalResponse.REJECT
        if request.pose.pose.position.y == REJECTED or not active()
        else GoalResponse.ACCEPT
    )


def active():
    return time.monotonic() > started + 2


def report(_, response):
    response.success = active()
    return response


rclpy.init()
node, odometry, started = rclpy.create_node("server"), [], time.monotonic()
commands, plans = node.create_publisher(Twist, "cmd_vel", 1), node.create_publisher(Path, "plan", 1)
node.create_subscription(Odometry, "odom", odometry.append, 1)
node.create_service(Trigger, "lifecycle_manager_navigation/is_active", report)
server = ActionServer(
    node,
    NavigateToPose,
    "navigate_to_pose",
    follow,
    goal_callback=accept,
    callback_group=ReentrantCallbackGroup(),
)
with contextlib.suppress(KeyboardInterrupt):
    rclpy.spin(node, MultiThreadedExecutor(2))
