"""The controllers of mobile bases keep to their YAML."""

import math

import numpy as np
import pytest
from pytest import approx

from roqsim import Twist
from roqsim.errors import InputError
from roqsim.messages import Empty
from roqsim.messages.commands import SentTwist
from roqsim.recording import open_recording

from support import cars
from support.controlled import (
    CORNERS,
    MECANUM,
    RADIUS,
    TRACK,
    WHEELBASE,
    WHEELS,
    cart,
    four_wheels,
    managed,
)


def hold(sim, seconds, linear, angular=0.0, lateral=0.0):
    """Drive, and give the true velocity in the robot's own frame: ahead, to the left and turning."""
    for _ in range(round(seconds / 0.1)):
        sim.drive("robot", linear, angular, lateral=lateral)
        sim.run(0.1)
    return velocity(sim)


def velocity(sim):
    state = sim.state("robot")
    return *(state.twist.linear @ state.pose.matrix)[:2], state.twist.angular[2]


def topics(sim):
    ports = sim._simulation.scene.ports.values()
    return {
        port.endpoint.name: port.full_topic for port in ports if port.component == "robot.wheels"
    }


def test_a_base_keeps_its_top_speeds_and_stops_at_its_timeout(controlled):
    limits = {"linear.x.max_velocity": 0.4, "linear": {"x": {"min_velocity": -0.1}}}
    limits["angular.z.max_velocity"] = 0.5
    sim = controlled(cart(), 50, wheels=WHEELS | limits | {"cmd_vel_timeout": 0.25})
    assert hold(sim, 0.5, -1.2)[0] == approx(-0.1, abs=0.004)
    assert hold(sim, 0.5, 0, 3)[2] == approx(0.5, abs=0.01)
    assert hold(sim, 0.6, 1.2)[0] == approx(0.4, abs=0.005)
    sim.run(0.14)
    assert velocity(sim)[0] == approx(0.4, abs=0.005)
    sim.run(0.25)
    assert velocity(sim)[0] == approx(0, abs=0.01)


@pytest.mark.parametrize(
    ("limits", "rates"),
    [
        ({}, (0.5, 0.5, 0.5, 0.5)),
        ({"max_deceleration": -1.0}, (0.5, 1.0, 0.5, 0.5)),
        ({"min_acceleration": -1.0}, (0.5, 1.0, 1.0, 0.5)),
        (
            {"max_acceleration_reverse": -0.25, "max_deceleration_reverse": 0.4},
            (0.5, 0.25, 0.25, 0.4),
        ),
    ],
)
def test_each_way_of_changing_speed_has_its_own_limit(controlled, limits, rates):
    stated = {"linear": {"x": {"max_acceleration": 0.5, "max_jerk": math.nan} | limits}}
    sim = controlled(cart(), wheels=WHEELS | stated | {"publish_limited_velocity": True})
    speeds = [0.0]
    for target, seconds in ((0.3, 0.7), (0, 1.3), (-0.3, 1.3), (0, 0.2)):
        before = speeds[-1]
        hold(sim, 0.2, target)
        assert abs(velocity(sim)[0] - before) / 0.2 == approx(rates[len(speeds) - 1], rel=0.07)
        hold(sim, seconds, target)
        speeds.append(sim.read("robot/cmd_vel_out").twist.linear[0])
    assert speeds[1:4] == [0.3, 0, -0.3]


def test_limits_that_are_switched_off_do_not_hold(controlled, caplog):
    off = {
        "has_velocity_limits": False,
        "max_velocity": 0.1,
        "has_jerk_limits": False,
        "max_jerk": 0.0,
    }
    sim = controlled(cart(), wheels=WHEELS | {"linear.x": off})
    assert hold(sim, 0.6, 0.5)[0] == approx(0.5, abs=0.01)
    assert "not read" not in caplog.text


def test_a_command_ages_from_its_stamp(controlled):
    sim = controlled(cart(), wheels=WHEELS)
    sim.run(1)

    def send(stamp):
        command = SentTwist((0.2, 0, 0), (0, 0, 0))
        command.time, start = stamp, sim.state("robot").pose.position[0]
        sim.write("robot/cmd_vel", command)
        sim.run(1)
        return (sim.state("robot").pose.position[0] - start) / 0.2

    with pytest.raises(InputError, match=r"0\.6 s old"):
        send(0.4)
    assert send(0.7) == approx(0.2, abs=0.03)
    assert send(0) == approx(0.5, abs=0.03)
    assert send(1.8e9) == approx(0.5, abs=0.03)  # The wall clock's.


