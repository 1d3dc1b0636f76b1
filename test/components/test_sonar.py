"""A sonar on a mast, in a room whose walls are at ±5 m."""

import csv
import math

import numpy as np
import pytest
from pytest import approx

import roqsim
from roqsim import Pose

from support.bags import decoded
from support.worlds import prop, robot, world

MAST = {"pos": [0, 0, 1]}


def facing(load, x, yaw=0.0, *others, **keys):
    sim = load(world(robot(at=(x, 0, None, yaw), sonar=MAST | keys), *others))
    sim.run(0.5)
    return sim


@pytest.mark.parametrize("yaw", [0, 0.1, -0.3, 0.6])
def test_it_reports_the_nearest_point_of_a_wall_within_its_cone(load, yaw):
    echo = facing(load, 3, yaw, field_of_view=0.4).read("range")
    assert echo.range == approx(2 / math.cos(max(0, abs(yaw) - 0.2)), abs=0.005)
    assert (echo.frame, echo.field_of_view, echo.radiation_type) == ("sonar_link", 0.4, 0)


def test_a_wide_cone_meets_the_floor(load):
    echo = facing(load, 0, pos=[0.3, 0, 0.1], field_of_view=1.0).read("range")
    height = 0.1 + facing(load, 0).state("robot").pose.position[2]
    assert echo.range == approx(height / math.sin(0.5), rel=0.01)


def test_it_sees_what_is_beside_its_axis_and_not_what_is_beside_its_cone(load, write):
    ball = write("b.xml", '<mujoco><worldbody><body><geom size=".1"/></body></worldbody></mujoco>')
    ball = prop(ball, "ball", motion="static", at=(0, 3, 1))
    sim = facing(load, 0, 0, ball, field_of_view=0.6, max_range=3)  # The floor is farther.
    height = 1 + sim.state("robot").pose.position[2]
    sim.set_state("ball", Pose.at(math.cos(0.3), math.sin(0.3), height))
    assert sim.read("range").range == approx(0.9, abs=0.005)
    sim.set_state("ball", Pose.at(math.cos(0.45), math.sin(0.45), height))
    assert sim.read("range").range == math.inf


def test_too_near_is_minus_infinity_and_noise_does_not_bias_it(load):
    assert facing(load, 4.5, range_min=0.6).read("range").range == -math.inf
    sim, echoes = facing(load, 3, range_stddev=0.05, rate_hz=500), []
    sim.subscribe("range", echoes.append)
    sim.run(4)
    ranges = [echo.range for echo in echoes]
    assert (np.mean(ranges), np.std(ranges)) == approx((2, 0.05), abs=0.004)
    assert echoes[0].variance == approx(0.0025)


def test_it_is_in_a_recording_its_columns_and_a_bag(write, run, tmp_path):
    target = write("w.yaml", world(robot(at=(3, 0), sonar=MAST | {"range_stddev": 0.01})))
    with roqsim.load(target, record=tmp_path / "run.npz") as sim:
        echoes = []
        sim.subscribe("range", echoes.append)
        sim.run(1)
    flags = "--state", tmp_path / "run.npz", "--sensor", "sonar", "--out"
    assert run("state", "--from", 0, *flags, tmp_path / "t.csv")[0] == 0
    rows = list(csv.DictReader((tmp_path / "t.csv").read_text().splitlines()[1:]))
    assert float(rows[-1]["robot.sonar/range.range"]) == echoes[-1].range
    assert run("export", "bag", *flags, tmp_path / "bag")[0] == 0
    bagged = [message for _, message in decoded(tmp_path / "bag")["/sonar"]]
    assert [m.range for m in bagged] == approx([echo.range for echo in echoes], abs=0.002)
    assert (bagged[0].header.frame_id, bagged[0].max_range) == ("sonar_link", 4)
