"""The options that a viewer starts with, as the command line's flags give them."""

import ctypes
import os
from dataclasses import dataclass
from pathlib import Path

from roqsim.geometry import Vec3


@dataclass(frozen=True)
class Options:
    web: bool = False
    web_port: int | None = None
    size: tuple[int, int] = (1280, 800)
    full_screen: bool = False
    guest: bool = False  # Whether this is a pane that another viewer's page shows.
    auto_connect: bool | None = None
    left_ui: bool = False
    right_ui: bool = False
    save_settings: bool = True
    resource_dirs: tuple[str, ...] = ()
    folder: Path = Path()
    shots: Path | None = None
    render_size: tuple[int, int] = (1920, 1080)
    update_rate: float | None = None
    endpoints: tuple[str, ...] = ()
    wire: tuple[str, ...] = ()
    network: bool = False
    replay_speed: float = 1.0
    replay_loop: bool = False
    auto_frame: bool = False
    lookat: tuple[Vec3, Vec3] | None = None
    force_lookat: bool = False
    follow_offset: Vec3 | None = None
    screenshot: Path | None = None
    export_scene: Path | None = None
    trajectory: Path | None = None
    wait_for_server: float | None = None
    exit_after: float | None = None


def has_display(extension: str = "") -> bool:
    """Whether an X server or Xwayland answers, and has `extension` if one is named.

    Check this first, because Studio exits the process if it cannot open its window.
    """
    if not os.environ.get("DISPLAY"):
        return False
    try:
        x11 = ctypes.CDLL("libX11.so.6")
    except OSError:
        return False
    x11.XOpenDisplay.restype = ctypes.c_void_p
    if not (display := ctypes.c_void_p(x11.XOpenDisplay(None))):
        return False
    codes = (ctypes.byref(ctypes.c_int()) for _ in range(3))
    found = not extension or x11.XQueryExtension(display, extension.encode(), *codes)
    x11.XCloseDisplay(display)
    return bool(found)
