"""What the server shows and does, through a real socket."""

import contextlib
import math
import socket
import struct
import threading

import numpy as np
import pytest
import trimesh
from PIL import Image
from pytest import approx

from roqsim import Pose, Twist
from roqsim.core import commands
from roqsim.core.commands import RunState
from roqsim.stream import Client, RefusedError, StreamError, requests
from roqsim.stream.protocol import profile as wire
from roqsim.stream.protocol.frame import (
    JointKind,
    Kind,
    Mask,
    Prompt,
    PromptKind,
    SensorKind,
    Shape,
    Status,
)
from roqsim.stream.requests import BodyType, SpawnKind

from support.stream import (
    PATIENCE,
    SOFT,
    pack,
    private_profile,
    receive,
    sized,
    spawn,
    stepped,
    text,
    until,
    update,
)
from support.worlds import prop, robot, world

ONE_BOX = """
<mujoco><worldbody><body name="crate" pos="1 2 3"><freejoint/>
  <geom type="box" size="0.5 1 1.5" rgba="1 0 0 1"/></body></worldbody></mujoco>
"""
ROVER = """
<robot name="pair"><link name="base"><collision><geometry><box size="1 1 1"/></geometry></collision></link>
<link name="arm"><collision><geometry><sphere radius="0.1"/></geometry></collision></link>
<joint name="turn" type="continuous"><parent link="base"/><child link="arm"/><origin xyz="0 0 1"/></joint>
</robot>
"""
HIGH = Pose.at(0, 0, 50)


def ball(name="ball", mass=1.0, pose=HIGH, **keys):
    return requests.Spawn(SpawnKind.SPHERE, name, (0.1,), mass, pose, **keys)


def test_the_bytes_of_a_reply_are_as_specified(serve, write):
    with serve(write("box.xml", ONE_BOX)).dial() as peer:
        head = pack("iQiiid", 10021, 0b0101, 0, 0, 0, 0.0) + text("") + pack("II", 1, 1)
        part = text("1, 0, 0, 1") + pack("4f7fi", 1, 2, 3, 0, 1, 2, 3, 1, 0, 0, 0, 0)
        peer.sendall(sized(update(features=0b0101)))
        first = pack("I?i?i", 30, False, 1, False, 1) + text("crate") + pack("3i", 0, 2, 0)
        assert receive(peer) == head + first + part + pack("6i", 0, 0, 0, 0, -1, 0)
        for byte in sized(update(features=0b0101, selected=30)):
            peer.sendall(bytes([byte]))
        detail = pack("5i13f", 0, 7, 6, 1, 0, 1, 2, 3, 1, *[0] * 9) + text("ROOT")
        detail += pack("i6f", 4, 1, 2, 3, 0, 0, 0) + pack("i3f", 0, 1, 2, 3)
        later = pack("I?i?i", 30, True, 1, False, 1)
        assert receive(peer) == head + later + part + pack("4i", 0, 0, 0, 0) + detail + pack("i", 0)


def test_requests_packed_by_hand_are_carried_out(serve):
    served = serve("empty_floor")
    with served.dial() as peer:
        peer.sendall(sized(update(spawn(0, "crate", 2.0, (0.2, 0.2, 0.2), (0, 0, 9)))))
        reply = receive(peer)
        (tag,) = struct.unpack_from("<I", reply, reply.index(text("crate")) - 14)
        pose = pack("iI7f", 105, tag, 1, 2, 50, 1, 0, 0, 0)
        force = pack("iIi6f", 103, tag, 0, 1, 2, 50, 10, 0, 0)
        peer.sendall(sized(update(pack("i", 100), pose, force, pack("ii", 102, 100))))
        assert receive(peer)
        state = until(
            lambda: (s := served.call(commands.GetEntityState("crate"))).time >= 0.2 and s
        )
    assert state.time == 0.2
    assert state.twist.linear == approx((1.2, 0, -9.81 * 0.2))


