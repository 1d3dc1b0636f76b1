"""The launch file with the real Nav2, wherever that is installed."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped
from lifecycle_msgs.msg import State
from lifecycle_msgs.srv import GetState
from nav_msgs.msg import OccupancyGrid
from pytest import approx
from rcl_interfaces.srv import GetParameters

from roqsim.inputs.packages import installed_package

from support import ros, stack
from support.paths import ROOT

pytestmark = [
    pytest.mark.skipif(
        not (shutil.which("ros2") and installed_package("nav2_bringup")), reason="needs Nav2"
    ),
    pytest.mark.timeout(600),
]

LETHAL = 100


@pytest.fixture
def nav2(remote, tmp_path, monkeypatch):
    """Launch, and wait until the stack in each namespace is active."""
    monkeypatch.setattr(ros, "PATIENCE", 180.0)

    def nav2(*arguments, namespaces=("",)):
        command = "ros2", "launch", "roqsim_ros_bridge", "nav2.launch.py", *arguments
        sim = remote(*command, env=ros.as_installed(tmp_path))
        for namespace in namespaces:
            state = f"{namespace}/bt_navigator/get_state"
            sim.until(
                lambda at=state: (
                    sim.call(GetState, at=at).current_state.id == State.PRIMARY_STATE_ACTIVE
                )
            )
        return sim

    return nav2


def lethal_cells(grid, place, radius):
    """How many a costmap has within `radius` of `place`."""
    info = grid.info
    cells = np.argwhere(np.reshape(grid.data, (info.height, info.width)) == LETHAL)[:, ::-1]
    centres = ros.xyz(info.origin.position)[:2] + (cells + 0.5) * info.resolution
    return np.count_nonzero(np.linalg.norm(centres - place, axis=1) < radius)


@pytest.mark.parametrize(
    ("arguments", "goals"),
    [
        (["world:=roqsim_ros_bridge:turtlebot_ros2"], {"robot": (4.0, 1.0)}),
        (["localization:=ground_truth", "lockstep:=true"], {"robot": (-1.6, -3.5)}),
        (
            ["world:=roqsim_ros_bridge:two_robots", "pacing:=asap"],
            {"tb4": (2.0, 1.0), "tb3": (-4.0, -0.5)},
        ),
    ],
    ids=["amcl", "ground truth in lock-step", "two robots on virtual time"],
)
def test_nav2_drives_to_the_goal(nav2, arguments, goals):
    from action_msgs.msg import GoalStatus
    from nav2_msgs.action import NavigateToPose

    namespaces = [f"/{robot}" if len(goals) > 1 else "" for robot in goals]
    sim = nav2(*arguments, namespaces=namespaces)
    results = []
    for namespace, (x, y) in zip(namespaces, goals.values(), strict=True):
        client = sim.action(NavigateToPose, f"{namespace}/navigate_to_pose")
        goal = NavigateToPose.Goal()
        goal.pose.header.frame_id = "map"
        goal.pose.pose.position.x, goal.pose.pose.position.y = x, y
        results.append(sim.result(client.send_goal_async(goal)).get_result_async())
    for result, (robot, place) in zip(results, goals.items(), strict=True):
        assert sim.result(result).status == GoalStatus.STATUS_SUCCEEDED, sim.output
        # Nav2 stops within 0.25 m of where it believes the goal to be.
        assert ros.xyz(sim.truth(robot).pose.position)[:2] == approx(place, abs=0.4)


@pytest.mark.parametrize(
    ("model", "lidar"),
    [
        ("turtlebot4", {}),
        ("husky_a200", {}),
        ("turtlebot4", {"max_range": 1.4}),
        ("husky_a200", {"pos": [0.55, 0, -0.42], "angle_min": -1.5, "angle_max": 1.5}),
    ],
    ids=["turtlebot4", "husky", "short lidar", "lidar below the base"],
)
def test_both_costmaps_mark_what_is_not_on_the_map(nav2, write, model, lidar):
    robot = {"spawn_robot": {"model": model}, "name": "robot", "components": [{"lidar": lidar}]}
    world = write("world.yaml", json.dumps({"sim": {"world": "empty_room"}, "components": [robot]}))
    sim = nav2(f"world:={world}", "pacing:=0.5")
    costmaps = [
        sim.listen(f"/{name}_costmap/costmap", OccupancyGrid) for name in ("local", "global")
    ]
    sim.until(lambda: min(map(len, costmaps)) > 1)
    place = PoseStamped()
    place.pose.position.x = 1.3

    def marks():
        return [lethal_cells(grids[-1], (1.3, 0.0), radius=0.4) for grids in costmaps]

    assert marks() == [0, 0]
    sim.ok("SpawnEntity", name="barrel", uri="barrel", initial_pose=place)
    sim.until(lambda: min(marks()) >= 5)


def test_the_parameter_file_wins_in_the_running_nodes(nav2, write):
    mine = write(
        "mine.yaml",
        """
        /**: {ros__parameters: {robot_radius: 0.31}}
        /amcl: {ros__parameters: {max_beams: 45}}
        """,
    )
    sim = nav2("world:=turtlebot4", "pacing:=0.5", f"params_file:={mine}")

    def value(node, name):
        return sim.call(GetParameters, at=f"{node}/get_parameters", names=[name]).values[0]

    assert value("/amcl", "max_beams").integer_value == 45
    for costmap in ("local_costmap", "global_costmap"):
        assert value(f"/{costmap}/{costmap}", "robot_radius").double_value == 0.31


def test_nav2_on_virtual_time_repeats(tmp_path):
    world = "roqsim_ros_bridge:turtlebot_ros2"
    subprocess.run(["roqsim_nav2", "--world", world, "--out", tmp_path / "nav2"], check=True)
    flags = "--ros-args", "--params-file", tmp_path / "nav2/simulator.yaml"
    trial = sys.executable, ROOT / "benchmarks/nav2_trial.py", 4, 1, f"settings:={tmp_path}/nav2"
    env = ros.as_installed(tmp_path)
    first, second = (stack.run(*trial, flags=flags, world=world, env=env) for _ in range(2))
    assert first.results["reached"], first.output
    assert first.digest
    assert first.digest == second.digest
