"""`roqsim export capture`"""

import json
from collections.abc import Sequence

from roqsim.cli import recordings
from roqsim.export.capture import export_capture
from roqsim.run.command_line import Parser


def build_parser() -> Parser:
    parser = Parser(
        "roqsim export capture",
        "Write a recording's motion, for the scene that `roqsim export web` writes.",
    )
    recordings.add_state_flags(parser, moments=False)
    parser.flag("--out DIR", "The folder for capture.json and capture.bin.", required=True)
    return parser


def main(argv: Sequence[str]) -> int:
    arguments = build_parser().parse_args(argv)
    with (
        recordings.open_from(arguments) as recording,
        recordings.with_progress(recording, recording.indices()) as samples,
    ):
        path = export_capture(recording, arguments.out, samples)
    print(json.dumps({"out": str(path), "samples": len(recording)}))
    return 0
