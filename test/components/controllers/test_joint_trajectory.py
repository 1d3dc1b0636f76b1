"""The trajectory controller: its interpolation, its tolerances and its result codes."""

import math

import pytest
from pytest import approx

from roqsim.errors import InputError
from roqsim.messages import QueryTrajectory, Tolerance

from support.controlled import ARM, ARM_JOINTS, BOOM_LOAD, arm, finish, joint_state, move

ACTION, REST = "robot/follow_joint_trajectory", (0.0, 0.0)


def positions(sim):
    return [joint_state(sim, name)[0] for name in ARM_JOINTS]


@pytest.mark.parametrize(
    ("derivatives", "share"),
    [
        ((), 0.25),
        ((REST,), 3 * 0.25**2 - 2 * 0.25**3),
        ((REST, REST), 10 * 0.25**3 - 15 * 0.25**4 + 6 * 0.25**5),
    ],
    ids=["linear", "cubic", "quintic"],
)
def test_it_interpolates_as_the_points_allow(controlled, derivatives, share):
    sim = controlled(arm(), arm=ARM)
    goal = sim.send_goal(ACTION, move((0.2, REST, *derivatives), (2.2, (-1, 0.5), *derivatives)))
    assert sim.call("robot/query_state", QueryTrajectory(0.7)).position == approx(
        (-share, share / 2)
    )
    sim.run(0.7)
    assert positions(sim) == approx((-share, share / 2), abs=0.002)
    state = sim.read("robot/controller_state")
    assert state.reference.positions == approx((-share, share / 2))
    assert state.feedback.positions == approx(positions(sim))
    assert goal.feedback.joint_names == list(ARM_JOINTS)
    assert (finish(sim, goal).status, goal.result.error_code) == ("succeeded", 0)
    assert 2.2 <= sim.time < 2.5
    assert positions(sim) == approx((-1, 0.5), abs=0.002)


def test_joints_may_come_in_any_order_and_a_stamp_delays_the_end(controlled):
    sim = controlled(arm(), arm=ARM)
    goal = sim.send_goal(ACTION, move((0.5, (0.2, -0.4)), names=ARM_JOINTS[::-1], start=0.5))
    sim.run(0.5)
    assert positions(sim) == approx((-0.2, 0.1), abs=0.003)
    assert finish(sim, goal).status == "succeeded"


def test_an_endless_joint_takes_the_shorter_way(controlled):
    sim = controlled(arm(), arm=ARM | {"constraints": {"table_joint": {"goal": 0.01}}})
    goal = finish(sim, sim.send_goal(ACTION, move((0.5, (math.tau - 0.3, 0), REST))))
    assert (goal.status, positions(sim)) == ("succeeded", approx((-0.3, 0), abs=0.003))


BLOCKED = (1.0, (1.2, 0), REST)  # The post is in the way.


@pytest.mark.parametrize(
    ("constraints", "own", "code", "end"),
    [
        ({"table_joint": {"trajectory": 0.1}}, {}, -4, None),
        ({}, {"path_tolerance": {"table_joint": Tolerance(0.1)}}, -4, None),
        ({"table_joint": {"goal": 0.1}, "goal_time": 0.5}, {}, -5, 1.5),
        (
            {"table_joint": {"trajectory": 0.1, "goal": 0.1}, "goal_time": 2.0},
            {"path_tolerance": {"table_joint": Tolerance(-1)}, "goal_time_tolerance": 0.2},
            -5,
            1.2,
        ),
    ],
)
def test_a_blocked_arm_fails_its_tolerance_and_stops_pushing(
    controlled, constraints, own, code, end
):
    sim = controlled(arm(), arm=ARM | {"constraints": constraints})
    goal = finish(sim, sim.send_goal(ACTION, move(BLOCKED, **own)))
    assert (goal.status, goal.result.error_code) == ("aborted", code)
    assert "position of table_joint" in goal.result.error_string
    assert end <= sim.time < end + 0.1 if end else sim.time < 1
    stopped = positions(sim)
    sim.run(1)
    assert positions(sim) == approx(stopped, abs=0.03)
    assert 0.5 < stopped[0] < 0.8


def test_with_no_goal_time_it_waits_for_ever(controlled):
    sim = controlled(arm(), arm=ARM | {"constraints.table_joint.goal": 0.1})
    assert finish(sim, sim.send_goal(ACTION, move(BLOCKED)), 2.5).status == "running"


def test_a_goal_is_replaced_by_a_goal_or_a_message_and_holds_when_cancelled(controlled):
    sim = controlled(arm(), arm=ARM)
    first = sim.send_goal(ACTION, move((2, (-1, 0))))
    sim.run(0.4)
    second = sim.send_goal(ACTION, move((2, (-1, 1))))
    sim.run(0.4)
    sim.write("robot/joint_trajectory", move((0.5, REST)).trajectory)
    sim.run(0.8)
    assert [(goal.status, goal.result.error_code) for goal in (first, second)] == [
        ("aborted", -1)
    ] * 2
    assert positions(sim) == approx(REST, abs=0.003)
    third = sim.send_goal(ACTION, move((2, (-1, 0))))
    sim.run(0.6)
    third.cancel()
    sim.run(1)
    assert (third.status, positions(sim)) == ("cancelled", approx((-0.3, 0), abs=0.005))


