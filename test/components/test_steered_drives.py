"""Cars and tricycles go round the circles that their geometry gives."""

import math

import numpy as np
import pytest
from pytest import approx

from roqsim import Pose

from support import cars
from support.cars import FIXED, LOCK, RADIUS, STEERED, STEERING, TRACK, WHEELBASE, circle
from support.motion import TICK, drive, own_velocity
from support.paths import ROOT
from support.worlds import robot, turned, world

# The inner wheel meets its stop first. Its axle then points at the middle of the circle.
TIGHTEST = WHEELBASE / math.tan(LOCK) + TRACK / 2
ONE_WHEEL = WHEELBASE / math.tan(LOCK)
FORK, FORK_WHEEL = ["fork_joint"], ["steered_joint"]


def ackermann(urdf, steering=STEERING, traction=FIXED, **keys):
    return (
        urdf,
        "ackermann_drive",
        {"steering_joints": steering, "traction_joints": traction} | keys,
    )


def tricycle(urdf=None, **keys):
    joints = {"steering_joint": FORK[0], "traction_joint": FORK_WHEEL[0]}
    return urdf or cars.tricycle(), "tricycle_drive", joints | keys


@pytest.fixture
def text(write):
    def text(base):
        urdf, ref, keys = base
        entry = robot(str(write("robot.urdf", urdf)), **{ref: {"cmd_vel_timeout": 0} | keys})
        return world(entry, world="empty_floor")

    return text


@pytest.fixture
def start(load, text):
    return lambda base: load(text(base))


def drive_of(sim):
    parts = sim._simulation.scene.parts
    return next(part.component for part in parts if part.address.endswith("_drive"))


def positions(sim):
    joints = sim.read("joint_states")
    return dict(zip(joints.names, joints.positions, strict=True))


BASES = {
    "rear drive": (ackermann(cars.car()), TIGHTEST),
    "front drive": (ackermann(cars.car(scrub=0.05), traction=STEERED), TIGHTEST - 0.05),
    "all driven": (ackermann(cars.car(), traction=STEERED + FIXED), TIGHTEST),
    "rear steering": (ackermann(cars.car(ahead=-WHEELBASE)), TIGHTEST),
    "reversed axes": (ackermann(cars.car(flipped=True), STEERING[::-1], FIXED[::-1]), TIGHTEST),
    "own lock": (ackermann(cars.car(), max_steering_angle=0.3), WHEELBASE / math.tan(0.3)),
    "one driven wheel": (ackermann(cars.car(), traction=FIXED[:1]), TIGHTEST),
    "one steered wheel": (ackermann(cars.tricycle(lock=LOCK), FORK), ONE_WHEEL),
    "tricycle with stops": (tricycle(cars.tricycle(lock=LOCK)), ONE_WHEEL),
}


@pytest.mark.parametrize(("base", "tightest"), BASES.values(), ids=BASES)
def test_it_drives_the_commanded_circle_or_the_tightest_that_it_can(start, base, tightest):
    sim = start(base)
    assert circle(sim, 0.5, 0.2) == approx((2.5, 0.5), rel=0.01)
    assert circle(sim, -0.5, 0.2, settle=1.5) == approx((-2.5, -0.5), rel=0.01)
    for linear, angular in ((-0.3, -0.6), (0.3, -0.6), (0.3, 0.6)):
        radius, speed = circle(sim, linear, angular, settle=1.5)
        assert radius == approx(math.copysign(tightest, linear * angular), rel=0.01)
        assert base[1] == "tricycle_drive" or speed == approx(linear, rel=0.01)
    assert drive_of(sim).describe().limits.turning_radius == approx(tightest, rel=1e-3)
    true, odometry = sim.state("robot").pose, sim.read("odom")
    assert math.dist(odometry.pose.position[:2], true.position[:2]) < 0.02
    assert turned(odometry.pose.yaw - true.yaw) == approx(0, abs=0.01)
    reported = odometry.twist.linear[0], odometry.twist.angular[2]
    assert reported == approx(own_velocity(sim)[::2], rel=0.01)


