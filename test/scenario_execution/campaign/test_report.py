"""A campaign's report, in a real browser."""

import os
import re
import shlex

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from scenario_execution_roqsim.campaign.report import drawings, page, summary
from scenario_execution_roqsim.campaign.results import Outcome

from support.results import fabricate, factor, page_data
from support.viewer import need, until

HOSTILE = '</script><img src=x onerror="document.title=1"><!-- & {{ 1 }}'
ROOM = [[-1, -1], [9, -1], [9, -0.8], [-1, -0.8]]
FACTORS = [factor("world", ["hall", HOSTILE]), factor("goal", range(60))]


def outcome(world, goal):
    if world == HOSTILE and goal % 4 == 0:
        cause = "collision" if goal % 20 else HOSTILE
        metrics = {"path_length": 0.5}
        return Outcome("failed", f"{HOSTILE} {goal}", cause=cause, place=(3, 2), metrics=metrics)
    return Outcome("passed", metrics={"path_length": goal + 1, "time_to_goal": goal**2, HOSTILE: 1})


def tracks(world, goal):
    return {
        "obstacles": [ROOM, [[goal, 5], [goal + 1, 5], [goal, 6]]],
        "paths": [{"name": HOSTILE, "kind": "robot", "points": [[0, 0], [1.25, 0], [3, 2]]}],
        "start": [0, 0, 0],
        "goal": [goal, 4, 1],
        "plan": [[0, 0], [goal, 4]],
        "events": [{"time": 2.5, "kind": "collision", "text": HOSTILE, "place": [3, 2]}],
    }


class Page:
    def __init__(self, driver):
        self.driver = driver

    def all(self, selector, expression="e.textContent"):
        script = f"return [...document.querySelectorAll(arguments[0])].map(e => {expression})"
        return self.driver.execute_script(script, selector)

    def rows(self, selector):
        return self.all(f"{selector} tr", "[...e.cells].map(cell => cell.textContent)")

    def find(self, selector):
        return until(lambda: self.driver.find_elements("css selector", selector))[0]


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report") / "it's out"
    (folder / "runs/0064").mkdir(parents=True)
    (folder / "runs/0064/run.npz").touch()
    return fabricate(folder, FACTORS, outcome, tracks, report=True)


@pytest.fixture(scope="module")
def driver():
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location, program = need("chromium", "chromedriver")
    flags = "headless disable-background-networking disable-component-update window-size=1400,900"
    for flag in (*flags.split(), *["no-sandbox"] * (os.geteuid() == 0)):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(program)) as chrome:
        yield chrome


@pytest.fixture
def report(driver, out):
    driver.get((out / "report.html").as_uri())
    (opened := Page(driver)).find("#previews figure")
    yield opened
    assert not opened.all("img"), "the user's text stays text"
    assert driver.title == "campaign.yaml: 105 of 120 passed"
    assert not driver.get_log("browser")


@pytest.mark.parametrize(("hits", "total"), [(0, 1), (5, 5), (81, 263), (1, 10_000)])
def test_the_intervals_are_wilsons(hits, total):
    expected = stats.binomtest(hits, total).proportion_ci(method="wilson")
    assert summary.Rate(hits, total).interval == approx(tuple(expected))


def test_rates_and_causes_lead_to_their_runs(report):
    low, high = stats.binomtest(45, 60).proportion_ci(method="wilson")
    interval = f"75.0% ({100 * low:.1f} to {100 * high:.1f})"
    assert report.rows("#rates")[2] == [HOSTILE, "", "45 of 60", interval]
    causes = [(row[0], row[2]) for row in report.rows("#causes")]
    assert causes == [("collision", "12 of 120"), (HOSTILE, "3 of 120")]
    report.find("[data-cause='1']").click()
    assert [row[0] for row in report.rows("#runs tbody")] == ["0060", "0080", "0100"]
    report.find("[data-factor='0'][data-group='0']").click()
    assert report.all("#count") == ["1 to 60 of 60"]


