"""What `roqsim check` tells of a URDF: its repairs, and the tags that have no effect."""

import json

import pytest
from pytest import approx

from support.paths import DATA
from support.urdf import box, gazebo, inertial, joint, link, parse, plugin, robot, tags
from support.worlds import robot as spawned
from support.worlds import world

ROVER = DATA / "urdf/rover.urdf"
BASE = link("base", box(), inertial(1, 0.002))
ARM = link("arm", box(), inertial(1, 0.002))
RANGE = tags(min=0.1, max=5)


def sensor(kind, inner):
    return gazebo(f'<sensor name="eye" type="{kind}">{inner}</sensor>', "base")


def rover(**repairs):
    entry = spawned(str(ROVER))
    entry["spawn_robot"]["repairs"] = repairs
    return world(entry)


@pytest.mark.parametrize(
    ("part", "words"),
    [
        ("<odd/>", ["<odd>"]),
        (
            ARM + joint("base", "arm", more='<calibration rising="1"/>'),
            ["<calibration>", "arm_joint"],
        ),
        (ARM + joint("base", "arm", "continuous", more='<dynamics odd="1"/>'), ["<dynamics odd>"]),
        (
            ARM.replace("<mass ", '<mass odd="2" ') + joint("base", "arm"),
            ["<mass odd>", "link/inertial"],
        ),
        (gazebo(tags(selfCollide="yes"), "base"), ["<selfCollide>", "base"]),
        (sensor("ray", tags(ray=tags(range=RANGE, noise=tags(type="odd", stddev=1)))), ["<noise>"]),
        (gazebo(tags(mu1=1, kp=5), "base"), ["<kp>", "base"]),
        (
            gazebo(
                tags(collision=tags(surface=tags(friction=tags(ode=tags(mu=1, slip1=2))))), "base"
            ),
            ["<slip1>", "collision/surface/friction/ode"],
        ),
        (
            sensor("gpu_lidar", tags(lidar=tags(range=RANGE + tags(odd=1)))),
            ["<odd>", "lidar/range"],
        ),
        (
            sensor(
                "imu", tags(imu=tags(angular_velocity=tags(x=tags(noise=tags(stddev=1, odd=1)))))
            ),
            ["<odd>", "imu/angular_velocity/x/noise"],
        ),
        (
            sensor("imu", plugin("libgazebo_ros_imu_sensor.so", tags(xyzOffset="0 0 1"))),
            ["xyzOffset"],
        ),
        (sensor("camera", tags(camera=tags(image=tags(width=8, format="ODD")))), ["<format>"]),
        (gazebo(plugin("libgazebo_ros_planar_move.so", tags(odd=1))), ["<odd>", "plugin"]),
    ],
)
def test_a_tag_that_has_no_effect_is_reported_at_any_depth(part, words):
    (line,) = parse(robot(BASE, part)).unread
    assert all(word in line for word in words), line


def test_a_file_that_is_read_whole_has_nothing_to_report():
    assert parse(ROVER.read_text()).unread == ()


def test_a_tag_that_many_links_have_is_reported_once():
    links = [link(f"l{n}") + joint("base", f"l{n}") + gazebo(tags(kd=1), f"l{n}") for n in range(9)]
    (line,) = parse(robot(BASE, *links)).unread
    assert line == "<kd> in gazebo of l0, l1, l2, l3 and 5 more"


def test_check_lists_the_repairs_and_what_was_not_read(run, write):
    path = write("bot.urdf", ROVER.read_text().replace("</robot>", "<odd/></robot>"))
    (entity,) = json.loads(run("check", path, "--json")[1])["entities"]
    assert entity["repairs"]["caster_friction"] == ["caster"]
    assert entity["unread"] == ["<odd>"]
    code, out, _ = run("check", path)
    lines = [line.split() for line in out.splitlines()]
    assert code == 0
    assert ["caster_friction", "caster"] in lines
    assert ["<odd>"] in lines


def test_a_world_turns_a_repair_off(run, write, load):
    path = write("off.yaml", rover(caster_friction=False))
    (entity,) = json.loads(run("check", path, "--json")[1])["entities"]
    assert "caster_friction" not in entity["repairs"]
    assert "missing_shapes" in entity["repairs"]
    torques = []
    for sim in (load(rover()), load(path)):
        sim.drive("robot", 0.2)
        sim.run(1)
        torques.append(sum(map(abs, sim.read("joint_states").efforts)))
    # The caster then drags with a friction of 1. It is 0.17 m behind the axle, and 3 kg are 0.05 m.
    assert torques == approx([0, 3 * 9.81 * 0.05 / 0.17 * 0.05], abs=0.02)


def test_a_misspelt_repair_is_refused(problems):
    (problem,) = problems(rover(caster_fiction=False))
    assert "did you mean 'caster_friction'" in problem


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "it is empty"),
        (
            f"<!-- By xacro -->\nwarning: redefining pi\n{robot(BASE)}",
            "line 2 has 'warning: redefining pi'",
        ),
    ],
    ids=["empty", "after a warning"],
)
def test_a_file_that_a_failed_export_left_is_refused_with_the_cause(problems, write, text, cause):
    (problem,) = problems(write("bot.urdf", text))
    assert f"is not XML: {cause}" in problem


@pytest.mark.parametrize(
    ("old", "new", "reported"),
    [
        ("</plugin>", tags(odometry_source="odom") + "</plugin>", "<odometry_source>"),
        ("</plugin>", tags(max_wheel_torque="20 N m") + "</plugin>", "<max_wheel_torque>"),
        ("</plugin>", tags(max_linear_jerk="inf") + "</plugin>", "<max_linear_jerk>"),
        ("</robot>", gazebo(tags(fdir1=1), "left") + "</robot>", "<fdir1>"),
        (
            "</robot>",
            gazebo('<fdir1 gz:expressed_in="hull">1 0 0</fdir1>', "left") + "</robot>",
            "'hull' is not a link",
        ),
        (
            "</robot>",
            gazebo(tags(springStiffness=-1), "left_joint") + "</robot>",
            "<springStiffness>",
        ),
        (
            "</robot>",
            sensor("imu", '<pose relative_to="hull">0 0 0 0 0 0</pose>') + "</robot>",
            "relative to 'hull'",
        ),
        (
            "</robot>",
            sensor("camera", tags(camera=tags(lens=tags(intrinsics=tags(fx=0, fy=0)))))
            + "</robot>",
            "not read: <camera>",
        ),
    ],
    ids=["source", "torque", "jerk", "direction", "its frame", "spring", "pose", "calibration"],
)
def test_a_value_that_a_robot_can_do_without_is_reported_if_unusable(
    load, write, caplog, old, new, reported
):
    wheels = (
        link(side, '<sphere radius="0.05"/>', inertial(0.1, 1e-4))
        + joint("base", side, "continuous", f"0 {y} -0.05")
        for side, y in (("left", 0.1), ("right", -0.1))
    )
    text = robot(BASE, *wheels, gazebo(plugin("libgazebo_ros_diff_drive.so")))
    load(write("bot.urdf", text.replace(old, new)))
    assert reported in caplog.text
