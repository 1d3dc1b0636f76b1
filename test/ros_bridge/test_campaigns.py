"""Campaigns whose runs are on ROS."""

from contextlib import suppress
from pathlib import Path

from support.campaigns import campaign, statuses


def test_a_run_that_is_killed_at_its_time_limit_leaves_no_shared_memory(write, tmp_path):
    script = write(
        "stay.sh", "grep -o '[0-9]* */dev/shm/.*' /proc/$PPID/maps > segments; sleep 600"
    )
    write("s.osc", f"import osc.helpers\nscenario trial:\n    do run_process('sh {script}')\n")
    text = "scenario: s.osc\nworld: turtlebot4\nros: true\nrecord: false\ntime_limit: 6"
    out = tmp_path / "out"
    assert campaign(write("c.yaml", text), out) == 5
    assert statuses(out) == ["timeout"]
    lines = (out / "runs/0000/segments").read_text().splitlines()
    segments = [line.split() for line in lines if "fast" in line and "deleted" not in line]
    assert segments
    # Any other process on ROS may since have taken over a port's segment, or made one of its name.
    in_use = mapped_files()
    assert [path for inode, path in segments if is_there(path, inode) and path not in in_use] == []


def mapped_files():
    words = set()
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            words.update((process / "maps").read_text(errors="replace").split())
    return words


def is_there(path, inode):
    with suppress(FileNotFoundError):
        return Path(path).stat().st_ino == int(inode)
    return False
