"""A served simulation as a ROS 2 node: `python -m roqsim_ros_bridge.run_tcp_bridge`."""

import sys
from collections.abc import Sequence

from roqsim.run.command_line import Parser, split_ros_args
from roqsim.run.program import run_program
from roqsim_ros_bridge.run_bridge import require_ros


def build_parser() -> Parser:
    from roqsim.run.options import RunOptions  # Slow, so it is imported where Ctrl-C is handled.

    parser = Parser(
        "roqsim_tcp_bridge",
        "Put a simulation that is served over TCP on ROS 2. A flag wins over its ROS parameter.",
    )
    parser.flag("--connect HOST:PORT", "The server. The default is 127.0.0.1:8080.")
    parser.flag("--robot NAME", "The robot to follow. The default is the first robot.")
    RunOptions.add_plain_flags(parser, "resource_dirs", "wire")
    parser.accept_ros_args()
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    return run_program(_main, argv)


def _main(argv: Sequence[str]) -> int:
    own, ros_args = split_ros_args(argv)
    flags = {name: value for name, value in vars(build_parser().parse_args(own)).items() if value}
    require_ros()
    from roqsim_ros_bridge.tcp import node

    return node.serve(flags, ros_args)


if __name__ == "__main__":
    sys.exit(main())
