"""Bags, read back by rosbags and by MCAP's own reader, and run captures, by numpy."""

import json
import math

import numpy as np
import pytest
from pytest import approx
from rosbags.highlevel import AnyReader

import roqsim
from roqsim import Pose

from support.bags import decoded
from support.clouds import read_points
from support.paths import DATA
from support.recordings import ROOM, SPEED, driven
from support.worlds import prop, robot, world


@pytest.fixture
def export(run, drive, tmp_path):
    def export(kind, *flags, state=drive):
        code, _, error = run("export", kind, "--state", state, "--out", tmp_path / kind, *flags)
        assert code == 0, error
        return tmp_path / kind

    return export


def test_a_bag_has_the_clock_the_frames_and_the_chosen_sensors(export):
    topics = decoded(export("bag", "--sensor", "lidar", "imu", "--from", 3))
    assert {"/clock", "/tf", "/tf_static", "/odom", "/joint_states", "/scan"} < set(topics)
    assert (len(topics["/clock"]), len(topics["/odom"])) == (301, 151)
    assert len(topics["/scan"]) == 31  # The lidar's own 10 Hz.
    for time, message in topics["/clock"]:
        assert message.clock.sec + message.clock.nanosec / 1e9 == approx(time)
    for time, odometry in topics["/odom"]:
        assert odometry.pose.pose.position.x == approx(driven(time), abs=0.02)
        assert odometry.twist.twist.linear.x == approx(SPEED, abs=0.01)
    time, scan = topics["/scan"][-1]
    assert scan.ranges[270] == approx(5.04 - driven(time), abs=0.02)
    (imu,) = (messages[-1][1] for topic, messages in topics.items() if "imu" in topic)
    assert imu.linear_acceleration.z == approx(9.81, abs=0.1)
    edges = [edge for _, tf in topics["/tf"] + topics["/tf_static"] for edge in tf.transforms]
    parents, frame = {e.child_frame_id: e.header.frame_id for e in edges}, scan.header.frame_id
    while frame in parents:
        frame = parents[frame]
    assert frame == "odom"


def xyz(vector):
    return vector.x, vector.y, vector.z


@pytest.mark.parametrize(("imu_rate", "fps"), [(100, 25), (60, 25), (500, 10), (10, 25)])
def test_a_bag_has_the_messages_of_the_live_run(export, load, tmp_path, imu_rate, fps):
    """The robot is dropped, hits a box, and is teleported; and another box is spawned."""
    driver = robot(
        at=(0, 0, 0.05),
        diff_drive={"test_cmd": [0.3, 0.2]},
        imu={"rate_hz": imu_rate, "accel_stddev": 0.1},
    )
    live = {"imu": [], "scan": [], "odom": [], "joint_states": []}
    wall = prop("box", "box", (0.5, 0), motion="static")
    with load(world(driver, wall), record=tmp_path / "run.npz", capture_fps=fps) as sim:
        for name, messages in live.items():
            sim.subscribe(name, messages.append)
        sim.run(0.214)
        sim.spawn("box", pose=Pose.at(-3, -3))
        sim.run(0.986)
        sim.set_state("robot", Pose.at(0, 2))
        sim.run(0.413)
    topics = decoded(export("bag", "--sensor", "imu", "lidar", state=tmp_path / "run.npz"))
    bag = {name: next(m for topic, m in topics.items() if name in topic) for name in live}
    for name, messages in live.items():
        assert [time for time, _ in bag[name]] == approx([m.time for m in messages]), name

    def undisturbed(name):
        """A teleport shows from the next sample on."""
        pairs = zip(bag[name], live[name], strict=True)
        return [(a, b) for (time, a), b in pairs if not 1.2 < time < 1.2 + 1 / fps]

    assert max(abs(m.linear_acceleration[2]) for m in live["imu"]) > 10
    for exported, sent in undisturbed("imu"):
        assert xyz(exported.linear_acceleration) == approx(sent.linear_acceleration, abs=1e-9)
        assert xyz(exported.angular_velocity) == approx(sent.angular_velocity, abs=1e-9)
    for exported, sent in undisturbed("odom"):
        assert xyz(exported.pose.pose.position) == approx(sent.pose.position, abs=0.003)
    for exported, sent in undisturbed("scan"):
        assert exported.ranges[90] == approx(sent.ranges[90], abs=0.01)


