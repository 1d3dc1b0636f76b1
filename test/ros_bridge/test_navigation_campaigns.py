"""Campaigns that run a stack through goals."""

import importlib.util
import json
import sys

import pytest
import yaml
from pytest import approx

from roqsim.cli.main import main
from roqsim_ros_bridge.wheel_support import build

from support import interfaces, stack
from support.campaigns import campaign, local_cluster, rows, statuses

pytestmark = [pytest.mark.ros, pytest.mark.timeout(400)]

START = "{start_x}", "{start_y}", "{start_yaw}"
NAVIGATOR = {
    "command": [sys.executable, str(stack.HERE / "navigator.py"), *START],
    "localization": "ground_truth",
    "goal_topic": "goal_pose",
}
ROOM = {"world": "turtlebot4", "record": False, "stack": NAVIGATOR}


@pytest.fixture
def run(write, tmp_path):
    def run(name, *flags, **keys):
        code = campaign(write(f"{name}.yaml", yaml.safe_dump(keys)), tmp_path / name, *flags)
        return code, rows(tmp_path / name)

    return run


def tracks(out, name="0000"):
    return json.loads((out / "runs" / name / "tracks.json").read_text())


def test_the_results_are_the_same_at_one_job_at_six_and_on_a_cluster(run, tmp_path):
    keys = ROOM | {
        "goals": 3,
        "goal_distance": [3, 3.5],
        "obstacles": [0, 1],
        "overrides": {"components.robot.lidar.range_stddev": 0.01},
    }
    code, alone = run("one", "--jobs", 1, **keys)
    assert (code, len({row["digest"] for row in alone})) == (0, 6), alone
    assert {row["repeatable"] for row in alone} == {"true"}
    assert run("six", "--jobs", 6, **keys) == (0, alone)
    with local_cluster(2) as (cluster, _):
        assert run("dask", "--scheduler", cluster.scheduler_address, **keys) == (0, alone)
    # Both halves have the same starts and goals, and the obstacle is in the way.
    for free, blocked in zip(alone[:3], alone[3:], strict=True):
        assert (
            tracks(tmp_path / "one", free["run"])["goal"]
            == tracks(tmp_path / "one", blocked["run"])["goal"]
        )
        assert float(blocked["shortest_path"]) >= float(free["shortest_path"]) >= 3
        assert float(blocked["min_clearance"]) < 1
    assert main(["compare", str(tmp_path / "one"), str(tmp_path / "six")]) == 0


def test_compare_finds_a_slower_stack_and_no_difference_between_seeds(run, tmp_path, capsys):
    keys = ROOM | {"goals": 7, "goal_distance": [1.5, 1.6]}
    keys["overrides"] = {"components.robot.lidar.range_stddev": 0.01}
    slow = NAVIGATOR | {"command": [*NAVIGATOR["command"], "0.4"]}
    run("before", **keys, seeds=[0])
    run("reseeded", **keys, seeds=[1])
    run("slower", **keys | {"stack": slow}, seeds=[0])
    assert main(["compare", str(tmp_path / "before"), str(tmp_path / "reseeded")]) == 0
    capsys.readouterr()
    assert (
        main(["compare", str(tmp_path / "before"), str(tmp_path / "slower"), "--alpha", "0.2"]) == 5
    )
    assert "time_to_goal" in capsys.readouterr().out


def test_an_unreachable_goal_fails_and_a_reachable_one_is_measured(run):
    goals = [{"start": [-2, 1], "goal": [1, 1]}, {"start": [2, 0, 3.14], "goal": [5.3, 0]}]
    code, (straight, outside) = run("out", **ROOM, goals=goals, parameters={"time_allowed": 8})
    assert (code, straight["status"], outside["status"]) == (5, "passed", "failed")
    assert (outside["cause"], outside["time_to_goal"], outside["barn_score"]) == (
        "timeout",
        "",
        "0.0",
    )
    assert float(outside["sim_seconds"]) == approx(8, abs=0.11)
    # It stops being followed within 0.5 m of its goal, and its top speed is 0.45 m/s.
    assert float(straight["shortest_path"]) == approx(3, abs=1e-3)
    assert float(straight["path_length"]) == approx(2.5, abs=0.06)
    assert float(straight["path_ratio"]) == approx(1, abs=0.01)
    assert float(straight["time_to_goal"]) == approx(2.5 / 0.45, abs=0.6)
    assert float(straight["barn_score"]) == approx(1.5 / float(straight["time_to_goal"]), abs=1e-3)


@pytest.mark.parametrize(
    ("code", "cause", "words"),
    [
        ("print('[ERROR] no such plugin', flush=True); exit(3)", "stack failed", "no such plugin"),
        (
            "print('still loading', flush=True); time.sleep(99)",
            "stack did not start",
            "still loading",
        ),
        (
            "rclpy.init(); node = rclpy.create_node('n'); "
            "node.create_subscription(PoseStamped, 'goal_pose', lambda _: os.abort(), 1); rclpy.spin(node)",
            "stack failed",
            "SIGABRT",
        ),
    ],
    ids=["ends", "never ready", "crashes on its goal"],
)
def test_a_stack_that_does_not_come_up_or_crashes_is_an_error(run, code, cause, words):
    code = f"import os, time, rclpy; from geometry_msgs.msg import PoseStamped; {code}"
    keys = NAVIGATOR | {"command": [sys.executable, "-c", code], "start_timeout": 5}
    exit_code, [row] = run("out", **ROOM | {"stack": keys}, goals=1)
    assert (exit_code, row["status"], row["cause"]) == (1, "error", cause)
    assert words in row["message"]


