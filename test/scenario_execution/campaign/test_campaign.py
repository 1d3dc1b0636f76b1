"""`roqsim campaign`, on real processes and a real Dask cluster."""

import os
import re
import shutil
import signal
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree

import psutil
import pytest

from roqsim.recording import open_recording
from scenario_execution_roqsim.campaign.local import ForkServer, LocalPool
from scenario_execution_roqsim.campaign.results import Outcome, load_outcome, save_outcome

from support.campaigns import campaign, local_cluster, rows, started, until
from support.paths import ROOT
from support.results import page_data

EXAMPLE = ROOT / "examples/slippery_floor"
SMALL = """
scenario: brake.osc
world: world.yaml
parameters: {speed: [0.25, 0.45], oil: [false, true]}
overrides: {components.robot.diff_drive.odom_noise: 0.01}
seeds: [3, 4]
steps_per_tick: 25
"""
FOUR_AT_A_TIME = """
from roqsim.cli.main import main
from scenario_execution_roqsim.campaign import cluster

cluster._MOST_SUBMITTED = 4
raise SystemExit(main())
"""
TROUBLE = """
import os, signal, time
from roqsim.plugin import Component, Config

class TroubleConfig(Config):
    kind: str = "none"

class Trouble(Component):
    config_type = TroubleConfig
    control_rate_hz = 1

    def control(self, state, dt):
        kind = self.config.kind
        if kind == "hang":
            open("hanging", "w").write(str(os.getpid()))
            time.sleep(1000)
        elif kind == "raise":
            raise ValueError("<b>boom</b>\\x07")
        elif kind.startswith("SIG"):
            os.kill(os.getpid(), getattr(signal, kind))
"""


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """The example on a smaller grid, and its results with one job."""
    folder = tmp_path_factory.mktemp("example")
    shutil.copytree(EXAMPLE, folder, dirs_exist_ok=True)
    (folder / "small.yaml").write_text(SMALL)
    assert (
        started(folder / "small.yaml", folder / "one", "--jobs", "1")
        .communicate()[0]
        .count("2 failed")
    )
    return folder / "small.yaml", folder / "one"


@pytest.fixture
def troubled(write):
    write("trouble.py", TROUBLE)
    write("world.yaml", "components: [{trouble.py:Trouble: {}, name: trouble}]")
    write("wait.osc", "import osc.types\nscenario trial:\n    do wait elapsed(0.1s)\n")
    text = "scenario: wait.osc\nworld: world.yaml\ntime_limit: {}\n"
    text += "overrides: {{components.trouble.kind: {}}}"
    return lambda kinds, limit: write("campaign.yaml", text.format(limit, kinds))


def test_the_fault_decides_the_outcome_as_friction_says(small):
    # There are 0.55 m to stop in. On oil that takes v² / (2 µ g): about 0.3 m, or over 1 m.
    failed = {
        (row["speed"], row["oil"], row["message"])
        for row in rows(small[1])
        if row["status"] != "passed"
    }
    assert failed == {("0.45", "true", "fail_on_collision: robot hit barrel")}
    assert [row["seed"] for row in rows(small[1])] == ["3", "4"] * 4


def test_the_outputs_agree(small):
    out = small[1]
    suite = ElementTree.parse(out / "junit.xml").getroot()
    assert [suite.get(name) for name in ("tests", "failures", "errors")] == ["8", "2", "0"]
    assert suite[7].get("name") == "0007 speed=0.45, oil=true, seed=4"
    page = (out / "report.html").read_text()
    assert "6 of 8 runs passed" in page
    assert [run["drawing"] for run in page_data(page)["runs"]] == list(range(8))
    assert len(re.findall("<td>2 of 4</td>", page)) == 2
    assert not re.search(r'(src|href)="[^#]', page), "it needs no other file"
    with open_recording(out / "runs/0007/run.npz") as recording:
        assert recording.times[-1] == pytest.approx(float(rows(out)[7]["sim_seconds"]), abs=1e-5)


def test_two_jobs_give_the_same_results(small, tmp_path):
    assert campaign(small[0], tmp_path / "two", "--jobs", 2) == 5
    assert rows(tmp_path / "two") == rows(small[1])


