"""Kills, full disks and damaged files."""

import errno
import json
import os
import random
import resource
import shlex
import shutil
import signal
import struct
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import numpy as np
import pytest

import roqsim
from roqsim.errors import DiskError, RecordingError
from roqsim.outputs.file_kinds import NEW
from roqsim.outputs.files import write_bytes
from roqsim.recording import open_recording
from roqsim.recording.format import store
from roqsim.recording.write import write_queue

from support.paths import DATA
from support.recordings import ROQSIM, positions, rewritten, with_meta, with_text

WORLD = "roqsim_mobile:fault_demo"
SIM = [*ROQSIM, "sim", WORLD, "--headless", "--record", "run.npz"]
PART = DATA / "version_1.npz.part"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def start():
    """Start a recorded run, and wait until it has written a sample."""
    started = []

    def start(*flags):
        started.append(process := subprocess.Popen([*SIM, *flags], stderr=subprocess.PIPE))
        until(lambda: process.poll() is not None or reached() is not None)
        assert process.poll() is None, process.stderr.read()
        return process

    yield start
    for process in started:
        process.kill()
        process.communicate()


def until(condition):
    while not condition():
        time.sleep(0.002)


def reached():
    try:
        with open_recording("run.npz.part") as part:
            return part.times[-1]
    except roqsim.RoqsimError:
        return None


def clock():
    """The last whole row of the clock map, or zeros: Unix and simulated time."""
    rows = Path("run.clock_map.csv").read_text().split("\n")[1:-1]
    return tuple(map(float, rows[-1].split(","))) if rows else (0.0, 0.0)


def confirm_what_is_left(run, caplog):
    """The stream holds a start of the very run that nothing disturbed, and packs into an archive."""
    assert not os.path.exists("run.npz")
    with open_recording("run.npz.part") as part:
        assert part.partial
        end, last, count = part.times[-1], part[-1].data.qpos, len(part)
        assert part.times == pytest.approx(np.arange(count) / 25)
        assert clock()[0] - part.meta["wall_start_epoch"] - part.wall_times[-1] < 1
    with roqsim.load(WORLD) as sim:
        sim.run(end)
        assert tuple(last[:3]) == sim.state("robot").pose.position
    code, out, _ = run("state", "--state", "run.npz.part")
    assert (code, json.loads(out)["partial"], "is partial" in caplog.text) == (0, True, True)
    assert json.loads(run("recover", "run.npz.part")[1])["samples"] == count
    assert sorted(os.listdir()) == ["run.clock_map.csv", "run.npz"]
    with open_recording("run.npz") as archive:
        assert (archive.partial, len(archive)) == (True, count)
        assert (archive[-1].data.qpos == last).all()
    code, out, _ = run("health", "--json")
    assert (code, [finding["check"] for finding in json.loads(out)["findings"]]) == (
        5,
        ["run-dead"],
    )


@pytest.mark.parametrize("pacing", ["realtime", "20", "asap"])
def test_a_kill_at_any_moment_loses_under_a_second(start, run, caplog, pacing):
    process = start("--pacing", pacing)
    moment = reached() + random.uniform(0, 1.5 if pacing == "realtime" else 20)

    until(lambda: clock()[1] >= moment)
    process.kill()
    process.wait()
    assert run("health")[0] == 5
    confirm_what_is_left(run, caplog)


def test_samples_reach_the_disk_while_nothing_steps():
    with roqsim.load(WORLD, record="run.npz") as sim:
        sim.run(0.2)
        until(lambda: reached() == 0.2)
        assert len(positions("run.npz")) == 6


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_the_run_on_purpose(start, run, number):
    process = start()
    code, _, error = run("recover", "run.npz.part")
    assert (code, "still being written" in error) == (2, True)
    assert "the run is going" in run("health")[1]
    process.send_signal(number)
    assert process.wait() == 0
    assert sorted(os.listdir()) == ["run.clock_map.csv", "run.npz"]
    with open_recording("run.npz") as archive:
        assert (archive.partial, archive.times[-1]) == (False, clock()[1])


