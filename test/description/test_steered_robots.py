"""The drives that robot files give to cars and tricycles."""

import math

import numpy as np
import pytest
from pytest import approx

from roqsim.description.drive import Drive
from roqsim.description.gazebo import drives
from roqsim.errors.refusals import ModelError

from support import cars, sdf
from support.cars import (
    FIXED,
    LOCK,
    RADIUS,
    STEERED,
    STEERING,
    TRACK,
    WHEELBASE,
    circle,
    gz_ackermann,
    interfaces,
)
from support.motion import drive, own_velocity
from support.robots import generate
from support.urdf import box, gazebo, inertial, joint, link, parse, plugin, robot, tags
from support.worlds import robot as spawned
from support.worlds import world

TRUE = {"wheel_base": WHEELBASE, "wheel_radius": RADIUS}
TRUE |= {"wheel_separation": TRACK, "kingpin_width": TRACK}
CLASSIC_CAR = tags(
    front_left_joint=STEERED[0],
    front_right_joint=STEERED[1],
    rear_left_joint=FIXED[0],
    rear_right_joint=FIXED[1],
    left_steering_joint=STEERING[0],
    right_steering_joint=STEERING[1],
)


@pytest.fixture
def start(load, write):
    def start(text, name="robot.urdf"):
        return load(world(spawned(str(write(name, text))), world="empty_floor"))

    return start


def components(sim):
    return {part.address.partition(".")[2] for part in sim._simulation.scene.parts}


@pytest.mark.parametrize("traction", [FIXED, FIXED + STEERED], ids=["two", "four"])
def test_gzs_plugin_takes_a_yaw_rate_and_has_its_own_smallest_circle(start, traction, caplog):
    text = cars.car(gz_ackermann(traction, steering_limit=0.4, max_acceleration=2, **TRUE))
    sim = start(text)
    assert circle(sim, 0.5, 0.2) == approx((2.5, 0.5), rel=0.01)
    assert circle(sim, 0.5, -1) == approx((-WHEELBASE / math.sin(0.4), 0.5), rel=0.01)
    assert not caplog.text


def test_dimensions_that_differ_from_the_cars_are_reported():
    wrong = TRUE | {"wheel_base": 1.0, "kingpin_width": 0.3}
    steering, wheelbase = (note for _, note in parse(cars.car(gz_ackermann(**wrong))).notes[-2:])
    assert "a steering track of 0.3 m, but the wheels have 0.4 m" in steering
    assert "a wheelbase of 1 m, but the wheels have 0.6 m" in wheelbase


def test_gzs_plugin_gives_no_drive_if_it_only_steers(start, caplog):
    sim = start(cars.car(gz_ackermann([], steering_only="true")))
    assert "ackermann_drive" not in components(sim)
    assert "gz-sim-ackermann-steering-system" in caplog.text
    assert "steered wheels but no drive" in caplog.text


def test_classics_car_takes_a_steering_angle_that_is_mirrored_in_reverse(start):
    keys = CLASSIC_CAR + tags(max_steer=0.4, max_speed=0.6, publish_odom="true")
    sim = start(cars.car(gazebo(plugin("libgazebo_ros_ackermann_drive.so", keys))))
    assert circle(sim, 0.5, 0.3) == approx((WHEELBASE / math.tan(0.3), 0.5), rel=0.01)
    assert circle(sim, -1, 1) == approx((-WHEELBASE / math.tan(0.4), -0.6), rel=0.01)
    assert sim.read("odom").pose.position == approx(sim.state("robot").pose.position)


@pytest.mark.parametrize(
    "keys",
    [
        tags(steering_joint="fork_joint", actuated_wheel_joint="steered_joint")
        + tags(actuated_wheel_diameter=0.2, max_wheel_torque=10, max_wheel_acceleration=10),
        tags(steeringJoint="fork_joint", actuatedWheelJoint="steered_joint")
        + tags(actuatedWheelDiameter=0.2, wheelTorque=10, wheelAcceleration=10),
    ],
    ids=["ROS 2", "ROS 1"],
)
def test_classics_tricycle_takes_its_wheels_speed_and_angle(start, keys, caplog):
    sim = start(cars.tricycle(gazebo(plugin("libgazebo_ros_tricycle_drive.so", keys))))
    assert drive(sim, 0.3, 0.5).own[-1, 0] == approx(10 * 0.3 * RADIUS, rel=0.03)
    expected = WHEELBASE / math.tan(0.8), -0.4 * math.cos(0.8)
    assert circle(sim, -0.4, 0.8, settle=1.2) == approx(expected, rel=0.01)
    assert not caplog.text