def test_a_run_that_ends_otherwise_than_before_is_not_reproduced(small, tmp_path, capsys):
    shutil.copytree(small[0].parent, tmp_path, dirs_exist_ok=True)
    scenario = tmp_path / "world.yaml"
    scenario.write_text(scenario.read_text() + "sim: {gravity: [0, 0, -9]}\n")
    assert campaign(tmp_path / "small.yaml", tmp_path / "one", "--reproduce", 0) == 5
    assert re.match(r"0000 passed.*ended differently", capsys.readouterr().out, re.DOTALL)


def test_a_run_is_reproduced_bit_for_bit(small, capsys):
    assert [campaign(*small, "--reproduce", run) for run in ("0007", "0", "8")] == [5, 0, 2]
    assert capsys.readouterr().out.count("bit for bit") == 2


def test_a_cluster_that_loses_a_worker_gives_the_same_results(small, tmp_path):
    copy, out = tmp_path / "inputs", tmp_path / "out"
    shutil.copytree(small[0].parent, copy, ignore=shutil.ignore_patterns("one"))
    with local_cluster(0) as (cluster, client):
        flags = "--scheduler", cluster.scheduler_address
        process = started(copy / "small.yaml", out, *flags, program=("-c", FOUR_AT_A_TIME))
        until(lambda: len(cluster.scheduler.tasks) == 5)  # The inputs, and four of the eight runs.
        shutil.rmtree(copy)  # The workers have only what Dask brings them.
        cluster.scale(2)
        client.wait_for_workers(2)
        pids = client.run(os.getpid)
        until(lambda: list(out.glob("runs/*/result.json")))
        busy = until(lambda: [address for address, tasks in client.processing().items() if tasks])
        (worker,) = [p for p in psutil.Process().children(True) if p.pid == pids[busy[0]]]
        worker.kill()
        output = process.communicate()[0]
    assert process.returncode == 5, output
    assert rows(out) == rows(small[1])
    assert (out / "runs/0007/run.npz").stat().st_size > 1000


def test_a_crashed_hung_or_killed_run_is_reported_and_harms_no_other(troubled, tmp_path):
    out = tmp_path / "out"
    assert campaign(troubled("[SIGSEGV, hang, SIGKILL, raise, '=1+1']", 5), out, "--jobs", 2) == 5
    assert [row["status"] for row in rows(out)] == [
        "crashed",
        "timeout",
        "killed",
        "crashed",
        "passed",
    ]
    assert rows(out)[4]["components.trouble.kind"] == "'=1+1"
    assert ElementTree.parse(out / "junit.xml").getroot().get("errors") == "4"
    assert "&lt;b&gt;boom" in (out / "report.html").read_text()
    assert "Traceback" in (out / "runs/0003/log.txt").read_text()


