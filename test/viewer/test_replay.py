import csv
import json
import math
from pathlib import Path

import pytest
from pytest import approx

import roqsim
from roqsim.recording import open_recording
from roqsim.shots import read_shots, render_args
from roqsim.viewer.sources.timeline import Timeline
from roqsim.viewer.tools.signals import Trace


@pytest.fixture
def viewer(blind, recording):
    viewer = blind(render_size=(321, 240))
    viewer.app.opener.replay(recording, at="0")
    viewer.frame()
    return viewer


def rendered(run, shot, *more):
    """The camera that `roqsim render` takes from a shot."""
    code, out, err = run("render", *render_args(shot), *more)
    assert code == 0, err
    return json.loads(out)["camera"]


def test_a_timeline_plays_at_its_speed_and_stops_or_loops():
    timeline = Timeline([1.0, 1.5, 2.0, 4.0], speed=2)
    timeline.advance(0.3)
    assert timeline.time == 1.5
    timeline.advance(9)
    assert (timeline.index, timeline.playing) == (3, False)
    timeline.toggle()
    assert (timeline.index, timeline.playing) == (0, True)
    timeline.loop = True
    timeline.advance(9)
    timeline.advance(0)
    assert (timeline.index, timeline.playing) == (0, True)
    timeline.seek_time(2.9)
    assert (timeline.time, timeline.playing) == (2, False)


def test_the_imu_shows_what_it_read_at_the_time(viewer, recording):
    viewer.set("Time", 0.2)
    scene = viewer.app.scene
    (robot,) = (item for item in scene.objects.items if item.name == "robot")
    (imu,) = (sensor for sensor in robot.sensors if sensor.kind == "imu")
    with open_recording(recording) as truth:
        felt = tuple(scene.readings(robot, imu)[f"linear_acceleration.{axis}"] for axis in "xyz")
        assert felt == truth.at(0.2).read("imu").linear_acceleration


def test_scrubbing_shows_the_recorded_state(viewer, recording):
    with open_recording(recording) as truth:
        for scrub, time in (
            (lambda: viewer.set("Timeline", 25), 1.0),
            (lambda: viewer.key("Comma", shift=True), 0.6),
            (lambda: viewer.set("Time", 1.63), 1.64),
            (lambda: viewer.press("Back"), 1.6),
            (lambda: viewer.frame(held={"LeftArrow"}, seconds=0.2) or viewer.release(), 1.4),
        ):
            scrub()
            assert viewer.app.scene.sim_time == approx(time)
            assert (viewer.app.draw_model.data.qpos == truth.at(time).data.qpos).all()
    viewer.key("F8")
    viewer.until(lambda: viewer.app.scene.sim_time == 2)
    viewer.press("robot", "tab Joints", "tab Signals")
    assert {"Delete selected", "Set pose", "Reset"}.isdisjoint(viewer.widgets.boxes)


@pytest.mark.gl
def test_render_reproduces_a_shot(viewer, run):
    viewer.set("Timeline", 10)
    viewer.app.camera.turn(25, 5)
    viewer.key("F9")
    viewer.press("tab Record", "Add + PNG")
    assert viewer.shows(f"drawing {Path.cwd()}/run_shot-2.png")
    viewer.until(lambda: viewer.shows("wrote"))
    first, second = read_shots("shots.yaml")
    assert (first["at"], first["png"], second["png"]) == (0.4, "run_shot.png", "run_shot-2.png")
    assert Path("run_shot-2.png").stat().st_size > 1000
    camera = rendered(run, first, "--check")
    assert (camera["azimuth"], camera["elevation"], camera["distance"]) == (65, -35, 6)


def test_a_clip_keeps_the_tracking_camera(viewer, run):
    viewer.press("robot")
    viewer.key("T")
    viewer.set("Timeline", 30)
    viewer.press("tab Record", "Start a clip")
    viewer.set("Timeline", 5)
    viewer.press("End the clip")
    (clip,) = read_shots("shots.yaml")
    assert (clip["from"], clip["to"], clip["size"]) == (0.2, 1.2, "320x240")
    camera = rendered(run, clip, "--check")
    assert camera["track"] == "robot"
    assert camera["lookat"] == approx(viewer.app.camera.orbit.lookat, abs=1e-5)


def test_a_camera_take_is_flown_again_and_a_second_pass_replaces_the_first(viewer, run):
    app, timeline = viewer.app, viewer.app.source.timeline

    def fly(frames, azimuth):
        timeline.speed = 0
        for frame in frames:
            timeline.seek(frame)
            timeline.playing = True
            app.camera.orbit = app.camera.orbit._replace(azimuth=azimuth + frame)
            viewer.frame()
        viewer.key("Space")

    viewer.key("F9", shift=True)
    fly(range(21), 100)
    fly((8, 12), 200)
    viewer.key("F9", shift=True)
    (clip,) = read_shots("shots.yaml")
    assert (clip["from"], clip["to"]) == (0, 0.8)
    still = {key: value for key, value in clip.items() if key not in ("from", "to", "video")}
    for frame, azimuth in ((3, 103), (10, 210), (15, 115)):
        camera = rendered(run, still | {"at": frame / 25, "png": "look.png"}, "--check")
        assert camera["azimuth"] == approx(azimuth)


