"""The clock overlay, and overlays from packages."""

import numpy as np
import pytest

from support.pictures import BLUE, HEIGHT, WIDTH, spot

pytestmark = pytest.mark.gl


def test_the_clock_sits_in_its_corner_and_changes(render, glide):
    flags = "--state", glide, "--camera top"
    clock = ["--overlay", '{"clock": {"anchor": "bottom-left", "width": 0.5, "margin": 4}}']
    bare, early, late = (
        render(*flags, *more)["pictures"][0] for more in ([], [clock, "--at 1"], [clock])
    )
    rows, columns = np.nonzero((bare != late).any(axis=2))
    assert (columns.min(), columns.max(), rows.max()) == (4, 4 + 79, HEIGHT - 5)
    assert (early != late).any()


def test_a_package_adds_an_overlay(render, run, glide, write, tmp_path, monkeypatch):
    write("swatch-1.dist-info/METADATA", "Name: swatch\nVersion: 1")
    write("swatch-1.dist-info/entry_points.txt", "[roqsim.render_overlays]\nswatch = swatch:Swatch")
    write(
        "swatch.py",
        """
        from PIL import Image
        from roqsim.render.overlays import Overlay

        class Swatch(Overlay):
            def draw(self, moment, frame):
                return Image.new("RGB", (round(10 * moment.sim_time), 10), "blue")
        """,
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert run("render", "--overlay", "list")[1].split() == ["clock", "costmap", "swatch"]
    (picture,) = render("--state", glide, "--at 2 --camera top --overlay swatch")["pictures"]
    assert spot(picture, BLUE) == (WIDTH - 12 - 10, 12 + 5)
