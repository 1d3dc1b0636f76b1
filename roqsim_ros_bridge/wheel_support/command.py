"""`roqsim ros setup`: generate the interface packages that the ROS wheels lack."""

import sys
import time
from collections.abc import Sequence
from pathlib import Path

from roqsim.errors import InputError
from roqsim.run.command_line import Parser
from roqsim_ros_bridge.wheel_support.build import INSTALL_WHEELS, generate
from roqsim_ros_bridge.wheel_support.install import apt_command, locate, missing_packages
from roqsim_ros_bridge.wheel_support.layouts import CONTROL_PACKAGES, PACKAGES


def main(argv: Sequence[str]) -> int:
    """Run with the arguments after `roqsim ros`. Failures are raised as `RoqsimError`."""
    arguments = build_parser().parse_args(argv)
    rclpy = locate("rclpy")
    if rclpy is None:
        raise InputError(
            f"rclpy is not installed. {INSTALL_WHEELS}, or source a ROS 2 installation."
        )
    packages = list(PACKAGES) if arguments.force else missing_packages(PACKAGES)
    if not packages:
        print(f"Nothing to do: {', '.join(PACKAGES)} are installed.")
        return 0
    prefix = Path(sys.prefix)
    if not rclpy.resolve().is_relative_to(prefix.resolve()):
        advice = (
            f"rclpy comes from the ROS installation at {rclpy.parent}, which roqsim does not "
            f"change. Get {', '.join(packages)} with `{apt_command(packages)}`."
        )
        if not set(packages) <= set(CONTROL_PACKAGES):
            raise InputError(advice)
        print(f"{advice} Robots that do not use ros2_control run without that.")
        return 0
    if sys.prefix == sys.base_prefix:
        raise InputError(
            f"{prefix} is not a virtual environment, and the ROS wheels need one. Create it with "
            f"`python3 -m venv .venv && . .venv/bin/activate`. {INSTALL_WHEELS} in it."
        )

    started = time.monotonic()

    def progress(line: str) -> None:
        print(f"[{time.monotonic() - started:3.0f} s] {line}", flush=True)

    print(f"Generating {', '.join(packages)} into {prefix}. This is needed once.", flush=True)
    generate(prefix, packages, progress=progress)
    progress("done")
    return 0


def build_parser() -> Parser:
    parser = Parser("roqsim ros", "Prepare ROS 2 on a machine without a ROS installation.")
    summary = "Generate the interface packages that the ROS wheels lack."
    commands = parser.add_subparsers(dest="command", required=True)
    setup = commands.add_parser("setup", help=summary, description=summary)
    setup.flag("--force", "Generate them again, for example after changing the ROS wheels.")
    return parser
