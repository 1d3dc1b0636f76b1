"""Real Chromium, whose mouse and keyboard work the viewer."""

import numpy as np
import pytest
from pytest import approx

from roqsim.core.commands import RunState
from roqsim.recording import open_recording
from roqsim.viewer.app import App
from roqsim.viewer.options import Options

from support.viewer import Browser, Running, Sighted, until

pytestmark = pytest.mark.timeout(400)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("chromium"))
    yield browser
    browser.close()


@pytest.fixture
def sighted(browser, held, monkeypatch):
    def sighted(source=None, recording=None):
        app = App(Options(web=True), source, attached=source is not None)
        app.preferences.change(quality="fast", max_fps=30.0)
        if recording:
            app.opener.replay(recording, at="0")
        return held.enter_context(Sighted(app, browser, monkeypatch).serving())

    return sighted


def test_pause_step_select_and_move(held, sighted, yard):
    running = held.enter_context(Running(yard))
    viewer = sighted(running.source)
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
    viewer.click("Grabber")
    arm = app.viewport.project(until(lambda: app.grabber).handles(app.viewport)[0, False][3])
    viewer.drag(arm, arm - (80, 0))
    viewer.browser.key("g")
    until(lambda: running.state("crate").pose.position[0] < -0.5)
    assert running.step == start + 11
    viewer.click("Quit")
    until(lambda: not running.thread.is_alive())


def test_scrub_a_replay_and_drop_files_on_it(sighted, recording, tmp_path):
    viewer = sighted(recording=recording)
    app = viewer.app
    viewer.drag(viewer.spot("Timeline", 0.2), viewer.spot("Timeline", 0.75))
    assert app.sight.sim_time == approx(1.5, abs=0.12)
    with open_recording(recording) as truth:
        assert np.array_equal(app.sight.state.data.qpos, truth.at(app.sight.sim_time).data.qpos)
    assert app.scenery.data.body("robot/base_link").xpos[0] > -1.3
    viewer.click("Pause")
    until(lambda: app.sight.sim_time == 2)
    viewer.browser.drop(recording)
    until(lambda: any("can drop only" in notice.text for notice in app.notices.fresh()))
    viewer.browser.drop(tmp_path / "ball.xml")
    until(lambda: app.source.status == "inspecting")
