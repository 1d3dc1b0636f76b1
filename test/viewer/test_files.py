"""The file browser."""

import os

import pytest

from roqsim.errors import InputError
from roqsim.viewer.tools.file_browser import FileBrowser, Wanted


def test_a_file_is_found_in_a_folder_and_opened(blind, recording, tmp_path):
    (tmp_path / "my runs").mkdir()
    recording.rename(tmp_path / "my runs/RUN ##1.NPZ")
    for name in ("notes.txt", ".hidden.npz", os.fsdecode(b"\xff.npz")):
        (tmp_path / "my runs" / name).touch()
    viewer = blind()
    viewer.press("Browse File", "my runs")
    assert not {"notes.txt", ".hidden.npz"} & set(viewer.widgets.boxes)
    viewer.set("Show all files", True)
    assert {"notes.txt", ".hidden.npz"} <= set(viewer.widgets.boxes)
    viewer.set("Chosen name", "missing.npz")
    viewer.press("Choose")
    assert viewer.shows("missing.npz does not exist")
    viewer.press("RUN # #1.NPZ", "Choose")
    viewer.until(lambda: viewer.app.scene)
    assert viewer.app.source.recording.path == tmp_path / "my runs/RUN ##1.NPZ"


def test_every_field_for_a_path_can_be_browsed(live, blind, tmp_path):
    (tmp_path / "out").mkdir()
    _, viewer = live(paused=True)
    viewer.set("Shape", "model")
    viewer.press("Browse File", "crate.xml", "Choose", "Add")
    viewer.until(lambda: viewer.shows("added crate"))
    viewer.press("Browse Export path", "out", "Choose", "Export")
    viewer.until(lambda: viewer.shows(f"wrote {tmp_path}/out/saved_world.xml"))
    viewer.press("tab Record", "Browse Output folder", "out", "Up", "out", "Choose")
    assert viewer.app.capture.place == tmp_path / "out"
    viewer.press("Browse Video")
    viewer.set("Chosen name", "clip.webm")
    viewer.press("Choose")
    assert viewer.widgets.values["Video"] == f"{tmp_path}/out/clip.webm"
    viewer.press("Browse Output folder", "Up")
    viewer.key("Escape")
    assert (viewer.app.layout.browser, viewer.app.capture.place) == (None, tmp_path / "out")


def test_a_resource_folder_is_browsed_for(blind, tmp_path):
    (tmp_path / "meshes").mkdir()
    viewer = blind()
    viewer.press("Browse Folder", "meshes", "Choose")
    assert viewer.app.opener.folders == [str(tmp_path / "meshes")]


def test_it_starts_at_the_nearest_folder_and_survives_one_that_is_gone(tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "file").touch()
    browser = FileBrowser(Wanted("", "folder"), "a/b/c", tmp_path, print)
    assert browser.folder == tmp_path / "a"
    browser.name = "../file"
    with pytest.raises(InputError, match="is not a folder"):
        browser.chosen()
    browser.enter(tmp_path / "gone")
    assert (browser.entries, "cannot be read" in browser.problem) == ([], True)
