"""The outputs of a user's component come back from a recording, after its code is deleted."""

import csv
import json

import numpy as np
import pytest
from pytest import approx

import roqsim
from roqsim import InputError, RecordingError
from roqsim.recording import open_recording

from support import own_components
from support.bags import decoded
from support.recordings import plain, rewritten, with_text

SMALL = ("x", "ticks", "serial", "fan")


@pytest.fixture
def probed(tmp_path):
    """Two seconds of driving. Gives the file, the values at each sample, and what was published."""
    world = own_components.world(tmp_path, "Probe")
    at_samples, published = [], {name: [] for name in ("x", "ticks", "heat", "picture")}
    with roqsim.load(world, record=tmp_path / "run.npz") as sim:
        for name, inbox in published.items():
            sim.subscribe(name, lambda message, inbox=inbox: inbox.append((sim.time, message)))
        sim.drive("robot", 0.2)
        for index in range(51):
            sim.run(0.04 if index else 0)
            at_samples.append({name: plain(sim.read(name)) for name in SMALL})
            if index == 20:
                sim.spawn("box", name="crate", pose=roqsim.Pose.at(0, 3))
    (tmp_path / "own.py").unlink()
    return tmp_path / "run.npz", at_samples, published


def test_each_sample_reads_what_the_run_read_at_that_step(probed):
    path, at_samples, published = probed
    with open_recording(path) as recording:
        assert len(recording) == len(at_samples)
        for index in np.random.default_rng(0).permutation(len(recording)).tolist():
            assert {n: plain(recording[index].read(n)) for n in SMALL} == at_samples[index]
        heat = recording.at(1).read("robot/heat")
        assert (heat.time, heat.frame, heat.temperature) == (1, "base_link", 21)
        # A large message is stored at its own rate only, and its stamp says how old it is.
        picture = recording.at(1.6).read("picture")
        assert plain(picture) == plain(dict(published["picture"])[picture.time])
        assert picture.time == approx(4 / 3, abs=0.002)


def test_recording_them_does_not_change_the_run(probed, tmp_path):
    with roqsim.load(own_components.world(tmp_path, "Probe")) as sim:
        sim.drive("robot", 0.2)
        sim.run(0.8)
        assert {name: plain(sim.read(name)) for name in SMALL} == probed[1][20]


def test_state_lists_them_and_makes_columns(probed, run, tmp_path):
    path, at_samples, _ = probed
    summary = json.loads(run("state", "--state", path, "--check")[1])
    assert summary["sensors"]["robot.probe/heat"] == "Temperature"
    assert not summary["refused"]
    flags = "--sensor", "x", "--sensor", "heat", "--out", tmp_path / "x.csv"
    assert run("state", "--state", path, "--from", 0, *flags)[0] == 0
    rows = list(csv.DictReader((tmp_path / "x.csv").read_text().splitlines()[1:]))
    assert [float(row["robot.probe/x.value"]) for row in rows] == [s["x"] for s in at_samples]
    assert float(rows[-1]["robot.probe/heat.temperature"]) == 22


@pytest.mark.parametrize("thinned", [False, True])
def test_a_bag_has_every_message_that_was_published(probed, run, tmp_path, thinned):
    path, _, published = probed
    if thinned:
        assert run("state", "--state", path, "--decimate", 10, "--out", tmp_path / "t.npz")[0] == 0
        path = tmp_path / "t.npz"
    code, _, error = run(
        "export", "bag", "--state", path, "--sensor", "probe", "--out", tmp_path / "b"
    )
    assert (code, error) == (0, "")
    topics = decoded(tmp_path / "b")
    assert len(published["x"]) == 41
    for name in ("x", "ticks"):
        assert [(time, m.data) for time, m in topics[f"/{name}"]] == published[name]
    assert [(t, m.temperature) for t, m in topics["/heat"]] == [
        (t, m.temperature) for t, m in published["heat"]
    ]
    assert [(t, bytes(m.data)) for t, m in topics["/picture"]] == [
        (t, m.pixels.tobytes()) for t, m in published["picture"]
    ]
    assert topics["/heat"][5][1].header.stamp.sec == 1
    assert [m.data for _, m in topics["/serial"]] == ["A-1"]
    assert topics["/fan"][10][1].ranges == [101, np.inf, 2]


def test_each_episode_and_each_state_of_one_step_has_its_own(tmp_path):
    world = own_components.world(tmp_path, "Probe")
    overrides = {"components.robot.probe.stddev": 0}
    with roqsim.load(world, overrides=overrides, record=tmp_path / "run.npz") as sim:
        sim.run(1)
        sim.set_state("robot", roqsim.Pose.at(3, 0))
        sim.reset()
        sim.set_state("robot", roqsim.Pose.at(-2, 0))
        sim.run(0.5)
        sim.delete("robot")
        sim.run(0.5)
    with open_recording(tmp_path / "run.npz", 0) as first:
        assert [first[n].read("x") for n in (-2, -1)] == approx([0, 3], abs=0.01)
    with open_recording(tmp_path / "run.npz") as second:
        assert second.at(0.4).read("x") == approx(-2, abs=0.01)
        assert second.at(0.4).read("ticks") == 40
        with pytest.raises(roqsim.NotFoundError):
            second.at(0.8).read("x")


