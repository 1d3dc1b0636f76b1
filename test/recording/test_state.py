"""`roqsim state`"""

import csv
import json
import math
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pytest import approx

from roqsim import Pose
from roqsim.export import series

from support.paths import DATA
from support.recordings import (
    ROOM,
    SPEED,
    START,
    TURN_THE_WRIST,
    driven,
    positions,
    rewritten,
    with_meta,
    with_text,
)
from support.worlds import distance_to_walls, robot, world


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def state(run, drive):
    """The JSON that it prints, for the drive unless another recording is named."""

    def state(flags, path=drive):
        code, out, error = run("state", "--state", path, *flags.split())
        assert code == 0, error
        return json.loads(out)

    return state


def table(path):
    comment, *lines = Path(path).read_text().splitlines()
    assert comment.startswith("# wall_time is seconds since")
    return list(csv.DictReader(lines))


def test_a_moment_snaps_to_the_nearest_sample_and_says_which(state):
    answer = state("--at 5.013 --body base_link --joint left_wheel_joint --site lidar")
    assert (answer["requested"], answer["sim_time"], answer["index"]) == (5.013, 5.0, 125)
    base = answer["bodies"]["robot/base_link"]
    assert base["position"]["x"] == approx(driven(5), abs=0.02)
    assert base["twist"]["linear"]["x"] == approx(SPEED, abs=0.01)
    assert answer["sites"]["robot/lidar"]["yaw"] == approx(math.pi / 2, abs=0.01)
    wheel = answer["joints"]["robot/left_wheel_joint"]
    assert wheel["velocity"] == approx(SPEED / 0.03575, rel=0.02)


def test_without_a_moment_it_says_that_it_took_the_last(state, caplog):
    assert state("")["sim_time"] == 6
    assert "the last sample, at 6 s" in caplog.text


def test_the_floor_carries_the_robots_weight(state, load):
    model = load("turtlebot4")._simulation.state.model
    weight = 9.81 * model.body("robot/base_link").subtreemass[0]
    contacts = state("--at 1.5 --contacts robot")["contacts"]
    assert contacts["force"] == approx(weight, rel=0.01)
    assert all("floor" in point["geoms"] for point in contacts["points"])


def test_all_contacts_include_those_of_bodies_without_a_name(state, load, write):
    stack = """<mujoco><worldbody><body><geom type="box" size="1 1 0.1"/></body>
        <body pos="0 0 0.2"><freejoint/><geom size="0.1" mass="3"/></body></worldbody></mujoco>"""
    with load(write("stack.xml", stack), record="run.npz") as sim:
        sim.run(1)
    assert state("--contacts", "run.npz")["contacts"]["force"] == approx(3 * 9.81, rel=0.01)


def test_arrays_that_would_not_fit_in_memory_are_refused(run, drive, monkeypatch):
    monkeypatch.setattr(series, "_MOST_NUMBERS", 151 * 14 - 1)
    code, _, error = run("state", "--state", drive, "--body", "robot", "--out", "t.npz")
    assert (code, "14 columns of 151 samples are over the limit" in error) == (2, True)


def test_a_span_becomes_a_table_that_leads_with_both_clocks(state, run, drive):
    flags = "--joint *_wheel_joint --actuator left* --sensor odom --from 3 --to 5"
    assert state(f"{flags} --out t.csv")["samples"] == 51
    rows = table("t.csv")
    assert list(rows[0])[:2] == ["sim_time", "wall_time"]
    assert [float(row["sim_time"]) for row in rows] == approx(np.linspace(3, 5, 51))
    for row in rows:
        metres = driven(float(row["sim_time"]))
        assert float(row["robot/right_wheel_joint.position"]) * 0.03575 == approx(metres, abs=0.02)
        assert float(row["robot.diff_drive/odom.position.x"]) == approx(metres, abs=0.02)
        # The command is a little above the speed, to make up for the load.
        assert float(row["robot/left_wheel_motor.ctrl"]) == approx(SPEED / 0.03575, rel=0.005)
    assert run("state", "--state", drive, *flags.split())[1] == Path("t.csv").read_text()


