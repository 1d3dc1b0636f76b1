import subprocess
import sys

import pytest

pytestmark = pytest.mark.ros


@pytest.mark.parametrize(
    ("flags", "shown"), [("", False), ("--viewer", True), ("--ros-args -p headless:=false", True)]
)
def test_the_node_has_a_viewer_only_when_asked(flags, shown, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    bridge = [sys.executable, "-m", "roqsim_ros_bridge.run_bridge", "--steps", "5"]
    out = subprocess.check_output([*bridge, *flags.split()], text=True)
    assert ("Open the viewer at http://localhost:" in out) == shown
    assert "5 steps" in out
