"""The Sensors tab shows a user's component, live and without its code in a replay."""

import numpy as np
from pytest import approx

import roqsim
from roqsim.core.commands import Write

from support import own_components


def check_probe(viewer, ticks):
    viewer.press("robot", "tab Sensors")
    scene = viewer.app.scene
    (robot,) = (item for item in scene.objects.items if item.name == "robot")
    (probe,) = (sensor for sensor in robot.sensors if sensor.name == "robot.probe")
    assert (probe.kind, probe.facts) == ("probe", (("Maker", "Acme"),))
    readings = scene.readings(robot, probe)
    assert (readings["ticks"], readings["heat.temperature"]) == (ticks, 20 + ticks / 100)
    # The first beam points ahead, and the third behind.
    assert scene.hits(robot, probe)[:, 0] == approx([1 + ticks, -2], abs=0.1)
    viewer.until(lambda: any(np.shape(pixels) == (2, 3, 3) for pixels in viewer.uploads))


def test_live(live, tmp_path):
    _, viewer = live(own_components.world(tmp_path, "Probe", "Awkward"), paused=True)
    check_probe(viewer, 0)


def test_in_a_replay(blind, tmp_path):
    world = own_components.world(tmp_path, "Probe", "Awkward")
    with roqsim.load(world, record=tmp_path / "run.npz") as sim:
        sim.run(1)
    (tmp_path / "own.py").unlink()
    viewer = blind()
    viewer.app.opener.replay(tmp_path / "run.npz", at="0.4")
    viewer.frame()
    check_probe(viewer, 40)


def test_a_latitude_keeps_its_digits_and_an_input_shows_while_paused(live, tmp_path):
    running, viewer = live(own_components.world(tmp_path, "Gps", "Counter"), paused=True)
    viewer.press("robot", "tab Sensors")
    viewer.until(lambda: viewer.shows("48.0000123") and viewer.shows("False"))
    goal = running.session.simulation.scene.port("count").endpoint.kind(5)
    running.ask(Write("count", goal))
    viewer.until(lambda: viewer.shows("True"))
