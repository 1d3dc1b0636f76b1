"""The protocol's constants, including our guesses at what RaiSim 2.x does not publish."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any

from roqsim.errors import InputError, NotFoundError

DEFAULT_PORT = 8080
SPARE_PORTS = 63
FIRST_TAG = 30

MAX_SERVER_FRAME = 32 * 2**20
MAX_CLIENT_FRAME = 64 * 2**20
MAX_REQUESTS = 4096
MAX_STEPS = 1_000_000
MAX_IMAGE_SIDE = 8192
MAX_IMAGE_PIXELS = 2**23

# Wall seconds.
REPLY_TIMEOUT = 5.0
IDLE_TIMEOUT = 10.0
BUSY_PERIOD = 1.0  # Between the replies of a server that is still carrying out a request.
BUSY_TIMEOUT = 600.0  # How long a client waits for such a server.
BEACON_PERIOD = 1.0
BEACON_LIFETIME = 8.0

# The guesses. Each is our own choice, and a RaiSim peer may differ.
STEP_LAYOUT = "<i"  # count
FORCE_LAYOUT = "<Ii3f3f"  # tag, body, point, force per kg
TORQUE_LAYOUT = "<Ii3f"  # tag, body, torque
POSE_LAYOUT = "<I3f4f"  # tag, position, quaternion
COORDINATES_LAYOUT = "<I"  # tag, followed by f32[]
SENSOR_UPDATE_LAYOUT = "<i"  # count, after the header that an update has
CONTACT_TAG = "<u4"
LENS_BYTES = 0  # We assume that a camera's projection and intrinsics are not sent.
BIND_KEY = "bind"
STATUS_KEY, STATUS_OCCUPIED, STATUS_FREE = "status", "connected", "waiting"
MAX_STRING = 65536
QUATERNION_TOLERANCE = 1e-3
# Guesses that are conventions and not numbers:
# - A reply still has the `map` string.
# - A deformable is an inline mesh that changes, and gets a new tag with new triangles.
#   Without the delta feature, it is described afresh in every reply.
# - A height map's grid lies in the frame of its pose. A PNG's first row has the least y.
# - A lidar's spin rate is in rad/s.
# - A reply with no scene means that the client's requests are still being carried out.
# - An empty record in a session log clears the scene.


@dataclass(frozen=True)
class WireProfile:
    """What both ends must agree on. A feature is the position of its bit, or None if it is off."""

    version: int = 10021
    explicit_header: int | None = 0
    deformable_delta: int | None = 1
    sim_control: int | None = 2
    contact_tags: int | None = 3
    discovery_port: int = 59312

    def __post_init__(self) -> None:
        bits = self._bits
        if len(set(bits)) < len(bits) or not all(0 <= bit < 64 for bit in bits):
            raise InputError(f"feature bits are distinct positions from 0 to 63, not {bits}")
        if not 0 <= self.version < 2**31:
            raise InputError(f"a protocol version is from 0 to 2^31 - 1, not {self.version}")
        if not 0 < self.discovery_port < 2**16:
            raise InputError(f"a discovery port is from 1 to 65535, not {self.discovery_port}")

    @property
    def _bits(self) -> list[int]:
        bits = (self.explicit_header, self.deformable_delta, self.sim_control, self.contact_tags)
        return [bit for bit in bits if bit is not None]

    @property
    def features(self) -> int:
        """The mask of every feature that is on."""
        return sum(1 << bit for bit in self._bits)


DEFAULT_PROFILE = WireProfile()


def parse_profile(assignments: Iterable[str]) -> WireProfile:
    """The profile for assignments such as `version=10022` and `contact_tags=off`."""
    values: dict[str, Any] = {}
    known = [field.name for field in fields(WireProfile)]
    for word in assignments:
        name, _, text = word.partition("=")
        if name not in known:
            raise NotFoundError("wire setting", name, known)
        feature = name not in ("version", "discovery_port")
        if not (text.isdecimal() and len(text) < 12) and not (feature and text == "off"):
            raise InputError(f"{name} takes a whole number{' or `off`' * feature}, not {text!r}")
        values[name] = None if text == "off" else int(text)
    return WireProfile(**values)


def has(features: int, bit: int | None) -> bool:
    return bit is not None and bool(features >> bit & 1)
