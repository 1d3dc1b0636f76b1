"""Selecting, measuring, pushing, placing and driving in a running session, with no display."""

import math

import mujoco
import numpy as np
from pytest import approx

from roqsim.core import commands
from roqsim.core.commands import RunState
from roqsim.viewer.tools.pose_gizmo import Handle

from support.viewer import CRATE_FRONT, names


def position(running, name):
    return running.state(name).pose.position


def test_a_click_selects_and_a_drag_does_not(live):
    _, viewer = live(paused=True)
    app = viewer.app
    viewer.click(CRATE_FRONT)
    assert app.selected.name == "crate"
    assert viewer.shows("0.000  0.000  0.250  m")
    viewer.click((0, -1, 0))
    assert app.selected is None
    x, y = viewer.pixel(CRATE_FRONT)
    viewer.grab((x, y))
    viewer.frame(pointer=(x + 80, y))
    viewer.release()
    assert app.selected is None
    assert app.camera.orbit.azimuth < 90
    viewer.frame(on_panel=True)
    viewer.click(CRATE_FRONT)
    assert app.selected is None


def test_ruler_and_angle(live):
    _, viewer = live(paused=True)
    viewer.key("M")
    viewer.click((0.5, -1.5, 0))
    viewer.click((2.0, -1.5, 0))
    assert viewer.app.measure.result == "1.500 m"
    viewer.key("M")
    for point in ((2, -1.5, 0), (1, -1.5, 0), (2, -0.5, 0)):
        viewer.click(point)
    assert viewer.app.measure.result == "45.0°"
    viewer.key("Escape")
    assert not viewer.app.measure.points


def test_shift_drag_pushes_with_an_acceleration_per_pixel(live):
    running, viewer = live(paused=True)
    x, y = viewer.pixel(CRATE_FRONT)
    viewer.grab((x, y), shift=True)
    viewer.frame(pointer=(x + 200, y))

    def applied():
        running.ask(commands.Step(1))
        return running.session.simulation.state.data.xfrc_applied[:, :3].sum(axis=0)

    viewer.until(lambda: applied().any())
    assert applied() == approx((4 * 0.1 * 200, 0, 0), abs=1e-6)


def test_the_wire_lifts_a_body_and_lets_it_go(live):
    running, viewer = live()
    viewer.grab(viewer.pixel((0, 0, 0.5)), ctrl=True)
    viewer.frame(pointer=viewer.pixel((0, 0, 2)))
    viewer.until(lambda: position(running, "crate")[2] > 1)
    viewer.release()
    viewer.until(lambda: position(running, "crate")[2] < 0.4)


def test_the_gizmo_moves_a_picture_until_it_is_turned_off(live):
    running, viewer = live(paused=True)
    app = viewer.app
    viewer.press("ball")
    viewer.key("G")
    tip = app.gizmo.handles(app.viewport)[Handle(0, False)][-1]
    viewer.grab(viewer.pixel(tip))
    viewer.frame(pointer=viewer.pixel(np.add(tip, (0.7, 0, 0))))
    viewer.release()
    ring = app.gizmo.handles(app.viewport)[Handle(2, True)]
    viewer.grab(viewer.pixel(ring[30]))
    viewer.frame(pointer=viewer.pixel(ring[42]))  # A quarter of its 48 pieces.
    viewer.release()
    assert app.draw_model.data.xpos[app.selected.root] == approx((2.2, 0, 1))
    assert position(running, "ball") == approx((1.5, 0, 1))
    viewer.key("G")
    viewer.until(lambda: position(running, "ball") == approx((2.2, 0, 1)))
    assert running.state("ball").pose.yaw == approx(math.pi / 2)


def test_pose_and_joints_by_numbers(live):
    running, viewer = live(paused=True)
    viewer.press("robot")
    viewer.press("tab View", "tab Joints")
    viewer.set("left_wheel_joint", 1.25)
    data = running.session.simulation.state.data
    viewer.until(lambda: data.joint("robot/left_wheel_joint").qpos[0] == approx(1.25))
    viewer.press("tab Object")
    viewer.set("Position, m", [2, 3, 0])
    viewer.set("Roll, pitch, yaw", [0, 0, 30])
    viewer.press("Set pose")
    viewer.until(lambda: position(running, "robot") == approx((2, 3, 0)))
    assert running.state("robot").pose.yaw == approx(math.radians(30))


def test_add_export_and_delete(live, tmp_path):
    running, viewer = live(paused=True)
    viewer.press("ball")
    viewer.set("Shape", "sphere")
    viewer.set("Name", "marble")
    viewer.set("Radius", -1.0)
    viewer.press("Add")
    assert viewer.shows("radius must be above 0")
    viewer.set("Radius", 0.125)
    viewer.press("Add")
    viewer.until(lambda: "marble" in names(viewer))
    assert viewer.app.selected.name == "ball"
    viewer.set("Shape", "model")
    viewer.set("File", "no_such_robot")
    viewer.press("Add")
    viewer.until(lambda: viewer.shows("no_such_robot"))
    viewer.press("Delete selected")
    viewer.until(lambda: "ball" not in names(viewer))
    assert sorted(running.ask(commands.ListEntities())) == ["crate", "marble", "robot"]
    viewer.press("Export")
    viewer.until(lambda: viewer.shows(f"wrote {tmp_path}/saved_world.xml"))
    assert 0.125 in mujoco.MjModel.from_xml_path(str(tmp_path / "saved_world.xml")).geom_size[:, 0]


def test_the_arrows_drive_the_robot_and_letting_go_stops_it(live):
    running, viewer = live()
    viewer.app.keyboard.speed = 0.2
    viewer.frame(held={"UpArrow"})
    viewer.until(lambda: running.state("robot").twist.linear[0] == approx(0.2, abs=0.01))
    viewer.frame(held={"LeftArrow"})
    viewer.until(lambda: running.state("robot").twist.angular[2] == approx(1.0, abs=0.05))
    running.ask(commands.SetRunState(RunState.PAUSED))
    viewer.release()
    viewer.app.send(commands.Step(400))  # Well within the 1.5 s for which a command lasts.
    end = running.step + 400
    viewer.until(lambda: running.step >= end)
    assert running.state("robot").twist.angular[2] == approx(0, abs=0.02)


def test_manual_control_leaves_the_actuators_to_the_user(live):
    running, viewer = live("roqsim_arms:arm_demo", manual=True, paused=True)
    viewer.key("Tab", shift=True)
    assert "tab Controls" in viewer.widgets.boxes
    data = running.session.simulation.state.data
    running.ask(commands.Step(1))
    home = data.ctrl.copy()
    assert home.any()
    viewer.app.source.submit(commands.SetControl(0, 0.75))
    viewer.until(lambda: data.ctrl[0] == 0.75)
    running.ask(commands.Step(1500))
    assert data.ctrl == approx([0.75, *home[1:]])
    assert data.actuator_length[0] == approx(0.75, abs=0.02)
