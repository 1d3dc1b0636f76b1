"""The pictures, takes, exports and views that the viewer writes."""

import av
import numpy as np
import pytest
from PIL import Image
from pytest import approx

from roqsim.core import commands
from roqsim.recording import open_recording
from roqsim.render.views import Orbit
from roqsim.shots import read_shots, render_args

from support.viewer import Running


@pytest.mark.gl
@pytest.mark.parametrize("side", ["", "Top"])
def test_a_screenshot_is_the_picture_on_the_screen(live, tmp_path, side):
    _, viewer = live(paused=True)
    viewer.app.preferences.change(quality="fast")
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
    viewer.app.preferences.change(quality="fast")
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


@pytest.mark.gl
def test_a_screenshot_follows_the_render_tab(blind, write, tmp_path):
    floor = '<geom type="box" size="9 9 .1" pos="0 0 -.1" rgba=".5 .5 .5 1"/>'
    post = '<geom type="box" size=".2 .2 1" pos="0 0 1" rgba="1 0 0 1"/>'
    with Running(
        write("post.xml", f"<mujoco><worldbody>{floor}{post}</worldbody></mujoco>")
    ) as run:
        viewer = blind(run.source)
        viewer.until(lambda: viewer.app.scene)
        app = viewer.app
        app.camera.place(Orbit((0, 0, 0), 8, 90, -80))
        app.preferences.change(quality="fast", light_yaw_deg=0.0, light_pitch_deg=-45.0)

        def colors(**changes):
            """Of the floor east and west of the post, and of its top."""
            app.preferences.change(**changes)
            viewer.frame(size=(96, 96))
            (job := app.capture.screenshot(app.scene, app.viewport)).done.result()
            picture = np.asarray(Image.open(job.path)).astype(int)
            columns, rows = (
                app.viewport.project([(1.5, 0, 0), (-1.5, 0, 0), (0, 0, 2)]).astype(int).T
            )
            return picture[rows, columns]

        east, west, _ = colors()
        assert east == approx(west, abs=3)
        east, lit, _ = colors(shadows=True)
        assert (east < 0.8 * lit).all()
        east, west, top = colors(light_yaw_deg=180.0, saturation=0.0, exposure=-1.0)
        assert (west < 0.8 * east).all()
        assert np.ptp(top) == 0
        assert east == approx(lit * 0.5 ** (1 / 2.2), abs=3)  # Half the light, in sRGB.


def test_weather_reaches_the_screen_and_the_shots_but_not_the_scene(blind, recording, tmp_path):
    viewer = blind()
    app = viewer.app
    app.opener.replay(recording, at="1")
    viewer.until(lambda: app.scene)
    original = app.scene.state.model.geom_rgba.copy()
    viewer.press("tab Render")
    viewer.set("Weather", "snow")
    viewer.set("Time of day", 12.0)
    model = app.draw_model.model
    forty = np.radians(40)
    assert model.light_dir[model.light_castshadow.argmax()] == approx(
        (0, np.sin(forty), -np.cos(forty))
    )
    assert np.array_equal(app.scene.state.model.geom_rgba, original)
    assert not np.array_equal(model.geom_rgba, original)
    (flakes,), (again,) = app.specks(), app.specks()
    assert len(flakes.starts) > 100
    assert np.array_equal(flakes.starts, again.starts)
    viewer.key("F9")
    words = " ".join(render_args(read_shots(tmp_path / "shots.yaml")[0]))
    assert "--weather snow --time-of-day 12" in words
