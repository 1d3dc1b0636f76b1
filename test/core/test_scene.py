"""Spawning, deleting, moving and resetting."""

import math
import subprocess
import sys

import pytest
from pytest import approx

import roqsim
from roqsim import Pose, Twist

from support.worlds import prop, robot, world

# An explicit integrator cannot follow so stiff a spring.
ROCKET = """
<mujoco><option integrator="Euler"/>
<worldbody><body name="rocket"><joint name="spring" type="slide" stiffness="1e9" springref="1"/>
  <geom size="0.1" mass="0.001"/></body></worldbody></mujoco>
"""


def test_a_spawned_prop_falls_as_gravity_says(load):
    sim = load("empty_room")
    name = sim.spawn("ball", pose=Pose.at(0, 0, 3))
    sim.run(0.5)
    state = sim.state(name)
    assert state.pose.position[2] == approx(3 - 9.81 * 0.5**2 / 2, abs=0.006)
    assert state.twist.linear == approx((0, 0, -9.81 * 0.5), abs=1e-6)
    assert state.acceleration.linear == approx((0, 0, -9.81), abs=1e-6)


def test_a_robot_spawned_at_z_zero_stands_on_its_wheels(load):
    sim = load("empty_room")
    sim.spawn("husky_a200", name="husky", pose=Pose.at(1, 2, yaw=1))
    assert sim.state("husky").pose.position == approx((1, 2, 0.17775 - 0.03282), abs=1e-6)


def test_names_are_unique_and_made_so_on_request(load):
    sim = load("empty_room")
    assert [sim.spawn("box", pose=Pose.at(x, 0)) for x in range(3)] == ["box", "box_1", "box_2"]
    with pytest.raises(roqsim.InputError, match="exists"):
        sim.spawn("ball", name="box")


@pytest.mark.parametrize(
    "manifest",
    ["components: [{lidar: {site: nowhere}}]", "components: [{lidar: {rays: 0}}]", "components: ["],
)
def test_a_failed_spawn_leaves_the_world_as_it_was(load, write, manifest):
    write("bad.manifest.yaml", manifest)
    model = write(
        "bad.xml", '<mujoco><worldbody><body><geom size="1"/></body></worldbody></mujoco>'
    )
    text = world(robot(diff_drive={"test_cmd": [0.2, 0.3]}, lidar={"range_stddev": 0.1}))
    sim, twin = load(text), load(text)
    sim.run(0.5)
    with pytest.raises(roqsim.WorldError):
        sim.spawn(model, name="a_bad_one")
    sim.run(0.5)
    twin.run(1)
    assert sim.entities == ["robot"]
    assert (sim.state("robot"), sim.read("odom")) == (twin.state("robot"), twin.read("odom"))


def test_deleting_an_entity_ends_its_endpoints(load):
    sim = load(world(robot(name="a"), robot(name="b", at=(1, 0))))
    stamps = []
    sim.subscribe("a/scan", stamps.append)
    sim.delete("a")
    sim.run(0.2)
    assert stamps == []
    assert sim.read("scan").time == 0.2, "the short name is unique again"


def test_a_link_is_found_by_its_bare_name_while_that_is_unique(load):
    sim = load(world(robot(name="a"), robot(name="b", at=(1, 0))))
    assert sim.state("b/rplidar_link").pose.position[0] == approx(0.96)
    with pytest.raises(roqsim.InputError, match="a/rplidar_link, b/rplidar_link"):
        sim.state("rplidar_link")
    with pytest.raises(roqsim.NotFoundError, match="did you mean 'b/left_wheel'"):
        sim.state("b/left_whel")


def test_a_twist_is_set_and_read_in_world_axes(load):
    sim = load(world(prop("ball", "ball"), gravity=[0, 0, 0]))
    pose, twist = Pose((1, 2, 3), (0.5, 0.5, 0.5, 0.5)), Twist((0.1, 0.2, 0.3), (1, 0, 2))
    sim.set_state("ball", pose, twist)
    state = sim.state("ball")
    assert (*state.pose.position, *state.pose.orientation) == approx(
        (*pose.position, *pose.orientation)
    )
    assert (*state.twist.linear, *state.twist.angular) == approx((*twist.linear, *twist.angular))


