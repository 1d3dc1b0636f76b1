"""`roqsim recover`"""

import argparse
import json
import logging
from collections.abc import Sequence
from pathlib import Path

from roqsim.recording import open_recording
from roqsim.recording.rewrite import recover


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="roqsim recover",
        description="Pack the stream of a run that was cut short into an archive, marked as partial.",
    )
    parser.add_argument("part", type=Path, metavar="FILE.npz.part")
    parser.add_argument("--out", type=Path, metavar="FILE.npz", help="another name or disk for it")
    arguments = parser.parse_args(argv)
    path, unread = recover(arguments.part, arguments.out)
    if arguments.part.exists():
        logging.getLogger("roqsim").warning(
            "%s is damaged %d bytes before its end, so it is kept", arguments.part, unread
        )
    with open_recording(path) as recording:
        samples, end = len(recording.store.samples), recording.times[-1]
    print(json.dumps({"out": str(path), "samples": samples, "to": end, "bytes_dropped": unread}))
    return 0
