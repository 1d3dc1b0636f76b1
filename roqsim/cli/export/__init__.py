"""`roqsim export KIND`: hand over to `roqsim.cli.export.KIND`, which has a `main(argv)`."""

import importlib
import sys
from collections.abc import Sequence

from roqsim.errors import InputError, NotFoundError

_KINDS = {
    "map": "a world as a Nav2 map",
    "mesh": "a model as one mesh, for CAD or a pose estimator",
    "urdf": "a robot as a URDF with its meshes",
    "web": "a scene for a browser",
    "capture": "a recording's motion, for that scene",
    "bag": "a recording as a rosbag2",
}
_UNSUPPORTED = ("srdf", "moveit")


def main(argv: Sequence[str]) -> int:
    kind = argv[0] if argv else ""
    if kind in ("", "-h", "--help"):
        print(_usage(), file=sys.stdout if kind else sys.stderr)
        return 0 if kind else InputError.exit_code
    if kind in _UNSUPPORTED:
        raise InputError(
            f"`roqsim export {kind}` is not supported: write the robot with `roqsim export urdf` "
            "and give that to the MoveIt Setup Assistant"
        )
    if kind not in _KINDS:
        raise NotFoundError("kind of export", kind, _KINDS)
    return int(importlib.import_module(f"roqsim.cli.export.{kind}").main(argv[1:]))


def _usage() -> str:
    lines = [f"  {kind:<10}{summary}" for kind, summary in _KINDS.items()]
    return "\n".join(["usage: roqsim export KIND [--help] ...", "", "kinds:", *lines])