def test_failures_are_on_the_map_of_their_world(report):
    report.find("#maps circle")
    assert report.all("#maps circle", "[e.cx.baseVal.value, e.cy.baseVal.value]") == [[3, -2]] * 15
    assert report.all("#maps .walls", "e.getAttribute('d')") == ["M-1,1 9,1 9,0.8 -1,0.8Z"]
    assert report.all("#maps figcaption")[0].startswith(HOSTILE)
    report.find("#maps circle:last-child").click()
    assert report.find("#detail h2").text.startswith("Run 0116 failed")


def test_distributions_leave_out_failed_runs_unless_asked(report):
    def quartiles():
        return [float(x) for x in report.all("#distributions title")[2].split(",")]

    goals, shares = np.array([g for g in range(60) if g % 4]), [0, 25, 50, 75, 100]
    assert quartiles() == approx(np.percentile(goals**2, shares), rel=1e-3)
    report.find("#metric").send_keys("path")
    report.find("#with-failed").click()
    assert quartiles() == approx(np.percentile([*goals + 1, *[0.5] * 15], shares), rel=1e-3)


def test_the_table_sorts_filters_and_turns_pages(report):
    def times():
        return [row[6] for row in report.rows("#runs tbody")]

    heading = report.find("#runs th:nth-child(7) button")
    heading.click()
    assert times()[:8] == ["0", "1", "1", "4", "4", "9", "9", "16"]
    heading.click()
    assert times()[:3] == ["3481", "3481", "3364"]
    report.find("#next").click()
    assert times()[4:] == ["0", *[""] * 15]
    report.find("#search").send_keys("COLLISION goal=44")
    assert [row[0] for row in report.rows("#runs tbody")] == ["0104"]


def test_a_run_shows_its_plan_path_events_and_commands(report, out):
    report.find("[data-run='0064'] button").click()
    assert shlex.split(report.find("#replay").text) == ["roqsim", "sim", f"{out}/runs/0064/run.npz"]
    assert report.find("#repeat").text.endswith("--out out --reproduce 0064")
    assert report.all("#detail :is(.walls, .plan, .track)", "e.getAttribute('d')") == [
        "M-1,1 9,1 9,0.8 -1,0.8ZM4,-5 5,-5 4,-6Z",
        "M0,0 4,-4",
        "M0,0 1.25,0 3,-2",
    ]
    assert report.rows("#events") == [["2.5 s", "collision", HOSTILE]]
    assert report.all("#message") == [f"{HOSTILE} 4"]
    report.find("[data-run='0068'] button").click()
    until(lambda: "0068" in report.all("#repeat")[0])
    assert not report.all("#replay"), "it has no recording"


def test_a_sampled_factor_is_shown_in_ranges(tmp_path):
    speeds = factor("speed", [*(n / 10 for n in range(12, 0, -1)), 0.1], sampled=True)
    fabricate(tmp_path, [speeds], lambda speed: outcome(HOSTILE, int(speed < 0.35)), report=True)
    text = (tmp_path / "report.html").read_text()
    assert re.findall(r">([\d.]+ to [\d.]+)</button>.*?<td>(\d of \d)<", text, re.DOTALL)[:3] == [
        ("0.1 to 0.2", "3 of 3"),
        ("0.3 to 0.4", "1 of 2"),
        ("0.5 to 0.6", "0 of 2"),
    ]


def test_a_full_page_keeps_the_failures_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(drawings, "MOST_BYTES", 500)
    monkeypatch.setattr(page, "MOST_ROWS", 70)
    text = (fabricate(tmp_path, FACTORS, outcome, tracks, report=True) / "report.html").read_text()
    assert "have only 70 runs" in text
    assert "Only 50 runs are drawn" in text
    runs = page_data(text)["runs"]
    assert sum(run["status"] == "failed" and run["drawing"] is not None for run in runs) == 15


def test_damaged_tracks_cost_only_their_drawing(tmp_path):
    def damaged(goal):
        return {"paths": 3} if goal else tracks("", goal)

    fabricate(
        tmp_path, [factor("goal", [0, 1])], lambda goal: Outcome("failed"), damaged, report=True
    )
    runs = page_data((tmp_path / "report.html").read_text())["runs"]
    assert [(run["drawing"], run["place"]) for run in runs] == [(0, [3, 2]), (None, [])]
