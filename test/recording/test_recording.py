"""What goes into a recording, and that it comes back."""

import csv
import itertools
import json
import math
import shutil
from fractions import Fraction
from pathlib import Path
from unittest.mock import Mock

import mujoco
import numpy as np
import pytest
import trimesh
from isal import isal_zlib
from PIL import Image
from pytest import approx

import roqsim
from roqsim import Pose
from roqsim.core import commands
from roqsim.core.endpoints import Output
from roqsim.errors import InputError
from roqsim.inputs import xmltext
from roqsim.inputs.resources import Resolver
from roqsim.recording import open_recording
from roqsim.run.recording import record_to
from roqsim.session.session import Session
from roqsim.world.loader import load_world

from support.paths import DATA
from support.recordings import (
    ROOM,
    SPEED,
    TURN_THE_WRIST,
    driven,
    plain,
    positions,
)
from support.worlds import prop, robot, world

SIM = ("sim", "turtlebot4", "--headless", "--pacing", "asap")
BALL = """
<mujoco><worldbody><body name="ball" pos="0 0 100"><freejoint/><geom size="0.1"/></body>
</worldbody></mujoco>
"""
NOISY = world(
    robot(
        diff_drive={"test_cmd": [0.3, 0.4]},
        lidar={"range_stddev": 0.02, "dropout_percent": 5},
        imu={"accel_stddev": 0.1, "gyro_stddev": 0.01},
        lidar_3d={"body": "base_link", "pos": [0, 0, 0.5]},
        ground_truth_pose={},
        contact_monitor={},
    ),
    robot("omni_base", "omni", (0, -2), "omni", omni_drive={"test_cmd": [0.2, 0.1, 0.5]}),
    robot("ackermann_car", "car", (2, 2), "car", ackermann_drive={"test_cmd": [0.3, 0.4]}),
    prop("box", "box", (0.45, 0)),
    {"pedestrian": {"waypoints": [[-2, 0], [-2, 3]]}, "name": "walker"},
)


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def outputs(scene):
    return [key for key, port in scene.ports.items() if isinstance(port.endpoint, Output)]


class Witness:
    """Notes every output of a live simulation, to hold a recording against."""

    def __init__(self, session):
        self.session, self.seen = session, []

    def run(self, seconds):
        for _ in range(round(seconds / 0.2)):
            simulation = self.session.simulation
            simulation.advance(round(0.2 / simulation.dt))
            ports = simulation.scene.ports
            messages = {
                key: plain(simulation.read(ports[key])) for key in outputs(simulation.scene)
            }
            simulation.state.update_poses()
            self.seen.append(
                (simulation.state.stamp, simulation.state.data.geom_xpos.copy(), messages)
            )

    def confirm(self, path):
        replayed = []
        with open_recording(path) as last:
            for episode in range(last.episodes):
                with open_recording(path, episode) as recorded:
                    for time in np.arange(0.2, recorded.times[-1] + 1e-6, 0.2):
                        sample = recorded.at(time)
                        messages = {key: plain(sample.read(key)) for key in outputs(sample.scene)}
                        replayed.append((sample.state.stamp, sample.data.geom_xpos, messages))
        assert self.seen
        for live, again in zip(self.seen, replayed, strict=True):
            assert again[0] == live[0]
            assert again[1] == approx(live[1], abs=1e-12)
            assert again[2].keys() == live[2].keys()
            for key in live[2]:
                assert again[2][key] == live[2][key], key


@pytest.fixture
def witness(write):
    """Record a world. `confirm` closes the session, and compares the replay with what was seen."""
    sessions = []

    def witness(target):
        target = write("world.yaml", target) if "\n" in target else target
        sessions.append(session := Session(load_world(str(target), (), Resolver())))
        record_to(session, path="run.npz")
        return session, Witness(session)

    yield witness
    for session in sessions:
        session.close()


