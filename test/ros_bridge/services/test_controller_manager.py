"""ros2_control over DDS: the calls of a spawner, and the controllers' topics and actions."""

import contextlib
import os
import tempfile

import pytest
import rclpy
from action_msgs.msg import GoalStatus
from builtin_interfaces.msg import Duration
from control_msgs.action import FollowJointTrajectory, GripperCommand, ParallelGripperCommand
from control_msgs.msg import (
    DynamicJointState,
    JointTolerance,
    JointTrajectoryControllerState,
    MecanumDriveControllerState,
    SteeringControllerStatus,
)
from controller_manager_msgs import srv
from geometry_msgs.msg import TwistStamped
from nav_msgs.msg import Odometry
from pytest import approx
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter, parameter_value_to_python
from rclpy.parameter_client import AsyncParameterClient
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectoryPoint

from support import cars, controlled
from support.controlled import ARM, ARM_JOINTS, BROADCASTER, GAP, GRIPPER, PARALLEL, WHEELS
from support.ros import BRIDGE, Remote, snake

HAND = {"joint": "finger_joint", "goal_tolerance": 0.002, "stall_timeout": 0.2}
CAR = {
    "type": "ackermann_steering_controller/AckermannSteeringController",
    "traction_joints_names": cars.FIXED[::-1],
    "steering_joints_names": cars.STEERING[::-1],
    "wheelbase": cars.WHEELBASE,
    "traction_wheels_radius": cars.RADIUS,
    "traction_track_width": cars.TRACK,
    "base_frame_id": "base",
}
ROBOTS = {
    "arm": (
        controlled.arm(),
        {"arm": ARM, "states": {"type": BROADCASTER}, "hand": HAND | {"type": GRIPPER}}
        | {"parallel": HAND | {"type": PARALLEL, "allow_stalling": True}},
    ),
    "cart": (controlled.cart(), {"wheels": WHEELS, "odd": {"type": "vendor/OddController"}}),
    "started": (controlled.cart(), {"wheels": WHEELS}),
    "mecanum": (controlled.four_wheels(), {"wheels": {"type": controlled.MECANUM}}),
    "car": (
        cars.car(cars.interfaces(cars.STEERING, cars.FIXED), controlled.managed()),
        {"wheels": CAR},
    ),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("robots")


@pytest.fixture(scope="module")
def ros(folder):
    """One paused node has all the robots, each in the namespace of its name."""
    entries = []
    for row, (name, (urdf, controllers)) in enumerate(ROBOTS.items()):
        (folder / name).mkdir()
        (folder / name / "robot.urdf").write_text(urdf)
        (folder / name / "controllers.yaml").write_text(controlled.parameters(**controllers))
        keys = f"model: {name}/robot.urdf, pose: {{position: {{y: {-2 * row}}}}}"
        keys += ", start_controllers: false" * (name == "cart")
        entries.append(f"{{spawn_robot: {{{keys}}}, name: {name}}}")
    (folder / "bench.xml").write_text(controlled.BENCH)
    world = folder / "world.yaml"
    world.write_text(f"sim: {{world: ./bench.xml}}\ncomponents: [{', '.join(entries)}]")
    with contextlib.closing(Remote([*BRIDGE, "--world", world, "--paused"], folder)) as remote:
        yield remote


class Manager:
    def __init__(self, ros, robot):
        self.ros, self.name = ros, f"/{robot}/controller_manager"

    def call(self, kind, **fields):
        return self.ros.call(kind, at=f"{self.name}/{snake(kind.__name__)}", **fields)

    def states(self):
        return {each.name: each.state for each in self.call(srv.ListControllers).controller}

    def set(self, name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return self.call(SetParameters, parameters=parameters).results[0]

    def switch(self, activate=(), deactivate=(), strictness=2):
        names = {"activate_controllers": list(activate), "deactivate_controllers": list(deactivate)}
        return self.call(srv.SwitchController, strictness=strictness, **names)

    def spawn(self, name, **parameters):
        """The calls of `spawner`, in its order. Gives the one that failed, if any did."""
        if name not in self.states():
            for key, value in parameters.items():
                self.set(f"{name}.{key}", value)
            if not self.call(srv.LoadController, name=name).ok:
                return "load"
            assert self.states()[name] == "unconfigured"
        if not self.call(srv.ConfigureController, name=name).ok:
            return "configure"
        assert self.states()[name] == "inactive"
        return None if self.switch([name]).ok else "switch"


def speed(ros, robot, command_topic, odom_topic):
    """The odometry's speed under a command of 1 m/s."""
    odom, command = ros.listen(odom_topic, Odometry), TwistStamped()
    publisher, command.twist.linear.x = ros.publisher(command_topic, TwistStamped), 1.0

    def moving():
        publisher.publish(command)
        return ros.truth(robot).twist.linear.x > 0.05

    ros.step_until(moving, 10)
    ros.step_until(lambda: odom, 10)
    publisher.publish(command)
    ros.step(200)
    return ros.at(odom, ros.now()).twist.twist.linear.x


def test_a_spawner_loads_a_controller_with_its_own_file_and_remappings(ros, folder):
    manager = Manager(ros, "cart")
    assert manager.states() == {}
    (folder / "slow.yaml").write_text("/**/wheels: {ros__parameters: {linear.x.max_velocity: 0.3}}")
    with tempfile.NamedTemporaryFile("w", prefix="launch_params_", buffering=1) as from_launch:
        from_launch.write("/**: {ros__parameters: {use_sim_time: true}}\n")
        paths = [str(folder / "slow.yaml"), from_launch.name]
        remapped = ["-r", "/wheels/cmd_vel:=/cmd_vel", "-r", "~/odom:=odom"]
        assert manager.spawn("wheels", node_options_args=remapped, params_file=paths) is None
    [listed] = manager.call(srv.ListControllers).controller
    assert (listed.state, listed.type) == ("active", WHEELS["type"])
    assert listed.claimed_interfaces == ["left_joint/velocity", "right_joint/velocity"]
    assert speed(ros, "cart", "/cart/cmd_vel", "/cart/odom") == approx(0.3, abs=0.005)
    interfaces = manager.call(srv.ListHardwareInterfaces)
    assert [each.is_claimed for each in interfaces.command_interfaces] == [True, True]
    [hardware] = manager.call(srv.ListHardwareComponents).component
    assert (hardware.name, hardware.state.label, len(hardware.state_interfaces)) == (
        "motors",
        "active",
        4,
    )

    assert manager.spawn("wheels") == "configure", "as the real one refuses"
    assert not manager.call(srv.UnloadController, name="wheels").ok
    assert manager.switch(deactivate=["wheels"]).ok
    assert manager.call(srv.UnloadController, name="wheels").ok
    assert manager.states() == {}
    ros.until(lambda: not ros.node.count_publishers("/cart/odom"))


def test_the_parameter_client_of_a_spawner_finds_all_its_services(ros):
    client = AsyncParameterClient(ros.node, "/mecanum/controller_manager")
    ros.until(client.services_are_ready)

    def answer(future):
        ros.until(future.done)
        return future.result()

    assert answer(client.set_parameters([Parameter("new.type", value="a/B")])).results[0].successful
    values = answer(client.get_parameters(["new.type", "update_rate", "other"])).values
    assert list(map(parameter_value_to_python, values)) == ["a/B", 100, None]
    assert answer(client.list_parameters(["wheels"])).result.names == ["wheels.type"]
    assert list(answer(client.get_parameter_types(["update_rate"])).types) == [values[1].type]
    assert answer(client.describe_parameters(["update_rate"])).descriptors[0].type == values[1].type
    both = [Parameter("new.type", value="c/D"), Parameter("update_rate", value=5)]
    assert not answer(client.set_parameters_atomically(both)).result.successful
    assert answer(client.get_parameters(["new.type"])).values[0].string_value == "a/B"


def test_what_cannot_be_loaded_fails_with_its_cause(ros, tmp_path):
    manager = Manager(ros, "cart")
    assert manager.spawn("odd") == "load"
    ros.logs("no controller of the type vendor/OddController")
    assert manager.spawn("unheard_of") == "load"
    assert manager.spawn("incomplete", type=WHEELS["type"]) == "configure"
    ros.logs("`wheel_radius` is needed")
    assert "unconfigured" in manager.switch(["incomplete"]).message
    assert manager.call(srv.UnloadController, name="incomplete").ok
    (secret := tmp_path / "secret.yaml").write_text("hunter2: {ros__parameters: 1}\nswordfish: 1")
    link = f"{tempfile.gettempdir()}/launch_params_{ros.domain}_{os.getpid()}"
    os.symlink(secret, link)
    try:
        for path in (str(secret), link):
            answer = manager.set("outside.params_file", [path])
            assert not answer.successful
            assert "outside the folders" in answer.reason
            assert manager.spawn("outside", type=BROADCASTER) == "load"
    finally:
        os.unlink(link)
    assert "swordfish" not in ros.output


def test_a_controller_that_started_by_itself_takes_a_spawners_parameters(ros):
    manager = Manager(ros, "started")
    assert manager.states() == {"wheels": "active"}
    spawner = rclpy.create_node("spawner_wheels", context=ros.node.context)
    ros.until(lambda: manager.states() == {})
    assert manager.spawn("wheels", node_options_args=["-p", "linear.x.max_velocity:=0.2"]) is None
    spawner.destroy_node()
    ros.until(lambda: Manager(ros, "car").states())
    assert speed(ros, "started", "/started/wheels/cmd_vel", "/started/wheels/odom") == approx(
        0.2, abs=0.005
    )


def test_the_other_bases_report_their_wheels(ros):
    car = ros.listen("/car/wheels/controller_state", SteeringControllerStatus)
    mecanum = ros.listen("/mecanum/wheels/controller_state", MecanumDriveControllerState)
    for robot in ("mecanum", "car"):
        topics = f"/{robot}/wheels/reference", f"/{robot}/wheels/odometry"
        assert speed(ros, robot, *topics) == approx(1, abs=0.02)
        if robot == "mecanum":
            assert ros.at(mecanum, ros.now()).back_right_wheel_velocity == approx(10, abs=0.2)
    assert ros.at(car, ros.now()).traction_wheels_velocity == approx([10, 10], abs=0.2)


def goal(seconds, *positions, **fields):
    made = FollowJointTrajectory.Goal(**fields)
    made.trajectory.joint_names = list(ARM_JOINTS)
    time = Duration(sec=int(seconds), nanosec=round(seconds % 1 * 1e9))
    point = JointTrajectoryPoint(positions=positions, velocities=[0, 0], time_from_start=time)
    made.trajectory.points = [point]
    return made


def outcome(ros, handle):
    future = handle.get_result_async()
    ros.step_until(future.done)
    return future.result().status, future.result().result


def test_a_trajectory_succeeds_leaves_its_tolerance_is_replaced_or_is_cancelled(ros):
    client = ros.action(FollowJointTrajectory, "/arm/arm/follow_joint_trajectory")
    joints, feedback = ros.listen("/arm/joint_states", JointState), []
    dynamic = ros.listen("/arm/dynamic_joint_states", DynamicJointState)
    states = ros.listen("/arm/arm/controller_state", JointTrajectoryControllerState)
    ros.step_until(lambda: joints and states and dynamic)

    def send(*arguments, **fields):
        return ros.result(client.send_goal_async(goal(*arguments, **fields), feedback.append))

    def table():
        return ros.at(joints, ros.now()).position[0]

    status, result = outcome(ros, send(0.5, -0.3, 0.2))
    assert (status, result.error_code) == (GoalStatus.STATUS_SUCCEEDED, 0)
    assert ros.at(joints, ros.now()).position[:2] == approx([-0.3, 0.2], abs=0.002)
    assert ros.at(states, ros.now()).reference.positions == approx([-0.3, 0.2])
    assert ros.at(dynamic, ros.now()).interface_values[1].values == approx([0.2, 0], abs=0.002)
    assert any(-0.29 < each.feedback.actual.positions[0] < -0.01 for each in feedback)

    tolerance = [JointTolerance(name="table_joint", position=0.1)]
    status, result = outcome(ros, send(1.5, 1.2, 0, path_tolerance=tolerance))
    assert (status, result.error_code) == (
        GoalStatus.STATUS_ABORTED,
        result.PATH_TOLERANCE_VIOLATED,
    )
    assert 0.5 < table() < 0.8, "the post has stopped it"

    first, second = send(2, -1, 0), send(2, -1, 0.5)
    status, result = outcome(ros, first)
    assert (status, result.error_code) == (GoalStatus.STATUS_ABORTED, result.INVALID_GOAL)
    ros.step(300)
    assert ros.result(second.cancel_goal_async()).goals_canceling
    assert outcome(ros, second)[0] == GoalStatus.STATUS_CANCELED
    ros.step(200)
    stopped = table()
    ros.step(200)
    assert -0.9 < stopped == approx(table(), abs=0.002)

    assert not send(1, 0).accepted


def test_a_grasp_stalls_in_both_actions(ros):
    client = ros.action(GripperCommand, "/arm/hand/gripper_cmd")
    close = GripperCommand.Goal()
    close.command.position = 0.05
    status, result = outcome(ros, ros.result(client.send_goal_async(close)))
    assert (status, result.stalled, result.reached_goal) == (GoalStatus.STATUS_ABORTED, True, False)
    assert (result.position, result.effort) == approx((GAP, controlled.GRIP), rel=0.06)

    client = ros.action(ParallelGripperCommand, "/arm/parallel/gripper_cmd")
    close = ParallelGripperCommand.Goal(command=JointState(position=[0.05]))
    assert not ros.result(client.send_goal_async(close)).accepted, "it is inactive"
    assert Manager(ros, "arm").switch(["parallel"], ["hand"]).ok
    client = ros.action(ParallelGripperCommand, "/arm/parallel/gripper_cmd")
    status, result = outcome(ros, ros.result(client.send_goal_async(close)))
    assert (status, result.stalled) == (GoalStatus.STATUS_SUCCEEDED, True)
    assert result.state.position == approx([GAP], abs=0.002)
