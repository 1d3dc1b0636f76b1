"""A client that knows an arm only from the files for MoveIt drives it over DDS."""

import os
from xml.etree import ElementTree

import yaml
from action_msgs.msg import GoalStatus
from builtin_interfaces.msg import Duration
from control_msgs import action
from pytest import approx
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from support.ros import BRIDGE

WORLD = """
components:
  - {spawn_arm: {model: arm6, namespace: left, home: [0.4]}, name: arm}
  - ros2_bridge: {namespace: cell}
"""


def test_the_exported_actions_move_the_arm_and_close_the_gripper(bridge, run, write, tmp_path):
    sim = bridge(WORLD, "--paused")
    assert run("export", "moveit", "--world", write("w.yaml", WORLD), "--out", tmp_path)[0] == 0
    listed = yaml.safe_load((tmp_path / "moveit_controllers.yaml").read_text())
    listed = listed["moveit_simple_controller_manager"]
    states = {
        state.get("name"): {joint.get("name"): float(joint.get("value")) for joint in state}
        for state in ElementTree.parse(tmp_path / "arm.srdf").findall("group_state")
    }
    wanted = {name: position + 0.2 for name, position in states["home"].items()} | states["closed"]
    for name in listed["controller_names"]:
        kind, joints = getattr(action, listed[name]["type"]), listed[name]["joints"]
        goal, positions = kind.Goal(), [wanted[joint] for joint in joints]
        if kind is action.GripperCommand:
            [goal.command.position] = positions
        else:
            point = JointTrajectoryPoint(positions=positions, time_from_start=Duration(sec=1))
            goal.trajectory = JointTrajectory(joint_names=joints, points=[point])
        client = sim.action(kind, f"{name}/{listed[name]['action_ns']}")
        ended = sim.result(client.send_goal_async(goal)).get_result_async()
        sim.step_until(ended.done, 200)
        assert ended.result().status == GoalStatus.STATUS_SUCCEEDED
    inbox = sim.listen("/cell/left/joint_states", JointState)
    sim.step_until(lambda: inbox)
    reached = dict(zip(inbox[-1].name, inbox[-1].position, strict=True))
    assert {name: reached[name] for name in wanted} == approx(wanted, abs=0.002)
    sim.step(1000)  # MoveIt plans only from a state within its bounds, even on an end stop.
    limits = yaml.safe_load((tmp_path / "joint_limits.yaml").read_text())["joint_limits"]
    resting = sim.at(inbox, sim.now())
    for name, position in zip(resting.name[-2:], resting.position[-2:], strict=True):
        assert 0.0424 < position < limits[name]["max_position"] < 0.0426


def test_without_control_msgs_an_arm_has_its_topics_and_no_errors(remote, write):
    hidden = write("hidden/control_msgs.py", "raise ModuleNotFoundError('control_msgs')").parent
    path = os.pathsep.join(filter(None, (str(hidden), os.environ.get("PYTHONPATH"))))
    sim = remote(*BRIDGE, "--world", "arm6", "--paused", env=os.environ | {"PYTHONPATH": path})
    sim.logs("there is no action gripper_controller/gripper_cmd")
    sim.publisher("/arm_controller/joint_trajectory", JointTrajectory)
    sim.step(10)
    assert [
        line for line in sim.log if "ERROR" in line or "WARN" in line or "not on ROS" in line
    ] == []
