"""What the wire has no field for about a sensor: its frame, its topics, its angles and its rate.

Our server writes that after the sensor's name, as in `lidar?frame=base_scan&scan=scan`. To another
make of client it is part of the name.
"""

import posixpath
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import parse_qsl, urlencode

from roqsim.core.config import ros_namespace
from roqsim.stream.protocol.frame import SensorKind

# The outputs that a client makes from each kind of sensor.
OUTPUTS = {
    SensorKind.RGB: ("image", "camera_info", "compressed"),
    SensorKind.DEPTH: ("depth", "depth_info", "compressed_depth", "points"),
    SensorKind.IMU: ("imu",),
    SensorKind.LIDAR: ("scan", "points"),
}

_START = "?frame="
_MAX_FRAME = 255
# A camera's lesser outputs, each with the one whose topic gives its usual place.
_COMPANIONS = {
    "camera_info": ("image", "../camera_info"),
    "compressed": ("image", "compressed"),
    "depth_info": ("depth", "../camera_info"),
    "compressed_depth": ("depth", "compressedDepth"),
}


def write(frame: str, topics: Mapping[str, str], **numbers: float) -> str:
    """`topics` is by output. Those in their usual places are left out."""
    stated = {name: topic for name, topic in topics.items() if topic != _usual(name, topics)}
    return "?" + urlencode({"frame": frame, **stated, **numbers}, safe="/")


def split(text: str) -> tuple[str, str]:
    """A sensor's name and its notes, from the name on the wire."""
    name, start, rest = text.partition(_START)
    return name, start + rest


def _usual(output: str, topics: Mapping[str, str]) -> str:
    main, way = _COMPANIONS.get(output, ("", ""))
    return posixpath.normpath(f"{topics[main]}/{way}") if main and main in topics else ""


class Notes:
    """They come from another process, so what is unfit counts as not said."""

    def __init__(self, text: str) -> None:
        self._said = dict(parse_qsl(text.removeprefix("?")))
        self.frame = self._said.get("frame", "")[:_MAX_FRAME].replace("\0", "")

    def topic(self, output: str) -> str:
        topic = self._said.get(output) or _usual(output, self._said)
        with suppress(ValueError):
            if ros_namespace(topic):
                return topic.removesuffix("/")
        return ""

    def number(self, name: str, default: float) -> float:
        try:
            return float(self._said.get(name, default))
        except ValueError:
            return default
