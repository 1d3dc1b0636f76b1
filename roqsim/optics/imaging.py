"""The interface between cameras and renderers: lenses, views and pictures."""

import enum
import functools
import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Protocol

import mujoco
import numpy as np
from numpy.typing import NDArray

from roqsim.geometry import IDENTITY, Quat
from roqsim.optics.distortion import fisheye_angles, undistort
from roqsim.physics.snapshot import Snapshot
from roqsim.physics.state import Frame

# Lidars and cameras see geom groups 0 to 2. Group 3 is for collision only.
VISIBLE_GROUPS = np.array([group < 3 for group in range(mujoco.mjNGROUP)], np.uint8)
HIDDEN_GROUP = len(VISIBLE_GROUPS) - 1
# A lens's far plane is this many times its greatest depth away. MuJoCo draws the sky at 0.7 of that
# distance, and the sky must hide nothing, even in the corners of a wide view.
FAR_PLANE_MARGIN = 4


class Channel(enum.Flag):
    NONE = 0
    COLOR = enum.auto()
    DEPTH = enum.auto()
    GEOMS = enum.auto()


@dataclass(frozen=True)
class Lens:
    """Pixels count from the centre of the top left one; `near` and `far` are metres.

    A pinhole, or an equidistant fisheye: a pixel's distance from the centre is its angle times f.
    `distortion` is empty, or has OpenCV's coefficients: five or eight for a pinhole, and four for a
    fisheye.
    """

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    near: float
    far: float
    fisheye: bool = False
    distortion: tuple[float, ...] = ()

    @property
    def distortion_model(self) -> str:
        """The name that sensor_msgs/CameraInfo has for it."""
        if self.fisheye:
            return "equidistant"
        return "rational_polynomial" if len(self.distortion) > 5 else "plumb_bob"

    @property
    def edges(self) -> tuple[float, float, float, float]:
        """The picture's left, right, top and bottom, in focal lengths from the principal point."""
        left, top = (-0.5 - self.cx) / self.fx, (-0.5 - self.cy) / self.fy
        return left, left + self.width / self.fx, top, top + self.height / self.fy

    @property
    def slant(self) -> float:
        """The greatest ratio of range to depth in the picture of a pinhole without distortion."""
        left, right, top, bottom = self.edges
        return math.hypot(1, max(-left, right), max(-top, bottom))

    def is_ideal(self, tolerance: float) -> bool:
        """Whether it is a centred pinhole with square pixels, to within `tolerance` pixels."""
        sideways = abs(self.cx - (self.width - 1) / 2)
        upwards = abs(self.cy - (self.height - 1) / 2)
        upwards += abs(self.fy / self.fx - 1) * self.height / 2
        return not (self.fisheye or self.distortion) and max(sideways, upwards) <= tolerance

    def resized(self, width: int, height: int) -> "Lens":
        """A lens with the same view from top to bottom, and the same ray in the picture's middle."""
        zoom = height / self.height
        cx = (width - 1) / 2 + zoom * (self.cx - (self.width - 1) / 2)
        cy = (height - 1) / 2 + zoom * (self.cy - (self.height - 1) / 2)
        fx, fy = self.fx * zoom, self.fy * zoom
        return replace(self, width=width, height=height, fx=fx, fy=fy, cx=cx, cy=cy)

    def directions(self) -> NDArray[np.float64]:
        """Height x width x 3: each pixel's unit direction in the optical frame, or NaN for none."""
        x, y = np.meshgrid(
            (np.arange(self.width) - self.cx) / self.fx,
            (np.arange(self.height) - self.cy) / self.fy,
        )
        if self.distortion and not self.fisheye:
            x, y = undistort(x, y, self.distortion)
        radius = np.hypot(x, y)
        angle = fisheye_angles(radius, self.distortion) if self.fisheye else np.arctan(radius)
        sideways = np.sin(angle) / np.maximum(radius, 1e-12)
        return np.stack((x * sideways, y * sideways, np.cos(angle)), axis=-1)

    def rays(self) -> NDArray[np.float32]:
        """Each pixel's direction, scaled to z = 1. The array is shared and read-only."""
        return _rays(self)


@functools.lru_cache(maxsize=8)
def _rays(lens: Lens) -> NDArray[np.float32]:
    directions = lens.directions()
    rays = (directions / directions[..., 2:]).astype(np.float32)
    rays.flags.writeable = False
    return rays


@dataclass(frozen=True)
class View:
    """A lens on an optical frame (z forward, x right, y down), valid until the scene is recompiled.

    `turn` aims the lens away from the frame's axis, without moving the headlight. A `sensor` sees the
    back of a surface, as a lidar does. Other views may look through it, as in MuJoCo.
    """

    frame: Frame
    lens: Lens
    turn: Quat = IDENTITY
    sensor: bool = True


@dataclass(slots=True)
class Picture:
    """The channels that were asked for; the rest are empty.

    `depth` is metres along the optical axis, +inf where nothing was seen, and NaN where the lens
    has no ray. `geoms` holds the id of the geom in each pixel, or -1. The ids of flexes
    follow those of the geoms.
    """

    color: NDArray[np.uint8]
    depth: NDArray[np.float32]
    geoms: NDArray[np.int32]

    @classmethod
    def empty(cls) -> "Picture":
        return cls(np.empty(0, np.uint8), np.empty(0, np.float32), np.empty(0, np.int32))


@dataclass(frozen=True)
class Exposure:
    """A request for one picture. `deliver` is called on the renderer's thread."""

    snapshot: Snapshot
    view: View
    channels: Channel
    deliver: Callable[[Picture], None]


class Imager(Protocol):
    def request(self, camera: Hashable, exposure: Exposure) -> None:
        """Queue `exposure`, in place of any that `camera` still has waiting. Never blocks."""

    def wait(self) -> None:
        """Return once every queued exposure has been delivered."""
