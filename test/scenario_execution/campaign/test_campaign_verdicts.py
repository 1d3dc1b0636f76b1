"""A run passes or fails for its scenario's own reasons, and leaves nothing behind."""

import contextlib
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import psutil
import pytest
from PIL import Image

from roqsim.recording import open_recording

from support.campaigns import campaign, rows, started, statuses, until
from support.results import page_data, unpacked
from support.scenarios import execute
from support.worlds import prop, robot, world

IMPORTS = "import osc.helpers\nimport osc.roqsim\n"
DRIVE = (
    f"{IMPORTS}scenario trial:\n    do entity_drive(entity: 'robot', linear: 0.3, duration: 6.0)\n"
)
UNSTABLE = """
<mujoco><option integrator="Euler"/><worldbody><body>
  <joint type="slide" stiffness="1e9" springref="1"/><geom size="0.1" mass="0.001"/>
</body></worldbody></mujoco>
"""
CROWDED = """
<mujoco><size memory="2M"/><worldbody><replicate count="40" offset="0.001 0 0">
  <body><freejoint/><geom type="box" size="1 1 1"/></body>
</replicate></worldbody></mujoco>
"""


def test_a_failure_says_what_was_being_waited_for(write, tmp_path):
    write(
        "s.osc",
        """
        import osc.helpers
        import osc.roqsim
        scenario trial:
            limit: time = 2.0s
            patience: time = 3.0s
            speed: float = 0.1
            timeout(limit)
            do one_of:
                fail_on_collision('robot')
                entity_moved(['robot'], 4.0)
                entity_drive('robot', speed)
                serial:
                    wait elapsed(patience)
                    emit fail
        """,
    )
    write("world.yaml", world(robot(contact_monitor={})))
    levels = "{limit: [0.5, 9.0], patience: 1.0, speed: [0.1, 0.5]}"
    path = write(
        "c.yaml", f"scenario: s.osc\nworld: world.yaml\nsteps_per_tick: 10\nparameters: {levels}"
    )
    assert campaign(path, tmp_path / "out", "--jobs", 1) == 5
    late, too_fast, given_up, _ = (row["message"] for row in rows(tmp_path / "out"))
    assert late.startswith(
        "timed out after 0.5 s, waiting for entity_moved(['robot'], 4.0) (s.osc:10)"
    )
    assert given_up.startswith("emit fail (s.osc:14), waiting for entity_moved(")
    assert too_fast == "entity_drive: the drive of 'robot' limits `linear` to 0.46 m/s, not 0.5"


def test_an_unsound_simulation_is_an_error(write, tmp_path):
    write("unstable.xml", UNSTABLE)
    write("crowded.xml", CROWDED)
    write("s.osc", f"{IMPORTS}scenario trial:\n    do wait elapsed(0.2s)\n")
    path = write("c.yaml", "scenario: s.osc\nworld: [unstable.xml, crowded.xml]")
    assert campaign(path, tmp_path / "out", "--jobs", 1) == 1
    unstable, crowded = rows(tmp_path / "out")
    assert (unstable["status"], crowded["status"]) == ("error", "error")
    assert "diverged" in unstable["message"]
    assert "contacts were left out" in crowded["message"]


@pytest.fixture(scope="module")
def drives(tmp_path_factory):
    """A campaign, and the results that it has when nothing disturbs it."""
    folder = tmp_path_factory.mktemp("drives")
    (folder / "s.osc").write_text(DRIVE)
    (folder / "world.yaml").write_text(world(robot(diff_drive={"odom_noise": 0.01})))
    path = folder / "c.yaml"
    path.write_text("scenario: s.osc\nworld: world.yaml\nsteps_per_tick: 10\nseeds: 12")
    assert started(path, folder / "whole", "--jobs", "1").wait() == 0
    return path, rows(folder / "whole")


def test_a_full_disk_is_an_error_and_a_resume_does_those_runs_again(drives, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (40 * 1024, 40 * 1024))

    process = started(drives[0], tmp_path, "--jobs", "1", preexec_fn=limit)
    output = process.communicate()[0]
    assert (process.returncode, set(statuses(tmp_path))) == (1, {"error"}), output
    assert "too large" in output
    assert campaign(drives[0], tmp_path) == 0
    assert rows(tmp_path) == drives[1]


