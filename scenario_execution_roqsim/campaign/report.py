"""A campaign's results for people: one HTML page that needs no other file."""

import contextlib
import hashlib
import io
import json
from collections import Counter
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np

from scenario_execution_roqsim.campaign.plan import Campaign
from scenario_execution_roqsim.campaign.tables import Row, level_text, levels_of
from scenario_execution_roqsim.campaign.tracks import PLAN_FILE, TRACKS_FILE, split_outlines

# Runs that did not pass come first. results.csv has them all.
_MOST_PICTURES = 200
_MOST_ROWS = 2000
_MOST_LEVELS = 50
_MARGIN = 1.0  # m


def report_html(campaign: Campaign, rows: Sequence[Row], out: Path, reproduce: str) -> bytes:
    """`reproduce` is the command that repeats a run, without the run's id."""
    import jinja2

    ordered = sorted(rows, key=lambda row: row[1].status == "passed")
    plans = _FloorPlans()
    pictures = [
        {"run": run, "outcome": outcome, **picture}
        for run, outcome in _runs_to_draw(ordered)
        if (picture := _picture(out / "runs" / run.id, plans))
    ]
    source = resources.files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    template = jinja2.Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    page: str = template.render(
        campaign=campaign,
        counts=Counter(outcome.status for _, outcome in rows),
        finished=len(rows),
        factors=_pass_rates(campaign, rows),
        pictures=pictures,
        plans=plans.numbers,
        rows=ordered[:_MOST_ROWS],
        levels=lambda run: levels_of(campaign, run),
        reproduce=reproduce,
    )
    return page.encode(errors="backslashreplace")


def _runs_to_draw(rows: Sequence[Row]) -> list[Row]:
    """The runs to draw: mostly failures, and some passes to compare them with."""
    passed = [row for row in rows if row[1].status == "passed"]
    room = _MOST_PICTURES - min(len(passed), _MOST_PICTURES // 4)
    others = [row for row in rows if row[1].status != "passed"][:room]
    return [*others, *passed[: _MOST_PICTURES - len(others)]]


def _pass_rates(
    campaign: Campaign, rows: Sequence[Row]
) -> list[tuple[str, list[tuple[str, int, int]]]]:
    """For each level of each factor, how many runs passed, and how many have a verdict."""
    rates, rows = [], [row for row in rows if row[1].is_verdict]
    for index, factor in enumerate(campaign.factors):
        total = Counter(level_text(run.levels[index]) for run, _ in rows)
        passed = Counter(
            level_text(run.levels[index]) for run, result in rows if result.status == "passed"
        )
        if 1 < len(factor.levels) <= _MOST_LEVELS:
            rates.append((factor.name, [(level, passed[level], n) for level, n in total.items()]))
    return rates


class _FloorPlans:
    """Numbers each distinct set of outlines, so that the page holds it once."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}
        self._of_files: dict[bytes, int] = {}

    def number(self, outlines: list[list[list[float]]]) -> int:
        path = " ".join(f"M{_points(outline)}Z" for outline in outlines)
        return self.numbers.setdefault(path, len(self.numbers))

    def number_of_file(self, content: bytes) -> int:
        if (key := hashlib.sha256(content).digest()) not in self._of_files:
            self._of_files[key] = self.number(split_outlines(np.load(io.BytesIO(content))))
        return self._of_files[key]


def _picture(folder: Path, plans: _FloorPlans) -> dict[str, Any] | None:
    try:
        drawing = json.loads((folder / TRACKS_FILE).read_bytes())
    except (OSError, ValueError):
        return None
    points = [point for track in drawing["paths"] for point in track["points"]]
    if not points:
        return None
    (left, right), (bottom, top) = ((min(axis), max(axis)) for axis in zip(*points, strict=True))
    width = max(right - left + 2 * _MARGIN, (top - bottom + 2 * _MARGIN) * 4 / 3, 6.0)
    height = width * 3 / 4
    box = (left + right - width) / 2, -(top + bottom + height) / 2, width, height
    layers = [plans.number(drawing["obstacles"])]
    with contextlib.suppress(OSError, ValueError, EOFError):  # The obstacles may include the plan.
        layers.append(plans.number_of_file((folder / PLAN_FILE).read_bytes()))
    return {
        "box": " ".join(f"{value:.2f}" for value in box),
        "width": width,
        "plans": layers,
        "tracks": [track | {"line": _points(track["points"])} for track in drawing["paths"]],
    }


def _points(points: list[list[float]]) -> str:
    return " ".join(f"{x:g},{-y:g}" for x, y in points)
