"""The flags that `roqsim viewer` shares with `roqsim sim`, `roqsim connect` and `roqsim render`."""

import argparse
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

from roqsim.geometry import MAX_COORDINATE, ZERO, Vec3, vec3
from roqsim.run import values
from roqsim.run.command_line import AddFlag, Parser
from roqsim.run.values import BadValueError

update_rate = values.number(float, 15, 120)


def add_replay_flags(parser: Parser) -> AddFlag:
    add = parser.group("replay")
    add("--at T", "Open paused at this moment: seconds, onset or onset+N.")
    add("--episode N", "The episode to replay, counted from 0. The default is the last.", type=int)
    add(
        "--shots FILE",
        "The file that lists shots and clips. The default is shots.yaml in the output folder.",
        type=Path,
    )
    add("--render-size WxH", "The size of shots and clips. The default is 1920x1080.", type=size)
    add_playback_flags(add, slowest=0.001)
    return add


def add_playback_flags(add: AddFlag, slowest: float) -> None:
    speed = values.number(float, slowest, 100)
    add("--replay-speed N", "The speed as a multiple of real time.", type=speed, default=1.0)
    add("--replay-loop", "Start again at the end.")


def replay_settings(arguments: argparse.Namespace) -> dict[str, Any]:
    """The fields of the viewer's Options that `add_replay_flags` gives."""
    names = ("shots", "render_size", "replay_speed", "replay_loop")
    return {name: getattr(arguments, name) for name in names}


def add_camera_flags(parser: Parser) -> AddFlag:
    add = parser.group("camera")
    add("--auto-frame", "Frame the whole scene, whatever view the world asks for.")
    add("--camera-lookat X,Y,Z,X,Y,Z", "The camera's position, then its target.", type=_points(2))
    add("--force-camera-lookat", "Keep the camera at --camera-lookat, whatever the server asks.")
    add("--camera-offset X,Y,Z", "The camera's offset from the followed object.", type=_points(1))
    return add


def add_batch_flags(parser: Parser) -> AddFlag:
    add = parser.group("output files and time limits")
    add("--screenshot FILE.png", "Draw the first scene without a window, and exit.", type=Path)
    add("--export-scene FILE.json", "Write the first scene that has objects.", type=Path)
    add("--trajectory-csv FILE.csv", "Write the poses of every frame.", type=Path)
    add("--record-session FILE.rrtcs", "Write the server's replies, for a replay.", type=Path)
    add(
        "--wait-for-server S",
        "Fail if no server has answered after this many seconds.",
        type=values.seconds,
    )
    add("--exit-after S", "Exit after this many wall seconds.", type=values.seconds)
    return add


def size(text: str) -> tuple[int, int]:
    """The size of a picture that the renderer can draw."""
    from roqsim.render.views import parse_size

    try:
        return parse_size(text.replace(",", "x"))
    except ValueError as error:
        raise BadValueError(f"{text!r}: {error}") from None


def _points(count: int) -> Callable[[str], tuple[Vec3, ...]]:
    """A parser for a camera's position and its target. With one point, the target is the origin."""

    def coordinates(text: str) -> tuple[Vec3, ...]:
        numbers = [float(word) for word in text.split(",")]
        if len(numbers) != 3 * count or not all(abs(n) < MAX_COORDINATE for n in numbers):
            raise BadValueError(f"{text!r} is not {3 * count} numbers separated by commas")
        if math.dist(numbers[:3], numbers[3:] or ZERO) < 1e-6:
            raise BadValueError(
                f"{text!r} puts the camera on its target, the point that it looks at"
            )
        return tuple(vec3(numbers[start : start + 3]) for start in range(0, 3 * count, 3))

    return coordinates