def test_a_campaign_that_is_interrupted_again_and_again_ends_as_an_undisturbed_one(
    drives, tmp_path
):
    draw, out = random.Random(1), tmp_path / "out"
    numbers = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL]

    def finished():
        return len(list(out.glob("runs/*/result.json")))

    for attempt in range(int(os.environ.get("ROQSIM_INTERRUPTIONS", "4"))):
        if finished() > 6:
            shutil.rmtree(out)
        process, before = started(drives[0], out, "--jobs", "2"), finished()
        until(lambda: finished() > before or process.poll() is not None)  # noqa: B023
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(draw.uniform(0.001, 0.15))  # To a random point within a run.
        if process.returncode is not None:  # It was quicker than this test.
            continue
        family = [
            psutil.Process(process.pid),
            *psutil.Process(process.pid).children(recursive=True),
        ]
        for target in family if draw.random() < 0.5 else family[:1]:
            if target.is_running():
                subprocess.run(["kill", f"-{numbers[attempt % 4]}", str(target.pid)], check=False)
        process.communicate()
        ElementTree.parse(out / "junit.xml")
        assert all(row in drives[1] or row["status"] == "killed" for row in rows(out))
        for result in out.glob("runs/*/result.json"):
            if '"passed"' in result.read_text():
                with open_recording(result.with_name("run.npz")) as recording:
                    assert recording.times[-1] == pytest.approx(6, abs=0.05)
    assert campaign(drives[0], out) == 0
    assert rows(out) == drives[1]


@pytest.mark.parametrize(
    ("victims", "number"),
    [("parent", signal.SIGKILL), ("all", signal.SIGTERM), ("campaign", signal.SIGHUP)],
)
def test_a_scenarios_processes_end_however_the_campaign_does(write, tmp_path, victims, number):
    write("stay.sh", "setsid sleep 600 & echo $$ $! > pids.new; mv pids.new pids; wait")
    write("s.osc", f"{IMPORTS}scenario trial:\n    do run_process('sh {tmp_path}/stay.sh')\n")
    path = write("c.yaml", "scenario: s.osc\nworld: empty_floor\nrecord: false")
    process = started(path, tmp_path / "out")
    (pids,) = until(lambda: list(tmp_path.glob("out/runs/0000/pids")))
    strays = [psutil.Process(int(pid)) for pid in pids.read_text().split()]
    command = psutil.Process(process.pid)
    (parent,) = command.children()
    chosen = {
        "parent": [parent],
        "all": [*parent.children(), parent, command],
        "campaign": [command],
    }
    for victim in chosen[victims]:
        victim.send_signal(number)
    process.communicate()
    left = [
        stray for stray in strays if stray.is_running() and stray.status() != psutil.STATUS_ZOMBIE
    ]
    for stray in left:
        stray.kill()
    assert not left


@pytest.mark.parametrize("character", ["\N{MINUS SIGN}", "\N{EN DASH}", "\N{NO-BREAK SPACE}", "$"])
def test_a_character_that_the_lexer_would_drop_refuses_the_file(write, tmp_path, capsys, character):
    write("lib.osc", f"# A dash \N{EN DASH} in a comment is fine.\nspeed: float = {character}0.3\n")
    write("s.osc", f'import "lib.osc"\n{DRIVE}')
    assert campaign(write("c.yaml", "scenario: s.osc\nworld: turtlebot4"), tmp_path / "out") == 2
    assert f"lib.osc:2: {character!r} (U+{ord(character):04X}" in capsys.readouterr().err


def test_the_plain_runner_refuses_a_pasted_minus_too(write, tmp_path):
    path = write("s.osc", DRIVE.replace("0.3", "\N{MINUS SIGN}0.3"))
    code, verdicts, _ = execute(path, tmp_path / "out", WORLD="turtlebot4")
    assert code == 1
    assert "s.osc:4: '\N{MINUS SIGN}' (U+2212, minus sign)" in verdicts["trial"]


