"""`roqsim connect`"""

import argparse
import itertools
import logging
import math
import os
import re
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from roqsim.cli.flags import options
from roqsim.errors import InputError
from roqsim.geometry import MAX_COORDINATE, vec3
from roqsim.outputs import exits, files
from roqsim.render import encoding
from roqsim.render.views import Orbit, Size, parse_size
from roqsim.stream import Client, EndedError, Frame, Mirror, SessionLog, StreamError
from roqsim.stream.client import reports
from roqsim.stream.client.client import DEFAULT_ADDRESS
from roqsim.stream.mirror.capture import MirrorCapture, Placement
from roqsim.stream.protocol.frame import Kind
from roqsim.stream.protocol.profile import parse_profile
from roqsim.stream.protocol.session_log import MAX_SPEED

_log = logging.getLogger("roqsim")


def main(argv: Sequence[str]) -> int:
    arguments = _parse(argv)
    with ExitStack() as stack, suppress(KeyboardInterrupt):  # It is how an open-ended run ends.
        for number in exits.termination_signals():
            stack.callback(signal.signal, number, signal.signal(number, signal.default_int_handler))
        mirror = stack.enter_context(Mirror(arguments.resource_dir))
        try:
            _follow(_frames(arguments, mirror, stack), mirror, arguments, stack)
        except EndedError as error:
            _log.info("%s", error)
    if arguments.screenshot:
        raise StreamError(f"no scene came, so {arguments.screenshot} was not written")
    if arguments.export_scene:
        raise StreamError(f"no object came, so {arguments.export_scene} was not written")
    return 0


def _frames(arguments: argparse.Namespace, mirror: Mirror, stack: ExitStack) -> Iterator[Frame]:
    profile, seconds = parse_profile(arguments.wire), arguments.exit_after
    trace = reports.print_field if arguments.dump else None
    if arguments.replay_session:
        log = SessionLog(arguments.replay_session, profile, trace=trace)
        return log.play(arguments.replay_speed, loop=arguments.replay_loop, seconds=seconds)
    client = Client(arguments.address, profile=profile, photographer=mirror.photograph, trace=trace)
    first = stack.enter_context(client).connect(arguments.wait_for_server)
    _log.info("connected to %s: %d objects", client.address, len(first.objects))
    client.record(arguments.record_session)
    later = client.frames(arguments.update_rate, reconnect=arguments.reconnect, seconds=seconds)
    return itertools.chain([first], later)


def _follow(
    frames: Iterator[Frame], mirror: Mirror, arguments: argparse.Namespace, stack: ExitStack
) -> None:
    """`screenshot` and `export_scene` are cleared once they are written."""
    placement = Placement(None, arguments.follow, arguments.camera_offset, arguments.fixed)
    if lookat := arguments.camera_lookat:
        placement.orbit = Orbit.between(vec3(lookat[:3]), vec3(lookat[3:]))
    capture = MirrorCapture(mirror, placement, arguments.window_size, arguments.screenshot_dir)
    stack.enter_context(closing(capture))
    table = _trajectory(arguments, stack) if arguments.trajectory_csv else None
    scenes = (frame for frame in frames if frame.time is not None)
    for count, frame in enumerate(scenes):
        looking = arguments.screenshot or arguments.export_scene or capture.recording_video
        if looking or frame.prompts or (not count and (placement.follow or placement.offset)):
            mirror.update(frame)  # Logs and tables need no mirror, however large the scene.
        if not count and placement.follow:
            mirror.root(placement.follow)
        elif not count and placement.offset:
            robots = (
                name for name in mirror.entities if mirror.find(name).kind is Kind.ARTICULATED
            )
            placement.follow = next(robots, "")
        if table:
            table.add(frame)
        if arguments.export_scene and frame.objects:
            reports.export_scene(frame, mirror.unresolved, arguments.export_scene)
            arguments.export_scene = None
        capture.handle_prompts(frame.prompts, capture=not arguments.replay_session)
        if arguments.screenshot:
            capture.screenshot(arguments.screenshot)
            arguments.screenshot = None
            return


