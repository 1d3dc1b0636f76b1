"""Where trials are put in worlds that are more than one flat room, and what their stacks are given."""

import math
import sys
from contextlib import closing

import pytest
from pytest import approx

from roqsim.errors import InputError
from roqsim.inputs import reads
from roqsim.session.session import Session
from roqsim.world.maps.grid import FREE
from scenario_execution_roqsim.campaign.plan import read_campaign
from scenario_execution_roqsim.campaign.trial_adapter import TrialAdapter
from scenario_execution_roqsim.measuring.measurements import Leg, _goal_metrics

from support.worlds import robot, world


def box(x, y, z, *half_sizes):
    return f'<geom type="box" pos="{x} {y} {z}" size="{" ".join(map(str, half_sizes))}"/>'


def room(x, height=3):
    """10 m square about (x, 0)."""
    return "".join(
        box(x + 5 * side, 0, 0, 0.05, 5, height) + box(x, 5 * side, 0, 5, 0.05, height)
        for side in (1, -1)
    )


@pytest.fixture
def trials(write, tmp_path):
    """Sets up each run of a campaign, and yields its adapter and its session."""

    def trials(geoms, keys, *entries):
        floor = '<geom type="plane" size="0 0 1"/>'
        scene = write("scene.xml", f"<mujoco><worldbody>{floor}{geoms}</worldbody></mujoco>")
        write("w.yaml", world(*entries, world=str(scene)))
        stack = "" if "stack" in keys else f"stack: {{command: [{sys.executable}]}}\n"
        campaign = read_campaign(write("c.yaml", f"world: w.yaml\n{stack}{keys}"))
        for run in campaign.runs():
            adapter = TrialAdapter(campaign, run, {}, tmp_path)
            with closing(Session(adapter.load())) as session:
                adapter._arrange(session)
                yield adapter, session

    return trials


def height(session):
    simulation = session.simulation
    return simulation.state.pose(simulation.scene.frame("robot")).position[2]


def test_an_added_robot_goes_into_the_building_although_the_origin_is_outdoors(trials):
    routes = [a._course.route for a, _ in trials(room(8), "robot: turtlebot4\ngoals: 4")]
    assert [3 < x < 13 and abs(y) < 5 for route in routes for x, y, _ in route] == [True] * 8


@pytest.mark.parametrize(("top", "z"), [(0.2, None), (2.0, 2.01)], ids=["platform", "upper floor"])
def test_drawn_trials_stay_on_the_robots_level(trials, top, z):
    deck = box(0, 0, top - 0.1, 3, 3, 0.1)
    for adapter, session in trials(room(0) + deck, "goals: 4", robot(at=(0, 0, z))):
        assert max(abs(value) for end in adapter._course.route for value in end[:2]) < 2.7
        assert height(session) == approx(top, abs=0.05)


def test_a_start_below_the_worlds_robot_has_the_platform_on_its_map(trials):
    keys = "goals: [{start: [4, 4], goal: [-4, 4]}]"
    for adapter, session in trials(room(0) + box(0, 0, 0.2, 3, 3, 0.2), keys, robot()):
        assert height(session) == approx(0, abs=0.05)
        assert adapter._course.grid.at(0, 0) != FREE


def test_the_map_of_an_open_world_reaches_a_far_goal(trials):
    for adapter, _ in trials("", "goals: [{goal: [30, 0]}]", robot()):
        assert adapter._course.shortest("robot", (0, 0), (30, 0)) == approx(30)


def test_obstacles_keep_off_other_robots_and_leave_a_tight_door_open(trials):
    wall = box(0, 2.65, 0, 0.05, 2.35, 1) + box(0, -2.65, 0, 0.05, 2.35, 1)
    keys = f"goals: [{'{start: [-3, 0], goal: [2, 0]},' * 6}]\nobstacles: 4"
    for adapter, _ in trials(room(0) + wall, keys, robot(), robot(name="other", at=(-1.5, 0.8))):
        course = adapter._course
        assert course.shortest("robot", (-3, 0), (2, 0))
        assert min(math.dist(disc[:2], (-1.5, 0.8)) for disc in course._discs) > 0.2 + 0.17


def test_a_stack_gets_its_arguments_as_typed_and_its_files_are_inputs(trials, write):
    policy = write("policy.onnx", "")
    keys = f"""goals: 1
stack:
  command: {sys.executable} --policy=policy.onnx
  arguments: {{version: 1.10, fast: true, id: 007, seed: "{{seed}}"}}
seeds: [4]"""
    with reads.watching() as files:
        [command] = [adapter._plan.command for adapter, _ in trials("", keys, robot())]
    assert command[1:] == [
        f"--policy={policy}",
        "version:=1.10",
        "fast:=true",
        "id:=007",
        "seed:=4",
    ]
    assert policy in files


@pytest.mark.parametrize(("command", "message"), [("' '", "empty"), ("x a:={mapp}", "map")])
def test_a_mistaken_command_is_named(trials, command, message):
    with pytest.raises(InputError, match=message):
        list(trials("", f"goals: 1\nstack:\n  command: {command}", robot()))


def test_a_straight_drive_through_several_goals_is_the_shortest_way():
    """Goals at 2 m and 4 m, and the robot stops 0.4 m short of each."""
    legs = [
        Leg((2, 0, 0), 2.0, reached=True, driven=1.6, error=0.4),
        Leg((4, 0, 0), 2.4, reached=True, driven=2.0, error=0.4),
    ]
    found = _goal_metrics(legs, 0)
    assert (found["shortest_path"], found["path_ratio"]) == (approx(4), approx(1))
