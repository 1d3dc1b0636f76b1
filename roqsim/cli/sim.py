"""`roqsim sim`"""

import argparse
import logging
from collections.abc import Sequence

from roqsim.cli import options
from roqsim.cli.main import plugin
from roqsim.cli.playing import play
from roqsim.world.loader import load_world


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="roqsim sim", description="Run a world.")
    parser.add_argument("world", metavar="TARGET", help=options.TARGET_HELP)
    parser.add_argument("--ros", action="store_true", help="serve it on ROS 2")
    parser.add_argument("--ros-args", nargs=argparse.REMAINDER, help="passed on to ROS")
    options.add_run_flags(parser)
    options.add_lockstep_flags(parser)
    options.add_world_flags(parser)
    arguments = parser.parse_args(argv)
    if arguments.ros:
        return int(plugin("roqsim.drivers", "ros")(arguments))
    if arguments.ros_args is not None:
        parser.error("--ros-args needs --ros")
    if arguments.paused and arguments.serve is None:
        parser.error("--paused needs --ros or --serve, or nothing could start it")
    if options.asks_for_lockstep(arguments):
        parser.error("--lockstep needs --ros")
    world = load_world(
        arguments.world, options.world_overrides(arguments), options.resolver(arguments)
    )
    if not arguments.headless:
        logging.getLogger("roqsim").info("this version has no viewer, so the run is headless")
    return play(world, arguments)