def test_a_fall_replays_as_physics_says(write):
    with roqsim.load(write("fall.xml", BALL), record="run.npz") as sim:
        sim.run(2)
    with open_recording("run.npz") as fall:
        assert fall.times == approx(np.arange(51) / 25)
        assert (fall.fps, fall.partial, fall.episodes) == (25, False, 1)
        assert (np.diff(fall.wall_times) > 0).all()
        assert fall.real_time_factor == approx(2 / np.ptp(fall.wall_times))
        samples = list(fall.range(0.4, 1.2))
        assert [sample.index for sample in samples] == list(range(10, 31))
        for sample in samples:
            time = sample.sim_time
            assert sample.data.qvel[2] == approx(-9.81 * time)
            assert sample.data.body("ball").xpos[2] == approx(100 - 9.81 * time**2 / 2, abs=0.02)


def test_numpy_alone_reads_an_archive_as_the_manual_says(drive):
    with np.load(drive) as archive:
        meta, samples = json.loads(archive["meta"].item()), archive["samples"]
        layout = json.loads(archive["scene/0"].tobytes())["layout"]
        states = archive["state/0/0"]
    assert (meta["format"], meta["format_version"]) == ("roqsim_ros_bridge.recording", 1)
    assert (meta["capture_fps"], meta["capture_every_steps"], meta["complete"]) == (
        [25, 1],
        20,
        True,
    )
    assert samples.dtype.names == ("t", "w", "step", "episode", "generation")
    assert list(layout)[:3] == ["time", "qpos", "qvel"]
    assert states[:, 0] == approx(samples["t"])
    assert states[-1, 1] == approx(driven(6), abs=0.02)
    assert states[-1, 1 + layout["qpos"]] == approx(SPEED, abs=0.01)


def test_recording_does_not_change_the_run(load):
    ends = []
    for record in (None, "run.npz"):
        sim = load(NOISY, record=record)
        sim.run(1)
        ends.append([plain(sim.read("robot/scan")), plain(sim.state("robot"))])
    assert ends[0] == ends[1]


def test_every_sensor_replays_with_its_noise_and_its_memory(witness):
    session, live = witness(NOISY)
    live.run(1.2)
    assert live.seen[-1][2]["robot.contact_monitor/collision"] is True
    session.close()
    live.confirm("run.npz")


def test_an_arm_replays_and_its_gains_are_on_record(witness):
    session, live = witness("roqsim_arms:arm_demo")
    session.execute(commands.Write("arm/joint_trajectory", TURN_THE_WRIST))
    live.run(0.6)
    session.close()
    live.confirm("run.npz")
    with open_recording("run.npz") as recorded:
        wrist = next(row for row in recorded.meta["actuators"]["arm"] if row["name"] == "wrist_1")
    assert (wrist["control"], wrist["p"], wrist["d"]) == ("position", 1000, 100)
    assert (wrist["source"]["p"], wrist["source"]["effort_limit"]) == ("world", "model")


def test_whatever_happens_in_mid_run_replays(witness):
    session, live = witness("roqsim_mobile:fault_demo")
    for command in (
        commands.Spawn("turtlebot3_waffle", "guest", Pose.at(0, 1), namespace="guest"),
        commands.Write("stall/override", True),
        commands.SetEntityState("barrel", Pose.at(1, -1)),
        commands.Spawn("box", "crate", Pose.at(-1, 0, 1)),
        commands.EditGeom("crate/box", size=(0.3, 0.3, 0.1)),
        commands.Write("stall/override", False),
        commands.Delete("guest"),
        commands.Write("slip/override", True),
        commands.Reset(time=False, spawned=False),
        commands.Delete("robot"),
        commands.Reset(),
        commands.LoadWorld("roqsim_mobile:husky_demo"),
    ):
        live.run(0.2)
        session.execute(command)
    live.run(0.4)
    session.close()
    live.confirm("run.npz")
    with open_recording("run.npz", 0) as first:
        friction = [first.at(time).model.geom("floor").friction[0] for time in (1.6, 1.8, 2.0)]
    assert friction == approx([friction[2], 0.001, friction[0]])
    assert friction[0] > 0.1


