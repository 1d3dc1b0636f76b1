"""Stills show things where their camera puts them, on every back end."""

import math
import os
import subprocess
from contextlib import closing
from fractions import Fraction

import mujoco
import numpy as np
import pytest
import trimesh
from PIL import Image
from pytest import approx

from roqsim.optics.imaging import Channel, Exposure
from roqsim.physics.snapshot import Snapshot
from roqsim.physics.state import State
from roqsim.render.views import Orbit, Size
from roqsim.render.worker import RenderWorker

from support.pictures import (
    ABOVE,
    BLUE,
    CENTRE,
    FOCAL,
    GREEN,
    HEIGHT,
    RED,
    ROOF,
    WIDTH,
    at,
    mask,
    pictures,
    spot,
    write_world,
)
from support.recordings import ROQSIM

pytestmark = pytest.mark.gl


@pytest.mark.parametrize("quality", ["fast", "good", "best"])
def test_things_show_where_a_pinhole_puts_them(render, tmp_path, quality):
    (picture,) = render(write_world(tmp_path), ABOVE, "--quality", quality)["pictures"]
    assert picture.shape == (HEIGHT, WIDTH, 3)
    assert (spot(picture, RED), spot(picture, GREEN)) == (CENTRE, at(0, 1, 10))
    assert mask(picture, GREEN).sum() == approx(math.pi * (FOCAL * 0.2 / 10) ** 2, rel=0.35)


def test_an_orthographic_camera_draws_near_and_far_at_one_scale(run, tmp_path):
    """Its `fovy` is the picture's height in metres, here 40 pixels to one. It sees nothing behind it."""
    extra = (
        '<camera name="plan" pos="0 0 2" projection="orthographic" fovy="3" resolution="160 120"/>'
        '<geom size=".2" pos="-1 0 -4" rgba="1 0 0 1"/>'
        '<geom name="floor" type="plane" size="0 0 1" pos="0 0 -5" rgba="0 0 1 1"/>'
    )
    target = write_world(tmp_path, extra + ROOF)
    assert "is a plane" in run("render", target, "--focus", "floor")[2]
    assert run("render", target, "--camera", "plan")[0] == 0
    (picture,) = pictures("render.png")
    assert spot(picture, GREEN) == approx((80, 60 - 40), abs=0.5)
    assert mask(picture, BLUE).mean() > 0.9
    assert spot(picture[:, :60], RED) == approx((80 - 40, 60), abs=0.5)


def test_a_sensor_is_looked_through_at_its_own_size(run, load):
    assert (
        run(
            "render",
            "roqsim_mobile:turtlebot4_demo",
            "--camera",
            "oakd_camera",
            "--quality",
            "fast",
        )[0]
        == 0
    )
    live = load("roqsim_mobile:turtlebot4_demo").read("robot/image").pixels
    assert np.median(np.abs(pictures("render.png")[0] - live)) < 8


def test_a_depth_camera_sees_an_infinite_floor_beyond_a_small_scene():
    """From 1 m up and level, a row that is n pixels below the horizon shows it at focal / n."""
    floor = '<mujoco><statistic extent="1"/><worldbody><geom type="plane" size="0 0 1"/>'
    state = State(mujoco.MjModel.from_xml_string(f"{floor}</worldbody></mujoco>"), Fraction(1, 500))
    view, pictures = Orbit((1, 0, 1), 1, 0, 0).view(Size(WIDTH, HEIGHT), 45), []
    with closing(RenderWorker()) as worker:
        snapshot = Snapshot.take(state, 0, 0, {})
        worker.request("camera", Exposure(snapshot, view, Channel.DEPTH, pictures.append))
        worker.wait()
    assert pictures[0].depth[HEIGHT // 2 + 1, WIDTH // 2] == approx(FOCAL / 1.5, rel=0.01)


@pytest.mark.parametrize(("backend", "code"), [("disable", 0), ("glfw", 3)])
def test_without_gl_it_ray_casts_unless_a_back_end_was_demanded(tmp_path, backend, code):
    command = [*ROQSIM, "render", write_world(tmp_path), "--size", "160x120", *ABOVE.split()]
    headless = {name: value for name, value in os.environ.items() if "DISPLAY" not in name}
    headless.pop("PYOPENGL_PLATFORM", None)
    ended = subprocess.run(command, env=headless | {"MUJOCO_GL": backend}, capture_output=True)
    assert (ended.returncode, b"Traceback" in ended.stderr) == (code, False)
    assert code or spot(pictures("render.png")[0], GREEN) == at(0, 1, 10)


def test_lit_surfaces_have_no_speckles_of_shadow(run, tmp_path):
    out = tmp_path / "table.png"
    assert run("render", "industrial_table", "--size", "480x270", "--out", out)[0] == 0
    grey = np.asarray(Image.open(out).convert("L")).astype(int)[60:]  # Less the far tiles.
    sides = grey[:-2, 1:-1], grey[2:, 1:-1], grey[1:-1, :-2], grey[1:-1, 2:]
    middle = grey[1:-1, 1:-1]
    assert ((middle < np.min(sides, axis=0) - 4) & (middle > 120)).sum() < 5


def test_a_mesh_without_a_colour_stands_out_from_the_floor(run, tmp_path):
    trimesh.creation.box((0.3, 0.2, 0.4)).export(tmp_path / "part.stl")
    out = tmp_path / "part.png"
    code, _, err = run("render", tmp_path / "part.stl", "--size", "64x48", "--out", out)
    assert (code, err) == (0, "")
    pixels = np.asarray(Image.open(out)).astype(int)
    assert np.ptp(pixels[24, 32]) > 80
    assert np.ptp(pixels[44, 2]) < 25
