"""One run of a campaign, through scenario-execution's own runner, in this process."""

import functools
import os
import tempfile
from dataclasses import replace
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import yaml
from scenario_execution.model import model_builder, model_to_py_tree
from scenario_execution.model.osc2_parser import OpenScenario2Parser
from scenario_execution.scenario_execution_base import ScenarioExecution, ScenarioExecutionConfig

from roqsim.errors import Origin, Problem, WorldError, suggest
from roqsim.inputs.cache import stamp
from roqsim.world.loader import World
from scenario_execution_roqsim import syntax
from scenario_execution_roqsim.campaign.explanation import Explanation
from scenario_execution_roqsim.campaign.plan import GOAL_SCENARIO, Campaign, Run, with_types
from scenario_execution_roqsim.campaign.results import Outcome
from scenario_execution_roqsim.campaign.trial_adapter import TrialAdapter

# scenario-execution's libraries whose actions need a ROS node.
_LIBRARIES_ON_ROS = ("ros.osc", "nav2.osc", "sim.osc")


class _Runner(ScenarioExecution):  # type: ignore[misc]
    """Gives the actions a ROS node if the run is on ROS, as scenario-execution's ROS runner does."""

    needs_node = False

    def setup(self, scenario: Any, current_output_dir: str | None = None, **given: Any) -> Any:
        if node := self.simulation.node:
            given["node"] = node
        if self.needs_node:
            from scenario_execution_roqsim.campaign.ros_actions import arguments_for_actions

            given |= arguments_for_actions(node)
        return super().setup(scenario, current_output_dir, **given)


class _SilentLogger:
    """A logger that drops everything. The parser raises every error that it logs."""

    def __getattr__(self, _: str) -> Any:
        return lambda *_: None


class _Parser(OpenScenario2Parser):  # type: ignore[misc]
    """Parses each file only once in a process, because parsing takes longer than most runs."""

    @property
    def own_files(self) -> set[Path]:
        """The scenario and its imports, without the libraries."""
        scenario, *imports = map(Path, self.parsed_files)
        return {scenario, *(path for path in imports if not syntax.is_library(str(path)))}

    def parse_file(self, file: str, log_model: bool = False, error_prefix: str = "") -> Any:
        if (path := os.path.abspath(file)) in self.parsed_files:
            return None  # As in the base class: a file is imported once.
        self.parsed_files.append(path)
        if os.path.isfile(Path(path)):
            syntax.check_characters(path)
        return _syntax_tree(path, error_prefix, stamp(path))


@functools.cache
def _syntax_tree(file: str, error_prefix: str, _stamp: str) -> Any:
    return OpenScenario2Parser(_SilentLogger()).parse_file(file, False, error_prefix)


def cache_entry_points() -> None:
    """Keep the parser from reading every package's metadata again at each import and action."""
    model_builder.entry_points = model_to_py_tree.entry_points = functools.cache(entry_points)


def _scenario_folder(campaign: Campaign) -> Path:
    return campaign.scenario_file.parent if campaign.config.scenario else campaign.folder


def _scenarios(campaign: Campaign, parameter_file: str | None, parser: _Parser) -> dict[str, Any]:
    path = campaign.scenario_file
    ScenarioExecutionConfig().scenario_file_directory = str(_scenario_folder(campaign))
    try:
        parsed = parser.process_file(str(path), False, False, parameter_file)
    except WorldError:
        raise
    except Exception as error:  # The parser raises several unrelated types.
        where = campaign.path if parameter_file else path
        raise WorldError(
            Problem("config", Origin(str(where)), " ".join(str(error).split()))
        ) from None
    return {entry[0].name: entry for entry in parsed}


def _declared(campaign: Campaign, parser: _Parser) -> tuple[str, dict[str, Any]]:
    """The scenario's name and its parameters' defaults."""
    scenarios = _scenarios(campaign, None, parser)
    name = campaign.config.scenario_name or (next(iter(scenarios)) if len(scenarios) == 1 else "")
    if name not in scenarios:
        message = f"scenario_name must name one of the file's scenarios{suggest(name, scenarios)}"
        raise WorldError(Problem("config", Origin(str(campaign.path)), message))
    return name, scenarios[name][1]


