"""Placing the camera: `--view`, `--focus`, and the framing of a single model."""

import json
import math

import numpy as np
import pytest
import trimesh
from pytest import approx

import roqsim
from roqsim.render.views import Orbit

from support.pictures import (
    BLUE,
    CENTRE,
    FOCAL,
    GREEN,
    HEIGHT,
    PUCK,
    RED,
    at,
    mask,
    spot,
    write_world,
)

pytestmark = pytest.mark.gl


def test_view_changes_the_worlds_camera_one_key_at_a_time(render, tmp_path):
    view = {"lookat": [0, 0, 0], "distance": 4, "azimuth": 0, "elevation": 0}
    target = write_world(tmp_path, view=view)
    assert spot(render(target)["pictures"][0], GREEN) == at(-1, 0, 4)
    assert spot(render(target, "--view azimuth=180")["pictures"][0], GREEN) == at(1, 0, 4)
    assert spot(render(target, ["--view", "lookat=0 1 0"])["pictures"][0], GREEN) == CENTRE
    assert spot(render(target, "--camera top --out a.jpg")["pictures"][0], GREEN) == at(0, 1, 10)


def test_the_printed_camera_gives_the_same_picture(render):
    first = render("roqsim_assets:traffic_cone")
    words = [f"{key}={json.dumps(value)}" for key, value in first["camera"].items()]
    second = render("roqsim_assets:traffic_cone", ["--view", *words])
    assert np.array_equal(first["pictures"], second["pictures"])


@pytest.mark.parametrize("size", [0.01, 30])
def test_a_mesh_of_any_size_is_framed(render, size):
    ball = trimesh.creation.icosphere(2, size)
    ball.export("ball.stl")
    camera = render("ball.stl")["camera"]
    assert 0.3 < FOCAL * 2 * size / camera["distance"] / HEIGHT < 0.8
    assert math.hypot(*camera["lookat"][:2]) < size / 2


def test_focus_finds_a_way_past_a_wall(render, tmp_path):
    target = write_world(tmp_path, '<geom type="box" size="0.02 3 3" pos="0.45 0 0"/>')
    found = render(target, "--focus puck")
    assert mask(found["pictures"][0], RED).sum() > 300
    assert spot(render(target, "--focus puck --view azimuth=180")["pictures"][0], RED) is None


def test_focus_comes_closer_to_stay_inside_a_closet(render, tmp_path):
    """From 1.8 times the puck's size the camera would be over 1 m away, and so beyond the walls."""
    walls = "".join(
        f'<geom type="box" size="{" ".join(".01" if a == axis else ".8" for a in range(3))}" '
        f'pos="{" ".join(side if a == axis else "0" for a in range(3))}"/>'
        for axis in range(3)
        for side in ("-.75", ".75")
    )
    report = render(write_world(tmp_path, walls), "--focus puck")
    eye = Orbit(*(report["camera"][key] for key in Orbit._fields)).eye
    assert np.abs(eye).max() < 0.75
    assert spot(report["pictures"][0], RED)


def test_focus_takes_a_bare_geom_and_follows_a_body_that_is_named_like_one(render, write, tmp_path):
    falling = '<body name="b" pos="3 0 0"><freejoint/><geom name="b" size=".1"/></body>'
    target = write_world(tmp_path, falling)
    write("puck.xml", PUCK.replace('<geom size="0.08"', '<geom name="nose" size="0.08"'))
    with roqsim.load(target, record="run.npz") as sim:
        sim.run(0.1)
    assert render("--state run.npz --check --focus b --out a.mp4")["camera"]["track"] == "b"
    assert spot(render(target, "--focus nose")["pictures"][0], BLUE) == approx((80, 60), abs=8)
