"""Ranges, patterns and the keys of navigation campaigns, as the file is read and checked."""

import sys

import numpy as np
import pytest
import yaml

from roqsim.errors import WorldError
from scenario_execution_roqsim.campaign import command, inputs, short_form
from scenario_execution_roqsim.campaign.plan import read_campaign
from scenario_execution_roqsim.campaign.trial import Trials

from support.campaigns import campaign
from support.worlds import robot, world

STACK = f"stack: {{command: [{sys.executable}], goal_topic: goal_pose}}\n"


def levels(path):
    read = read_campaign(path)
    return [
        dict(zip((f.name for f in read.factors), run.levels, strict=True)) for run in read.runs()
    ]


def test_sampled_ranges_share_one_sobol_sequence_and_cross_the_rest(write):
    text = """
        world: turtlebot4
        goals: 2
        obstacles: {between: [0, 3]}
        obstacle_size: {between: [0.2, 1.0]}
        parameters: {tolerance: {between: [0.1, 0.3], steps: 3}}
        samples: 16
    """
    runs = levels(write("c.yaml", text))
    assert len(runs) == 16 * 3 * 2
    assert sorted({run["tolerance"] for run in runs}) == [0.1, 0.2, 0.3]
    points = {(run["obstacles"], run["obstacle_size"]) for run in runs}
    # Sixteen points of a Sobol sequence put one in each cell of a 4 x 4 grid.
    counts, *_ = np.histogram2d(*np.transpose(list(points)), 4, [(-0.5, 3.5), (0.2, 1.0)])
    assert (counts == 1).all()


def test_a_pattern_of_worlds_is_in_the_order_of_their_numbers(write):
    for number in (10, 2, 1):
        write(f"worlds/w{number}.yaml", world())
    runs = levels(write("c.yaml", "{world: [worlds/w*.yaml, turtlebot4], goals: 1}"))
    assert [run["world"] for run in runs] == [
        *(f"worlds/w{n}.yaml" for n in (1, 2, 10)),
        "turtlebot4",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("world: turtlebot4", "unless the campaign has `goals`"),
        ("goals: 3", "world: this key is required"),
        ("{world: 'none*.sdf', goals: 3}", "nothing matches"),
        ("{world: turtlebot4, goals: 3, obstacle_size: 1}", "has no effect without `obstacles`"),
        ("{world: turtlebot4, goals: 3, obstacles: [1, -1]}", "obstacles"),
        ("{world: turtlebot4, goals: 3, obstacles: {between: [1, 4]}}", "a range needs `steps`"),
        ("{world: turtlebot4, goals: 3, samples: 8}", "there is no range to sample"),
        ("{world: turtlebot4, goals: 3, floor_plans: 2}", "not both"),
        ("{world: turtlebot4, goals: [{goal: [1]}]}", "goal"),
        ("{world: turtlebot4, goals: []}", "at least one level"),
        ("{world: turtlebot4, goals: 1, parameters: {tolerance: [1, -1]}}", "not be negative"),
        ("{world: turtlebot4, goals: 1, stack: {command: x, arguments: {a: {map}}}}", "in quotes"),
    ],
)
def test_mistakes_in_the_file_are_named(write, text, message):
    with pytest.raises(WorldError, match=message):
        read_campaign(write("c.yaml", text))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("world: turtlebot4\ngoals: [{start: [5.05, 0], goal: [0, 0]}]", "is not free floor"),
        ("world: turtlebot4\ngoals: 1\ngoal_distance: [30, 40]", "no two places 30 m"),
        ("world: empty.yaml\ngoals: 1", "no mobile robot"),
        ("floor_plans: 2\nrooms: 90\ngoals: 1", "do not fit"),
        ("floor_plans: 2\nrobot: turtlebot4\ndoor_width: [1, 0.55]\ngoals: 1", "widen the doors"),
        ("world: two.yaml\nrobot: turtlebot4\ngoals: 1", "several robots"),
    ],
)
def test_a_trial_that_cannot_be_set_up_is_refused_before_any_run(write, text, message):
    write("empty.yaml", world())
    write("two.yaml", world(robot(name="a"), robot(name="b", at=(2, 0))))
    with pytest.raises(WorldError, match=message):
        inputs.check(Trials(read_campaign(write("c.yaml", STACK + text))))


def test_a_robot_takes_the_place_and_the_pose_of_the_worlds(write):
    write("w.yaml", world(robot(at=(2, 1), lidar={"rays": 7})))
    trials = Trials(
        read_campaign(write("c.yaml", f"{STACK}world: w.yaml\nrobot: husky_a200\ngoals: 1"))
    )
    [husky] = trials.dry_run(trials.campaign.run("0"))[1].plan.entities
    assert (husky.name, husky.pose.position[:2]) == ("robot", (2, 1))
    assert len([joint for joint in husky.spec.joints if "wheel" in joint.name]) == 4


def test_the_same_robot_keeps_what_the_world_gave_it(write):
    write("w.yaml", world(robot(name="tb", lidar={"rays": 7})))
    trials = Trials(
        read_campaign(write("c.yaml", f"{STACK}world: w.yaml\nrobot: turtlebot4\ngoals: 1"))
    )
    [kept] = trials.dry_run(trials.campaign.run("0"))[1].plan.entities
    assert [getattr(part.config, "rays", None) for part in kept.components].count(7) == 1


def test_flags_become_a_campaign_file_that_replaces_no_other(write, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write("maps/w.yaml", world())
    (tmp_path / "sub").mkdir()
    flags = (
        "--world=maps/w.yaml",
        "--robot",
        "turtlebot4",
        "--goals",
        "3",
        "--params-file",
        "missing.yaml",
    )
    assert campaign(flags[0], "sub/out", *flags[1:]) == 2
    assert not (tmp_path / "sub/out.yaml").exists()
    parser = command.build_parser()
    with short_form.campaign_file(parser, parser.parse_args([*flags, "--out", "sub/out"])) as path:
        assert yaml.safe_load(path.read_text()) == {
            "world": "../maps/w.yaml",
            "robot": "turtlebot4",
            "goals": 3,
            "stack": {"params_file": "../missing.yaml"},
        }
    assert campaign("--world=maps/w.yaml", "sub/out", "--goals", 4) == 2
    assert "is another campaign" in capsys.readouterr().err
    assert path.exists()