GUESSED = {
    "car": (cars.car(interfaces(STEERING, FIXED)), "ackermann_drive"),
    "all driven": (cars.car(interfaces(STEERING, FIXED + STEERED)), "ackermann_drive"),
    "mimic": (cars.car(interfaces(STEERING[:1], FIXED), linked=True), "ackermann_drive"),
    "reversed mimic": (
        cars.car(interfaces(STEERING[:1], FIXED), linked=True, flipped=True),
        "ackermann_drive",
    ),
    "mimic and plugin": (cars.car(gz_ackermann(), linked=True), "ackermann_drive"),
    "rear-driven tricycle": (cars.tricycle(interfaces(["fork_joint"], FIXED)), "ackermann_drive"),
    "tricycle": (cars.tricycle(interfaces(["fork_joint"], ["steered_joint"])), "tricycle_drive"),
}


@pytest.mark.parametrize(("text", "expected"), GUESSED.values(), ids=GUESSED)
def test_steering_and_wheels_with_interfaces_make_a_drive(start, text, expected):
    sim = start(text)
    assert expected in components(sim)
    assert "arm_controller" not in components(sim)
    for way in (1, -1):
        assert circle(sim, 0.5, way * 0.2) == approx((way * 2.5, 0.5), rel=0.02)


def test_virtual_joints_can_lead_the_steering_and_the_wheels(start):
    """As in ros2_control's car-like demo. The driven wheels turn as one, so it turns wide."""
    text = cars.car(
        link("middle") + joint("base", "middle", "revolute", axis="0 0 1", more=cars.stops()),
        link("shaft") + joint("base", "shaft", "continuous"),
        interfaces(["middle_joint"], ["shaft_joint"]),
    )
    for names, leader in ((STEERING, "middle_joint"), (FIXED, "shaft_joint")):
        for name in names:
            head, _, tail = text.partition(f'<joint name="{name}"')
            tail = tail.replace("</joint>", f"{cars.mimic(leader)}</joint>", 1)
            text = f'{head}<joint name="{name}"{tail}'
    sim = start(text)
    assert "arm_controller" not in components(sim)
    assert drive(sim, 1, 0.5).own[-1] == approx((0.5, 0, 0), abs=0.005)
    drive(sim, 1, 0.5, 0.25)
    joints = sim.read("joint_states")
    steered = [joints.positions[joints.names.index(name)] for name in STEERING]
    assert steered == approx([math.atan(WHEELBASE / 2)] * 2, abs=0.005)
    assert 0.1 < own_velocity(sim)[2] < 0.25


def test_an_arm_on_a_car_leaves_the_steering_alone(start):
    mast = link("mast", box(), inertial(0.5, 0.001))
    mast += joint("base", "mast", "revolute", "0.2 0 0.2", "0 0 1", cars.stops())
    sim = start(cars.car(mast, interfaces([*STEERING, "mast_joint"], FIXED)))
    assert {"arm_controller", "ackermann_drive"} <= components(sim)
    assert circle(sim, 0.5, 0.2) == approx((2.5, 0.5), rel=0.01)


def sdf_car(steering, more, *, universal=False):
    hull = sdf.solid(sdf.shape("box", size="0.8 0.2 0.06"))
    parts = [sdf.link("base", sdf.pose(0, 0, RADIUS), sdf.inertial(20, 1, sdf.pose(0.25)), hull)]
    stops = f"<limit>{tags(lower=-LOCK, upper=LOCK)}</limit>"
    for side, y in (("left", TRACK / 2), ("right", -TRACK / 2)):
        for name, x in ((f"{side}_fixed", 0), (f"{side}_steered", WHEELBASE)):
            ball = sdf.solid(sdf.shape("sphere", radius=RADIUS))
            parts.append(sdf.link(name, sdf.pose(x, y, RADIUS), sdf.inertial(0.5, 0.002), ball))
        parts.append(
            sdf.joint(f"{side}_fixed_joint", "revolute", "base", f"{side}_fixed", axis="0 1 0")
        )
        knuckle, wheel = f"{side}_knuckle", f"{side}_steered"
        if universal:
            rolls = tags(axis2=tags(xyz="0 1 0"))
            ends = "universal", "base", wheel, rolls
        else:
            parts.append(sdf.link(knuckle, sdf.pose(WHEELBASE, y, RADIUS), sdf.inertial(0.2, 2e-4)))
            parts.append(sdf.joint(f"{wheel}_joint", "revolute", knuckle, wheel, axis="0 1 0"))
            ends = "revolute", "base", knuckle
        parts.append(sdf.joint(f"{knuckle}_joint", *ends, axis="0 0 1", more=stops))
    return sdf.sdf(sdf.model("car", *parts, more, steering))


