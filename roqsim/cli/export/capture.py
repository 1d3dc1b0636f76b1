"""`roqsim export capture`"""

import argparse
import json
from collections.abc import Sequence

from roqsim.cli.flags import recording_options
from roqsim.export.capture import export_capture


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="roqsim export capture",
        description="Write a recording's motion, for the scene that `roqsim export web` writes.",
        allow_abbrev=False,
    )
    recording_options.add_state_flags(parser, required=True, moments=False)
    parser.add_argument(
        "--out", required=True, metavar="DIR", help="a folder for capture.json and capture.bin"
    )
    arguments = parser.parse_args(argv)
    with (
        recording_options.open_from(arguments) as recording,
        recording_options.with_progress(recording, recording.indices()) as samples,
    ):
        path = export_capture(recording, arguments.out, samples)
    print(json.dumps({"out": str(path), "samples": len(recording)}))
    return 0
