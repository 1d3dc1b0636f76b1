"""UDP beacons, by which a server announces its address and whether it has a client."""

import contextlib
import ipaddress
import select
import socket
import time
from typing import NamedTuple, Self

from roqsim.stream.errors import StreamError
from roqsim.stream.protocol import profile as wire
from roqsim.stream.protocol.profile import DEFAULT_PROFILE, WireProfile

LOOPBACK = "127.0.0.1"

_MAGIC = "RAISIM_TCP_DISCOVERY_V1"
# A unicast datagram reaches only one listener. This multicast group reaches all on the machine.
_GROUP = "239.255.59.12"
_MAX_DATAGRAM = 1023
_MOST_SERVERS = 1024


class Beacon(NamedTuple):
    """A server's announcement. `host` is the datagram's source; the other texts are unverified."""

    host: str
    port: int
    version: int
    hostname: str = ""
    program: str = ""
    bind: str = ""
    occupied: bool = False


def encode(beacon: Beacon) -> bytes:
    values = {
        "hostname": beacon.hostname,
        "exe": beacon.program,
        wire.BIND_KEY: beacon.bind,
        wire.STATUS_KEY: wire.STATUS_OCCUPIED if beacon.occupied else wire.STATUS_FREE,
    }
    pairs = (f"{key}={'_'.join(value[:100].split())}" for key, value in values.items())
    words = _MAGIC, str(beacon.port), str(beacon.version), *pairs
    return " ".join(words).encode(errors="replace")


def decode(datagram: bytes, host: str) -> Beacon | None:
    """The beacon in `datagram`, or None if it is something else."""
    text = datagram[:_MAX_DATAGRAM].decode(errors="replace")
    words = ["".join(filter(str.isprintable, word)) for word in text.split()]
    magic, port, version = [*words, "", "", ""][:3]
    if magic != _MAGIC or not (port.isdecimal() and 0 < int(port) < 2**16):
        return None
    values = dict(word.split("=", 1) for word in words[2:] if "=" in word)
    return Beacon(
        host,
        int(port),
        int(version) if version.isdecimal() else 0,
        values.get("hostname", ""),
        values.get("exe", ""),
        values.get(wire.BIND_KEY, ""),
        values.get(wire.STATUS_KEY) == wire.STATUS_OCCUPIED,
    )


class Announcer:
    """Sends beacons. A server on loopback announces itself locally, and any other broadcasts.

    Listeners take the sender's IPv4 address as the server's, so an IPv6-only server sends nothing.
    """

    def __init__(self, host: str, profile: WireProfile) -> None:
        self.local = ipaddress.ip_address(host).is_loopback
        self._port = profile.discovery_port
        self._socket = sender = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        sender.setblocking(False)
        with contextlib.suppress(OSError):
            sender.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_TTL, 0)
            sender.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_IF, socket.inet_aton(LOOPBACK))
            sender.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, not self.local)
        self._targets: list[str] = []
        if host in ("0.0.0.0", "::"):
            self._targets = ["<broadcast>", LOOPBACK, _GROUP]
        elif ":" not in host:
            sender.bind((host, 0))
            self._targets = [LOOPBACK, _GROUP] if self.local else ["<broadcast>"]

    def send(self, beacon: Beacon) -> None:
        for target in self._targets:
            with contextlib.suppress(OSError):  # The server works without discovery.
                self._socket.sendto(encode(beacon), (target, self._port))

    def close(self) -> None:
        self._socket.close()


class Discovery:
    """Listens for the servers on this machine and, with `network`, for those that broadcast."""

    def __init__(self, profile: WireProfile = DEFAULT_PROFILE, *, network: bool = False) -> None:
        self._version = profile.version
        self._heard: dict[tuple[str, int], tuple[float, Beacon]] = {}
        self._sockets: list[socket.socket] = []
        try:
            self._listen("" if network else LOOPBACK, profile.discovery_port)
        except OSError as error:
            self.close()
            message = f"cannot listen on UDP port {profile.discovery_port}: {error.strerror}"
            raise StreamError(message) from None
        with contextlib.suppress(OSError):
            membership = socket.inet_aton(_GROUP) + socket.inet_aton(LOOPBACK)
            listener = self._listen(_GROUP, profile.discovery_port)
            listener.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, membership)

    def _listen(self, host: str, port: int) -> socket.socket:
        listener = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._sockets.append(listener)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((host, port))
        return listener

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        while self._sockets:
            self._sockets.pop().close()

    def servers(self, seconds: float = 0.0) -> list[Beacon]:
        """Listen for `seconds`, then list the servers of this version heard within BEACON_LIFETIME."""
        deadline, late_reads = time.monotonic() + seconds, _MOST_SERVERS
        while late_reads:
            left = max(deadline - time.monotonic(), 0.0)
            if not (ready := select.select(self._sockets, [], [], min(left, 60.0))[0]):
                if left > 60.0:
                    continue
                break
            late_reads -= not left
            datagram, (host, _) = ready[0].recvfrom(_MAX_DATAGRAM)
            if (beacon := decode(datagram, host)) and beacon.version == self._version:
                self._heard.pop((host, beacon.port), None)
                self._heard[host, beacon.port] = time.monotonic(), beacon
                if len(self._heard) > _MOST_SERVERS:
                    del self._heard[next(iter(self._heard))]
        oldest = time.monotonic() - wire.BEACON_LIFETIME
        return sorted(beacon for heard, beacon in self._heard.values() if heard >= oldest)


def discover(
    seconds: float = 2.0, profile: WireProfile = DEFAULT_PROFILE, *, network: bool = False
) -> list[Beacon]:
    """The servers heard within `seconds`. Each server sends a beacon once a second."""
    with Discovery(profile, network=network) as discovery:
        return discovery.servers(seconds)
