"""`roqsim sim`"""

import argparse
import logging
import re
from collections.abc import Sequence
from pathlib import Path

from roqsim.cli import viewing
from roqsim.cli.dispatch import load_entry_point
from roqsim.play import play, viewer_options
from roqsim.recording.format import files
from roqsim.run.command_line import TARGET_HELP, Parser, split_ros_args
from roqsim.run.options import RunOptions, ViewerOptions
from roqsim.run.program import NoRosError

_REPLAY_FLAGS = {
    *("--at", "--episode", "--shots", "--render-size", "--replay-speed", "--replay-loop"),
    *("--world", "--no-transport-window"),
}

_log = logging.getLogger("roqsim")


def build_parser() -> Parser:
    parser = Parser("roqsim sim", "Run a world, or replay a recording.")
    parser.flag("world TARGET", f"{TARGET_HELP}; or a recording to replay.")
    parser.flag(
        "--ros",
        "Put the world on ROS 2. This is the default for a world that lists ros2_bridge.",
        action=argparse.BooleanOptionalAction,
    )
    parser.accept_ros_args()
    RunOptions.add_flags(parser)
    add = viewing.add_replay_flags(parser)
    add("--world TARGET", "Check that the recording was made in this world.", dest="recorded_in")
    add("--no-transport-window", argparse.SUPPRESS)
    return parser


def main(argv: Sequence[str]) -> int:
    parser = build_parser()
    own, ros_args = split_ros_args(argv)
    arguments = parser.parse_args(own)
    typed = [word.partition("=")[0] for word in argv if re.match(r"--\w", word)]
    if arguments.world.lower().endswith((files.ARCHIVE, files.PART)):
        allowed = _REPLAY_FLAGS | {o.flag.split()[0] for o in ViewerOptions.declared().values()}
        if live := [flag for flag in typed if flag not in allowed]:
            parser.error(f"a recording is replayed, not simulated: leave out {', '.join(live)}")
        return _replay(arguments)
    if replay := [flag for flag in typed if flag in _REPLAY_FLAGS]:
        parser.error(f"only a recording takes {', '.join(replay)}")
    flags = {"headless": False} | RunOptions.flags_in(arguments)
    if arguments.ros:
        return load_entry_point("roqsim.drivers", "ros")(flags, ros_args)
    options = RunOptions.resolve(flags)
    world = options.load(options.world, options.seed)
    if world.on_ros and arguments.ros is None:
        try:
            return load_entry_point("roqsim.drivers", "ros")(flags, ros_args, world)
        except NoRosError as error:
            _log.warning("the world asks for ROS, and runs without it: %s", error)
    parser.refuse(
        {
            "--ros-args needs --ros": ros_args,
            "--lockstep needs --ros": options.lockstep,
            "--paused needs the viewer, --ros or --serve, or nothing could start the run": (
                options.paused and options.headless and options.serve is None
            ),
        }
    )
    return play(world, options)


def _replay(arguments: argparse.Namespace) -> int:
    from roqsim.cli import viewer
    from roqsim.recording import open_recording
    from roqsim.run import drawing

    path, episode = Path(arguments.world), arguments.episode
    if arguments.recorded_in:
        with open_recording(path, episode) as recording:
            drawing.confirm_world(recording, RunOptions().load(arguments.recorded_in))
    settings = viewer_options(
        ViewerOptions.from_flags(arguments), **viewing.replay_settings(arguments)
    )
    return viewer.show(settings, lambda app: app.opener.replay(path, episode, arguments.at))
