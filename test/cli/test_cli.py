import json
import signal
import subprocess
import sys
from importlib.metadata import version

import pytest

import roqsim
from roqsim.inputs.resources import Resolver
from roqsim.world import catalog

from support.policies import stiff_g1

BROKEN = """
sim:
  timstep: 0.001
components:
  - spawn_robot: {model: turtlebot4}
    name: robot
    components:
      - lidar: {rays: many}
      - imu: {site: imu_lnk}
  - spawn_model: {model: missing.xml}
"""


def test_the_version_is_the_packages(run):
    assert run("--version")[1] == f"roqsim {version('roqsim_ros_bridge')}\n"


def test_sim_stops_after_steps_or_seconds(run):
    flags = ("sim", "roqsim_mobile:turtlebot4_demo", "--headless", "--pacing", "asap")
    assert run(*flags, "--steps", 1003)[1].startswith("1003 steps, 2.006 s simulated")
    assert run(*flags, "--seconds", 0.5, "--set", "sim.timestep=1e-3")[1].startswith(
        "500 steps, 0.5 s"
    )
    assert run(*flags, "--steps", 0)[0] == 0


def test_set_wins_over_an_override_file(run, write):
    changes = write(
        "changes.yaml", "sim: {timestep: 0.004}\ncomponents: {robot.lidar: {rate_hz: 3}}"
    )
    _, out, _ = run(
        "check", "turtlebot4", "--json", "--set", "sim.timestep=0.001", "--override", changes
    )
    report = json.loads(out)
    rates = {endpoint["topic"]: endpoint["rate_hz"] for endpoint in report["endpoints"]}
    assert (report["model"]["timestep"], rates["/scan"]) == (0.001, 3)


def test_the_profile_counts_every_controller_tick(run):
    _, out, _ = run(
        "sim", "turtlebot4", "--headless", "--pacing", "asap", "--seconds", 3, "--profile"
    )
    rows = {line.split()[0]: line.split()[1] for line in out.splitlines()[2:]}
    assert rows["robot.diff_drive"] == "300"
    assert "physics" in rows


def test_a_run_that_cannot_keep_its_pace_says_so(run, caplog):
    run("sim", "turtlebot4", "--headless", "--pacing", "1e6", "--seconds", 1000)
    assert "not the 1e+06x asked for" in caplog.text


def test_check_lists_every_problem_of_every_stage(run, write):
    path = write("broken.yaml", BROKEN)
    code, out, _ = run("check", path, "--json")
    report = json.loads(out)
    assert (code, report["ok"], report["stage"]) == (2, False, "inputs")
    found = [(problem["stage"], problem["line"]) for problem in report["problems"]]
    assert found == [("inputs", 9), ("config", 2), ("config", 7), ("configure", 8)]
    assert (
        f"{path}:8: [configure] robot.imu: no site or body named 'imu_lnk'" in run("check", path)[1]
    )


def test_check_builds_entities_that_are_not_present_yet(run, write):
    text = "components: [{spawn_robot: {model: turtlebot4, present: false}}, {imu: {site: x}}]"
    assert run("check", write("late.yaml", text))[0] == 2


def test_check_prints_the_inventory_of_a_sound_world(run):
    code, out, _ = run("check", "roqsim_mobile:husky_demo", "--json")
    report = json.loads(out)
    assert (code, report["ok"], report["stage"]) == (0, True, "configure")
    assert report["entities"] == [
        {
            "name": "robot",
            "kind": "robot",
            "model": "husky_a200",
            "motion": "physics",
            "present": True,
            "repairs": {},
            "unread": [],
        }
    ]
    scan = {
        "name": "robot.lidar/scan",
        "direction": "out",
        "topic": "/scan",
        "type": "LaserScan",
        "rate_hz": 30,
    }
    assert scan in report["endpoints"]
    assert (report["model"]["dofs"], report["model"]["actuators"]) == (6 + 4, 4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["chek"], "did you mean 'check'"),
        (["sim", "nowhere.yaml"], "does not exist"),
        (["sim", "turtlebot4", "--pacing", "0"], "a factor"),
        (["sim", "turtlebot4", "--steps", "-1"], "whole number"),
        (["sim", "turtlebot4", "--seconds", "nan"], "seconds"),
        (["sim", "turtlebot4", "--set", "sim.seed"], "KEY=VALUE"),
        (["sim", "turtlebot4", "--override", "nowhere.yaml"], "cannot be read"),
        (["sim", "turtlebot4", "--resource-dir", "nowhere"], "not a folder"),
    ],
)
def test_a_mistake_is_a_message_and_exit_2(run, arguments, message):
    code, _, err = run(*arguments)
    assert (code, message in err) == (2, True)


def test_divergence_ends_a_run_with_an_error(run):
    code, _, err = run("sim", "turtlebot4", "--headless", "--set", "sim.gravity=[0, 0, -1e30]")
    assert (code, "diverged" in err) == (1, True)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_run_cleanly(write, number):
    write(
        "talker.py",
        """
        from roqsim.plugin import Component

        class Talker(Component):
            control_rate_hz = 0.001

            def control(self, state, dt):
                print("running", flush=True)

            def close(self):
                print("closed")
        """,
    )
    path = write("world.yaml", "components: [talker.py:Talker]")
    command = [sys.executable, "-m", "roqsim", "sim", path, "--headless"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "running\n"
        process.send_signal(number)
        assert (process.wait(), process.stdout.readline()) == (0, "closed\n")


def test_list_shows_the_bundled_worlds_and_models(run):
    listed = json.loads(run("list", "--json")[1])
    assert {"roqsim_mobile:turtlebot4_demo", "roqsim_mobile:husky_demo"} <= listed["worlds"].keys()
    assert "roqsim_assets:industrial_table" in listed["models"]
    assert all(description for section in listed.values() for description in section.values())


def test_another_package_adds_components_and_worlds_by_entry_point(
    run, write, tmp_path, monkeypatch
):
    write(
        "acme/__init__.py",
        'from roqsim.plugin import Component\nclass Horn(Component):\n    """Honks."""',
    )
    write("acme/worlds/track.yaml", "description: A track\ncomponents: [horn]")
    write("acme-1.dist-info/METADATA", "Name: acme\nVersion: 1")
    write(
        "acme-1.dist-info/entry_points.txt",
        "[roqsim.components]\nhorn = acme:Horn\n[roqsim.packages]\nacme = acme",
    )
    monkeypatch.syspath_prepend(tmp_path)
    listed = json.loads(run("list", "--json")[1])
    assert (listed["components"]["horn"], listed["worlds"]["acme:track"]) == ("Honks.", "A track")
    assert run("check", "acme:track")[0] == 0


@pytest.mark.parametrize(
    "target",
    [
        item.uri
        for find in (catalog.list_worlds, catalog.list_models)
        for item in find(Resolver()).found
    ],
)
def test_everything_bundled_runs_without_a_warning_and_nothing_falls_over(
    target, caplog, tmp_path, monkeypatch
):
    monkeypatch.setenv("G1_POLICY_PATH", str(stiff_g1(tmp_path)))
    with roqsim.load(target) as sim:
        before = {name: sim.state(name).pose for name in sim.entities}
        sim.run(2)
        for name, start in before.items():
            _, x, y, _ = (end := sim.state(name).pose).orientation
            assert (end.position[2], x, y) == pytest.approx((start.position[2], 0, 0), abs=0.01), (
                name
            )
    assert not caplog.records