def test_pushes_edits_and_shapes_replay(witness, tmp_path):
    Image.fromarray(np.arange(64, dtype=np.uint8).reshape(8, 8)).save("map.png")
    trimesh.creation.box().export("block.stl")
    session, live = witness(ROOM)
    base, ball, shape = commands.Body("robot"), commands.Body("ball"), commands.SpawnShape
    for command in (
        shape("sphere", (0.1,), "ball", Pose.at(1, 0, 50), mass=2),
        shape("height_map", (3, 0, 2, 2, 0.01, 0), file=str(tmp_path / "map.png")),
        shape("mesh", pose=Pose.at(-2, 0), motion="static", file=str(tmp_path / "block.stl")),
        commands.ApplyTorque(base, (0, 0, 1)),
        commands.Batch((commands.AttachWire(base, (0, 0, 0.1)), commands.DragWire(20, (1, 1, 0)))),
        commands.SetCoordinates(base, (0, -2, 0.1, 1, 0, 0, 0, 1, 2)),
        commands.SetPose(ball, Pose.at(0, 0, 50)),
        shape("plane", (0.01,)),
        commands.ApplyForce(ball, (0, 0, 50), (10, 0, 0)),
    ):
        session.execute(command)
        live.run(0.2)
    session.close()
    live.confirm("run.npz")
    with open_recording("run.npz") as recorded:
        pushed = [recorded.at(time) for time in (1.68, 1.8)]
        body = pushed[0].scene.frame("ball").body
        assert [sample.data.xfrc_applied[body, 0] for sample in pushed] == [20, 0]


def test_no_sample_is_dropped_after_a_reset():
    with roqsim.load("roqsim_mobile:fault_demo", record="run.npz") as sim:
        for seconds in (1.01, 0.4, 2):
            sim.reset()
            sim.run(seconds)
    first, second, last = (positions("run.npz", episode) for episode in (0, 1, None))
    assert (len(first), len(second), len(last)) == (27, 11, 51)
    assert (first[:26] == last[:26]).all()
    with pytest.raises(InputError, match="no episode 3; it has 0 to 2"):
        open_recording("run.npz", 3)


def test_a_recording_needs_none_of_the_files_that_made_it(write, tmp_path):
    source = tmp_path / "source"
    write(
        "source/statue.xml",
        """
        <mujoco><asset><mesh file="wedge.stl"/><texture name="t" type="2d" file="skin.png"/>
        <material name="m" texture="t"/></asset><worldbody><body name="statue">
        <geom type="mesh" mesh="wedge" material="m"/></body></worldbody></mujoco>
        """,
    )
    trimesh.creation.box((1, 1, 2)).export(source / "wedge.stl")
    Image.new("RGB", (4, 4), (10, 200, 30)).save(source / "skin.png")
    shutil.copy(DATA / "urdf/rover.urdf", source)
    entries = robot(), robot("rover.urdf", "rover", (0, -3), "rover")
    target = write(
        "source/w.yaml", world(*entries, prop("statue.xml", "s", (2, 0), motion="static"))
    )
    with roqsim.load(target, record=source / "run.npz") as sim:
        sim.run(0.4)
        live = sim.read("robot/scan").ranges
    (source / "run.npz").rename("moved.npz")
    shutil.rmtree(source)
    with open_recording("moved.npz") as moved:
        sample = moved.at(0.4)
        assert sample.read("robot/scan").ranges == approx(live)
        assert live[270] == approx(1.5 + 0.04, abs=0.01)
        assert sample.model.texture("s/t").data[0, 0].tolist() == [10, 200, 30]
        assert "<robot" in sample.read("rover/robot_description")


def test_a_recording_runs_no_code_of_its_world(write, run):
    write(
        "counter.py",
        """
        from pathlib import Path
        from roqsim.plugin import Component, Config, Output

        Path("imported").touch()

        class Counter(Component):
            config_type = Config

            def endpoints(self):
                yield Output("count", str, "count", 10, lambda state: "1")
        """,
    )
    target = write("w.yaml", world(robot(), {"counter.py:Counter": {}, "name": "counter"}))
    with roqsim.load(target, record="run.npz") as sim:
        sim.run(0.1)
    Path("imported").unlink()
    code, out, _ = run("state", "--state", "run.npz", "--sensor", "counter")
    assert (code, json.loads(out)["sensors"]) == (0, {"robot.counter/count": {"value": "1"}})
    assert run("state", "--state", "run.npz", "--sensor", "odom")[0] == 0
    assert not Path("imported").exists()


