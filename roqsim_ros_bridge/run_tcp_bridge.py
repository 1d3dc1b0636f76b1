"""A served simulation as a ROS 2 node: `python -m roqsim_ros_bridge.run_tcp_bridge`."""

import argparse
import sys
from collections.abc import Sequence

from roqsim.cli.main import guarded
from roqsim_ros_bridge.run_bridge import parse_with_ros_args, require_ros


def main(argv: Sequence[str] | None = None) -> int:
    return guarded(_main, sys.argv[1:] if argv is None else argv)


def _main(argv: Sequence[str]) -> int:
    from roqsim.cli.flags import options  # Slow, so it is imported where an early Ctrl-C is caught.

    parser = argparse.ArgumentParser(
        prog="roqsim_tcp_bridge",
        description="Put a simulation that is served over TCP on ROS 2. "
        "A flag wins over the ROS parameter of its name; docs/stream.md lists them all.",
        allow_abbrev=False,
    )
    parser.add_argument("--connect", metavar="HOST:PORT", help="the server (127.0.0.1:8080)")
    parser.add_argument("--robot", metavar="NAME", help="the robot to follow (the first)")
    options.add_resource_flag(parser)
    options.add_wire_flag(parser)
    arguments = parse_with_ros_args(parser, argv)
    require_ros()
    from roqsim_ros_bridge.tcp import node

    return node.serve(arguments)


if __name__ == "__main__":
    sys.exit(main())
