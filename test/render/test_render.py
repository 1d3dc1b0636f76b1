"""`roqsim render`. Coloured balls stand at known places, and a pinhole says where they must show."""

import json
import math
import os
import subprocess
from contextlib import closing
from fractions import Fraction
from pathlib import Path

import av
import mujoco
import numpy as np
import pytest
import trimesh
from PIL import Image
from pytest import approx

import roqsim
from roqsim import Pose, Twist
from roqsim.core import commands
from roqsim.inputs.resources import Resolver
from roqsim.optics.imaging import Channel, Exposure
from roqsim.physics.snapshot import Snapshot
from roqsim.physics.state import State
from roqsim.render.views import Orbit, Size
from roqsim.render.worker import RenderWorker
from roqsim.run.recording import record_to
from roqsim.run.video import RunVideo
from roqsim.session.session import Session
from roqsim.shots import read_shots, render_args
from roqsim.world.loader import load_world

from support.recordings import ROQSIM
from support.worlds import prop, world

pytestmark = pytest.mark.gl

WIDTH, HEIGHT = 160, 120
FOCAL = HEIGHT / 2 / math.tan(math.radians(45 / 2))
CENTRE = approx((WIDTH / 2, HEIGHT / 2), abs=1)
RED, GREEN, BLUE = range(3)
# Without gravity. Green is 1 m to the left of the origin, and the camera `top` 10 m above it.
SCENE = """
<mujoco><option gravity="0 0 0"/><worldbody>
  <geom name="green" size="0.2" pos="0 1 0" rgba="0 1 0 1"/>
  <camera name="top" pos="0 0 10"/>{}
</worldbody></mujoco>
"""
# Red, with a blue nose along its x.
PUCK = """
<mujoco><worldbody><body name="base_link"><freejoint/>
  <geom size="0.2" rgba="1 0 0 1"/><geom size="0.08" pos="0.3 0 0" mass="0" rgba="0 0 1 1"/>
</body></worldbody></mujoco>
"""
ROOF = '<geom type="box" size="3 3 0.05" pos="0 0 2.5"/>'
ABOVE = "--view lookat=0,0,0 distance=10 azimuth=90 elevation=-90"


def write_world(folder, extra="", **sim):
    (folder / "scene.xml").write_text(SCENE.format(extra))
    (folder / "puck.xml").write_text(PUCK)
    (folder / "w.yaml").write_text(
        world(prop("puck.xml", "puck", (0, 0, 1e-6)), world="scene.xml", **sim)
    )
    return folder / "w.yaml"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def glide(tmp_path_factory):
    """Under a roof, the puck rests for 1 s. Then for 2 s it moves along x at 1 m/s and turns 45°/s."""
    folder = tmp_path_factory.mktemp("glide")
    with roqsim.load(write_world(folder, ROOF), record=folder / "run.npz", capture_fps=5) as sim:
        sim.run(0.998)
        sim.set_state("puck", twist=Twist((1, 0, 0), (0, 0, math.pi / 4)))
        sim.run(2.002)
    return folder / "run.npz"


@pytest.fixture
def render(run):
    """The JSON line, with the file's frames as `pictures`. A string is split; a list is not."""

    def render(*flags):
        words = [w for f in flags for w in (f if isinstance(f, list) else str(f).split())]
        code, out, error = run("render", "--size", f"{WIDTH}x{HEIGHT}", "--quality", "fast", *words)
        assert code == 0, error
        report = json.loads(out)
        return report | {"pictures": pictures(report["out"]) if report["out"] else []}

    return render


def pictures(path):
    if path.endswith((".png", ".jpg")):
        return [np.asarray(Image.open(path)).astype(int)]
    with av.open(path) as video:
        return [frame.to_ndarray(format="rgb24").astype(int) for frame in video.decode(video=0)]


def mask(picture, channel):
    return picture[..., channel] > 2 * np.delete(picture, channel, 2).max(axis=2) + 30


def spot(picture, channel):
    """The middle of a colour in pixels from the top left corner, if it shows."""
    rows, columns = np.nonzero(mask(picture, channel))
    return (columns.mean() + 0.5, rows.mean() + 0.5) if len(rows) else None