def test_a_static_prop_takes_a_pose_but_no_velocity(load):
    sim = load(world(robot(), prop("box", "box", (3, 3), motion="static")))
    sim.set_state("box", Pose.at(2, 0))
    assert sim.read("scan").ranges[270] == approx(1.84, abs=0.003)
    with pytest.raises(roqsim.InputError, match="static"):
        sim.set_state("box", Pose.at(0, 4), Twist((1, 0, 0)))
    assert sim.state("box").pose.position == (2, 0, 0)


def test_a_driven_prop_keeps_its_velocity(load):
    sim = load(world(prop("box", "box", motion="driven")))
    sim.set_state("box", twist=Twist((0.5, 0, 0), (0, 0, 1)))
    sim.run(2)
    state = sim.state("box")
    assert (*state.pose.position, state.pose.yaw) == approx((1, 0, 0, 2))
    assert state.twist == ((0.5, 0, 0), (0, 0, 1))


@pytest.mark.parametrize(
    "pose", [Pose((math.nan, 0, 0)), Pose((0, 0, 1e9)), Pose(orientation=(0, 0, 0, 0))]
)
def test_a_bad_pose_is_refused(load, pose):
    sim = load("turtlebot4")
    with pytest.raises(roqsim.InputError):
        sim.set_state("robot", pose)
    with pytest.raises(roqsim.InputError):
        sim.spawn("box", pose=pose)


def test_each_reset_scope_does_only_its_part(load):
    sim = load(world(robot(diff_drive={"cmd_vel_timeout": 0})))
    sim.spawn("box", pose=Pose.at(0, 3))
    sim.drive("robot", 0.2)
    sim.run(1)
    sim.reset(state=False, spawned=False)
    assert (sim.time, sim.entities) == (0, ["robot", "box"])
    sim.run(1)
    assert sim.read("odom").pose.position[0] == approx(0.378, abs=0.005)
    sim.reset(time=False, spawned=False)
    sim.run(1)
    assert (sim.time, sim.entities) == (2, ["robot", "box"])
    assert sim.read("odom").pose.position[0] == approx(0, abs=1e-4)
    assert sim.state("box").pose.position[1] == approx(3)
    sim.reset(time=False, state=False)
    assert (sim.time, sim.entities) == (2, ["robot"])


def test_an_absent_entity_enters_as_declared(load):
    sim = load(world(prop("box", "late", (2, 1), present=False, motion="static", scale=2)))
    assert sim.entities == []
    sim.spawn(name="late")
    assert sim.state("late").pose.position == (2, 1, 0)
    sim.reset()
    assert sim.entities == []


def test_scale_and_friction_apply_to_a_prop(load):
    sim = load(world(robot(), prop("box", "box", (2, 0), scale=2, friction=0.1)))
    assert sim.read("scan").ranges[270] == approx(2 - 0.4 + 0.04, abs=0.005)
    sim.run(0.2)
    sim.set_state("box", twist=Twist((0, 1, 0)))
    sim.run(2)
    assert sim.state("box").pose.position[1] == approx(1 / (2 * 0.1 * 9.81), rel=0.05)


def test_mass_decides_who_wins_a_collision(load):
    light, heavy = (
        prop("ball", "light", (1, 0, 1), mass=1),
        prop("ball", "heavy", (0, 0, 1), mass=4),
    )
    sim = load(world(light, heavy, gravity=[0, 0, 0]))
    sim.set_state("heavy", twist=Twist((1, 0, 0)))
    sim.run(1.5)
    speeds = [sim.state(name).twist.linear[0] for name in ("light", "heavy")]
    assert speeds[0] > 0.7
    assert speeds[0] + 4 * speeds[1] == approx(4, rel=1e-3)


