"""The wire's bytes: against the specification by hand, and against itself at random."""

import contextlib
import math

import numpy as np
import pytest

from roqsim import InputError, Pose, Twist
from roqsim.stream import ProtocolError, WireProfile, requests
from roqsim.stream.protocol import frame as f
from roqsim.stream.protocol import request_codec
from roqsim.stream.protocol.binary import Deframer, framed
from roqsim.stream.protocol.profile import parse_profile
from roqsim.stream.protocol.reply_codec import Decoder, Encoder
from roqsim.stream.protocol.request_codec import Update

from support.frames import Dice, plain
from support.stream import box, pack, scene, text, update

PROFILE = WireProfile()
UPRIGHT = pack("7f", 1, 2, 3, 1, 0, 0, 0)
TURNED = Pose((1, 2, 3), (0, 0, 0, 1))
REQUESTS = [
    (
        requests.Spawn(
            requests.SpawnKind.MESH, "é", (1, 2, 3, 4, 5, 6), 7, TURNED, Twist((4, 5, 6), (7, 8, 9)),
            requests.BodyType.STATIC, "red", "a.obj",
        ),
        pack("ii", 5, 2) + b"\xc3\xa9" + text("red") + pack("7f", 7, 1, 2, 3, 4, 5, 6)
        + pack("13fi", 1, 2, 3, 4, 5, 6, 7, 8, 9, 0, 0, 0, 1, 2) + text("a.obj"),
    ),
    (requests.AttachWire(31, 2, (0.1, 0.2, 0.3)), pack("iIi3d", 8, 31, 2, 0.1, 0.2, 0.3)),
    (requests.Drag(60, (0.1, 0.2, 0.3)), pack("if3d", 9, 60, 0.1, 0.2, 0.3)),
    (requests.Remove(2**32 - 1), bytes.fromhex("0a000000 ffffffff")),
    (requests.SaveWorld("w.xml"), pack("i", 11) + text("w.xml")),
    (requests.Pause(), bytes.fromhex("64000000")),
    (requests.Resume(), bytes.fromhex("65000000")),
    (requests.Step(1_000_000), bytes.fromhex("66000000 40420f00")),
    (requests.Force(31, 1, (1, 2, 3), (4, 5, 6)), pack("iIi6f", 103, 31, 1, 1, 2, 3, 4, 5, 6)),
    (requests.Torque(31, 1, (4, 5, 6)), pack("iIi3f", 104, 31, 1, 4, 5, 6)),
    (requests.SetPose(31, TURNED), pack("iI7f", 105, 31, 1, 2, 3, 0, 0, 0, 1)),
    (requests.SetCoordinates(31, (0.5, 2)), pack("iIi2f", 106, 31, 2, 0.5, 2)),
]  # fmt: skip


@pytest.mark.parametrize(("value", "packed"), REQUESTS, ids=[type(r).__name__ for r, _ in REQUESTS])
def test_each_request_has_the_specified_bytes(value, packed):
    message, payload = Update(15, 33, (value,)), update(packed, selected=33)
    assert request_codec.encode(message, PROFILE) == payload
    assert request_codec.decode(payload, PROFILE) == message


def test_an_empty_update_is_28_bytes():
    expected = bytes.fromhex("1c000000 25270000 0f00000000000000 00000000 00000000 00000000")
    assert framed(request_codec.encode(Update(15), PROFILE)) == expected


