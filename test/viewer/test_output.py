"""The pictures, takes, exports and views that the viewer writes."""

import av
import numpy as np
import pytest
from PIL import Image
from pytest import approx

from roqsim.core import commands
from roqsim.recording import open_recording


@pytest.mark.gl
@pytest.mark.parametrize("side", ["", "Top"])
def test_a_screenshot_is_the_picture_on_the_screen(live, tmp_path, side):
    _, viewer = live(paused=True)
    viewer.frame(size=(400, 300))
    if side:
        viewer.app.look_from(side)
    viewer.key("F12")
    viewer.until(lambda: viewer.shows("wrote"))
    (path,) = tmp_path.glob("roqsim_viewer_*.png")
    pixels = np.asarray(Image.open(path)).astype(int)
    rows, columns = np.nonzero((pixels[..., 2] > 60) & (pixels[..., :2].max(axis=2) < 40))
    assert pixels.shape == (300, 400, 3)
    assert (columns.mean(), rows.mean()) == approx(viewer.pixel((1.5, 0, 1)), abs=3)


@pytest.mark.gl
def test_video_and_png_sequence(live, tmp_path):
    _, viewer = live(paused=True)
    capture = viewer.app.capture
    viewer.frame(size=(161, 120))
    viewer.press("tab Record")
    viewer.set("Video", "clip.gif")
    viewer.press("Start a video")
    assert viewer.shows("clip.gif")
    viewer.set("Video", "clip.mkv")
    viewer.set("Every N frames", 3)
    viewer.press("Start a video", "Start a sequence")
    video, sequence = capture.video, capture.sequence
    viewer.until(lambda: video.taken > 4 and sequence.taken > 2)
    viewer.press("Stop the video", "Stop the sequence", "Encode to video")
    capture.close()
    assert len(list(sequence.path.iterdir())) == sequence.taken
    for path, count in ((video.path, video.taken), (f"{sequence.path}.mp4", sequence.taken)):
        with av.open(str(path)) as file:
            assert [(f.width, f.height) for f in file.decode(video=0)] == [(160, 120)] * count


def test_takes_are_numbered_recordings(live, tmp_path):
    running, viewer = live(paused=True, takes=str(tmp_path / "run.npz"))
    for _ in range(2):
        running.ask(commands.Step(100))
        viewer.key("F9")
        viewer.until(lambda: viewer.shows("[REC]"))
        running.ask(commands.Step(100))
        viewer.key("F9")
        viewer.until(lambda: not viewer.shows("[REC]"))
    for name, end in (("run.npz", 0.4), ("run-2.npz", 0.8)):
        with open_recording(tmp_path / name) as take:
            assert take.times == approx(end - 0.04 * np.arange(5)[::-1])


def test_a_take_and_an_export_go_to_the_output_folder(live, tmp_path):
    running, viewer = live(paused=True, takes=str(tmp_path / "mine.npz"))
    viewer.press("tab Record")
    viewer.set("Output folder", "out")
    viewer.press("Start a take")
    viewer.until(lambda: viewer.shows("[REC]"))
    running.ask(commands.Step(250))
    viewer.until(lambda: viewer.shows(f"{tmp_path}/out/mine.npz: 0.5 s so far"))
    viewer.press("End the take", "tab Objects", "Export")
    viewer.until(lambda: viewer.shows(f"wrote {tmp_path}/out/saved_world.xml"))
    with open_recording(tmp_path / "out/mine.npz") as take:
        assert not take.partial
    with (tmp_path / "out/saved_world.xml").open("a") as saved:
        saved.write("<!-- My own note. -->")
    viewer.press("Export")
    viewer.until(lambda: viewer.shows("it is not a saved world as roqsim wrote it"))


def test_f8_asks_and_then_saves_the_view(live, yard):
    _, viewer = live(paused=True)
    before = yard.read_text()
    viewer.app.camera.turn(10, 0)
    viewer.key("F8")
    viewer.press("Cancel")
    assert yard.read_text() == before
    viewer.key("F8")
    viewer.press("Save")
    numbers = "lookat: [0.0, 0.0, 0.0], distance: 6.0, azimuth: 80.0, elevation: -30.0"
    assert yard.read_text() == before.replace(
        "lookat: [0, 0, 0], distance: 6, azimuth: 90, elevation: -30", numbers
    )


def test_a_bare_model_has_no_file_to_save_the_view_into(live):
    _, viewer = live("turtlebot4", paused=True)
    viewer.key("F8")
    assert viewer.shows("there is no world YAML")