@pytest.mark.parametrize(
    ("asked", "got", "remark"),
    [("10", 10, False), ("30", "500/17", True), ("500/17", "500/17", False), ("900", 500, True)],
)
def test_the_rate_snaps_to_whole_steps(run, caplog, asked, got, remark):
    assert run(*SIM, "--seconds", 0.5, "--record", "--capture-fps", asked)[0] == 0
    with open_recording("run.npz") as recorded:
        assert recorded.fps == Fraction(got)
        assert np.diff(recorded.times[:-1]) == approx(float(1 / Fraction(got)))
    assert (f"recording at {got} fps" in caplog.text) == remark


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        *((f"--record --capture-fps={rate}", "capture rate") for rate in ("0", "-5", "nan", "1/0")),
        ("--record run.mcap", "ends in .npz"),
        ("--record file/run.npz", "cannot record to"),
        ("--video run.gif", "neither a picture"),
        ("--video run.png", "must end in .mp4 or .webm"),
        ("--video file/run.mp4", "cannot write"),
    ],
)
def test_a_bad_request_is_refused_before_the_run(run, tmp_path, flags, message):
    Path("file").touch()
    code, _, error = run(*SIM, *flags.split())
    assert (code, message in error) == (2, True), error
    assert [path.name for path in tmp_path.iterdir()] == ["file"]


def test_an_earlier_run_is_never_overwritten(run, caplog, monkeypatch, tmp_path):
    monkeypatch.setenv("ROQSIM_SIM_POSES", "1")
    run(*SIM, "--seconds", 0.2, "--record")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    run(*SIM, "--seconds", 0.4, "--record")
    assert {path: path.read_bytes() for path in before} == before
    added = {path.name for path in set(tmp_path.iterdir()).difference(before)}
    assert added == {"run-2.npz", "run-2.clock_map.csv", "sim_poses-2.csv", "entities-2.json"}
    assert "run-2.npz" in caplog.text


def test_a_file_that_appears_during_the_run_is_kept():
    with roqsim.load("turtlebot4", record="run.npz") as sim:
        sim.run(0.2)
        Path("run.npz").write_text("somebody's")
    assert Path("run.npz").read_text() == "somebody's"
    assert len(positions("run-2.npz")) == 6


def test_the_environment_asks_for_a_recording_and_flags_win(run, monkeypatch, tmp_path):
    variables = {"RECORD": "env.npz", "CAPTURE_FPS": "5", "CAPTURE_EXPORT_DIR": "capture"}
    for name, value in variables.items():
        monkeypatch.setenv(f"ROQSIM_{name}", value)
    monkeypatch.setenv("SCENARIO_OUTPUT_DIR", "batch")
    monkeypatch.setenv("OUTPUT_DIR", "job")
    run(*SIM, "--seconds", 1)
    monkeypatch.setenv("RUN_OUTPUT_DIR", "own")
    run(*SIM, "--seconds", 1, "--record", "flag.npz", "--capture-fps", 10)
    assert (len(positions("job/env.npz")), len(positions("own/flag.npz"))) == (6, 11)
    assert json.loads(Path("own/capture/capture.json").read_text())["time"]["samples"] == 11
    assert sorted(path.name for path in tmp_path.iterdir()) == ["job", "own"]


@pytest.mark.parametrize(
    ("name", "value", "file"),
    [("SIM_POSES", "1", "sim_poses.csv"), ("CAPTURE_EXPORT_DIR", "c", "c/capture.json")],
)
def test_asking_for_a_file_beside_the_recording_records(run, monkeypatch, name, value, file):
    monkeypatch.setenv(f"ROQSIM_{name}", value)
    run(*SIM, "--seconds", 0.2)
    assert (Path(file).exists(), len(positions("run.npz"))) == (True, 6)