def test_the_bundled_car_has_the_turning_circle_of_its_manifest(load):
    sim = load(world(robot("ackermann_car", ackermann_drive={"cmd_vel_timeout": 0})))
    assert circle(sim, 0.3, 5) == approx((0.32 / math.tan(0.6), 0.3), rel=0.01)


def test_every_axle_points_at_the_middle_of_the_circle(start):
    sim = start(ackermann(cars.car(flipped=True)))
    drive(sim, 1.5, 0.5, 0.25)
    expected = {
        FIXED[0]: 0.25 * (2 - TRACK / 2) / RADIUS,
        FIXED[1]: -0.25 * (2 + TRACK / 2) / RADIUS,
        STEERING[0]: math.atan(WHEELBASE / (2 - TRACK / 2)),
        STEERING[1]: -math.atan(WHEELBASE / (2 + TRACK / 2)),
    }
    assert drive_of(sim).joint_commands() == approx(expected, rel=1e-3)
    assert [positions(sim)[name] for name in STEERING] == approx(
        [expected[name] for name in STEERING], rel=1e-3
    )


def test_a_car_that_is_told_to_turn_on_the_spot_stays_where_it_is(start):
    sim = start(ackermann(cars.car()))
    assert np.abs(drive(sim, 0.5, 0, 1).own).max() < 1e-3


def test_a_car_keeps_its_arc_while_it_speeds_up_and_brakes(start):
    sim = start(ackermann(cars.car(), linear_limits={"max_acceleration": 0.5}))
    own = np.vstack((drive(sim, 2, 0.8, 0.4).own, drive(sim, 1.2, 0, 0).own))
    moving = own[own[:, 0] > 0.15]
    assert moving[:, 0] / moving[:, 2] == approx(2, rel=0.03)
    assert positions(sim)[STEERING[0]] == approx(0, abs=0.002)


def test_a_wrong_calibration_acts_on_the_motion_and_hides_from_the_odometry(start):
    wrong = {"wheelbase": 1.2 * WHEELBASE, "wheel_radius": 1.1 * RADIUS}
    sim = start(tricycle(**wrong))
    # It steers for a wheelbase that is too long, and spins its wheel for a radius that is too large.
    radius, speed = circle(sim, 0.5, 0.25)
    assert (radius, speed) == approx((2 / 1.2, 0.5 / 1.1), rel=0.01)
    twist = sim.read("odom").twist
    assert (twist.linear[0], twist.angular[2]) == approx((0.5, 0.25), rel=0.005)


def test_stated_tracks_set_the_wheels_angles_and_speeds(start):
    sim = start(ackermann(cars.car(), traction_track=0.5, steering_track=0.3))
    drive(sim, 1, 0.5, 0.25)
    commands = drive_of(sim).joint_commands()
    assert commands[STEERING[0]] == approx(math.atan(WHEELBASE / 1.85), rel=1e-3)
    assert commands[FIXED[0]] / commands[FIXED[1]] == approx(1.75 / 2.25, rel=2e-3)


@pytest.mark.parametrize(
    "shape", [{}, {"ahead": -WHEELBASE}, {"aside": 0.1}, {"trail": 0.04}], ids=str
)
def test_a_tricycle_turns_on_the_spot(start, shape):
    sim = start(tricycle(cars.tricycle(**shape), wheel_accel_limit=0.5))
    for angular in (0.5, -0.5):
        own = drive(sim, 2.2, 0, angular).own
        assert own[-1] == approx((0, 0, angular), abs=0.005)
    assert circle(sim, 0.3, 0.6, settle=2) == approx((0.5, 0.3), rel=0.01)
    assert drive_of(sim).describe().limits.turning_radius == 0
    true, odometry = sim.state("robot").pose, sim.read("odom").pose
    assert math.dist(odometry.position[:2], true.position[:2]) < 0.02
    assert turned(odometry.yaw - true.yaw) == approx(0, abs=0.01)