def test_wrong_dimensions_move_the_base_wrongly_but_not_its_odometry(controlled):
    wrong = dict.fromkeys(("left_wheel_radius_multiplier", "right_wheel_radius_multiplier"), 1.25)
    sim = controlled(cart(), wheels=WHEELS | wrong | {"wheel_separation_multiplier": 1.5})
    ahead, _, turn = hold(sim, 1, 0.25, 0.5)
    assert (ahead, turn) == approx((0.25 / 1.25, 0.5 * 1.5 / 1.25), rel=0.02)
    twist = sim.read("robot/odom").twist
    assert (twist.linear[0], twist.angular[2]) == approx((0.25, 0.5), rel=0.01)


def test_the_odometrys_velocity_is_a_mean_over_its_window(controlled):
    ramp = {"linear.x.max_acceleration": 0.5, "velocity_rolling_window_size": 20}
    sim = controlled(cart(), 50, wheels=WHEELS | ramp)
    speed = hold(sim, 1, 1.0)[0]
    assert sim.read("robot/odom").twist.linear[0] == approx(speed - 0.5 * 0.4 / 2, abs=0.01)


def test_open_loop_odometry_follows_the_commands_whatever_the_wheels_do(controlled):
    slow = cart().replace('effort="12"', 'effort="0.01"')
    sim = controlled(slow, wheels=WHEELS | {"open_loop": True})
    hold(sim, 1, 0.5, 1.0)
    x, y, _ = sim.read("robot/odom").pose.position
    assert (x, y) == approx((0.5 * math.sin(1), 0.5 * (1 - math.cos(1))), abs=1e-4)
    assert math.hypot(*sim.state("robot").pose.position[:2]) < 0.02


def test_topics_and_frames_are_those_of_the_real_controller(controlled):
    sim = controlled(cart(), wheels=WHEELS | {"pose_covariance_diagonal": [1, 2, 3, 4, 5, 6.5]})
    assert topics(sim) == {"cmd_vel": "/wheels/cmd_vel", "odom": "/wheels/odom", "tf": "/tf"}
    odom = sim.read("robot/odom")
    assert (odom.frame, odom.child_frame) == ("odom", "base_link")
    assert (odom.pose_variance, odom.twist_variance) == ((1, 2, 3, 4, 5, 6.5), (0,) * 6)
    rules = (
        "<remapping>wheels/odom:=wheel_odom</remapping><remapping>~/cmd_vel:=/cmd_vel</remapping>"
    )
    sim = controlled(cart(f"<ros>{rules}</ros>"), wheels=WHEELS | {"enable_odom_tf": False})
    assert topics(sim) == {"cmd_vel": "/cmd_vel", "odom": "/wheel_odom"}


MECANUM_WHEELS = {f"{name}_wheel_command_joint_name": f"{name}_joint" for name in CORNERS} | {
    "type": MECANUM,
    "reference_timeout": 0.5,
    "kinematics.wheels_radius": RADIUS,
    "kinematics.sum_of_robot_center_projection_on_X_Y_axis": (TRACK + WHEELBASE) / 2,
}


@pytest.mark.parametrize("stated", [MECANUM_WHEELS, {"type": MECANUM}])
def test_a_mecanum_base_moves_in_any_direction(controlled, stated):
    sim = controlled(four_wheels(), wheels=stated)
    assert hold(sim, 0.6, 0, lateral=0.3) == approx((0, 0.3, 0), abs=0.01)
    wheels = sim.read("robot/controller_state")
    assert wheels.front_left_wheel_velocity == approx(-0.3 / RADIUS, rel=0.02)
    assert wheels.back_left_wheel_velocity == approx(0.3 / RADIUS, rel=0.02)
    assert hold(sim, 0.8, 0.2, 0.5, -0.1) == approx((0.2, -0.1, 0.5), abs=0.01)
    assert sim.read("robot/odom").pose.position[:2] == approx(
        sim.state("robot").pose.position[:2], abs=0.02
    )
    assert topics(sim) == {
        "cmd_vel": "/wheels/reference",
        "odom": "/wheels/odometry",
        "tf": "/wheels/tf_odometry",
        "controller_state": "/wheels/controller_state",
    }


def test_a_mecanum_base_turns_about_its_stated_frame_and_limits_its_sideways_speed(controlled):
    more = {"kinematics.base_frame_offset.x": 0.2, "linear.y.max_velocity": 0.1}
    sim = controlled(four_wheels(), wheels=MECANUM_WHEELS | more)
    assert hold(sim, 0.6, 0, 1.0) == approx((0, -0.2, 1.0), abs=0.015)
    assert hold(sim, 0.6, 0, lateral=0.5) == approx((0, 0.1, 0), abs=0.01)


