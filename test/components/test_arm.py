import math

import pytest
from pytest import approx

import roqsim
from roqsim.messages import GripperCommand, JointTrajectory, JointValues, TrajectoryPoint

from support.controlled import finish
from support.controlled import move as goal_of
from support.worlds import prop, world

JOINTS = tuple(
    f"{name}_joint"
    for name in ("shoulder_pan", "shoulder_lift", "elbow", "wrist_1", "wrist_2", "wrist_3")
)
HOME = (-0.301, -1.66, 2.014, -1.926, -1.571, -0.301)
TURNTABLE = """
<mujoco><compiler angle="radian"/><worldbody><body name="base">
  <body name="disc" pos="0 0 1"><joint name="turn" axis="0 {y} {z}" range="-2 2"/>
    <inertial pos="{x} 0 0" mass="1" diaginertia="0.5 0.5 0.5"/></body>
</body></worldbody><actuator><position name="motor" joint="turn" kp="500" kv="30"/></actuator></mujoco>
"""


def arm(model="arm6", controller=None, **keys):
    components = [{"arm_controller": controller or {}}]
    return {"spawn_arm": {"model": str(model), **keys}, "name": "arm", "components": components}


def positions(sim, names=JOINTS):
    joints = sim.read("joint_states")
    return tuple(joints.positions[joints.names.index(name)] for name in names)


def move(sim, names, *points, endpoint="joint_trajectory", start=0.0):
    sim.write(
        endpoint, JointTrajectory(names, tuple(TrajectoryPoint(*point) for point in points), start)
    )


@pytest.fixture
def turntable(load, write):
    """One joint: upright and balanced, or level with 1 kg at 0.5 m."""

    def turntable(level=False, controller=None, **actuators):
        shape = {"x": 0.5, "y": 1, "z": 0} if level else {"x": 0, "y": 0, "z": 1}
        model = write("turntable.xml", TURNTABLE.format(**shape))
        return load(world(arm(model, controller, actuators=actuators)))

    return turntable


def test_it_starts_at_home_and_holds_it(load):
    sim = load("arm6")
    sim.run(2)
    assert positions(sim) == approx(HOME, abs=0.002)
    assert sim.state("tool0").pose.position == approx((0.45, 0, 0.35), abs=0.003)


def test_home_and_rest_set_the_start(load):
    sim = load(world(arm(home=[0.5, -1.0], controller={"rest": {"elbow_joint": 1.0}})))
    sim.run(1)
    assert positions(sim) == approx((0.5, -1.0, 1.0, *HOME[3:]), abs=0.002)


def test_it_follows_a_line_without_velocities_and_a_cubic_with_them(load):
    sim = load("arm6")
    move(sim, JOINTS[:1], (2.0, (HOME[0] + 1,)))
    sim.run(0.5)
    assert positions(sim) == approx((HOME[0] + 0.25, *HOME[1:]), abs=0.005)
    sim.run(2)
    move(sim, JOINTS[:1], (2.0, (HOME[0],), (0.0,)))
    sim.run(0.5)
    assert positions(sim)[0] == approx(HOME[0] + 1 - (3 * 0.25**2 - 2 * 0.25**3), abs=0.005)


def test_a_trajectory_waits_for_its_stamp_and_an_empty_one_stops_the_arm(turntable):
    sim = turntable()
    move(sim, ("turn",), (1.0, (1.0,)), start=2.0)
    sim.run(1.9)
    assert positions(sim, ["turn"]) == approx((0,), abs=1e-3)
    sim.run(0.6)
    move(sim, ())
    sim.run(2)
    assert positions(sim, ["turn"]) == approx((0.5,), abs=0.005)


def test_a_target_beyond_a_limit_stops_at_the_limit(turntable):
    sim = turntable()
    move(sim, ("turn",), (1.0, (5.0,)))
    sim.run(2)
    assert positions(sim, ["turn"]) == approx((2,), abs=0.002)


@pytest.mark.parametrize(
    ("names", "points", "cause"),
    [
        (("elbow",), [(1.0, (0.0,))], "did you mean 'elbow_joint'"),
        (JOINTS, [(1.0, (0.0,))], "each of the 6 joints"),
        (JOINTS[:1], [(1.0, (math.nan,))], "not finite"),
        (JOINTS[:1], [(1.0, (0.0,)), (1.0, (1.0,))], "must rise"),
    ],
)
def test_a_bad_trajectory_is_refused_whole(load, names, points, cause):
    sim = load("arm6")
    with pytest.raises(roqsim.InputError, match=cause):
        move(sim, names, *points)
    sim.run(1)
    assert positions(sim) == approx(HOME, abs=0.002)


def test_the_gripper_lifts_a_cube(load):
    # At home the pads are 0.122 m below the flange, so a 4 cm cube lies between them on this stand.
    stand = prop("box", "stand", (0.45, 0), motion="static", scale=0.52)
    sim = load(world(arm(), stand, prop("box", "cube", (0.45, 0, 0.208), scale=0.1, mass=0.1)))
    move(sim, ("finger_joint",), (0.5, (0.0425,)), endpoint="gripper_trajectory")
    sim.run(1)
    assert positions(sim, ["finger_joint", "right_finger_joint"]) == approx([0.0225] * 2, abs=0.001)
    move(sim, JOINTS[1:2], (1.0, (HOME[1] - 0.4,), (0.0,)))
    sim.run(3)
    assert sim.state("cube").pose.position[2] > 0.33
    sim.write("gripper_commands", JointValues((0.0,)))
    sim.run(1)
    assert sim.state("cube").pose.position[2] < 0.25