def test_a_reply_with_every_kind_of_block_packed_by_hand():
    look = text("blue") + pack("4f", 1, 1, 1, 0) + UPRIGHT
    filed = pack("ii", 3, 1) + text("leg.obj") + text("/robots") + pack("3i", 0, 2, 0) + look
    inline = (
        pack("3i9f", 3, 0, 9, *range(9)) + pack("5i", 3, 0, 1, 2, 0) + pack("3i", 1, 2, 0) + look
    )
    camera = pack("i", 2) + text("eye") + pack("2i3di2d", 4, 3, 0.1, 9, 1.5, 0, 0, 0) + text("f")
    imu = pack("i", 3) + text("imu") + pack("2d", 80, 30)
    lidar = pack("i", 4) + text("top") + pack("2i5d", 90, 16, -0.2, 0.2, 0.5, 100, 62.8)
    sensors = pack("i", 3) + camera + pack("i?", 1, True) + UPRIGHT
    sensors += imu + pack("i?", 0, False) + UPRIGHT + pack("6f", 0, 0, 9.5, 1, 2, 3)
    sensors += lidar + pack("i?", 0, False) + UPRIGHT
    robot = pack("I?i?i", 30, False, 9, False, 2) + text("dog") + filed + inline + sensors
    grid = pack("4f3i6fi", 1, 2, 10, 20, 3, 2, 6, *range(6), 1) + b"\1\2\3"
    hill = pack("I?i?i", 31, False, 8, False, 1) + text("hill") + pack("i", 10) + grid
    hill += pack("3i", 2, 0, 0) + look + pack("i", 0)
    line = pack("I?i?i", 32, False, -1, True, 1) + text("path") + pack("ii8f", 11, 3, *range(8))
    line += pack("4f", 0.5, 1, 1, 4) + UPRIGHT
    tail = pack("i6f", 1, *range(6)) + pack("i", 0) + pack("i6f2I", 1, *range(6), 30, 31)
    tail += pack("iIfi7f", 1, 40, 2, 1, *range(7))
    tail += pack("5i2f", 1, 1, 1, 1, 1, 0.5, -1) + text("knee") + pack("i6f", 1, 1, 2, 3, 0, 1, 0)
    tail += text("foot") + UPRIGHT + pack("i", 1)
    tail += (
        pack("ii?I", 1, 1, False, 50) + text("load") + pack("i", 1) + text("a") + pack("if", 1, 4)
    )
    prompts = pack("i", 1) + text("run.mp4"), pack("i6d", 4, *range(6)), pack("3i", 6, 640, 480)
    payload = scene(robot, hill, line, prompts=prompts, tail=tail)

    frame = Decoder(PROFILE).decode(payload)
    dog, ground, path = frame.objects
    leg, body = dog.parts
    assert (frame.time, frame.configuration) == (1.5, 7)
    assert frame.prompts == ((1, ("run.mp4",)), (4, (0, 1, 2, 3, 4, 5)), (6, (640, 480)))
    assert (leg.mesh.file, leg.mesh.folder, leg.mask, leg.body) == ("leg.obj", "/robots", 0, 2)
    assert (body.mesh.vertices[2].tolist(), body.mask) == ([6, 7, 8], f.Mask.LINK_COLLISION)
    assert dog.sensors[0].spec[:5] == (4, 3, 0.1, 9, 1.5)
    assert frame.due_cameras == [(dog, 0)]
    assert dog.sensors[1].reading == (0, 0, 9.5, 1, 2, 3)
    assert dog.sensors[2].spec.range_max == 100
    assert ground.parts[0].grid.heights.tolist() == [[0, 1, 2], [3, 4, 5]]
    assert path.instances.rows.tolist() == [[0.5, 1, 1, 4, 1, 2, 3, 1, 0, 0, 0]]
    assert (len(frame.forces), len(frame.torques), frame.contact_tags.tolist()) == (
        1,
        0,
        [[30, 31]],
    )
    assert frame.point_clouds[0][:2] == (40, 2)
    assert frame.detail.joints == (("knee", f.JointKind.REVOLUTE, (1, 2, 3), (0, 1, 0)),)
    assert (frame.detail.coordinates, frame.detail.centre_of_mass) == ((0.5,), None)
    assert frame.charts == (f.Chart(50, None, ((4,),), "load", ("a",)),)
    assert Encoder(PROFILE).encode(frame) == payload


def test_a_known_object_keeps_its_description_and_a_missing_one_is_gone():
    decoder = Decoder(PROFILE)
    decoder.decode(scene(box(30, "a"), box(31, "b")))
    frame = decoder.decode(scene(box(30, at=(4, 5, 6)), box(31, size=(7, 7, 7))))
    assert frame.poses_of(frame.find("a"))[0, :3].tolist() == [4, 5, 6]
    assert frame.find("b").parts[0].size == (7, 7, 7, 0)
    assert [item.name for item in decoder.decode(scene(box(31))).objects] == ["b"]
    with pytest.raises(ProtocolError, match="never described"):
        decoder.decode(scene(box(30)))


@pytest.mark.parametrize(
    ("payload", "reason"),
    [
        (pack("i", 10019) + scene()[4:], "version 10019"),
        (scene(features=1 << 5), "0x20"),
        (scene(box(0, "a")), "tag cannot be 0"),
        (scene(box(30), box(30)), "same tag"),
        (scene(box(30, at=(math.inf, 0, 0))), "not finite"),
        (scene(box(30), seconds=math.nan), "not finite"),
        (scene(box(30), tail=pack("i", 2**31 - 1)), "force count"),
        (scene(box(30)) + b"\0", "trail"),
        (scene(pack("I?i?i", 30, True, 1, False, 2)), "no longer has the parts"),
    ],
)
def test_a_bad_reply_is_refused_and_changes_nothing(payload, reason):
    decoder = Decoder(PROFILE)
    decoder.decode(scene(box(30, "kept")))
    with pytest.raises(ProtocolError, match=reason):
        decoder.decode(payload)
    assert decoder.decode(scene(box(30))).objects[0].name == "kept"


