"""`roqsim doctor`, on this machine and on one that is set up wrongly."""

import re
import sys

from roqsim_ros_bridge.wheel_support.layouts import PACKAGES


def statuses(text):
    return {
        subject: status for status, subject in re.findall(r"^(\w+) +(.+?)(?:  |\s*$)", text, re.M)
    }


def test_it_finds_what_the_other_tests_run_on(run):
    code, out, _ = run("doctor")
    found = statuses(out)
    assert code == 0
    assert {found[s] for s in ("simulator", "ROS 2", "DDS", *PACKAGES)} == {"ok"}


def test_it_names_what_is_broken_and_the_fix(run, monkeypatch):
    monkeypatch.setenv("MUJOCO_GL", "disable")
    monkeypatch.setenv("RMW_IMPLEMENTATION", "rmw_absent")
    for package in ("tf2_msgs", "control_msgs"):
        monkeypatch.setitem(sys.modules, package, None)
    code, out, _ = run("doctor")
    assert (statuses(out)["tf2_msgs"], statuses(out)["control_msgs"]) == ("broken", "limited")
    assert (code, statuses(out)["OpenGL"], statuses(out)["DDS"]) == (5, "limited", "broken")
    assert "fix: unset MUJOCO_GL" in out
    assert "fix: check RMW_IMPLEMENTATION" in out
