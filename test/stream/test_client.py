"""The client against good, busy and broken servers; beacons; and session logs."""

import itertools
import socket

import pytest

from roqsim import InputError
from roqsim.stream import (
    Beacon,
    Client,
    Discovery,
    NoReplyError,
    OccupiedError,
    ProtocolError,
    SessionLog,
    SessionLogError,
    StreamError,
    commands,
    requests,
)
from roqsim.stream.client import reports
from roqsim.stream.protocol import profile as wire

from support.stream import (
    PATIENCE,
    Impostor,
    box,
    pack,
    private_profile,
    reserved_port,
    scene,
    sized,
    stepped,
    until,
    update,
)

MAGIC = b"RAYRAI_TCP_VIEWER_SESSION_V1\n"


def record(microseconds, payload):
    return pack("QI", microseconds, len(payload)) + payload


@pytest.mark.parametrize(
    ("answer", "hang_up", "error", "reason"),
    [
        (b"", False, NoReplyError, "no reply"),
        (sized(scene())[:-1], False, NoReplyError, "no reply"),
        (sized(scene())[:-1], True, ProtocolError, "middle of a frame"),
        (pack("i", 64 * 2**20 + 1), False, ProtocolError, "size is from"),
        (sized(pack("i", 10019) + scene()[4:]), False, ProtocolError, "version 10019"),
        (b"HTTP/1.1 400 Bad Request\r\n\r\n", False, ProtocolError, "size is from"),
        (b"", True, StreamError, "hung up at once"),
    ],
)
def test_a_broken_server_is_an_error_that_says_how(monkeypatch, answer, hang_up, error, reason):
    monkeypatch.setattr(wire, "BEACON_PERIOD", 0.01)
    timeout = 0.1 if error is NoReplyError else PATIENCE
    with Impostor(answer, hang_up=hang_up) as server:
        client = Client(server.address, profile=private_profile(), timeout=timeout)
        with pytest.raises(error, match=reason):
            client.connect()
        assert not client.connected
    assert server.requests == [update()]


def test_a_request_that_must_be_refused_is_not_sent():
    replies = [sized(scene(features=0b1011))] * 2
    with Impostor(*replies) as server, Client(server.address, timeout=PATIENCE) as client:
        client.connect()
        for request in (
            requests.Pause(),
            requests.Spawn(requests.SpawnKind.BOX),
            requests.Remove(-1),
            "pause",
        ):
            with pytest.raises(InputError):
                client.update(request)
        client.update()
    assert server.requests == [update()] * 2


def test_an_occupied_server_is_told_from_silence_and_is_free_afterwards(
    serve, connect, monkeypatch
):
    monkeypatch.setattr(wire, "BEACON_PERIOD", 0.25)
    served = serve("empty_floor")
    first, _ = connect(served)
    with pytest.raises(OccupiedError):
        connect(served, timeout=0.1)
    first.close()
    assert connect(served)[1].find("floor")


def test_frames_go_on_after_a_restart(serve, stack):
    port, profile = stack.enter_context(reserved_port()), private_profile()
    client = stack.enter_context(Client(f"127.0.0.1:{port}", profile=profile))
    with pytest.raises(StreamError, match="cannot connect"):
        client.connect()
    first = serve("turtlebot4", port=port, profile=profile)
    frames = client.frames(1000, reconnect=True)
    assert next(frames).find("robot")
    first.close()
    serve("empty_floor", port=port, profile=profile)
    assert [item.name for item in next(frames).objects] == ["floor"]


@pytest.mark.parametrize("address", ["localhost", ":80", "a:0", "a:65536", "::1:80", "a:x"])
def test_a_bad_address_is_refused(address):
    with pytest.raises(InputError, match="HOST:PORT"):
        Client(address)


def test_a_beacon_is_the_specified_text_and_shows_the_status(serve, connect, monkeypatch, stack):
    monkeypatch.setattr(wire, "BEACON_PERIOD", 0.02)
    listener = stack.enter_context(socket.socket(socket.AF_INET, socket.SOCK_DGRAM))
    listener.bind(("127.0.0.1", 0))
    listener.settimeout(PATIENCE)
    served = serve(
        "empty_floor", profile=wire.WireProfile(discovery_port=listener.getsockname()[1])
    )
    words = listener.recv(1023).decode().split()
    assert words[:3] == ["RAISIM_TCP_DISCOVERY_V1", str(served.server.port), "10021"]
    assert {f"hostname={socket.gethostname()}", "bind=loopback", "status=waiting"} < set(words)
    connect(served)
    until(lambda: b"status=connected" in listener.recv(1023))


