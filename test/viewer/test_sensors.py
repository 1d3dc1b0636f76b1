"""What the viewer shows of sensors, contacts and signals, with no display."""

import csv

import numpy as np
import pytest
from pytest import approx

from roqsim.core import commands

from support.viewer import names
from support.worlds import distance_to_walls


def test_lidar_hits_lie_on_the_walls(live):
    _, viewer = live("turtlebot4", paused=True)
    assert not len(viewer.app.hits.points)
    viewer.press(names(viewer)[0])
    x, y, z = viewer.app.hits.points.T
    assert len(x) > 300
    reach = [distance_to_walls(0, 0, angle) for angle in np.arctan2(y, x)]
    assert np.hypot(x, y) == approx(reach, abs=0.1)
    assert z == approx(0.19, abs=0.02)


def test_contact_forces_carry_the_weight(live):
    running, viewer = live(paused=True)
    running.ask(commands.Step(500))
    viewer.until(lambda: viewer.app.scene.sim_time == approx(1))
    viewer.press("crate", "tab View", "Contact forces", "That length is 100 N, not the most")
    arrows = [m.points for m in viewer.app.overlay_markers()]
    lengths = [end[2] - start[2] for start, end in arrows if max(abs(start[:2])) < 0.3]
    assert len(lengths) == 4
    assert sum(lengths) / 0.5 * 100 == approx(4 * 9.81, rel=0.01)


def test_signals_go_on_for_a_pinned_object_and_into_a_csv(live, tmp_path):
    running, viewer = live(paused=True)
    running.ask(
        commands.SetEntityState("crate", running.state("ball").pose._replace(position=(0, 0, 3)))
    )
    running.ask(commands.Step(1))
    viewer.until(lambda: viewer.app.scene.sim_time > 0)
    viewer.press("crate", "tab Signals", "Keep when deselected", "robot")
    for step in range(51, 202, 50):
        running.ask(commands.Step(50))
        viewer.until(lambda step=step: viewer.app.scene.sim_time >= step * 0.002 - 1e-9)
    viewer.press("crate", "Export CSV")
    (path,) = tmp_path.glob("roqsim_signals_crate_*.csv")
    rows = list(csv.DictReader(path.read_text().splitlines()))
    assert len(rows) >= 5
    for row in rows:
        assert float(row["vel.z"]) == approx(-9.81 * float(row["time"]), abs=1e-6)
        assert row["contacts"] == "0"


def test_the_imu_shows_the_acceleration_of_the_drive(live, yard):
    nested = "name: robot\n    components: [{diff_drive: {test_cmd: [0.4, 0]}}]"
    yard.write_text(yard.read_text().replace("name: robot", nested))
    running, viewer = live(paused=True)
    running.ask(commands.Step(150))
    viewer.until(lambda: viewer.app.scene.sim_time == approx(0.3))
    scene = viewer.app.scene
    (robot,) = (item for item in scene.objects.items if item.name == "robot")
    (imu,) = (sensor for sensor in robot.sensors if sensor.kind == "imu")
    felt = tuple(scene.readings(robot, imu)[f"linear_acceleration.{axis}"] for axis in "xyz")
    assert felt == approx((0.9, 0, 9.81), abs=0.1)


@pytest.mark.gl
def test_the_sensor_tab_shows_what_the_camera_sees(live):
    _, viewer = live(paused=True)
    viewer.press("robot", "tab Sensors", "Frustum")
    viewer.until(lambda: len(viewer.uploads) == 2)
    (color,) = (pixels for pixels in viewer.uploads if pixels[110, 160, 0] != pixels[110, 160, 1])
    red, green, blue = color[110, 160].astype(int)
    assert red > 60 + max(green, blue)
    rim, *edges = viewer.app.overlay_markers()
    assert np.array(rim.points)[:, 0] - edges[0].points[0][0] == approx(10, abs=0.01)


@pytest.mark.gl
def test_the_preview_and_the_frustum_follow_an_off_centre_lens(live, yard):
    """With the principal point at the right edge, the camera sees only what is to its left."""
    lens = "{width: 640, height: 480, fx: 640, cx: 639.5, encoding: mono8}"
    nested = f"name: robot\n    components: [{{oakd_camera: {lens}}}]"
    yard.write_text(yard.read_text().replace("name: robot", nested))
    _, viewer = live(paused=True)
    viewer.press("robot", "tab Sensors", "Frustum")
    viewer.until(lambda: len(viewer.uploads) == 2)
    (color,) = (pixels for pixels in viewer.uploads if pixels[110, 310, 0] != pixels[110, 310, 1])
    red = color[110, :, 0].astype(int) > 60 + color[110, :, 1].astype(int)
    # The crate's face is 1.31 m away and reaches 0.25 m to the left. The preview is half as large.
    assert np.flatnonzero(red)[[0, -1]] == approx([320 - 320 * 0.25 / 1.31, 319], abs=1.5)
    rim, *_ = viewer.app.overlay_markers()
    assert sorted(np.array(rim.points)[:4, 1]) == approx([0, 0, 10, 10], abs=0.05)


def test_a_sonar_shows_its_range_and_an_arc_of_hits(live, yard):
    nested = "name: robot\n    components: [{sonar: {pos: [0.2, 0, 0.25], field_of_view: 0.1}}]"
    yard.write_text(yard.read_text().replace("name: robot", nested))
    _, viewer = live(paused=True)
    viewer.press("robot", "tab Sensors")
    scene = viewer.app.scene
    (robot,) = (item for item in scene.objects.items if item.name == "robot")
    (sonar,) = (sensor for sensor in robot.sensors if sensor.kind == "sonar")
    assert "1.050" in viewer.widgets.texts  # The crate's face is at x = -0.25.
    assert scene.hits(robot, sonar)[:, 0] == approx([-0.25] * 9, abs=0.002)
