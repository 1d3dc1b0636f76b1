"""The bases, the commands that they are given, and the record of their motion."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xacro
from numpy.typing import NDArray

Array = NDArray[np.float64]

BASES = "ball", "swivel", "trailer", "weak", "mecanum", "skid4", "skid6", "slick"
TIMESTEP = 0.002
GRAVITY = 9.81
# A base stands for this long, is commanded for this long, and is then told to stop, s.
SETTLE, DRIVE = 0.5, 4.0
# A steady figure is the mean over this much of the end of the drive, and creep over this much of the
# end of the trial, s.
STEADY, PARKED = 2.0, 5.0


def urdf(base: str, tyre: str = "cylinder") -> str:
    path = Path(__file__).parents[1] / "bases" / f"{base}.urdf.xacro"
    return str(xacro.process_file(str(path), mappings={"tyre": tyre}).toxml())


def step_at(time: float) -> int:
    """Time 0 is that of the command."""
    return round((SETTLE + time) / TIMESTEP)


class Trial(NamedTuple):
    """`command` is forward, left and about the vertical. The floor rises along x by `slope`."""

    name: str
    command: tuple[float, float, float]
    bases: tuple[str, ...] = BASES
    slope: float = 0.0
    duration: float = DRIVE + 1.5
    tyre: str = "cylinder"

    @property
    def steps(self) -> int:
        return step_at(self.duration)

    def command_at(self, step: int) -> tuple[float, float, float]:
        return self.command if step_at(0) <= step < step_at(DRIVE) else (0.0, 0.0, 0.0)


STRAIGHT = Trial("straight", (0.5, 0.0, 0.0))
# A trailer folds if its tractor turns on the spot.
SPOT = Trial("spot", (0.0, 0.0, 1.0), tuple(base for base in BASES if base != "trailer"))
ARC = Trial("arc", (0.4, 0.0, 0.4))
SIDEWAYS = Trial("sideways", (0.0, 0.3, 0.0), ("mecanum",))
RAMP = Trial("ramp", (0.3, 0.0, 0.0), slope=math.radians(10), duration=DRIVE + 1 + PARKED)
# These tell what a simulator makes of a cylinder's width from what it makes of the rest.
SPOT_ON_SPHERES = Trial("spot on spheres", SPOT.command, ("ball", "swivel", "weak"), tyre="sphere")
ARC_ON_SPHERES = Trial("arc on spheres", ARC.command, BASES[:4], tyre="sphere")


class Track:
    """The true motion of base_link in the plane of the floor, at every step.

    A row of `poses` is x, y, the heading, and the trailer's heading if there is one.
    """

    def __init__(self, poses: Array) -> None:
        self.poses = np.column_stack((poses[:, :2] - poses[0, :2], np.unwrap(poses[:, 2:], axis=0)))
        x, y, turn = np.diff(self.poses[:, :3], axis=0).T / TIMESTEP
        heading = self.poses[:-1, 2] + turn * TIMESTEP / 2
        self.forward: Array = x * np.cos(heading) + y * np.sin(heading)
        self.left: Array = y * np.cos(heading) - x * np.sin(heading)
        self.turn: Array = turn
