"""`roqsim sim --serve`, `roqsim discover` and `roqsim connect`."""

import csv
import json
import signal
import subprocess
import sys

import av
import numpy as np
import pytest
from PIL import Image
from pytest import approx

from roqsim.stream import Client, EndedError, SessionLog
from roqsim.stream.protocol import profile as wire

from support.stream import (
    PATIENCE,
    Impostor,
    box,
    pack,
    private_profile,
    reserved_port,
    scene,
    sized,
    stepped,
    text,
    until,
)

FAREWELL = sized(pack("iQiii", 10021, 15, 2, 0, 1))
SMALL = "--window-size", "96x64"


def red(picture):
    pixels = np.array(picture, int)
    return pixels[..., 0] > 2 * pixels[..., 1] + 20


def watch(run, *replies, flags=()):
    """RecordRun `roqsim connect` against a server that gives these replies and then ends."""
    with Impostor(*map(sized, replies), FAREWELL) as server:
        return run("connect", server.address, *SMALL, *flags)


def test_sim_serves_until_it_is_interrupted(run, stack):
    profile = private_profile()
    flags = "--wire", f"discovery_port={profile.discovery_port}"
    command = [sys.executable, "-m", "roqsim", "sim", "turtlebot4", "--headless", "--paused"]
    process = stack.enter_context(
        subprocess.Popen([*command, "--serve", "0", *flags], stdout=subprocess.PIPE, text=True)
    )
    stack.callback(process.kill)
    (server,) = until(lambda: json.loads(run("discover", "--json", "--seconds", 0.5, *flags)[1]))
    assert (server["program"], server["bind"], server["occupied"]) == ("roqsim", "loopback", False)
    address = f"{server['host']}:{server['port']}"
    client = stack.enter_context(Client(address, profile=profile, timeout=PATIENCE))
    assert client.connect().time == 0
    stepped(client, 25)
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=PATIENCE)[0].startswith("25 steps")
    assert process.returncode == 0
    with pytest.raises(EndedError):
        client.update()


def test_discover_lists_a_server_with_its_status(run, serve, connect, monkeypatch):
    monkeypatch.setattr(wire, "BEACON_PERIOD", 0.02)
    served = serve("empty_floor")
    connect(served)
    flags = "--seconds", 0.1, "--wire", f"discovery_port={served.profile.discovery_port}"
    table = until(lambda: "in use" in (out := run("discover", *flags)[1]) and out)
    assert table.splitlines()[1].split()[0] == served.address
    assert "no server of version 7" in run("discover", *flags, "--wire", "version=7")[2]


def test_poses_the_scene_and_the_log_are_written_and_replay_alike(run, tmp_path):
    replies = scene(box(30, "=a,b", (0, 0, 2))), scene(box(30, at=(1, 0, 2)), seconds=1.75)
    files = {name: tmp_path / name for name in ("a.csv", "b.csv", "a.json", "a.rrtcs")}
    flags = "--trajectory-csv", files["a.csv"], "--export-scene", files["a.json"]
    assert watch(run, *replies, flags=(*flags, "--record-session", files["a.rrtcs"]))[0] == 0
    rows = list(csv.DictReader(files["a.csv"].read_text().splitlines()))
    assert [(row["time"], row["name"], row["x"], row["z"]) for row in rows] == [
        ("1.5", "'=a,b", "0", "2"),
        ("1.75", "'=a,b", "1", "2"),
    ]
    (part,) = json.loads(files["a.json"].read_text())["objects"][0]["parts"]
    assert (part["shape"], part["size"], part["position"]) == ("box", [1, 2, 3], [0, 0, 2])
    assert len(SessionLog(files["a.rrtcs"]).times) == 2
    replay = "connect", "--replay-session", files["a.rrtcs"], "--replay-speed", 100
    code, out, _ = run(*replay, "--trajectory-csv", files["b.csv"], "--dump")
    assert (code, files["b.csv"].read_text()) == (0, files["a.csv"].read_text())
    assert [line.split() for line in out.splitlines() if " time " in line] == [
        ["24", "time", "1.5"],
        ["24", "time", "1.75"],
    ]
    assert run(*replay, "--replay-loop", "--exit-after", 0.05)[0] == 0


def test_a_screenshot_looks_from_where_it_is_told(run, tmp_path):
    flags = "--screenshot", tmp_path / "a.png", "--camera-lookat", "-10.5,0,0,0,0,0"
    assert watch(run, scene(box(30, "a")), flags=flags)[0] == 0
    seen = red(Image.open(tmp_path / "a.png"))
    focal = 32 / np.tan(np.pi / 8)
    assert seen.shape == (64, 96)
    assert (seen[32].sum(), seen[:, 48].sum()) == approx((focal * 0.2, focal * 0.3), abs=1.5)


def test_the_server_moves_the_camera_and_asks_for_files_in_our_folder(run, tmp_path):
    away, focus, shot = pack("i6d", 4, 9, 0, 0, 99, 0, 0), pack("iI", 3, 30), pack("i", 5)
    replies = (
        scene(box(30, "a"), prompts=[away, shot]),
        scene(box(30), prompts=[focus, shot, pack("i", 1) + text("../../run.mp4")]),
        scene(box(30), prompts=[pack("i", 2)]),
    )
    folder, log = tmp_path / "a/b", tmp_path / "run.rrtcs"
    assert watch(run, *replies, flags=("--screenshot-dir", folder, "--record-session", log))[0] == 0
    shots = sorted(folder.glob("*.png"), key=lambda path: path.stem)
    assert [red(Image.open(path))[32, 48] for path in shots] == [False, True]
    with av.open(folder / "run.mp4") as video:
        assert red(next(video.decode(video=0)).to_image())[32, 48]
    replay = "--replay-session", log, "--replay-speed", 100
    assert run("connect", *replay, "--screenshot-dir", tmp_path / "none")[0] == 0
    assert not (tmp_path / "none").exists()


def test_a_server_that_never_comes_leaves_the_files_alone(run, write):
    old = write("old.rrtcs", "precious")
    with reserved_port() as port:
        flags = "--wait-for-server", 0.3, "--record-session", old, "--trajectory-csv", f"{old}.csv"
        code, _, err = run("connect", f"127.0.0.1:{port}", *flags)
    assert (code, old.read_text()) == (2, "precious")
    assert "cannot connect" in err


@pytest.mark.parametrize(
    ("flags", "code", "reason"),
    [
        (("--update-rate", 121), 2, "15 to 120"),
        (("--replay-speed", 0), 2, "to 100"),
        (("--camera-lookat", "1,2,3"), 2, "6 numbers"),
        (("--camera-offset", "0,0,0"), 2, "looks at"),
        (("--screenshot", "a.mp4"), 2, "picture"),
        (("--trajectory-csv", "missing.rrtcs"), 2, "same file"),
        (("--wire", "version=x"), 2, "whole number"),
        ((), 4, "cannot read"),
    ],
)
def test_bad_options_are_refused(run, flags, code, reason):
    outcome = run("connect", "--replay-session", "missing.rrtcs", *flags)
    assert outcome[0] == code
    assert reason in outcome[2]
