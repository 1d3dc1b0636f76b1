"""`roqsim discover`"""

import json
import sys
from collections.abc import Sequence

from roqsim.cli.tables import columns
from roqsim.run import values
from roqsim.run.command_line import Parser
from roqsim.run.options import RunOptions
from roqsim.stream import discover
from roqsim.stream.protocol.profile import parse_profile


def build_parser() -> Parser:
    parser = Parser("roqsim discover", "List the TCP servers that announce themselves.")
    parser.flag("--seconds S", "Listen for this many seconds.", type=values.seconds, default=2.0)
    parser.flag("--network", "Also list the servers of other machines.")
    parser.flag("--json", "Print the list as JSON.")
    RunOptions.add_plain_flags(parser, "wire")
    return parser


def main(argv: Sequence[str]) -> int:
    arguments = build_parser().parse_args(argv)
    profile = parse_profile(arguments.wire)
    servers = discover(arguments.seconds, profile, network=arguments.network)
    if arguments.json:
        print(json.dumps([server._asdict() for server in servers], indent=2))
    elif servers:
        status = {True: "in use", False: "free"}
        rows = [
            (f"{s.host}:{s.port}", s.program, s.hostname, s.bind, status[s.occupied])
            for s in servers
        ]
        print("\n".join(columns([("address", "program", "computer", "bind", "status"), *rows])))
    else:
        where = (
            "" if arguments.network else " on this machine; add --network to search other machines"
        )
        print(f"no server of version {profile.version} was heard{where}", file=sys.stderr)
    return 0
