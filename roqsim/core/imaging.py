"""What the core asks of a renderer, without knowing any."""

import enum
import functools
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Protocol

import mujoco
import numpy as np
from numpy.typing import NDArray

from roqsim.core.geometry import IDENTITY, Quat
from roqsim.core.snapshot import Snapshot
from roqsim.core.state import Frame

# Lidars and cameras see geom groups 0 to 2. Group 3 is for collision only.
VISIBLE_GROUPS = np.array([group < 3 for group in range(mujoco.mjNGROUP)], np.uint8)
HIDDEN_GROUP = len(VISIBLE_GROUPS) - 1


class Channel(enum.Flag):
    NONE = 0
    COLOR = enum.auto()
    DEPTH = enum.auto()
    GEOMS = enum.auto()


@dataclass(frozen=True)
class Lens:
    """Pixels count from the centre of the top left one; `near` and `far` are metres.

    A pinhole, or an equidistant fisheye: a pixel's distance from the centre is its angle times f.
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

    def resized(self, width: int, height: int) -> "Lens":
        """A centred lens with the same view from top to bottom."""
        zoom, cx, cy = height / self.height, (width - 1) / 2, (height - 1) / 2
        fx, fy = self.fx * zoom, self.fy * zoom
        return replace(self, width=width, height=height, fx=fx, fy=fy, cx=cx, cy=cy)

    def directions(self) -> NDArray[np.float64]:
        """Height x width x 3: each pixel's unit direction in the optical frame; NaN beyond 180°."""
        x, y = np.meshgrid(
            (np.arange(self.width) - self.cx) / self.fx,
            (np.arange(self.height) - self.cy) / self.fy,
        )
        radius = np.hypot(x, y)
        angle = np.where(radius <= np.pi, radius, np.nan) if self.fisheye else np.arctan(radius)
        sideways = np.sin(angle) / np.maximum(radius, 1e-12)
        return np.stack((x * sideways, y * sideways, np.cos(angle)), axis=-1)

    def rays(self) -> NDArray[np.float32]:
        """The same, scaled to z = 1."""
        return _rays(self)


@functools.lru_cache(maxsize=8)
def _rays(lens: Lens) -> NDArray[np.float32]:
    directions = lens.directions()
    rays = (directions / directions[..., 2:]).astype(np.float32)
    rays.flags.writeable = False
    return rays


@dataclass(frozen=True)
class View:
    """A lens on an optical frame: z forward, x right, y down. Valid for one generation.

    `turn` aims the lens away from the frame's axis, without moving the headlight.
    """

    frame: Frame
    lens: Lens
    turn: Quat = IDENTITY


@dataclass(slots=True)
class Picture:
    """The channels that were asked for; the rest are empty.

    `depth` is metres along the optical axis, +inf where nothing was seen. `geoms` holds the id of
    the geom in each pixel, or -1.
    """

    color: NDArray[np.uint8]
    depth: NDArray[np.float32]
    geoms: NDArray[np.int32]

    @classmethod
    def empty(cls) -> "Picture":
        return cls(np.empty(0, np.uint8), np.empty(0, np.float32), np.empty(0, np.int32))


@dataclass(frozen=True)
class Exposure:
    """One picture to take. `deliver` is called on the renderer's thread."""

    snapshot: Snapshot
    view: View
    channels: Channel
    deliver: Callable[[Picture], None]


class Imager(Protocol):
    def request(self, camera: Hashable, exposure: Exposure) -> None:
        """Queue `exposure`, in place of any that `camera` still has waiting. Never blocks."""

    def wait(self) -> None:
        """Return once every queued exposure has been delivered."""
