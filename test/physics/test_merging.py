"""Many static entities behave as a few do. Plain MuJoCo on the compiled model is the reference."""

import math

import mujoco
import numpy as np
import pytest

import roqsim
from roqsim import Pose
from roqsim.geometry import from_rpy
from roqsim.physics.snapshot import INTEGRATION

FLOOR = '<geom name="floor" type="plane" size="0 0 1"/>'
POST = """
    <mujoco><worldbody><body name="post">
      <geom name="solid" type="cylinder" size="0.1 0.5" group="3"/>
      <geom name="drawn" type="cylinder" size="0.1 0.5" contype="0" conaffinity="0"/>
    </body></worldbody></mujoco>
"""
BALL = (
    '<mujoco><worldbody><body><freejoint/><geom name="ball" size="{}"/></body></worldbody></mujoco>'
)


def entry(name, model, x, y, z, motion="static"):
    pose = f"{{position: {{x: {x}, y: {y}, z: {z}}}}}"
    return (
        f"- {{spawn_model: {{model: ./{model}, motion: {motion}, pose: {pose}}}, name: {name}}}\n"
    )


@pytest.fixture
def forest(write, load):
    """Posts 1 m apart along x = 3, from y = 0 on, with any further entries."""

    def forest(more="", *, count=20, scene=FLOOR, sections="", **options):
        write("post.xml", POST)
        write("ball.xml", BALL.format(0.2))
        write("scene.xml", f"<mujoco><worldbody>{scene}</worldbody>{sections}</mujoco>")
        posts = "".join(entry(f"post{i}", "post.xml", 3, i, 0.5) for i in range(count))
        return load(f"sim: {{world: ./scene.xml}}\ncomponents:\n{posts}{more}", **options)

    return forest


def robot(components=""):
    return f"- {{spawn_robot: {{model: turtlebot4}}, name: robot, components: [{components}]}}\n"


def touching(data):
    pairs = zip(data.contact.geom.tolist(), data.contact.dist.tolist(), strict=True)
    return sorted((*sorted(geoms), round(distance, 7)) for geoms, distance in pairs)


def check_against_mujoco(sim):
    """Returns the number of contacts."""
    state = sim._simulation.state
    state.update_contacts()
    plain = mujoco.MjData(state.model)
    mujoco.mj_copyState(state.model, state.data, plain, INTEGRATION)
    mujoco.mj_fwdPosition(state.model, plain)
    assert touching(state.data) == touching(plain)
    for name in ("xpos", "xquat", "xipos", "geom_xpos", "geom_xmat", "site_xpos"):
        assert np.array_equal(getattr(state.data, name), getattr(plain, name)), name
    return plain.ncon


@pytest.mark.parametrize(
    ("count", "scene"),
    [(17, ""), (32, FLOOR), (33, FLOOR + '<geom size="1" pos="1 1 1"/>'), (70, '<geom size="1"/>')],
)
def test_contacts_are_mujocos_wherever_things_are_put(forest, write, count, scene):
    write("large.xml", BALL.format(0.8))
    shapes = (
        f'<body pos="0 0 {index % 2}"><geom type="{kind}" size=".1 .2 .4" {place}/></body>'
        for index, kind in enumerate(("box", "capsule", "ellipsoid", "sphere"))
        for place in ("", 'pos=".5 0 0" euler="10 20 30" margin=".1"')
    )
    assets = (
        '<asset><mesh name="m" vertex="0 0 0 1 0 0 0 .5 0 0 0 .3"/>'
        '<hfield name="h" nrow="2" ncol="2" size=".5 .3 .2 .1" elevation="0 1 1 0"/></asset>'
    )
    others = '<geom type="mesh" mesh="m"/><geom type="hfield" hfield="h" pos="-1 0 0"/>'
    body = f"<body>{others}{''.join(shapes)}</body>"
    write("mixed.xml", f"<mujoco>{assets}<worldbody>{body}</worldbody></mujoco>")
    more = "".join(entry(f"{name}ball", "large.xml", 0, 0, 2, "physics") for name in "az")
    more += entry("mixed", "mixed.xml", 1, 1, 1) + entry("post5b", "post.xml", 2, 2, 1, "driven")
    sim, random, contacts = forest(more, count=count, scene=scene), np.random.default_rng(count), 0
    for turn in range(60):
        names = (
            sim.entities if turn % 20 == 5 else ["aball", "mixed", *random.choice(sim.entities, 2)]
        )
        for name in names:
            position = tuple(random.uniform(0.1, 4, 3).tolist())
            sim.set_state(str(name), Pose(position, from_rpy(*random.uniform(-3, 3, 3))))
        contacts += check_against_mujoco(sim)
        sim.step()
    assert sim._simulation.state.merged
    assert contacts > 100


@pytest.mark.parametrize("posts", [0, 20])
@pytest.mark.parametrize(
    "ground", ['type="plane" size="0 0 1"', 'type="box" size="9 9 1" pos="0 0 -1"']
)
def test_a_static_entity_can_be_the_only_ground(forest, write, ground, posts):
    marks = '<geom size="0.01" contype="0" conaffinity="0"/>' * 200
    write(
        "ground.xml",
        f"<mujoco><worldbody><body><geom {ground}/>{marks}</body></worldbody></mujoco>",
    )
    more = entry("ground", "ground.xml", 0, 0, -1) + entry("ball", "ball.xml", 0, 0, 0, "physics")
    sim = forest(more, count=posts, scene="")
    sim.run(2)
    assert sim._simulation.state.merged
    assert sim.state("ball").pose.position[2] == pytest.approx(-0.8, abs=2e-3)


