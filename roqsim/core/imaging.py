"""What the core asks of a renderer, without knowing any."""

import enum
import functools
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Protocol

import mujoco
import numpy as np
from numpy.typing import NDArray

from roqsim.core.snapshot import Snapshot
from roqsim.core.state import Frame

# Lidars and cameras see geom groups 0 to 2. Group 3 is for collision only.
VISIBLE_GROUPS = np.array([group < 3 for group in range(mujoco.mjNGROUP)], np.uint8)


class Channel(enum.Flag):
    NONE = 0
    COLOR = enum.auto()
    DEPTH = enum.auto()


@dataclass(frozen=True)
class Lens:
    """A pinhole. Pixels count from the centre of the top left one; `near` and `far` are metres."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    near: float
    far: float

    def rays(self) -> NDArray[np.float32]:
        """Height x width x 3: each pixel's direction in the optical frame, scaled to z = 1."""
        return _rays(self)


@functools.lru_cache(maxsize=8)
def _rays(lens: Lens) -> NDArray[np.float32]:
    rays = np.ones((lens.height, lens.width, 3), np.float32)
    rays[..., 0] = (np.arange(lens.width) - lens.cx) / lens.fx
    rays[..., 1] = ((np.arange(lens.height) - lens.cy) / lens.fy)[:, None]
    rays.flags.writeable = False
    return rays


@dataclass(frozen=True)
class View:
    """A lens on an optical frame: z forward, x right, y down. Valid for one generation."""

    frame: Frame
    lens: Lens


@dataclass(slots=True)
class Picture:
    """The channels that were asked for; the rest are empty.

    `depth` is metres along the optical axis, +inf where nothing was seen.
    """

    color: NDArray[np.uint8]
    depth: NDArray[np.float32]

    @classmethod
    def empty(cls) -> "Picture":
        return cls(np.empty(0, np.uint8), np.empty(0, np.float32))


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