def test_levels_of_text_stay_as_typed_in_every_output(write, tmp_path):
    declared = "    status: string = ''\n    run: int = 0\n"
    scenario = write("s.osc", "")
    scenario.write_text(f"{IMPORTS}scenario trial:\n{declared}    do log(status)\n", "utf-8-sig")
    levels = '{status: [NO, 007, 1.10, 1.1, "a\\uFFFEb"], run: 007}'
    path = write(
        "c.yaml", f"scenario: s.osc\nworld: empty_floor\nrecord: false\nparameters: {levels}"
    )
    assert campaign(path, out := tmp_path / "out", "--jobs", 1) == 0
    typed = ["NO", "007", "1.10", "1.1", "a\ufffeb"]
    assert [row["parameters.status"] for row in rows(out)] == typed
    assert [(row["run"], row["parameters.run"], row["status"]) for row in rows(out)][1] == (
        "0001",
        "7",
        "passed",
    )
    assert "] 1.10" in (out / "runs/0002/log.txt").read_text().replace("]:", "]")
    assert len(ElementTree.parse(out / "junit.xml").getroot()) == 5


def test_it_runs_beside_a_folder_named_roqsim_and_with_no_pidfd(write, tmp_path):
    write("roqsim/__init__.py", "raise ImportError('not the simulator')")
    write("site/sitecustomize.py", "import os\ndel os.pidfd_open")
    write("s.osc", f"{IMPORTS}scenario trial:\n    do wait elapsed(0.1s)\n")
    write("c.yaml", "scenario: s.osc\nworld: empty_floor")
    paths = os.pathsep.join(filter(None, (str(tmp_path / "site"), os.environ.get("PYTHONPATH"))))
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": paths}}
    process = started("c.yaml", "out", program=("-P", "-m", "roqsim"), **options)
    assert (process.wait(), statuses(tmp_path / "out")) == (0, ["passed"])


def test_an_old_scenario_execution_is_named(write, tmp_path):
    write("old/scenario_execution/__init__.py", "")
    write("roqsim/__init__.py", "raise ImportError('not the simulator')")
    paths = os.pathsep.join(filter(None, (str(tmp_path / "old"), os.environ.get("PYTHONPATH"))))
    for arguments, code in ((["campaign", "c.yaml", "--out", "out"], 2), (["doctor"], 5)):
        done = subprocess.run(
            [sys.executable, "-P", "-m", "roqsim", *arguments],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": paths},
            capture_output=True,
            text=True,
        )
        assert done.returncode == code
        assert f"the one at {tmp_path}/old/scenario_execution is older" in done.stdout + done.stderr
    assert done.stdout.startswith("ok       simulator")


def test_the_report_holds_a_map_once_wherever_a_static_prop_stands(write, tmp_path):
    cells = np.where(np.random.default_rng(0).random((200, 200)) < 0.05, 0, 254)
    cells[80:120, 80:120] = 254
    Image.fromarray(cells.astype(np.uint8)).save(tmp_path / "map.pgm")
    write(
        "map.yaml",
        "{image: map.pgm, resolution: 0.1, origin: [-10, -10, 0], negate: 0, "
        "occupied_thresh: 0.65, free_thresh: 0.2}",
    )
    write(
        "world.yaml", world(robot(), prop("box", "box", (1, 0), motion="static"), world="map.yaml")
    )
    write("s.osc", f"{IMPORTS}scenario trial:\n    do wait elapsed(0.1s)\n")
    levels = "overrides: {components.box.pose.position.y: [-1, 0, 1]}"
    assert (
        campaign(write("c.yaml", f"scenario: s.osc\nworld: world.yaml\n{levels}"), tmp_path / "out")
        == 0
    )
    data = page_data((tmp_path / "out/report.html").read_text())
    (plan,) = (unpacked(entry["packed"]) for entry in data["worlds"])
    assert len(plan["walls"]) > 1000
    assert len(plan["obstacles"]) == 1
    changes = [(len(run["added"]), run["absent"]) for run in unpacked(data["blocks"][0])]
    assert changes == [(0, []), (1, [0]), (1, [0])]
