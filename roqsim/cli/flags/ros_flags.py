"""What a command line has for ROS. It imports no ROS."""

from collections.abc import Sequence

from roqsim.errors import InputError


class NoRosError(InputError):
    """ROS, or a package of it that the node needs, is not installed."""


def split_ros_args(argv: Sequence[str]) -> tuple[list[str], list[str]]:
    """A program's own arguments, and ROS's: all from each `--ros-args` to a `--` or the end."""
    own: list[str] = []
    ros: list[str] = []
    current = own
    for argument in argv:
        if argument == "--ros-args":
            current = ros
        elif argument == "--" and current is ros:
            current = own
        else:
            current.append(argument)
    return own, ros
