import codecs

import pytest

from roqsim.errors import InputError
from roqsim.inputs.resources import Resolver
from roqsim.viewer.output.view_saving import save_view, with_view
from roqsim.world.loader import load_world

FREE = {"lookat": [1.0, 2.0, 0.5], "distance": 3.0}
FLOW = "{lookat: [1.0, 2.0, 0.5], distance: 3.0}"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "# top\nsim:\n  view:  # mine\n    distance: 9   # far\n    lookat: [0,0,0]\n  seed: 1\n",
            "# top\nsim:\n  view:  # mine\n    distance: 3.0   # far\n"
            "    lookat: [1.0, 2.0, 0.5]\n  seed: 1\n",
        ),
        (
            "sim:\n  view:\n    track: robot  # why\n    follow_heading: true\n    distance: 2\n\n# end\n",
            "sim:\n  view:\n    # why\n    distance: 3.0\n    lookat: [1.0, 2.0, 0.5]\n\n# end\n",
        ),
        (
            "sim:\n  view:\n    lookat:\n    - 0\n    - 0\n    - 0\n    # next\n    distance: 1\n",
            "sim:\n  view:\n    lookat: [1.0, 2.0, 0.5]\n    # next\n    distance: 3.0\n",
        ),
        ("sim: {view: {track: r, lookat: [0, 0, 0]}}  # é\n", f"sim: {{view: {FLOW}}}  # é\n"),
        ("sim: {view: {lookat: [0, 0, 0], azimuth: 2}}", f"sim: {{view: {FLOW}}}"),
        ("sim: {view: {}}", f"sim: {{view: {FLOW}}}"),
        ("sim:\r\n    seed: 1  # s\r\n", f"sim:\r\n    seed: 1  # s\r\n    view: {FLOW}\r\n"),
        ("sim:\n  view:  # later\n", f"sim:\n  view: {FLOW}  # later\n"),
        ("sim:\ncomponents: []\n", f"sim: {{view: {FLOW}}}\ncomponents: []\n"),
        ("components: []  # none", f"components: []  # none\nsim: {{view: {FLOW}}}"),
    ],
)
def test_only_the_view_changes(before, after):
    assert with_view(before, FREE, "world.yaml") == after


def test_an_edit_that_would_change_something_else_is_refused(write):
    text = "sim:\n  view: &shared {distance: 1}\nother: *shared\n"
    path = write("world.yaml", text)
    with pytest.raises(InputError, match="cannot be edited safely"):
        save_view(path, FREE)
    assert path.read_text() == text


def test_a_nav2_map_is_no_place_for_a_view():
    with pytest.raises(InputError, match="is a map"):
        with_view("image: map.pgm\nresolution: 0.05\n", FREE, "map.yaml")


def test_a_free_view_overrules_the_tracking_of_a_parent(write):
    write("base.yaml", "sim: {view: {track: floor, follow_heading: true}}")
    path = write("world.yaml", "extends: base.yaml\n")
    save_view(path, FREE)
    view = load_world(str(path), [], Resolver()).settings.view
    assert (view.track, view.follow_heading, view.distance) == (None, False, 3)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_stays_and_shifts_nothing(tmp_path, encoding):
    path = tmp_path / "world.yaml"
    path.write_bytes("\ufeffcomponents: []\r\n".encode(encoding))
    save_view(path, FREE)
    assert (
        path.read_bytes().decode(encoding) == f"\ufeffcomponents: []\r\nsim: {{view: {FLOW}}}\r\n"
    )


def test_the_encoding_the_mode_and_a_link_stay(tmp_path):
    path, link = tmp_path / "world.yaml", tmp_path / "link.yaml"
    path.write_bytes(codecs.BOM_UTF16_LE + "sim: {}".encode("utf-16-le"))
    path.chmod(0o640)
    link.symlink_to(path)
    save_view(link, FREE)
    assert path.read_text("utf-16") == f"sim: {{view: {FLOW}}}"
    assert (link.is_symlink(), path.stat().st_mode & 0o777) == (True, 0o640)
