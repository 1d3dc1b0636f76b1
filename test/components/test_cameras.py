"""Each test runs on OpenGL and on the ray caster."""

import io
import json
import math
import struct

import numpy as np
import PIL.Image
import pytest
from pytest import approx

from roqsim import Pose

from support.worlds import prop, robot, world

MARKER = """
<mujoco><worldbody><body name="marker">
  <geom name="ball" size="0.1" rgba="1 0 0 1"/>
</body></worldbody></mujoco>
"""
TERRAIN = """
<mujoco>
  <asset><hfield name="ground" nrow="2" ncol="2" size="4 4 0.001 0.1" elevation="0 0 0 0"/></asset>
  <worldbody><geom name="terrain" type="hfield" hfield="ground"/></worldbody>
</mujoco>
"""


pytestmark = pytest.mark.usefixtures("backend")


@pytest.fixture
def studio(load, write):
    """A camera at 1 m height looks along x, at a red ball."""

    def studio(ball=(2, 0, 1), **keys):
        camera = {"pos": [0, 0, 1], "width": 160, "height": 90, "fovy": 50, "depth": True} | keys
        return load(
            world(
                {"camera": camera},
                prop(write("marker.xml", MARKER), "marker", ball, motion="static"),
            )
        )

    return studio


def red(pixels):
    return (pixels[..., 0] > 60) & (pixels[..., 1:].max(axis=-1) < 0.5 * pixels[..., 0])


def centroid(mask):
    rows, columns = np.nonzero(mask)
    return columns.mean(), rows.mean()


def test_the_intrinsics_project_a_marker_onto_its_pixels(studio):
    sim = studio(ball=(3, 1.2, 1.6))
    info = sim.read("camera_info")
    assert info.fy == approx(45 / math.tan(math.radians(25)))
    expected = info.cx + info.fx * -1.2 / 3, info.cy + info.fy * -0.6 / 3
    assert centroid(red(sim.read("image").pixels)) == approx(expected, abs=0.3)


def test_depth_is_along_the_axis_and_misses_follow_rep_117(studio):
    depth = studio(clip_near=1.95).read("depth").pixels
    assert depth[40, 20:70] == approx(5, abs=0.001), "the wall is flat"
    assert depth[0, 0] == np.inf, "the sky"
    assert depth[45, 80] == -np.inf, "the ball, at 1.9 m"
    # The floor, 1 m below, is met where the row's slope says.
    assert depth[89, 10] == approx(45 / math.tan(math.radians(25)) / 44.5, abs=0.001)
    assert studio(clip_far=4).read("depth").pixels[40, 20] == np.inf


def test_the_sky_has_no_depth_however_far_the_camera_sees(load):
    sim = load(world(robot(oakd_camera={"clip_far": 5000}), world="empty_floor"))
    assert (sim.read("depth").pixels[0] == np.inf).all()


def test_millimetres_agree_with_metres_and_are_zero_for_misses(studio):
    metres = studio().read("depth").pixels
    image = studio(depth_encoding="16UC1").read("depth")
    assert (image.encoding, image.pixels.dtype) == ("16UC1", np.uint16)
    assert image.pixels / 1000 == approx(np.where(np.isfinite(metres), metres, 0), abs=0.00051)


def test_the_cloud_lies_on_the_ball_and_has_its_colour(studio):
    cloud = studio(ball=(2, 0.5, 0.8), points=True).read("points")
    on_ball = cloud.points[red(cloud.colors)]
    assert len(on_ball) > 50
    assert np.linalg.norm(on_ball - (-0.5, 0.2, 2), axis=1) == approx(0.1, abs=0.006)
    assert np.isnan(cloud.points[0, 0]).all()


def test_compressed_images_decode_to_the_raw_ones(studio):
    sim = studio()
    color = np.asarray(PIL.Image.open(io.BytesIO(sim.read("compressed").data)))
    assert np.abs(color.astype(int) - sim.read("image").pixels).mean() < 2
    data, metres = sim.read("compressed_depth").data, sim.read("depth").pixels
    _, a, b = struct.unpack("<iff", data[:12])
    inverse = np.asarray(PIL.Image.open(io.BytesIO(data[12:]))).astype(float)
    assert np.array_equal(inverse == 0, np.isinf(metres))
    assert a / (inverse[inverse > 0] - b) == approx(metres[inverse > 0], abs=0.003)