def test_an_sdf_car_can_steer_and_roll_on_one_universal_joint(start):
    keys = CLASSIC_CAR.replace("_steered_", "_knuckle_")
    text = sdf_car(plugin("libgazebo_ros_ackermann_drive.so", keys), "", universal=True)
    sim = start(text, "car.sdf")
    assert circle(sim, 0.5, 0.3) == approx((WHEELBASE / math.tan(0.3), 0.5), rel=0.01)


def test_a_tie_rod_steers_the_other_wheel(start):
    """The steering arms point at the middle of the rear axle, which is nearly Ackermann's geometry."""
    x, y = 0.85 * WHEELBASE, 0.85 * TRACK / 2
    rod = (
        sdf.link("rod", sdf.pose(x, y, RADIUS), sdf.inertial(0.1, 1e-3, sdf.pose(0, -y))),
        sdf.joint("rod_left", "revolute", "left_knuckle", "rod", axis="0 0 1"),
        sdf.joint(
            "rod_right", "revolute", "right_knuckle", "rod", sdf.pose(0, -2 * y), axis="0 0 1"
        ),
    )
    steering = gz_ackermann(steering_limit=1).partition(">")[2].removesuffix("</gazebo>")
    sim = start(sdf_car(steering, "".join(rod)), "car.sdf")
    assert "arm_controller" not in components(sim)
    for way in (1, -1):
        assert circle(sim, 0.5, way * 0.25) == approx((way * 2, 0.5), rel=0.01)
    assert circle(sim, 0.3, 2)[0] == approx(WHEELBASE / math.tan(LOCK) + TRACK / 2, rel=0.04)


@pytest.mark.parametrize(
    ("kind", "text", "command"),
    [
        ("ackermann", cars.car(), (0.4, 0, 0.2)),
        ("tricycle", cars.tricycle(lock=LOCK), (0.4, 0, 0.2)),
        ("differential", generate(0).urdf, (0.3, 0, 0)),
        ("mecanum", generate(5).urdf, (0.1, 0.2, 0)),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_a_drive_that_names_no_joints_finds_them(start, monkeypatch, kind, text, command):
    monkeypatch.setattr(drives, "read_drive", lambda *_: Drive(kind))
    sim = start(text + "<!-- Not the cached robot -->")
    forward, left, turn = command
    assert drive(sim, 1.2, forward, turn, left).own[-1] == approx(command, abs=0.01)


def test_wheels_that_grip_along_diagonals_make_a_mecanum_drive(start):
    parts, wheels = [cars.hull(0)], {"a": (1, 1), "b": (1, -1), "c": (-1, 1), "d": (-1, -1)}
    for name, (x, y) in wheels.items():
        direction = f'<fdir1 gz:expressed_in="base">1 {-x * y} 0</fdir1>'
        parts += (
            cars.wheel("base", name, 0.3 * x, 0.2 * y),
            gazebo(tags(mu1=1, mu2=0) + direction, name),
        )
    sim = start(robot(*parts, interfaces([], [f"{name}_joint" for name in wheels])))
    assert np.array(drive(sim, 0.6, lateral=0.3).own[-1]) == approx((0, 0.3, 0), abs=0.005)


@pytest.mark.parametrize(
    ("part", "words"),
    [
        (gz_ackermann(["left_fixed"]), "did you mean 'left_fixed_joint'"),
        (gz_ackermann().replace("left_knuckle", "left_steered"), "turns no wheel that can roll"),
        (gazebo(plugin("libgazebo_ros_tricycle_drive.so")), "'front_wheel_joint' is not a wheel's"),
    ],
)
def test_a_plugin_with_the_wrong_joints_is_refused(part, words):
    with pytest.raises(ModelError, match=words):
        parse(cars.car(part))