def test_discovery_hides_noise_and_other_versions_and_forgets(monkeypatch, stack):
    profile = private_profile()
    discovery = stack.enter_context(Discovery(profile))
    sender = stack.enter_context(socket.socket(socket.AF_INET, socket.SOCK_DGRAM))
    for words in (
        b"\xff" * 2000,
        b"1 10019",
        b"2",
        b"0 10021",
        b"9" * 900 + b" 10021",
        b"8081\t10021 extra=1 exe=\x1b[2Jdemo hostname=lab",
    ):
        datagram = b"RAISIM_TCP_DISCOVERY_V1 " + words
        sender.sendto(datagram, ("127.0.0.1", profile.discovery_port))
    assert until(discovery.servers) == [Beacon("127.0.0.1", 8081, 10021, "lab", "[2Jdemo")]
    monkeypatch.setattr(wire, "BEACON_LIFETIME", 0.0)
    assert discovery.servers() == []


def test_a_log_that_starts_late_still_has_the_descriptions(serve, connect, tmp_path):
    client, _ = connect(serve("turtlebot4"))
    stepped(client, 5)
    client.record(tmp_path / "run.rrtcs")
    last = stepped(client, 5)
    client.close()
    frames = list(SessionLog(tmp_path / "run.rrtcs"))
    assert (frames[0].time, frames[-1].time) == (0.01, 0.02)
    assert frames[-1].find("robot").parts == last.find("robot").parts
    assert (frames[-1].poses == last.poses).all()


def test_a_log_has_the_specified_bytes(tmp_path):
    replies = scene(box(30, "a")), scene(box(30))
    with (
        Impostor(*map(sized, replies)) as server,
        Client(server.address, timeout=PATIENCE) as client,
    ):
        client.record(tmp_path / "run.rrtcs")
        client.connect()
        client.update()
    start = MAGIC + record(0, replies[0])
    content = (tmp_path / "run.rrtcs").read_bytes()
    assert content.startswith(start)
    assert content[len(start) + 8 :] == record(0, replies[1])[8:]


def test_a_replay_keeps_the_recorded_pace_times_its_speed_and_loops(tmp_path, monkeypatch):
    clock = type("Clock", (), {"now": 0.0})
    clock.monotonic = lambda: clock.now
    clock.sleep = lambda seconds: setattr(clock, "now", clock.now + seconds)
    monkeypatch.setattr("roqsim.stream.protocol.session_log.time", clock)
    records = record(0, scene(box(30, "a"))) + record(10**6, scene(box(30)))
    records += record(2 * 10**6, b"") + record(3 * 10**6, scene(box(30, "b")))
    (tmp_path / "run.rrtcs").write_bytes(MAGIC + records)
    frames = SessionLog(tmp_path / "run.rrtcs").play(4, loop=True)
    shown = [(frame.objects[0].name, clock.now) for frame in itertools.islice(frames, 4)]
    assert shown[:3] == [("a", 0), ("a", 0.25), ("b", 0.75)]
    assert shown[3] == ("a", pytest.approx(0.75, abs=0.01))


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "not a session log"),
        (MAGIC.replace(b"V1", b"V2") + record(0, scene()), "not a session log"),
        (MAGIC, "no frames"),
        (MAGIC + record(0, scene())[:-1], "cut short"),
        (MAGIC + pack("QI", 0, 2**26 + 1), "oversized"),
        (MAGIC + record(0, scene(box(30))), "never described"),
    ],
)
def test_a_damaged_log_is_refused(tmp_path, content, reason):
    (tmp_path / "run.rrtcs").write_bytes(content)
    with pytest.raises(SessionLogError, match=reason):
        list(SessionLog(tmp_path / "run.rrtcs"))


def test_a_dump_gives_each_field_one_line(serve, connect, capsys):
    served = serve("turtlebot4")
    served.call(commands.Step(100))
    _, frame = connect(served, trace=reports.print_field)
    assert len(frame.contacts)
    lines = capsys.readouterr().out.strip().splitlines()
    assert all(line.split()[0].isdecimal() and "array" not in line for line in lines)