def test_a_robot_comes_with_its_links_sensors_and_joints(serve, connect):
    client, frame = connect(serve(world(robot(at=(1, 2, None, 0.5)))))
    bot = frame.find("robot")
    masks = [part.mask for part in bot.parts]
    assert bot.kind is Kind.ARTICULATED
    assert masks == sorted(masks)
    assert set(masks) == {Mask.LINK_VISUAL, Mask.LINK_COLLISION}
    frame = stepped(client, 300, select=bot.tag)
    sensors = {sensor.kind: sensor for sensor in frame.find("robot").sensors}
    assert sensors[SensorKind.LIDAR].spec == approx((360, 1, 0, 0, 0.164, 12, 10 * math.tau))
    assert sensors[SensorKind.IMU].reading == approx((0, 0, 9.81, 0, 0, 0), abs=0.05)
    assert sensors[SensorKind.RGB].pose.yaw == approx(0.5, abs=1e-3)
    kinds = [joint.kind for joint in frame.detail.joints]
    assert kinds == [JointKind.FLOATING, JointKind.REVOLUTE, JointKind.REVOLUTE]
    assert frame.detail.pose.position[:2] == approx((1, 2), abs=1e-3)
    assert frame.detail.joints[1].axis == approx((-math.sin(0.5), math.cos(0.5), 0), abs=2e-3)
    assert "rplidar_link" in dict(frame.detail.frames)


@pytest.mark.parametrize("cone", ["pyramidal", "elliptic"])
def test_contacts_carry_the_weight_and_the_friction_with_both_tags(serve, connect, write, cone):
    slope = f"""
    <mujoco><option cone="{cone}" gravity="2 0 -9"/>
    <worldbody><geom name="floor" type="plane" size="0 0 1"/>
    <body name="crate" pos="0 0 0.1"><freejoint/><geom type="box" size="0.2 0.2 0.1" mass="3"/></body>
    </worldbody></mujoco>"""
    client, _ = connect(serve(write("slope.xml", slope)))
    frame = stepped(client, 500)
    assert frame.contacts[:, 3:].sum(axis=0) == approx((-2 * 3, 0, 9 * 3), abs=0.02)
    assert frame.contact_tags.tolist() == [[frame.find("floor").tag, frame.find("crate").tag]] * 4


def test_a_cloth_sends_its_triangles_once_and_a_tendon_is_a_polyline(serve, connect, write):
    client, first = connect(serve(write("soft.xml", SOFT)))
    size = client.reply_size
    frame = stepped(client, 100)
    before, after = (each.find("cloth").parts[0].mesh for each in (first, frame))
    assert (after.vertices.shape, after.triangles.shape) == ((12, 3), (12, 3))
    assert after.triangles is before.triangles
    assert client.reply_size < size
    assert after.vertices[:, 2] == approx(5 - 9.81 * 0.2**2 / 2, abs=0.005)
    rope = frame.find("rope").instances
    assert rope.shape is Shape.POLYLINE
    assert rope.rows.tolist() == [approx((0, 0.02, 0.02, 1, 2, 0, 1.5, 1, 0, 0, 0), abs=2e-3)]


def test_all_eight_spawns_appear_as_asked_and_can_be_removed(serve, connect, tmp_path, write):
    Image.fromarray(np.array([[0, 10, 20], [30, 40, 50]], np.uint8)).save(tmp_path / "map.png")
    trimesh.creation.box((1, 2, 3)).export(tmp_path / "block.stl")
    write("rover.urdf", ROVER)
    client, before = connect(serve(world()))
    frame = client.update(
        requests.Spawn(SpawnKind.BOX, "a", (1, 2, 3), pose=Pose.at(1, 0, 9), appearance="blue"),
        requests.Spawn(SpawnKind.SPHERE, "b", (0.5,), twist=Twist((1, 2, 3), (4, 5, 6))),
        requests.Spawn(SpawnKind.CYLINDER, "c", (0.5, 2), body_type=BodyType.STATIC),
        requests.Spawn(SpawnKind.CAPSULE, "d", (0.25, 1), body_type=BodyType.KINEMATIC),
        requests.Spawn(SpawnKind.HEIGHT_MAP, "e", (5, 6, 4, 2, 0.1, -1), file="map.png"),
        requests.Spawn(SpawnKind.MESH, "f", file="block.stl"),
        requests.Spawn(SpawnKind.PLANE, "g", (-2,)),
        requests.Spawn(SpawnKind.ARTICULATED, "h", file="rover.urdf", pose=Pose.at(3, 3, 1)),
    )
    a, b, c, d, e, f, g, h = (frame.find(name) for name in "abcdefgh")
    assert (a.kind, a.parts[0].appearance, a.parts[0].size) == (
        Kind.BOX,
        "0, 0, 1, 1",
        (1, 2, 3, 0),
    )
    assert frame.poses_of(a).tolist() == [[1, 0, 9, 1, 0, 0, 0]]
    assert client.update(select=b.tag).detail.velocities == approx((1, 2, 3, 4, 5, 6))
    assert [(item.kind, item.parts[0].size[:2]) for item in (c, d, g)] == [
        (Kind.CYLINDER, (0.5, 2)),
        (Kind.CAPSULE, (0.25, 1)),
        (Kind.GROUND, (-2, 0)),
    ]
    grid = e.parts[0].grid
    assert (e.kind, grid.centre, grid.extent) == (Kind.HEIGHT_MAP, (5, 6), (4, 2))
    assert grid.heights == approx(np.array([[-1, 0, 1], [2, 3, 4]]), abs=1e-5)
    assert np.ptp(f.parts[0].mesh.vertices, axis=0) == approx((1, 2, 3), abs=1e-5)
    assert h.kind is Kind.ARTICULATED
    assert frame.configuration != before.configuration
    after = client.update(*(requests.Remove(item.tag) for item in (a, b, c, d, e, f, g, h)))
    assert [item.tag for item in after.objects] == [item.tag for item in before.objects]