def test_deactivation_ends_the_goal_and_leaves_other_goals_alone(controlled):
    one, other = (ARM | {"joints": [name]} for name in ARM_JOINTS)
    sim = controlled(arm(), one=one, other=other)
    goals = [
        sim.send_goal(f"robot.{label}/follow_joint_trajectory", move((1, (-0.5,)), names=(name,)))
        for label, name in zip(("one", "other"), ARM_JOINTS, strict=True)
    ]
    sim.run(0.4)
    sim.switch_controllers("robot", deactivate=["other"])
    assert (goals[1].status, goals[1].result.error_code) == ("aborted", -1)
    assert finish(sim, goals[0]).status == "succeeded"
    assert positions(sim) == approx((-0.5, -0.2), abs=0.01)
    with pytest.raises(InputError, match="not active"):
        sim.send_goal("robot.other/follow_joint_trajectory", move((1, (0,)), names=ARM_JOINTS[1:]))


def test_a_bad_goal_is_rejected_and_the_running_one_goes_on(controlled):
    sim = controlled(arm(), arm=ARM)
    sim.run(1)
    running = sim.send_goal(ACTION, move((0.5, (-0.2, 0.1))))
    for goal, cause in (
        (move(), "names and points"),
        (move((1, (0,)), names=ARM_JOINTS[:1]), "leaves out boom_joint"),
        (move((1, REST), names=("table_joint", "bom_joint")), "did you mean 'boom_joint'"),
        (move((1, (0,))), "a position for each"),
        (move((1, REST, (0,))), "2 velocities"),
        (move((1, (0, math.nan))), "not finite"),
        (move((1, (0, 1e308)), (2, (0, -1e308))), "not finite"),
        (move((1, REST), (1, REST)), "must rise"),
        (move((1, REST, (0, 0.1))), "ends with 'boom_joint' moving"),
        (move((0.5, REST), start=0.2), "in the past"),
        (move((1, (), REST)), "a position for each"),
        (move((1, REST, (), (), (1, 1))), "efforts"),
        (move((1, REST), path_tolerance={"elbow": Tolerance(1)}), "elbow"),
        (move((1, REST), goal_time_tolerance=-2), "tolerance is positive"),
    ):
        with pytest.raises(InputError, match=cause):
            sim.send_goal(ACTION, goal)
    assert finish(sim, running).status == "succeeded"


def test_what_is_allowed_is_followed(controlled):
    allowed = "partial_joints_goal", "integration_in_goal_trajectories"
    sim = controlled(arm(), arm=ARM | {f"allow_{name}": True for name in allowed})
    finish(sim, sim.send_goal(ACTION, move((0.4, (0.2,)), names=ARM_JOINTS[1:])))
    triangle = (0.5, (), (-0.6,)), (1.0, (), (0.0,))
    finish(sim, sim.send_goal(ACTION, move(*triangle, names=ARM_JOINTS[:1])))
    assert positions(sim) == approx((-0.6 * 1.0 / 2, 0.2), abs=0.003)


def test_without_interpolation_each_point_is_a_step(controlled):
    sim = controlled(arm(), arm=ARM | {"interpolation_method": "none"})
    sim.send_goal(ACTION, move((0.3, REST), (2, (-0.2, 0))))
    sim.run(1)
    assert positions(sim) == approx((-0.2, 0), abs=0.003)


def test_by_effort_it_sags_by_its_load_over_its_gain(controlled):
    gains = {name: {"p": 100.0, "d": 3.0} for name in ARM_JOINTS}
    sim = controlled(arm(), 500, arm=ARM | {"command_interfaces": ["effort"], "gains": gains})
    assert finish(sim, sim.send_goal(ACTION, move((0.6, (-0.3, 0), REST)))).status == "succeeded"
    sim.run(0.3)
    assert positions(sim) == approx((-0.3, BOOM_LOAD / 100), abs=0.001)


def test_by_velocity_it_closes_its_error_at_the_rate_of_its_gain(controlled):
    gains = {name: {"p": 2.0} for name in ARM_JOINTS}
    sim = controlled(arm(), arm=ARM | {"command_interfaces": ["velocity"], "gains": gains})
    sim.write("robot/joint_trajectory", move((0, (-0.4, -0.4))).trajectory)
    sim.run(0.5)
    assert positions(sim) == approx([-0.4 * (1 - math.exp(-1))] * 2, abs=0.01)


def test_in_open_loop_it_commands_the_desired_velocity_with_no_gains(controlled):
    keys = {"command_interfaces": ["velocity"], "open_loop_control": True}
    sim = controlled(
        arm(), arm=ARM | keys | {"type": "ur_controllers/ScaledJointTrajectoryController"}
    )
    assert finish(sim, sim.send_goal(ACTION, move((1, (-0.4, 0.2), REST)))).status == "succeeded"
    assert positions(sim) == approx((-0.4, 0.2), abs=0.01)