def test_a_reference_timeout_of_zero_is_one_cycle(controlled, caplog):
    sim = controlled(four_wheels(), wheels=MECANUM_WHEELS | {"reference_timeout": 0.0})
    sim.write("robot/cmd_vel", Twist((0.1, 0, 0), (0, 0, 0)))
    sim.run(0.5)
    assert sim.read("robot/odom").pose.position[0] == approx(0.1 / 100, abs=5e-4)
    assert "one cycle" in caplog.text


FORK, RIGHT_FIRST = ["fork_joint"], {"traction": cars.FIXED[::-1], "steering": cars.STEERING[::-1]}
STEERED = {
    "ackermann": (
        cars.car(cars.interfaces(cars.STEERING, cars.FIXED), managed()),
        {f"{role}_joints_names": names for role, names in RIGHT_FIRST.items()}
        | {"traction_wheels_radius": cars.RADIUS, "traction_track_width": cars.TRACK},
    ),
    "ackermann, older keys": (
        cars.car(cars.interfaces(cars.STEERING, cars.FIXED), managed()),
        {"rear_wheels_names": cars.FIXED[::-1], "front_wheels_names": cars.STEERING[::-1]}
        | {f"{end}_wheels_radius": cars.RADIUS for end in ("front", "rear")}
        | {f"{end}_wheel_track": cars.TRACK for end in ("front", "rear")},
    ),
    "tricycle": (
        cars.tricycle(cars.interfaces(FORK, cars.FIXED), managed(), lock=1.0),
        {"traction_joints_names": cars.FIXED[::-1], "steering_joints_names": FORK}
        | {"traction_wheels_radius": cars.RADIUS, "traction_track_width": cars.TRACK},
    ),
    "bicycle": (
        cars.tricycle(cars.interfaces(FORK, ["steered_joint"]), managed(), lock=1.0),
        {"traction_joints_names": ["steered_joint"], "steering_joints_names": FORK}
        | {"traction_wheel_radius": cars.RADIUS},
    ),
}


@pytest.mark.parametrize("name", STEERED)
def test_a_steered_base_drives_the_circle_of_its_command(controlled, name, caplog, tmp_path):
    kind, (urdf, stated) = name.partition(",")[0], STEERED[name]
    common = {"type": f"{kind}_steering_controller/{kind.title()}SteeringController"}
    common |= {"wheelbase": cars.WHEELBASE, "base_frame_id": "base", "reference_timeout": 2.0}
    sim = controlled(urdf, record=tmp_path / "run.npz", wheels=stated | common)
    assert cars.circle(sim, 0.5, 0.25) == approx((2.0, 0.5), rel=0.02)
    report = sim.read("robot/controller_state")
    sides = (cars.TRACK / 2, -cars.TRACK / 2) if kind == "ackermann" else (0,)
    angles = [math.atan(cars.WHEELBASE / (2.0 + side)) for side in sides]
    assert report.steer_positions == approx(angles, abs=0.005)
    assert report.steering_angle_command == approx(angles, abs=0.001)
    assert report.traction_wheels_velocity == approx(report.traction_command, rel=0.02)
    odom = sim.read("robot/odom")
    assert odom.pose.position[:2] == approx(sim.state("robot").pose.position[:2], abs=0.04)
    assert odom.twist_variance == (0, 7, 14, 21, 28, 35)
    assert not [record for record in caplog.records if record.levelname == "WARNING"]
    sim.close()
    with open_recording(tmp_path / "run.npz") as recording:
        assert recording[-1].read("robot/controller_state") == report


def test_a_tricycle_turns_on_the_spot_and_keeps_its_limits(controlled):
    stated = {
        "type": "tricycle_controller/TricycleController",
        "traction_joint_name": "steered_joint",
        "steering_joint_name": "fork_joint",
        "wheelbase": cars.WHEELBASE,
        "wheel_radius": cars.RADIUS,
        "base_frame_id": "base",
        "cmd_vel_timeout": 300,
        "traction": {"max_velocity": 4.0},
        "publish_ackermann_command": True,
    }
    sim = controlled(
        cars.tricycle(cars.interfaces(FORK, ["steered_joint"]), managed()), wheels=stated
    )
    assert "tf" not in topics(sim)
    assert hold(sim, 0.8, 1.0)[0] == approx(4 * cars.RADIUS, rel=0.02)
    sim.run(0.6)
    assert velocity(sim)[0] == approx(0, abs=0.01)
    assert hold(sim, 1.2, 0, 0.5) == approx((0, 0, 0.5), abs=0.02)
    assert sim.read("robot/cmd_ackermann") == approx(
        (math.pi / 2, 0.5 * cars.WHEELBASE / cars.RADIUS), rel=0.02
    )
    sim.call("robot/reset_odometry", Empty())
    assert np.ravel(sim.read("robot/odom").pose.position) == approx(0)
