"""A real window, on a virtual X server."""

import ctypes
import os
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import pytest
from PIL import ImageGrab

from roqsim.core.commands import RunState
from roqsim.recording import open_recording
from roqsim.scenario_adapter import MujocoSim
from roqsim.viewer.settings import settings_path

from support.viewer import need, until

pytestmark = [pytest.mark.gl, pytest.mark.timeout(400)]


@pytest.fixture
def display(monkeypatch, request):
    """An indirect parameter holds more flags for the server."""
    xvfb, _ = need("Xvfb", "xdotool")
    command = [
        xvfb,
        "-displayfd",
        "1",
        "-screen",
        "0",
        "640x480x24",
        "-nolisten",
        "tcp",
        "-noreset",
    ]
    command += getattr(request, "param", [])
    with ExitStack() as held:
        server = held.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        held.callback(server.terminate)
        monkeypatch.setenv("DISPLAY", f":{server.stdout.readline().strip()}")
        settings_path().parent.mkdir(parents=True)
        settings_path().write_text("max_fps: 10")
        yield


def xdotool(*words):
    return subprocess.run(["xdotool", *map(str, words)], capture_output=True, text=True).stdout


def the_window():
    return int(until(lambda: xdotool("search", "--onlyvisible", "--class", "roqsim")).split()[0])


def close(window):
    """What a window manager sends when the close button is pressed."""
    x11, long = ctypes.CDLL("libX11.so.6"), ctypes.c_long
    x11.XOpenDisplay.restype, x11.XInternAtom.restype = ctypes.c_void_p, long
    display = ctypes.c_void_p(x11.XOpenDisplay(os.environb[b"DISPLAY"]))
    kind, delete = (x11.XInternAtom(display, n, 0) for n in (b"WM_PROTOCOLS", b"WM_DELETE_WINDOW"))
    client_message = (long * 24)(33, 0, 1, 0, window, kind, 32, delete)
    x11.XSendEvent(display, long(window), 0, long(0), client_message)
    x11.XCloseDisplay(display)


def red_pixels():
    pixels = np.asarray(ImageGrab.grab(xdisplay=os.environ["DISPLAY"])).astype(int)
    return (pixels[..., 0] > 100 + pixels[..., 1:3].max(axis=2)).sum()


def test_a_window_shows_the_run_takes_keys_and_ends_it_when_closed(display, held, yard, tmp_path):
    flags = "--paused --record run.npz --capture-fps 500 --window-size 480x320"
    command = [sys.executable, "-m", "roqsim", "sim", yard, *flags.split()]
    process = held.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
    held.callback(process.terminate)
    window = the_window()
    until(lambda: red_pixels() > 500)  # The crate.
    xdotool("windowfocus", "--sync", window, "key", "period", "key", "period", "key", "F12")
    until(lambda: list(tmp_path.glob("roqsim_viewer_*.png")))
    close(window)
    assert process.wait(120) == 0
    assert process.stdout.read().startswith("2 steps")
    with open_recording("run.npz") as recording:
        assert (recording.partial, recording.times[-1]) == (False, 0.004)
        assert recording.camera(-1) == ((0, 0, 0), 6, 90, -30)


def test_the_adapter_opens_a_window_and_ends_the_scenario_with_an_error_when_it_closes(
    display, held, yard
):
    adapter = MujocoSim(str(yard))
    held.callback(adapter.shutdown)
    adapter.reset(headless="False")
    for _ in range(10):
        adapter.step()
    assert (adapter.session.simulation.state.step, adapter.errors) == (10, [])
    close(the_window())
    until(lambda: adapter.errors, adapter.step)
    assert adapter.session.run_state is RunState.QUITTING
    assert "viewer was closed" in adapter.errors[0]


@pytest.mark.parametrize("display", [["-extension", "GLX"]], indirect=True)
@pytest.mark.parametrize(
    "command", ["sim yard.yaml --steps 5", "viewer --no-auto-connect --exit-after 0.01"]
)
def test_a_display_without_opengl_gives_way_to_the_browser(display, run, yard, command):
    code, out, _ = run(*command.split())
    assert code == 0
    assert "http://localhost:" in out
