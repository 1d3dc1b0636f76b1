"""`roqsim recover`"""

import argparse
import json
import logging
from collections.abc import Sequence
from pathlib import Path

from roqsim.recording import open_recording
from roqsim.recording.read.rewrite import recover


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="roqsim recover",
        description="Pack the stream of a run that was cut short into an archive, marked as partial.",
        allow_abbrev=False,
    )
    parser.add_argument("part", type=Path, metavar="FILE.npz.part")
    parser.add_argument("--out", type=Path, metavar="FILE.npz", help="another name or disk for it")
    arguments = parser.parse_args(argv)
    path, unread, kept = recover(arguments.part, arguments.out)
    if kept:
        cause = f"is damaged {unread} bytes before its end" if unread else "cannot be removed"
        logging.getLogger("roqsim").warning("%s %s, so it is kept", kept, cause)
    with open_recording(path) as recording:
        samples, end = len(recording.store.samples), recording.times[-1]
    print(json.dumps({"out": str(path), "samples": samples, "to": end, "bytes_dropped": unread}))
    return 0