@pytest.mark.parametrize(
    "actuators",
    [
        '<velocity name="a" joint="lift" kv="3000" gear="{0}"/>',
        '<velocity name="a" joint="lift" kv="3000" gear="{0}"/><motor name="idle" joint="lift"/>',
    ],
    ids=["alone", "beside a motor"],
)
@pytest.mark.parametrize("gear", [1, 2])
def test_an_actuators_force_is_what_accelerates_its_load(state, load, write, actuators, gear):
    lift = f"""<mujoco><worldbody><body><joint name="lift" type="slide"/><geom size="0.1" mass="2"/>
        </body></worldbody><actuator>{actuators.format(gear)}</actuator></mujoco>"""
    with load(write("lift.xml", lift), record="run.npz", capture_fps=500) as sim:
        sim._simulation.state.data.qvel[0] = -1
        sim.run(0.01)
    state("--joint lift --actuator * --out t.csv", "run.npz")
    rows = table("t.csv")
    speeds = [float(row["lift.velocity"]) for row in rows]
    needed = 2 * (np.diff(speeds) / 0.002 + 9.81)
    assert [gear * float(row["a.force"]) for row in rows[1:-1]] == approx(needed[1:], rel=1e-4)
    assert [float(row.get("idle.force", 0)) for row in rows] == approx([0] * len(rows), abs=1e-6)


def test_scans_become_arrays(state):
    state("--sensor lidar --from 3 --out scan.npz")
    with np.load("scan.npz") as arrays:
        times, ranges = arrays["times"], arrays["robot.lidar/scan.ranges"]
        assert arrays["wall_times"].shape == times.shape == (76,)
    assert ranges.shape == (76, 360)
    ahead = [distance_to_walls(driven(time) - 0.04, 0, 0) for time in times]
    assert ranges[:, 270] == approx(ahead, abs=0.02)


def test_an_entity_has_values_only_while_it_is_there(state, load):
    with load(ROOM, record="run.npz", capture_fps=5) as sim:
        sim.run(0.2)
        sim.spawn("box", name="crate", pose=Pose.at(2, 0))
        sim.run(0.4)
        sim.delete("crate")
        sim.run(0.2)
    state("--body crate --out t.csv", "run.npz")
    cells = [row["crate/box.position.x"] for row in table("t.csv")]
    assert [cell and round(float(cell), 3) for cell in cells] == ["", "", 2, 2, ""]
    report = state("--check", "run.npz")
    changes = [(c["sim_time"], c["spawned"], c["deleted"]) for c in report["changes"]]
    assert changes == [(0.4, ["crate"], []), (0.8, [], ["crate"])]
    assert report["sensors"]["robot.lidar/scan"] == "LaserScan"
    assert (report["samples"], report["to"], len(report["cameras"])) == (5, 0.8, 1)


def test_the_last_episode_is_the_default_and_it_says_so(state, caplog):
    path = DATA / "version_1.npz"
    assert "box/box" not in state("--episode 0", path)["bodies"]
    assert "episodes" not in caplog.text
    assert "box/box" in state("", path)["bodies"]
    assert "has 2 episodes; this is the last, --episode 1" in caplog.text


def test_the_onset_is_the_drive_and_not_the_faster_drop(state):
    onset = state("--onset")
    assert (onset["moved"], onset["kind"]) == (True, "planar")
    assert START < onset["time"] <= START + 0.08
    assert state("--onset --onset-select any")["peak"] > math.sqrt(2 * 9.81 * 0.03)
    assert state("--onset --onset-select left_wheel_joint")["time"] == approx(START, abs=0.081)
    assert state("--at onset+2")["sim_time"] == approx(onset["time"] + 2)
    assert state("--from onset-1 --to onset --out t.csv")["samples"] == 26


def test_a_span_around_the_onset_ends_where_the_run_does(state):
    span = state("--from onset-5 --to onset+60 --out t.csv")
    assert (span["from"], span["to"], span["samples"]) == (0, 6, 151)


def test_poses_are_read_without_rebuilding_the_world_for_each_spawn(state, load, monkeypatch):
    walker = {"pedestrian": {"waypoints": [[-2, 0], [-2, 3]]}, "name": "walker"}
    with load(world(robot(diff_drive={"test_cmd": [0.3, 0.4]}), walker), record="run.npz") as sim:
        for number in range(6):
            sim.spawn("ball", name=f"ball{number}", pose=Pose.at(2, number - 2, 1))
            sim.run(0.08)
        sim.delete("ball1")
        sim.run(0.08)
    state("--body * --site * --joint left_wheel_joint --out whole.npz", "run.npz")
    monkeypatch.setattr("roqsim.recording.read.reader.RebuiltScene", None)
    state("--body * --site * --out pieces.npz", "run.npz")
    with np.load("whole.npz") as whole, np.load("pieces.npz") as pieces:
        assert set(pieces) == {name for name in whole if "left_wheel_joint" not in name}
        assert np.isnan(pieces["ball1/ball.yaw"][[0, -1]]).all()
        for name in pieces:
            assert np.array_equal(pieces[name], whole[name], equal_nan=True), name


