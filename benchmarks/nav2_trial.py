"""One Nav2 goal: `python -m benchmarks.nav2_trial X Y [NAME:=VALUE ...]`.

It starts nav2_stack.launch.py with those arguments, waits until Nav2 is active, and sends the goal.
It prints the outcome and the seconds to it as JSON. It works on virtual and on real time.
"""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import rclpy
from action_msgs.msg import GoalStatus
from lifecycle_msgs.msg import State
from lifecycle_msgs.srv import GetState
from nav2_msgs.action import NavigateToPose

_POLL = 0.5


def _answer(node: Any, ask: Callable[[], Any], timeout: float | None = None) -> Any:
    future = ask()
    rclpy.spin_until_future_complete(node, future, timeout_sec=timeout)
    return future.result()


def _await_active(node: Any, name: str) -> None:
    states = node.create_client(GetState, f"{name}/get_state")
    states.wait_for_service()
    while True:
        reply = _answer(node, lambda: states.call_async(GetState.Request()), 10 * _POLL)
        if reply and reply.current_state.id == State.PRIMARY_STATE_ACTIVE:
            return
        time.sleep(_POLL)


def main(x: str, y: str, *arguments: str) -> int:
    launch = ["ros2", "launch", "roqsim_ros_bridge", "nav2_stack.launch.py", *arguments]
    subprocess.Popen(launch)
    rclpy.init(args=[])
    node = rclpy.create_node("trial")
    for name in ("bt_navigator", "collision_monitor"):
        _await_active(node, name)
    # An action client would read the feedback, which at 100 Hz costs half as much as Nav2 does.
    send, fetch = NavigateToPose.Impl.SendGoalService, NavigateToPose.Impl.GetResultService
    goals = node.create_client(send, "navigate_to_pose/_action/send_goal")
    results = node.create_client(fetch, "navigate_to_pose/_action/get_result")
    goals.wait_for_service()
    results.wait_for_service()
    request = send.Request()
    request.goal_id.uuid[0] = 1
    pose = request.goal.pose
    pose.header.frame_id, pose.pose.position.x, pose.pose.position.y = "map", float(x), float(y)
    start = time.monotonic()

    _answer(node, lambda: goals.call_async(request))
    status = _answer(
        node, lambda: results.call_async(fetch.Request(goal_id=request.goal_id))
    ).status
    reached = status == GoalStatus.STATUS_SUCCEEDED
    print(json.dumps({"reached": reached, "seconds": time.monotonic() - start}), flush=True)
    return 0 if reached else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
