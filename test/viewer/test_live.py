"""The panels and tools on a running session, with no display."""

import csv
import math

import av
import mujoco
import numpy as np
import pytest
from PIL import Image
from pytest import approx

from roqsim.core import commands
from roqsim.core.commands import RunState
from roqsim.recording import open_recording
from roqsim.render import framing
from roqsim.viewer.output import reports
from roqsim.viewer.tools.pose_gizmo import Handle

from support.worlds import distance_to_walls

CRATE_FRONT = (0, -0.25, 0.25)


def names(viewer):
    return [item.name for item in viewer.app.scene.objects.items]


def position(running, name):
    return running.state(name).pose.position


def test_pause_step_resume_and_reset(live):
    running, viewer = live()
    viewer.until(lambda: running.step > 0)
    viewer.press("Pause")
    viewer.until(lambda: viewer.app.source.paused)
    start = running.step
    viewer.press("Step", "Step 10")
    viewer.until(lambda: viewer.app.scene.sim_time == approx((start + 11) * 0.002))
    assert (running.step, running.session.run_state) == (start + 11, RunState.PAUSED)
    viewer.press("Reset")
    viewer.until(lambda: viewer.app.scene.sim_time == 0)
    viewer.key("Space")
    viewer.until(lambda: running.step > 0)
    viewer.key("Period")  # A step pauses first.
    viewer.until(lambda: running.session.run_state is RunState.PAUSED)


def test_every_tab_draws_for_every_object(live):
    _, viewer = live(paused=True)
    viewer.key("F1")
    assert viewer.shows("Start or end a take")
    assert not viewer.shows("Add a shot")
    for tab in ("View", "Render", "Record", "Connection", "Diagnostics", "Objects"):
        viewer.press(f"tab {tab}")
        assert viewer.shows(tab)
    for item in viewer.app.scene.objects.items:
        viewer.press(item.name)
        assert viewer.app.selected is item
        assert viewer.shows(item.kind)
    assert not viewer.app.notices.all


def test_the_list_filters_and_sorts(live):
    _, viewer = live(paused=True)
    everything = set(names(viewer))

    def listed():
        return [name for name in viewer.widgets.boxes if name in everything]

    assert listed()[:3] == ["robot", "ball", "crate"]
    viewer.set("Sort", "name")
    assert listed() == sorted(everything)
    viewer.set("Filter", "PROP")
    assert listed() == ["ball", "crate"]
    viewer.set("Filter", "_we")
    assert listed() == ["wall_west"]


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


def test_collision_shapes_replace_the_visual_ones(live):
    _, viewer = live(paused=True)
    draw_model = viewer.app.draw_model
    model = draw_model.model

    def drawn():
        return draw_model.options.geomgroup[model.geom_group].astype(bool)

    assert (drawn() == (viewer.app.scene.state.model.geom_group < 3)).all()
    viewer.press("tab View", "Collision shapes")
    assert (drawn() == (model.geom_contype | model.geom_conaffinity).astype(bool)).all()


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
    assert scene.inertial(robot, imu).linear == approx((0.9, 0, 9.81), abs=0.1)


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


@pytest.mark.gl
@pytest.mark.parametrize("side", ["", "Top"])
def test_a_screenshot_is_the_picture_on_the_screen(live, tmp_path, side):
    _, viewer = live(paused=True)
    viewer.frame(size=(400, 300))
    if side:
        viewer.app.look_from(side)
    viewer.key("F12")
    viewer.until(lambda: viewer.shows("wrote"))
    (path,) = tmp_path.glob("roqsim_viewer_*.png")
    pixels = np.asarray(Image.open(path)).astype(int)
    rows, columns = np.nonzero((pixels[..., 2] > 60) & (pixels[..., :2].max(axis=2) < 40))
    assert pixels.shape == (300, 400, 3)
    assert (columns.mean(), rows.mean()) == approx(viewer.pixel((1.5, 0, 1)), abs=3)


@pytest.mark.gl
def test_video_and_png_sequence(live, tmp_path):
    _, viewer = live(paused=True)
    capture = viewer.app.capture
    viewer.frame(size=(161, 120))
    viewer.press("tab Record")
    viewer.set("Video", "clip.gif")
    viewer.press("Start a video")
    assert viewer.shows("clip.gif")
    viewer.set("Video", "clip.mkv")
    viewer.set("Every N frames", 3)
    viewer.press("Start a video", "Start a sequence")
    video, sequence = capture.video, capture.sequence
    viewer.until(lambda: video.taken > 4 and sequence.taken > 2)
    viewer.press("Stop the video", "Stop the sequence", "Encode to video")
    capture.close()
    assert len(list(sequence.path.iterdir())) == sequence.taken
    for path, count in ((video.path, video.taken), (f"{sequence.path}.mp4", sequence.taken)):
        with av.open(str(path)) as file:
            assert [(f.width, f.height) for f in file.decode(video=0)] == [(160, 120)] * count


def test_takes_are_numbered_recordings(live, tmp_path):
    running, viewer = live(paused=True, takes=str(tmp_path / "run.npz"))
    for _ in range(2):
        running.ask(commands.Step(100))
        viewer.key("F9")
        viewer.until(lambda: viewer.shows("[REC]"))
        running.ask(commands.Step(100))
        viewer.key("F9")
        viewer.until(lambda: not viewer.shows("[REC]"))
    for name, end in (("run.npz", 0.4), ("run-2.npz", 0.8)):
        with open_recording(tmp_path / name) as take:
            assert take.times == approx(end - 0.04 * np.arange(5)[::-1])


