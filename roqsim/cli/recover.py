"""`roqsim recover`"""

import json
import logging
from collections.abc import Sequence
from pathlib import Path

from roqsim.recording import open_recording
from roqsim.recording.read.rewrite import recover
from roqsim.run.command_line import Parser


def build_parser() -> Parser:
    parser = Parser(
        "roqsim recover", "Turn the .npz.part of a run that was cut short into a partial recording."
    )
    parser.flag("part FILE.npz.part", "The file that the run left behind.", type=Path)
    parser.flag("--out FILE.npz", "The recording. The default is that name less .part.", type=Path)
    return parser


def main(argv: Sequence[str]) -> int:
    arguments = build_parser().parse_args(argv)
    path, unread, kept = recover(arguments.part, arguments.out)
    if kept:
        cause = f"is damaged {unread} bytes before its end" if unread else "cannot be removed"
        logging.getLogger("roqsim").warning("%s %s, so it is kept", kept, cause)
    with open_recording(path) as recording:
        samples, end = len(recording.store.samples), recording.times[-1]
    print(json.dumps({"out": str(path), "samples": samples, "to": end, "bytes_dropped": unread}))
    return 0
