"""`gz_sim`: the simulator's node, started with the arguments of `gz sim`."""

import argparse
import logging
import os
import signal
from collections.abc import Sequence
from contextlib import suppress

from roqsim.errors import InputError
from roqsim.inputs.suffixes import SDF_SUFFIXES
from roqsim.run.command_line import Parser
from roqsim.run.options import RunOptions
from roqsim_ros_bridge import run_bridge
from roqsim_ros_bridge.ros_gz.client_node import interrupt_once

# In a Gazebo project, spawners start the controllers, and other nodes publish these transforms.
_TURNED_OFF = ("start_controllers", "publish_link_frames", "publish_world_frame")
# These choose Gazebo's own engines and windows.
_IGNORED = (
    *("--force-version", "--gui-config", "--physics-engine", "--render-engine"),
    *("--render-engine-gui", "--render-engine-server", "--render-engine-api-backend"),
    *("--render-engine-gui-api-backend", "--render-engine-server-api-backend"),
)

_log = logging.getLogger("roqsim")


def node_flags(arguments: Sequence[str]) -> list[str]:
    """The flags of `roqsim_bridge` that do what these do. Its own flags are passed on."""
    parser = Parser("gz_sim")
    for switch in ("-r", "-s", "-g", "--headless-rendering", "--levels"):
        parser.add_argument(switch, action="store_true")
    parser.add_argument("-v", "--verbose", nargs="?")
    parser.add_argument("--iterations", type=int)
    parser.add_argument("-z")
    for flag in _IGNORED:
        parser.add_argument(flag, dest="ignored")
    given, rest = parser.parse_known_args(arguments)
    if given.g and not given.s:
        raise InputError("the window belongs to the simulator's process; leave out both -s and -g")
    if given.z:
        _log.warning("-z has no effect; --pacing sets the speed")
    if given.verbose and not given.verbose.isdigit():  # A bare -v stood before the world.
        rest.append(given.verbose)
    own = run_bridge.build_parser()
    own.add_argument("target", nargs="?")
    known: argparse.Namespace = own.parse_args(rest)
    if str(vars(known).get("record")).endswith(SDF_SUFFIXES):  # In Gazebo, the flag takes no value.
        raise InputError("--record takes the recording's file here; put the world before it")
    if known.target:
        rest.remove(known.target)
    rest += [] if vars(known).get("world") else [f"--world={known.target or 'empty.sdf'}"]
    rest += [] if given.r else ["--paused"]
    rest += [] if (given.s and not given.g) or "headless" in known else ["--viewer"]
    return [*rest, *([f"--steps={given.iterations}"] if given.iterations else [])]


def main(arguments: Sequence[str], ros_args: Sequence[str]) -> int:
    """usage: gz_sim [WORLD] [-r] [-s] [-v LEVEL] [--iterations N] [FLAG]...

    Run a world, by default empty.sdf. It starts paused without -r, and has no window with -s.
    Each FLAG is one of roqsim_bridge's.
    """
    flags = node_flags(arguments)
    if "ROQSIM_VIRTUAL_TIME" in os.environ:
        _log.info("`roqsim run` has started the simulator, so these arguments have no effect")
        interrupt_once()
        with suppress(KeyboardInterrupt):  # A launch file may end when this process does.
            while True:
                signal.pause()
        return 0
    # ROS lets the last value of a parameter win, so the user's come after these.
    defaults = [word for name in _TURNED_OFF for word in ("-p", f"{name}:=false")]
    options = RunOptions.flags_in(run_bridge.build_parser().parse_args(flags))
    return run_bridge.run(options, [*defaults, *ros_args])
