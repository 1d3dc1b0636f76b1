"""The load on a joint, against statics."""

import math

import pytest
from pytest import approx

from roqsim import Pose, Twist

from support import sdf
from support.urdf import box, gazebo, inertial, joint, link, plugin, robot, tags
from support.worlds import prop, world
from support.worlds import robot as spawned

G = 9.81
LIMIT = '<limit lower="-3" upper="3" effort="200" velocity="2"/>'
# A level arm of 3 kg with its centre 0.25 m out. At 0.5 m is a tool of 2 kg, rolled a quarter turn,
# whose centre is 0.1 m further out. A tip of 1 kg is fixed 0.2 m along the tool.
ARM = (
    link("world") + link("base", box(), inertial(5, 0.1)) + joint("world", "base", at="0 0 1")
    + link("arm", "", inertial(3, 0.05, at="0.25 0 0")) + joint("base", "arm", "revolute", more=LIMIT)
    + link("tool", "", inertial(2, 0.01, at="0.1 0 0"))
    + joint("arm", "tool", at="0.5 0 0", rpy=f"{math.pi / 2} 0 0")
    + link("tip", "", inertial(1, 0.01)) + joint("tool", "tip", at="0.2 0 0")
)  # fmt: skip
WEIGHT, MOMENT = 3 * G, (2 * 0.1 + 1 * 0.2) * G


def sensor(pose="0 0 0 0 0 0", **keys):
    inner = tags(pose=pose, force_torque=tags(**keys))
    return f'<sensor name="load" type="force_torque">{inner}</sensor>'


def settled(sim):
    """The same at a tick, where the step's own forces are used, and between two."""
    sim.run(1)
    wrench = sim.read("wrench")
    sim.step()
    later = sim.read("wrench")
    assert (*later.force, *later.torque) == approx((*wrench.force, *wrench.torque), abs=0.02)
    return wrench.frame, approx((*wrench.force, *wrench.torque), abs=0.03)


@pytest.mark.parametrize(
    ("tag", "frame", "load_"),
    [
        (gazebo(sensor(), "tool_joint"), "tool", (0, -WEIGHT, 0, 0, 0, -MOMENT)),
        (
            gazebo(sensor(measure_direction="parent_to_child"), "tool_joint"),
            "tool",
            (0, WEIGHT, 0, 0, 0, MOMENT),
        ),
        (
            gazebo(sensor(frame="parent"), "tool_joint"),
            "force_torque_frame",
            (0, 0, -WEIGHT, 0, MOMENT, 0),
        ),
        (
            gazebo(sensor(f"0.01 0 0 0 0 {math.pi / 2}", frame="sensor"), "tool_joint"),
            "force_torque_frame",
            (-WEIGHT, 0, 0, 0, 0, 0.01 * WEIGHT - MOMENT),
        ),
        (gazebo(sensor(), "arm_joint"), "arm", (0, 0, -6 * G, 0, (0.75 + 1.2 + 0.7) * G, 0)),
        (gazebo(sensor(), "base_joint"), "base", (0, 0, -11 * G, 0, (0.75 + 1.2 + 0.7) * G, 0)),
        (
            gazebo(plugin("libgazebo_ros_ft_sensor.so", tags(joint_name="tool_joint"))),
            "tool",
            (0, -WEIGHT, 0, 0, 0, -MOMENT),
        ),
        (
            gazebo(sensor(), "tool_joint")
            + "".join(gazebo(tags(gravity=0), k) for k in ("tool", "tip")),
            "tool",
            (0, 0, 0, 0, 0, 0),
        ),
    ],
    ids=["child", "direction", "parent", "sensor", "hinge", "mount", "classic", "weightless"],
)
def test_a_joint_bears_what_hangs_on_it(load, write, tag, frame, load_):
    sim = load(write("arm.urdf", robot(ARM, tag)))
    assert settled(sim) == (frame, load_)


def test_a_world_can_measure_at_a_fixed_link_but_not_at_a_free_root(load, problems, write):
    arm = str(write("arm.urdf", robot(ARM)))
    sim = load(world(spawned(arm, force_torque={"body": "tip"})))
    assert settled(sim) == ("tip", (0, -G, 0, 0, 0, 0))
    (problem,) = problems(world(spawned(force_torque={"body": "base_link"})))
    assert "'base_link' is free" in problem


def test_a_scale_weighs_what_is_put_on_it(load, write):
    plate = link("plate", box("0.5 0.5 0.02"), inertial(1, 0.02)) + joint(
        "base", "plate", at="0 0 .2"
    )
    base = link("base", box("0.5 0.5 0.1"), inertial(20, 0.5))
    scale = write("scale.urdf", robot(base, plate, gazebo(sensor(), "plate_joint")))
    cube = prop(write("cube.urdf", robot(link("cube", box(), inertial(4, 0.007)))), "cube", (2, 0))
    sim = load(world(spawned(str(scale)), cube))
    sim.set_state("cube", Pose.at(0.15, 0, 0.31))
    assert settled(sim) == ("plate", (0, 0, -5 * G, 0, 0.15 * 4 * G, 0))
    sim.set_state("robot", Pose.at(0, 3, 5), Twist((0, 0, 0), (0, 0, 0)))
    assert sim.read("wrench").force == approx((0, 0, 0), abs=1e-9)  # In free fall.


def test_a_swinging_pendulum_pulls_with_three_times_its_weight(load, write):
    """A point mass that is let go from the horizontal."""
    bob = link("pendulum", "", inertial(2, 1e-5, at="1 0 0"))
    hinge = joint("world", "pendulum", "continuous", at="0 0 2")
    sim = load(
        write("p.urdf", robot(link("world"), bob, hinge, gazebo(sensor(), "pendulum_joint")))
    )
    wrenches = []
    sim.subscribe("wrench", wrenches.append)
    sim.run(0.8)
    assert max(wrench.force[0] for wrench in wrenches) == approx(3 * 2 * G, rel=0.01)


@pytest.mark.parametrize(("ends", "sign"), [(("post", "sign"), 1), (("sign", "post"), -1)])
def test_an_sdf_joint_has_its_own_place_and_direction(load, write, ends, sign):
    """The joint is 0.4 m from a sign of 2 kg, and 0.1 m from the post."""
    links = sdf.link("post", sdf.pose(0, 0, 1)) + sdf.link(
        "sign", sdf.pose(0.5, 0, 1), sdf.inertial(2, 1)
    )
    crates = [sdf.static(f"c{n}", (2 * n, 5, 0)) for n in range(25)]  # So many are merged.
    at = sdf.pose(0.1, 0, 0, relative_to="post")
    joints = sdf.joint("foot", "fixed", "world", "post") + sdf.joint(
        "j", "fixed", *ends, at, sensor()
    )
    sim = load(write("w.sdf", sdf.world(sdf.model("m", links, joints), *crates)))
    assert settled(sim)[1] == (0, 0, -sign * 2 * 9.8, 0, sign * 0.8 * 9.8, 0)


def test_mistakes_are_named(load, problems, write, caplog):
    (problem,) = problems(write("a.urdf", robot(ARM, gazebo(sensor(frame="chlid"), "tool_joint"))))
    assert "sensor 'load': <frame> cannot be 'chlid'" in problem
    typo = plugin("libgazebo_ros_ft_sensor.so", tags(jointName="tol_joint"))
    load(write("b.urdf", robot(ARM, gazebo(typo))))
    assert "'tol_joint' is not a joint" in caplog.text
