"""Dispatch to a subcommand, and turn errors into messages and exit codes."""

import atexit
import gc
import importlib
import io
import logging
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from traceback import walk_tb
from typing import Any

from roqsim.errors import InputError, NotFoundError, RoqsimError
from roqsim.inputs import reads
from roqsim.render import gl
from roqsim.version import __version__

Main = Callable[[Sequence[str]], int]

_COMMANDS = {
    "sim": "run a world",
    "viewer": "watch and control a server, a world, a model or a recording",
    "check": "report every problem of a world, or what it holds",
    "list": "show the installed worlds, models and components",
    "state": "read numbers out of a recording, or plot them",
    "health": "check that a recorded run starts, keeps pace and moves",
    "recover": "pack the .npz.part of a run that was cut short",
    "render": "draw a world, a model or a recording, as a picture or a video",
    "export": "write a model, a world or a recording in another format",
    "discover": "list the simulations that are served over TCP",
    "connect": "take pictures, poses or a session log from a served simulation",
}
_ADDED_COMMANDS = {
    "campaign": "run a scenario over a grid of parameters and seeds",
    "doctor": "check this machine's ROS and GL, and say how to mend them",
    "ros": "prepare ROS 2 on a machine without it",
}
_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    return guarded(_dispatch, sys.argv[1:] if argv is None else argv)


def guarded(command: Main, argv: Sequence[str]) -> int:
    """Run a command. A user's mistake is a message and an exit code, never a traceback."""
    # Our matrices are tiny, and BLAS would start a spinning thread for every core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    reads.forget()
    atexit.register(gc.freeze)  # Or leaving would take as long as loading a world.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Names can be in any script, in any locale.
            stream.reconfigure(errors="backslashreplace")
    log = logging.getLogger("roqsim")
    if not log.handlers:
        handler = logging.StreamHandler()
        handler.setFormatter(logging.Formatter("roqsim: %(message)s"))
        log.addHandler(handler)
        log.setLevel(logging.INFO)
    try:
        with _explaining_gl():
            code = command(argv)
        sys.stdout.flush()
        return code
    except RoqsimError as error:
        for line in str(error).splitlines():
            print(f"error: {line}", file=sys.stderr)
        return error.exit_code
    except MemoryError:
        print("error: there is not enough memory", file=sys.stderr)
        return RoqsimError.exit_code
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:  # As in `roqsim list | head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0


@contextmanager
def _explaining_gl() -> Iterator[None]:
    """Importing MuJoCo fails, in one of many ways, if the back end in MUJOCO_GL does not load."""
    try:
        yield
    except Exception as error:
        modules = [frame.f_globals.get("__name__") for frame, _ in walk_tb(error.__traceback__)]
        if os.environ.get("MUJOCO_GL") and "mujoco" in modules and "mujoco" not in sys.modules:
            raise gl.refusal(error) from None
        raise


def plugin(group: str, name: str) -> Any:
    """What an installed package offers under an entry point. The simulator imports none itself."""
    from importlib.metadata import entry_points

    for entry in entry_points(group=group, name=name):
        return entry.load()
    raise InputError(f"`{name}` needs the roqsim_ros_bridge package to be installed")


def _dispatch(argv: Sequence[str]) -> int:
    name, arguments = argv[0] if argv else "", argv[1:]
    if name == "--version":
        print(f"roqsim {__version__}")
        return 0
    if name in ("", "-h", "--help"):
        print(_usage(), file=sys.stdout if name else sys.stderr)
        return 0 if name else InputError.exit_code
    if name in _COMMANDS:
        gc.disable()  # Importing makes many objects and no garbage.
        try:
            command = importlib.import_module(f"roqsim.cli.{name}").main
        finally:
            gc.enable()
    elif name in _ADDED_COMMANDS:
        command = plugin("roqsim.commands", name)
    else:
        raise NotFoundError("command", name, _COMMANDS | _ADDED_COMMANDS)
    return int(command(arguments))


def _usage() -> str:
    lines = [f"  {name:<10}{summary}" for name, summary in (_COMMANDS | _ADDED_COMMANDS).items()]
    return "\n".join(["usage: roqsim COMMAND [--help] ...", "", "commands:", *lines])
