"""Intrinsics and distortion, against OpenCV's projection, on OpenGL and on the ray caster.

The camera is at the origin and its optical frame is the world's, so a ball's position is the
point to project.
"""

import math

import mujoco
import numpy as np
import PIL.Image
import pytest
from pytest import approx

from support.worlds import prop, world

pytestmark = pytest.mark.usefixtures("backend")

OPTICAL = {"quat": [0.5, 0.5, -0.5, 0.5]}
SIZE = {"width": 160, "height": 120}
INTRINSICS = {"fx": 120, "fy": 135, "cx": 70.0, "cy": 65.0}
BARREL, PINCUSHION = [-0.25, 0.08, 0.01, -0.02, 0.01], [0.3, 0.1, -0.015, 0.01, 0]
POINTS = [(0.9, -0.7, 2), (-0.8, 0.55, 2)]
BALL = """
<mujoco>
  <asset><material name="matte" rgba="1 0 0 1" specular="0" emission="1"/></asset>
  <worldbody><body name="ball"><geom size="0.07" material="matte"/></body></worldbody>
</mujoco>
"""
# A tilted backdrop, whose points have z - y / 2 = 4.
BACKDROP = '<geom type="plane" size="50 50 1" pos="0 0 4" zaxis="0 0.5 -1" rgba="0 1 1 1"/>'


def project(point, fx, fy, cx, cy, distortion=()):
    """cv::projectPoints, from the documentation of calib3d."""
    k1, k2, p1, p2, k3, k4, k5, k6 = (*distortion, *[0] * 8)[:8]
    x, y = point[0] / point[2], point[1] / point[2]
    r2 = x * x + y * y
    radial = (1 + k1 * r2 + k2 * r2**2 + k3 * r2**3) / (1 + k4 * r2 + k5 * r2**2 + k6 * r2**3)
    u = x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x)
    v = y * radial + p1 * (r2 + 2 * y * y) + 2 * p2 * x * y
    return fx * u + cx, fy * v + cy


def centroid(mask):
    rows, columns = np.nonzero(mask)
    return columns.mean(), rows.mean()


def red(pixels):
    return (pixels[..., 0] > 40) & (pixels[..., 1:].max(axis=-1) < 0.6 * pixels[..., 0])


@pytest.fixture
def bench(write):
    """The path of a world. With `mjcf`, the camera looks through one with those attributes."""

    def bench(ball=POINTS[0], mjcf=None, **keys):
        camera = f'<camera name="eye" xyaxes="1 0 0 0 -1 0" {mjcf or ""}/>'
        scene = write("scene.xml", f"<mujoco><worldbody>{BACKDROP}{camera}</worldbody></mujoco>")
        outputs = {"depth": True, "points": True, "segmentation": True}
        keys = (OPTICAL if mjcf is None else {"camera": "eye"}) | SIZE | outputs | keys
        marker = prop(write("ball.xml", BALL), "ball", ball, motion="static")
        return write("bench.yaml", world({"camera": keys}, marker, world=str(scene)))

    return bench


def intrinsics(info):
    return {"fx": info.fx, "fy": info.fy, "cx": info.cx, "cy": info.cy}


@pytest.mark.parametrize("point", POINTS)
@pytest.mark.parametrize("distortion", [[0] * 5, BARREL, PINCUSHION], ids=["none", "in", "out"])
def test_a_ball_is_where_opencv_projects_it_in_every_output(bench, load, point, distortion):
    sim = load(bench(point, distortion=distortion, **INTRINSICS))
    info = sim.read("camera_info")
    assert (intrinsics(info), info.d, info.distortion_model) == (
        INTRINSICS,
        distortion,
        "plumb_bob",
    )
    expected = approx(project(point, **INTRINSICS, distortion=distortion), abs=0.35)
    assert centroid(red(sim.read("image").pixels)) == expected
    assert centroid(sim.read("depth").pixels < 2.5) == expected
    assert centroid(sim.read("segmentation").pixels == 2) == expected