def _trajectory(arguments: argparse.Namespace, stack: ExitStack) -> reports.Trajectory:
    """That of a live server cannot be made again, so only that of a replay replaces an earlier one."""
    path = arguments.trajectory_csv
    if arguments.replay_session and not files.is_pipe(path):
        path = stack.enter_context(files.replacing(path, reports.TRAJECTORY))
    return stack.enter_context(closing(reports.Trajectory(path)))


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="roqsim connect",
        description="Follow a served simulation, or replay a session log, without a window.",
        allow_abbrev=False,
    )
    # Or "-1,2,3" would be taken for a flag.
    parser._negative_number_matcher = re.compile(r"-\.?\d")
    flag = parser.add_argument
    flag("address", nargs="?", metavar="HOST:PORT", help=f"the server ({DEFAULT_ADDRESS})")
    flag("--update-rate", type=_within(15, 120), default=60.0, metavar="HZ", help="15 to 120 (60)")
    flag("--wait-for-server", type=options.seconds, default=0.0, metavar="S", help="keep dialling")
    flag("--reconnect", action="store_true", help="wait for a server that goes away")
    flag(
        "--exit-after",
        type=options.seconds,
        default=math.inf,
        metavar="S",
        help="stop that many wall seconds after the first frame",
    )
    options.add_resource_flag(parser)
    options.add_wire_flag(parser)

    flag = parser.add_argument_group("outputs").add_argument
    flag("--screenshot", type=Path, metavar="FILE.png", help="draw the first scene, and stop")
    flag("--export-scene", type=Path, metavar="FILE.json", help="the first scene that has objects")
    flag("--trajectory-csv", type=Path, metavar="FILE.csv", help="every body's poses")
    flag("--record-session", type=Path, metavar="FILE.rrtcs", help="the replies, for a replay")
    flag("--dump", action="store_true", help="print every field of every reply, with its offset")
    flag(
        "--screenshot-dir",
        type=Path,
        default=Path(),
        metavar="DIR",
        help="for the pictures and videos that the server asks for (here)",
    )

    flag = parser.add_argument_group("camera").add_argument
    flag("--window-size", type=_size, default=Size(1280, 720), metavar="WxH", help="(1280x720)")
    flag("--camera-lookat", type=_numbers(6), metavar="X,Y,Z,X,Y,Z", help="the eye and its target")
    flag("--force-camera-lookat", action="store_true", dest="fixed", help="ignore the server's")
    flag("--follow", default="", metavar="NAME", help="keep an object in the middle")
    flag(
        "--camera-offset",
        type=_numbers(3),
        metavar="X,Y,Z",
        help="the eye, from the followed object, which is by default the first robot",
    )
    flag("--auto-frame", action="store_true", help="frame the whole scene, as is the default")

    flag = parser.add_argument_group("replay").add_argument
    flag("--replay-session", type=Path, metavar="FILE.rrtcs", help="in place of a server")
    flag("--replay-speed", type=_within(1e-6, MAX_SPEED), default=1.0, metavar="N", help="to 100")
    flag("--replay-loop", action="store_true", help="start again at the end")

    arguments = parser.parse_args(argv)
    _check(arguments)
    arguments.address = arguments.address or DEFAULT_ADDRESS
    return arguments


def _check(arguments: argparse.Namespace) -> None:
    if arguments.replay_session and (arguments.address or arguments.record_session):
        raise InputError("--replay-session takes the place of a server, and is not recorded again")
    if arguments.screenshot and encoding.is_video(arguments.screenshot):
        raise InputError(f"--screenshot makes a picture, not {arguments.screenshot}")
    following = arguments.follow or arguments.camera_offset
    if sum(map(bool, (arguments.camera_lookat, following, arguments.auto_frame))) > 1:
        raise InputError("choose one of --camera-lookat, --auto-frame, or following an object")
    lookat, offset = arguments.camera_lookat, arguments.camera_offset
    if (lookat and lookat[:3] == lookat[3:]) or (offset and not any(offset)):
        raise InputError("the camera cannot be at the point that it looks at")
    names = ("screenshot", "export_scene", "trajectory_csv", "record_session", "replay_session")
    paths = [os.path.realpath(path) for name in names if (path := getattr(arguments, name))]
    if len(set(paths)) < len(paths):
        raise InputError("two of the options name the same file")
    if arguments.screenshot:
        files.check_writable(arguments.screenshot, encoding.PICTURE)
    if arguments.export_scene:
        files.check_writable(arguments.export_scene, reports.SCENE)


def _within(least: float, most: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not least <= (value := float(text)) <= most:
            raise argparse.ArgumentTypeError(f"{text} is not from {least:g} to {most:g}")
        return value

    return number


def _numbers(count: int) -> Callable[[str], tuple[float, ...]]:
    def numbers(text: str) -> tuple[float, ...]:
        values = tuple(map(float, text.split(",")))
        if len(values) != count or not all(abs(value) < MAX_COORDINATE for value in values):
            raise argparse.ArgumentTypeError(f"{text!r} is not {count} numbers between commas")
        return values

    return numbers


def _size(text: str) -> Size:
    try:
        return parse_size(text.replace(",", "x"))
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