def test_a_take_that_never_played_and_a_foreign_shots_file_add_nothing(viewer, write):
    viewer.key("F9", shift=True)
    viewer.key("F9", shift=True)
    assert viewer.shows("never played")
    path = write("shots.yaml", "shopping: [milk]\n")
    viewer.key("F9")
    assert viewer.shows("shots.yaml:1")
    assert path.read_text() == "shopping: [milk]\n"


@pytest.mark.parametrize("name", ["junk.npz", "junk.rrtcs"])
def test_a_bad_file_leaves_what_is_open(viewer, write, name):
    write(name, "junk")
    viewer.press("tab Connection")
    viewer.set("File", name)
    viewer.press("Open")
    assert viewer.shows(f"{name} is not")
    viewer.press("Step")
    assert viewer.app.scene.sim_time == 0.04


@pytest.mark.parametrize("name", ["typo.yaml", "~nobody-at-all/run.npz"])
def test_a_file_that_is_not_there_leaves_what_is_open(viewer, name):
    viewer.press("tab Connection")
    viewer.set("File", name)
    viewer.press("Open")
    assert viewer.shows(name)
    assert viewer.app.scene


def test_a_camera_take_that_is_under_way_is_kept_when_the_replay_closes(viewer):
    viewer.key("F9", shift=True)
    viewer.key("Space")
    viewer.until(lambda: len(viewer.app.shots.take) > 1)
    viewer.press("tab Connection", "Close")
    (clip,) = read_shots("shots.yaml")
    assert Path(clip["camera_path"]).exists()


def test_a_replay_says_which_episode_it_shows(blind, yard):
    with roqsim.load(yard, record="two.npz") as simulator:
        simulator.run(0.1)
        simulator.reset()
        simulator.run(0.1)
    viewer = blind()
    viewer.app.opener.open("two.npz")
    viewer.frame()
    assert viewer.shows("has 2 episodes; this is the last")


@pytest.mark.gl
def test_a_video_that_ends_before_its_first_frame_is_not_written(viewer, tmp_path):
    viewer.app.capture.start_video(viewer.app.viewport, "empty.mp4")
    viewer.app.capture.stop_video()
    viewer.until(lambda: viewer.shows("empty.mp4 is not written: the video has no frame"))
    assert not list(tmp_path.glob("*.mp4"))


def test_signals_are_the_recorded_ones_wherever_the_head_has_been(viewer, recording, tmp_path):
    viewer.press("robot", "tab Signals")
    viewer.set("Timeline", 40)
    viewer.set("Timeline", 3)
    (trace,) = viewer.app.signals.traces.values()
    viewer.until(lambda: trace.share == 1)
    viewer.press("Export CSV")
    (table,) = tmp_path.glob("roqsim_signals_robot_*.csv")
    rows = list(csv.DictReader(table.read_text().splitlines()))
    with open_recording(recording) as truth:
        times = truth.times.tolist()
        robot = [s.state.twist(s.scene.frame("robot")).linear for s in truth.range()]
    speeds = [math.hypot(*linear) for linear in robot]
    assert trace.line("speed.linear") == (approx(times), approx(speeds))
    assert [float(row["speed.linear"]) for row in rows] == approx(speeds)
    assert viewer.app.scene.sim_time == approx(0.12)


def test_an_export_that_is_still_reading_is_finished_when_the_replay_closes(viewer, tmp_path):
    viewer.press("robot")
    signals = viewer.app.signals
    signals._exports.append((signals.traces[viewer.app.selected.key], tmp_path / "all.csv"))
    signals.update(budget=0)
    assert not (tmp_path / "all.csv").exists()
    viewer.press("tab Connection", "Close")
    assert len((tmp_path / "all.csv").read_text().splitlines()) == 52


def test_a_plot_of_a_long_signal_keeps_its_peaks():
    trace = Trace()
    for step in range(20_001):
        trace.append(step / 25, {"x": {777: 5.0, 15_001: -3.0}.get(step, 0.0)})
    times, values = trace.line("x")
    assert len(times) < 1300
    assert (times[0], times[-1], min(values), max(values)) == (0, 800, -3, 5)


def test_shots_go_to_the_output_folder_unless_a_file_is_named(blind, recording, tmp_path):
    viewer = blind(folder=Path("flag"), shots=Path("named/mine.yaml"))
    viewer.app.opener.replay(recording, at="0")
    viewer.press("tab Record", "Add shot")
    viewer.set("Output folder", "typed")
    viewer.press("Add shot")
    assert sorted(tmp_path.glob("*/*.yaml")) == [
        tmp_path / "named/mine.yaml",
        tmp_path / "typed/mine.yaml",
    ]
    assert Path(read_shots("typed/mine.yaml")[0]["state"]).resolve() == recording
