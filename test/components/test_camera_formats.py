"""A camera's encodings, noise and bias. It faces a wall of one colour that is 2 m away."""

import io

import numpy as np
import PIL.Image
import pytest
from pytest import approx

from support.worlds import world

WALL = """
<mujoco>
  <visual><headlight ambient="1 1 1" diffuse="0 0 0" specular="0 0 0"/></visual>
  <worldbody><geom type="box" size="0.1 9 9" pos="2.1 0 0" rgba="0.8 0.5 0.3 1"/></worldbody>
</mujoco>
"""
NOISY = {"color_stddev": 0.02, "depth_stddev": 0.01}


@pytest.fixture
def camera(load, write):
    def camera(seed=0, **keys):
        keys = {"width": 96, "height": 64, "fovy": 2, "depth": True, "points": True} | keys
        return load(world({"camera": keys}, world=str(write("wall.xml", WALL)), seed=seed))

    return camera


@pytest.mark.parametrize(
    "encoding",
    [
        *("rgb8", "bgr8", "rgba8", "bgra8", "mono8", "mono16", "rgb16"),
        *("bayer_rggb8", "bayer_bggr8", "bayer_gbrg8", "bayer_grbg8"),
    ],
)
def test_an_encoding_is_laid_out_as_sensor_msgs_defines_it(camera, encoding):
    r, g, b = camera().read("image").pixels[32, 48].tolist()
    assert r > g + 20 > b + 40
    grey = 0.299 * r + 0.587 * g + 0.114 * b
    corner = {
        "rgb8": [[(r, g, b)] * 2] * 2,
        "bgr8": [[(b, g, r)] * 2] * 2,
        "rgba8": [[(r, g, b, 255)] * 2] * 2,
        "bgra8": [[(b, g, r, 255)] * 2] * 2,
        "mono8": [[grey] * 2] * 2,
        "mono16": [[grey] * 2] * 2,
        "rgb16": [[(r, g, b)] * 2] * 2,
        "bayer_rggb8": [[r, g], [g, b]],
        "bayer_bggr8": [[b, g], [g, r]],
        "bayer_gbrg8": [[g, b], [r, g]],
        "bayer_grbg8": [[g, r], [b, g]],
    }[encoding]
    sim = camera(encoding=encoding)
    image, wide = sim.read("image"), encoding.endswith("16")
    assert (image.encoding, image.pixels.dtype) == (encoding, np.uint16 if wide else np.uint8)
    levels = image.pixels / np.iinfo(image.pixels.dtype).max * 255
    assert levels[32:34, 48:50] == approx(np.array(corner), abs=0.5)

    compressed, colored = sim.read("compressed"), levels.ndim == 3
    assert compressed.format == f"{encoding}; jpeg compressed {'bgr8' if colored else 'mono8'}"
    decoded = np.asarray(PIL.Image.open(io.BytesIO(compressed.data)))
    assert np.abs(decoded - (np.array((r, g, b)) if colored else levels)).max() < 8
    expected = [grey] * 3 if "mono" in encoding else (r, g, b)
    assert sim.read("points").colors[32, 48] == approx(expected, abs=0.5)


@pytest.mark.parametrize("encoding", ["rgb8", "mono8", "mono16", "rgb16", "bayer_rggb8"])
def test_colour_noise_and_bias_are_shares_of_full_scale(camera, encoding):
    clean = camera(encoding=encoding).read("image").pixels
    noisy = camera(encoding=encoding, color_stddev=0.02, color_bias=-0.1).read("image").pixels
    error = (noisy.astype(float) - clean) / np.iinfo(clean.dtype).max
    assert (error.mean(), error.std()) == (approx(-0.1, abs=0.003), approx(0.02, rel=0.05))


def test_colours_saturate_and_stay_opaque(camera):
    assert (camera(color_bias=1.0).read("image").pixels == 255).all()
    assert (camera(color_bias=-1.0, encoding="rgba8").read("image").pixels == (0, 0, 0, 255)).all()


def test_depth_bias_moves_the_depth_and_the_cloud_and_counts_for_the_range(camera):
    sim = camera(depth_bias=0.25)
    assert sim.read("depth").pixels == approx(2.25, abs=0.001)
    assert sim.read("points").points[..., 2] == approx(2.25, abs=0.001)
    assert (camera(depth_bias=0.25, clip_far=2.1).read("depth").pixels == np.inf).all()


def test_the_outputs_of_one_instant_share_their_noise(camera):
    sim = camera(encoding="mono8", jpeg_quality=100, **NOISY)
    image, cloud = sim.read("image").pixels, sim.read("points")
    assert np.array_equal(cloud.colors[..., 0], image)
    assert np.array_equal(cloud.points[..., 2], sim.read("depth").pixels)
    decoded = np.asarray(PIL.Image.open(io.BytesIO(sim.read("compressed").data)))
    assert np.abs(decoded.astype(int) - image).max() <= 2


def test_colour_noise_repeats_by_seed_and_step_and_is_independent_of_depth_noise(camera):
    def correlation(a, b):
        return abs(np.corrcoef(a.ravel(), b.ravel())[0, 1])

    keys = {"encoding": "mono16"} | NOISY
    sim = camera(**keys)
    image, depth = sim.read("image").pixels, sim.read("depth").pixels
    assert np.array_equal(camera(**keys).read("image").pixels, image)
    assert np.array_equal(camera(depth_stddev=0.01).read("depth").pixels, depth)
    sim.step()
    for other in (depth, sim.read("image").pixels, camera(seed=1, **keys).read("image").pixels):
        assert correlation(image, other) < 0.06
