"""The scenarios that must behave alike in a stepped run and over ROS."""

import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

FOLDER = Path(__file__).parents[1] / "data/scenarios"
PASSING = dict.fromkeys(("drive_and_turn", "spawn_drop_and_delete", "switch_a_fault"))
FAILING = {
    "unknown_entity": "no entity named 'parcel'; there are: crate, robot",
    "unknown_instance": "'grip_fault'; there are: ice, overruled",
    "override_without_effect": "no_effect",
    "missing_model": "did you mean 'barrel'",
    "no_monitor": "'crate' has no contact_monitor",
    "crash": "robot hit wall_east",
}


def command(scenario, out, *flags):
    program = Path(sys.executable).with_name("scenario_execution")
    return [
        program,
        "--simulation",
        "roqsim.scenario_adapter:MujocoSim",
        "-o",
        out,
        *flags,
        scenario,
    ]


def execute(scenario, out, *flags, **variables):
    """Run the real command. Returns its exit code, and each scenario's failure text or None."""
    env = os.environ | {f"ROQSIM_{name}": str(value) for name, value in variables.items()}
    run = subprocess.run(command(scenario, out, *flags), env=env, capture_output=True, text=True)
    assert (out / "test.xml").exists(), run.stdout + run.stderr
    return run.returncode, verdicts(out), run.stdout + run.stderr


def verdicts(out):
    cases = ElementTree.parse(out / "test.xml").iter("testcase")
    return {case.get("name"): case.findtext("failure") for case in cases}


def assert_fails_as_expected(found):
    assert found.keys() == FAILING.keys()
    for name, cause in FAILING.items():
        assert cause in (found[name] or "passed"), name
