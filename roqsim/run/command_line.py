"""The argument parser of every program. It imports neither MuJoCo nor ROS."""

import argparse
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

TARGET_HELP = "A YAML or SDF world, an MJCF scene, a model, or package:name"

_NEGATIVE_LIST = re.compile(r"-\.?\d.*,.*")

AddFlag = Callable[..., argparse.Action]


class Parser(argparse.ArgumentParser):
    """Refuses abbreviated flags, since a later flag could make an abbreviation ambiguous."""

    def __init__(self, prog: str, description: str = "", **keywords: Any) -> None:
        super().__init__(prog, description=description, allow_abbrev=False, **keywords)
        self.flag: AddFlag = partial(_add_flag, self)

    def group(self, title: str) -> AddFlag:
        """A function like `flag`, whose flags --help shows under `title`."""
        return partial(_add_flag, self.add_argument_group(title))

    def exclusive(self, *, required: bool = False) -> AddFlag:
        """A function like `flag`, whose flags cannot be combined."""
        return partial(_add_flag, self.add_mutually_exclusive_group(required=required))

    def accept_ros_args(self) -> None:
        """For --help. The program takes ROS's arguments out first, with `split_ros_args`."""
        meaning = "Pass the following arguments to ROS, up to `--` or the end."
        self.add_argument("--ros-args", nargs=argparse.REMAINDER, help=meaning)

    def refuse(self, mistakes: Mapping[str, object]) -> None:
        """Exit with the first message whose condition is true."""
        for message, condition in mistakes.items():
            if condition:
                self.error(message)

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Join a value such as `-1,2,3` to its flag, because argparse takes it for a flag."""
        words: list[str] = []
        for word in sys.argv[1:] if args is None else args:
            if words and re.fullmatch(r"--[\w-]+", words[-1]) and _NEGATIVE_LIST.fullmatch(word):
                words[-1] += f"={word}"
            else:
                words.append(word)
        return super().parse_known_args(words, namespace)


def _add_flag(parser: Any, usage: str, meaning: str, **keywords: Any) -> Any:
    """Add `--name METAVAR`, a switch `--name`, or a positional `name METAVAR`.

    `keywords` are those of `add_argument`. The help ends with the `default`, if there is one.
    """
    name, _, metavar = usage.partition(" ")
    if metavar:
        keywords["metavar"] = metavar
    elif "choices" not in keywords:
        keywords.setdefault("action", "store_true")
    default = keywords.get("default")
    if default and not isinstance(default, bool):
        meaning += f" The default is {default:{'g' if isinstance(default, float) else ''}}."
    if keywords.get("action") == "append":
        meaning += " The flag can be repeated."
    if keywords.get("action") in ("append", "extend"):
        keywords["default"] = []
    return parser.add_argument(name, help=meaning, **keywords)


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
