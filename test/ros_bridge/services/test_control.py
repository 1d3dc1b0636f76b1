"""Features, run states, steps and resets."""

import os

import pytest
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import Twist, Vector3
from nav_msgs.msg import Odometry
from pytest import approx
from simulation_interfaces import msg, srv
from simulation_interfaces.action import SimulateSteps
from simulation_interfaces.msg import (
    SimulationState,
)

from support.lab import (
    EVERYONE,
    FAILED,
    LOADING,
    NO_WORLD,
    OK,
    PAUSED,
    PLAYING,
    STOPPED,
    UNSUPPORTED,
    entities,
    state,
)
from support.ros import RELIABLE, snake
from support.standard import move_request, spawn_request


def test_the_layout_is_the_one_that_was_asked_for():
    layout = "2" if hasattr(srv.SetEntityState.Request(), "set_pose") else "1"
    assert layout == os.environ.get("ROQSIM_TEST_LAYOUT", layout)


def test_all_22_services_are_served_and_every_feature_is_listed(sim):
    names = {f"/{snake(name)}" for name in dir(srv) if name[0].isupper() and "_" not in name}
    assert len(names) == 22
    sim.until(lambda: names <= dict(sim.node.get_service_names_and_types()).keys())
    features = sim.call("GetSimulatorFeatures").features
    constants = {
        getattr(msg.SimulatorFeatures, n)
        for n in dir(msg.SimulatorFeatures)
        if n.isupper() and n != "SLOT_TYPES" and n[0] != "_"
    }
    assert set(features.features) == constants
    assert set(features.spawn_formats) == {"urdf", "xacro", "mjcf", "sdf"}


def test_state_transitions(sim):
    assert [sim.set_state(s) for s in (PAUSED, PLAYING, PLAYING, STOPPED, STOPPED)] == [
        101,
        OK,
        101,
        OK,
        101,
    ]
    assert (state(sim), sim.now()) == (STOPPED, 0)
    assert sim.code("StepSimulation", steps=1) == FAILED
    assert [sim.set_state(s) for s in (NO_WORLD, LOADING, 77, PAUSED, PLAYING)] == [
        103,
        103,
        103,
        OK,
        OK,
    ]
    assert sim.code("StepSimulation", steps=1) == FAILED


def test_a_step_takes_one_step_by_default(sim):
    sim.ok("StepSimulation")
    assert sim.now() == 0.002


@pytest.mark.parametrize("scope", [0, 1, 2, 3, 4, 5, 6, 7, 255])
def test_each_reset_scope(sim, scope):
    sim.ok("SpawnEntity", spawn_request("box"))
    sim.ok("DeleteEntity", entity="robot")
    sim.ok("SetEntityState", move_request("drum_1"))
    sim.step(5)
    sim.ok("ResetSimulation", scope=scope)
    time, poses, spawned = ((scope or 7) & bit != 0 for bit in (1, 2, 4))
    assert sim.now() == (0 if time else 0.01)
    assert sim.truth("drum_1").pose.position.x == (-2 if poses else 0)
    assert entities(sim) == (EVERYONE if spawned else ["box", *EVERYONE[:-1]])
    assert state(sim) == PAUSED


def test_an_undefined_reset_scope_is_unsupported(sim):
    assert sim.code("ResetSimulation", scope=8) == UNSUPPORTED


def test_the_start_up_robot_still_drives_after_a_full_reset(sim):
    sim.ok("ResetSimulation")
    publisher, odometry = sim.publisher("/cmd_vel", Twist), sim.listen("/odom", Odometry)
    sim.until(
        lambda: odometry and odometry[-1].twist.twist.linear.x > 0.1,
        lambda: (publisher.publish(Twist(linear=Vector3(x=0.2))), sim.step(50)),
    )
    sim.node.destroy_publisher(publisher)


@pytest.fixture
def steps(sim):
    client = sim.action(SimulateSteps, "/simulate_steps", feedback_sub_qos_profile=RELIABLE)
    feedback = []

    def send(count):
        goal = SimulateSteps.Goal(steps=count)
        return sim.result(client.send_goal_async(goal, lambda m: sim.collect(feedback, m.feedback)))

    # Until feedback is known to get through.
    sim.until(lambda: feedback, lambda: sim.result(send(10).get_result_async()))
    sim.ok("ResetSimulation")
    return send, feedback


def test_the_action_gives_feedback_after_each_step(sim, steps):
    send, feedback = steps
    goal = send(20)
    sim.until(lambda: (feedback[-1].completed_steps, feedback[-1].remaining_steps) == (20, 0))
    outcome = sim.result(goal.get_result_async())
    assert (outcome.status, outcome.result.result.result, sim.now()) == (
        GoalStatus.STATUS_SUCCEEDED,
        OK,
        0.04,
    )
    # rclpy drops feedback that overtakes the goal's acceptance.
    heard = [f.completed_steps for f in feedback if f.completed_steps + f.remaining_steps == 20]
    assert heard == list(range(heard[0], 21))


def test_the_action_can_be_cancelled_and_fails_while_playing(sim, steps):
    send, feedback = steps
    goal = send(2**62)
    sim.until(lambda: feedback[-1].remaining_steps > 10)
    assert sim.result(goal.cancel_goal_async()).goals_canceling
    assert sim.result(goal.get_result_async()).status == GoalStatus.STATUS_CANCELED
    sim.step(0)
    assert (sim.now(), state(sim)) == (sim.now(), PAUSED)
    sim.set_state(PLAYING)
    outcome = sim.result(send(5).get_result_async())
    assert (outcome.status, outcome.result.result.result) == (GoalStatus.STATUS_ABORTED, FAILED)


def test_a_burst_of_requests_is_answered_in_full(sim):
    futures = [sim.begin("StepSimulation", steps=3) for _ in range(100)]
    assert {sim.result(future).result.result for future in futures} == {OK}
    assert (sim.now(), SimulationState.STATE_PAUSED) == (approx(0.6), state(sim))
