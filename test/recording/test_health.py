"""`roqsim health`. Minutes of wall time are written as the side files that they would leave."""

import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from roqsim.recording.format.files import CLOCK_HEADER, POSE_HEADER

from support.recordings import ROOM, ROQSIM
from support.worlds import robot, world


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def health(run):
    """The report, with its findings as (level, check)."""

    def health(*flags):
        code, out, _ = run("health", "--json", *flags)
        report = json.loads(out)
        assert report["exit"] == code
        return report | {"found": [(f["level"], f["check"]) for f in report["findings"]]}

    return health


def write_clock(simulated, ago=0):
    """A row for each wall second, the last of them `ago` seconds old."""
    walls = time.time() - ago - np.arange(len(simulated))[::-1]
    rows = (f"{wall},{sim}" for wall, sim in zip(walls, simulated, strict=True))
    Path("run.clock_map.csv").write_text("\n".join([CLOCK_HEADER, *rows, ""]))


def write_poses(xs):
    """Of the body `rover`, one for each simulated second."""
    write_clock(range(len(xs)))
    rows = (f"{t},0,rover,{x},0,0,0,0,0,1,0,0,0,0,0,0" for t, x in enumerate(xs))
    Path("sim_poses.csv").write_text("\n".join([POSE_HEADER, *rows, ""]))


def test_only_a_present_robot_that_stands_still_is_warned_of(health, load, monkeypatch):
    monkeypatch.setenv("ROQSIM_SIM_POSES", "1")
    circling = robot(name="busy", at=(-2, -2), namespace="busy", diff_drive={"test_cmd": [0.2, 1]})
    entries = robot(name="idle"), circling, robot(name="gone", at=(3, 3), namespace="gone")
    with load(world(*entries), record="run.npz", capture_fps=2) as sim:
        sim.run(1)
        sim.delete("gone")
        sim.run(29)
        early = health()
        sim.run(32)
    assert early["found"] == []
    assert any("idle has stood still, but for only 30" in reason for reason in early["skipped"])
    report = health()
    assert (report["exit"], report["found"]) == (0, [("warn", "robot-motion")])
    assert report["findings"][0]["detail"].startswith("idle moved under 1 cm")
    busy, idle = report["state"]["entities"]
    assert (idle["name"], idle["kind"], idle["sim_ts"]) == ("idle", "robot", 62)
    assert np.hypot(*busy["twist_linear"][:2]) == approx(0.2, abs=0.01)
    assert health("--robot", "busy")["found"] == []
    assert "ghost does not appear" in health("--robot", "ghost")["findings"][0]["detail"]


@pytest.mark.parametrize(
    ("xs", "still"),
    [
        ([0] * 100 + [0.02], False),
        ([0] * 50 + [1] + [0] * 20, False),
        ([0] + [5] * 70, True),
        (np.linspace(0, 0.009, 61), True),
    ],
    ids=["moved at last", "came back", "moved long ago", "crept"],
)
def test_motion_is_judged_on_the_newest_minute(health, xs, still):
    write_poses(xs)
    assert health("--robot", "rover")["found"] == [("warn", "robot-motion")] * still
    assert "there is no entities.json, and no --robot" in health()["skipped"][0]


@pytest.mark.parametrize(
    ("simulated", "check"),
    [
        (np.arange(100) * 0.09, None),
        (np.arange(100) * 0.08, "sim-time-rate"),
        (np.arange(30) * 0.01, None),
        ([*range(100), *[100] * 61], "sim-time-rate"),
        ([*[1] * 100, *range(1, 10)], None),
        ([*range(100), 0, 1], None),
        ([0] * 30, None),
        ([0] * 62, "sim-time-start"),
    ],
    ids=["slow", "too slow", "young", "stalled", "recovered", "reset", "starting", "never started"],
)
def test_the_clocks_are_judged_on_the_newest_minute(health, simulated, check):
    write_clock(simulated)
    report = health()
    assert (report["exit"], report["found"]) == ((5, [("error", check)]) if check else (0, []))


def test_silence_counts_only_while_watching(health):
    write_clock(range(100), ago=70)
    assert health()["exit"] == 0
    assert health("--watch")["found"] == [("error", "sim-time-rate")]


def test_a_run_that_never_steps_fails_to_start(health, load, monkeypatch):
    load(ROOM, record="run.npz")
    assert health()["exit"] == 2
    later = time.time() + 61
    monkeypatch.setattr(time, "time", lambda: later)
    assert health()["found"] == [("error", "sim-time-start")]


def test_a_watcher_waits_for_the_run_and_ends_with_it(load):
    command = [*ROQSIM, "health", "--watch"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as watcher:
        try:
            assert b"waiting" in watcher.stderr.readline()
            with load(ROOM, record="run.npz") as sim:
                sim.run(1)
                assert b"watching" in watcher.stderr.readline()
                assert watcher.poll() is None
            assert b"healthy at 1 s" in watcher.stdout.read()
            assert watcher.wait() == 0
        finally:
            watcher.kill()


def test_old_rows_and_a_half_written_one_are_not_read(health):
    write_poses(np.arange(20_000) / 10)
    path = Path("sim_poses.csv")
    path.write_text(path.read_text().replace("\n5,", "\nnonsense,") + "20000,0,rov")
    report = health("--robot", "rover")
    assert (report["exit"], report["state"]["entities"][0]["position"][0]) == (0, 1999.9)
    unread = next(int(n.split()[0]) for n in report["notes"] if "sim_poses.csv" in n)
    assert 0 < path.stat().st_size - unread < 5000


def test_what_cannot_be_checked_never_reads_as_health(health, run):
    code, _, error = run("health")
    assert (code, "--record" in error, health()["exit"]) == (2, True, 2)
    for name, text in (("entities.json", "[]"), ("sim_poses.csv", "a,b\n")):
        write_poses([0, 1])
        Path(name).write_text(text)
        assert health()["exit"] == 2
        Path(name).unlink()
    Path("run.clock_map.csv").write_text(f"{CLOCK_HEADER}\n1,soon\n")
    assert health()["exit"] == 2


def test_it_finds_the_run_as_the_recorder_does_and_needs_no_mujoco(drive, monkeypatch):
    monkeypatch.setenv("RUN_OUTPUT_DIR", str(drive.parent))
    script = (
        "import sys, roqsim.cli.main as m; sys.exit(m.main(['health']) or 'mujoco' in sys.modules)"
    )
    assert b"healthy at 6 s" in subprocess.check_output([sys.executable, "-c", script])


def test_a_run_that_ended_in_divergence_is_dead(run, tmp_path):
    flags = ("--headless", "--set", "sim.gravity=[0, 0, -1e30]", "--record", tmp_path / "run.npz")
    assert run("sim", "turtlebot4", *flags)[0] == 1
    code, out, _ = run("health", tmp_path)
    assert (code, "run-dead" in out) == (5, True)


def test_a_recording_in_the_home_folder_is_found(run, drive, monkeypatch):
    monkeypatch.setenv("HOME", str(drive.parent))
    monkeypatch.setenv("ROQSIM_RECORD", "~/run.npz")
    assert "healthy at 6 s" in run("health")[1]