def test_a_lost_warm_parent_costs_one_run(troubled, tmp_path):
    out = tmp_path / "out"
    process = started(troubled("[hang, a]", 600), out, "--jobs", "1")
    until(lambda: [path for path in out.glob("runs/0000/hanging") if path.stat().st_size])
    (parent,) = psutil.Process(process.pid).children()
    parent.kill()
    process.communicate()
    assert [row["status"] for row in rows(out)] == ["killed", "passed"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_campaign_resumes_without_repeating_a_run(troubled, tmp_path, number):
    path, out = troubled("[a, hang, b]", 8), tmp_path / "out"
    process = started(path, out, "--jobs", "1")
    hanging = until(
        lambda: [p.read_text() for p in out.glob("runs/0001/hanging") if p.stat().st_size]
    )[0]
    assert campaign(path, out) == 2, "the folder is in use"
    process.send_signal(number)
    output = process.communicate()[0]
    until(lambda: not Path(f"/proc/{hanging}").exists())
    assert number == signal.SIGKILL or "2 not run yet" in output
    suite = ElementTree.parse(out / "junit.xml").getroot()
    skipped = len(suite.findall("testcase/skipped"))
    assert (suite.get("tests"), suite.get("skipped")) == ("3", str(skipped))
    assert skipped == (3 if number == signal.SIGKILL else 2)
    first = (out / "runs/0000/result.json").stat()
    assert campaign(path, out) == 5
    assert [row["status"] for row in rows(out)] == ["passed", "timeout", "passed"]
    assert (out / "runs/0000/result.json").stat().st_mtime_ns == first.st_mtime_ns


def test_results_of_other_inputs_are_never_mixed_in(small, tmp_path, capsys):
    shutil.copytree(small[0].parent, tmp_path, dirs_exist_ok=True)
    assert campaign(tmp_path / "small.yaml", tmp_path / "one") == 5, (
        "a moved campaign is the same one"
    )
    with (tmp_path / "world.yaml").open("a") as file:
        file.write("sim: {seed: 1}\n")
    assert campaign(tmp_path / "small.yaml", tmp_path / "one") == 2
    assert "world.yaml changed" in capsys.readouterr().err
    assert campaign(tmp_path / "small.yaml", tmp_path) == 2
    assert "holds other files" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seeds:", "seds:", "small.yaml:6: unknown key 'seds'; did you mean 'seeds'?"),
        ("brake.osc", "brak.osc", "did you mean 'brake.osc'"),
        (
            "speed:",
            "sped:",
            "small.yaml:4: the scenario has no parameter 'sped'; did you mean 'speed'?",
        ),
        ("0.45]", "fast]", "speed"),
        ("[3, 4]", "[3, 3]", "none twice"),
        (
            "overrides: {",
            "overrides: {sim.seed: [1, 2], ",
            "sim.seed: has no effect beside `seeds`",
        ),
        ("[3, 4]", "999999999999", "limit"),
        ("world.yaml", "[world.yaml, wrld.yaml]", "wrld.yaml"),
        ("0.01}", "[0.01, -1]}", "small.yaml:5: robot.diff_drive.odom_noise: must be greater"),
        ("steps_per_tick: 25", "files: [meshes/*]", "nothing matches"),
    ],
)
def test_a_bad_campaign_is_refused_before_the_first_run(small, tmp_path, capsys, old, new, message):
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True)
    (tmp_path / "small.yaml").write_text(SMALL.replace(old, new))
    assert campaign(tmp_path / "small.yaml", tmp_path / "out") == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_what_a_run_starts_ends_with_it(write, tmp_path):
    write(
        "stay.sh", "trap 'touch told; exit' TERM; echo $$ > pid; sleep 600 & echo $! >> pid; wait"
    )
    write("wait.sh", 'until [ "$(wc -l < pid)" = 2 ]; do sleep 0.02; done; sleep $1')
    write(
        "s.osc",
        f"""
        import osc.helpers
        scenario trial:
            command: string = ''
            do serial:
                run_process('sh {tmp_path}/stay.sh', wait_for_shutdown: false)
                run_process(command)
        """,
    )
    write("kill.sh", f"sh {tmp_path}/wait.sh 0; kill -KILL $(cat runner)")
    write(
        "note.py",
        """
        import os
        from roqsim.plugin import Component

        class Note(Component):
            control_rate_hz = 0.001

            def control(self, state, dt):
                open("runner", "w").write(str(os.getpid()))
        """,
    )
    write("world.yaml", "components: [{note.py:Note: {}, name: note}]")
    commands = f"[sh {tmp_path}/wait.sh 0, sh {tmp_path}/kill.sh]"
    text = f"scenario: s.osc\nworld: world.yaml\nrecord: false\nparameters: {{command: {commands}}}"
    out = tmp_path / "out"
    campaign(write("c.yaml", text), out, "--jobs", 1)
    pids = [int(pid) for path in out.glob("runs/*/pid") for pid in path.read_text().split()]
    left = [process for process in psutil.process_iter() if process.pid in pids]
    for process in left:
        process.kill()
    assert (len(pids), left) == (4, [])
    assert [row["status"] for row in rows(out)] == ["passed", "killed"]
    assert (out / "runs/0000/told").exists(), "a run that ends by itself gives notice"


def test_a_worker_that_lacks_a_file_says_which(write, tmp_path):
    with closing(ForkServer(write("c.yaml", "scenario: absent.osc"))) as parent:
        outcome, _ = parent.run("0", tmp_path / "0")
    assert outcome.status == "error"
    assert "absent.osc" in outcome.message


def test_a_pool_takes_runs_as_it_has_room(write, tmp_path):
    folders = (tmp_path / str(index) for index in range(1000))
    with closing(LocalPool(write("c.yaml", "scenario: absent.osc"), 1)) as pool:
        next(pool.run(folders))
    assert int(next(folders).name) < 10


def test_a_damaged_result_counts_as_none(tmp_path):
    save_outcome(tmp_path, Outcome("passed"))
    path = tmp_path / "result.json"
    path.write_text(path.read_text().replace("status", "verdict"))
    assert load_outcome(tmp_path) is None