class Trials:
    """Prepares a campaign once; then each run is quick to start, in this process or a fork of it."""

    def __init__(self, campaign: Campaign) -> None:
        parser = _Parser(_SilentLogger())
        self._name, self._defaults = _declared(campaign, parser)
        self.scenario_files = parser.own_files - {GOAL_SCENARIO}
        libraries = {
            os.path.basename(path) for path in parser.parsed_files if syntax.is_library(path)
        }
        self.needs_node = not libraries.isdisjoint(_LIBRARIES_ON_ROS)
        self.on_ros = bool(campaign.config.ros or campaign.config.stack or self.needs_node)
        unknown = [
            Problem(
                "config",
                f.origin,
                f"the scenario has no parameter {f.name!r}{suggest(f.name, self._defaults)}",
            )
            for f in campaign.factors
            if f.kind == "parameter" and f.name not in self._defaults
        ]
        if unknown:
            raise WorldError(*unknown)
        self.campaign, config = with_types(campaign, self._defaults), campaign.config
        # The campaign file alone decides these, whatever the environment says.
        self._options = dict.fromkeys(("world", "world_overrides", "scene_export_dir"), "") | {
            "steps_per_tick": config.steps_per_tick or 1,
            "ros": self.on_ros,
            "sim_control": self.on_ros,
        }

    def _prepare(self, run: Run, folder: Path, logger: Any) -> tuple[Any, TrialAdapter]:
        campaign, parameter_file = self.campaign, folder / "parameters.yaml"
        seed = campaign.chosen(run, "seed")
        parameters = campaign.chosen(run, "parameter") | (seed if "seed" in self._defaults else {})
        parameter_file.write_text(yaml.safe_dump({self._name: parameters}))
        adapter = TrialAdapter(campaign, run, self._options, folder)
        scenario = _scenarios(campaign, str(parameter_file), _Parser(logger))[self._name]
        adapter.fit_tick(adapter.load(**_world_arguments(scenario[1])))
        return scenario, adapter

    def dry_run(self, run: Run) -> tuple[Any, World]:
        """Parse the scenario, build the world and set up the trial, without running any of them."""
        with tempfile.TemporaryDirectory() as folder:
            scenario, adapter = self._prepare(run, Path(folder), _SilentLogger())
            world = adapter.load(**_world_arguments(scenario[1]))
            adapter.rehearse(world)
        return scenario[0], world

    def run(self, run: Run, folder: Path) -> Outcome:
        """Changes the environment and scenario-execution's globals: give it a process of its own."""
        campaign = self.campaign
        os.environ["ROQSIM_RECORD"] = "run.npz" if campaign.config.record else ""
        file = str(_scenario_folder(campaign) / campaign.scenario_file.name)
        runner = _Runner(False, False, False, file, str(folder), register_signal=False)
        scenario, adapter = self._prepare(run, folder, runner.logger)
        runner.scenarios_list, runner.simulation = [scenario], adapter
        runner.needs_node = self.needs_node
        explanation = Explanation(scenario[0], runner)
        runner.run()
        passed = runner.process_results()
        cause = adapter.cause
        if not (adapter.trial and adapter.outcome and runner.behaviour_tree.count):
            message = str(adapter.failure or runner.results[0].failure_output.strip())
            return Outcome("error", message, cause=cause)
        reason = explanation.text() or "; ".join(adapter.failures)
        runner.behaviour_tree.shutdown()  # The runner leaves the scenario's processes running.
        outcome = adapter.outcome
        if adapter.errors:
            outcome = replace(
                outcome, status="error", message="; ".join(adapter.errors), cause=cause
            )
        elif not passed:
            if not campaign.config.scenario:  # The user has never seen the action that failed.
                reason = reason.removeprefix("entity_navigate: ")
            message = reason or str(runner.results[0].failure_message)
            cause = adapter.trial.cause or ("timeout" if explanation.timed_out else "")
            outcome = replace(outcome, status="failed", message=message, cause=cause)
        adapter.write_tracks(outcome)
        return outcome


def _world_arguments(parameters: dict[str, Any]) -> dict[str, Any]:
    return {
        name: parameters[name]
        for name in ("world", "world_overrides", "seed")
        if name in parameters
    }
