"""`roqsim_gazebo PROGRAM ...`, which the package's executables of those names run."""

import importlib
from collections.abc import Sequence

from roqsim.errors import InputError
from roqsim.run.command_line import split_ros_args
from roqsim.run.program import run_program
from roqsim_ros_bridge.run_bridge import require_ros

_PROGRAMS = {
    "gz_sim": ("gz_sim", "main"),
    "create": ("create", "main"),
    "parameter_bridge": ("bridges", "parameter_bridge"),
    "image_bridge": ("bridges", "image_bridge"),
}


def main(argv: Sequence[str] | None = None) -> int:
    return run_program(_main, argv)


def _main(argv: Sequence[str]) -> int:
    usage = f"usage: roqsim_gazebo {{{','.join(_PROGRAMS)}}} ARGUMENT..."
    if argv and argv[0] in ("-h", "--help"):
        print(usage)
        return 0
    if not argv or argv[0] not in _PROGRAMS:
        raise InputError(usage)
    name, function = _PROGRAMS[argv[0]]
    own, ros_args = split_ros_args(argv[1:])
    require_ros()
    module = importlib.import_module(f"{__package__}.{name}")
    program = getattr(module, function)
    if {"-h", "-help", "--help"} & set(own):
        print("\n".join(line.strip() for line in program.__doc__.strip().splitlines()))
        return 0
    return int(program(own, ros_args))