def test_segmentation_numbers_entities_and_keeps_their_numbers(studio):
    sim = studio(segmentation=True)
    labels = {name: int(number) for number, name in json.loads(sim.read("labels")).items()}
    image = sim.read("segmentation").pixels
    assert np.array_equal(image == labels["marker"], red(sim.read("image").pixels))
    assert (image[0, 0], image[89, 0]) == (0, labels["scene"])
    sim.spawn("box", name="first", pose=Pose.at(3, 1))
    sim.delete("first")
    sim.spawn("box", name="second", pose=Pose.at(3, 1))
    assert json.loads(sim.read("labels")) == {"1": "scene", "2": "marker", "4": "second"}
    assert set(np.unique(sim.read("segmentation").pixels)) == {0, 1, 2, 4}


@pytest.mark.parametrize("bearing", [0.3, 0.78, 1.75])
def test_a_fisheye_puts_a_marker_at_its_angle_times_f(studio, bearing):
    ball = (1.5 * math.cos(bearing), 1.5 * math.sin(bearing), 1)
    sim = studio(ball=ball, lens="fisheye", fovy=220, width=240, height=240)
    info = sim.read("camera_info")
    assert (info.distortion_model, info.fx) == ("equidistant", approx(240 / math.radians(220)))
    assert centroid(red(sim.read("image").pixels)) == approx(
        (119.5 - info.fx * bearing, 119.5), abs=0.7
    )
    assert sim.read("depth").pixels[117, 125:150] == approx(5, abs=0.06), "the wall ahead"


def test_stepping_waits_for_every_image_and_each_shows_its_own_stamp(load):
    sim = load(world(robot(diff_drive={"test_cmd": [0.4, 0]})))
    images, places = [], []
    sim.subscribe("depth", images.append)
    sim.subscribe("scan", lambda _: places.append(sim.state("oakd_link").pose.position[0]))
    sim.run(1)
    assert [image.time for image in images] == approx(np.arange(11) / 10)
    assert [image.pixels[119, 160] for image in images] == approx(5 - np.array(places), abs=0.0005)


def test_edits_to_colour_size_and_mesh_reach_the_camera(studio):
    sim = studio()
    sim.edit_geom("ball", size=[0.3])
    assert sim.read("depth").pixels[45, 80] == approx(1.7, abs=0.01)
    sim.edit_geom("marker/ball", color=(0, 0, 1))
    assert sim.read("image").pixels[45, 80].argmax() == 2
    corners = [(-0.5, -1, -1), (-0.5, 1, -1), (-0.5, 0, 1), (0.5, 0, 0)]
    sim.edit_geom("ball", mesh=(corners, [(0, 2, 1), (0, 1, 3), (1, 2, 3), (2, 0, 3)]))
    assert sim.read("depth").pixels[45, 80] == approx(1.5, abs=0.001)
    sim.reset()
    assert sim.read("depth").pixels[45, 80] == approx(1.9, abs=0.005)
    assert red(sim.read("image").pixels)[45, 80]


def test_an_edit_to_a_height_field_reaches_the_camera(load, write):
    camera = {
        "pos": [0, 0, 3],
        "rpy": [0, math.pi / 2, 0],
        "width": 41,
        "height": 41,
        "depth": True,
    }
    sim = load(world({"camera": camera}, world=str(write("terrain.xml", TERRAIN))))
    assert sim.read("depth").pixels[20, 20] == approx(3, abs=0.002)
    for low, high in ((0.2, 1.0), (-0.5, 0.1)):
        sim.edit_geom("terrain", heights=np.tile(np.linspace(low, high, 5), (4, 1)))
        assert sim.read("depth").pixels[20, 20] == approx(3 - (low + high) / 2, abs=0.002)


@pytest.mark.parametrize(
    ("ref", "fovy", "nearest"),
    [("realsense_d435", 42.5, 0.28), ("realsense_d415", 42.5, 0.45), ("realsense_d455", 65, 0.52)],
)
def test_a_preset_has_its_products_view_and_range(load, ref, fovy, nearest):
    for gap, expected in ((nearest - 0.01, -np.inf), (nearest + 0.01, nearest + 0.01)):
        sim = load(world({ref: {"body": "world", "pos": [5 - gap, 0, 1], "depth": True}}))
        assert sim.read("depth").pixels[240, 320] == approx(expected, abs=0.001)
    assert sim.read("camera_info").fy == approx(240 / math.tan(math.radians(fovy / 2)))
