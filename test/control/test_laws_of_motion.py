"""What mechanics demands of any wheeled robot, over generated ones and every bundled one.

Each is driven hard: a step to 1 m/s, a stop, a step into a turn, and a stop. Nothing is left out of
the signals. ROQSIM_LAW_SEEDS sets how many robots are generated.
"""

import math
import os
from typing import NamedTuple

import numpy as np
import pytest
from pytest import approx

import roqsim
from roqsim.geometry import cross, rotate

from support import cars
from support.motion import TICK, G, creep, drive
from support.robots import generate
from support.worlds import robot, turned, world

SEEDS = range(int(os.environ.get("ROQSIM_LAW_SEEDS", "18")))
# Each model's motor torque, N m, and its top speed, m/s.
BUNDLED = {
    "turtlebot4": (0.6, 0.46),
    "turtlebot3_waffle": (1, 0.26),
    "husky_a200": (30, 1),
    "omni_base": (5, 1),
    "ackermann_car": (0.8, 1),
}
STEERED = {
    "car": cars.car(cars.gz_ackermann(steering_limit=1, max_acceleration=4)),
    "front drive": cars.car(cars.interfaces(cars.STEERING, cars.STEERED), scrub=0.04),
    "tricycle": cars.tricycle(cars.interfaces(["fork_joint"], ["steered_joint"])),
}


class Subject(NamedTuple):
    model: str
    friction: float
    effort: float
    wheel_speed: float
    top_speed: float
    commands: list
    wheels: list | None = None


def commands(omnidirectional):
    return [(1.0, 0, 0), (0, 0, 0), (0.4, 0.5, 0.3 * omnidirectional), (0, 0, 0)]


@pytest.fixture(scope="module", params=[*BUNDLED, *STEERED, *SEEDS])
def subject(request, tmp_path_factory):
    if request.param in BUNDLED:
        effort, speed = BUNDLED[request.param]
        program = commands(request.param == "omni_base")
        return Subject(request.param, 1.0, effort, math.inf, speed, program)
    path = tmp_path_factory.mktemp("robot") / "robot.urdf"
    if request.param in STEERED:
        path.write_text(STEERED[request.param])
        return Subject(str(path), 1.0, cars.EFFORT, 30, 1.0, commands(False))
    made = generate(request.param)
    path.write_text(made.urdf)
    speed, program = min(made.velocity * made.radius, 1.0), commands(made.kind == "mecanum")
    return Subject(
        str(path), made.friction, made.effort, made.velocity, speed, program, made.wheels
    )


@pytest.fixture(scope="module")
def start(subject, tmp_path_factory):
    def start(**settings):
        path = tmp_path_factory.mktemp("world") / "world.yaml"
        path.write_text(world(robot(subject.model), world="empty_floor", **settings))
        sim = roqsim.load(path)
        sim.run(0.3)
        return sim

    return start


class Run(NamedTuple):
    traces: list
    end: roqsim.Pose
    creep: float
    imu: list


@pytest.fixture(scope="module")
def result(subject, start):
    with start() as sim:
        traces, imu = [], []
        fixed = (sim.read(name).transforms for name in sim.endpoints if name.endswith("tf_static"))
        (mount,) = (t for each in fixed for t in each if t.child == sim.read("imu").frame)
        stop = sim.subscribe("imu", imu.append)
        states = [sim.state("robot")]
        for command in subject.commands:
            traces.append(
                drive(sim, 1, *command, each_tick=lambda: states.append(sim.state("robot")))
            )
        stop()
        sim.run(1)
        samples = [
            (mount.pose, *pair) for pair in zip(imu[-len(states) + 1 :], states[1:], strict=True)
        ]
        return Run(traces, states[-1].pose, creep(sim, 5), samples)


def test_it_accelerates_no_harder_than_friction_allows(subject, result):
    velocity = np.concatenate([trace.centre for trace in result.traces])
    acceleration = np.diff(velocity, axis=0) / TICK
    assert np.hypot(*acceleration.T[:2]).max() <= 1.01 * subject.friction * G
    assert np.abs(acceleration[:, 2]).max() < 0.05 * G, "it does not hop"


def test_its_motors_keep_to_their_limits(subject, result):
    for trace in result.traces:
        for wheel in subject.wheels or trace.joint_efforts:
            assert np.abs(trace.joint_efforts[wheel]).max() <= 1.02 * subject.effort
            assert np.abs(trace.joint_speeds[wheel]).max() <= 1.02 * subject.wheel_speed


def test_it_reaches_its_speed_and_does_not_overshoot_or_recoil(subject, result):
    ahead, stop, turn, last_stop = (trace.own for trace in result.traces)
    assert ahead[-1, 0] == approx(subject.top_speed, rel=0.02)
    assert ahead[:, 0].max() < 1.05 * subject.top_speed
    assert stop[:, 0].min() > -0.05 * subject.top_speed
    assert 0.25 < turn[:, 2].max() < 1.05 * 0.5
    assert last_stop[:, 2].min() > -0.05 * 0.5
    assert max(trace.tilt.max() for trace in result.traces) < 0.005


def test_it_stays_put_after_a_drive(result):
    assert result.creep < 0.001


def test_its_imu_adds_up_to_its_true_velocity_and_heading(result):
    velocity, heading = np.zeros(3), 0.0
    for mount, reading, state in result.imu:
        felt = rotate((state.pose @ mount).orientation, reading.linear_acceleration)
        velocity += (np.array(felt) - (0, 0, G)) * TICK
        heading += reading.angular_velocity[2] * TICK
        lever = rotate(state.pose.orientation, mount.position)
        true = np.add(state.twist.linear, cross(state.twist.angular, lever))
        assert velocity == approx(true, abs=0.005)
        assert turned(heading - state.pose.yaw) == approx(0, abs=0.001)


def test_it_ends_in_the_same_place_at_half_the_timestep(subject, start, result):
    with start(timestep=0.001) as sim:
        for command in subject.commands:
            drive(sim, 1, *command)
        end = sim.state("robot").pose
    assert math.dist(end.position, result.end.position) < 0.01
    assert turned(end.yaw - result.end.yaw) == approx(0, abs=0.01)
