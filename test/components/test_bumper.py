"""Contact sensors."""

import pytest
from pytest import approx

from roqsim import Pose, Twist

from support import sdf
from support.urdf import WALL, box, gazebo, inertial, joint, link, plugin, robot, tags
from support.worlds import robot as spawned
from support.worlds import world

# A table of 4 kg. Its top has a second shape as a foot at x = 0.3, and a leg is fixed at x = -0.1.
FOOT = (
    '<collision{}><origin xyz="{} 0 -0.2"/><geometry><sphere radius="0.05"/></geometry></collision>'
)
TABLE = (
    link("top", box("0.8 0.4 0.1"), inertial(4, 0.1) + FOOT.format("", 0.3))
    + link("leg", box("0.002 0.4 0.1")) + joint("top", "leg", at="-0.1 0 -0.2")
)  # fmt: skip


def contact(collision, on="top", more=""):
    inner = tags(contact=tags(collision=collision)) + more
    return gazebo(f'<sensor name="touch" type="contact">{inner}</sensor>', on)


@pytest.mark.parametrize(
    ("tag", "share"),
    [
        (contact("top_collision"), 0),
        (contact("top_collision_1"), 1 / 4),
        (contact("top_fixed_joint_lump__leg_collision_2"), 3 / 4),
        (contact("leg_collision", "leg", plugin("libgazebo_ros_bumper.so")), 3 / 4),
        (contact("mistaken"), 1 / 4),
    ],
    ids=["first", "second", "fused", "classic", "whole link"],
)
def test_each_collision_feels_its_share_of_the_weight(load, write, tag, share):
    sim = load(write("table.urdf", robot(TABLE, tag)))
    sim.run(0.5)
    assert sim.read("pressed") is (share > 0)
    assert sim.read("contact_wrench").force[2] == approx(share * 4 * 9.81, abs=0.15)


@pytest.mark.parametrize(("body", "force", "torque"), [("top", 1, -0.3), ("leg", 3, 0)])
def test_a_world_names_a_link_without_those_that_are_fixed_to_it(load, write, body, force, torque):
    sim = load(world(spawned(str(write("table.urdf", robot(TABLE))), bumper={"body": body})))
    sim.run(0.5)
    wrench = sim.read("contact_wrench")
    assert (wrench.force[2], wrench.torque[1]) == approx((force * 9.81, torque * 9.81), abs=0.15)
    assert wrench.frame == body


def test_a_tap_between_two_messages_is_reported_once(load, write):
    ball = str(write("b.urdf", robot(link("b", '<sphere radius="0.1"/>', inertial(1, 0.004)))))
    sim, pressed = (
        load(world(spawned(ball, at=(0, 0, 1), bumper={"rate_hz": 2}), gravity=[0, 0, 0])),
        [],
    )
    sim.subscribe("pressed", pressed.append)
    sim.set_state("robot", Pose.at(WALL - 0.2, 0, 1), Twist((1, 0, 0)))
    sim.run(0.2)
    sim.set_state("robot", Pose.at(0, 0, 1))
    sim.run(0.8)
    assert pressed == [False, True, False]
    sim.reset(state=False)
    sim.run(0.5)
    assert not any(pressed[3:])


def test_a_static_pad_in_an_sdf_world_feels_a_crate(load, write):
    sensor = sdf.named("sensor", "s", tags(contact=tags(collision="it")), type="contact")
    pad = sdf.model(
        "pad", tags(static=1), sdf.pose(0, 3, 0.5), sdf.link("pad", sdf.solid(), sensor)
    )
    crate = sdf.model("crate", sdf.pose(0, 3.2, 1.7), sdf.link("link", sdf.solid()))
    others = [sdf.static(f"c{n}", (2 * n, 5, 0)) for n in range(25)]  # So many are merged.
    sim = load(write("w.sdf", sdf.world(pad, crate, *others)))
    assert sim.read("pressed") is False
    sim.run(1)
    assert sim.read("pressed") is True
    wrench = sim.read("contact_wrench")
    assert (*wrench.force, *wrench.torque) == approx((0, 0, -9.8, -0.2 * 9.8, 0, 0), abs=0.01)


def test_a_link_with_nothing_solid_is_reported(load, problems, write, caplog):
    bare = robot(TABLE, link("air"), joint("top", "air"), contact("air_collision", "air"))
    load(path := write("table.urdf", bare))
    assert "'air' has no collision shape" in caplog.text
    (problem,) = problems(world(spawned(str(path), bumper={"body": "air"})))
    assert "air has nothing solid" in problem
