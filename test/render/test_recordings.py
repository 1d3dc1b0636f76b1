"""Stills and videos of recordings, and cameras that track a body."""

from pathlib import Path

import av
import numpy as np
import pytest
from pytest import approx

import roqsim
from roqsim import Pose
from roqsim.core import commands
from roqsim.inputs.resources import Resolver
from roqsim.render.views import Orbit
from roqsim.run.recording import record_to
from roqsim.run.video import RunVideo
from roqsim.session.session import Session
from roqsim.world.loader import load_world

from support.pictures import (
    ABOVE,
    BLUE,
    CENTRE,
    GREEN,
    HEIGHT,
    RED,
    ROOF,
    WIDTH,
    at,
    pictures,
    spot,
    write_world,
)

pytestmark = pytest.mark.gl


def test_a_recording_is_shown_whole_and_without_its_roof(render, glide, caplog):
    report = render("--state", glide)
    assert (report["sim_time"], report["ceiling_removed"]) == (3, True)
    assert "the last sample, at 3 s" in caplog.text
    assert all(spot(report["pictures"][0], colour) for colour in (RED, GREEN))
    assert spot(render("--state", glide, ABOVE)["pictures"][0], RED) is None
    opened = render("--state", glide, "--no-ceiling --at 2.03", ABOVE)
    assert (opened["sim_time"], spot(opened["pictures"][0], RED)) == (2, at(1, 0, 10))


@pytest.mark.parametrize("name", ["clip.mp4", "clip.webm"])
def test_a_video_has_a_frame_for_each_sample(render, glide, caplog, name):
    report = render("--state", glide, "--from onset --to onset+1.6 --no-ceiling --out", name, ABOVE)
    assert [spot(frame, RED) for frame in report["pictures"]] == [
        at(n / 5, 0, 10) for n in range(9)
    ]
    with av.open(name) as video:
        assert [frame.time for frame in video.decode(video=0)] == approx(np.arange(9) / 5)
    assert caplog.text.count(" of 9 frames") == 5


def test_a_chase_camera_stays_behind_what_turns(render, glide):
    chase = "--no-ceiling --view track=puck distance=2 elevation=-60"
    behind = render(
        "--state", glide, "--from 1 --out a.mp4", chase, "follow_heading=true azimuth=180"
    )
    for frame in behind["pictures"]:
        assert spot(frame, RED) == CENTRE
        assert spot(frame, BLUE)[0] == approx(WIDTH / 2, abs=1.5)
        assert spot(frame, BLUE)[1] < HEIGHT / 2
    (fixed,) = render("--state", glide, chase, "azimuth=0")["pictures"]
    assert (spot(fixed, RED), spot(fixed, BLUE)) == (CENTRE, at(-0.3, 0, 2))


@pytest.mark.parametrize(("distance", "removed"), [(10, True), (2, False)])
def test_a_run_that_was_watched_from_above_the_roof_is_drawn_without_it(
    render, tmp_path, distance, removed
):
    with Session(load_world(str(write_world(tmp_path, ROOF)), (), Resolver())) as session:
        recorder = record_to(session, path="run.npz", fps=5)
        recorder.set_camera(Orbit((0, 0, 0), distance, 90, -90))
        session.simulation.advance(100)
    report = render("--state run.npz")
    assert (report["ceiling_removed"], spot(report["pictures"][0], RED)) == (removed, CENTRE)


def test_a_run_in_a_window_keeps_its_camera(render, tmp_path):
    with Session(load_world(str(write_world(tmp_path)), (), Resolver())) as session:
        recorder = record_to(session, path="run.npz", fps=5)
        session.simulation.advance(0)
        for azimuth in (0, 180):
            recorder.set_camera(Orbit((0, 0, 0), 4, azimuth, 0))
            session.simulation.advance(100)
    frames = render("--state run.npz --out a.mp4")["pictures"]
    assert [spot(frame, GREEN) for frame in frames] == [at(-1, 0, 4), at(-1, 0, 4), at(1, 0, 4)]
    assert spot(render("--state run.npz", ABOVE)["pictures"][0], GREEN) == at(0, 1, 10)


def test_a_video_follows_spawns_and_deletes(render, tmp_path):
    with roqsim.load(write_world(tmp_path), record="run.npz", capture_fps=5) as sim:
        sim.run(0.2)
        sim.delete("puck")
        sim.run(0.2)
        sim.spawn("puck.xml", name="second", pose=Pose.at(-2, 0, 1e-6))
        sim.run(0.2)
    frames = render("--state run.npz --out a.mp4", ABOVE)["pictures"]
    assert [spot(frame, RED) for frame in frames] == [CENTRE, CENTRE, None, at(-2, 0, 10)]
    chased = render("--state run.npz --out a.mp4 --view track=second")["pictures"]
    assert spot(chased[-1], RED) == approx((WIDTH / 2, HEIGHT / 2), abs=3)


def test_what_was_in_the_world_for_a_moment_can_be_tracked(render, tmp_path, caplog):
    with roqsim.load(write_world(tmp_path), record="run.npz", capture_fps=50) as sim:
        sim.run(0.03)
        sim.spawn("puck.xml", name="brief", pose=Pose.at(-2, 0, 1e-6))
        sim.run(0.02)
        sim.delete("brief")
        sim.run(4.99)
    report = render("--state run.npz --check --out a.mp4 --view track=brief")
    assert report["camera"]["lookat"] == approx((-2, 0, 0), abs=1e-3)
    render("--state run.npz --check --focus brief")
    assert "'brief' is not in the world at 5.04 s" in caplog.text


def test_the_video_of_a_run_has_every_episode_at_the_speed_of_its_time(write, tmp_path):
    """0.4 s with the puck, a reset and 0.2 s more, then a world whose steps are two frames long."""
    coarse = write("coarse.yaml", "sim: {world: scene.xml, timestep: 0.2}")
    with Session(load_world(str(write_world(tmp_path)), (), Resolver())) as session:
        record_to(session, path="run.npz", fps=10)
        session.simulation.advance(200)
        session.execute(commands.Reset())
        session.simulation.advance(100)
        session.execute(commands.LoadWorld(str(coarse)))
        session.simulation.advance(1)
    RunVideo("run.mp4").draw(Path("run.npz"))
    assert [bool(spot(frame, RED)) for frame in pictures("run.mp4")] == [True] * 8 + [False] * 4


def test_sim_draws_its_video_afterwards(run, tmp_path):
    flags = "--headless --pacing asap --seconds 0.4 --capture-fps 10 --video out/run.webm"
    assert run("sim", write_world(tmp_path), *flags.split())[0] == 0
    assert [bool(spot(frame, RED)) for frame in pictures("out/run.webm")] == [True] * 5
    assert Path("out/run.npz").exists()
