"""The panels on a running session, with no display."""

import numpy as np
import pytest
from pytest import approx

from roqsim.core import commands
from roqsim.core.commands import RunState
from roqsim.render import framing
from roqsim.viewer.output import reports

from support.viewer import CRATE_FRONT, names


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


def test_collision_shapes_replace_the_visual_ones(live):
    _, viewer = live(paused=True)
    draw_model = viewer.app.draw_model
    model = draw_model.model

    def drawn():
        return draw_model.options.geomgroup[model.geom_group].astype(bool)

    assert (drawn() == (viewer.app.scene.state.model.geom_group < 3)).all()
    viewer.press("tab View", "Collision shapes")
    assert (drawn() == (model.geom_contype | model.geom_conaffinity).astype(bool)).all()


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
