"""Moving the camera along keyframes."""

import json
import os

import pytest
from pytest import approx

from support.pictures import GREEN, at, spot

pytestmark = pytest.mark.gl

PATH = """
ease: {ease}
wrap: {wrap}
keyframes:
  - {{t: onset, azimuth: 350, distance: 2}}
  - {{t: onset+0.8, azimuth: 10}}
  - {{t: 2.6, distance: 10}}
"""


@pytest.mark.parametrize(
    ("ease", "wrap", "time", "azimuth", "distance"),
    [
        ("linear", True, 0, 350, 2),
        ("linear", True, 1.4, 360, 4),
        ("linear", False, 1.4, 180, 4),
        ("smoothstep", True, 1.4, 360, 2 + 8 * (3 / 16 - 2 / 64)),
        ("linear", True, 3, 370, 10),
    ],
)
def test_each_key_of_a_path_is_its_own_track(
    render, glide, write, ease, wrap, time, azimuth, distance
):
    path = write("path.yaml", PATH.format(ease=ease, wrap=wrap))
    report = render(
        "--state", glide, "--check --at", time, "--camera-path", path, "--view elevation=-33"
    )
    camera = report["camera"]
    assert (camera["azimuth"], camera["distance"]) == approx((azimuth, distance))
    assert (camera["elevation"], [key["t"] for key in report["keyframes"]]) == (-33, [1, 1.8, 2.6])
    assert os.listdir() == ["path.yaml"]


def test_a_still_of_a_path_is_the_clips_frame(render, glide):
    keyframes = [{"t": t, "eye": [-4, t, 0], "target": [0, t, 0]} for t in (0, 2)]
    flags = "--state", glide, ["--camera-path", json.dumps({"keyframes": keyframes})]
    (still,) = render(*flags, "--at 0.4")["pictures"]
    frame = render(*flags, "--to 0.4 --out a.mp4")["pictures"][-1]
    assert [spot(still, GREEN), spot(frame, GREEN)] == [at(-0.6, 0, 4)] * 2


def test_a_path_that_places_the_camera_ends_the_tracking(render, glide):
    path = json.dumps({"keyframes": [{"t": 0, "eye": [-4, 0, 0], "target": [0, 0, 0]}]})
    flags = ["--camera-path", path], "--view track=puck follow_heading=true"
    assert spot(render("--state", glide, *flags)["pictures"][0], GREEN) == at(-1, 0, 4)
