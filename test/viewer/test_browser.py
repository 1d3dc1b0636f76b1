"""Real Chromium, whose mouse and keyboard work the viewer."""

import csv

import numpy as np
import pytest
from mujoco.studio.dear_imgui import dear_imgui as imgui
from pytest import approx
from selenium.webdriver import Keys

from roqsim.core.commands import RunState, Step
from roqsim.recording import open_recording
from roqsim.render import framing
from roqsim.shots import read_shots
from roqsim.viewer.app import App
from roqsim.viewer.options import Options

from support.viewer import Browser, InBrowser, Running, until

pytestmark = pytest.mark.timeout(400)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("chromium"))
    yield browser
    browser.close()


@pytest.fixture
def in_browser(browser, held, monkeypatch):
    def in_browser(source=None, recording=None):
        app = App(Options(web=True), source, attached=source is not None)
        app.preferences.change(quality="fast", max_fps=30.0)
        if recording:
            app.opener.replay(recording, at="0")
        return held.enter_context(InBrowser(app, browser, monkeypatch).serving())

    return in_browser


def test_pause_step_select_and_move(held, in_browser, yard):
    running = held.enter_context(Running(yard))
    viewer = in_browser(running.source)
    app = viewer.app
    viewer.click("Pause")
    until(lambda: running.session.run_state is RunState.PAUSED)
    start = running.step
    viewer.click("Step")
    until(lambda: running.step == start + 1)
    viewer.click("Step 10")
    until(lambda: running.step == start + 11)

    x, y = map(int, app.viewport.project((0, -0.25, 0.25)))

    def red_at_the_crate():
        red, green, blue = viewer.browser.picture().getpixel((x // 2, y // 2))
        return red > 60 + max(green, blue)

    until(red_at_the_crate)
    viewer.drag((x, y))
    until(lambda: app.selected)
    assert app.selected.name == "crate"
    viewer.drag(viewer.spot("Position, m", 0.1), viewer.spot("Position, m", 0.15))
    typed = viewer.widgets.values["Position, m"][0]
    viewer.click("Set pose")
    until(lambda: running.state("crate").pose.position[0] == approx(typed) != 0)
    viewer.click("Gizmo")
    arm = app.viewport.project(until(lambda: app.gizmo).handles(app.viewport)[0, False][3])
    viewer.drag(arm, arm - (80, 0))
    until(lambda: viewer.widgets.values["Position, m"][0] < -0.5)
    viewer.browser.key("g")
    until(lambda: running.state("crate").pose.position[0] < -0.5)
    assert running.step == start + 11
    viewer.click("Quit")
    until(lambda: not running.thread.is_alive())


def test_scrub_a_replay_and_drop_files_on_it(in_browser, recording, tmp_path):
    viewer = in_browser(recording=recording)
    app = viewer.app
    viewer.drag(viewer.spot("Timeline", 0.2), viewer.spot("Timeline", 0.75))
    assert app.scene.sim_time == approx(1.5, abs=0.12)
    with open_recording(recording) as truth:
        assert np.array_equal(app.scene.state.data.qpos, truth.at(app.scene.sim_time).data.qpos)
    assert app.draw_model.data.body("robot/base_link").xpos[0] > -1.3
    app.layout.left = True
    viewer.click("robot")
    viewer.click("tab Signals")
    viewer.click("tab Record")
    viewer.click("Output folder")
    viewer.browser.key(f"{Keys.END}/out")
    until(lambda: app.capture.place == tmp_path / "out")
    viewer.click("Export CSV")
    (table,) = until(lambda: list(tmp_path.glob("out/roqsim_signals_*.csv")))
    assert len(list(csv.DictReader(table.read_text().splitlines()))) == 51
    viewer.click("Add shot")
    assert (
        len(until(lambda: (tmp_path / "out/shots.yaml").exists() and read_shots("out/shots.yaml")))
        == 1
    )
    viewer.click("Pause")
    until(lambda: app.scene.sim_time == 2)
    viewer.browser.drop(recording)
    until(lambda: any("can drop only" in notice.text for notice in app.notices.fresh()))
    viewer.browser.drop(tmp_path / "ball.xml")
    until(lambda: app.source.status == "inspecting")
    until(lambda: viewer.browser.title == "ball - roqsim")


def test_a_bundled_demo_is_framed_driven_and_saved_outside_its_package(held, in_browser, tmp_path):
    running = held.enter_context(Running("turtlebot4_demo", paused=True))
    viewer = in_browser(running.source)
    app, browser = viewer.app, viewer.browser
    until(lambda: browser.title == "turtlebot4_demo - roqsim")

    widths = []
    app.after_update = lambda: widths.append(imgui.CalcTextSize("mmmmm mmmmmmm", wrap_width=100).x)
    until(lambda: widths)
    app.after_update = lambda: widths.append(imgui.CalcTextSize("mmmmmmm").x)
    until(lambda: len(widths) > 3)
    app.after_update = lambda: None
    assert widths[0] == approx(widths[-1], abs=1)  # The line breaks at the blank.

    browser.hold(Keys.UP, down=True)
    until(lambda: "UpArrow" in app.controls.held)
    browser.hold(Keys.UP, down=False)
    until(lambda: "UpArrow" not in app.controls.held)
    viewer.click("Panel")
    running.ask(Step(1500))
    assert np.abs(running.state("robot").twist).max() < 1e-3

    before = app.camera.orbit
    browser.key("f")
    until(lambda: app.camera.orbit != before)
    across = app.viewport.project(framing.scene_points(app.scene.state))[:, 0]
    assert (across.min(), across.max()) == approx((338, 702), abs=5)  # The panel ends at 320.

    viewer.click("Group by type")  # Which leaves room for the form.
    viewer.click("Export the world")
    viewer.click("Export")
    until(lambda: viewer.shows(f"wrote {tmp_path}/saved_world.xml"))
    browser.key(Keys.F8)
    viewer.box("Save")
    viewer.click("Group by type")  # A click must not bring the panel in front of the question.
    assert viewer.spot("Save")[0] < 320
    viewer.click("Save")
    until(lambda: viewer.shows("saved the view"))
    written = {path.name for path in tmp_path.iterdir()} - {"config"}
    assert written == {"saved_world.xml", "turtlebot4_demo.yaml"}
    with Running("./turtlebot4_demo.yaml") as again:
        assert again.session.world.settings.view.distance == approx(app.camera.orbit.distance, 1e-3)
