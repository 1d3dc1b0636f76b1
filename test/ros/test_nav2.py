"""The launch file with the real Nav2, wherever that is installed."""

import shutil

import pytest
from lifecycle_msgs.msg import State
from lifecycle_msgs.srv import GetState
from pytest import approx
from rclpy.action import ActionClient

from roqsim.world.resources import installed_package

from support import ros

pytestmark = [
    pytest.mark.skipif(
        not (shutil.which("ros2") and installed_package("nav2_bringup")), reason="needs Nav2"
    ),
    pytest.mark.timeout(600),
]


@pytest.mark.parametrize(
    ("arguments", "goals"),
    [
        (["world:=roqsim_ros_bridge:turtlebot_ros2"], {"robot": (4.0, 1.0)}),
        (["localization:=ground_truth", "lockstep:=true"], {"robot": (-1.6, -3.5)}),
        (
            ["world:=roqsim_ros_bridge:two_robots", "pacing:=0.3"],
            {"tb4": (2.0, 1.0), "tb3": (-4.0, -0.5)},
        ),
    ],
    ids=["amcl", "ground truth in lock-step", "two robots"],
)
def test_nav2_drives_to_the_goal(remote, tmp_path, monkeypatch, arguments, goals):
    from action_msgs.msg import GoalStatus
    from nav2_msgs.action import NavigateToPose

    monkeypatch.setattr(ros, "PATIENCE", 180.0)
    command = "ros2", "launch", "roqsim_ros_bridge", "nav2.launch.py", *arguments
    sim = remote(*command, env=ros.as_installed(tmp_path))
    results = []
    for robot, (x, y) in goals.items():
        namespace = f"/{robot}" if len(goals) > 1 else ""
        state = f"{namespace}/bt_navigator/get_state"
        sim.until(
            lambda at=state: (
                sim.call(GetState, at=at).current_state.id == State.PRIMARY_STATE_ACTIVE
            )
        )
        client = ActionClient(sim.node, NavigateToPose, f"{namespace}/navigate_to_pose")
        sim.until(client.server_is_ready)
        goal = NavigateToPose.Goal()
        goal.pose.header.frame_id = "map"
        goal.pose.pose.position.x, goal.pose.pose.position.y = x, y
        results.append(sim.result(client.send_goal_async(goal)).get_result_async())
    for result, (robot, place) in zip(results, goals.items(), strict=True):
        assert sim.result(result).status == GoalStatus.STATUS_SUCCEEDED, sim.output
        # Nav2 stops within 0.25 m of where it believes the goal to be.
        assert ros.xyz(sim.truth(robot).pose.position)[:2] == approx(place, abs=0.4)