def test_the_pose_series_has_every_named_body_and_the_entity_list_follows(load, monkeypatch):
    monkeypatch.setenv("ROQSIM_SIM_POSES", "1")
    sim = load(ROOM, record="run.npz")
    sim.spawn("ball", name="ball", pose=Pose.at(2, 2, 50, yaw=math.pi / 2))
    sim.run(0.4)
    sim.delete("cone")
    sim.run(0.04)
    # Read while the run is going: nothing is held back.
    with open("sim_poses.csv") as file:
        rows = list(csv.DictReader(file))
    assert list(rows[0])[:4] == ["timestamp", "wall_time", "frame", "position.x"]
    assert {"robot/base_link", "robot/left_wheel"} < {row["frame"] for row in rows}
    (ball,) = (r for r in rows if r["frame"].startswith("ball/") and r["timestamp"] == "0.4")
    assert float(ball["twist.linear.z"]) == approx(-9.81 * 0.4)
    assert [float(ball[f"orientation.{axis}"]) for axis in "xyzw"] == approx(
        [0, 0, 0.5**0.5, 0.5**0.5]
    )
    roster = {e.pop("name"): e for e in json.loads(Path("entities.json").read_text())["entities"]}
    assert roster["robot"] == {"kind": "robot", "body": "robot/base_link", "present": True}
    assert (roster["cone"]["present"], roster["ball"]["present"]) == (False, True)


def test_a_row_is_mujocos_whole_state_less_the_solvers_warm_start(load, write):
    model = """
        <mujoco><worldbody><body name="hook" mocap="true" pos="0 0 2"/>
        <body name="bob" pos="1 0 2"><joint name="lift" type="slide"/><geom size="0.1"/></body>
        </worldbody><equality><weld body1="hook" body2="bob" active="false"/>
        <connect body1="hook" body2="bob" anchor="0 0 0"/></equality>
        <actuator><general joint="lift" dyntype="filter" ctrlrange="1 2"/></actuator></mujoco>
    """
    with load(write("scene.xml", model), record="run.npz") as sim:
        sim.run(0.2)
        sim._simulation.state.data.qacc_warmstart[:] = 0
        live = sim._simulation.snapshot().vector
    with np.load("run.npz") as archive:
        assert archive["state/0/0"][-1, : len(live)].tolist() == live.tolist()


def test_a_sample_can_be_stepped_on_to_the_next(drive):
    """A row is the whole state: the standing robot's drop continues from it."""
    with open_recording(drive) as recorded:
        sample = recorded[1]
        mujoco.mj_step(sample.model, sample.data, 20)
        assert sample.data.qpos == approx(recorded[2].data.qpos, abs=1e-9)


@pytest.mark.parametrize("name", ["version_1.npz", "version_1.npz.part"])
def test_version_1_still_opens(name):
    """Never make these files again. In them a robot drives at 0.2 m/s, in two episodes of 1 s.

    In the second, a box appears 2 m ahead after 0.4 s, and the fault `stall` starts after 0.6 s.
    """
    with open_recording(DATA / name) as old:
        assert (old.episodes, old.fps, len(old)) == (2, 5, 6)
        assert old.partial == name.endswith(".part")
        before, after = old.at(0.4), old.at(0.6)
        travelled = 0.2 * 0.6 - 0.2**2 / (2 * 0.9)
        assert after.data.body("robot/base_link").xpos[0] == approx(travelled, abs=0.01)
        assert after.read("robot/odom").pose.position[0] == approx(travelled, abs=0.01)
        assert after.read("scan").ranges[270] == approx(1.8 + 0.04 - travelled, abs=0.01)
        assert ("box" in before.scene.entities, "box" in after.scene.entities) == (False, True)
        assert [old.at(time).read("stall/override_state") for time in (0.6, 0.8)] == [False, True]
        assert not old.at(0.8).model.actuator("robot/left_wheel_motor").forcerange.any()


