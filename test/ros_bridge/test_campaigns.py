"""Campaigns whose runs are on ROS."""

from pathlib import Path

from support.campaigns import campaign, statuses


def test_a_run_that_is_killed_at_its_time_limit_leaves_no_shared_memory(write, tmp_path):
    script = write("stay.sh", "grep -o '/dev/shm/.*' /proc/$PPID/maps > segments; sleep 600")
    write("s.osc", f"import osc.helpers\nscenario trial:\n    do run_process('sh {script}')\n")
    text = "scenario: s.osc\nworld: turtlebot4\nros: true\nrecord: false\ntime_limit: 6"
    out = tmp_path / "out"
    assert campaign(write("c.yaml", text), out) == 5
    assert statuses(out) == ["timeout"]
    lines = (out / "runs/0000/segments").read_text().splitlines()
    segments = [Path(line) for line in lines if "fast" in line and "deleted" not in line]
    assert segments
    assert [segment for segment in segments if segment.exists()] == []