def test_a_velocity_command_lasts_for_its_timeout(turntable):
    sim = turntable(controller={"velocity_commands": True, "velocity_timeout_s": 0.5})
    sim.write("velocity_commands", JointValues((0.8,)))
    sim.run(2)
    assert positions(sim, ["turn"]) == approx((0.4,), abs=0.002)


def test_test_target_is_reached(turntable):
    sim = turntable(controller={"test_target": [0.7]})
    sim.run(3)
    assert positions(sim, ["turn"]) == approx((0.7,), abs=0.002)


def test_position_control_sags_by_torque_over_gain_and_impedance_does_not(turntable):
    for law, sag in (
        ({"control": "position", "p": 100, "d": 20}, 9.81 * 0.5 / 100),
        ({"control": "impedance", "stiffness": 100, "damping": 20}, 0),
    ):
        sim = turntable(level=True, **law)
        sim.run(3)
        assert positions(sim, ["turn"]) == approx((sag,), abs=0.0005)


def test_effort_control_accelerates_by_torque_over_inertia_up_to_its_limit(turntable):
    sim = turntable(
        controller={"stream_commands": True},
        control="effort",
        each={"motor": {"effort_limit": 0.5}},
    )
    sim.write("commands", JointValues((3.0,)))
    sim.run(1)
    joints = sim.read("joint_states")
    assert (*joints.velocities, *joints.efforts) == approx((0.5 / 0.5, 0.5), rel=1e-3)


def test_velocity_control_follows_a_trajectory_too(turntable):
    sim = turntable(control="velocity", d=50)
    move(sim, ("turn",), (1.0, (1.0,)))
    sim.run(2)
    assert positions(sim, ["turn"]) == approx((1,), abs=0.002)


def test_a_gain_of_another_law_is_refused(problems):
    [problem] = problems(world(arm(actuators={"control": "velocity", "p": 10, "d": 1})))
    assert "under velocity control, which has no `p`" in problem


def test_a_tool_replaces_the_gripper(load):
    tool = {
        "model": "parallel_gripper",
        "prefix": "new_",
        "pos": [0, 0, 0.1],
        "replaces": "gripper_base",
    }
    sim = load(world(arm(end_effector=tool)))
    assert sim.state("new_tcp").pose.position[2] == approx(0.35 - 0.1 - 0.122, abs=0.003)
    sim.write("gripper_commands", JointValues((0.03,)))
    sim.run(1)
    assert positions(sim, ["new_finger_joint"]) == approx((0.03,), abs=0.001)
    bare = load(world(arm(end_effector={"model": "ball", "replaces": "gripper_base"})))
    assert "arm.arm_controller/gripper_commands" not in bare.endpoints


def test_a_goal_moves_the_joints_that_it_names_and_a_topic_aborts_it(load):
    sim = load("arm6")
    goal = sim.write("follow_joint_trajectory", goal_of((1.0, (0.5,)), names=JOINTS[:1]))
    assert finish(sim, goal).status == "succeeded"
    assert positions(sim) == approx((0.5, *HOME[1:]), abs=0.005)
    goal = sim.write("follow_joint_trajectory", goal_of((2.0, (1.5, -1.0)), names=JOINTS[:2]))
    sim.run(0.5)
    sim.write("gripper_commands", JointValues((0.02,)))
    sim.run(0.5)
    assert goal.status == "running"
    move(sim, JOINTS[1:2], (1.0, (-1.5,)))
    sim.run(2)
    assert (goal.status, goal.result.error_code) == ("aborted", -1)
    assert positions(sim)[:2] == approx((1.0, -1.5), abs=0.01)


def test_a_goal_that_is_not_reached_aborts(turntable):
    sim = turntable()
    goal = sim.write("follow_joint_trajectory", goal_of((1.0, (2.1,)), names=("turn",)))
    assert (finish(sim, goal).status, goal.result.error_code) == ("aborted", -5)


def test_a_gripper_goal_ends_on_a_grasp_and_keeps_it(load):
    stand = prop("box", "stand", (0.45, 0), motion="static", scale=0.52)
    sim = load(world(arm(), stand, prop("box", "cube", (0.45, 0, 0.208), scale=0.1, mass=0.1)))
    goal = finish(sim, sim.write("gripper_cmd", GripperCommand(0.0425)))
    assert (goal.status, goal.result.stalled, goal.result.reached_goal) == (
        "succeeded",
        True,
        False,
    )
    assert goal.result.position == approx(0.0425 - 0.04 / 2, abs=0.001)
    lift = goal_of((1.0, (HOME[1] - 0.4,), (0.0,)), names=JOINTS[1:2])
    finish(sim, sim.write("follow_joint_trajectory", lift))
    assert sim.state("cube").pose.position[2] > 0.33
    goal = sim.write("gripper_cmd", GripperCommand(0.0))
    sim.write("gripper_commands", JointValues((0.01,)))
    assert finish(sim, goal).status == "aborted"
