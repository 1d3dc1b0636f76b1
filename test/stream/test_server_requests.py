"""What the server does on a client's requests."""

import struct

import numpy as np
import pytest
import trimesh
from PIL import Image
from pytest import approx

from roqsim import Pose, Twist
from roqsim.core import commands
from roqsim.core.commands import RunState
from roqsim.stream import RefusedError, requests
from roqsim.stream.protocol.frame import (
    Kind,
)
from roqsim.stream.requests import BodyType, SpawnKind

from support.stream import (
    ROVER,
    pack,
    receive,
    sized,
    spawn,
    stepped,
    text,
    until,
    update,
)
from support.worlds import prop, robot, world

HIGH = Pose.at(0, 0, 50)


def ball(name="ball", mass=1.0, pose=HIGH, **keys):
    return requests.Spawn(SpawnKind.SPHERE, name, (0.1,), mass, pose, **keys)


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