def test_divergence_is_an_error_until_the_state_is_reset(load, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sim = load(write("rocket.xml", ROCKET))
    with pytest.raises(roqsim.DivergenceError, match="diverged at 'spring'"):
        sim.run(1)
    stuck_at = sim.time
    assert stuck_at > 0, "MuJoCo would have reset the time"
    with pytest.raises(roqsim.DivergenceError):
        sim.step()
    assert sim.time == stuck_at
    sim.reset()
    sim.step(0)
    assert not (tmp_path / "MUJOCO_LOG.TXT").exists()


def test_a_snapshot_stays_as_it_was_taken(load):
    fault = {"overrides": [{"field": "geom_friction", "select": ["floor"], "to": 0.1}]}
    sim = load(world(robot(diff_drive={"test_cmd": [0.2, 0]}), {"model_override": fault}))
    sim.run(1)
    simulation = sim._simulation
    snapshot, position = simulation.snapshot(), sim.state("robot").pose.position
    sim.run(1)
    assert simulation.snapshot().model is snapshot.model, "the model is shared until it changes"
    sim.write("override", True)
    sim.edit_geom("hull", size=[0.5, 0.01], color=(1, 0, 0))
    sim.delete("robot")
    model = snapshot.model
    assert (model.geom("robot/hull").size[0], model.geom("floor").friction[0]) == (0.164, 1)
    assert snapshot.restore().body_pose(model.body("robot/base_link").id).position == position
    assert not snapshot.vector.flags.writeable


@pytest.mark.parametrize(
    "edit",
    [
        {"size": [1]},
        {"size": [-1, 1]},
        {"color": "red"},
        {"heights": [[0, 1], [1, 0]]},
        {"mesh": ([[0, 0, 0]], [[0, 0, 0]])},
    ],
)
def test_a_bad_edit_changes_nothing(load, edit):
    sim = load("turtlebot4")
    with pytest.raises(roqsim.InputError):
        sim.edit_geom("hull", **edit)
    sim.spawn("box", pose=Pose.at(2, 0))
    assert sim._simulation.snapshot().model.geom("robot/hull").size[0] == 0.164


def test_a_closed_simulator_says_so(load):
    sim = load("empty_room")
    sim.close()
    with pytest.raises(roqsim.StateError, match="closed"):
        sim.step()


COUPLED = """<mujoco><worldbody>
  <body pos="0 0 3"><joint name="a" type="slide" axis="0 0 1"/><geom size="0.1"/></body>
  <body pos="1 0 3"><joint name="b" type="slide" axis="0 0 1"/><geom size="0.1"/></body>
</worldbody>
<tendon><fixed name="sum"><joint joint="a" coef="1"/><joint joint="b" coef="1"/></fixed></tendon>
<equality><tendon tendon1="sum"/></equality></mujoco>"""


def large_scene(write, extra=""):
    """A scene of so many geoms that MuJoCo is told to place them only once."""
    pebbles = '<replicate count="1000" offset="0.1 0 0"><geom size="0.01" pos="9 9 0"/></replicate>'
    wall = '<geom name="wall" type="box" size="0.1 5 5" pos="3.1 0 0"/>'
    return str(
        write("large.xml", f"<mujoco>{extra}<worldbody>{pebbles}{wall}</worldbody></mujoco>")
    )


def test_a_tendon_equality_holds_in_a_large_scene(load, write):
    coupled = prop(write("coupled.xml", COUPLED), "pair", motion="static")
    sim = load(world(coupled, world=large_scene(write)))
    sim.run(1)
    assert sim._simulation.state.qpos.tolist() == approx([0, 0], abs=0.01)


def test_rk4_falls_exactly_in_a_large_scene(load, write):
    sim = load(world(prop("box", "box", (0, 0, 10)), world=large_scene(write), integrator="rk4"))
    sim.run(1)
    assert sim.state("box").pose.position[2] == approx(10 - 9.81 / 2, abs=1e-6)


def test_an_adjustment_can_move_a_geom_of_a_large_scene(load, write):
    sim = load(world({"lidar": {"site": None, "rays": 4}}, world=large_scene(write)))

    def push_back(model):
        model.geom("wall").pos[0] += 1

    for adjustment, distance in ((push_back, 4), (None, 3)):
        sim._simulation.state.adjust(push_back.__name__, adjustment)
        assert sim.read("scan").ranges[0] == approx(distance)


def test_mujocos_timers_run_again_once_the_last_simulator_has_closed():
    script = """
import mujoco, roqsim
def timed():
    model = mujoco.MjModel.from_xml_string("<mujoco/>")
    mujoco.mj_step(model, data := mujoco.MjData(model), 100)
    return data.timer[0].duration > 0
first, second = roqsim.load("box"), roqsim.load("box")
first.close()
first.close()
meanwhile = timed()
second.close()
print(meanwhile, timed())
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False True\n"