def test_an_edited_mesh_or_height_map_keeps_its_tag(serve, connect, tmp_path):
    Image.fromarray(np.array([[0, 1], [2, 3]], np.uint8)).save(tmp_path / "map.png")
    served = serve(world())
    client, _ = connect(served)
    spawned = requests.Spawn(SpawnKind.HEIGHT_MAP, "hill", (0, 0, 2, 2, 1, 0), file="map.png")
    before = client.update(spawned).find("hill")
    served.call(commands.EditGeom("hill/shape", heights=[[0, 5], [1, 2]]))
    after = client.update().find("hill")
    assert after.tag == before.tag
    assert after.parts[0].grid.heights == approx(np.array([[0, 5], [1, 2]]), abs=1e-5)


def test_forces_wait_for_a_step_and_are_shown_while_they_act(serve, connect):
    client, _ = connect(serve("empty_floor"))
    tag = client.update(ball(mass=4.0)).find("ball").tag
    pushes = (
        requests.Force(tag, 0, HIGH.position, (10, 0, 0)),
        requests.Torque(tag, 0, (0, 0, 0.016)),
    )
    assert client.update(*pushes, select=tag).detail.velocities == (0,) * 6
    frame = stepped(client, 1)
    assert frame.forces[0, 3:] == approx((40, 0, 0))
    assert frame.torques[0, 3:] == approx((0, 0, 0.016))
    frame = stepped(client, 99, select=tag)
    assert not len(frame.forces)
    assert frame.detail.velocities == approx((1.2, 0, -9.81 * 0.2, 0, 0, 0.12), abs=1e-4)


def test_the_wire_pulls_only_while_updates_drag_it(serve, connect):
    client, _ = connect(serve("empty_floor"))
    tag = client.update(ball(mass=7.0)).find("ball").tag
    client.update(requests.AttachWire(tag, 0, HIGH.position))
    held = stepped(client, 1500, requests.Drag(60, (1, 0, 50)), select=tag).detail
    assert held.pose.position == approx((1, 0, 50 - 9.81 / 60), abs=1e-3)
    assert stepped(client, 100, select=tag).detail.velocities[2] == approx(-9.81 * 0.2, abs=0.03)
    client.update(requests.AttachWire(tag + 99, 0, (0, 0, 0)), requests.Drag(60, (0, 0, 0)))


def test_edits_apply_while_paused_and_a_resume_drops_queued_steps(serve, connect):
    served = serve(world(robot(), prop("ball", "ball", at=(2, 0))), pacing=1e-6)
    client, frame = connect(served)
    bot, tag = frame.find("robot").tag, frame.find("ball").tag
    coordinates = (1, 1, 0.5, 1, 0, 0, 0, 0.25, -0.5)
    frame = client.update(
        requests.SetCoordinates(bot, coordinates), requests.SetPose(tag, HIGH), select=bot
    )
    assert (frame.time, frame.detail.coordinates) == (0, coordinates)
    assert client.update(select=tag).detail.pose == HIGH
    client.update(requests.Step(1_000_000), requests.Resume())
    assert served.call(commands.GetRunState()) is RunState.PLAYING
    assert client.update(requests.Pause()).time == 0
    assert not served.session.stepping