def test_a_file_that_cannot_grow_stops_the_run_and_keeps_it(run, caplog):
    size = random.randrange(150_000, 600_000)

    ended = subprocess.run(
        [*SIM, "--pacing", "asap"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        capture_output=True,
        text=True,
    )
    assert (ended.returncode, "Traceback" in ended.stderr) == (1, False)
    assert "run.npz.part holds the run so far" in ended.stderr
    confirm_what_is_left(run, caplog)


def room_without_the_archive(folder):
    """Bytes that hold the stream of a run of 20 s and its reserve, but not all of its archive."""
    path = folder / "run.npz"
    with roqsim.load(WORLD, record=path) as sim:
        sim.run(20)
        os.link(folder / "run.npz.part", folder / "stream")
    return sum(file.stat().st_size for file in folder.iterdir()) - path.stat().st_size // 4


def on_a_disk_of(size, command, disk):
    """Run a command in a folder of that size, and copy here what it leaves."""
    mount = f"mount -t tmpfs -o size={size} tmpfs {shlex.quote(str(disk))}"
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    if not shutil.which("unshare") or subprocess.call([*private, mount]):
        pytest.skip("needs a mount namespace, for a small disk")
    script = f'{mount} && cd "$0" && {shlex.join(command)}; code=$?; cp -a . "$1"; exit $code'
    return subprocess.run([*private, script, disk, os.getcwd()], capture_output=True, text=True)


UNTIL_THE_DISK_IS_FULL = f"""
import roqsim
from roqsim.errors import DiskError

with roqsim.load("{WORLD}", record="run.npz") as sim:
    try:
        sim.run(1000)
    except DiskError as error:
        print(sim.time, error)
"""


@pytest.mark.parametrize("cause", ["No space left on device", "File too large"])
def test_a_full_disk_stops_the_run_and_keeps_it_to_its_last_step(
    run, caplog, tmp_path_factory, cause
):
    command = [sys.executable, "-B", "-c", UNTIL_THE_DISK_IS_FULL]
    size = random.randrange(200, 500)
    if cause == "File too large":
        limited = f"ulimit -f {2 * size} && {shlex.join(command)}"
        ended = subprocess.run(["sh", "-c", limited], capture_output=True, text=True)
    else:
        ended = on_a_disk_of(f"{size}k", command, tmp_path_factory.mktemp("disk"))
    assert (ended.returncode, cause in ended.stdout) == (0, True), ended.stderr
    assert reached() == float(ended.stdout.split()[0]) > 0
    confirm_what_is_left(run, caplog)


def test_a_run_that_has_no_room_to_be_packed_is_kept(run, caplog, tmp_path_factory):
    size = room_without_the_archive(tmp_path_factory.mktemp("whole"))
    command = [*SIM, "--pacing", "asap", "--seconds", "20"]
    ended = on_a_disk_of(size, command, tmp_path_factory.mktemp("disk"))
    assert (ended.returncode, "Traceback" in ended.stderr) == (1, False)
    assert ("No space left on device" in ended.stderr, reached()) == (True, 20)
    confirm_what_is_left(run, caplog)


def test_a_stream_may_end_at_any_byte():
    content = PART.read_bytes()
    with open_recording(PART) as whole:
        samples = whole.store.samples
    counts = []
    for size in sorted({*range(40), *range(0, len(content), 131), len(content)}):
        Path("cut.npz.part").write_bytes(content[:size])
        try:
            with open_recording("cut.npz.part") as cut:
                counts.append(len(cut.store.samples))
                assert (cut.store.samples == samples[: counts[-1]]).all()
                assert sum(len(block.states) for block in cut.blocks()) == len(cut)
        except RecordingError:
            assert not counts
    assert counts == sorted(counts)
    assert counts[0] < counts[-1] == len(samples)


def test_recover_keeps_a_stream_that_is_damaged_inside(run, caplog):
    content = bytearray(PART.read_bytes())
    content[-100] ^= 1
    Path("run.npz.part").write_bytes(content)
    Path(".run.npz.123.tmp").write_text("what a kill during packing leaves")
    code, out, _ = run("recover", "run.npz.part")
    assert (code, json.loads(out)["to"], "so it is kept" in caplog.text) == (0, 0.6, True)
    assert sorted(os.listdir()) == ["run.npz", "run.npz.part"]
    code, _, error = run("recover", "run.npz.part")
    assert (code, "never overwritten" in error) == (2, True)


def test_recover_keeps_a_stream_whose_damage_looks_like_its_end(run, caplog):
    content = bytearray(PART.read_bytes())
    # The last byte of a payload's length comes just before the name.
    content[content.rindex(b"scene/") - 1] = 1
    Path("run.npz.part").write_bytes(content)
    assert run("state", "--state", "run.npz.part")[0] == 0
    assert "is damaged inside" in caplog.text
    assert run("recover", "run.npz")[0] == 0
    assert Path("run.npz.part").read_bytes() == content
    assert "run.npz.part is damaged" in caplog.messages[-1]


def test_recover_by_the_archives_name_reports_no_damage(run, caplog):
    shutil.copy(PART, "run.npz.part")
    assert run("recover", "run.npz")[0] == 0
    assert (os.listdir(), caplog.text) == (["run.npz"], "")


def test_a_stream_that_was_damaged_during_the_run_is_not_packed_as_whole():
    sim = roqsim.load(WORLD, record="run.npz")
    sim.run(0.04)
    until(lambda: reached() == 0.04)
    with open("run.npz.part", "r+b") as part:
        part.seek(part.read().index(b"<mujoco"))
        part.write(b"?")
    with pytest.raises(roqsim.RoqsimError, match="damaged during the run"):
        sim.close()
    assert sorted(os.listdir()) == ["run.clock_map.csv", "run.npz.part"]


def test_the_stream_is_synced_and_a_failure_to_stops_the_run(monkeypatch):
    sizes = []

    def fdatasync(descriptor):
        sizes.append(os.fstat(descriptor).st_size)
        if sizes[-1] > failing_from:
            raise OSError(errno.EIO, os.strerror(errno.EIO))

    failing_from = float("inf")
    monkeypatch.setattr(os, "fdatasync", fdatasync)
    monkeypatch.setattr(write_queue, "_SYNC_PERIOD", 0.01)
    with roqsim.load(WORLD, record="run.npz") as sim:
        sim.run(0.2)
        until(lambda: reached() == 0.2 and os.path.getsize("run.npz.part") in sizes)
        failing_from = sizes[-1]
        with pytest.raises(DiskError, match="Input/output error"):
            until(lambda: sim.run(0.04))


def test_a_run_stops_before_it_outgrows_what_can_be_read(run, monkeypatch):
    monkeypatch.setattr(store, "MAX_SAMPLES", 10)
    code, _, error = run(*SIM[len(ROQSIM) :], "--pacing", "asap", "--seconds", 1)
    assert (code, "limit of 10 samples" in error) == (1, True)
    assert len(positions("run.npz.part")) == 10


def test_an_output_on_a_full_disk_gives_exit_1_and_keeps_the_old_one(run, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    run("state", "--state", PART, "--out", "t.npz")
    old = Path("t.npz").read_bytes()
    monkeypatch.setattr(np, "savez_compressed", full)
    code, _, error = run("state", "--state", PART, "--out", "t.npz")
    assert (code, "No space left" in error) == (1, True)
    assert (os.listdir(), Path("t.npz").read_bytes()) == (["t.npz"], old)


def test_an_output_is_written_through_a_link_and_keeps_its_permissions():
    Path("private").touch(0o600)
    Path("link").symlink_to("private")
    write_bytes(Path("link"), b"new", NEW)
    assert (Path("link").is_symlink(), Path("private").read_bytes()) == (True, b"new")
    assert Path("private").stat().st_mode & 0o777 == 0o600


def repacked(header=None, method=zipfile.ZIP_DEFLATED):
    """With `samples` as nothing but that header of an array."""

    def damage(source, path):
        with zipfile.ZipFile(source) as old, zipfile.ZipFile(path, "w", method) as new:
            for name in old.namelist():
                if header and name == "samples.npy":
                    new.writestr(name, b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header)
                else:
                    new.writestr(name, old.read(name))

    return damage


def with_scene(**keys):
    def change(scene):
        return np.frombuffer(json.dumps(json.loads(scene.tobytes()) | keys).encode(), np.uint8)

    return replaced("scene/0", change)


def with_memory(address, change):
    def edit(member):
        scene = json.loads(member.tobytes())
        scene["memory"][address] = change(scene["memory"][address])
        return np.frombuffer(json.dumps(scene).encode(), np.uint8)

    return replaced("scene/0", edit)


def without_steps(samples):
    samples["step"] = -1
    return samples


def oversized(_, path):
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("meta.npy", "w") as member,
    ):
        member.write(bytes(65 * 2**20))


def flipped(source, path):
    content = bytearray(source.read_bytes())
    with zipfile.ZipFile(source) as archive:
        content[archive.getinfo("state/0/0.npy").header_offset + 2000] ^= 0x10
    path.write_bytes(content)


def edited(change):
    return lambda source, path: rewritten(source, path, change)


def replaced(name, change):
    return edited(lambda members: members.update({name: change(members[name])}))


DAMAGE = {
    "ends before its metadata": lambda _, path: path.touch(),
    "truncated or damaged": lambda source, path: path.write_bytes(source.read_bytes()[:-500]),
    "is not a recording": lambda _, path: path.write_text("t,x\n0,1\n"),
    "has no `meta`": lambda _, path: np.savez(path, a=[1]),
    "does not name the format": edited(with_meta(format=None)),
    "is a pickle": replaced("meta", lambda _: np.array([{}], object)),
    "format version 3, and this release reads up to 2": edited(with_meta(format_version=3)),
    "oversized": oversized,
    "damaged: state/0/0": flipped,
    "damaged: samples: ": repacked(b"{'descr': ((("),
    "samples: cannot reshape": repacked(
        b"{'descr': '<f8', 'fortran_order': False, 'shape': (1000000000000,)}"
    ),
    "neither stored nor deflated": repacked(method=zipfile.ZIP_BZIP2),
    "at most 2001 items": with_scene(pieces=["asset/a.json"] * 2002),
    "timestep.1": with_scene(timestep=[1, 10**400]),
    "too large": with_scene(patches={"geom_size": {"index": [10**30], "value": [1]}}),
    "do not match its steps": replaced("samples", without_steps),
    "a declaration that no recorder": edited(with_text("<mujoco ", "<!DOCTYPE a><mujoco ")),
    "memory.robot.imu: String should match": with_memory(
        "robot.imu", lambda kinds: kinds[1:] + "x"
    ),
    "memory of robot.imu does not fit": with_memory("robot.imu", lambda kinds: kinds[1:] + "t"),
    "memory of robot.diff_drive does not fit": with_scene(
        memory={"robot.diff_drive": "ffff", "robot.imu": "f" * 12}
    ),
    "which is no component": with_scene(memory={"robot.other": "f" * 16}),
    "traces do not fit": with_scene(traces={"robot.imu": [4, 11]}),
    "flaws are not a list": edited(with_meta(flaws=3)),
    "lacks scene/0": edited(lambda members: members.pop("scene/0")),
    "not in the order of time": replaced("samples", lambda samples: samples[::-1]),
    "do not match their samples": replaced("state/0/0", lambda states: states[:-1]),
    "do not fit it": replaced("state/0/0", lambda states: states[:, :-1]),
    "cannot be rebuilt": edited(with_text("<worldbody>", "<worldbody><nonsense/>")),
    "names the outside file": edited(with_text("<asset>", '<asset><mesh file="../other.stl"/>')),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_bad_file_gives_exit_4_and_the_cause(run, drive, tmp_path, cause):
    DAMAGE[cause](drive, tmp_path / "bad.npz")
    for command in (
        "state --check",
        "state",
        "render",
        "export bag --out b",
        "export capture --out c",
    ):
        code, _, error = run(*command.split(), "--state", "bad.npz")
        assert (code, cause in error) == (4, True), (command, error)
    assert os.listdir() == ["bad.npz"]


def test_a_flipped_bit_is_refused_or_harmless(drive):
    content, truth, chance = drive.read_bytes(), positions(drive)[-1], random.Random(5)
    refused = 0
    for _ in range(80):
        changed = bytearray(content)
        # Half of them hit the index at the end, which no checksum covers.
        changed[-1 - chance.randrange(chance.choice([900, len(content)]))] ^= 1 << chance.randrange(
            8
        )
        Path("bad.npz").write_bytes(changed)
        try:
            with open_recording("bad.npz") as bad:
                assert (bad[-1].data.qpos == truth).all()
        except RecordingError:
            refused += 1
    assert refused > 40