def test_version_1_reads_what_its_release_read():
    """Never make this file again. In it a person walks into `a`, a cart with cargo behind its lidar.

    The numbers are those that release 0.1.0 gave.
    """
    with open_recording(DATA / "version_1_sensors.npz") as old:
        # The lidar is 0.22 m ahead of the origin, and looked through the cargo to the wall.
        assert old.at(0).read("a/scan").ranges[0] == approx(5.22, abs=0.03)
        struck = old.at(0.8)
        assert struck.read("a/collision_with") == "pedestrian"
        imu = struck.read("a/imu")
        assert imu.linear_acceleration == approx((-3.9264816, 7.2327448, 15.4058336), abs=1e-5)
        assert imu.angular_velocity == approx((0.0657839, 0.0003533, -0.0858934), abs=1e-6)
        assert struck.read("a/odom").pose.position == approx((0.1415745, 0.0152099, 0), abs=1e-6)
        assert struck.read("a/joint_states").efforts == approx((7.4569808, 34.8080875), abs=1e-5)


@pytest.mark.parametrize(("seconds", "time"), [(0.2, 0.200001), (0.21, 0.21)])
def test_an_edit_after_the_last_sample_gets_one_more(load, seconds, time):
    with load(ROOM, record="run.npz") as sim:
        sim.run(seconds)
        sim.delete("cone")
    with open_recording("run.npz") as recorded:
        assert recorded.times == approx([*np.arange(6) / 25, time], abs=1e-9)
        assert "cone" in recorded.at(0.2).scene.entities
        assert "cone" not in recorded.at(time).scene.entities


@pytest.mark.parametrize("seconds", [0.2, 0.21])
def test_a_last_teleport_is_recorded_and_a_last_reset_is_no_episode(load, seconds):
    with load(ROOM, record="moved.npz") as sim:
        sim.run(seconds)
        sim.set_state("robot", Pose.at(1, -1))
    assert positions("moved.npz")[-2:, :2] == approx(np.array([[0, 0], [1, -1]]), abs=0.01)
    with load(ROOM, record="reset.npz") as sim:
        sim.run(0.2)
        sim.delete("cone")
        sim.reset()
    with open_recording("reset.npz") as recorded:
        assert (recorded.episodes, len(recorded)) == (1, 7)
        assert "cone" not in recorded[-1].scene.entities


def test_a_models_files_may_go_before_the_first_sample(load, write):
    trimesh.creation.box((1, 2, 3)).export("block.stl")
    model = """<mujoco><asset><mesh file="block.stl"/></asset>
        <worldbody><geom type="mesh" mesh="block"/></worldbody></mujoco>"""
    with load(write("scene.xml", model), record="run.npz") as sim:
        Path("block.stl").unlink()
        sim.run(0.04)
    with open_recording("run.npz") as recorded:
        assert sorted(np.ptp(recorded[0].model.mesh_vert, axis=0)) == approx([1, 2, 3])


def test_a_custom_text_with_markup_replays(load, write):
    text = '<custom><text name="note" data="a &lt;b&gt; c"/></custom><worldbody>'
    load(write("scene.xml", BALL.replace("<worldbody>", text)), record="run.npz").close()
    with open_recording("run.npz") as recorded:
        assert recorded[0].model.text_data == b"a <b> c\0"


def test_a_model_may_be_larger_than_a_world_file(drive, monkeypatch):
    """As it is with a spawned mesh or height map, which is written out in digits."""
    monkeypatch.setattr(xmltext, "MAX_BYTES", 100)
    assert positions(drive)[-1, 0] == approx(driven(6), abs=0.02)


def test_a_run_is_told_which_file_has_its_name(load, caplog):
    Path("run.clock_map.csv").touch()
    load("empty_room", record="run.npz").close()
    assert "run.clock_map.csv belongs to an earlier run" in caplog.text


def test_packing_uses_the_fast_deflater(load, monkeypatch):
    """It is handed to zipfile by a private name, which a later Python may drop."""
    fast = Mock(wraps=isal_zlib.compressobj(1, wbits=-15))
    makers = itertools.chain([Mock(return_value=fast)], itertools.repeat(isal_zlib.compressobj))
    monkeypatch.setattr(isal_zlib, "compressobj", lambda *a, **k: next(makers)(*a, **k))
    load("empty_room", record="run.npz").close()
    assert fast.compress.called