def at(right, up, depth):
    return approx((WIDTH / 2 + FOCAL * right / depth, HEIGHT / 2 - FOCAL * up / depth), abs=1.2)


@pytest.mark.parametrize("quality", ["fast", "good", "best"])
def test_things_show_where_a_pinhole_puts_them(render, tmp_path, quality):
    (picture,) = render(write_world(tmp_path), ABOVE, "--quality", quality)["pictures"]
    assert picture.shape == (HEIGHT, WIDTH, 3)
    assert (spot(picture, RED), spot(picture, GREEN)) == (CENTRE, at(0, 1, 10))
    assert mask(picture, GREEN).sum() == approx(math.pi * (FOCAL * 0.2 / 10) ** 2, rel=0.35)


def test_view_changes_the_worlds_camera_one_key_at_a_time(render, tmp_path):
    view = {"lookat": [0, 0, 0], "distance": 4, "azimuth": 0, "elevation": 0}
    target = write_world(tmp_path, view=view)
    assert spot(render(target)["pictures"][0], GREEN) == at(-1, 0, 4)
    assert spot(render(target, "--view azimuth=180")["pictures"][0], GREEN) == at(1, 0, 4)
    assert spot(render(target, ["--view", "lookat=0 1 0"])["pictures"][0], GREEN) == CENTRE
    assert spot(render(target, "--camera top --out a.jpg")["pictures"][0], GREEN) == at(0, 1, 10)


def test_the_printed_camera_gives_the_same_picture(render):
    first = render("roqsim_assets:traffic_cone")
    words = [f"{key}={json.dumps(value)}" for key, value in first["camera"].items()]
    second = render("roqsim_assets:traffic_cone", ["--view", *words])
    assert np.array_equal(first["pictures"], second["pictures"])


@pytest.mark.parametrize("size", [0.01, 30])
def test_a_mesh_of_any_size_is_framed(render, size):
    ball = trimesh.creation.icosphere(2, size)
    ball.export("ball.stl")
    camera = render("ball.stl")["camera"]
    assert 0.3 < FOCAL * 2 * size / camera["distance"] / HEIGHT < 0.8
    assert math.hypot(*camera["lookat"][:2]) < size / 2


def test_focus_finds_a_way_past_a_wall(render, tmp_path):
    target = write_world(tmp_path, '<geom type="box" size="0.02 3 3" pos="0.45 0 0"/>')
    found = render(target, "--focus puck")
    assert mask(found["pictures"][0], RED).sum() > 300
    assert spot(render(target, "--focus puck --view azimuth=180")["pictures"][0], RED) is None


def test_focus_comes_closer_to_stay_inside_a_closet(render, tmp_path):
    """From 1.8 times the puck's size the camera would be over 1 m away, and so beyond the walls."""
    walls = "".join(
        f'<geom type="box" size="{" ".join(".01" if a == axis else ".8" for a in range(3))}" '
        f'pos="{" ".join(side if a == axis else "0" for a in range(3))}"/>'
        for axis in range(3)
        for side in ("-.75", ".75")
    )
    report = render(write_world(tmp_path, walls), "--focus puck")
    eye = Orbit(*(report["camera"][key] for key in Orbit._fields)).eye
    assert np.abs(eye).max() < 0.75
    assert spot(report["pictures"][0], RED)


def test_focus_takes_a_bare_geom_and_follows_a_body_that_is_named_like_one(render, write, tmp_path):
    falling = '<body name="b" pos="3 0 0"><freejoint/><geom name="b" size=".1"/></body>'
    target = write_world(tmp_path, falling)
    write("puck.xml", PUCK.replace('<geom size="0.08"', '<geom name="nose" size="0.08"'))
    with roqsim.load(target, record="run.npz") as sim:
        sim.run(0.1)
    assert render("--state run.npz --check --focus b --out a.mp4")["camera"]["track"] == "b"
    assert spot(render(target, "--focus nose")["pictures"][0], BLUE) == approx((80, 60), abs=8)