def test_a_tricycle_keeps_to_the_limits_of_its_wheel_and_its_steering(start):
    limits = {"max_steering_rate": 1, "max_steering_acceleration": 4, "min_steering_angle": -0.4}
    wheel = {"max_wheel_speed": 3, "wheel_limits": {"max_acceleration": 5, "max_deceleration": 2}}
    sim = start(tricycle(wheel_accel_limit=0, **limits, **wheel))
    traces = drive(sim, 1.2, 1, -5), drive(sim, 1.2, 0, 0)
    spin, steer = (np.concatenate([t.joint_speeds[j] for t in traces]) for j in FORK_WHEEL + FORK)
    assert (spin.max(), steer.min()) == approx((3, -1), rel=0.03)
    assert (spin[39] - spin[19], spin[-1] - spin[-101]) == approx((5 * 0.2, -2), rel=0.02)
    assert steer[19] - steer[9] == approx(-4 * 10 * TICK, rel=0.1)
    assert positions(sim)[FORK[0]] == approx(-0.4, abs=0.002)


def test_it_can_wait_for_its_steering(start):
    strayed = []
    for wait in (True, False):
        sim = start(tricycle(slow_until_steered=wait, max_steering_rate=1, wheel_accel_limit=0))
        strayed.append(np.abs(drive(sim, 0.3, 0, 0.5).own[:, 0]).max())
    assert strayed[1] == approx(0.5 * WHEELBASE, rel=0.05)
    assert strayed[0] < 0.4 * strayed[1]


def test_a_models_own_servos_steer_it(load, write):
    servos = "".join(
        f'<position name="{side}" joint="{side}_steering_joint" kp="20" kv="0.3"/>'
        for side in ("left", "right")
    )
    model = (ROOT / "roqsim/models/mobile/ackermann_car.xml").read_text()
    model = model.replace("</actuator>", f"{servos}</actuator>")
    path = write(
        "car.xml", model.replace('range="-0.8 0.8" ', 'range="-0.8 0.8" armature="0.005" ')
    )
    sim = load(world(robot(str(path), ackermann_drive={"cmd_vel_timeout": 0})))
    assert sim._simulation.state.model.nu == 4
    assert circle(sim, 0.4, 0.4) == approx((1, 0.4), rel=0.01)


def test_it_drives_on_after_a_spawn_and_starts_afresh_after_a_reset(start):
    sim = start(ackermann(cars.car()))
    first = circle(sim, 0.5, 0.25)
    sim.spawn("box", pose=Pose.at(-3, 0))
    assert circle(sim, 0.5, 0.25, settle=0.01) == approx(first, rel=1e-3)
    sim.reset()
    assert circle(sim, 0.5, 0.25) == approx(first, rel=1e-6)


@pytest.mark.parametrize(
    ("base", "words"),
    [
        (ackermann(cars.car(), ["left_knuckle"]), "did you mean 'left_knuckle_joint'"),
        (ackermann(cars.car(), FIXED[:1], FIXED[1:]), "turns no wheel that can roll"),
        (ackermann(cars.car(), STEERING[:1], STEERING[1:]), "has no shape"),
        (ackermann(cars.car(), STEERING[:1], STEERED), "swivels, but nothing steers it"),
        (ackermann(cars.car(), traction=FIXED[:1] * 2), "named twice"),
        (ackermann(cars.car(ahead=0, scrub=0.1)), "ahead of the other wheels or behind them"),
        (tricycle(traction_joint=FIXED[0]), "is an `ackermann_drive`"),
    ],
)
def test_joints_that_make_no_such_base_are_refused(problems, text, base, words):
    assert words in problems(text(base))[-1]
