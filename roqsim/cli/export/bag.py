"""`roqsim export bag`"""

import json
import logging
from collections.abc import Sequence
from pathlib import Path

from roqsim.cli import recordings
from roqsim.export.bag import export_bag
from roqsim.recording.analysis.sensors import choose_sensors
from roqsim.run.command_line import Parser


def build_parser() -> Parser:
    parser = Parser(
        "roqsim export bag",
        "Write a rosbag2 (MCAP) of the clock, transforms, odometry and joint states.",
    )
    recordings.add_state_flags(parser)
    parser.flag("--out DIR", "A new folder for the bag.", required=True, type=Path)
    sensors = "Compute these sensors or cameras again, and add their messages. Glob patterns work."
    parser.flag("--sensor NAME", sensors, action="extend", nargs="+")
    return parser


def main(argv: Sequence[str]) -> int:
    arguments = build_parser().parse_args(argv)
    with recordings.open_from(arguments) as recording:
        indices = recording.indices(arguments.start, arguments.end)
        scenes = (sample.rebuilt for sample in recording.generation_starts(indices))
        sensors = choose_sensors(arguments.sensor, scenes, images=True)
        for address, reason in recording[indices[0]].rebuilt.refused.items():
            logging.getLogger("roqsim").warning("%s is left out: %s", address, reason)
        with recordings.with_progress(recording, indices) as samples:
            topics = export_bag(recording, samples, sensors, arguments.out)
    print(json.dumps({"out": str(arguments.out), "topics": topics}))
    return 0
