"""A rover drives into a wall and runs out of charge. Its recording must give what its sensors gave."""

import dataclasses
from collections import defaultdict

import numpy as np
import pytest
from pytest import approx

import roqsim
from roqsim.recording import open_recording

from support.bags import decoded
from support.paths import DATA
from support.worlds import robot, world

OUTPUTS = [
    "fix",
    "fix_velocity",
    "range",
    "magnetic_field",
    "pressed",
    "contact_wrench",
    "wrench",
    "battery_state",
]
PLACE = {"latitude_deg": 48.137, "longitude_deg": 11.575, "elevation": 520, "heading_deg": 30}


def drive(target, listen=True, **options):
    live = defaultdict(list)
    with roqsim.load(target, **options) as sim:
        for name in OUTPUTS if listen else ():
            sim.subscribe(name, lambda message, name=name: live[name].append((sim.time, message)))
        sim.drive("robot", 0.5)
        sim.run(1.6)
        return live, sim.state("robot").pose


@pytest.fixture(scope="module")
def crash(tmp_path_factory):
    folder = tmp_path_factory.mktemp("crash")
    rover = robot(str(DATA / "urdf/sensor_rover.urdf"), at=(4.55, 0))
    (folder / "w.yaml").write_text(world(rover, spherical_coordinates=PLACE, seed=3))
    live, pose = drive(folder / "w.yaml", record=folder / "run.npz")
    assert {message for _, message in live["pressed"]} == {False, True}
    assert live["battery_state"][-1][1].charge == 0
    return folder, live, pose


def flat(message):
    values = [message] if isinstance(message, bool) else dataclasses.astuple(message)
    return np.hstack([value for value in values if not isinstance(value, str)]).tolist()


def test_listening_does_not_change_the_run(crash):
    folder, _, pose = crash
    assert drive(folder / "w.yaml", listen=False)[1] == pose


def test_each_sample_gives_the_live_messages(crash):
    folder, live, _ = crash
    with open_recording(folder / "run.npz") as recording:
        for name, messages in live.items():
            pairs = [(recording.at(time), time, message) for time, message in messages]
            same = [(s.read(name), m) for s, time, m in pairs if abs(s.sim_time - time) < 1e-6]
            assert len(same) > 5
            for again, message in same:
                assert flat(again) == approx(flat(message), rel=1e-12, abs=1e-12), name


def test_a_bag_has_the_forces_of_an_impact_between_samples(crash, run):
    folder, live, _ = crash
    flags = "--state", folder / "run.npz", "--sensor", "*", "--out", folder / "bag"
    assert run("export", "bag", *flags)[0] == 0
    topics = decoded(folder / "bag")

    def both(topic, name):
        return zip((m for _, m in topics[topic]), (m for _, m in live[name]), strict=True)

    assert all(bagged.data == sent for bagged, sent in both("/bumper", "pressed"))
    for topic, name in (("/wrench", "wrench"), ("/bumper/wrench", "contact_wrench")):
        for bagged, sent in both(topic, name):
            assert (bagged.wrench.force.x, bagged.wrench.torque.y) == (
                sent.force[0],
                sent.torque[1],
            )
    for bagged, sent in both("/fix", "fix"):
        assert (bagged.latitude, bagged.longitude) == approx(
            (sent.latitude, sent.longitude), abs=1e-7
        )
        assert (bagged.altitude, bagged.status.status) == (approx(sent.altitude, abs=0.002), 0)
    for bagged, sent in both("/battery_state", "battery_state"):
        assert (bagged.percentage, bagged.current) == approx(
            (sent.percentage, sent.current), abs=1e-5
        )
    for bagged, sent in both("/imu/mag", "magnetic_field"):
        assert bagged.magnetic_field.y == approx(sent.magnetic_field[1], rel=1e-3)
