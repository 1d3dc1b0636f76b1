"""One declaration gives an option its flag, its variable and its place in the precedence."""

import argparse
import dataclasses
import importlib

import pytest

from roqsim.cli import export, main, sim
from roqsim.run.options import RunOptions
from roqsim.viewer.options import Options

PROGRAMS = [
    *(f"roqsim.cli.{name}" for name in main.COMMANDS if name != "export"),
    *(f"roqsim.cli.export.{kind}" for kind in export.KINDS),
    *(f"roqsim_ros_bridge.{name}" for name in ("run_bridge", "run_tcp_bridge", "nav2.command")),
    "scenario_execution_roqsim.campaign.command",
]


def flags(line):
    return RunOptions.flags_in(sim.build_parser().parse_args(["w.yaml", *line.split()]))


def test_a_flag_that_repeats_the_default_still_wins_over_a_parameter():
    parameters = {"lockstep_rate_hz": 50.0, "seed": 3, "paused": True}
    options = RunOptions.resolve(parameters, flags("--lockstep-rate 20 --seed 0"))
    assert (options.lockstep_rate_hz, options.seed, options.paused) == (20, 0, True)
    assert options.lockstep


def test_changes_from_flags_follow_those_from_parameters():
    assert RunOptions.resolve({"set": ("a=1",)}, flags("--set a=2")).set == ("a=1", "a=2")


def test_a_variable_is_read_only_if_nothing_else_states_the_option(monkeypatch):
    monkeypatch.setenv("ROQSIM_RECORD", "nonsense")
    assert RunOptions.resolve(flags("--record")).record == "run.npz"
    monkeypatch.setenv("ROQSIM_RECORD", "a.npz")
    assert RunOptions.resolve(flags("")).record == "a.npz"


def test_options_are_frozen():
    with pytest.raises(dataclasses.FrozenInstanceError):
        RunOptions().seed = 1


def test_steps_and_seconds_exclude_each_other(run):
    code, _, err = run("sim", "turtlebot4", "--headless", "--steps", 1, "--seconds", 1)
    assert (code, "not both" in err) == (2, True)


@pytest.mark.parametrize("module", PROGRAMS)
def test_every_flag_is_explained_in_whole_sentences(module):
    parser = importlib.import_module(module).build_parser()
    helps = {a.dest: a.help for a in parser._actions if a.dest != "help"}
    shown = {name: text or "?" for name, text in helps.items() if text != argparse.SUPPRESS}
    assert [
        name for name, text in shown.items() if not (text[0].isupper() and text[-1] == ".")
    ] == []
    assert parser.format_help()


def test_the_help_states_the_viewers_own_defaults():
    helps = {action.dest: action.help for action in sim.build_parser()._actions}
    assert "{}x{}".format(*Options.size) in helps["window_size"]
    assert "{}x{}".format(*Options.render_size) in helps["render_size"]


def test_a_list_of_numbers_may_start_with_a_minus_sign():
    parser = importlib.import_module("roqsim.cli.connect").build_parser()
    assert parser.parse_args(["--camera-offset", "-1,-2,3"]).camera_offset == ((-1, -2, 3),)
