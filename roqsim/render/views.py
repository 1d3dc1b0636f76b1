"""The orbiting camera of `sim.view` and `--view`. Lengths are metres and angles degrees."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import mujoco
import numpy as np
from numpy.typing import NDArray

from roqsim.core.scene import Scene
from roqsim.errors import InputError, Origin
from roqsim.geometry import MAX_COORDINATE, Pose, Vec3, quat, subtract, vec3
from roqsim.optics.imaging import Lens, View
from roqsim.physics.state import Frame, State
from roqsim.world.config.settings import ViewSettings
from roqsim.world.parsing.nodes import located
from roqsim.world.parsing.validation import require
from roqsim.world.parsing.yaml_reader import parse_yaml

# Under `follow_heading`, the azimuth that is directly behind the body.
BEHIND = 180.0
# Pixels that a side of a picture may have.
SIDES = range(16, 8192 + 1)

_FLAG = Origin("--view")
# An orthographic view is imitated from this many times its picture's height away.
_LONG_LENS = 300.0


class Moment(Protocol):
    """The world at one time, which can be drawn. A recording's samples are moments."""

    @property
    def sim_time(self) -> float: ...

    @property
    def state(self) -> State: ...

    @property
    def scene(self) -> Scene: ...


class Size(NamedTuple):
    width: int
    height: int


def parse_size(text: str) -> Size:
    """Parse WIDTHxHEIGHT. Raises ValueError."""
    sides = re.fullmatch(r"\s*([0-9]{1,5})\s*[xX\u00d7]\s*([0-9]{1,5})\s*", text)
    if not sides or not all(int(side) in SIDES for side in sides.groups()):
        raise ValueError(f"a size must be WIDTHxHEIGHT, each {SIDES[0]} to {SIDES[-1]} pixels")
    return Size(*map(int, sides.groups()))


class Orbit(NamedTuple):
    """As in MuJoCo, the angles are those of the direction in which the camera looks."""

    lookat: Vec3
    distance: float
    azimuth: float
    elevation: float

    @classmethod
    def between(cls, eye: Vec3, target: Vec3) -> "Orbit":
        x, y, z = subtract(target, eye)
        angles = math.atan2(y, x), math.atan2(z, math.hypot(x, y))
        return cls(target, math.hypot(x, y, z), *map(math.degrees, angles))

    @property
    def eye(self) -> Vec3:
        return vec3(self.lookat - self.distance * axes(self.azimuth, self.elevation)[2])

    def view(self, size: Size, fovy: float) -> View:
        if not max(self.distance, *map(abs, self.lookat)) <= MAX_COORDINATE:
            raise InputError(f"the camera must stay within {MAX_COORDINATE:g} m")
        turn = np.empty(4)
        mujoco.mju_mat2Quat(turn, axes(self.azimuth, self.elevation).T.ravel())
        focal = 0.5 * size.height / math.tan(math.radians(fovy) / 2)
        centre = (size.width - 1) / 2, (size.height - 1) / 2
        near, far = max(self.distance / 100, 1e-5), max(20 * self.distance, 300.0)
        lens = Lens(*size, focal, focal, *centre, near, far)
        return View(Frame(0, Pose(self.eye, quat(turn))), lens, sensor=False)


@dataclass(frozen=True)
class FlatView(View):
    """An orthographic view, for colour only. The focal lengths of its lens are pixels per metre."""

    @classmethod
    def ahead_of(cls, frame: Frame, size: Size, height: float, depth: float) -> "FlatView":
        """`height` is the picture's height in metres, and `depth` the distance that must be visible."""
        scale, centre = size.height / height, ((size.width - 1) / 2, (size.height - 1) / 2)
        lens = Lens(*size, scale, scale, *centre, 0.01, max(20 * depth, 300.0))
        return cls(frame, lens, sensor=False)

    def through_long_lens(self) -> View:
        """Nearly the same picture in perspective, from far behind the frame."""
        lens, frame = self.lens, self.frame
        back = _LONG_LENS * lens.height / lens.fy
        lens = replace(lens, fx=lens.fx * back, fy=lens.fy * back, far=lens.far + back)
        return View(Frame(frame.body, frame.offset @ Pose((0.0, 0.0, -back))), lens, sensor=False)


def axes(azimuth: float, elevation: float) -> NDArray[np.float64]:
    """The picture's right, down and forward in the world, as rows."""
    turn, tilt = math.radians(azimuth), math.radians(elevation)
    forward = math.cos(tilt) * math.cos(turn), math.cos(tilt) * math.sin(turn), math.sin(tilt)
    right = math.sin(turn), -math.cos(turn), 0.0
    return np.array([right, np.cross(forward, right), forward])


def tracked(moment: Moment, name: str) -> tuple[Vec3, float]:
    """The point that a camera looks at when it tracks `name`, and that body's heading.

    The point is the centre of mass of the body and all that it carries, as in MuJoCo's viewer.
    """
    state, frame = moment.state, moment.scene.frame(name)
    state.update_velocities()
    pose = state.pose(frame)
    centre = state.data.subtree_com[frame.body] if frame.offset == Pose() else pose.position
    return vec3(centre), math.degrees(pose.yaw)


def parse_view(assignments: Iterable[str]) -> dict[str, Any]:
    """Parse the `KEY=VALUE` words of `--view`. Commas or spaces separate the parts of a vector."""
    stated: dict[str, Any] = {}
    for word in assignments:
        name, equals, text = word.partition("=")
        if not equals:
            raise InputError(f"--view takes KEY=VALUE, as in elevation=-60, not {word!r}")
        if name == "lookat" and text not in ("", "null", "None"):
            text = "[" + re.sub(r"[,\s]+", ", ", text.strip("[]() ")) + "]"
        value = None if text == "None" else parse_yaml(text, _FLAG.file, lines=False)
        stated[name] = text if name == "track" and isinstance(value, int | float) else value
    view = require(ViewSettings, located(stated, _FLAG), _FLAG)
    return view.model_dump(exclude_unset=True)


def format_view(stated: Mapping[str, Any]) -> list[str]:
    """The words that `parse_view` reads back."""

    def spelt(value: Any) -> str:
        if value is None or isinstance(value, bool):
            return "null" if value is None else str(value).lower()
        return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)

    return [f"{name}={spelt(value)}" for name, value in stated.items()]
