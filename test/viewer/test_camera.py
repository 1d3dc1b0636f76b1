import math

import numpy as np
import pytest
from mujoco.studio import ux
from pytest import approx

from roqsim.core import commands
from roqsim.geometry import Pose
from roqsim.render import framing
from roqsim.viewer.scene.camera import SIDES, outline

from support.worlds import robot, world


def place(running, viewer, pose):
    running.ask(commands.SetEntityState("robot", pose))
    item = viewer.app.scene.objects.items[0]
    viewer.until(lambda: viewer.app.scene.pose(item).position == approx(pose.position))


def on_screen(viewport, points):
    pixels = viewport.project(points)
    return bool((pixels >= 0).all() and (pixels <= viewport.size).all())


@pytest.mark.parametrize("size", [(1280, 800), (500, 900)])
@pytest.mark.parametrize("orthographic", [False, True])
def test_a_pixel_is_the_one_that_studio_draws(live, size, orthographic):
    _, viewer = live(paused=True)
    app, point = viewer.app, (0.4, 0.7, 0.3)
    app.camera.orthographic = orthographic
    viewer.frame(size=size)
    lens = ux.view_camera(
        app.draw_model.model, app.draw_model.data, app.camera.for_mujoco(), size[0] / size[1]
    )
    ray = np.subtract(point, lens.pos)
    shrink = 1 if orthographic else lens.frustum_near / (ray @ lens.forward)
    right, up = shrink * ray @ np.cross(lens.forward, lens.up), shrink * ray @ lens.up
    scale = size[1] / 2 / lens.frustum_top
    pixel = size[0] / 2 + scale * right, size[1] / 2 - scale * up
    assert viewer.pixel(point) == approx(pixel, abs=0.01)
    origin, direction = app.viewport.ray(pixel)
    assert np.cross(np.subtract(point, origin), direction) == approx(np.zeros(3), abs=1e-4)


def test_a_chase_camera_stays_behind_and_keeps_an_orbit(live, write):
    view = {"track": "robot", "follow_heading": True, "azimuth": 180, "elevation": 0, "distance": 2}
    running, viewer = live(write("chase.yaml", world(robot(), view=view)), paused=True)
    camera = viewer.app.camera
    assert camera.orbit.eye[:2] == approx((-2, 0), abs=0.05)
    place(running, viewer, Pose.at(1, 1, yaw=math.pi / 2))
    assert camera.orbit.eye[:2] == approx((1, -1), abs=0.05)
    camera.turn(30, 0)
    place(running, viewer, Pose.at(2, 1, yaw=-2.0))
    assert camera.stated() == view | {"azimuth": 150}


def test_tracking_alone_keeps_the_bearing_and_a_pan_lets_go(live, write):
    view = {"track": "base_link", "azimuth": 40}
    running, viewer = live(write("track.yaml", world(robot(), view=view)), paused=True)
    place(running, viewer, Pose.at(1, 2, yaw=1.0))
    orbit = viewer.app.camera.orbit
    assert (*orbit.lookat[:2], orbit.azimuth) == approx((1, 2, 40), abs=0.05)
    x, y = viewer.pixel(orbit.lookat)
    viewer.grab((x, y), "MouseRight")
    viewer.frame(pointer=(x + 50, y - 20))
    assert viewer.pixel(orbit.lookat) == approx((x + 50, y - 20))
    assert viewer.app.camera.track is None


def test_flight_moves_the_eye_and_switching_moves_nothing(live):
    _, viewer = live(paused=True)
    camera, start = viewer.app.camera, viewer.app.camera.orbit
    viewer.key("F10")
    assert (*camera.orbit.eye, camera.orbit.distance) == approx((*start.eye, 1.5))
    viewer.frame(held={"UpArrow"}, seconds=0.5)  # 1 m north and down at 30 degrees.
    viewer.frame(held={"RightArrow", "PageUp"}, shift=True)
    viewer.release()
    flown = np.add(start.eye, (3, math.sqrt(3) / 2, 3 - 0.5))
    viewer.key("F10")
    assert (*camera.orbit.eye, camera.orbit.distance) == approx((*flown, 6))


def test_framing_sides_and_bookmarks(live):
    _, viewer = live(paused=True)
    app, start = viewer.app, viewer.app.camera.orbit
    everything = framing.scene_points(app.scene.state)
    assert not on_screen(app.viewport, everything)
    viewer.key("F")
    assert on_screen(app.viewport, everything)
    viewer.press("ball")
    viewer.key("C")
    assert on_screen(app.viewport, outline(app.scene, app.selected))
    assert math.dist(app.camera.orbit.eye, (1.5, 0, 1)) < 2
    close = app.camera.orbit
    viewer.press("tab View", "Set 2")
    for side in SIDES:
        viewer.press(side)
        assert app.viewport.orthographic
        assert on_screen(app.viewport, everything)
    viewer.press("Top")
    assert viewer.pixel((1, 1, 0)) == approx(viewer.pixel((1, 1, 2)))
    viewer.press("Go to 2")
    assert (app.camera.orbit, app.viewport.orthographic) == (close, False)
    viewer.key("R")
    assert app.camera.orbit == start


def test_a_ceiling_is_hidden_from_a_camera_above_it(live, write):
    hall = """<mujoco><worldbody><geom type="plane" size="5 5 1"/>
        <geom name="ceiling" type="box" size="5 5 .1" pos="0 0 3"/></worldbody></mujoco>"""
    _, viewer = live(write("hall.xml", hall), paused=True)
    centre = (640, 400)
    assert viewer.app.pick(centre).floor
    viewer.press("tab View", "Ceiling")
    assert viewer.app.pick(centre).point[2] == approx(3.1)
