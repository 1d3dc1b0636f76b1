"""results.csv, and reading results in Python."""

import csv
import math
import subprocess
import sys

import pytest

from roqsim.errors import InputError
from scenario_execution_roqsim import read_results
from scenario_execution_roqsim.campaign.results import Outcome

from support.results import fabricate, factor

OUTCOMES = [
    Outcome("passed", place=(1.5, -2.0), metrics={"own": 3, "time_to_goal": 9.5, "path_length": 4}),
    Outcome("failed", "hit", cause="collision", metrics={"own": math.nan}, not_repeatable=["a"]),
    Outcome("failed", "timeout: after 12.5 s, waiting for box2 at -3\nmore"),
    Outcome("crashed", "SIGSEGV"),
]
FIRST_RELEASE = """\
run,world,speed,label,seed,status,message,sim_seconds,digest,wall_seconds
0000,world.yaml,0.1,007,7,passed,,3.1,12d7ee5e5182a9ca,0.722
0001,world.yaml,-0.4,'=1,7,failed,fail_on_collision: robot hit barrel,1.7,6d760edd5b7cfe23,0.7
"""


def table(out):
    return list(csv.reader((out / "results.csv").read_text().splitlines()))


def test_the_table_has_the_metrics_that_apply(tmp_path):
    header, *rows = table(fabricate(tmp_path, [factor("n", range(4))], lambda n: OUTCOMES[n]))
    assert ",".join(header) == (
        "run,n,status,message,sim_seconds,digest,wall_seconds,"
        "cause,x,y,repeatable,path_length,time_to_goal,own"
    )
    assert [row[7:] for row in rows] == [
        ["", "1.5", "-2.0", "true", "4", "9.5", "3"],
        ["collision", "", "", "false", "", "", ""],
        ["timeout: after N s, waiting for box2 at N", "", "", "true", "", "", ""],
        ["crashed", "", "", "", "", "", ""],
    ]


def test_a_factor_keeps_its_column_beside_a_later_one_of_that_name(tmp_path):
    factors = [factor("x", [7]), factor("status", ["s"]), factor("own", [8])]
    outcome = Outcome("passed", place=(1, 2), metrics={"own": 3, "y": 4, "=a": 5})
    row = dict(zip(*table(fabricate(tmp_path, factors, lambda **_: outcome)), strict=True))
    expected = {"x": "7", "outcome.x": "1", "own": "8", "metrics.own": "3", "y": "2"}
    expected |= {"metrics.y": "4", "parameters.status": "s", "'=a": "5"}
    assert row.items() >= expected.items()


def test_levels_are_read_with_their_types(tmp_path):
    levels = ["7", 7.5, True, {"x": [1, 2]}]
    fabricate(tmp_path, [factor("n", levels)], lambda n: OUTCOMES[levels.index(n)])
    runs = read_results(str(tmp_path))
    assert [repr(run.levels["n"]) for run in runs] == list(map(repr, levels))
    assert [run.passed for run in runs] == [True, False, False, False]
    assert (runs[0].metrics["time_to_goal"], runs[0].place) == (9.5, (1.5, -2))
    assert (runs[1].cause, runs[1].message, runs[1].metrics) == ("collision", "hit", {})
    assert runs[3].folder == tmp_path / "runs/0003"


def test_a_folder_of_the_first_release_is_read(tmp_path):
    (tmp_path / "results.csv").write_text(FIRST_RELEASE)
    first, second = read_results(tmp_path)
    assert first.levels == {"world": "world.yaml", "speed": 0.1, "label": "007", "seed": 7}
    assert (second.levels["speed"], second.levels["label"]) == (-0.4, "=1")
    assert (second.cause, second.sim_seconds) == ("fail_on_collision: robot hit barrel", 1.7)


@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        ("other", "", "not the output folder"),
        ("results.csv", "a,b\n1,2", "damaged"),
        ("results.csv", FIRST_RELEASE[:-30], "damaged"),
        ("results.json", "[]", "damaged"),
        ("results.json", '{"format": "roqsim_ros_bridge.results", "format_version": 2}', "newer"),
    ],
)
def test_other_folders_are_refused(tmp_path, name, text, complaint):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=complaint):
        read_results(tmp_path)


def test_reading_imports_no_large_library():
    code = "from scenario_execution_roqsim import read_results; import sys; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "mujoco", "pydantic", "scenario_execution"} & set(modules)