def test_a_bag_has_the_rates_that_the_world_sets_for_ros(export, load, tmp_path):
    bridge = {"ros2_bridge": {"rates": {"imu": 250, "odom": 5}, "clock_rate_hz": 20}}
    with load(world(robot(), bridge), record=tmp_path / "run.npz") as sim:
        sim.run(1)
    topics = decoded(export("bag", "--sensor", "imu", state=tmp_path / "run.npz"))
    (imu,) = (messages for topic, messages in topics.items() if "imu" in topic)
    assert (len(imu), len(topics["/odom"]), len(topics["/clock"])) == (251, 6, 21)


def test_a_bag_has_pictures_and_latches_static_frames(export):
    with AnyReader([export("bag", "--sensor", "oakd_camera", "--from", 5.9)]) as bag:
        by_type = {c.msgtype.rpartition("/")[2]: c for c in bag.connections}
        image, info = (
            bag.deserialize(next(bag.messages([by_type[kind]]))[2], by_type[kind].msgtype)
            for kind in ("Image", "CameraInfo")
        )
        (static,) = bag.topics["/tf_static"].connections
    assert (image.width, image.height, image.encoding) == (info.width, info.height, "rgb8")
    assert len(image.data) == image.step * image.height
    assert image.data.std() > 5
    assert info.k[4] == approx(info.height / 2 / math.tan(math.radians(56.84) / 2), rel=1e-3)
    assert static.ext.offered_qos_profiles[0].durability.name == "TRANSIENT_LOCAL"


@pytest.mark.parametrize(
    ("encoding", "pixel_size"), [("rgb16", 6), ("bgra8", 4), ("bayer_rggb8", 1)]
)
def test_a_bag_has_a_cameras_calibration_encoding_and_noise(
    export, load, tmp_path, encoding, pixel_size
):
    lens = {"fx": 50, "fy": 55, "cx": 14, "cy": 9, "distortion": [-0.1, 0.02, 0.003, 0.004, 0.005]}
    keys = {"width": 32, "height": 24, "pos": [0, 0, 1], "baseline": 0.1, "color_stddev": 0.05}
    camera = {"camera": lens | keys | {"encoding": encoding}}
    with load(world(camera), record=tmp_path / "run.npz") as sim:
        live = sim.read("image").pixels
        sim.run(0.04)
    topics = decoded(export("bag", "--sensor", "camera", "compressed", state=tmp_path / "run.npz"))
    info, image, compressed = (
        topics[f"/camera/{name}"][0][1]
        for name in ("camera_info", "image_raw", "image_raw/compressed")
    )
    assert list(info.d) == lens["distortion"]
    assert list(info.k) == [50, 0, 14, 0, 55, 9, 0, 0, 1]
    assert list(info.p) == [50, 0, 14, -5, 0, 55, 9, 0, 0, 0, 1, 0]
    assert (image.encoding, image.step) == (encoding, 32 * pixel_size)
    assert bytes(image.data) == live.tobytes()
    assert compressed.format.startswith(encoding)


def test_a_bag_has_a_lidars_rings_and_intensities(export, load, tmp_path):
    lidar = {"site": None, "pos": [0, 0, 1], "rays": 8, "channels": 3}
    with load(world({"lidar_3d": lidar}), record=tmp_path / "run.npz") as sim:
        sim.run(0.04)
    topics = decoded(export("bag", "--sensor", "points", state=tmp_path / "run.npz"))
    points = read_points(topics["/points"][0][1])
    assert points.dtype.names == ("x", "y", "z", "intensity", "ring")
    assert points[1, 2].tolist() == approx((0, 5, 0, 0, 1), abs=1e-5)


def test_a_bag_follows_spawns_and_deletes(export, load, tmp_path):
    with load(ROOM, record=tmp_path / "run.npz") as sim:
        sim.run(0.4)
        sim.spawn("turtlebot3_waffle", name="guest", namespace="guest", pose=Pose.at(2, 0))
        sim.run(0.4)
        sim.delete("guest")
        sim.run(0.4)
    topics = decoded(export("bag", state=tmp_path / "run.npz"))
    assert [time for time, _ in topics["/guest/odom"]] == approx(np.linspace(0.44, 0.82, 20))
    assert len(topics["/odom"]) == 61


def test_a_bag_replaces_nothing_and_names_near_misses(export, run, drive):
    flags = "export", "bag", "--state", drive, "--to", 0.1, "--out"
    bag = export("bag", "--to", 0.1)
    assert "needs a new or empty folder" in run(*flags, bag)[2]
    code, _, error = run(*flags, bag.parent / "other", "--sensor", "lidr")
    assert (code, "robot.lidar/scan" in error) == (2, True)
    assert list(bag.parent.iterdir()) == [bag]


