"""A user's outputs, services and actions over ROS, and ROS's own classes in a bag."""

from action_msgs.msg import GoalStatus
from sensor_msgs.msg import BatteryState, NavSatFix, Temperature
from simulation_interfaces.action import SimulateSteps
from simulation_interfaces.msg import EntityFilters
from simulation_interfaces.srv import GetEntities
from std_srvs.srv import Trigger

import roqsim
from roqsim.recording import open_recording

from support import own_components
from support.bags import decoded


def start(bridge, tmp_path, *classes):
    prefix = "{ros2_bridge: {frame_prefix: r/}}"
    return bridge(str(own_components.world(tmp_path, *classes, more=prefix)), "--paused")


def test_declared_and_generated_classes_are_published_with_the_frame_prefix(bridge, tmp_path):
    sim = start(bridge, tmp_path, "Probe", "Battery")
    heat, battery = sim.listen("heat", Temperature), sim.listen("battery", BatteryState)
    sim.step_until(lambda: heat and battery)
    stamp = heat[0].header.stamp
    assert round(heat[0].temperature - stamp.sec - stamp.nanosec / 1e9, 6) == 20
    assert list(battery[0].cell_voltage) == [4, 4.25]
    assert heat[0].header.frame_id == battery[0].header.frame_id == "r/base_link"


def test_a_goal_succeeds_is_rejected_is_cancelled_or_aborts(bridge, tmp_path):
    sim = start(bridge, tmp_path, "Counter")
    client, feedback = sim.action(SimulateSteps, "count"), []

    def send(steps):
        told = lambda message: sim.collect(feedback, message.feedback.completed_steps)  # noqa: E731
        return sim.result(client.send_goal_async(SimulateSteps.Goal(steps=steps), told))

    def outcome(goal):
        ended = goal.get_result_async()
        sim.step_until(ended.done)
        return ended.result().status, ended.result().result.result.result

    assert not send(0).accepted
    sim.logs("there is nothing to count")
    assert outcome(send(8)) == (GoalStatus.STATUS_SUCCEEDED, 1)
    sim.until(lambda: 0 in feedback and 7 in feedback)
    assert outcome(send(20)) == (GoalStatus.STATUS_ABORTED, 4)
    assert sim.call(Trigger, at="clear").message == "it was 13"

    goal = send(5)
    refusal = sim.call(Trigger, at="clear")
    assert (refusal.success, refusal.message) == (False, "it is counting")
    assert sim.result(goal.cancel_goal_async()).goals_canceling
    assert sim.result(goal.get_result_async()).status == GoalStatus.STATUS_CANCELED  # Still paused.

    ended = send(5).get_result_async()
    sim.ok("DeleteEntity", entity="robot")
    assert sim.result(ended).status == GoalStatus.STATUS_ABORTED
    sim.until(lambda: not client.server_is_ready())


def test_ros_classes_serve_as_they_are(bridge, tmp_path):
    sim = start(bridge, tmp_path, "Native")
    assert sim.call(GetEntities, at="shout", filters=EntityFilters(filter="a")).entities == ["A"]
    goal = SimulateSteps.Goal(steps=6)
    ended = sim.result(sim.action(SimulateSteps, "look").send_goal_async(goal)).get_result_async()
    sim.step_until(ended.done)
    assert ended.result().result.result.error_message == "6"


def test_a_recording_keeps_the_definitions_that_a_bag_needs(run, tmp_path):
    with roqsim.load(own_components.world(tmp_path, "Battery"), record=tmp_path / "run.npz") as sim:
        sim.run(1)
    (tmp_path / "own.py").unlink()
    with open_recording(tmp_path / "run.npz") as recording:
        battery = recording.at(1).read("battery")
        assert (battery.voltage, battery.header.stamp.sec) == (12.5, 1)
    flags = "--state", tmp_path / "run.npz", "--sensor", "robot.battery", "--out", tmp_path / "b"
    assert run("export", "bag", *flags)[::2] == (0, "")
    topics = decoded(tmp_path / "b")
    assert [(m.cell_voltage, m.present) for _, m in topics["/battery"]] == [([4, 4.25], True)] * 3
    assert [(m.tags, m.pose.orientation.w) for _, m in topics["/dock"]] == [(["b", "c"], 1)] * 3


def test_a_bag_fills_in_the_same_defaults_as_the_node(bridge, run, tmp_path):
    sim = start(bridge, tmp_path, "Gps")
    live = sim.listen("fix", NavSatFix)
    sim.step_until(lambda: live)
    with roqsim.load(tmp_path / "own.yaml", record=tmp_path / "run.npz") as recorded:
        recorded.run(0.1)
    flags = "--state", tmp_path / "run.npz", "--sensor", "fix", "--out", tmp_path / "b"
    assert run("export", "bag", *flags)[::2] == (0, "")
    for fix in (live[0], decoded(tmp_path / "b")["/fix"][0][1]):
        assert fix.status.status == NavSatFix().status.status
        assert list(fix.position_covariance) == [1, 0, 0, 0, 2, 0, 0, 0, 3]


def test_wrong_field_names_are_reported_and_leave_the_node_running(bridge, tmp_path):
    sim = start(bridge, tmp_path, "Mistaken")
    sim.logs("misspelt is not on ROS: sensor_msgs/msg/Temperature has no field 'temprature'")
    client = sim.action(SimulateSteps, "wrong_fields")
    ended = sim.result(client.send_goal_async(SimulateSteps.Goal(steps=3))).get_result_async()
    sim.step_until(ended.done)
    assert ended.result().status == GoalStatus.STATUS_ABORTED
    sim.logs("has no field 'completed'")
    sim.logs("its result cannot be sent: SimulateSteps_Result has no field 'outcome'")


def test_a_message_of_the_wrong_class_ends_the_run_with_its_output_named(bridge, tmp_path):
    sim = bridge(str(own_components.world(tmp_path, "Mistaken")))
    sim.listen("bare", Temperature)
    sim.logs("robot.mistaken/bare cannot be published: its `read` must return a Temperature")
    assert sim.process.wait(30) == 2
