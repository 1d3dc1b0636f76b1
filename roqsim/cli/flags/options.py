"""Flags that several commands share."""

import argparse
import math
from contextlib import suppress
from pathlib import Path

from roqsim.inputs.resources import Resolver
from roqsim.recording.request import DEFAULT_FPS, DEFAULT_PATH
from roqsim.world.config import overrides
from roqsim.world.config.overrides import Override
from roqsim.world.config.settings import MAX_SEED, pacing_factor

TARGET_HELP = "a world YAML, an MJCF scene, a model, or package:name"


def add_resource_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--resource-dir",
        action="append",
        default=[],
        type=_folder,
        metavar="DIR",
        help="a folder of models and packages, which requests from outside may read too",
    )


def add_world_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="change one key, as in sim.timestep=0.001 or components.robot.lidar.rays=720",
    )
    parser.add_argument(
        "--override",
        action="append",
        default=[],
        metavar="FILE",
        help="merge a YAML file of such keys over the world; --set wins",
    )
    add_resource_flag(parser)


def add_run_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--headless", action="store_true", help="open no window")
    parser.add_argument(
        "--pacing",
        type=_pacing,
        metavar="P",
        help="realtime (default), asap, or a factor such as 4",
    )
    parser.add_argument("--paused", action="store_true", help="wait for a request to play or step")
    parser.add_argument("--seed", type=_count, metavar="N", help="seed of all noise (default 0)")
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--steps", type=_count, metavar="N", help="stop after N physics steps")
    length.add_argument(
        "--seconds", type=seconds, metavar="S", help="stop after S simulated seconds"
    )
    parser.add_argument(
        "--record",
        nargs="?",
        const=DEFAULT_PATH,
        metavar="FILE.npz",
        help=f"record the run (default name: {DEFAULT_PATH}); also ROQSIM_RECORD",
    )
    parser.add_argument(
        "--video", metavar="FILE", help="record the run, then draw it as an .mp4 or .webm"
    )
    parser.add_argument(
        "--capture-fps",
        metavar="FPS",
        help=f"samples per simulated second, as in 10 or 500/17 (default {DEFAULT_FPS})",
    )
    parser.add_argument("--profile", action="store_true", help="print where the time went")
    parser.add_argument(
        "--serve",
        nargs="?",
        const=8080,
        type=_count,
        metavar="PORT",
        help="stream the scene over TCP, on PORT (8080) or the next free one; 0 is any",
    )
    parser.add_argument(
        "--bind",
        metavar="ADDRESS",
        help="where --serve listens (127.0.0.1); whoever reaches it controls the simulation",
    )
    add_wire_flag(parser)


def add_wire_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--wire",
        action="append",
        default=[],
        metavar="KEY=N",
        help="change the stream's version, a feature's bit or the discovery_port",
    )


def add_lockstep_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("lock-step, on ROS")
    group.add_argument(
        "--lockstep",
        action="store_true",
        help="in each control period, wait for a command on cmd_vel; pacing is then asap by default",
    )
    group.add_argument(
        "--lockstep-rate",
        dest="lockstep_rate_hz",
        type=_positive,
        metavar="HZ",
        help="control periods in a simulated second (default 20)",
    )
    group.add_argument(
        "--lockstep-start",
        choices=("connected", "command"),
        help="hold time until the controller has connected (default), or run until its first command",
    )
    group.add_argument(
        "--lockstep-timeout",
        type=_positive,
        metavar="S",
        help="wall seconds without a command, after which time runs on (default 10)",
    )
    group.add_argument(
        "--lockstep-robot",
        dest="lockstep_robots",
        action="append",
        metavar="NAME",
        help="a robot to wait for (default: every mobile one)",
    )


def asks_for_lockstep(arguments: argparse.Namespace) -> bool:
    """Any of its flags turns it on."""
    return any(value for name, value in vars(arguments).items() if name.startswith("lockstep"))


def world_overrides(arguments: argparse.Namespace) -> list[Override]:
    return [
        *(change for path in arguments.override for change in overrides.from_file(Path(path))),
        *(change for text in arguments.set for change in overrides.from_assignment(text)),
        *overrides.for_seed(getattr(arguments, "seed", None)),
    ]


def resolver(arguments: argparse.Namespace) -> Resolver:
    return Resolver(folders=tuple(map(Path, arguments.resource_dir)))


def _folder(text: str) -> str:
    if not Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"{text!r} is not a folder")
    return text


def _pacing(text: str) -> float:
    try:
        return pacing_factor(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"{text!r}: {error}") from None


def _positive(text: str) -> float:
    with suppress(ValueError):
        if 0.001 <= (value := float(text)) <= 100_000:
            return value
    raise argparse.ArgumentTypeError(f"{text!r} is not a number from 0.001 to 100000")


def _count(text: str) -> int:
    if not (text.isdecimal() and len(text) < 20 and int(text) <= MAX_SEED):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 to 2^63 - 1")
    return int(text)


def seconds(text: str) -> float:
    if not 0 <= (value := float(text)) < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a time of 0 or more seconds")
    return value
