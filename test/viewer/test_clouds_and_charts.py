"""What only other programs' servers send. The replies are packed here, as the protocol lays them out."""

import numpy as np
from mujoco.studio.implot import implot
from pytest import approx

from roqsim.render.views import Orbit
from roqsim.viewer.tools.particles import MOST_POINTS

from support.stream import Impostor, box, pack, scene, sized, text


def reply(record, seconds, points=(), charts=()):
    cloud = pack("iIfi", 1, 40, 6.0, len(points)) + np.array(points, "<f4").tobytes()
    tail = pack("3i", 0, 0, 0) + cloud + pack("2i", -1, len(charts)) + b"".join(charts)
    return sized(scene(record, seconds=seconds, tail=tail))


def series(times, rows, *, first=False):
    described = text("Speeds") + pack("i", 2) + b"".join(map(text, ("left", "right", "s", "m/s")))
    head = pack("i?I", 0, not first, 50) + described * first
    samples = b"".join(pack("i2d", 2, *row) for row in rows)
    return head + pack(f"i{len(times)}di", len(times), *times, len(rows)) + samples


def bars(*heights, first=False):
    described = text("Loads") + pack("i", 2) + text("hip") + text("knee")
    return pack("i?I", 1, not first, 51) + described * first + pack("i2f", 2, *heights)


def watch(held, blind, *replies):
    server = held.enter_context(Impostor(*replies))
    viewer = blind()
    viewer.app.opener.connect(server.address)
    viewer.until(lambda: viewer.app.scene and viewer.app.scene.sim_time == len(replies))
    return viewer


def test_a_cloud_has_its_colours_and_size_and_is_hidden_behind_a_box(held, blind):
    before, behind, beside = (-2, 0, 0, 1, 0, 0, 1), (2, 0, 0, 0, 1, 0, 1), (0, -2, 0, 0, 0, 1, 0.5)
    viewer = watch(held, blind, reply(box(1, "box", size=(1, 1, 1)), 1, (before, behind, beside)))
    app = viewer.app
    app.preferences.change(camera_fov_deg=90.0)
    app.camera.place(Orbit((0, 0, 0), 4, 0, 0))
    for app.camera.orthographic in (False, True):
        viewer.frame(size=(400, 400))
        (specks,) = app.specks()
        assert specks.starts == approx(np.array([(300, 200), (200, 200)]))
        assert specks.colors.tolist() == [[0, 0, 1, 0.5], [1, 0, 0, 1]]
        assert specks.widths.tolist() == [6, 6]
    viewer.press("tab View")
    viewer.set("Point clouds", False)
    assert not list(app.specks())


def test_a_large_cloud_is_thinned_evenly(held, blind):
    points = np.ones((4 * MOST_POINTS, 7))
    points[:, :3] = np.linspace((-2, -0.2, 0), (-2, 0.2, 0), len(points))
    app = watch(held, blind, reply(box(1, "box"), 1, points)).app
    app.camera.place(Orbit((0, 0, 0), 4, 0, 0))
    (specks,) = app.specks()
    assert np.histogram(specks.starts[:, 0], 10)[0] == approx([MOST_POINTS / 10] * 10, rel=0.02)


def test_charts_keep_their_titles_and_gather_their_samples(held, blind, monkeypatch):
    first = series([0.5, 1], [(1, 2), (3, 4)], first=True), bars(1, 2, first=True)
    viewer = watch(
        held,
        blind,
        reply(box(1, "box"), 1, charts=first),
        reply(box(1), 2, charts=(series([], []), bars(3, 4))),
        reply(box(1), 3, charts=(series([1, 3], [(5, 6), (7, 8)]), bars(5, 6))),
    )
    drawn = {}
    for name in ("PlotLine", "PlotBars"):
        monkeypatch.setattr(implot, name, lambda label, x, y, *_: drawn.update({label: [*x, *y]}))
    viewer.press("tab Charts")
    viewer.until(lambda: viewer.shows("Speeds") and viewer.shows("Loads") and len(drawn) == 3)
    assert drawn == {
        "left##0": [0.5, 1, 3, 1, 5, 7],
        "right##1": [0.5, 1, 3, 2, 6, 8],
        "##values": [0, 1, 5, 6],
    }