def test_pictures_that_a_client_drew_are_refused(run, load, tmp_path):
    remote = {"body": "base_link", "source": "manual"}
    load(world(robot(camera=remote)), record=tmp_path / "run.npz").close()
    flags = "--state", tmp_path / "run.npz", "--out", tmp_path / "bag", "--sensor", "robot.camera"
    code, _, error = run("export", "bag", *flags)
    assert (code, "a client drew its pictures" in error) == (2, True)


def tracks(folder):
    capture, content = json.loads((folder / "capture.json").read_text()), folder / "capture.bin"

    def values(place):
        count = place["samples"] * place["width"]
        flat = np.fromfile(content, "<" + place["dtype"], count, offset=place["off"])
        return flat.reshape(place["samples"], place["width"])

    found = {track["name"]: track | {"values": values(track)} for track in capture["tracks"]}
    return capture, values(capture["time"])[:, 0], found


def test_a_capture_has_what_moved_under_the_scenes_names(export, run, drive, tmp_path):
    capture, times, found = tracks(export("capture"))
    assert (capture["format"], capture["complete"]) == ("robovast.run_capture", True)
    assert times == approx(np.linspace(0, 6, 151))
    base, wheel = found["robot/base_link"], found["robot/left_wheel_joint"]
    assert base["values"][-1] == approx([driven(6), 0, 0, 1, 0, 0, 0], abs=0.02)
    assert (wheel["unit"], wheel["values"][-1, 0]) == ("rad", approx(driven(6) / 0.03575, rel=0.03))
    assert not any(name.startswith("cone") for name in found)
    run("export", "web", "--world", drive.with_name("room.yaml"), "--out", tmp_path / "web")
    scene = json.loads((tmp_path / "web/scene.json").read_text())
    assert set(found) <= {item["name"] for item in scene["bodies"] + scene["joints"]}


def test_a_capture_places_each_body_once(export):
    _, _, found = tracks(export("capture"))
    assert [name for name, track in found.items() if track["kind"] == "pose"] == ["robot/base_link"]
    assert found["robot/left_wheel_joint"]["kind"] == "joint"


@pytest.mark.parametrize("target", ["roqsim_mobile:fault_demo", "turtlebot4", "room.yaml"])
def test_a_capture_names_a_world_that_loads(export, write, tmp_path, monkeypatch, target):
    write("room.yaml", ROOM)
    monkeypatch.chdir(tmp_path)
    with roqsim.load(target, overrides={"sim.timestep": 0.004}, record="run.npz") as sim:
        entities = sim.entities
    capture, _, _ = tracks(export("capture", state=tmp_path / "run.npz"))
    assert capture["overrides"] == {"sim": {"timestep": 0.004}}
    assert capture["world"].startswith("roqsim_") == (target != "room.yaml")
    monkeypatch.chdir("capture")
    with roqsim.load(capture["world"], overrides=capture["overrides"]) as again:
        assert (again.entities, again.timestep) == (entities, 0.004)


def test_a_capture_says_when_a_body_is_there_and_that_it_is_partial(export):
    part = DATA / "version_1.npz.part"
    capture, _, found = tracks(export("capture", state=part))
    assert (capture["complete"], found["box/box"]["present"]) == (False, [[3, 6]])
    assert found["box/box"]["values"][:, 0] == approx(2, abs=1e-3)


def test_an_unnamed_joint_keeps_its_track_when_another_is_deleted(export, load, write, tmp_path):
    slider = """<mujoco><worldbody><body name="rail"><geom size="0.01"/><body name="weight">
        <joint type="slide" axis="0 0 -1"/><geom size="0.1"/></body></body></worldbody></mujoco>"""
    entries = [
        prop(write("s.xml", slider), n, (x, 0, 2), motion="static") for x, n in enumerate("ab")
    ]
    with load(world(*entries), record=tmp_path / "run.npz") as sim:
        sim.run(0.08)
        sim.delete("a")
        sim.run(0.08)
    _, times, found = tracks(export("capture", state=tmp_path / "run.npz"))
    assert found["a/weight/joint_0"]["present"] == [[0, 3]]
    assert found["b/weight/joint_0"]["values"][:, 0] == approx(9.81 * times**2 / 2, abs=0.003)
