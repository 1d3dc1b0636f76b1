"""MJCF as its users have it: scenes and models that were written for MuJoCo alone."""

import math

import pytest
from pytest import approx

import roqsim
from roqsim.core import commands
from roqsim.geometry import Pose
from roqsim.inputs import xmltext
from roqsim.inputs.resources import Resolver
from roqsim.world.loader import load_world

from support.worlds import placed, prop, robot, world

TETRAHEDRON = "v 0 0 0\nv {0} 0 0\nv 0 {0} 0\nv 0 0 {0}\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
ARM = """
<mujoco>{}<worldbody><body name="base"><geom size=".05"/>
  <body name="link" pos="0 0 .5"><joint name="elbow" axis="0 1 0" damping="5"/>
    <geom type="capsule" size=".02" fromto="0 0 0 .3 0 0" mass=".01"/></body></body>{}
</worldbody><actuator><position name="elbow" joint="elbow" kp="200"/></actuator></mujoco>
"""


def body(inside="", attributes=""):
    return f'<body name="it" {attributes}><freejoint/><geom type="box" size=".1 .2 .3"/>{inside}</body>'


def model(bodies, head=""):
    return f"<mujoco>{head}<worldbody>{bodies}</worldbody></mujoco>"


def marker(name):
    return model(f'<body name="{name}"><geom size=".1"/></body>')


def test_a_nested_include_is_looked_for_beside_the_main_file_first(write, load):
    write("parts/outer.xml", '<mujoco><include file="a.xml"/><include file="b.xml"/></mujoco>')
    write("a.xml", marker("beside_main"))
    write("parts/a.xml", marker("shadowed"))
    write("parts/b.xml", marker("beside_outer"))
    sim = load(write("scene.xml", '<mujoco><include file="parts/outer.xml"/></mujoco>'))
    assert sim.state("beside_main").pose == sim.state("beside_outer").pose == Pose()
    with pytest.raises(roqsim.NotFoundError):
        sim.state("shadowed")


@pytest.mark.parametrize("folder", ["", "meshes"])
def test_a_sub_model_finds_its_own_meshes(write, load, folder):
    write(f"sub/{folder}/shape.obj", TETRAHEDRON.format(0.4))
    write("shape.obj", TETRAHEDRON.format(3))
    compiler = f'<compiler meshdir="{folder}"/>' if folder else ""
    head = f'{compiler}<asset><mesh file="shape.obj"/></asset>'
    write("sub/part.xml", model('<body name="b"><geom type="mesh" mesh="shape"/></body>', head))
    attach = '<body name="top"><attach model="part" body="b" prefix="p_"/></body>'
    path = write("m.xml", model(attach, '<asset><model name="part" file="sub/part.xml"/></asset>'))
    sim = load(world(prop(path, "thing", motion="static")))
    bounds = sim._session.execute(commands.GetEntityBounds("thing"))
    assert bounds.high == approx((0.4, 0.4, 0.4), abs=1e-6)


def test_an_error_names_its_line(write, problems):
    scene = write(
        "s.xml", '<mujoco\n model="x">\n<!-- a\n-- b -->\n<worldbody>\n<gem/></worldbody></mujoco>'
    )
    assert "line 6" in problems(scene)[0]


def test_a_scenes_compiler_options_leave_the_robot_alone(write, load):
    options = '<compiler discardvisual="true" fusestatic="true" settotalmass="2"/>'
    scene = write(
        "s.xml",
        model('<geom type="plane" size="5 5 1"/>' + body(attributes='pos="3 3 .3"'), options),
    )
    plain, odd = (
        load(text)._simulation.state.model
        for text in (world(robot()), world(robot(), world=str(scene)))
    )
    assert odd.body("it").mass == approx(2)
    for size in ("subtreemass", "geomnum"):
        assert getattr(odd.body("robot/base_link"), size) == approx(
            getattr(plain.body("robot/base_link"), size)
        )


@pytest.mark.parametrize(
    ("bodies", "height"),
    [
        (body(attributes='pos="4 4 4" euler="0 0 70"'), 0.3),
        (f'<frame pos="1 1 1" euler="0 0 30">{body()}</frame>', 0.3),
        (body(attributes='pos="1 2 3" euler="90 0 0"'), 0.2),
    ],
)
def test_a_model_takes_the_pose_asked_for_and_keeps_its_tilt(write, load, bodies, height):
    sim = load(world(prop(write("m.xml", model(bodies)), "thing", (1, -2, None, 0.5))))
    sim.run(0.5)
    pose = sim.state("thing").pose
    assert pose.position == approx((1, -2, height), abs=2e-3)
    assert pose.orientation == approx((math.cos(0.25), 0, 0, math.sin(0.25)), abs=1e-3)


@pytest.mark.parametrize(
    ("head", "beside"),
    [
        ('<keyframe><key name="home" qpos="0.7"/></keyframe>', ""),
        ('<size nkey="3"/><compiler fusestatic="true"/>', ""),
        ("", '<body name="target" mocap="true" pos="1 0 1"><geom size=".01"/></body>'),
    ],
)
def test_an_arm_holds_its_home_and_tells_its_joints(write, load, head, beside):
    keys = {"model": str(write("arm.xml", ARM.format(head, beside)))}
    sim = load(world({"spawn_arm": keys | ({} if "home" in head else {"home": [0.7]})}))
    sim.run(1)
    assert sim.read("joint_states").positions == approx([0.7], abs=1e-3)


