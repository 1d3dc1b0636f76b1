"""The gripper actions, the forward command controllers and the broadcasters."""

import math

import pytest
from pytest import approx
from rosbags.highlevel import AnyReader

from roqsim.errors import InputError
from roqsim.messages import GripperCommand, JointValues, ParallelGripperCommand
from roqsim.recording import open_recording

from support import controlled as robots
from support.controlled import (
    ARM,
    BROADCASTER,
    FORWARD,
    GAP,
    GRIP,
    GRIPPER,
    PARALLEL,
    WHEELS,
    arm,
    cart,
    finish,
    joint_state,
    move,
)
from support.recordings import plain
from support.urdf import inertial, joint, link

ACTION, FINGER = "robot/gripper_cmd", {"joint": "finger_joint", "goal_tolerance": 0.002}


@pytest.mark.parametrize("allowed", [False, True])
@pytest.mark.parametrize(
    ("kind", "to"), [(GRIPPER, GripperCommand), (PARALLEL, ParallelGripperCommand)]
)
def test_a_gripper_reaches_a_free_goal_and_stalls_on_a_grasp(controlled, kind, to, allowed):
    sim = controlled(
        arm(), hand=FINGER | {"type": kind, "allow_stalling": allowed, "stall_timeout": 0.4}
    )
    goal = finish(sim, sim.send_goal(ACTION, to(0.02)))
    assert (goal.status, goal.result.reached_goal, goal.result.stalled) == (
        "succeeded",
        True,
        False,
    )
    start, goal = sim.time, finish(sim, sim.send_goal(ACTION, to(0.05)))
    assert goal.status == ("succeeded" if allowed else "aborted")
    assert (goal.result.reached_goal, goal.result.stalled) == (False, True)
    assert 0.4 < sim.time - start < 1.5
    reported = goal.result.position if kind == GRIPPER else goal.result.state.positions[0]
    assert reported == approx(GAP, abs=0.002)
    sim.run(1)
    assert joint_state(sim, "finger_joint")[2] == approx(GRIP, rel=0.05), "it keeps its grip"


def test_a_gripper_by_effort_presses_with_the_goals_effort(controlled):
    stated = {"type": "effort_controllers/GripperActionController", "allow_stalling": True}
    stated |= {"gains.finger_joint": {"p": 800.0, "d": 10.0}, "stall_timeout": 0.3}
    sim = controlled(arm(), 500, hand=FINGER | stated)
    goal = finish(sim, sim.send_goal(ACTION, GripperCommand(0.05, 6.0)))
    assert (goal.result.stalled, goal.result.effort) == (True, approx(6, rel=0.01))


def test_a_cancelled_gripper_holds(controlled):
    sim = controlled(arm(), hand=FINGER | {"type": GRIPPER})
    goal = sim.send_goal(ACTION, GripperCommand(0.025))
    sim.run(0.08)
    goal.cancel()
    then = joint_state(sim, "finger_joint")[0]
    sim.run(0.5)
    assert 0.003 < then == approx(joint_state(sim, "finger_joint")[0], abs=0.002)


def forward(interface, joints=robots.ARM_JOINTS):
    return {"type": FORWARD, "joints": list(joints), "interface_name": interface}


def test_one_joint_goes_by_position_velocity_and_effort_in_turn(controlled):
    sim = controlled(arm(), **{name: forward(name) for name in ("position", "velocity", "effort")})
    assert list(sim.controllers("robot").values()) == ["active", "inactive", "inactive"]
    sim.write("robot/commands", JointValues((-0.5, -0.3)))
    sim.run(1)
    assert joint_state(sim, "boom_joint")[0] == approx(-0.3, abs=0.002)

    sim.switch_controllers("robot", activate=["velocity"], deactivate=["position"])
    sim.write("robot/commands", JointValues((-5.0, 0.3)))
    sim.run(1)
    assert joint_state(sim, "table_joint")[1] == approx(-2, rel=0.02), "its own limit"
    assert joint_state(sim, "boom_joint")[:2] == approx((0, 0.3), abs=0.015)
    sim.write("robot/commands", JointValues((0, 0)))
    sim.run(0.5)

    sim.switch_controllers("robot", activate=["effort"], deactivate=["velocity"])
    sim.write("robot/commands", JointValues((0.1, -robots.BOOM_LOAD)))
    sim.run(0.5)
    assert joint_state(sim, "table_joint")[1] == approx(0.1 / robots.TABLE_INERTIA * 0.5, rel=0.02)
    assert joint_state(sim, "boom_joint")[1] == approx(0, abs=0.01)

    sim.switch_controllers("robot", deactivate=["effort"])
    held = joint_state(sim, "table_joint")[0]
    sim.run(1)
    assert joint_state(sim, "table_joint")[:2] == approx((held, 0), abs=0.005)


