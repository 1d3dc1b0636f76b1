"""`roqsim_gazebo PROGRAM ...`, which the package's executables of those names run."""

import argparse
import importlib
from collections.abc import Sequence

from roqsim.run.command_line import Parser, split_ros_args
from roqsim.run.program import run_program
from roqsim_ros_bridge.run_bridge import require_ros

_PROGRAMS = {
    "gz_sim": ("gz_sim", "main"),
    "create": ("create", "main"),
    "parameter_bridge": ("bridges", "parameter_bridge"),
    "image_bridge": ("bridges", "image_bridge"),
}


def build_parser() -> Parser:
    parser = Parser(
        "roqsim_gazebo",
        "Run a program that takes the place of one of Gazebo or ros_gz. "
        "A launch file finds each under its own name.",
    )
    parser.flag("program PROGRAM", f"One of {', '.join(_PROGRAMS)}.", choices=list(_PROGRAMS))
    meaning = "The arguments of that program, which its own --help lists."
    parser.flag("arguments ARGUMENT", meaning, nargs=argparse.REMAINDER)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    return run_program(_main, argv)


def _main(argv: Sequence[str]) -> int:
    name, function = _PROGRAMS[build_parser().parse_args(argv[:1]).program]
    own, ros_args = split_ros_args(argv[1:])
    require_ros()
    module = importlib.import_module(f"{__package__}.{name}")
    program = getattr(module, function)
    if {"-h", "-help", "--help"} & set(own):
        print("\n".join(line.strip() for line in program.__doc__.strip().splitlines()))
        return 0
    return int(program(own, ros_args))
