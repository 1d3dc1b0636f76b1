"""A served simulation on a thread, and bytes packed by hand from the protocol's description."""

import contextlib
import socket
import struct
import threading
import time

from roqsim.core.commands import RunState, SetRunState
from roqsim.core.pacing import ASAP, Pacer
from roqsim.session import runner
from roqsim.stream import Server, WireProfile
from roqsim.stream.requests import Step

PATIENCE = 30.0
ROVER = """
<robot name="pair"><link name="base"><collision><geometry><box size="1 1 1"/></geometry></collision></link>
<link name="arm"><collision><geometry><sphere radius="0.1"/></geometry></collision></link>
<joint name="turn" type="continuous"><parent link="base"/><child link="arm"/><origin xyz="0 0 1"/></joint>
</robot>
"""
SOFT = """
<mujoco><worldbody>
  <geom name="floor" type="plane" size="0 0 1"/>
  <site name="hook" pos="2 0 2"/>
  <body name="bob" pos="2 0 1"><freejoint/><geom size="0.1"/><site name="eye"/></body>
  <flexcomp name="cloth" type="grid" count="4 3 1" spacing="0.1 0.1 0.1" pos="0 0 5"
            dim="2" radius="0.01">
    <edge equality="true"/></flexcomp>
</worldbody>
<tendon><spatial name="rope" range="0 1" width="0.01">
  <site site="hook"/><site site="eye"/></spatial></tendon>
</mujoco>
"""


@contextlib.contextmanager
def reserved_port():
    """A port that refuses connections, and that only a server which names it can take."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


def private_profile(**keys):
    """With beacons that no other program on the machine hears."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return WireProfile(discovery_port=probe.getsockname()[1], **keys)


def until(condition):
    """The first true value of `condition`."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.002)
    return value


def stepped(client, count, *also, select=0):
    """The frame after that many steps of 2 ms. Every update carries the requests in `also`."""
    end = client.update(*also).time + count * 0.002
    client.update(Step(count), *also)
    return until(lambda: (f := client.update(*also, select=select)).time > end - 1e-9 and f)


class Served:
    """Plays a loaded simulator, paused at first. `call` runs a command on it directly."""

    def __init__(self, sim, port=0, profile=None, pacing=ASAP):
        self.sim, self.session = sim, sim._session
        self.session.run_state = RunState.PAUSED
        self.profile = profile or private_profile()
        self.server = Server(self.session, port, profile=self.profile)
        self.session.attach(self.server)
        self.address = self.server.address
        self._thread = threading.Thread(target=self._play, args=(Pacer(pacing),), daemon=True)
        self._thread.start()

    def _play(self, pacer):
        with self.session:
            runner.run(self.session, pacer, resilient=True)

    def call(self, command):
        return self.session.submit(command).result(PATIENCE)

    def close(self):
        self.session.submit(SetRunState(RunState.QUITTING))
        self._thread.join(PATIENCE)
        assert not self._thread.is_alive()

    def dial(self):
        return socket.create_connection(("127.0.0.1", self.server.port), PATIENCE)


def pack(layout, *values):
    return struct.pack("<" + layout, *values)


def text(string):
    return pack("i", len(string.encode())) + string.encode()


def sized(payload):
    return pack("i", len(payload) + 4) + payload


def update(*requests, version=10021, features=0b1111, selected=0):
    return pack("iQiIi", version, features, 0, selected, len(requests)) + b"".join(requests)


def spawn(code, name="", mass=1.0, size=(1, 1, 1), at=(0, 0, 0), quat=(1, 0, 0, 0), file=""):
    numbers = pack("7f", mass, *size, *[0] * (6 - len(size))) + pack("13f", *at, *[0] * 6, *quat)
    return pack("i", code) + text(name) + text("red") + numbers + pack("i", 0) + text(file)


def scene(*records, seconds=1.5, prompts=(), tail=None, features=0b1111):
    """A reply. The tail is by default no loads, contacts, clouds, detail or charts."""
    head = pack("iQii", 10021, features, 0, len(prompts)) + b"".join(prompts)
    head += pack("id", 0, seconds) + text("") + pack("II", 7, len(records))
    return head + b"".join(records) + (pack("6i", 0, 0, 0, 0, -1, 0) if tail is None else tail)


def box(tag, name=None, at=(0, 0, 0), size=(1, 2, 3)):
    """An object's record; with a name, its first."""
    first = b"" if name is None else text(name) + pack("3i", 0, 2, 0)
    part = text("1, 0, 0, 1") + pack("4f", *size, 0) + pack("7f", *at, 1, 0, 0, 0)
    return pack("I?i?i", tag, name is None, 1, False, 1) + first + part + pack("i", 0)


def receive(connection):
    """One payload, or None if the peer hung up."""
    try:
        head = connection.recv(4, socket.MSG_WAITALL)
        if not head:
            return None
        payload, size = b"", struct.unpack("<i", head)[0] - 4
        while len(payload) < size and (more := connection.recv(size - len(payload))):
            payload += more
    except ConnectionResetError:
        return None
    return payload


class Impostor:
    """A server that answers each request with the next of some raw byte strings, then falls silent."""

    def __init__(self, *answers, hang_up=False):
        self.requests = []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self._thread = threading.Thread(target=self._serve, args=(answers, hang_up), daemon=True)
        self._thread.start()

    def _serve(self, answers, hang_up):
        with self._listener.accept()[0] as connection:
            for answer in answers:
                if (request := receive(connection)) is None:
                    return
                self.requests.append(request)
                connection.sendall(answer)
            while not hang_up and receive(connection) is not None:
                pass

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._thread.join(PATIENCE)
        self._listener.close()
