"""The same viewer on a TCP server, on a session log, and on worlds that it runs itself."""

import socket
import subprocess
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import psutil
import pytest
from pytest import approx

from roqsim.cli import viewer as cli
from roqsim.core import commands
from roqsim.core.commands import RunState
from roqsim.stream import Server

from support.viewer import Running


@pytest.fixture
def serving(profile):
    @contextmanager
    def serving(target, port=0):
        running = Running(target, paused=True)
        running.session.attach(server := Server(running.session, port, profile=profile))
        with running:
            yield running, server

    return serving


@pytest.fixture
def connected(held, blind, serving, yard):
    running, server = held.enter_context(serving(yard))
    viewer = blind()
    viewer.set("Address", f"127.0.0.1:{server.port}")
    viewer.press("Connect")
    viewer.until(lambda: viewer.app.scene)
    return running, server, viewer


def find(viewer, name):
    return next((item for item in viewer.app.scene.objects.items if item.name == name), None)


def test_step_inspect_and_edit_over_tcp(connected):
    running, _, viewer = connected
    app = viewer.app
    viewer.press("Step 10")
    viewer.until(lambda: app.scene.sim_time == approx(0.02))
    assert running.step == 10
    viewer.click((1.5, 0, 1))
    assert app.selected.name == "ball"
    viewer.set("Position, m", [2, 2, 1])
    viewer.press("Set pose")
    viewer.until(lambda: app.scene.pose(app.selected).position == approx((2, 2, 1)))
    assert running.state("ball").pose.position == approx((2, 2, 1))
    viewer.press("Delete selected", "Add")
    viewer.until(lambda: find(viewer, "box") and not find(viewer, "ball"))
    viewer.press("robot", "tab Joints")
    viewer.set("left_wheel_joint", 0.5)
    state = running.session.simulation.state
    viewer.until(lambda: state.data.joint("robot/left_wheel_joint").qpos[0] == approx(0.5))
    viewer.press("tab Sensors", "tab Signals", "tab Diagnostics")
    viewer.until(lambda: viewer.shows("kB/s"))
    assert np.abs(app.hits.points[:, :2]).max() == approx(5, abs=0.01)
    viewer.press("Pause")
    viewer.until(lambda: running.session.run_state is RunState.PLAYING)
    assert not [notice for notice in app.notices.all if notice.bad]


def test_the_table_lists_a_server_and_a_click_connects(held, blind, serving, yard):
    _, server = held.enter_context(serving(yard))
    viewer = blind()
    viewer.press(f"127.0.0.1:{server.port}")
    viewer.until(lambda: viewer.app.scene)
    assert server.connected
    assert viewer.app.settings.recent_connections == (f"127.0.0.1:{server.port}",)
    viewer.press("tab Connection", "Disconnect")
    viewer.until(lambda: not server.connected)


def test_a_lost_server_is_reported_and_found_again(blind, serving, yard):
    viewer = blind()
    with serving(yard) as (_, server):
        viewer.app.opener.connect(f"127.0.0.1:{server.port}")
        viewer.until(lambda: viewer.app.scene)
    viewer.until(lambda: viewer.shows("the server is lost"))
    assert viewer.app.source.status.endswith("has ended")
    viewer.press("crate")
    assert "Pause" not in viewer.widgets.boxes
    with serving("roqsim_arms:arm_demo", server.port):
        viewer.until(lambda: viewer.app.source.healthy and not find(viewer, "crate"))
        viewer.press("tab Connection")
        viewer.set("Auto-connect", False)
    viewer.until(lambda: viewer.app.scene is None)


def test_a_bad_address_is_a_message(blind):
    viewer = blind()
    viewer.set("Address", "nonsense")
    viewer.press("Connect")
    assert viewer.shows("is not HOST:PORT")
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        viewer.set("Address", f"127.0.0.1:{silent.getsockname()[1]}")
        viewer.press("Connect")
        viewer.until(lambda: viewer.shows("cannot connect"))