def test_an_arm_beside_a_mobile_robot_has_topics_of_its_own(load):
    sim = load(world(robot(), {"spawn_arm": {"model": "arm6", "pose": placed(2)}, "name": "arm"}))
    assert {port.entity: port.namespace for port in sim._simulation.scene.ports.values()} == {
        "robot": "",
        "arm": "arm",
    }


@pytest.mark.parametrize(
    "text",
    [
        '<mujoco model="<!--"><include file="{}"/><size nconmax="-->"/></mujoco>',
        '<!DOCTYPE m SYSTEM \'><mujoco><include file="{}"/></mujoco><a b="\'><mujoco/>',
    ],
)
def test_odd_xml_cannot_hide_an_include(write, text):
    from roqsim.inputs.resources import Resolver
    from roqsim.world.models.mjcf import read_mjcf

    outside = write("outside/secret.xml", marker("secret"))
    inside = write("inside/empty", "").parent
    try:
        spec = read_mjcf(
            text.format(outside), "request", Resolver(inside, (inside,), confined=True)
        )
    except roqsim.InputError:
        spec = None
    assert spec is None or spec.body("secret") is None


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        (model('<replicate count="20001"><site/></replicate>'), "20000 bodies"),
        (model(f'<replicate count="10000">{"<site/>" * 4}</replicate>'), "50000 elements"),
        (
            model(
                '<body><attach model="part" body="it" prefix="p"/></body>' * 60,
                '<asset><model name="part" file="part.xml"/></asset>',
            ),
            "50000 elements",
        ),
    ],
    ids=["copies", "elements", "sub-models"],
)
def test_what_expands_past_a_limit_is_refused(write, problems, text, limit):
    write("part.xml", model(body("<site/>" * 1000)))
    [problem] = problems(write("scene.xml", text))
    assert f"more than the limit of {limit}" in problem


def test_a_model_with_nothing_solid_stands_alike_when_spawned_and_when_moved(write, load):
    ghost = body().replace("<geom", '<geom contype="0" conaffinity="0"')
    sim = load(world(prop(write("ghost.xml", model(ghost)), "ghost")))
    assert sim.state("ghost").pose.position[2] == approx(0.3)
    sim.set_state("ghost", pose=Pose.at(1, 0))
    assert sim.state("ghost").pose.position == approx((1, 0, 0.3))


def test_many_free_bodies_take_bounded_memory(write):
    balls = '<body><freejoint/><geom size=".1"/></body>' * 1000
    plan = load_world(str(write("scene.xml", model(balls))), [], Resolver()).plan
    assert plan.scene.compile().narena <= 2**29, "MuJoCo would take 1.7 GiB"


def test_running_out_of_memory_is_a_refusal(load, problems, monkeypatch):
    sim = load("turtlebot4")
    monkeypatch.setattr(xmltext, "parse", lambda *_: bytearray(2**60))
    assert "not enough memory" in problems("empty_room")[0]
    with pytest.raises(roqsim.WorldError, match="not enough memory"):
        sim.spawn("box")
    sim.step(1)


OPTIONS = """
<option timestep="0.001" gravity="0 0 -3"><flag contact="disable"/></option>
<size njmax="500" nconmax="50" nuser_geom="2"/><visual><map znear="0.5"/></visual>
"""


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("bodies", [body(), '<geom size=".1"/>'], ids=["free", "rootless"])
def test_a_models_own_options_are_left_out_with_one_warning(write, load, caplog, bodies):
    sim = load(world(prop(write("moon.xml", model(bodies, OPTIONS)), "it", (0, 0, 2))))
    sim.spawn("box", pose=Pose.at(2, 2))
    sim.run(0.2)
    assert caplog.messages == [
        "moon: the world's physics options apply, and not the model's own: contact, gravity, timestep"
    ]
    assert sim.state("it").twist.linear[2] == approx(-9.81 * 0.2)


@pytest.mark.filterwarnings("error")
def test_options_that_the_world_has_too_are_no_cause_for_a_warning(write, load, caplog):
    rock = write("rock.xml", model(body(), '<option timestep="0.001" cone="elliptic"/>'))
    load(world(prop(rock, "it"), timestep=0.001))
    assert not caplog.messages


@pytest.mark.filterwarnings("error")
def test_a_tools_options_are_left_out_as_well(write, load, caplog):
    tool = write("tool.xml", model('<body name="tip"><geom size=".01"/></body>', OPTIONS))
    load(world({"spawn_arm": {"model": "arm6", "end_effector": {"model": str(tool)}}}))
    assert ["gravity, timestep" in message for message in caplog.messages] == [True]


DELAYED = """
<mujoco><worldbody><body name="rail"><geom size=".01"/>
  <body name="slider" pos="0 0 1"><joint name="slide" type="slide" axis="1 0 0"/>
    <geom size=".1" mass="1"/></body>
</body></worldbody><actuator><motor name="push" joint="slide" delay="0.1" nsample="60"/></actuator></mujoco>
"""


def test_a_delayed_command_arrives_though_others_come_and_go(write, load):
    path = write("delayed.xml", DELAYED)
    rails = (prop(path, name, (0, y, 0), motion="static") for y, name in enumerate("ab"))
    sim = load(world(*rails))
    sim._simulation.state.data.actuator("b/push").ctrl = 2.0
    sim.run(0.04)
    sim.spawn(str(path), name="c", pose=Pose.at(0, 2))
    sim.run(0.02)
    sim.delete("a")
    sim.run(0.14)
    # 2 N have pushed 1 kg for the 0.1 s since the delay ended.
    assert sim.state("b/slider").twist.linear[0] == approx(0.2, abs=0.005)
    assert sim.state("c/slider").twist.linear[0] == 0