@pytest.mark.parametrize("distortion", [[0] * 5, BARREL, PINCUSHION], ids=["none", "in", "out"])
def test_the_cloud_lies_on_the_scene_and_projects_onto_its_own_pixels(bench, load, distortion):
    cloud = load(bench(distortion=distortion, **INTRINSICS)).read("points")
    u, v = project(np.moveaxis(cloud.points, -1, 0), **INTRINSICS, distortion=distortion)
    assert np.abs(np.stack((v, u)) - np.indices(u.shape)).max() < 0.001
    on_ball = red(cloud.colors)
    assert np.linalg.norm(cloud.points[on_ball] - POINTS[0], axis=1) == approx(0.07, abs=0.008)
    errors = np.abs(cloud.points[~on_ball] @ (0, -0.5, 1) - 4)
    assert np.quantile(errors, 0.99) < 0.0005
    assert errors.max() < 0.015, "no point floats between the ball and the backdrop"


def test_pixels_beyond_the_fold_of_a_strong_barrel_have_no_ray(bench, load):
    """r (1 - 0.3 r²) peaks at r² = 1 / 0.9, where it is 0.703."""
    focal = 32 / math.tan(0.75)
    sim = load(bench(width=64, height=48, fx=focal, distortion=[-0.3, 0, 0, 0, 0]))
    rows, columns = np.indices((48, 64))
    beyond = np.hypot(columns - 31.5, rows - 23.5) / focal > 2 / 3 / math.sqrt(0.9)
    assert np.array_equal(np.isnan(sim.read("depth").pixels), beyond)
    assert np.array_equal(sim.read("image").pixels.any(axis=-1), ~beyond)
    assert np.array_equal(sim.read("segmentation").pixels > 0, ~beyond)
    assert np.array_equal(np.isnan(sim.read("points").points).all(axis=-1), beyond)
    assert sim.read("compressed_depth").data


def test_a_lens_with_no_ray_at_all_gives_a_black_picture(bench, load):
    sim = load(bench(cx=5000, distortion=[-0.3, 0, 0, 0, 0]))
    assert not sim.read("image").pixels.any()
    assert np.isnan(sim.read("depth").pixels).all()


def test_a_distorted_lens_may_see_beyond_60_degrees(bench, load):
    keys = {"fx": 45, "fy": 45, "cx": 79.5, "cy": 59.5, "distortion": [-0.08, 0.004, 0, 0, 0]}
    sim = load(bench((1.8, 0, 1), **keys))
    found = centroid(sim.read("segmentation").pixels == 2)
    assert found == approx(project((1.8, 0, 1), **keys), abs=0.5)


@pytest.mark.parametrize("key", ["fx", "fy"])
def test_one_focal_length_serves_for_both_and_wins_over_fovy(bench, load, key):
    info = load(bench(fovy=20, **{key: 100})).read("camera_info")
    assert intrinsics(info) == {"fx": 100, "fy": 100, "cx": 79.5, "cy": 59.5}


def test_a_fisheye_follows_its_intrinsics(bench, load):
    """45 degrees to the right of the axis."""
    sim = load(bench((1, 0, 1), lens="fisheye", fx=60, fy=50, cx=70, cy=65))
    assert centroid(red(sim.read("image").pixels)) == approx((70 + 15 * math.pi, 65), abs=0.3)


# MuJoCo's manual: principalpixel = ((W - 1) / 2 - cx, (H - 1) / 2 - cy).
MJCF = 'resolution="160 120" sensorsize=".004 .003" focalpixel="120 135" principalpixel="9.5 -5.5"'