def test_a_take_and_an_export_go_to_the_output_folder(live, tmp_path):
    running, viewer = live(paused=True, takes=str(tmp_path / "mine.npz"))
    viewer.press("tab Record")
    viewer.set("Output folder", "out")
    viewer.press("Start a take")
    viewer.until(lambda: viewer.shows("[REC]"))
    running.ask(commands.Step(250))
    viewer.until(lambda: viewer.shows(f"{tmp_path}/out/mine.npz: 0.5 s so far"))
    viewer.press("End the take", "tab Objects", "Export")
    viewer.until(lambda: viewer.shows(f"wrote {tmp_path}/out/saved_world.xml"))
    with open_recording(tmp_path / "out/mine.npz") as take:
        assert not take.partial
    with (tmp_path / "out/saved_world.xml").open("a") as saved:
        saved.write("<!-- My own note. -->")
    viewer.press("Export")
    viewer.until(lambda: viewer.shows("it is not a saved world as roqsim wrote it"))


@pytest.mark.parametrize("side", ["", "Top"])
def test_framing_fills_the_room_between_the_panels(live, side):
    _, viewer = live(paused=True)
    app = viewer.app
    viewer.press("tab View", side or "Frame all")
    left, top, right, bottom = app.layout.insets
    low, high = np.array((left, top)), np.subtract(app.controls.size, (right, bottom))
    pixels = app.viewport.project(framing.scene_points(app.scene.state))
    assert left > 200
    assert ((low < pixels) & (pixels < high)).all()
    assert (np.ptp(pixels, axis=0) / (high - low)).max() == approx(1 / 1.1)


def test_f8_asks_and_then_saves_the_view(live, yard):
    _, viewer = live(paused=True)
    before = yard.read_text()
    viewer.app.camera.turn(10, 0)
    viewer.key("F8")
    viewer.press("Cancel")
    assert yard.read_text() == before
    viewer.key("F8")
    viewer.press("Save")
    numbers = "lookat: [0.0, 0.0, 0.0], distance: 6.0, azimuth: 80.0, elevation: -30.0"
    assert yard.read_text() == before.replace(
        "lookat: [0, 0, 0], distance: 6, azimuth: 90, elevation: -30", numbers
    )


def test_a_bare_model_has_no_file_to_save_the_view_into(live):
    _, viewer = live("turtlebot4", paused=True)
    viewer.key("F8")
    assert viewer.shows("there is no world YAML")


def test_divergence_is_shown_and_a_reset_mends_it(live):
    running, viewer = live(paused=True)
    viewer.press("robot", "tab Signals", "tab View", "Body frames", "Contact forces", "Track")
    running.session.simulation.state.data.qvel[:] = 1e300
    viewer.press("Pause")
    viewer.until(lambda: viewer.shows("Reset the simulation to go on"))
    viewer.press("tab Objects", "tab Object")
    viewer.key("F")
    viewer.key("G")
    viewer.click(CRATE_FRONT)
    viewer.press("Reset", "Step 10")
    viewer.until(lambda: viewer.app.scene.sim_time == approx(0.02))


def test_the_viewer_follows_a_new_world_and_ends_with_the_session(live):
    running, viewer = live()
    running.ask(commands.UnloadWorld())
    viewer.until(lambda: viewer.shows("without a world"))
    running.ask(commands.LoadWorld("roqsim_arms:arm_demo"))
    viewer.until(lambda: "crate" not in names(viewer))
    assert viewer.app.camera.orbit.distance == 2.4
    running.ask(commands.SetRunState(RunState.QUITTING))
    viewer.until(lambda: not viewer.app.running)


def test_a_selected_link_that_the_next_world_lacks_gives_way_to_the_root(live, write):
    entity = "components: [{{name: thing, spawn_model: {{model: {}}}}}]"
    links = '<body name="a"><geom size=".1"/><body><joint/><geom size=".1"/></body></body>'
    write("two.xml", f"<mujoco><worldbody>{links}</worldbody></mujoco>")
    running, viewer = live(write("a.yaml", entity.format("two.xml")), paused=True)
    app = viewer.app
    (thing,) = (item for item in app.scene.objects.items if item.name == "thing")
    app.select(thing, thing.root + 1)
    running.ask(commands.LoadWorld(str(write("b.yaml", entity.format("ball.xml")))))
    viewer.until(lambda: app.scene.objects.world == "b")
    assert (app.selected.name, app.link) == ("thing", 0)


def test_the_colour_of_a_geom_wins_over_its_materials(live, write):
    """As in MuJoCo, unless the geom's is the default."""
    mjcf = """<mujoco><asset><material name="red" rgba="1 0 0 1"/></asset><worldbody>
        <geom name="own" size="1" material="red" rgba="0 0 1 1"/>
        <geom name="plain" size="1" material="red"/></worldbody></mujoco>"""
    write("scene.xml", mjcf)
    scene = live(write("w.yaml", "sim: {world: scene.xml}"), paused=True)[1].app.scene
    colors = {item.name: reports.shapes(scene, item)[0]["color"] for item in scene.objects.items}
    assert colors == {"own": [0, 0, 1, 1], "plain": [1, 0, 0, 1]}
