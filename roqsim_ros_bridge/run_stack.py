"""`roqsim run`: a world and the user's ROS processes, on one clock."""

import argparse
import shutil
from collections.abc import Sequence

from roqsim.errors import InputError, RoqsimError
from roqsim.run import values
from roqsim.run.command_line import TARGET_HELP, Parser, split_ros_args
from roqsim.run.options import LockStepOptions, RunOptions
from roqsim_ros_bridge.run_bridge import require_ros
from roqsim_ros_bridge.virtual_time.stack import DEFAULT_TIMEOUT, Stack


def build_parser() -> Parser:
    parser = Parser(
        "roqsim run",
        "Run a world as a ROS 2 node, and a command on the same clock, until either ends. "
        "The speed is asap unless --pacing says otherwise.",
        usage="%(prog)s TARGET [flags] -- COMMAND...",
    )
    parser.flag("world TARGET", f"{TARGET_HELP}.")
    parser.flag("--viewer", "Open the viewer. By default the run is headless.")
    parser.flag("--ros", argparse.SUPPRESS)  # So that the flags of `roqsim sim` fit as they are.
    parser.flag(
        "--stack-timeout S",
        "Seconds for which one thread of the command may compute or block without a wait that can "
        "be scheduled. The run then goes on beside it, and is not repeatable.",
        type=values.number(float, 0.1),
        default=DEFAULT_TIMEOUT,
    )
    parser.accept_ros_args()
    RunOptions.add_flags(parser, without=LockStepOptions)
    return parser


def split_command(argv: Sequence[str]) -> tuple[Sequence[str], Sequence[str]]:
    """The command follows the first `--` that is not followed by a flag. Others end --ros-args."""
    for index, word in enumerate(argv[:-1]):
        if word == "--" and not argv[index + 1].startswith("-"):
            return argv[:index], argv[index + 1 :]
    return argv, ()


def main(argv: Sequence[str]) -> int:
    parser = build_parser()
    before, command = split_command(argv)
    own, ros_args = split_ros_args(before)
    arguments = parser.parse_args(own)
    if not command:
        parser.error("give the command to run after --, as in `-- ros2 launch my_robot.launch.py`")
    if not shutil.which(command[0]):
        raise InputError(f"cannot run {command[0]}: there is no such executable")
    require_ros()
    with Stack(command, arguments.stack_timeout) as stack:
        from roqsim_ros_bridge import startup

        stack.await_supervisor()
        summary = startup.serve_with(stack, RunOptions.flags_in(arguments), ros_args)
    print(summary)
    if summary.deadlock:
        raise RoqsimError(f"the stack is in a deadlock: {summary.deadlock}")
    code = summary.exit_code or 0
    return code if code >= 0 else 128 - code