def test_a_saved_world_has_what_was_spawned(serve, connect, load, tmp_path):
    client, _ = connect(serve(world()))
    client.update(ball())
    client.update(requests.SaveWorld("out/saved.xml"))
    assert load(tmp_path / "out/saved.xml").state("ball/base_link").pose == HIGH


def test_prompts_reach_the_client_once(serve, connect):
    served = serve(world(robot()))
    client, frame = connect(served)
    server = served.server
    server.set_camera((1, 2, 3), (0, 0, 0.5))
    server.focus("robot")
    server.focus("nobody")
    server.start_video("run.mp4")
    server.request_screenshot()
    server.stop_video()
    assert client.update().prompts == (
        Prompt(PromptKind.CAMERA, (1, 2, 3, 0, 0, 0.5)),
        Prompt(PromptKind.FOCUS, (frame.find("robot").tag,)),
        Prompt(PromptKind.START_VIDEO, ("run.mp4",)),
        Prompt(PromptKind.SCREENSHOT),
        Prompt(PromptKind.STOP_VIDEO),
    )
    assert client.update().prompts == ()


def test_without_a_world_it_hibernates_and_at_its_end_it_says_so(serve, connect):
    served = serve(world(robot()))
    client, first = connect(served)
    served.call(commands.UnloadWorld())
    assert client.update().status is Status.HIBERNATING
    served.call(commands.LoadWorld("turtlebot4"))
    assert {item.tag for item in client.update().objects}.isdisjoint(first.first_rows)
    served.close()
    with pytest.raises(StreamError, match="has ended"):
        client.update()


GOOD = spawn(1, "witness")
BAD_FRAMES = {
    "version 10019": sized(update(GOOD, version=10019)),
    "needs the sim control": sized(update(GOOD, pack("i", 100), features=0b1011)),
    "size is from 4": pack("i", 32 * 2**20 + 1),
    "not -1": pack("i", -1),
    "middle of a frame": sized(update(GOOD))[:-3],
    "no room": sized(update(GOOD, pack("ii", 11, 60000))),
    "trail": sized(update(GOOD) + b"\0"),
    "count 4097": sized(update(*[pack("i", 100)] * 4097)),
    "code 12": sized(update(GOOD, pack("i", 12))),
    "not finite": sized(update(GOOD, spawn(0, at=(math.nan, 0, 0)))),
    "unit length": sized(update(GOOD, spawn(0, quat=(2, 0, 0, 0)))),
    "mass above zero": sized(update(GOOD, spawn(0, mass=0))),
    "dimensions above zero": sized(update(GOOD, spawn(2, size=(1, 0)))),
    "step count": sized(update(GOOD, pack("ii", 102, 0))),
    "alone": sized(update(GOOD, pack("i", 11) + text("a.xml"))),
    ".png": sized(update(GOOD, spawn(4, size=(0, 0, 1, 1, 1, 0), file="a.jpg"))),
    "does not exist": sized(update(GOOD, spawn(5, file="missing.obj"))),
    "has no faces": sized(update(GOOD, spawn(5, file="broken.stl"))),
    "broken.urdf": sized(update(GOOD, spawn(7, file="broken.urdf"))),
    "outside the folders": sized(update(GOOD, spawn(7, file="../secret.urdf"))),
    "link.urdf' is outside": sized(update(GOOD, spawn(7, file="link.urdf"))),
    "outside the world's folder": sized(update(pack("i", 11) + text("../saved.xml"))),
    "no body has the tag": sized(update(GOOD, pack("iIi3f", 104, 999, 0, 0, 0, 1))),
    "type 7 is unknown": sized(pack("iQi", 10021, 15, 7)),
    "no manual camera": sized(
        pack("iQiiIi", 10021, 15, 1, 1, 5, 2) + text("x") + pack("iif", 1, 1, 1)
    ),
}


def test_a_bad_frame_is_logged_applies_nothing_and_drops_only_its_client(
    serve, connect, write, tmp_path, caplog
):
    served = serve(write("inner/world.yaml", world(robot())))
    write("inner/broken.stl", "solid nothing")
    write("inner/broken.urdf", "<robot><link")
    (tmp_path / "inner/link.urdf").symlink_to(write("secret.urdf", ROVER))
    for reason, frame in BAD_FRAMES.items():
        caplog.clear()
        with served.dial() as peer:
            peer.sendall(sized(update()))
            assert receive(peer)
            peer.sendall(frame)
            if reason == "middle of a frame":
                peer.shutdown(socket.SHUT_WR)
            assert receive(peer) is None, reason
        assert reason in caplog.text
        assert "Traceback" not in caplog.text
    assert served.call(commands.ListEntities()) == ["robot"]
    assert served.call(commands.GetRunState()) is RunState.PAUSED
    assert not (tmp_path / "saved.xml").exists()
    assert connect(served)[1].find("robot")


