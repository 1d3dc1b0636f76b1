"""A scene of coloured balls at known places, and where a pinhole camera must show them."""

import math

import av
import numpy as np
from PIL import Image
from pytest import approx

from support.worlds import prop, world

WIDTH, HEIGHT = 160, 120
FOCAL = HEIGHT / 2 / math.tan(math.radians(45 / 2))
CENTRE = approx((WIDTH / 2, HEIGHT / 2), abs=1)
RED, GREEN, BLUE = range(3)
# Without gravity. Green is 1 m to the left of the origin, and the camera `top` 10 m above it.
SCENE = """
<mujoco><option gravity="0 0 0"/><worldbody>
  <geom name="green" size="0.2" pos="0 1 0" rgba="0 1 0 1"/>
  <camera name="top" pos="0 0 10"/>{}
</worldbody></mujoco>
"""
# Red, with a blue nose along its x.
PUCK = """
<mujoco><worldbody><body name="base_link"><freejoint/>
  <geom size="0.2" rgba="1 0 0 1"/><geom size="0.08" pos="0.3 0 0" mass="0" rgba="0 0 1 1"/>
</body></worldbody></mujoco>
"""
ROOF = '<geom type="box" size="3 3 0.05" pos="0 0 2.5"/>'
ABOVE = "--view lookat=0,0,0 distance=10 azimuth=90 elevation=-90"


def write_world(folder, extra="", **sim):
    (folder / "scene.xml").write_text(SCENE.format(extra))
    (folder / "puck.xml").write_text(PUCK)
    (folder / "w.yaml").write_text(
        world(prop("puck.xml", "puck", (0, 0, 1e-6)), world="scene.xml", **sim)
    )
    return folder / "w.yaml"


def pictures(path):
    if path.endswith((".png", ".jpg")):
        return [np.asarray(Image.open(path)).astype(int)]
    with av.open(path) as video:
        return [frame.to_ndarray(format="rgb24").astype(int) for frame in video.decode(video=0)]


def mask(picture, channel):
    return picture[..., channel] > 2 * np.delete(picture, channel, 2).max(axis=2) + 30


def spot(picture, channel):
    """The middle of a colour in pixels from the top left corner, if it shows."""
    rows, columns = np.nonzero(mask(picture, channel))
    return (columns.mean() + 0.5, rows.mean() + 0.5) if len(rows) else None


def at(right, up, depth):
    return approx((WIDTH / 2 + FOCAL * right / depth, HEIGHT / 2 - FOCAL * up / depth), abs=1.2)