@pytest.mark.parametrize("distortion", [[], BARREL, [0.2, 0, 0, 0, 0, 0.5, 0.1, 0]])
def test_an_mjcf_cameras_calibration_is_followed(bench, load, run, distortion):
    stated = f' distortion="{" ".join(map(str, distortion))}"' * bool(distortion)
    path = bench(mjcf=MJCF + stated)
    sim, expected = load(path), project(POINTS[0], **INTRINSICS, distortion=distortion)
    info = sim.read("camera_info")
    assert (intrinsics(info), info.d) == (approx(INTRINSICS), approx(distortion or [0] * 5))
    assert info.distortion_model == ("rational_polynomial" if distortion[5:] else "plumb_bob")
    assert centroid(red(sim.read("image").pixels)) == approx(expected, abs=0.35)
    out = path.with_name("eye.png")
    assert run("render", path, "--camera", "eye", "--quality", "fast", "--out", out)[0] == 0
    assert centroid(red(np.asarray(PIL.Image.open(out)))) == approx(expected, abs=0.5)


def test_the_principal_point_is_on_the_side_where_mujoco_puts_it(bench, load):
    path = bench(mjcf=MJCF)
    model = mujoco.MjModel.from_xml_path(str(path.with_name("scene.xml")))
    data, scene, camera = mujoco.MjData(model), mujoco.MjvScene(model, 9), mujoco.MjvCamera()
    camera.type, camera.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, 0
    mujoco.mj_forward(model, data)
    mujoco.mjv_updateScene(model, data, mujoco.MjvOption(), None, camera, 0, scene)
    eye, info = scene.camera[0], load(path).read("camera_info")
    left, top = (eye.frustum_center - eye.frustum_width, eye.frustum_top) / np.array(
        eye.frustum_near
    )
    assert (info.cx + 0.5, info.cy + 0.5) == approx((-left * 120, top * 135), abs=0.001)


def test_an_mjcf_fisheye_is_rendered_with_its_distortion(bench, run):
    """cv::fisheye puts an angle θ at θ (1 + k1 θ²)."""
    path = bench((1, 0, 1), mjcf=MJCF + ' projection="fisheye" distortion="-0.2"')
    out, angle = path.with_name("eye.png"), math.pi / 4
    assert run("render", path, "--camera", "eye", "--quality", "fast", "--out", out)[0] == 0
    expected = 70 + 120 * angle * (1 - 0.2 * angle**2), 65
    assert centroid(red(np.asarray(PIL.Image.open(out)))) == approx(expected, abs=0.5)


def test_keys_win_over_an_mjcf_camera_and_another_size_keeps_its_view(bench, load):
    mjcf = MJCF + ' distortion="0.1"'
    info = load(bench(mjcf=mjcf, fovy=90, cx=10, distortion=[0] * 5)).read("camera_info")
    assert (intrinsics(info), info.d) == (approx({"fx": 60, "fy": 60, "cx": 10, "cy": 65}), [0] * 5)
    info = load(bench(mjcf=mjcf, width=320, height=240)).read("camera_info")
    assert intrinsics(info) == approx({"fx": 240, "fy": 270, "cx": 140.5, "cy": 130.5})


@pytest.mark.parametrize("distortion", [[0] * 5, BARREL], ids=["none", "in"])
def test_a_render_through_the_camera_keeps_its_lens_at_another_size(bench, run, distortion):
    path = bench(distortion=distortion, **INTRINSICS)
    out = path.with_name("twice.png")
    assert run("render", path, "--camera", "camera", "--size", "320x240", "--out", out)[0] == 0
    expected = 2 * np.array(project(POINTS[0], **INTRINSICS, distortion=distortion)) + 0.5
    assert centroid(red(np.asarray(PIL.Image.open(out)))) == approx(expected, abs=0.5)


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"fx": 0}, "fx"),
        ({"distortion": [0.1, 0.2]}, "distortion"),
        ({"distortion": BARREL, "lens": "fisheye"}, "cannot go with `lens: fisheye`"),
        ({"source": "manual", "segmentation": False, "cx": 3}, "told only its field of view"),
        ({"mjcf": 'sensorsize="1 1"'}, "needs a `focal` above 0"),
        ({"encoding": "yuv422"}, "bayer_rggb8"),
        ({"color_stddev": 7}, "color_stddev"),
    ],
)
def test_a_lens_that_cannot_be_is_refused(bench, problems, keys, complaint):
    assert complaint in " ".join(problems(bench(**keys)))
