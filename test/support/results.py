"""Output folders of campaigns that never ran, and what their reports hold."""

import base64
import gzip
import json
import re

from roqsim.errors import Origin
from scenario_execution_roqsim.campaign.factors import Factor
from scenario_execution_roqsim.campaign.keys import CampaignFile
from scenario_execution_roqsim.campaign.plan import Campaign
from scenario_execution_roqsim.campaign.reading import RESULTS_FILE
from scenario_execution_roqsim.campaign.report.page import report_html
from scenario_execution_roqsim.campaign.tables import results_csv, results_json


def factor(name, levels, kind=None, **options):
    kind = kind or (name if name in ("world", "goal", "seed") else "parameter")
    return Factor(kind, name, tuple(levels), Origin("campaign.yaml"), **options)


def fabricate(out, factors, outcome, tracks=None, *, report=False):
    """`outcome` and `tracks` get a run's levels by name. An outcome of None is a run not yet done."""
    config = CampaignFile.model_construct(scenario="trial.osc")
    campaign, rows = Campaign(out.parent / "campaign.yaml", config, tuple(factors)), []
    out.mkdir(parents=True, exist_ok=True)
    for run in campaign.runs():
        levels = {f.name: level for f, level in zip(factors, run.levels, strict=True)}
        if result := outcome(**levels):
            rows.append((run, result))
        if result and tracks:
            (folder := out / "runs" / run.id).mkdir(parents=True, exist_ok=True)
            drawing = {"format_version": 1, "obstacles": [], "paths": [], **tracks(**levels)}
            (folder / "tracks.json").write_text(json.dumps(drawing))
    (out / "results.csv").write_bytes(results_csv(campaign, rows))
    (out / RESULTS_FILE).write_bytes(results_json(campaign, rows))
    if report:
        command = "roqsim campaign campaign.yaml --out out --reproduce"
        (out / "report.html").write_bytes(report_html(campaign, rows, out, command))
    return out


def page_data(page):
    return json.loads(re.search(r'id="data">(.*?)</script>', page)[1])


def unpacked(text):
    return json.loads(gzip.decompress(base64.b64decode(text)))
