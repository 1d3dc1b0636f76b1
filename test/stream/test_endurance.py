"""A conversation with a peer that is slow, and its end."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from roqsim.session import changes
from roqsim.stream import Client, EndedError, NoReplyError, RefusedError, StreamError, requests
from roqsim.stream.protocol import profile as wire
from roqsim.stream.protocol.frame import Status
from roqsim.stream.server.frame_builder import FrameBuilder

from support.stream import PATIENCE, pack, receive, sized, spawn, until, update
from support.worlds import robot, world

MANUAL = world(robot(camera={"width": 8, "height": 6, "source": "manual"}))
FAREWELL = pack("i", Status.TERMINATING)
NO_MESSAGE = pack("3i", Status.RENDERING, 0, 1)


class Gate:
    """Holds a function up until it is opened. `reached` is set once a call waits."""

    def __init__(self):
        self.reached, self.opened = threading.Event(), threading.Event()

    def before(self, function):
        def held(*arguments):
            self.reached.set()
            assert self.opened.wait(PATIENCE)
            return function(*arguments)

        return held

    def open_after(self, seconds):
        """The wait stands for slow work, so it has to outlast a time limit."""
        assert self.reached.wait(PATIENCE)
        threading.Timer(seconds, self.opened.set).start()


@pytest.fixture
def gate():
    yield (gate := Gate())
    gate.opened.set()


@pytest.fixture
def pool():
    with ThreadPoolExecutor(2) as pool:
        yield pool


def test_a_server_that_ends_during_a_slow_reply_still_says_so(serve, run, gate, pool, monkeypatch):
    served = serve("empty_floor")
    monkeypatch.setattr(FrameBuilder, "frame", gate.before(FrameBuilder.frame))
    ending = pool.submit(lambda: (gate.open_after(0.8), served.close()))
    code, _, err = run("connect", served.address)
    ending.result()
    assert code == 0, err


def test_a_client_that_is_drawing_hears_of_the_end(serve, connect):
    served = serve(MANUAL)
    with pytest.raises(EndedError):
        connect(served, photographer=lambda _: served.close() or ())


def test_a_request_that_comes_too_late_is_not_a_refusal(serve, connect, gate, monkeypatch):
    served = serve("empty_floor")
    client, _ = connect(served)
    monkeypatch.setattr(served.server, "close", gate.before(served.server.close))
    threading.Thread(target=served.close).start()
    assert gate.reached.wait(PATIENCE)
    with pytest.raises(EndedError):
        client.update(requests.Pause())
    gate.opened.set()


def test_a_waiting_client_hears_of_the_end(serve, connect):
    served = serve("empty_floor")
    connect(served)
    with served.dial() as second:
        second.sendall(sized(update()))
        served.close()
        assert receive(second)[12:16] == FAREWELL


def test_a_server_that_dies_before_its_first_reply_is_not_blamed_for_its_version(pool):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        client = Client(f"127.0.0.1:{listener.getsockname()[1]}", timeout=PATIENCE)
        dialling = pool.submit(client.connect)
        until(lambda: client.connected)
    with pytest.raises(StreamError, match="went away"):
        dialling.result()


def test_a_late_first_reply_is_not_an_occupied_server(serve, connect, gate, monkeypatch):
    monkeypatch.setattr(wire, "BEACON_PERIOD", 0.1)
    served = serve("empty_floor")
    monkeypatch.setattr(FrameBuilder, "frame", gate.before(FrameBuilder.frame))
    with pytest.raises(NoReplyError, match="no reply"):
        connect(served, timeout=0.3)
    gate.opened.set()


@pytest.mark.parametrize("file", ["", "missing.obj"])
def test_a_slow_spawn_outlasts_the_timeout(serve, connect, gate, pool, monkeypatch, file):
    served = serve("empty_floor")
    client, _ = connect(served)
    client._timeout = 0.3
    monkeypatch.setattr(wire, "BUSY_PERIOD", 0.02)
    monkeypatch.setattr(changes, "apply", gate.before(changes.apply))
    pool.submit(gate.open_after, 0.5)
    if file:
        with pytest.raises(RefusedError):
            client.update(requests.Spawn(requests.SpawnKind.MESH, "new", file=file))
    else:
        assert client.update(requests.Spawn(requests.SpawnKind.BOX, "new", (1, 1, 1))).find("new")


def test_any_client_gets_replies_while_its_spawn_loads(serve, gate, monkeypatch):
    served = serve("empty_floor")
    monkeypatch.setattr(wire, "BUSY_PERIOD", 0.02)
    monkeypatch.setattr(changes, "apply", gate.before(changes.apply))

    def exchange(*batch):
        peer.sendall(sized(update(*batch)))
        return receive(peer)

    with served.dial() as peer:
        peer.settimeout(wire.REPLY_TIMEOUT)
        for batch in ([spawn(0, "first")], [], [spawn(0, "second")]):
            assert exchange(*batch)[12:] == NO_MESSAGE
        gate.opened.set()
        scene = until(lambda: len(reply := exchange()) > 24 and reply)
    assert b"first" in scene
    assert b"second" in scene


def test_a_slow_client_stays_until_another_waits(serve, connect, monkeypatch, caplog):
    monkeypatch.setattr(wire, "REPLY_TIMEOUT", 0.1)
    served = serve(MANUAL)
    slow, _ = connect(served, photographer=lambda _: threading.Event().wait(0.4) or ())
    monkeypatch.setattr(wire, "IDLE_TIMEOUT", 0.1)
    assert slow.update().find("robot")
    assert "dropped" not in caplog.text
    assert connect(served)[1].find("robot")
    assert "another is waiting" in caplog.text


def test_a_client_with_later_features_is_answered_with_ours(serve):
    with serve("empty_floor").dial() as peer:
        peer.sendall(sized(update(spawn(0, "new"), features=0xFFF)))
        reply = receive(peer)
    assert reply[:12] == pack("iQ", 10021, 0b1111)
    assert b"new" in reply