def test_a_speed_ends_at_the_joints_stop(controlled):
    sim = controlled(arm(), jog=forward("velocity", ["boom_joint"]))
    sim.write("robot/commands", JointValues((-2.0,)))
    sim.run(1.5)
    assert joint_state(sim, "boom_joint")[:2] == approx((-1.5, 0), abs=0.005)
    for values in ((1, 2), (math.nan,)):
        with pytest.raises(InputError, match="1 finite values"):
            sim.write("robot/commands", JointValues(values))


def test_wheels_take_their_speeds_from_a_group_controller(controlled):
    stated = {"type": "velocity_controllers/JointGroupVelocityController"}
    sim = controlled(cart(), group=stated | {"joints": ["right_joint", "left_joint"]})
    sim.write("robot/commands", JointValues((3.0, 1.0)))
    sim.run(2)
    twist = sim.state("robot").twist
    assert math.hypot(*twist.linear[:2]) == approx(2 * robots.RADIUS, rel=0.02)
    assert twist.angular[2] == approx(2 * robots.RADIUS / robots.TRACK, rel=0.02)


def test_of_several_interfaces_the_position_counts(controlled):
    stated = {"type": "forward_command_controller/MultiInterfaceForwardCommandController"}
    stated |= {"joint": "boom_joint", "interface_names": ["velocity", "position"]}
    sim = controlled(arm(), both=stated)
    sim.write("robot/commands", JointValues((1.0, -0.2)))
    sim.run(0.6)
    assert joint_state(sim, "boom_joint")[0] == approx(-0.2, abs=0.003)


@pytest.mark.parametrize(("held", "falls"), [("true", 0), ("false", 1)])
def test_joints_that_no_controller_claims_are_held_unless_the_plugin_says_no(
    controlled, held, falls
):
    sim = controlled(arm(f"<hold_joints>{held}</hold_joints>"), states={"type": BROADCASTER})
    sim.run(0.05)
    fall = robots.BOOM_LOAD / (0.01 + 0.2**2) * 0.05**2 / 2
    assert joint_state(sim, "boom_joint")[0] == approx(falls * fall, abs=0.003)


def test_the_joint_state_broadcaster_publishes_what_its_parameters_name(controlled):
    stated = {"type": BROADCASTER, "joints": ["boom_joint"], "interfaces": ["effort"]}
    sim = controlled(arm(), 50, states=stated | {"extra_joints": ["fan"]})
    received = []
    sim.subscribe("robot/joint_states", received.append)
    sim.run(1)
    assert len(received) == 51
    assert received[-1].names == ["boom_joint", "fan"]
    effort = approx(-robots.BOOM_LOAD, rel=0.01)
    assert sim.read("robot/dynamic_joint_states").values == {"boom_joint": {"effort": effort}}


IMU = {
    "type": "imu_sensor_broadcaster/IMUSensorBroadcaster",
    "sensor_name": "gyro",
    "frame_id": "up",
}


def test_the_imu_broadcaster_states_its_frame_and_turns_its_axes(controlled):
    stated = {"static_covariance_angular_velocity": [1, 0, 0, 0, 2, 0, 0, 0, 3]}
    sim = controlled(
        cart(), wheels=WHEELS, inertial=IMU | stated | {"rotation_offset.roll": math.pi}
    )
    sim.drive("robot", 0, 0.5)
    sim.run(0.45)
    message = sim.read("robot/broadcast")
    assert (message.frame, message.angular_velocity_variance) == ("up", (1, 2, 3))
    assert message.angular_velocity == approx((0, 0, -0.5), abs=0.02)
    assert message.linear_acceleration == approx((0, 0, -9.81), abs=0.1)


