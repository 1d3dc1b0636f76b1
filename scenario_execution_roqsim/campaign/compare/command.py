"""`roqsim compare`"""

import json
from collections.abc import Sequence
from pathlib import Path

from roqsim.errors import RoqsimError
from roqsim.run import values
from roqsim.run.command_line import Parser
from scenario_execution_roqsim.campaign.compare.changes import compare
from scenario_execution_roqsim.campaign.compare.output import as_json, as_text
from scenario_execution_roqsim.campaign.compare.pairing import pair_runs
from scenario_execution_roqsim.campaign.reading import load_results

_EXIT_CODES = {"regression": 5, "incomplete": RoqsimError.exit_code}


def build_parser() -> Parser:
    parser = Parser(
        "roqsim compare",
        "Pair the runs of two campaigns, and say what changed by more than chance. Exit with 5 if "
        "B is worse than A, and with 1 if runs that have no verdict could hide that.",
    )
    parser.flag("a A", "The output folder of the campaign before the change.", type=Path)
    parser.flag("b B", "The output folder of the campaign after it.", type=Path)
    parser.flag(
        "--alpha P",
        "The highest p-value at which a change counts.",
        type=values.number(float, 1e-12, 0.5),
        default=0.05,
    )
    parser.flag(
        "--min-change PERCENT",
        "The least change of a metric's mean that counts.",
        type=values.number(float, 0),
        default=5.0,
    )
    parser.flag("--json", "Print the comparison as JSON.")
    return parser


def main(argv: Sequence[str]) -> int:
    arguments = build_parser().parse_args(argv)
    a, b = load_results(arguments.a), load_results(arguments.b)
    pairing = pair_runs(a, b)
    comparison = compare(a, b, pairing, arguments.alpha, arguments.min_change / 100)
    if arguments.json:
        print(json.dumps(as_json(pairing, comparison), indent=2))
    else:
        print(as_text(pairing, comparison))
    return _EXIT_CODES.get(comparison.conclusion, 0)
