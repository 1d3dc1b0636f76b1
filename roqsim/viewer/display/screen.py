"""What a window and a browser tab have in common."""

from typing import NamedTuple, Protocol

import mujoco
import numpy as np
from numpy.typing import NDArray

from roqsim.viewer.display.page import Page
from roqsim.viewer.settings import Preset, Settings


class Picture(NamedTuple):
    """The scene of one frame. `perturb` only says which body is selected."""

    model: mujoco.MjModel
    data: mujoco.MjData
    camera: mujoco.MjvCamera
    options: mujoco.MjvOption
    perturb: mujoco.MjvPerturb
    extras: list[mujoco.MjvGeom]
    settings: Settings
    title: str


class Screen(Protocol):
    """Only a browser has an `address` and a `page`. `preset` is the quality that suits this screen."""

    address: str
    page: Page | None
    preset: Preset
    closed: bool

    @property
    def inset(self) -> float:
        """The pixels at the bottom that show no scene."""

    def begin(self) -> bool:
        """Start an ImGui frame. Returns False, and starts none, if nobody is watching."""

    def present(self, picture: Picture, *, begun: bool) -> None: ...

    def upload(self, texture: int, pixels: NDArray[np.uint8]) -> int:
        """Fill an ImGui texture with RGB rows, and return its id. The id 0 makes a new texture."""

    def dropped(self) -> str:
        """The path of a file that was dropped on the screen, or "". Raises InputError."""

    def toggle_full_screen(self) -> None: ...

    def close(self) -> None: ...
