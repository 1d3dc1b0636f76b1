import socket
import subprocess
import sys
from contextlib import ExitStack

import psutil
import pytest

import roqsim
from roqsim.stream import WireProfile
from roqsim.viewer.app import App
from roqsim.viewer.options import Options

from support.viewer import Blind, Running

YARD = """
# A robot, a crate on the floor and a ball that hangs in the air.
sim:
  view: {lookat: [0, 0, 0], distance: 6, azimuth: 90, elevation: -30}  # from the south
components:
  - spawn_robot: {model: turtlebot4, pose: {position: {x: -1.5, y: 0}}}
    name: robot
  - spawn_model: {model: crate.xml, pose: {position: {x: 0, y: 0, z: 0.25}}}
    name: crate
  - spawn_model: {model: ball.xml, motion: static, pose: {position: {x: 1.5, y: 0, z: 1}}}
    name: ball
"""
_BODY = '<mujoco><worldbody><body name="body"><geom {}/></body></worldbody></mujoco>'


@pytest.fixture(autouse=True)
def private_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def yard(write):
    write("crate.xml", _BODY.format('type="box" size=".25 .25 .25" mass="4" rgba="1 0 0 1"'))
    write("ball.xml", _BODY.format('size=".2" rgba="0 0 1 1"'))
    return write("yard.yaml", YARD)


@pytest.fixture
def recording(yard, tmp_path):
    """Two seconds at 25 fps, in which the robot drives at the crate."""
    with roqsim.load(yard, record=tmp_path / "run.npz") as simulator:
        simulator.drive("robot", 0.3)
        simulator.run(2)
    return tmp_path / "run.npz"


@pytest.fixture
def held():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def start(held):
    """Start `roqsim` with no display. Gives the process and the address that it prints."""

    def start(*arguments):
        command = [sys.executable, "-m", "roqsim", *map(str, arguments)]
        process = held.enter_context(psutil.Popen(command, stdout=subprocess.PIPE, text=True))
        held.callback(lambda: process.poll() is None and process.kill())
        return process, process.stdout.readline().split()[-1]

    return start


@pytest.fixture
def profile():
    """With a discovery port of its own, a test neither hears nor bothers other servers."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return WireProfile(discovery_port=probe.getsockname()[1])


@pytest.fixture
def blind(held, monkeypatch, profile):
    """Open a viewer with no display."""

    def blind(source=None, **options):
        wire = (f"discovery_port={profile.discovery_port}",)
        options = Options(wire=wire, **{"left_ui": True} | options)
        viewer = Blind(App(options, source, attached=source is not None), monkeypatch)
        held.callback(viewer.close)
        return viewer

    return blind


@pytest.fixture
def live(held, blind, yard):
    """Run a world, by default the yard, and give it with its viewer."""

    def live(target=yard, **how):
        running = held.enter_context(Running(target, **how))
        viewer = blind(running.source)
        viewer.until(lambda: viewer.app.scene)
        return running, viewer

    return live
