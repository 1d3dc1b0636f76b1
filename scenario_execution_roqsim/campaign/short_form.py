"""A navigation campaign from flags alone. They are written to a campaign file, which then runs."""

import argparse
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from roqsim.errors import InputError
from roqsim.outputs.file_kinds import OWN
from roqsim.outputs.files import write_bytes
from roqsim.run import values
from roqsim.run.command_line import TARGET_HELP, Parser
from scenario_execution_roqsim.campaign.keys import MAX_RUNS

_KEYS = "world", "robot", "goals", "seeds", "obstacles", "pedestrians", "params_file"

_log = logging.getLogger("roqsim")


def add_flags(parser: Parser) -> None:
    add = parser.group("Nav2 trials without a file (these flags are written to DIR.yaml)")
    count, few = values.number(int, 1, MAX_RUNS), values.number(int, 0, 100)
    add("--world TARGET", f"{TARGET_HELP}. Several can follow.", nargs="+")
    add("--robot MODEL", "A model that takes the place of the world's robot.")
    add("--goals N", "How many pairs of a start and a goal to draw.", type=count)
    add("--seeds N", "How many seeds to run each of them with.", type=count)
    add("--obstacles N", "Obstacles in the way that are not on the map.", type=few)
    add("--pedestrians N", "People who cross the robot's way.", type=few)
    add("--params-file FILE", "Nav2 parameters of your own.")


@contextmanager
def campaign_file(parser: Parser, arguments: argparse.Namespace) -> Iterator[Path]:
    """A file that this writes is removed again if the campaign is refused, so the flags can be mended."""
    given = {name: value for name in _KEYS if (value := getattr(arguments, name)) is not None}
    if arguments.campaign:
        flags = ", ".join(f"--{name.replace('_', '-')}" for name in given)
        parser.refuse({f"with a campaign file, put {flags} into that file": given})
        yield Path(arguments.campaign)
        return
    parser.refuse(
        {"give a campaign file, or --world and --goals": {"world", "goals"} - given.keys()}
    )
    out = Path(os.path.abspath(arguments.out))
    path = Path(os.path.relpath(out.parent / f"{out.name}.yaml"))
    text = yaml.safe_dump(_keys(given, path.parent), sort_keys=False, allow_unicode=True).encode()
    if is_new := not os.path.lexists(path):
        write_bytes(path, text, OWN)
        _log.info("wrote the campaign to %s, where you can add to it", path)
    elif not path.is_file() or path.read_bytes() != text:
        raise InputError(f"{path} is another campaign; run that file, or choose another --out")
    try:
        yield path
    except InputError:
        if is_new and not (out / "runs").exists():
            path.unlink()
        raise


def _keys(given: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Paths on the command line start at the working folder, and those in the file at `folder`."""

    def moved(target: str) -> str:
        is_path = os.path.exists(target) or (":" not in target and ("/" in target or "." in target))
        return os.path.relpath(target, folder) if is_path and not os.path.isabs(target) else target

    worlds = list(map(moved, given["world"]))
    keys: dict[str, Any] = given | {"world": worlds if worlds[1:] else worlds[0]}
    if "robot" in keys:
        keys["robot"] = moved(keys["robot"])
    if "params_file" in keys:
        keys["stack"] = {"params_file": moved(keys.pop("params_file"))}
    return keys
