"""The conformance suite again, with node and client on the layout that is not installed."""

import subprocess
import sys

import pytest
from simulation_interfaces.srv import SetEntityState

from roqsim_ros_bridge.wheel_support.build import generate

from support.interfaces import environment
from support.paths import TESTS


@pytest.mark.timeout(600)
def test_the_standard_holds_on_the_other_layout(tmp_path):
    layout = 1 if hasattr(SetEntityState.Request(), "set_pose") else 2
    generate(tmp_path, ["simulation_interfaces"], layout=layout, progress=print)
    folder = TESTS / "ros_bridge/services"
    # The controller manager's services are not of simulation_interfaces.
    suite = [path for path in sorted(folder.glob("test_*.py")) if "controller" not in path.name]
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-o", "addopts=", *suite],
        env=environment(tmp_path) | {"ROQSIM_TEST_LAYOUT": str(layout)},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout + run.stderr