def test_a_recording_has_what_the_controllers_published_across_a_switch(controlled, tmp_path):
    def compare(urdf, endpoints, act, **controllers):
        sim, live = controlled(urdf, record=tmp_path / f"{len(urdf)}.npz", **controllers), {}
        for step in range(1, 21):
            act(sim, step)
            sim.run(0.04)
            present = [name for name in endpoints if name in sim.endpoints]
            live[round(sim.time, 6)] = {name: plain(sim.read(name)) for name in present}
        sim.close()
        with open_recording(tmp_path / f"{len(urdf)}.npz") as recording:
            seen = {}
            for sample in recording:  # A switch adds a second sample at its step.
                if (time := round(sample.sim_time, 6)) in live and time not in seen:
                    seen[time] = {name: plain(sample.read(name)) for name in live[time]}
        assert len(seen) == 20
        return seen, live

    def drive(sim, step):
        if step in (8, 12):
            sim.switch_controllers(
                "robot", **{"deactivate" if step == 8 else "activate": ["wheels"]}
            )
        if not 8 <= step < 12:
            sim.drive("robot", 0.3, 0.5)

    def reach(sim, step):
        if step == 1:
            sim.send_goal("robot/follow_joint_trajectory", move((0.6, (-0.3, 0.2), (0, 0))))
        if step == 10:
            sim.switch_controllers("robot", activate=["push"])

    outputs = "robot.wheels/odom", "robot.wheels/cmd_vel_out", "robot.inertial/broadcast"
    wheels = WHEELS | {"publish_limited_velocity": True, "linear.x.max_acceleration": 1.0}
    seen, live = compare(cart(), outputs, drive, wheels=wheels, inertial=IMU)
    assert seen == approx_tree(live)
    outputs = "robot.arm/controller_state", "robot.states/joint_states"
    more = {"push": forward("effort"), "states": {"type": BROADCASTER}}
    seen, live = compare(arm(), outputs, reach, arm=ARM, **more)
    assert seen == approx_tree(live)


def test_a_new_goal_takes_a_gripper_over(controlled):
    sim = controlled(arm(), hand=FINGER | {"type": GRIPPER})
    sim.send_goal(ACTION, GripperCommand(0.025, 0.0))
    sim.run(0.05)
    assert finish(sim, sim.send_goal(ACTION, GripperCommand(0.015, 0.0))).result.reached_goal
    assert joint_state(sim, "finger_joint")[0] == approx(0.015, abs=0.003)


def test_a_huge_effort_is_the_joints_limit(controlled):
    sim = controlled(arm(), push=forward("effort") | {"joints": ["finger_joint"]})
    sim.write("robot/commands", JointValues((1e300,)))
    sim.run(0.2)
    assert joint_state(sim, "finger_joint")[2] == approx(GRIP)


def test_a_switch_gives_no_power_back_to_an_empty_battery(load, write):
    push = forward("effort") | {"joints": ["table_joint"]}
    world = robots.files(write, arm(), arm=ARM, push=push)
    battery = "robot, components: [{battery: {capacity: 1, initial_charge: 0}}]}"
    sim = load(write("empty.yaml", world.read_text().replace("robot}", battery)))
    sim.run(0.2)
    sim.switch_controllers("robot", activate=["push"])
    sim.write("robot/commands", JointValues((-1.0,)))
    sim.run(0.2)
    assert joint_state(sim, "table_joint")[2] == approx(0, abs=1e-9)


def test_a_finger_that_humbles_tags_couple_follows_the_other(controlled, caplog):
    limit = '<limit lower="-0.05" upper="0" effort="20" velocity="0.2"/>'
    other = link("thumb", more=inertial(0.1, 1e-4))
    other += joint("stand", "thumb", "prismatic", "0 -0.3 0.3", "1 0 0", limit)
    coupling = (
        '<joint name="thumb_joint"><command_interface name="position"/>'
        '<param name="mimic">finger_joint</param><param name="multiplier">-1</param></joint>'
    )
    urdf = arm().replace("</ros2_control>", f"{coupling}</ros2_control>{other}")
    sim = controlled(urdf, hand=FINGER | {"type": GRIPPER})
    finish(sim, sim.send_goal(ACTION, GripperCommand(0.02, 0.0)))
    assert joint_state(sim, "thumb_joint")[0] == approx(-0.02, abs=0.003)
    assert "not read" not in caplog.text


def test_a_bag_has_the_messages_of_control_msgs(controlled, run, tmp_path):
    sim = controlled(arm(), record=tmp_path / "run.npz", states={"type": BROADCASTER})
    sim.run(0.1)
    sim.close()
    bag = tmp_path / "bag"
    assert (
        run("export", "bag", "--state", tmp_path / "run.npz", "--out", bag, "--sensor", "*")[0] == 0
    )
    with AnyReader([bag]) as reader:
        topic, _, raw = next(reader.messages(reader.topics["/dynamic_joint_states"].connections))
        message = reader.deserialize(raw, topic.msgtype)
    assert set(message.joint_names) == {"table_joint", "boom_joint", "finger_joint"}
    assert message.interface_values[0].interface_names == ["position", "velocity"]


def approx_tree(value):
    if isinstance(value, dict):
        return {key: approx_tree(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(approx_tree, value))
    return approx(value, abs=1e-6) if isinstance(value, float) else value
