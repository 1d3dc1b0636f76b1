"""A node with a slow service, which chooses a turn at random, and an action that counts seconds."""

import contextlib
import random
import time

import rclpy
from rclpy.action import ActionServer
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.executors import ExternalShutdownException, MultiThreadedExecutor
from simulation_interfaces.action import SimulateSteps
from std_srvs.srv import Trigger


def choose_turn(_, response):
    time.sleep(0.12)
    response.message = repr(random.uniform(-0.5, 0.5))
    return response


def count(goal):
    for done in range(goal.request.steps):
        time.sleep(1)
        goal.publish_feedback(SimulateSteps.Feedback(completed_steps=done + 1))
    goal.succeed()
    return SimulateSteps.Result()


rclpy.init()
node = rclpy.create_node("planner")
group = ReentrantCallbackGroup()
node.create_service(Trigger, "choose_turn", choose_turn, callback_group=group)
server = ActionServer(node, SimulateSteps, "count", count, callback_group=group)
with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
    rclpy.spin(node, MultiThreadedExecutor(3))