def test_an_orthographic_camera_draws_near_and_far_at_one_scale(run, tmp_path):
    """Its `fovy` is the picture's height in metres, here 40 pixels to one. It sees nothing behind it."""
    extra = (
        '<camera name="plan" pos="0 0 2" projection="orthographic" fovy="3" resolution="160 120"/>'
        '<geom size=".2" pos="-1 0 -4" rgba="1 0 0 1"/>'
        '<geom name="floor" type="plane" size="0 0 1" pos="0 0 -5" rgba="0 0 1 1"/>'
    )
    target = write_world(tmp_path, extra + ROOF)
    assert "is a plane" in run("render", target, "--focus", "floor")[2]
    assert run("render", target, "--camera", "plan")[0] == 0
    (picture,) = pictures("render.png")
    assert spot(picture, GREEN) == approx((80, 60 - 40), abs=0.5)
    assert mask(picture, BLUE).mean() > 0.9
    assert spot(picture[:, :60], RED) == approx((80 - 40, 60), abs=0.5)


def test_a_sensor_is_looked_through_at_its_own_size(run, load):
    assert (
        run(
            "render",
            "roqsim_mobile:turtlebot4_demo",
            "--camera",
            "oakd_camera",
            "--quality",
            "fast",
        )[0]
        == 0
    )
    live = load("roqsim_mobile:turtlebot4_demo").read("robot/image").pixels
    assert np.median(np.abs(pictures("render.png")[0] - live)) < 8


