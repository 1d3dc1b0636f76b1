"""The ways in: `roqsim sim`, `roqsim viewer` and the scenario adapter."""

import configparser
import csv
import json
import shlex
import socket
import subprocess
import sys
import urllib.request

import numpy as np
import pytest
from PIL import Image
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

import roqsim
from roqsim.recording import open_recording
from roqsim.scenario_adapter import MujocoSim
from roqsim.viewer.process.pipe import reap_when_idle

from support.viewer import gone, until


def test_with_no_display_a_run_is_served_on_loopback_to_its_own_page_only(start, yard):
    process, address = start("sim", yard, "--record", "run.npz")
    (viewer,) = process.children()
    listening = [c.laddr.ip for c in viewer.net_connections("tcp") if c.status == "LISTEN"]
    assert listening == ["127.0.0.1"]
    assert b"<canvas" in urllib.request.urlopen(f"{address}/pane/1/").read()
    state = f"{address.replace('http', 'ws')}/pane/1/state"
    with connect(state, origin=address, proxy=None) as own:
        assert own.recv(60)
    with pytest.raises(InvalidStatus, match="403"):
        connect(state, origin="http://localhost.example", proxy=None)
    viewer.kill()  # As a graphics driver might.
    assert process.wait(60) == 0
    with open_recording("run.npz") as recording:
        assert not recording.partial


@pytest.mark.parametrize("command", [("sim",), ("viewer", "--simulate")])
def test_the_child_dies_with_its_parent(start, yard, command):
    process, _ = start(*command, yard)
    (child,) = process.children()
    process.kill()
    until(lambda: gone(child))


def test_a_taken_port_is_an_error(run, yard):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        code, _, err = run("sim", yard, "--web-port", port := taken.getsockname()[1])
    assert code == 2
    assert f"port {port} is taken" in err


def test_a_stale_display_gives_way_to_the_browser(run, yard, monkeypatch):
    monkeypatch.setenv("DISPLAY", "not a display")
    code, out, _ = run("sim", yard, "--steps", 5)
    assert code == 0
    assert "http://localhost:" in out


@pytest.mark.parametrize(
    ("arguments", "exit_code", "words"),
    [
        ("sim yard.yaml --headless --manual-control", 2, "--manual-control needs the viewer"),
        ("sim yard.yaml --at 3", 2, "only a recording takes --at"),
        ("sim run.npz --record --steps 5 --ros", 2, "leave out --record, --steps, --ros"),
        ("sim run.npz --at 9", 2, "runs from 0 to 2 s"),
        ("sim run.npz --world roqsim_arms:arm_demo", 2, "was not recorded in"),
        ("sim missing.npz", 2, "no such file"),
        ("viewer --update-rate 500", 2, "from 15 to 120"),
        ("viewer --window-size 10x10", 2, "WIDTHxHEIGHT"),
        ("viewer --camera-lookat 1,1,1,1,1,1", 2, "on its target"),
        ("viewer --connect nonsense", 2, "HOST:PORT"),
        ("viewer --server-list yard.yaml", 2, "yard.yaml:2"),
        ("viewer --replay-session yard.rrtcs", 4, "yard.rrtcs"),
        ("viewer --simulate nowhere.yaml --screenshot a.png", 2, "nowhere.yaml"),
        ("viewer --simulate run.npz --screenshot a.png", 2, "did not load"),
        ("viewer --no-auto-connect --screenshot a.png", 2, "nothing is open"),
        ("viewer --connect nonsense --port 2", 2, "not both"),
        ("viewer yard.yaml --at 3", 2, "only a replay takes --at"),
        ("viewer --replay-session yard.yaml", 4, "session log"),
        ("sim run.npz --render-size 9000x9000", 2, "16 to 8192"),
        ("viewer run.npz --screenshot a.mp4", 2, "must end in .png"),
    ],
)
def test_refusals(run, recording, arguments, exit_code, words):
    code, _, err = run(*arguments.split())
    assert code == exit_code
    assert words in err


def test_waiting_for_a_server_has_an_end(run):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        flags = "--port", silent.getsockname()[1], "--wait-for-server", 0.3, "--screenshot", "a.png"
        code, _, err = run("viewer", *flags)
    assert code == 2
    assert "no scene came" in err


@pytest.mark.gl
def test_a_batch_run_writes_a_picture_the_scene_and_the_poses(run, recording, tmp_path):
    flags = "--window-size 320x240 --camera-lookat 1.5,-1,1,1.5,0,1 --screenshot ball.png"
    files = "--export-scene scene.json --trajectory-csv poses.csv"
    assert run("viewer", recording, "--at", 1, *flags.split(), *files.split())[0] == 0
    red, _, blue = np.asarray(Image.open("ball.png"))[120, 160]
    assert red < 60 < blue
    scene = json.loads((tmp_path / "scene.json").read_text())
    (ball,) = (entry for entry in scene["objects"] if entry["name"] == "ball")
    assert (scene["time"], ball["position"], ball["shapes"][0]["type"]) == (
        1,
        [1.5, 0, 1],
        "sphere",
    )
    rows = list(csv.DictReader((tmp_path / "poses.csv").read_text().splitlines()))
    assert len({row["time"] for row in rows}) == 51
    assert {row["name"]: row["z"] for row in rows}["ball"] == "1"


@pytest.mark.parametrize("flag", ["--screenshot", "--export-scene", "--trajectory-csv"])
def test_a_batch_run_spares_its_input_and_other_files(run, recording, write, flag):
    before, other = recording.read_bytes(), write("mine.png", "mine")
    for target in (recording, other):
        run("viewer", recording, "--exit-after", 0.01, flag, target)
    assert (recording.read_bytes(), other.read_text()) == (before, "mine")


def test_a_closing_viewer_is_waited_for_while_it_writes():
    writer = "import time\nfor _ in range(12): print(flush=True); time.sleep(0.1)"
    for program, code in ((writer, 0), ("import signal; signal.pause()", -9)):
        with subprocess.Popen([sys.executable, "-Ic", program], stdout=subprocess.PIPE) as process:
            if not code:
                process.stdout.readline()
            reap_when_idle(process, 0.1 if code else 0.8)
        assert process.returncode == code


def test_the_launcher_entry_starts_this_installation(run, tmp_path):
    assert run("viewer", "--install-launcher")[0] == 0
    entry = configparser.ConfigParser(interpolation=None)
    entry.read(tmp_path / "data/applications/roqsim-viewer.desktop")
    command = shlex.split(entry["Desktop Entry"]["Exec"].replace("%f", "--help"))
    assert b"--simulate" in subprocess.check_output(command, env={"PATH": "/usr/bin:/bin"})
    assert run("viewer", "--uninstall-launcher")[0] == 0
    assert not [path for path in (tmp_path / "data").rglob("*") if path.is_file()]


def test_the_adapter_refuses_a_window_with_no_display(yard):
    with pytest.raises(roqsim.DisplayError, match="DISPLAY"):
        MujocoSim(str(yard)).reset(headless="False")