@pytest.mark.gl
def test_a_server_moves_the_camera_and_records_only_into_the_output_folder(connected, tmp_path):
    _, server, viewer = connected
    app = viewer.app
    viewer.frame(size=(160, 120))
    app.capture.folder = tmp_path / "out"
    server.set_camera((1, 2, 3), (0, 0, 1))
    viewer.until(lambda: app.camera.orbit.eye == approx((1, 2, 3)))
    server.focus("crate")
    server.start_video("../escape")
    viewer.until(lambda: app.capture.video and app.capture.video.taken)
    server.stop_video()
    viewer.until(lambda: (tmp_path / "out/escape.mp4").exists())
    assert app.selected.name == "crate"


def test_a_session_log_replays_and_seeks_both_ways(connected, tmp_path):
    running, _, viewer = connected
    app = viewer.app
    viewer.press("tab Record", "Start a log")
    viewer.until(lambda: app.source.log)
    running.ask(commands.SetPose(commands.Body("ball"), running.state("crate").pose))
    running.ask(commands.Step(5))
    viewer.until(lambda: app.scene.sim_time == approx(0.01))
    viewer.press("End the log")
    viewer.until(lambda: not app.source.log)
    app.opener.open(str(next(tmp_path.glob("*.rrtcs"))))
    last = len(app.source.timeline.times) - 1
    for frame, time, x in ((last, 0.01, 0), (0, 0, 1.5), (last, 0.01, 0)):
        viewer.set("Timeline", frame)
        viewer.until(lambda time=time: app.scene and app.scene.sim_time == approx(time))
        assert app.scene.pose(find(viewer, "ball")).position[0] == approx(x)
    app.opener.replay(next(tmp_path.glob("*.rrtcs")), at=str(app.source.timeline.times[-1]))
    assert (app.source.timeline.index, app.source.timeline.playing) == (last, False)


def test_a_local_world_runs_until_it_is_stopped_and_a_bad_one_is_a_message(blind, yard, write):
    viewer = blind()
    viewer.set("File", str(write("bad.yaml", "sim: {timestpe: 1}")))
    viewer.press("Open")
    viewer.until(lambda: viewer.shows("did you mean 'timestep'"))
    viewer.set("File", str(yard))
    viewer.press("Open")
    viewer.until(lambda: viewer.app.scene and viewer.app.scene.sim_time > 0)
    viewer.set("Export path", "../outside.xml")
    viewer.press("Export")
    viewer.until(lambda: viewer.shows("--resource-dir"))
    child = viewer.app.source.process.pid
    viewer.press("tab Connection", "Stop")
    assert not psutil.pid_exists(child)
    assert viewer.app.running


def test_a_model_is_posed_with_sliders_and_never_stepped(blind, write):
    arm = """<mujoco><compiler angle="radian"/><worldbody><body name="base"><geom size=".1"/>
        <body name="boom"><joint name="swing" axis="0 0 1" range="-2 2"/>
        <geom name="tip" size=".05" pos="1 0 0"/></body></body></worldbody></mujoco>"""
    viewer = blind(left_ui=False)
    viewer.app.opener.open(str(write("arm.xml", arm)))
    viewer.set("swing", np.pi / 2)

    def tip():
        return viewer.app.draw_model.data.geom_xpos[viewer.app.selected.geoms[-1], :2]

    viewer.until(lambda: tip() == approx((0, 1), abs=1e-6))
    assert "Pause" not in viewer.widgets.boxes
    viewer.press("All to zero")
    viewer.until(lambda: tip() == approx((1, 0)))
    assert viewer.app.scene.sim_time == 0


def test_a_new_viewer_has_the_flags_of_this_one(blind, monkeypatch, tmp_path):
    started, shown = [], []
    monkeypatch.setattr(subprocess, "Popen", lambda command, **_: started.append(command))
    monkeypatch.setattr(cli, "show", lambda options, _: shown.append(options))
    viewer = blind(save_settings=False, resource_dirs=(str(tmp_path),), folder=tmp_path / "out")
    viewer.press("New viewer")
    cli.main(started[0][started[0].index("viewer") + 1 :])
    assert replace(shown[0], web=False, auto_connect=None) == viewer.app.options