def test_a_file_that_is_cut_off_has_the_messages_of_all_its_samples(tmp_path):
    with roqsim.load(own_components.world(tmp_path, "Probe"), record=tmp_path / "run.npz") as sim:
        sim.run(20)
        while (tmp_path / "run.npz.part").stat().st_size < 700_000:
            sim.run(1)
        content = (tmp_path / "run.npz.part").read_bytes()
    for share in (0.8, 0.9, 1):
        (tmp_path / "cut.npz.part").write_bytes(content[: int(len(content) * share)])
        with open_recording(tmp_path / "cut.npz.part") as recording:
            assert recording[-1].read("ticks") == round(recording.times[-1] * 100)


def test_an_output_that_cannot_be_stored_is_named_and_ends_no_run(tmp_path, caplog, run):
    with roqsim.load(own_components.world(tmp_path, "Awkward"), record=tmp_path / "run.npz") as sim:
        sim.run(1)
    assert caplog.text.count("robot.awkward/broken is not recorded: ZeroDivisionError") == 1
    with open_recording(tmp_path / "run.npz") as recording:
        assert recording.at(1).read("broken") == 0.5
        assert recording.at(1).read("table") == {"a": (1, b"\xff"), 2: [None]}
        for name, cause in [
            ("broken", "ZeroDivision"),
            ("things", "set"),
            ("private", "does not let"),
        ]:
            with pytest.raises(InputError, match=cause):
                recording.at(0).read(f"robot.awkward/{name}")
    flags = "--state", tmp_path / "run.npz", "--sensor", "awkward", "--out", tmp_path / "b"
    code, _, error = run("export", "bag", *flags)
    assert code == 0
    assert "ROS has no message for dict" in error
    assert [m.data for _, m in decoded(tmp_path / "b")["/broken"]] == [1, 1, 1, 1, 1, 0.5]


def test_reading_imports_and_runs_nothing_that_the_file_names(probed, tmp_path, monkeypatch):
    (tmp_path / "trap.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    monkeypatch.syspath_prepend(tmp_path)
    with np.load(probed[0]) as archive:
        kind = json.loads(archive["scene/0"].tobytes())["stored"]["robot.probe"]["outputs"][4][
            "kind"
        ]
    path = rewritten(probed[0], tmp_path / "trap.npz", with_text(kind.partition(":")[0], "trap"))
    with open_recording(path) as recording:
        assert recording.at(1).read("heat").temperature == 21
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"class":"LaserScan"', '"class":"Popen"'),
        ('"dtype":"<f4"', '"dtype":"O"'),
        ('"shape":[3]', '"shape":[4]'),
        ('"robot.probe/fan",', ""),
        ('"mount":[1,', '"mount":[999,'),
        ('"temperature":"double"', '"a=exit()":"double"'),
    ],
)
def test_damage_is_reported_as_damage(probed, tmp_path, old, new):
    if "double" in old:
        pytest.importorskip("sensor_msgs")  # The definitions come from it.
    path = rewritten(probed[0], tmp_path / "bad.npz", with_text(old, new))
    with pytest.raises(RecordingError, match="damaged"), open_recording(path) as recording:
        recording.at(1).read("fan")


def test_tables_have_small_arrays_and_the_fields_that_appear_later(run, tmp_path):
    with roqsim.load(own_components.world(tmp_path, "Gps"), record=tmp_path / "run.npz") as sim:
        sim.run(1)
    for name in ("gps.csv", "gps.npz"):
        flags = "--state", tmp_path / "run.npz", "--sensor", "gps", "--out", tmp_path / name
        assert run("state", *flags)[0] == 0
    first, *_, last = csv.DictReader((tmp_path / "gps.csv").read_text().splitlines()[1:])
    assert [last[f"robot.gps/fix.position_covariance.{n}"] for n in (0, 1, 8)] == [
        "1.0",
        "0.0",
        "3.0",
    ]
    assert [row["robot.gps/fix.altitude"] for row in (first, last)] == ["", "115.0"]
    assert float(last["robot.gps/sightings.distances.1"]) == 2e7
    with np.load(tmp_path / "gps.npz") as arrays:
        assert arrays["robot.gps/sightings.counts"].tolist() == [[1, 2]] * 26
        assert arrays["robot.gps/fix.altitude"][[0, -1]] == approx([np.nan, 115], nan_ok=True)


def test_a_message_of_the_wrong_form_is_named_while_the_run_is_recorded(tmp_path, caplog):
    with roqsim.load(
        own_components.world(tmp_path, "Mistaken"), record=tmp_path / "run.npz"
    ) as sim:
        sim.run(0.2)
    assert "`describe` of robot.mistaken is ignored" in caplog.text
    with open_recording(tmp_path / "run.npz") as recording:
        assert recording.at(0.2).read("truthy") is True  # As it is on ROS.
        for name, cause in [
            ("nothing", "must return a float, and returned None"),
            ("bare", "must return a Temperature, and returned a float"),
            ("seconds", "a stamp is whole nanoseconds"),
            ("flat", "`hits` must return rows of x, y and z"),
            ("table", "with named fields cannot be stored"),
        ]:
            assert caplog.text.count(cause) == 1
            with pytest.raises(InputError, match=cause):
                recording.at(0.2).read(name)
