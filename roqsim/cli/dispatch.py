"""Choosing a subcommand. Unlike argparse's subparsers, this imports only the chosen one."""

import gc
import importlib
import sys
from collections.abc import Callable, Mapping, Sequence

from roqsim.errors import InputError, NotFoundError

Main = Callable[..., int]


def dispatch(
    prog: str,
    noun: str,
    summaries: Mapping[str, str],
    load: Callable[[str], Main],
    argv: Sequence[str],
) -> int:
    """Run the subcommand that `argv` starts with, or print the list of subcommands."""
    name = argv[0] if argv else ""
    if name in ("", "-h", "--help"):
        lines = [f"usage: {prog} {noun.upper()} [--help] ...", "", f"{noun}s:"]
        lines += (f"  {choice:<10}{summary}" for choice, summary in summaries.items())
        print("\n".join(lines), file=sys.stdout if name else sys.stderr)
        return 0 if name else InputError.exit_code
    if name not in summaries:
        raise NotFoundError(noun, name, summaries)
    return load(name)(argv[1:])


def import_main(module: str) -> Main:
    gc.disable()  # Importing makes many objects and no garbage.
    try:
        main: Main = importlib.import_module(module).main
    finally:
        gc.enable()
    return main


def load_entry_point(group: str, name: str) -> Main:
    """A function from the ROS or scenario packages, which the simulator must not import."""
    from importlib.metadata import entry_points

    for entry in entry_points(group=group, name=name):
        function: Main = entry.load()
        return function
    raise InputError(f"`{name}` needs the roqsim_ros_bridge package to be installed")
