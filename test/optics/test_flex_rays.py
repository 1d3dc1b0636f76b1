"""Rays against a cloth of radius 0.05 m, which spans ±1.2 m at x = 2 m."""

from fractions import Fraction

import mujoco
import numpy as np
import pytest
from pytest import approx

from roqsim.optics.flex_rays import shorten_to_flexes
from roqsim.physics.state import State

from support.worlds import world

CLOTH = """
<mujoco><worldbody>
  <geom type="plane" size="0 0 1" pos="0 0 -0.5"/>
  <flexcomp name="cloth" type="grid" dim="2" count="21 21 1" spacing="0.12 0.12 0.12" radius="0.05"
            pos="2 0 0" euler="0 90 0"><edge equality="true"/><contact selfcollide="none"/></flexcomp>
</worldbody></mujoco>
"""
AHEAD, BEHIND = (1.0, 0.0, 0.0), (-1.0, 0.0, 0.0)


def state_of(text):
    return State(mujoco.MjModel.from_xml_string(text), Fraction(1, 500))


def test_only_the_ranges_that_a_flex_cuts_short_change():
    directions = np.array([AHEAD] * 4 + [BEHIND] * 2)
    ranges = np.array([-1, np.inf, 3, 1, -1, np.inf])
    (hits,) = shorten_to_flexes(state_of(CLOTH), np.zeros(3), directions, ranges)
    assert ranges == approx([1.95, 1.95, 1.95, 1, -1, np.inf])
    assert hits.rays.tolist() == [0, 1, 2]
    assert hits.normals == approx(np.array([BEHIND] * 3))


def test_no_ray_slips_between_the_triangles():
    y, z = np.meshgrid(*[np.linspace(-1.8, 1.8, 181)] * 2)
    targets = np.column_stack((np.full(y.size, 1.95), y.ravel(), z.ravel()))
    lengths, ranges = np.linalg.norm(targets, axis=1), np.full(y.size, np.inf)
    shorten_to_flexes(state_of(CLOTH), np.zeros(3), targets / lengths[:, None], ranges)
    aside = np.abs(targets[:, 1:]).max(axis=1)
    assert np.abs(ranges - lengths)[aside < 1.199].max() < 1e-6
    assert np.isinf(ranges[aside > 1.201]).all()


def test_casting_follows_the_cloth_and_does_not_change_its_fall():
    small = CLOTH.replace("21 21 1", "3 3 1").replace('euler="0 90 0"', "")
    watched, alone, down = state_of(small), state_of(small), np.array([[0.0, 0.0, -1.0]])
    for _ in range(400):
        for state in (watched, alone):
            mujoco.mj_step(state.model, state.data)
            state.changed()
        ranges = np.array([-1.0])
        shorten_to_flexes(watched, np.array([2.0, 0.01, 1.0]), down, ranges)
    assert ranges[0] == approx(1.4, abs=0.005), "it lies on the floor, and is 0.1 m thick"
    assert np.array_equal(watched.data.qpos, alone.data.qpos)


def test_a_model_without_flexes_is_left_alone():
    ranges = np.array([-1.0])
    assert shorten_to_flexes(state_of("<mujoco/>"), np.zeros(3), np.array([AHEAD]), ranges) == []
    assert ranges[0] == -1


@pytest.mark.parametrize("kind", ["lidar", "lidar_3d"])
def test_a_lidar_hits_a_cloth(load, write, kind):
    keys = {"site": None, "rays": 4} | ({"scan": True, "channels": 3} if kind == "lidar_3d" else {})
    sim = load(world({kind: keys}, world=str(write("cloth.xml", CLOTH))))
    assert sim.read("scan").ranges == approx([1.95, np.inf, np.inf, np.inf])
