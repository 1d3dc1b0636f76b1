"""Real Chromium, whose mouse and keyboard work the viewer."""

import csv

import numpy as np
import psutil
import pytest
from mujoco.studio.dear_imgui import dear_imgui as imgui
from pytest import approx
from selenium.webdriver import Keys

from roqsim.core.commands import RunState, Step
from roqsim.recording import open_recording
from roqsim.render import framing
from roqsim.shots import read_shots
from roqsim.stream import Server
from roqsim.viewer.app import App
from roqsim.viewer.options import Options

from support.stream import private_profile
from support.viewer import PATIENCE, Browser, InBrowser, Running, until

pytestmark = pytest.mark.timeout(400)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("chromium"))
    yield browser
    browser.close()


@pytest.fixture
def in_browser(browser, held, monkeypatch):
    def in_browser(source=None, recording=None, **options):
        app = App(Options(web=True, **options), source, attached=source is not None)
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
    viewer.finish_frames(2)  # The panels act after the app's update, and the scene follows them.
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

    widths, texts = [], ("mmmmm mmmmmmm", "mmmmmmm")
    app.after_update = lambda: widths.append(
        [imgui.CalcTextSize(t, wrap_width=100).x for t in texts]
    )
    wrapped, word = until(lambda: widths)[0]
    app.after_update = lambda: None
    assert wrapped == approx(word, abs=1)  # The line breaks at the blank.

    browser.hold(Keys.UP, down=True)
    until(lambda: "UpArrow" in app.controls.held)
    browser.hold(Keys.UP, down=False)
    until(lambda: "UpArrow" not in app.controls.held)
    viewer.click("Panel")
    running.source.submit(Step(1500)).result(PATIENCE)  # Behind the keys' commands, on their line.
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


def test_two_panes_show_and_step_two_servers(held, in_browser, profile, write):
    def serve(rgba, profile):
        ball = f'<mujoco><worldbody><geom size=".5" rgba="{rgba}"/></worldbody></mujoco>'
        running = Running(write(f"{rgba}.xml", ball), paused=True)
        running.session.attach(server := Server(running.session, 0, profile=profile))
        return held.enter_context(running), server, f"127.0.0.1:{server.port}"

    red, _, red_address = serve("1 0 0 1", private_profile())
    blue, blue_server, blue_address = serve("0 0 1 1", profile)  # Only this one is listed.
    viewer = in_browser(wire=(f"discovery_port={profile.discovery_port}",))
    app, browser, others = viewer.app, viewer.browser, psutil.Process().children()

    def in_second_pane(condition, *pixels, key=None):
        """That pane is another process, so nothing tells when it is ready for a click."""

        def attempt():
            for pixel in pixels:
                browser.click(pixel)
                viewer.finish_frames(3)
            if key and not condition():
                browser.key(key)

        until(condition, attempt)

    def shows(channel, x):
        color = list(browser.picture().getpixel((x // 2, 120)))
        return color.pop(channel) > 60 + max(color)

    viewer.click("Panes")
    viewer.click("Split right")
    until(lambda: app.controls.size[0] == 360)
    (second,) = set(psutil.Process().children()) - set(others)
    right = np.array((360, 0))  # The two panes are alike, so the first tells where things are.
    row = viewer.spot(blue_address, 0.03) + right  # Once it is connected, only sky is here.
    in_second_pane(lambda: blue_server.connected, row)
    viewer.widgets.inputs["Address"] = red_address
    viewer.click("Connect")
    until(lambda: shows(0, 180) and shows(2, 540))

    in_second_pane(lambda: blue.step, row, key=".")
    viewer.click("Step 10")
    until(lambda: red.step == 10)

    browser.mouse("Pressed", (360, 300))
    browser.mouse("Moved", (288, 300))
    browser.mouse("Released", (288, 300))
    until(lambda: app.controls.size[0] == 288 and app.settings.panes.ratio == 0.4)
    assert app.settings.panes.servers == [red_address, blue_address]

    viewer.click("Full screen")
    until(lambda: browser.evaluate("document.fullscreenElement !== null"))
    browser.key(Keys.F11)
    until(lambda: browser.evaluate("document.fullscreenElement === null"))

    viewer.click("Panes")
    menu = [np.add(viewer.spot(name), (720 - 288, 0)) for name in ("Panes", "Close this pane")]
    in_second_pane(lambda: app.settings.panes is None, *menu)
    until(
        lambda: app.controls.size[0] == 720 and not (second.is_running() or blue_server.connected)
    )
