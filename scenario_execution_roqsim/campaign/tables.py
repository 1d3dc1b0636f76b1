"""A campaign's results for programs: results.csv and junit.xml."""

import csv
import io
import json
import re
from collections.abc import Sequence
from typing import Any
from xml.etree import ElementTree

from scenario_execution_roqsim.campaign.plan import Campaign, Run
from scenario_execution_roqsim.campaign.results import Outcome

Row = tuple[Run, Outcome]


def spelled(level: Any) -> str:
    """A factor's level as YAML would have it."""
    return level if isinstance(level, str) else json.dumps(level)


def levels_of(campaign: Campaign, run: Run) -> str:
    """The levels that tell this run from the others."""
    pairs = zip(campaign.factors, run.levels, strict=True)
    return ", ".join(f"{f.name}={spelled(level)}" for f, level in pairs if len(f.levels) > 1)


def _cell(value: Any) -> str:
    """Text that a spreadsheet would take for a formula is marked as text."""
    formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if formula else spelled(value)


def results_csv(campaign: Campaign, rows: Sequence[Row]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    names = [factor.name for factor in campaign.factors]
    header = ["run", *names, "status", "message", "sim_seconds", "digest", "wall_seconds"]
    writer.writerow(map(_cell, header))
    for run, outcome in rows:
        writer.writerow(map(_cell, (run.id, *run.levels, *vars(outcome).values())))
    return text.getvalue().encode()


def junit_xml(campaign: Campaign, rows: Sequence[Row]) -> bytes:
    """One test case a run. A run that gave no verdict is an error, not a failure."""
    statuses = [outcome.status for _, outcome in rows]
    failures = statuses.count("failed")
    suite = ElementTree.Element(
        "testsuite",
        name=_xml(campaign.path.stem),
        tests=str(len(rows)),
        failures=str(failures),
        errors=str(len(rows) - failures - statuses.count("passed")),
        time=f"{sum(outcome.wall_seconds for _, outcome in rows):.3f}",
    )
    for run, outcome in rows:
        name = _xml(f"{run.id} {levels_of(campaign, run)}".strip())
        case = ElementTree.SubElement(
            suite,
            "testcase",
            classname=_xml(campaign.path.stem),
            name=name,
            time=str(outcome.wall_seconds),
        )
        if outcome.status != "passed":
            tag = "failure" if outcome.status == "failed" else "error"
            ElementTree.SubElement(case, tag, type=outcome.status, message=_xml(outcome.message))
    ElementTree.indent(suite)
    return bytes(ElementTree.tostring(suite, encoding="utf-8", xml_declaration=True))


def _xml(text: str) -> str:
    """XML cannot hold most control characters, even escaped."""
    return re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", " ", text)
