"""The viewer's flags, for `roqsim sim`, `roqsim viewer` and the ROS node."""

import argparse
import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from roqsim.errors import InputError
from roqsim.geometry import MAX_COORDINATE
from roqsim.viewer.options import Options, has_display

_SIDES = range(240, 16384 + 1)


def add_window_flags(parser: argparse.ArgumentParser, *, of_a_run: bool) -> None:
    group = parser.add_argument_group("viewer")
    group.add_argument(
        "--web", action="store_true", help="serve the viewer to a browser, on loopback"
    )
    group.add_argument(
        "--web-port", type=_port, metavar="PORT", help="default: the first free one from 8200"
    )
    group.add_argument("--window-size", type=_window_size, metavar="WxH", help="default 1280x800")
    group.add_argument("--left-ui", action="store_true", help="open with the left panel")
    group.add_argument("--right-ui", action="store_true", help="open with the inspector")
    group.add_argument(
        "--no-save-settings", action="store_true", help="leave the settings file alone"
    )
    group.add_argument(
        "--screenshot-dir",
        type=Path,
        metavar="DIR",
        help="the output folder, for all that the viewer writes",
    )
    if of_a_run:
        group.add_argument(
            "--manual-control",
            action="store_true",
            help="stand the controllers down, and show sliders for the actuators",
        )


def add_replay_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("replay")
    group.add_argument("--at", metavar="T", help="open paused at seconds, onset or onset+N")
    group.add_argument("--episode", type=int, metavar="N", help="from 0 (default: the last)")
    group.add_argument(
        "--shots",
        type=Path,
        metavar="FILE",
        help="where shots and clips go (default: shots.yaml in the output folder)",
    )
    group.add_argument(
        "--render-size", type=picture_size, metavar="WxH", help="of those (default 1920x1080)"
    )
    group.add_argument(
        "--replay-speed", type=between(0.001, 100), metavar="N", help="1 is real time"
    )
    group.add_argument("--replay-loop", action="store_true", help="start again at the end")


def window_options(arguments: argparse.Namespace, **more: Any) -> Options:
    """`more` are further fields, of which None leaves the default."""
    manual = getattr(arguments, "manual_control", False)
    given = {
        "web": arguments.web or arguments.web_port is not None or not has_display(),
        "web_port": arguments.web_port,
        "size": arguments.window_size,
        "left_ui": arguments.left_ui,
        "right_ui": arguments.right_ui or manual,
        "save_settings": not arguments.no_save_settings,
        "resource_dirs": tuple(arguments.resource_dir),
        "folder": arguments.screenshot_dir,
        **{
            name: getattr(arguments, name, None)
            for name in ("shots", "render_size", "replay_speed", "replay_loop")
        },
        **more,
    }
    return Options(**{name: value for name, value in given.items() if value is not None})


def wants_viewer(arguments: argparse.Namespace) -> bool:
    """Whether a flag asks for it."""
    names = ("viewer", "web", "web_port", "left_ui", "right_ui", "manual_control")
    asked = [name for name in names if getattr(arguments, name, None)]
    if asked and arguments.headless:
        raise InputError(
            f"--{asked[0].replace('_', '-')} needs the viewer, which --headless leaves out"
        )
    return bool(asked)


def picture_size(text: str) -> tuple[int, int]:
    """What `roqsim render` can draw."""
    from roqsim.render.views import parse_size

    try:
        return parse_size(text.replace(",", "x"))
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"{text!r}: {error}") from None


def _window_size(text: str) -> tuple[int, int]:
    sides = re.fullmatch(r"([0-9]{1,5})[xX,]([0-9]{1,5})", text.strip())
    if not sides or not all(int(side) in _SIDES for side in sides.groups()):
        raise argparse.ArgumentTypeError(f"{text!r} is not WIDTHxHEIGHT, each from 240 to 16384")
    return int(sides[1]), int(sides[2])


def between(low: float, high: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not low <= (value := float(text)) <= high:
            raise argparse.ArgumentTypeError(f"{text!r} is not from {low:g} to {high:g}")
        return value

    return number


def points(count: int) -> Callable[[str], tuple[tuple[float, ...], ...]]:
    """Three numbers for each. Two points, or one and the origin, must differ."""

    def coordinates(text: str) -> tuple[tuple[float, ...], ...]:
        values = [float(word) for word in text.split(",")]
        if len(values) != 3 * count or not all(abs(value) < MAX_COORDINATE for value in values):
            raise argparse.ArgumentTypeError(
                f"{text!r} is not {3 * count} numbers with commas between"
            )
        if math.dist(values[:3], values[3:] or (0, 0, 0)) < 1e-6:
            raise argparse.ArgumentTypeError(f"{text!r} puts the camera on its target")
        return tuple(tuple(values[start : start + 3]) for start in range(0, 3 * count, 3))

    return coordinates


def _port(text: str) -> int:
    if not (text.isdecimal() and len(text) < 6 and 0 < int(text) < 2**16):
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 1 to 65535")
    return int(text)
