"""The state of the mouse and the keyboard in one frame, independent of any toolkit."""

from dataclasses import dataclass

from roqsim.viewer.scene.camera import Pixel


@dataclass(frozen=True)
class Controls:
    """`held` has the keys and buttons that are down, and `hit` those that just went down.

    Both use ImGui's names, such as `F9`, `UpArrow` and `MouseLeft`. `seconds` is the frame's
    duration. `on_panel` says that the pointer is over a panel.
    """

    seconds: float = 0.0
    size: Pixel = (1280.0, 800.0)
    pointer: Pixel = (-1.0, -1.0)
    wheel: float = 0.0
    held: frozenset[str] = frozenset()
    hit: frozenset[str] = frozenset()
    shift: bool = False
    ctrl: bool = False
    on_panel: bool = False

    def axis(self, positive: str, negative: str) -> int:
        return (positive in self.held) - (negative in self.held)
