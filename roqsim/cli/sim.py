"""`roqsim sim`"""

import argparse
import logging
from collections.abc import Sequence
from pathlib import Path

from roqsim.cli.flags import options, viewer_options
from roqsim.cli.flags.ros_flags import NoRosError, split_ros_args
from roqsim.cli.main import plugin
from roqsim.cli.playing import play
from roqsim.recording.format import files
from roqsim.world.loader import load_world

_log = logging.getLogger("roqsim")


def main(argv: Sequence[str]) -> int:
    live = argparse.ArgumentParser(add_help=False)
    live.add_argument(
        "--ros",
        action=argparse.BooleanOptionalAction,
        help="serve it on ROS 2, which is the default for a world that lists ros2_bridge",
    )
    live.add_argument("--ros-args", nargs=argparse.REMAINDER, help="passed on to ROS")
    options.add_run_flags(live)
    options.add_lockstep_flags(live)
    options.add_world_flags(live)
    replay = argparse.ArgumentParser(add_help=False)
    viewer_options.add_replay_flags(replay)
    replay.add_argument(
        "--world", dest="recorded_in", metavar="TARGET", help="check that it was recorded there"
    )
    replay.add_argument("--no-transport-window", action="store_true", help=argparse.SUPPRESS)
    parser = argparse.ArgumentParser(
        prog="roqsim sim",
        description="Run a world, or replay a recording.",
        parents=[live, replay],
        allow_abbrev=False,
    )
    parser.add_argument("world", metavar="TARGET", help=f"{options.TARGET_HELP}; or FILE.npz")
    viewer_options.add_window_flags(parser, of_a_run=True)
    own, ros_args = split_ros_args(argv)
    arguments = parser.parse_args(own)
    arguments.ros_args = ros_args or arguments.ros_args
    if arguments.world.lower().endswith((files.ARCHIVE, files.PART)):
        if given := _given(live, arguments) + ["--manual-control"] * arguments.manual_control:
            parser.error(f"a recording is replayed, not simulated: leave out {', '.join(given)}")
        return _replay(arguments)
    if given := _given(replay, arguments):
        parser.error(f"only a recording takes {', '.join(given)}")
    arguments.viewer = viewer_options.wants_viewer(arguments) or not arguments.headless
    if arguments.ros:
        return int(plugin("roqsim.drivers", "ros")(arguments))
    world = load_world(
        arguments.world, options.world_overrides(arguments), options.resolver(arguments)
    )
    if world.on_ros and arguments.ros is None:
        try:
            return int(plugin("roqsim.drivers", "ros")(arguments, world))
        except NoRosError as error:
            _log.warning("the world asks for ROS, and runs without it: %s", error)
    if arguments.ros_args is not None:
        parser.error("--ros-args needs --ros")
    if arguments.paused and arguments.headless and arguments.serve is None:
        parser.error("--paused needs the viewer, --ros or --serve, or nothing could start it")
    if options.asks_for_lockstep(arguments):
        parser.error("--lockstep needs --ros")
    return play(world, arguments)


def _given(flags: argparse.ArgumentParser, arguments: argparse.Namespace) -> list[str]:
    defaults = vars(flags.parse_args([]))
    names = (name for name, default in defaults.items() if getattr(arguments, name) != default)
    return ["--world" if name == "recorded_in" else f"--{name.replace('_', '-')}" for name in names]


def _replay(arguments: argparse.Namespace) -> int:
    from roqsim.cli import replaying, viewer
    from roqsim.recording import open_recording

    path = Path(arguments.world)
    if arguments.recorded_in:
        with open_recording(path, arguments.episode) as recording:
            world = load_world(arguments.recorded_in, [], options.resolver(arguments))
            replaying.confirm_world(recording, world)
    chosen = viewer_options.window_options(arguments)
    return viewer.show(chosen, lambda app: app.opener.replay(path, arguments.episode, arguments.at))
