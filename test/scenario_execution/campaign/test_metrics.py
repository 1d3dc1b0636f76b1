"""Metrics against geometry, in campaigns that have no stack."""

import math

import pytest
from pytest import approx

from support.campaigns import campaign, rows
from support.worlds import prop, robot, world

# 0.6 m long and 0.4 m wide, with its wheels and its ball casters inside that outline.
CART = """
<robot name="cart">
  <link name="base_link">
    <collision><origin xyz="0 0 0.08"/><geometry><box size="0.6 0.4 0.2"/></geometry></collision>
    <inertial><mass value="10"/><inertia ixx="0.2" iyy="0.3" izz="0.4" ixy="0" ixz="0" iyz="0"/></inertial>
  </link>
  {parts}
  <gazebo><plugin filename="gz-sim-diff-drive-system" name="gz::sim::systems::DiffDrive">
    <left_joint>left_joint</left_joint><right_joint>right_joint</right_joint>
    <wheel_radius>0.08</wheel_radius><wheel_separation>0.22</wheel_separation>
  </plugin></gazebo>
</robot>
"""
PART = """
  <link name="{0}">
    <collision><geometry><sphere radius="{1}"/></geometry></collision>
    <inertial>
      <mass value="1"/><inertia ixx=".002" iyy=".002" izz=".002" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="{0}_joint" type="{2}">
    <parent link="base_link"/><child link="{0}"/><origin xyz="{3}"/><axis xyz="0 1 0"/>
  </joint>
  <gazebo reference="{0}"><mu1>{4}</mu1><mu2>{4}</mu2></gazebo>
"""
PARTS = [
    ("left", 0.08, "continuous", "0 0.11 0", 1),
    ("right", 0.08, "continuous", "0 -0.11 0", 1),
    ("front", 0.03, "fixed", "0.25 0 -0.0495", 0),
    ("rear", 0.03, "fixed", "-0.25 0 -0.0495", 0),
]


def block(write, name, geom):
    return write(
        f"{name}.xml",
        f'<mujoco><worldbody><body name="b"><geom {geom}/></body></worldbody></mujoco>',
    )


@pytest.fixture
def measure(write, tmp_path):
    parts = "".join(PART.format(*part) for part in PARTS)
    cart = write("cart.urdf", CART.format(parts=parts))

    def measure(actions, *entries, at=()):
        write("w.yaml", world(robot(str(cart), at=at), *entries))
        body = "".join(f"        {line}\n" for line in actions)
        write(
            "s.osc",
            f"import osc.roqsim\nimport osc.helpers\nscenario trial:\n    do serial:\n{body}",
        )
        text = "scenario: s.osc\nworld: w.yaml\nsteps_per_tick: 10\nrecord: false"
        campaign(write("c.yaml", text), tmp_path / "out")
        [row] = rows(tmp_path / "out")
        assert row["status"] == "passed", row
        return {
            name: float(text)
            for name, text in row.items()
            if text[:1].isdigit() and name != "digest"
        }

    return measure


def drive(linear, seconds, angular=0.0):
    return f"entity_drive('robot', {linear}, {angular}, duration: {seconds})"


STOP = "wait elapsed(1s)"


@pytest.mark.parametrize(
    ("geom", "at", "gap"),
    [
        ('type="cylinder" size="0.25 0.5"', (1.5, 1.0), 1.0 - 0.25 - 0.2),
        ('type="box" size="0.2 0.2 0.5"', (1.5, -0.9, None, math.pi / 4), 0.9 - 0.2 * 2**0.5 - 0.2),
        (
            'type="box" size="1 1 0.05"',
            (1.5, 0, 1.0),
            5 - 3 - 0.3,
        ),  # Overhead, so the wall is nearest.
    ],
    ids=["cylinder", "corner of a box", "overhead"],
)
def test_the_clearance_and_the_length_of_a_straight_drive(measure, write, geom, at, gap):
    found = measure(
        [drive(0.5, 6), STOP], prop(block(write, "thing", geom), "thing", at, motion="static")
    )
    assert found["path_length"] == approx(3, abs=0.02)
    assert found["min_clearance"] == approx(gap, abs=0.015)
    assert found["collisions"] == 0


def test_a_circle_and_a_teleport(measure):
    teleport = "entity_teleport('robot', pose_3d(position: position_3d(x: 0.3m, y: 0.0m)))"
    found = measure([drive(0.5, 4 * math.pi, 0.5), STOP, teleport, STOP])
    assert found["path_length"] == approx(math.tau, rel=0.01)
    # On a circle of 1 m about (0, 1), an outer corner is this far from its centre. The wall is at y = 5.
    assert found["min_clearance"] == approx(5 - 1 - math.hypot(1.2, 0.3), abs=0.03)


def test_something_that_passes_a_standing_robot(measure, write):
    walker = {"walker": {"waypoints": [[3, 1]], "route": "once"}}
    mover = prop(
        block(write, "thing", 'type="cylinder" size="0.1 0.5"'), "thing", (-2, 1), motion="driven"
    )
    found = measure(["wait elapsed(4s)"], mover | {"components": [walker]})
    assert found["min_clearance"] == approx(1 - 0.1 - 0.2, abs=0.01)
    assert found["path_length"] < 0.005


@pytest.mark.parametrize(
    ("place", "axis"),
    [("0 2.5 0.3", "0 1 0"), ("0 0 2.8", "0 0 1")],
    ids=["sliding door", "roller door"],
)
def test_a_door_that_closes_behind_the_robot_was_never_near(measure, write, place, axis):
    door = write(
        "door.xml",
        f"""<mujoco><worldbody><body name="frame"><body pos="{place}" gravcomp="1">
          <joint type="slide" axis="{axis}" stiffness="1" springref="-2.5" damping="6"/>
          <geom type="box" size=".03 .5 .2" mass="1"/>
        </body></body></worldbody></mujoco>""",
    )
    entry = prop(door, "door", (0.4, 0, 0.001), motion="static")
    found = measure([drive(0.5, 4), "wait elapsed(20s)"], entry)
    assert found["collisions"] == 0
    # It ends 2 m on, so its rear is 2 - 0.3 - 0.4 - 0.03 from the closed door.
    assert 0.9 < found["min_clearance"] < 1.29


def test_each_bump_counts_once_and_a_load_never(measure, write):
    load = prop(
        block(write, "load", 'type="box" size="0.1 0.1 0.05" mass="1"'), "load", (4, 0, 0.32)
    )
    found = measure([drive(0.3, 3.5), drive(-0.3, 1.5), drive(0.3, 2.5)], load, at=(4, 0))
    assert (found["collisions"], found["min_clearance"]) == (2, 0)


def test_a_scenario_adds_its_own(measure):
    found = measure(["wait elapsed(2s)", "record_time('waited')", "record_metric('answer', 4.25)"])
    assert (found["waited"], found["answer"]) == (approx(2, abs=0.05), 4.25)
