"""`roqsim COMMAND`"""

from collections.abc import Sequence

from roqsim.cli.dispatch import Main, dispatch, import_main, load_entry_point
from roqsim.run.program import run_program
from roqsim.version import __version__

COMMANDS = {
    "sim": "Run a world.",
    "viewer": "Watch and control a server, a world, a model or a recording.",
    "check": "Report every problem of a world, or list what it contains.",
    "list": "Show the installed worlds, models and components.",
    "state": "Read numbers from a recording, or plot them.",
    "health": "Check that a recorded run starts, keeps pace and moves.",
    "recover": "Turn the .npz.part of a run that was cut short into a recording.",
    "render": "Draw a world, a model or a recording, as a picture or a video.",
    "export": "Write a model, a world or a recording in another format.",
    "discover": "List the simulations that are served over TCP.",
    "connect": "Take pictures, poses or a session log from a served simulation.",
}
# Other packages provide these, through the entry point group `roqsim.commands`.
ADDED_COMMANDS = {
    "run": "Run a world and your ROS stack on one clock, faster than real time.",
    "campaign": "Run a scenario over a grid of parameters and seeds.",
    "compare": "Say whether one campaign did worse than another.",
    "doctor": "Check this machine's ROS and OpenGL, and say how to fix them.",
    "ros": "Prepare ROS 2 on a machine without a ROS installation.",
}


def main(argv: Sequence[str] | None = None) -> int:
    return run_program(_main, argv)


def _main(argv: Sequence[str]) -> int:
    if argv and argv[0] == "--version":
        print(f"roqsim {__version__}")
        return 0
    return dispatch("roqsim", "command", COMMANDS | ADDED_COMMANDS, _load, argv)


def _load(name: str) -> Main:
    if name in ADDED_COMMANDS:
        return load_entry_point("roqsim.commands", name)
    return import_main(f"roqsim.cli.{name}")
