"""`roqsim export KIND`. Each kind is a module of this package."""

from collections.abc import Sequence

from roqsim.cli.dispatch import dispatch, import_main

KINDS = {
    "map": "Write a world as a Nav2 map.",
    "mesh": "Write a model as one mesh, for CAD or a pose estimator.",
    "urdf": "Write a robot as a URDF with its meshes.",
    "srdf": "Write the SRDF that goes with that URDF.",
    "moveit": "Write all that MoveIt needs to plan for an arm.",
    "web": "Write a scene for a browser.",
    "capture": "Write a recording's motion, for that scene.",
    "bag": "Write a recording as a rosbag2.",
}


def main(argv: Sequence[str]) -> int:
    return dispatch(
        "roqsim export", "kind", KINDS, lambda kind: import_main(f"{__name__}.{kind}"), argv
    )
