"""`roqsim doctor`, on this machine and on one that is set up wrongly."""

import re


def statuses(text):
    return {
        subject: status for status, subject in re.findall(r"^(\w+) +(.+?)(?:  |\s*$)", text, re.M)
    }


def test_it_finds_what_the_other_tests_run_on(run):
    code, out, _ = run("doctor")
    found = statuses(out)
    assert code == 0
    assert {
        found[s] for s in ("simulator", "ROS 2", "DDS", "simulation_interfaces", "tf2_msgs")
    } == {"ok"}


def test_it_names_what_is_broken_and_the_fix(run, monkeypatch):
    monkeypatch.setenv("MUJOCO_GL", "disable")
    monkeypatch.setenv("RMW_IMPLEMENTATION", "rmw_absent")
    code, out, _ = run("doctor")
    assert (code, statuses(out)["OpenGL"], statuses(out)["DDS"]) == (5, "limited", "broken")
    assert "fix: unset MUJOCO_GL" in out
    assert "fix: check RMW_IMPLEMENTATION" in out
