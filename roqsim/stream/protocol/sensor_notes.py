"""A sensor's frame, topics, angles and rate, for which the protocol has no fields.

Our server appends these notes to the sensor's name, as in `lidar?frame=base_scan&scan=scan`. Other
clients see them as part of the name.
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
# A camera's secondary outputs, each with the main output and its usual topic relative to that one.
_COMPANIONS = {
    "camera_info": ("image", "../camera_info"),
    "compressed": ("image", "compressed"),
    "depth_info": ("depth", "../camera_info"),
    "compressed_depth": ("depth", "compressedDepth"),
}


def write(frame: str, topics: Mapping[str, str], **numbers: float) -> str:
    """`topics` maps each output to its topic. Topics that can be derived from another are left out."""
    stated = {name: topic for name, topic in topics.items() if topic != _usual(name, topics)}
    return "?" + urlencode({"frame": frame, **stated, **numbers}, safe="/")


def split(text: str) -> tuple[str, str]:
    """Separate a received name into the sensor's name and its notes."""
    name, start, rest = text.partition(_START)
    return name, start + rest


def _usual(output: str, topics: Mapping[str, str]) -> str:
    main, way = _COMPANIONS.get(output, ("", ""))
    return posixpath.normpath(f"{topics[main]}/{way}") if main and main in topics else ""


class Notes:
    """Parsed notes. They come from another process, so an invalid value counts as missing."""

    def __init__(self, text: str) -> None:
        self._values = dict(parse_qsl(text.removeprefix("?")))
        self.frame = self._values.get("frame", "")[:_MAX_FRAME].replace("\0", "")

    def topic(self, output: str) -> str:
        topic = self._values.get(output) or _usual(output, self._values)
        with suppress(ValueError):
            if ros_namespace(topic):
                return topic.removesuffix("/")
        return ""

    def number(self, name: str, default: float) -> float:
        try:
            return float(self._values.get(name, default))
        except ValueError:
            return default