def test_a_teleport_and_a_falling_prop_are_no_onset(state, run, load):
    with load(ROOM, record="run.npz") as sim:
        sim.spawn("ball", pose=Pose.at(2, 2, 10))
        sim.run(0.5)
        sim.set_state("robot", Pose.at(1, 1))
        sim.run(0.5)
    onset = state("--onset", "run.npz")
    assert (onset["moved"], onset["time"]) == (False, None)
    code, _, error = run("state", "--state", "run.npz", "--at", "onset")
    assert (code, "nothing in it moved" in error) == (2, True)


def test_a_fixed_arm_is_read_by_its_joints(state, load):
    with load("roqsim_arms:arm_demo", record="run.npz") as sim:
        sim.run(2)
        sim.write("arm/joint_trajectory", TURN_THE_WRIST)
        sim.run(1)
    onset = state("--onset", "run.npz")
    assert (onset["kind"], onset["time"]) == ("actuated", approx(2.04))


def test_any_answers_for_a_world_that_no_longer_builds(state, run, drive):
    path = rewritten(drive, "old.npz", with_text("<worldbody>", "<worldbody><gone/>"))
    assert run("state", "--state", path, "--onset")[0] == 4
    onset = state("--onset --onset-select any", path)
    assert (onset["moved"], onset["kind"]) == (True, "any")


def test_decimating_keeps_rows_and_an_exact_rate(state, load):
    with load("roqsim_mobile:fault_demo", record="run.npz", capture_fps=250) as sim:
        sim.run(0.1)
        sim.reset()
        sim.run(0.3)
    report = state("--decimate 8 --out thin.npz", "run.npz")
    assert (report["fps"], report["capture_fps"]) == (31.25, [125, 4])
    for episode in (0, 1):
        assert np.array_equal(positions("thin.npz", episode), positions("run.npz", episode)[::8])


def test_a_plot_draws_the_path_where_the_robot_went(state):
    state("--plot floor.png")
    pixels = np.asarray(Image.open("floor.png").convert("RGB")).astype(int)
    _, walls = np.nonzero((pixels == 184).all(axis=2))
    left, right = np.percentile(walls, [1, 99])
    _, path = np.nonzero((pixels[:, : int(right)] == (31, 119, 180)).all(axis=2))
    middle = (np.array([path.min(), path.max()]).mean() - left) / (right - left) * 10.1 - 5.05
    assert middle == approx(driven(6) / 2, abs=0.15)


def test_a_plot_of_series_has_a_panel_for_each_quantity(state):
    state("--joint left_wheel_joint --sensor lidar --plot time.svg")
    text = Path("time.svg").read_text()
    assert all(label in text for label in ("joint velocity", "range (m)", "simulated time (s)"))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--at 6.1", "which runs from 0 to 6 s"),
        ("--at nan", "which runs from 0 to 6 s"),
        ("--at onset+10", "onset+10 (12"),
        ("--at soon", "is not a moment"),
        ("--from 4 --to 3", "no sample lies from 4 to 3 s"),
        ("--episode 1", "only episode 0"),
        ("--body base_lnk", "near misses: robot/base_link"),
        ("--joint arm_*", "no joint matches 'arm_*'"),
        ("--onset --onset-select left_wheel", "near misses: robot/left_wheel_joint"),
        ("--sensor lidar --out t.csv", "write it to an --out FILE.npz"),
        ("--sensor oakd_camera", "roqsim render --camera"),
        ("--out t.xlsx", "--out ends in"),
        ("--at 1 --from 0", "--at is one moment"),
        ("--decimate 0 --out t.npz", "not a whole number"),
        ("--decimate 2", "--decimate takes --out"),
        ("--state missing.npz", "no such file"),
    ],
)
def test_a_bad_request_is_explained_and_writes_nothing(run, drive, tmp_path, flags, message):
    code, _, error = run("state", "--state", drive, *flags.split())
    assert (code, message in error) == (2, True), error
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("flags", ["--sensor lidar", "--decimate 2"])
def test_no_output_replaces_a_recording(run, drive, flags):
    shutil.copy(drive, "other.npz")
    rewritten(drive, "newer.npz", with_meta(format_version=3))
    for name in ("other.npz", "newer.npz"):
        before = Path(name).read_bytes()
        code, _, error = run("state", "--state", drive, *flags.split(), "--out", name)
        assert (code, "choose another" in error, Path(name).read_bytes()) == (2, True, before)