def test_descriptions_cannot_pile_up_from_frame_to_frame(monkeypatch):
    monkeypatch.setattr("roqsim.stream.protocol.reply_codec.MAX_SCENE_BYTES", 30_000)
    encoder, decoder = Encoder(PROFILE), Decoder(PROFILE)
    part = f.Part(f.Shape.MESH, f.Mask.SINGLE_BODY, 0, "", (1, 1, 1, 0), f.Mesh())
    parts = [part] * 3

    def send():
        cloths = (f.SceneObject(n + 1, "", f.Kind.DEFORMABLE, (p,)) for n, p in enumerate(parts))
        frame = f.Frame(15, time=0.0, objects=tuple(cloths), poses=np.zeros((3, 7)))
        decoder.decode(encoder.encode(frame))

    for index in (0, 0, 1, 1, 2):
        send()
        parts[index] = part._replace(mesh=f.Mesh(np.zeros((1000, 3))))
    with pytest.raises(ProtocolError, match="exceed"):
        send()


@pytest.mark.parametrize("seed", range(4))
def test_replies_and_requests_survive_the_round_trip(seed):
    dice = Dice(seed)
    for _ in range(8):
        encoder, decoder = Encoder(PROFILE), Decoder(PROFILE)
        for frame in dice.frames(12):
            assert plain(decoder.decode(encoder.encode(frame))) == plain(frame)
    for message in (dice.message() for _ in range(200)):
        payload = request_codec.encode(message, PROFILE)
        assert plain(request_codec.decode(payload, PROFILE)) == plain(message)


def test_frames_come_out_whole_however_the_bytes_are_split():
    dice = Dice(5)
    payloads = [b"", *(request_codec.encode(dice.message(), PROFILE) for _ in range(3))]
    stream = b"".join(map(framed, payloads))
    cuts = [[cut] for cut in range(len(stream))] + [range(len(stream))]
    for places in cuts:
        deframer, found = Deframer(2**20), []
        for start, end in zip([0, *places], [*places, None], strict=True):
            deframer.feed(stream[start:end])
            found += iter(deframer.take, None)
        assert (found, deframer.partial) == (payloads, False)


@pytest.mark.parametrize("seed", range(3))
def test_every_truncation_is_refused(seed):
    dice, encoder, decoder = Dice(seed), Encoder(PROFILE), Decoder(PROFILE)
    trials = [(decoder.decode, encoder.encode(frame)) for frame in dice.frames(2)]
    for _ in range(10):
        payload = request_codec.encode(dice.message(), PROFILE)
        trials.append((lambda data: request_codec.decode(data, PROFILE), payload))
    for decode, payload in trials:
        for length in range(len(payload)):
            with pytest.raises(ProtocolError):
                decode(payload[:length])
        decode(payload)


@pytest.mark.filterwarnings("error")
def test_damage_is_refused_or_else_leaves_a_sound_frame(mirror):
    dice, outcomes = Dice(11), []
    for _ in range(60):
        encoder, decoder = Encoder(PROFILE), Decoder(PROFILE)
        first, second = map(encoder.encode, dice.frames(2))
        decoder.decode(first)
        for payload in (first, second):
            outcomes.append(False)
            with contextlib.suppress(ProtocolError):
                mirror.update(decoder.decode(dice.damaged(payload)))
                mirror.state.update_poses()
                assert np.isfinite(mirror.state.data.geom_xpos).all()
                outcomes[-1] = True
        for _ in range(20):
            with contextlib.suppress(ProtocolError):
                payload = dice.damaged(request_codec.encode(dice.message(), PROFILE))
                request_codec.encode(request_codec.decode(payload, PROFILE), PROFILE)
    assert 10 < sum(outcomes) < 110


def test_a_profile_moves_the_version_and_the_bits():
    profile = parse_profile(["version=10030", "sim_control=9", "contact_tags=off"])
    pause = pack("i", 100)
    assert request_codec.decode(update(pause, version=10030, features=0x201), profile).requests
    for features in (0b0101, 0b1001, 0b0011):
        with pytest.raises(ProtocolError, match="feature"):
            request_codec.decode(update(pause, version=10030, features=features), profile)


@pytest.mark.parametrize("word", ["verison=1", "version=off", "sim_control=0", "sim_control=64"])
def test_a_bad_profile_is_refused(word):
    with pytest.raises(InputError):
        parse_profile([word])
