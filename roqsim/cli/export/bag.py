"""`roqsim export bag`"""

import argparse
import json
import logging
from collections.abc import Sequence
from pathlib import Path

from roqsim.cli.flags import recording_options
from roqsim.export.bag import export_bag
from roqsim.recording.analysis.sensors import choose_sensors


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="roqsim export bag",
        description="Write a rosbag2 (MCAP) of the clock, transforms, odometry and joint states.",
        allow_abbrev=False,
    )
    recording_options.add_state_flags(parser, required=True)
    recording_options.add_span_flags(parser)
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="a new folder")
    parser.add_argument(
        "--sensor",
        action="extend",
        nargs="+",
        default=[],
        metavar="NAME",
        help="run this sensor or camera again, and add its messages; globs work",
    )
    arguments = parser.parse_args(argv)
    with recording_options.open_from(arguments) as recording:
        indices = recording.indices(arguments.start, arguments.end)
        scenes = (sample.rebuilt for sample in recording.landmarks(indices))
        sensors = choose_sensors(arguments.sensor, scenes, images=True)
        for address, reason in recording[indices[0]].rebuilt.refused.items():
            logging.getLogger("roqsim").warning("%s is left out: %s", address, reason)
        with recording_options.with_progress(recording, indices) as samples:
            topics = export_bag(recording, samples, sensors, arguments.out)
    print(json.dumps({"out": str(arguments.out), "topics": topics}))
    return 0
