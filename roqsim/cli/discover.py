"""`roqsim discover`"""

import argparse
import json
import sys
from collections.abc import Sequence

from roqsim.cli.flags import options
from roqsim.cli.tables import columns
from roqsim.stream import discover
from roqsim.stream.protocol.profile import parse_profile


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="roqsim discover",
        description="List the servers of the TCP stream, by their beacons.",
        allow_abbrev=False,
    )
    parser.add_argument(
        "--seconds", type=options.seconds, default=2.0, metavar="S", help="listen that long (2)"
    )
    parser.add_argument("--network", action="store_true", help="listen to other machines too")
    parser.add_argument("--json", action="store_true", help="print a JSON list")
    options.add_wire_flag(parser)
    arguments = parser.parse_args(argv)
    profile = parse_profile(arguments.wire)
    servers = discover(arguments.seconds, profile, network=arguments.network)
    if arguments.json:
        print(json.dumps([server._asdict() for server in servers], indent=2))
    elif servers:
        rows = [
            (
                f"{s.host}:{s.port}",
                s.program,
                s.hostname,
                s.bind,
                "in use" if s.occupied else "free",
            )
            for s in servers
        ]
        print("\n".join(columns([("address", "program", "computer", "bind", "seat"), *rows])))
    else:
        where = "" if arguments.network else " on this machine; --network listens further"
        print(f"no server of version {profile.version} was heard{where}", file=sys.stderr)
    return 0
