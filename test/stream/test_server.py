"""The server's port, its hold on a client, and its life beside a program."""

import contextlib
import socket
import threading

import numpy as np
import pytest
from pytest import approx

from roqsim.core import commands
from roqsim.core.commands import RunState
from roqsim.stream import Client, StreamError, requests
from roqsim.stream.protocol import profile as wire
from roqsim.stream.protocol.frame import (
    Status,
)

from support.stream import (
    PATIENCE,
    pack,
    private_profile,
    sized,
    until,
    update,
)
from support.worlds import robot, world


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