def test_a_depth_camera_sees_an_infinite_floor_beyond_a_small_scene():
    """From 1 m up and level, a row that is n pixels below the horizon shows it at focal / n."""
    floor = '<mujoco><statistic extent="1"/><worldbody><geom type="plane" size="0 0 1"/>'
    state = State(mujoco.MjModel.from_xml_string(f"{floor}</worldbody></mujoco>"), Fraction(1, 500))
    view, pictures = Orbit((1, 0, 1), 1, 0, 0).view(Size(WIDTH, HEIGHT), 45), []
    with closing(RenderWorker()) as worker:
        snapshot = Snapshot.take(state, 0, 0, {})
        worker.request("camera", Exposure(snapshot, view, Channel.DEPTH, pictures.append))
        worker.wait()
    assert pictures[0].depth[HEIGHT // 2 + 1, WIDTH // 2] == approx(FOCAL / 1.5, rel=0.01)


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


PATH = """
ease: {ease}
wrap: {wrap}
keyframes:
  - {{t: onset, azimuth: 350, distance: 2}}
  - {{t: onset+0.8, azimuth: 10}}
  - {{t: 2.6, distance: 10}}
"""


@pytest.mark.parametrize(
    ("ease", "wrap", "time", "azimuth", "distance"),
    [
        ("linear", True, 0, 350, 2),
        ("linear", True, 1.4, 360, 4),
        ("linear", False, 1.4, 180, 4),
        ("smoothstep", True, 1.4, 360, 2 + 8 * (3 / 16 - 2 / 64)),
        ("linear", True, 3, 370, 10),
    ],
)
def test_each_key_of_a_path_is_its_own_track(
    render, glide, write, ease, wrap, time, azimuth, distance
):
    path = write("path.yaml", PATH.format(ease=ease, wrap=wrap))
    report = render(
        "--state", glide, "--check --at", time, "--camera-path", path, "--view elevation=-33"
    )
    camera = report["camera"]
    assert (camera["azimuth"], camera["distance"]) == approx((azimuth, distance))
    assert (camera["elevation"], [key["t"] for key in report["keyframes"]]) == (-33, [1, 1.8, 2.6])
    assert os.listdir() == ["path.yaml"]


def test_a_still_of_a_path_is_the_clips_frame(render, glide):
    keyframes = [{"t": t, "eye": [-4, t, 0], "target": [0, t, 0]} for t in (0, 2)]
    flags = "--state", glide, ["--camera-path", json.dumps({"keyframes": keyframes})]
    (still,) = render(*flags, "--at 0.4")["pictures"]
    frame = render(*flags, "--to 0.4 --out a.mp4")["pictures"][-1]
    assert [spot(still, GREEN), spot(frame, GREEN)] == [at(-0.6, 0, 4)] * 2


def test_a_path_that_places_the_camera_ends_the_tracking(render, glide):
    path = json.dumps({"keyframes": [{"t": 0, "eye": [-4, 0, 0], "target": [0, 0, 0]}]})
    flags = ["--camera-path", path], "--view track=puck follow_heading=true"
    assert spot(render("--state", glide, *flags)["pictures"][0], GREEN) == at(-1, 0, 4)


@pytest.mark.parametrize(("distance", "removed"), [(10, True), (2, False)])
def test_a_run_that_was_watched_from_above_the_roof_is_drawn_without_it(
    render, tmp_path, distance, removed
):
    with Session(load_world(str(write_world(tmp_path, ROOF)), (), Resolver())) as session:
        recorder = record_to(session, path="run.npz", fps=5)
        recorder.watched_through(Orbit((0, 0, 0), distance, 90, -90))
        session.simulation.advance(100)
    report = render("--state run.npz")
    assert (report["ceiling_removed"], spot(report["pictures"][0], RED)) == (removed, CENTRE)


def test_a_run_in_a_window_keeps_its_camera(render, tmp_path):
    with Session(load_world(str(write_world(tmp_path)), (), Resolver())) as session:
        recorder = record_to(session, path="run.npz", fps=5)
        session.simulation.advance(0)
        for azimuth in (0, 180):
            recorder.watched_through(Orbit((0, 0, 0), 4, azimuth, 0))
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


def test_the_clock_sits_in_its_corner_and_changes(render, glide):
    flags = "--state", glide, "--camera top"
    clock = ["--overlay", '{"clock": {"anchor": "bottom-left", "width": 0.5, "margin": 4}}']
    bare, early, late = (
        render(*flags, *more)["pictures"][0] for more in ([], [clock, "--at 1"], [clock])
    )
    rows, columns = np.nonzero((bare != late).any(axis=2))
    assert (columns.min(), columns.max(), rows.max()) == (4, 4 + 79, HEIGHT - 5)
    assert (early != late).any()


def test_a_package_adds_an_overlay(render, run, glide, write, tmp_path, monkeypatch):
    write("swatch-1.dist-info/METADATA", "Name: swatch\nVersion: 1")
    write("swatch-1.dist-info/entry_points.txt", "[roqsim.render_overlays]\nswatch = swatch:Swatch")
    write(
        "swatch.py",
        """
        from PIL import Image
        from roqsim.render.overlays import Overlay

        class Swatch(Overlay):
            def draw(self, moment, frame):
                return Image.new("RGB", (round(10 * moment.sim_time), 10), "blue")
        """,
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert run("render", "--overlay", "list")[1].split() == ["clock", "swatch"]
    (picture,) = render("--state", glide, "--at 2 --camera top --overlay swatch")["pictures"]
    assert spot(picture, BLUE) == (WIDTH - 12 - 10, 12 + 5)


def test_shots_and_clips_are_drawn_from_their_documents(render, write, tmp_path):
    target = write_world(tmp_path, view={"track": "puck"})
    with roqsim.load(target, record="figures/run.npz", capture_fps=5) as sim:
        sim.run(0.6)
    write("figures/up.yaml", "keyframes: [{t: 0, elevation: -90, azimuth: 90, distance: 5}]")
    shots = write(
        "figures/shots.yaml",
        """
        state: run.npz
        at: 0.2
        png: green.png
        view: {lookat: [0, 1, 0], distance: 3, azimuth: 0, elevation: -90}
        ---
        {state: run.npz, from: 0.2, to: 0.4, video: a.mp4, view: {track: puck},
         camera_path: up.yaml, overlays: [{clock: {anchor: bottom-left}}]}
        """,
    )
    shot, clip = (render(render_args(document)) for document in read_shots(shots))
    assert (shot["out"], spot(shot["pictures"][0], GREEN)) == (
        str(shots.with_name("green.png")),
        CENTRE,
    )
    assert [spot(frame, GREEN) for frame in clip["pictures"]] == [at(0, 1, 5)] * 2


def test_every_bad_shot_is_named_by_its_line(write):
    shots = write("s.yaml", "{state: a.npz, pgn: a.png}\n---\n{state: a.npz, at: 1, video: a.mp4}")
    with pytest.raises(roqsim.WorldError, match=r"(?s)s.yaml:1: .*'png'.*s.yaml:3: .*a shot has"):
        read_shots(shots)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--at 9", "runs from 0 to 3 s"),
        ("--at 1 --out a.mp4", "--at draws a picture"),
        ("--from 1 --out a.png", "make a video"),
        ("--out a.gif", "neither a picture"),
        ("--out a.mp4 --size 161x120", "must be even"),
        ("--size 99999x1", "WIDTHxHEIGHT"),
        ("--view azimut=3", "did you mean 'azimuth'"),
        ("--view distance=-1", "distance"),
        ("--view lookat=1,2", "lookat"),
        ("--view track=pukc", "did you mean 'puck'"),
        ("--view follow_heading=true", "add track=NAME"),
        ("--focus nothing", "named 'nothing'"),
        ("--camera tpo", "did you mean 'top'"),
        ("--camera top --focus puck", "has its own pose"),
        ("--overlay costmap", "those installed are clock"),
        ('--overlay {"clock":{"format":"{t.real}"}}', "its only field is the time"),
        ("--camera-path missing.yaml", "missing.yaml"),
        ('--camera-path {"keyframes":[]}', "needs a keyframe"),
        ('--camera-path {"keyframes":[{"t":0,"eye":[0,0,1]}]}', "go together"),
        (
            '--camera-path {"keyframes":[{"t":1,"azimuth":0},{"t":"onset","azimuth":9}]}',
            "two keyframes",
        ),
        ('--camera-path {"keyframes":[{"t":0,"azimuth":1e308}]}', "azimuth"),
        ("--set sim.timestep=1", "cannot be changed"),
        ("turtlebot4", "was not recorded in"),
    ],
)
def test_a_bad_request_is_explained_and_writes_nothing(run, glide, flags, message):
    code, _, error = run("render", "--state", glide, *flags.split())
    assert (code, message in error) == (2, True), error
    assert not os.listdir()