def test_a_robot_stops_at_a_post_and_its_sensors_name_it(forest):
    sim = forest(robot("{contact_monitor: {}}"))
    ahead = lambda: sim.read("scan").ranges.min()  # noqa: E731
    distance = ahead()
    sim.set_state("post7", Pose.at(1, 0, 0.5))
    assert ahead() == pytest.approx(distance - 2, abs=0.01)
    for _ in range(40):
        sim.drive("robot", 0.3)
        sim.run(0.1)
    assert sim.state("robot").pose.position[0] == pytest.approx(1 - 0.1 - 0.17, abs=0.02)
    assert "post7" in repr(sim.read("collision_with"))
    sim.delete("post7")
    for _ in range(20):
        sim.drive("robot", 0.3)
        sim.run(0.1)
    assert sim.state("robot").pose.position[0] > 1.2


def test_a_run_repeats_after_a_reset_whatever_was_moved_before(forest):
    sim = forest(entry("ball", "ball.xml", 2.5, 0.05, 0.2, "physics"))

    def run():
        sim.set_state("ball", twist=roqsim.Twist((2.0, 0.0, 0.0)))
        sim.run(1)
        return sim.state("ball")

    first = run()
    assert first.pose.position[0] < 3
    for index in range(20):
        sim.set_state(f"post{index}", Pose.at(10 * math.sin(index), index % 3, 0.5))
        sim.step()
    sim.reset()
    check_against_mujoco(sim)
    assert run() == first


def test_a_component_may_move_a_static_entity_through_the_data(forest):
    sim = forest(entry("ball", "ball.xml", 0, 0, 0.2, "physics"))
    sim.step(3)
    sim._simulation.state.data.mocap_pos[4] = 0.25, 0, 0.5
    sim.step(50)
    assert sim.state("ball").pose.position[0] < -0.03


def test_a_fault_changes_the_post_that_it_selects(forest):
    masks = "geom_contype", "geom_conaffinity"
    changes = [f"{{field: {mask}, select: [post0/solid], to: 0}}" for mask in masks]
    fault = f"- {{model_override: {{overrides: [{', '.join(changes)}]}}, name: ghost}}\n"
    sim = forest(entry("ball", "ball.xml", 2.75, 0, 0.3, "physics") + fault)
    for active, contacts in ((False, 1), (True, 0), (False, 1)):
        sim.write("ghost/override", active)
        assert check_against_mujoco(sim) == contacts


@pytest.mark.parametrize(
    "sections",
    [
        '<option integrator="RK4"/>',
        '<option><flag sleep="enable"/></option>',
        '<option><flag midphase="disable"/></option>',
        '<option><flag speculative="enable"/></option>',
        '<contact><exclude body1="world" body2="loose"/></contact>',
    ],
)
def test_a_scenes_options_do_not_let_a_body_through_a_post(forest, sections):
    loose = '<body name="loose" pos="3 0 1.3"><joint type="slide"/><geom size="0.2"/></body>'
    sim = forest(scene=FLOOR + loose, sections=sections)
    sim.run(1)
    assert sim.state("loose").pose.position[2] == pytest.approx(1.2, abs=2e-3)


def test_a_body_that_a_fault_makes_solid_lands_on_a_post(forest):
    ghost = '<geom name="ghost" size="0.2" contype="0" conaffinity="0"/>'
    loose = f'<body name="loose" pos="3 0 1.3"><joint type="slide"/>{ghost}</body>'
    fault = "- model_override: {overrides: [{field: geom_contype, select: [ghost], to: 1}]}\n"
    sim = forest(fault, scene=FLOOR + loose)
    sim.step()
    sim.write("override", True)
    sim.run(1)
    assert sim.state("loose").pose.position[2] == pytest.approx(1.2, abs=2e-3)


def test_mujocos_own_sensors_see_static_entities(forest, write):
    pad = '<body><geom type="box" size="1 1 0.1"/><site name="s" size="2"/></body>'
    write(
        "pad.xml",
        f'<mujoco><worldbody>{pad}</worldbody><sensor><touch site="s"/></sensor></mujoco>',
    )
    sim = forest(
        entry("pad", "pad.xml", 0, 0, 0.1) + entry("ball", "ball.xml", 0, 0, 0.4, "physics")
    )
    sim.run(1)
    weight = 1000 * 4 / 3 * math.pi * 0.2**3 * 9.81
    assert sim._simulation.state.data.sensordata[0] == pytest.approx(weight, rel=0.01)

    site, sensor = '<site name="s" pos="0 2 0.5" zaxis="1 0 0"/>', '<rangefinder site="s"/>'
    sim = forest(scene=FLOOR + site, sections=f"<sensor>{sensor}</sensor>")
    sim.step()
    assert sim._simulation.state.data.sensordata[0] == pytest.approx(2.9)
