"""`roqsim connect`"""

import argparse
import itertools
import logging
import math
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from roqsim.cli import viewing
from roqsim.errors import InputError
from roqsim.outputs import files
from roqsim.render import encoding
from roqsim.render.views import Orbit
from roqsim.run.command_line import Parser
from roqsim.run.options import RunOptions
from roqsim.run.signals import on_termination
from roqsim.stream import Client, EndedError, Frame, Mirror, SessionLog, StreamError
from roqsim.stream.client import reports
from roqsim.stream.client.client import DEFAULT_ADDRESS
from roqsim.stream.mirror.capture import MirrorCapture, Placement
from roqsim.stream.protocol.frame import Kind
from roqsim.stream.protocol.profile import parse_profile

_log = logging.getLogger("roqsim")


def build_parser() -> Parser:
    parser = Parser(
        "roqsim connect", "Follow a served simulation, or replay a session log, without a window."
    )
    add = parser.flag
    add("address HOST:PORT", f"The server. The default is {DEFAULT_ADDRESS}.", nargs="?")
    add("--update-rate HZ", "Frames per second, 15 to 120.", type=viewing.update_rate, default=60.0)
    add("--reconnect", "If the server goes away, wait for it to come back.")
    RunOptions.add_plain_flags(parser, "resource_dirs", "wire")
    add = viewing.add_batch_flags(parser)
    add("--dump", "Print every field of every reply, with its byte offset.")
    add(
        "--screenshot-dir DIR",
        "The folder for pictures and videos that the server asks for. The default is the working folder.",
        type=Path,
    )
    add = viewing.add_camera_flags(parser)
    add("--follow NAME", "The object to follow. --camera-offset alone follows the first robot.")
    add("--window-size WxH", "The size of pictures.", type=viewing.size, default="1280x720")
    add = parser.group("replay")
    add("--replay-session FILE.rrtcs", "Read a session log in place of a server.", type=Path)
    viewing.add_playback_flags(add, slowest=1e-6)
    return parser


def main(argv: Sequence[str]) -> int:
    arguments = build_parser().parse_args(argv)
    _check(arguments)
    unwritten = {name for name in ("screenshot", "export_scene") if getattr(arguments, name)}
    with ExitStack() as stack, suppress(KeyboardInterrupt):  # Ctrl-C is a normal way to stop.
        stack.enter_context(on_termination())
        mirror = stack.enter_context(Mirror(arguments.resource_dirs))
        try:
            _follow(_frames(arguments, mirror, stack), mirror, arguments, unwritten, stack)
        except EndedError as error:
            _log.info("%s", error)
    if "screenshot" in unwritten:
        raise StreamError(f"no scene came, so {arguments.screenshot} was not written")
    if unwritten:
        raise StreamError(f"no object came, so {arguments.export_scene} was not written")
    return 0


def _frames(arguments: argparse.Namespace, mirror: Mirror, stack: ExitStack) -> Iterator[Frame]:
    profile = parse_profile(arguments.wire)
    seconds = math.inf if arguments.exit_after is None else arguments.exit_after
    trace = reports.print_field if arguments.dump else None
    if arguments.replay_session:
        log = SessionLog(arguments.replay_session, profile, trace=trace)
        return log.play(arguments.replay_speed, loop=arguments.replay_loop, seconds=seconds)
    address = arguments.address or DEFAULT_ADDRESS
    client = Client(address, profile=profile, photographer=mirror.photograph, trace=trace)
    first = stack.enter_context(client).connect(arguments.wait_for_server or 0.0)
    _log.info("connected to %s: %d objects", client.address, len(first.objects))
    client.record(arguments.record_session)
    later = client.frames(arguments.update_rate, reconnect=arguments.reconnect, seconds=seconds)
    return itertools.chain([first], later)


def _follow(
    frames: Iterator[Frame],
    mirror: Mirror,
    arguments: argparse.Namespace,
    unwritten: set[str],
    stack: ExitStack,
) -> None:
    """Write the outputs. Each one-time output is removed from `unwritten` once it is written."""
    orbit = arguments.camera_lookat and Orbit.between(*arguments.camera_lookat)
    offset = arguments.camera_offset and arguments.camera_offset[0]
    placement = Placement(orbit, arguments.follow or "", offset, arguments.force_camera_lookat)
    folder = arguments.screenshot_dir or Path()
    capture = MirrorCapture(mirror, placement, arguments.window_size, folder)
    stack.enter_context(closing(capture))
    table = _trajectory(arguments, stack) if arguments.trajectory_csv else None
    scenes = (frame for frame in frames if frame.time is not None)
    for count, frame in enumerate(scenes):
        needs_scene = unwritten or capture.recording_video
        if needs_scene or frame.prompts or (not count and (placement.follow or placement.offset)):
            mirror.update(frame)  # Slow for a large scene, and not needed for logs and tables.
        if not count and placement.follow:
            mirror.root(placement.follow)
        elif not count and placement.offset:
            robots = (n for n in mirror.entities if mirror.find(n).kind is Kind.ARTICULATED)
            placement.follow = next(robots, "")
        if table:
            table.add(frame)
        if "export_scene" in unwritten and frame.objects:
            reports.export_scene(frame, mirror.unresolved, arguments.export_scene)
            unwritten.remove("export_scene")
        capture.handle_prompts(frame.prompts, capture=not arguments.replay_session)
        if arguments.screenshot:
            capture.screenshot(arguments.screenshot)
            unwritten.remove("screenshot")
            return


def _trajectory(arguments: argparse.Namespace, stack: ExitStack) -> reports.Trajectory:
    """Only a replay replaces an earlier table, since a live server's cannot be made again."""
    path = arguments.trajectory_csv
    if arguments.replay_session and not files.is_pipe(path):
        path = stack.enter_context(files.replacing(path, reports.TRAJECTORY))
    return stack.enter_context(closing(reports.Trajectory(path)))


def _check(arguments: argparse.Namespace) -> None:
    if arguments.replay_session and (arguments.address or arguments.record_session):
        raise InputError(
            "--replay-session cannot be combined with a server's address or --record-session"
        )
    if arguments.screenshot and encoding.is_video(arguments.screenshot):
        raise InputError(f"--screenshot makes a picture, not {arguments.screenshot}")
    following = arguments.follow or arguments.camera_offset
    if sum(map(bool, (arguments.camera_lookat, following, arguments.auto_frame))) > 1:
        raise InputError("choose one of --camera-lookat, --auto-frame, or following an object")
    names = ("screenshot", "export_scene", "trajectory_csv", "record_session", "replay_session")
    paths = [os.path.realpath(path) for name in names if (path := getattr(arguments, name))]
    if len(set(paths)) < len(paths):
        raise InputError("two of the options name the same file")
    if arguments.screenshot:
        files.check_writable(arguments.screenshot, encoding.PICTURE)
    if arguments.export_scene:
        files.check_writable(arguments.export_scene, reports.SCENE)