@pytest.mark.parametrize(("backend", "code"), [("disable", 0), ("glfw", 3)])
def test_without_gl_it_ray_casts_unless_a_back_end_was_demanded(tmp_path, backend, code):
    command = [*ROQSIM, "render", write_world(tmp_path), "--size", "160x120", *ABOVE.split()]
    headless = {name: value for name, value in os.environ.items() if "DISPLAY" not in name}
    headless.pop("PYOPENGL_PLATFORM", None)
    ended = subprocess.run(command, env=headless | {"MUJOCO_GL": backend}, capture_output=True)
    assert (ended.returncode, b"Traceback" in ended.stderr) == (code, False)
    assert code or spot(pictures("render.png")[0], GREEN) == at(0, 1, 10)


def test_lit_surfaces_have_no_speckles_of_shadow(run, tmp_path):
    out = tmp_path / "table.png"
    assert run("render", "industrial_table", "--size", "480x270", "--out", out)[0] == 0
    grey = np.asarray(Image.open(out).convert("L")).astype(int)[60:]  # Less the far tiles.
    sides = grey[:-2, 1:-1], grey[2:, 1:-1], grey[1:-1, :-2], grey[1:-1, 2:]
    middle = grey[1:-1, 1:-1]
    assert ((middle < np.min(sides, axis=0) - 4) & (middle > 120)).sum() < 5


def test_a_mesh_without_a_colour_stands_out_from_the_floor(run, tmp_path):
    trimesh.creation.box((0.3, 0.2, 0.4)).export(tmp_path / "part.stl")
    out = tmp_path / "part.png"
    code, _, err = run("render", tmp_path / "part.stl", "--size", "64x48", "--out", out)
    assert (code, err) == (0, "")
    pixels = np.asarray(Image.open(out)).astype(int)
    assert np.ptp(pixels[24, 32]) > 80
    assert np.ptp(pixels[44, 2]) < 25