@pytest.mark.parametrize(
    ("request_for", "reason"),
    [
        (lambda tag: requests.SetPose(tag, Pose()), "takes coordinates"),
        (lambda tag: requests.SetCoordinates(tag, (0,)), "has 9 coordinates"),
        (lambda tag: requests.SetCoordinates(tag, (0,) * 9), "unit quaternion"),
        (lambda tag: requests.Force(tag, 3, (0, 0, 0), (0, 0, 1)), "no body 3"),
    ],
)
def test_a_request_that_does_not_fit_the_robot_is_refused(
    serve, connect, caplog, request_for, reason
):
    client, frame = connect(serve(world(robot())))
    with pytest.raises(RefusedError):
        client.update(request_for(frame.find("robot").tag))
    assert reason in caplog.text
    assert client.connect().find("robot").tag > frame.find("robot").tag


@pytest.mark.parametrize("manner", ["silent", "dripping", "deaf"])
def test_a_stalling_client_is_dropped_while_physics_goes_on(serve, monkeypatch, caplog, manner):
    monkeypatch.setattr(wire, "IDLE_TIMEOUT", 0.3)
    monkeypatch.setattr(wire, "REPLY_TIMEOUT", 0.3)
    served = serve("warehouse" if manner == "deaf" else "empty_floor", pacing=1.0)
    served.call(commands.SetRunState(RunState.PLAYING))
    with served.dial() as peer:
        peer.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        peer.sendall(
            {"silent": b"", "dripping": pack("i", 2**20), "deaf": sized(update()) * 2000}[manner]
        )

        def dropped():
            if manner == "dripping" and served.server.connected:
                with contextlib.suppress(ConnectionError):
                    peer.send(b"\0")
            return "dropped the client" in caplog.text

        until(dropped)
    assert "within 0.3 s" in caplog.text
    assert served.call(commands.GetEntityState("world")).time > 0


def test_a_taken_port_gives_way_to_the_next(load):
    profile = private_profile()
    first = load("empty_floor").serve(0, profile=profile)
    second = load("empty_floor").serve(first.port, profile=profile)
    assert first.host == "127.0.0.1"
    assert first.port < second.port <= first.port + 63


def test_a_program_that_embeds_the_server_is_held_by_a_pause(load):
    sim, profile = load("empty_floor"), private_profile()
    server = sim.serve(0, pacing="asap", profile=profile)
    times, done = [], threading.Event()

    def program():
        while not done.is_set():
            sim.step(10)
            times.append(sim.time)

    thread = threading.Thread(target=program, daemon=True)
    thread.start()
    with Client(server.address, profile=profile, timeout=PATIENCE) as client:
        client.connect()
        start = client.update(requests.Pause()).time
        client.update(requests.Step(35))
        until(lambda: client.update().time > start + 0.07 - 1e-9)
        assert client.update().time == approx(start + 0.07, abs=1e-9)
        done.set()
        client.update(requests.Resume())
    thread.join(PATIENCE)
    assert np.diff(times) == approx(0.02)


@pytest.mark.parametrize("file", ["private:x.urdf", "private:plan.urdf", "../private/plan.urdf"])
def test_a_refusal_lists_nothing_of_a_forbidden_folder(serve, connect, write, caplog, file):
    write("private/plans.urdf", ROVER)
    served = serve(write("inner/world.yaml", world(robot())))
    with pytest.raises(RefusedError):
        connect(served)[0].update(requests.Spawn(requests.SpawnKind.ARTICULATED, file=file))
    assert "outside the folders" in caplog.text
    assert "plans" not in caplog.text


def test_a_save_of_a_bundled_world_goes_to_the_working_folder(
    serve, connect, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    served = serve("empty_floor")
    client, _ = connect(served)
    client.update(requests.SaveWorld("saved.xml"))
    assert (tmp_path / "saved.xml").exists()
    inside = served.session.world.resolver.base / "saved.xml"
    assert not inside.exists()
    with pytest.raises(RefusedError):
        client.update(requests.SaveWorld(str(inside)))
