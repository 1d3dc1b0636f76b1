"""Fills in the report's template. Its script draws whatever depends on the reader's choices."""

import os
import shlex
from collections import Counter
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from typing import Any

from scenario_execution_roqsim.campaign.plan import Campaign
from scenario_execution_roqsim.campaign.reading import cause_of, level_text
from scenario_execution_roqsim.campaign.report import summary
from scenario_execution_roqsim.campaign.report.drawings import Drawings
from scenario_execution_roqsim.campaign.report.summary import Grouping
from scenario_execution_roqsim.campaign.tables import Row, metric_names, metrics_of, place_of
from scenario_execution_roqsim.metrics import built_in

MOST_ROWS = 100_000
_MOST_GROUPS = 50
_MOST_CAUSES = 30


def report_html(campaign: Campaign, rows: Sequence[Row], out: Path, reproduce: str) -> bytes:
    """`reproduce` is the command that repeats a run, without the run's id."""
    import jinja2

    # Where there is no room for all runs, those that passed are left out first.
    listed = sorted(rows, key=lambda row: row[1].status == "passed")[:MOST_ROWS]
    factors, metrics, drawings = summary.groupings(campaign), metric_names(rows), Drawings()
    runs = [_run(campaign, row, factors, metrics, drawings, out) for row in listed]
    causes = summary.causes(rows)
    data = {
        "factors": [{"name": f.name, "labels": f.labels} for f in factors],
        "metrics": list(map(_metric, metrics)),
        "causes": [cause.name for cause in causes],
        "runs": runs,
        "reproduce": reproduce,
        "folder": shlex.quote(str(out / "runs")),
        **drawings.data(),
    }
    files = resources.files(__package__)
    source, style, script = (
        files.joinpath(f"page.{suffix}").read_text(encoding="utf-8")
        for suffix in ("html", "css", "js")
    )
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page: str = environment.from_string(source).render(
        campaign=campaign,
        counts=Counter(outcome.status for _, outcome in rows),
        finished=len(rows),
        listed=len(listed),
        drawn=sum(run["drawing"] is not None for run in runs) if drawings.is_full else None,
        overall=summary.pass_rate(outcome for _, outcome in rows),
        seeded=len(factors) > 1 and any(factor.kind == "seed" for factor in factors),
        rates=[(factor, summary.pass_rates(factor, rows)) for factor in factors],
        causes=causes,
        most_groups=_MOST_GROUPS,
        most_causes=_MOST_CAUSES,
        data=data,
        style=style,
        script=script,
    )
    return page.encode(errors="backslashreplace")


def _metric(name: str) -> dict[str, str]:
    known = built_in(name)
    return {
        "name": name,
        "unit": known.unit if known else "",
        "meaning": known.meaning if known else "",
    }


def _run(
    campaign: Campaign,
    row: Row,
    factors: Sequence[Grouping],
    metrics: Sequence[str],
    drawings: Drawings,
    out: Path,
) -> dict[str, Any]:
    run, outcome = row
    folder, values = out / "runs" / run.id, metrics_of(outcome)
    worlds = campaign.chosen(run, "world").items()
    name = ", ".join(
        level_text(level) if key == "world" else f"{key}={level_text(level)}"
        for key, level in worlds
    )
    drawn = drawings.add(folder, name)
    levels = (run.levels[factor.position] for factor in factors)
    return {
        "id": run.id,
        "status": outcome.status,
        "cause": cause_of(outcome.status, outcome.cause, outcome.message),
        "message": outcome.message,
        # JavaScript would round a large whole number, such as a seed.
        "levels": [x if summary.is_number(x) and abs(x) < 2**53 else level_text(x) for x in levels],
        "groups": [factor.of(row) for factor in factors],
        "values": [
            *(float(f"{values[name]:.6g}") if name in values else None for name in metrics),
            outcome.sim_seconds,
        ],
        "place": [round(x, 2) for x in place_of(outcome) or (drawn.end if drawn else ())],
        "world": drawn.world if drawn else None,
        "drawing": drawn.number if drawn else None,
        "recorded": os.path.exists(folder / "run.npz"),
        "notes": outcome.not_repeatable,
    }
