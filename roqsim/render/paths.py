"""Camera paths. Each key of the orbit is interpolated between the keyframes that state it."""

import bisect
import itertools
import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, Protocol, Self

import numpy as np
from pydantic import AfterValidator, model_validator

from roqsim.core.config import Config, Positive, key
from roqsim.errors import InputError, Origin, Problem, WorldError
from roqsim.geometry import Vec3, vec3
from roqsim.render.views import Orbit
from roqsim.world.parsing.validation import require
from roqsim.world.parsing.yaml_reader import parse_yaml, read_yaml

_SECONDS = r"(\d+\.?\d*|\.\d+)"
_MOMENT = re.compile(rf"onset(\s*[-+]\s*{_SECONDS})?|{_SECONDS}")


def _moment(value: float | str) -> float | str:
    if isinstance(value, str) and not _MOMENT.fullmatch(value):
        raise ValueError("a time must be seconds, onset, onset+N or onset-N")
    return value


def _seconds(moment: float | str, onset: Callable[[], float]) -> float:
    """A keyframe's time in seconds. It may lie outside the recording."""
    if isinstance(moment, str) and moment.startswith("onset"):
        return round(onset() + float("".join(moment.removeprefix("onset").split()) or 0), 9)
    return float(moment)


Time = Annotated[float | str, AfterValidator(_moment)]


class Keyframe(Config):
    t: Time = key(..., "Simulated seconds, `onset` or `onset+N`.")
    lookat: Vec3 | None = key(None, "Point that the camera orbits, m.")
    distance: Positive | None = key(None, "Distance from that point, m.")
    azimuth: float | None = key(None, "Degrees about z.", ge=-1e9, le=1e9)
    elevation: float | None = key(None, "Degrees; negative looks down.", ge=-1e9, le=1e9)
    eye: Vec3 | None = key(None, "The camera's position, m. It needs `target` and no other key.")
    target: Vec3 | None = key(None, "The point to look at, m.")

    @model_validator(mode="after")
    def _orbit_or_eye(self) -> Self:
        orbits = any(getattr(self, name) is not None for name in Orbit._fields)
        if (self.eye or self.target) and (orbits or not (self.eye and self.target)):
            raise ValueError("`eye` and `target` go together, and with no other key but `t`")
        if self.eye and self.eye == self.target:
            raise ValueError("`eye` and `target` must differ")
        if not (orbits or self.eye):
            raise ValueError("give lookat, distance, azimuth or elevation, or eye and target")
        return self

    def orbit_keys(self) -> dict[str, Any]:
        if self.eye and self.target:
            return Orbit.between(self.eye, self.target)._asdict()
        return self.model_dump(include=set(Orbit._fields), exclude_none=True)


class PathConfig(Config):
    version: Literal[1] = key(1, "Version of the format.")
    ease: Literal["linear", "smoothstep"] = key("linear", "How a key moves between keyframes.")
    wrap: bool = key(True, "Turn the azimuth along the shorter arc.")
    keyframes: tuple[Keyframe, ...] = key(..., "In any order.")

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if not self.keyframes:
            raise ValueError("a camera path needs a keyframe")
        return self


class Motion(Protocol):
    def at(self, time: float) -> dict[str, Any]:
        """The keys of an Orbit at that time. Some may be left out."""


class CameraPath:
    """`source` is the name of a YAML file, or the path itself as JSON. Raises InputError.

    `onset` returns the time of the recording's onset. `keyframes` has the orbit keys, sorted by `t`.
    """

    def __init__(self, source: str, onset: Callable[[], float]) -> None:
        inline = source.lstrip().startswith(("{", "["))
        origin = Origin("--camera-path" if inline else source)
        node = parse_yaml(source, origin.file, lines=False) if inline else read_yaml(Path(source))
        self.config = require(PathConfig, node, origin)
        timed = []
        for keyframe, at in zip(self.config.keyframes, node["keyframes"].origins, strict=True):
            try:
                time = _seconds(keyframe.t, onset)
            except InputError as error:
                raise WorldError(Problem("config", at, str(error))) from None
            timed.append((time, keyframe.orbit_keys(), at))
        timed.sort(key=lambda entry: entry[0])
        self.keyframes = [{"t": time, **keys} for time, keys, _ in timed]
        self._tracks: dict[str, tuple[list[float], list[Any]]] = {}
        for time, keys, at in timed:
            for name, value in keys.items():
                times, values = self._tracks.setdefault(name, ([], []))
                if times and times[-1] == time:
                    message = f"two keyframes state `{name}` at {time:g} s"
                    raise WorldError(Problem("config", at, message))
                times.append(time)
                values.append(value)
        if self.config.wrap and "azimuth" in self._tracks:
            _, angles = self._tracks["azimuth"]
            angles[:] = itertools.accumulate(angles, lambda a, b: a + math.remainder(b - a, 360))

    def at(self, time: float) -> dict[str, Any]:
        """The keys that the path states. Each is constant before its first keyframe and after its last."""
        keys: dict[str, Any] = {}
        for name, (times, values) in self._tracks.items():
            after = bisect.bisect(times, time)
            start, end = max(after - 1, 0), min(after, len(times) - 1)
            share = (time - times[start]) / (times[end] - times[start]) if end > start else 0.0
            if self.config.ease == "smoothstep":
                share *= share * (3 - 2 * share)
            value = values[start] + share * np.subtract(values[end], values[start])
            keys[name] = vec3(value) if name == "lookat" else float(value)
        return keys
