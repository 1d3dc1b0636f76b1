"""A campaign's results for programs: results.csv and junit.xml."""

import csv
import io
import itertools
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import fields
from typing import Any
from xml.etree import ElementTree

from scenario_execution_roqsim.campaign.plan import Campaign, Run
from scenario_execution_roqsim.campaign.results import Outcome

Row = tuple[Run, Outcome]

_OUTCOME = [field.name for field in fields(Outcome)][:5]
# Of the runs that have not been done, this many are listed one by one.
_MOST_SKIPPED = 10_000


def level_text(level: Any) -> str:
    """A factor's level as it would be written in YAML."""
    return level if isinstance(level, str) else json.dumps(level)


def levels_of(campaign: Campaign, run: Run) -> str:
    """The levels that distinguish this run from the others."""
    pairs = zip(campaign.factors, run.levels, strict=True)
    return ", ".join(f"{f.name}={level_text(level)}" for f, level in pairs if len(f.levels) > 1)


def _cell(value: Any) -> str:
    """Text that a spreadsheet would take for a formula is marked as text."""
    formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if formula else level_text(value)


def _columns(campaign: Campaign) -> Iterator[str]:
    """A factor whose name is taken is prefixed with its section, as in `parameters.status`."""
    names = Counter(["run", *_OUTCOME, *(factor.name for factor in campaign.factors)])
    for factor in campaign.factors:
        clashes = names[factor.name] > 1 and factor.kind in ("parameter", "override")
        yield f"{factor.kind}s.{factor.name}" if clashes else factor.name


def results_csv(campaign: Campaign, rows: Sequence[Row]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_cell, ["run", *_columns(campaign), *_OUTCOME]))
    for run, outcome in rows:
        writer.writerow(
            map(_cell, (run.id, *run.levels, *(getattr(outcome, name) for name in _OUTCOME)))
        )
    return text.getvalue().encode(errors="backslashreplace")


def junit_xml(campaign: Campaign, rows: Sequence[Row]) -> bytes:
    """One test case a run. A run that gave no verdict is an error, and one not yet done is skipped."""
    statuses = [outcome.status for _, outcome in rows]
    failures = statuses.count("failed")
    suite = ElementTree.Element(
        "testsuite",
        name=_xml(campaign.path.stem),
        tests=str(campaign.size),
        skipped=str(campaign.size - len(rows)),
        failures=str(failures),
        errors=str(len(rows) - failures - statuses.count("passed")),
        time=f"{sum(outcome.wall_seconds for _, outcome in rows):.3f}",
    )
    done = {run.id for run, _ in rows}
    waiting = ((run, None) for run in campaign.runs() if run.id not in done)
    skipped = list(itertools.islice(waiting, min(campaign.size - len(rows), _MOST_SKIPPED)))
    for run, outcome in sorted([*rows, *skipped], key=lambda row: row[0].id):
        name = _xml(f"{run.id} {levels_of(campaign, run)}".strip())
        case = ElementTree.SubElement(
            suite,
            "testcase",
            classname=_xml(campaign.path.stem),
            name=name,
            time=str(outcome.wall_seconds if outcome else 0),
        )
        if outcome is None:
            ElementTree.SubElement(case, "skipped", message="not run yet")
        elif outcome.status != "passed":
            tag = "failure" if outcome.status == "failed" else "error"
            ElementTree.SubElement(case, tag, type=outcome.status, message=_xml(outcome.message))
    ElementTree.indent(suite)
    return bytes(ElementTree.tostring(suite, encoding="utf-8", xml_declaration=True))


def _xml(text: str) -> str:
    """Replace the characters that XML cannot hold, even escaped."""
    return re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]", " ", text)