def test_obstacles_appear_as_the_robot_nears_and_pedestrians_walk(run, tmp_path):
    goals = [{"start": [-3.5, 0], "goal": [3.5, 0]}]
    keys = {"obstacles": 1, "obstacles_appear_within": 1.0, "pedestrians": 1, "record": True}
    run(
        "out", **ROOM | keys, goals=goals, parameters={"allow_collisions": True, "time_allowed": 20}
    )
    drawn = tracks(tmp_path / "out")
    [appeared] = [event for event in drawn["events"] if event["kind"] == "obstacle"]
    [robot] = [path["points"] for path in drawn["paths"] if path["name"] == "robot"]
    [person] = [path["points"] for path in drawn["paths"] if path["kind"] == "human"]
    assert len(person) > 20
    assert robot[0] == [-3.5, 0]
    # It is 0.2 m in radius and the robot 0.17 m, and the robot does at most 0.45 m/s.
    assert appeared["time"] >= (appeared["place"][0] + 3.5 - 1.4) / 0.45
    assert len(drawn["obstacles"]) == 1


def test_a_scenario_navigates_on_real_time_too(run, write):
    write(
        "two.osc",
        """
        import osc.roqsim
        scenario two:
            do serial:
                entity_navigate(pose: pose_3d(position: position_3d(x: 0.8m)))
                record_time('first')
                entity_navigate()
        """,
    )
    keys = ROOM | {"stack": NAVIGATOR | {"virtual_time": False}}
    code, [row] = run("out", **keys, scenario="two.osc", goals=[{"goal": [1.2, 0]}])
    assert (code, row["repeatable"]) == (0, "false")
    assert float(row["path_length"]) == approx(0.7, abs=0.1)
    assert 0 < float(row["first"]) < float(row["time_to_goal"])


@pytest.fixture
def nav2_msgs(tmp_path, monkeypatch):
    """Where Nav2 is not installed, the fields of its action that we use."""
    if importlib.util.find_spec("nav2_msgs"):
        return
    pose = "geometry_msgs/PoseStamped"
    action = f"{pose} pose\n---\nuint16 NO_VALID_PATH=208\nuint16 error_code\n---\n"
    files = {
        "action/NavigateToPose.action": f"{action}{pose} current_pose\nint16 number_of_recoveries\n"
    }
    monkeypatch.setattr(build, "definitions", lambda *_: files)
    build.generate(tmp_path / "prefix", ["nav2_msgs"], progress=print)
    for name, value in interfaces.environment(tmp_path / "prefix").items():
        monkeypatch.setenv(name, value)


def test_the_verdict_follows_the_action_and_the_truth(run, tmp_path, nav2_msgs):
    keys = {"command": [sys.executable, str(stack.HERE / "action_server.py")]}
    goals = [{"goal": place} for place in ([1, 0], [3, 0], [1, 1], [1, 2])]
    _, (right, wrong, aborted, rejected) = run("out", **ROOM | {"stack": keys}, goals=goals)
    assert statuses(tmp_path / "out") == ["passed", "failed", "failed", "failed"]
    causes = [row["cause"] for row in (wrong, aborted, rejected)]
    assert causes == ["wrong place", "aborted (NO_VALID_PATH)", "rejected"]
    # The two seconds that the stack took to become active are not the trial's.
    assert float(right["time_to_goal"]) == approx(4, abs=0.21)
    assert float(right["sim_seconds"]) == approx(4, abs=0.31)
    assert (right["recoveries"], float(right["localization_error"])) == (
        "3",
        approx(0.3, abs=0.005),
    )
    drawn = tracks(tmp_path / "out")
    assert (drawn["plan"][0], drawn["plan"][-1]) == ([0, 0], [1, 0])
    assert [event["kind"] for event in drawn["events"]] == ["goal", *["recovery"] * 3, "end"]


def test_actions_of_other_libraries_get_a_node_that_is_spun(run, write, monkeypatch):
    """scenario-execution's ROS libraries are in no wheel, so this one has an action of their kind."""
    write("lib/theirs/lib_osc/ros.osc", "action hear_scan\n")
    write(
        "lib/theirs/__init__.py",
        """
        from py_trees.common import Status
        from scenario_execution.actions.base_action import BaseAction

        def library():
            return "theirs", "ros.osc"

        class HearScan(BaseAction):
            def setup(self, **kwargs):
                from sensor_msgs.msg import LaserScan
                self.scans = [], []
                for scans in self.scans:
                    kwargs["node"].create_subscription(LaserScan, "scan", scans.append, 1)

            def update(self):
                return Status.SUCCESS if min(map(len, self.scans)) >= 5 else Status.RUNNING
        """,
    )
    write("lib/theirs-1.dist-info/METADATA", "Name: theirs\nVersion: 1\n")
    entries = write(
        "lib/theirs-1.dist-info/entry_points.txt",
        """
        [scenario_execution.osc_libraries]
        theirs = theirs:library
        [scenario_execution.actions]
        hear_scan = theirs:HearScan
        """,
    )
    monkeypatch.syspath_prepend(entries.parents[1])
    monkeypatch.setenv("PYTHONPATH", str(entries.parents[1]), prepend=":")
    write("s.osc", "import osc.theirs\nscenario trial:\n    do hear_scan()\n")
    code, [row] = run("with_stack", **ROOM, scenario="s.osc")
    assert (code, float(row["sim_seconds"])) == (0, approx(0.6, abs=0.11))
    assert run("alone", world="turtlebot4", scenario="s.osc", record=False)[0] == 0
