"""A campaign's results for programs: results.csv, results.json and junit.xml."""

import csv
import io
import itertools
import json
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any
from xml.etree import ElementTree

from scenario_execution_roqsim.campaign.plan import Campaign, Run
from scenario_execution_roqsim.campaign.reading import (
    FIRST_COLUMNS,
    FORMAT,
    FORMULA_STARTS,
    VERSION,
    cause_of,
    level_text,
)
from scenario_execution_roqsim.campaign.results import Outcome
from scenario_execution_roqsim.metrics import in_order

Row = tuple[Run, Outcome]

_LATER_COLUMNS = ("cause", "x", "y", "repeatable")
_SECTIONS = {
    "parameter": "parameters",
    "override": "overrides",
    "stack": "stack",
    "variation": "variation",
}
# Of the runs that have not been done, this many are listed one by one.
_MOST_SKIPPED = 10_000


def levels_of(campaign: Campaign, run: Run) -> str:
    """The levels that distinguish this run from the others."""
    pairs = zip(campaign.factors, run.levels, strict=True)
    return ", ".join(f"{f.name}={level_text(level)}" for f, level in pairs if len(f.levels) > 1)


def factor_names(campaign: Campaign) -> list[str]:
    """A factor whose name is taken is prefixed with its section, as in `parameters.status`."""
    names = Counter(["run", *FIRST_COLUMNS, *(factor.name for factor in campaign.factors)])
    return [
        f"{_SECTIONS[f.kind]}.{f.name}" if names[f.name] > 1 and f.kind in _SECTIONS else f.name
        for f in campaign.factors
    ]


def metrics_of(outcome: Outcome) -> dict[str, float]:
    """A value that is not finite counts as one that does not apply."""
    return {name: value for name, value in outcome.metrics.items() if math.isfinite(value)}


def place_of(outcome: Outcome) -> Sequence[float]:
    return outcome.place if all(map(math.isfinite, outcome.place)) else ()


def metric_names(rows: Sequence[Row]) -> list[str]:
    """The metrics that any run has."""
    return in_order({name for _, outcome in rows for name in metrics_of(outcome)})


def _cell(value: Any) -> str:
    """Text that a spreadsheet would take for a formula is marked as text."""
    formula = isinstance(value, str) and value.startswith(FORMULA_STARTS)
    return f"'{value}" if formula else level_text(value)


def _header(campaign: Campaign, metrics: Sequence[str]) -> list[str]:
    """A later column gives way to a factor, so that a parameter `x` keeps the column that it had."""
    header = ["run", *factor_names(campaign), *FIRST_COLUMNS]
    for section, names in (("outcome", _LATER_COLUMNS), ("metrics", metrics)):
        for name in names:
            while name in header:
                name = f"{section}.{name}"
            header.append(name)
    return header


def _outcome_cells(outcome: Outcome, metrics: Sequence[str]) -> Iterator[Any]:
    yield from (getattr(outcome, name) for name in FIRST_COLUMNS)
    yield cause_of(outcome.status, outcome.cause, outcome.message)
    yield from place_of(outcome)[:2] or ("", "")
    yield not outcome.not_repeatable if outcome.is_verdict else ""
    values = metrics_of(outcome)
    yield from (values.get(name, "") for name in metrics)


def results_csv(campaign: Campaign, rows: Sequence[Row]) -> bytes:
    text, metrics = io.StringIO(), metric_names(rows)
    writer = csv.writer(text)
    writer.writerow(map(_cell, _header(campaign, metrics)))
    for run, outcome in rows:
        writer.writerow(map(_cell, (run.id, *run.levels, *_outcome_cells(outcome, metrics))))
    return text.getvalue().encode(errors="backslashreplace")


def results_json(campaign: Campaign, rows: Sequence[Row]) -> bytes:
    """What `reading` reads. Unlike results.csv, it keeps the levels' types and the planned runs' count."""
    names = factor_names(campaign)
    factors = [
        {"name": name, "kind": factor.kind, "levels": factor.levels}
        for name, factor in zip(names, campaign.factors, strict=True)
    ]
    runs = [
        {
            "id": run.id,
            "levels": dict(zip(names, run.levels, strict=True)),
            **vars(outcome),
            "place": place_of(outcome),
            "metrics": metrics_of(outcome),
        }
        for run, outcome in rows
    ]
    head = {"format": FORMAT, "format_version": VERSION, "size": campaign.size}
    return json.dumps({**head, "factors": factors, "runs": runs}).encode()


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
