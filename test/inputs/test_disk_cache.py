import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from roqsim.inputs import disk_cache, reads
from roqsim.inputs.disk_cache import cached

from support import concave
from support.worlds import prop, robot, world


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "roqsim" / "kind"


def test_a_result_is_computed_once_and_is_no_input():
    with reads.watching() as files:
        assert [cached("kind", "a", lambda n=n: n) for n in (b"1", b"2")] == [b"1", b"1"]
        assert cached("kind", "b", lambda: b"3") == b"3"
    assert not files


@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda old: old[:-1], lambda old: old[:-1] + b"?"]
)
def test_a_damaged_entry_is_replaced(folder, damage):
    cached("kind", "a", lambda: b"right")
    (entry,) = folder.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert cached("kind", "a", lambda: b"right") == b"right"
    assert cached("kind", "a", lambda: b"wrong") == b"right"


def test_a_cache_that_cannot_be_written_is_done_without(tmp_path):
    (tmp_path / "cache").write_text("a file")
    assert cached("kind", "a", lambda: b"1") == b"1"


def test_writers_at_the_same_time_leave_one_whole_entry(folder):
    content = bytes(2**20)
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: cached("kind", "a", lambda: content), range(32))) == {content}
    assert len(list(folder.iterdir())) == 1


def test_the_entry_used_longest_ago_goes_when_it_is_full(folder, monkeypatch):
    monkeypatch.setattr(disk_cache, "MAX_BYTES", 2500)
    for key in "ab":
        cached("kind", key, lambda: bytes(1000))
    for entry in folder.iterdir():
        os.utime(entry, (0, 0))
    for key in "ac":
        cached("kind", key, lambda: bytes(1000))
    assert [len(cached("kind", key, bytes)) for key in "acb"] == [1000, 1000, 0]


def test_a_second_process_runs_the_same_without_splitting_the_mesh_again(tmp_path, write):
    hills = concave.model(tmp_path, "hills", concave.terrain(lambda x, y: 0.1 + x * y / 100, 6))
    path = write(
        "world.yaml", world(prop(hills, "hills", (0, 0, 0), motion="static"), robot(at=(1, 1)))
    )
    script = (
        "import sys, roqsim; sim = roqsim.load(sys.argv[1]); sim.run(0.2);"
        "print('scipy' in sys.modules, sim.state('robot'))"
    )
    first, second = (
        subprocess.check_output([sys.executable, "-c", script, path], text=True).split(maxsplit=1)
        for _ in range(2)
    )
    assert (first[0], second[0]) == ("True", "False")
    assert first[1] == second[1]
