"""One run of a campaign, through scenario-execution's own runner, in this process."""

import functools
import hashlib
import os
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import yaml
from scenario_execution.model import model_builder, model_to_py_tree
from scenario_execution.model.osc2_parser import OpenScenario2Parser
from scenario_execution.scenario_execution_base import ScenarioExecution, ScenarioExecutionConfig

from roqsim.core.simulation import Simulation
from roqsim.errors import Origin, Problem, RoqsimError, WorldError, suggest
from roqsim.inputs.cache import stamp
from roqsim.world.config import overrides
from roqsim.world.loader import World
from scenario_execution_roqsim import syntax
from scenario_execution_roqsim.adapter import MujocoSim
from scenario_execution_roqsim.campaign.explanation import Explanation
from scenario_execution_roqsim.campaign.plan import Campaign, Run, with_types
from scenario_execution_roqsim.campaign.results import Outcome
from scenario_execution_roqsim.campaign.tracks import Tracks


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


def _scenarios(campaign: Campaign, parameter_file: str | None, parser: _Parser) -> dict[str, Any]:
    path = campaign.folder / campaign.config.scenario
    ScenarioExecutionConfig().scenario_file_directory = str(path.parent)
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
        self.scenario_files = parser.own_files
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
            "steps_per_tick": config.steps_per_tick,
            "ros": config.ros,
            "sim_control": config.ros,
        }

    def _prepare(self, run: Run, parameter_file: Path, logger: Any) -> tuple[Any, "_TrackingSim"]:
        campaign = self.campaign
        seed = campaign.chosen(run, "seed")
        parameters = campaign.chosen(run, "parameter") | (seed if "seed" in self._defaults else {})
        parameter_file.write_text(yaml.safe_dump({self._name: parameters}))
        changes = [
            change
            for factor, level in zip(campaign.factors, run.levels, strict=True)
            if factor.kind == "override"
            for change in overrides.from_mapping({factor.name: level}, factor.origin)
        ]
        adapter = _TrackingSim(
            campaign.chosen(run, "world").get("world", ""),
            changes + overrides.for_seed(seed.get("seed")),
            self._options,
            campaign.folder,
        )
        scenario = _scenarios(campaign, str(parameter_file), _Parser(logger))[self._name]
        adapter.fit_tick(adapter.load(**_world_arguments(scenario[1])))
        return scenario, adapter

    def dry_run(self, run: Run) -> tuple[Any, World]:
        """Parse the scenario and load the world for a run, without building or running them."""
        with tempfile.TemporaryDirectory() as folder:
            scenario, adapter = self._prepare(
                run, Path(folder) / "parameters.yaml", _SilentLogger()
            )
        return scenario[0], adapter.load(**_world_arguments(scenario[1]))

    def run(self, run: Run, folder: Path) -> Outcome:
        """Changes the environment and scenario-execution's globals: give it a process of its own."""
        config = self.campaign.config
        os.environ["ROQSIM_RECORD"] = "run.npz" if config.record else ""
        scenario_file = str(self.campaign.folder / config.scenario)
        runner = ScenarioExecution(
            False, False, False, scenario_file, str(folder), register_signal=False
        )
        scenario, adapter = self._prepare(run, folder / "parameters.yaml", runner.logger)
        runner.scenarios_list, runner.simulation = [scenario], adapter
        explanation = Explanation(scenario[0], runner)
        runner.run()
        passed = runner.process_results()
        if adapter.tracks is None or not runner.behaviour_tree.count:
            return Outcome("error", runner.results[0].failure_output.strip())
        reason = explanation.text() or "; ".join(adapter.failures)
        runner.behaviour_tree.shutdown()  # The runner leaves the scenario's processes running.
        adapter.tracks.write(folder)
        outcome = Outcome("passed", "", adapter.seconds, adapter.digest)
        if adapter.errors:
            return replace(outcome, status="error", message="; ".join(adapter.errors))
        message = reason or str(runner.results[0].failure_message)
        return outcome if passed else replace(outcome, status="failed", message=message)


def _world_arguments(parameters: dict[str, Any]) -> dict[str, Any]:
    return {
        name: parameters[name]
        for name in ("world", "world_overrides", "seed")
        if name in parameters
    }


class _TrackingSim(MujocoSim):
    """Also keeps the tracks of the entities, and the digest of the final state."""

    _caught_errors = RoqsimError  # Any other error is a crash, and gives no verdict.
    tracks: Tracks | None = None
    seconds = 0.0
    digest = ""
    _last: tuple[object, World] | None = None

    def load(self, world: str = "", world_overrides: Any = None, seed: int | None = None) -> World:
        """Caches the world, which is needed both for the length of a tick and for the scenario."""
        asked = world, world_overrides, seed
        if self._last is None or self._last[0] != asked:
            loaded = super().load(*asked)
            # A domain that the world names would put every run in the same one.
            bridge = loaded.bridge.model_copy(update={"domain_id": None})
            self._last = asked, replace(loaded, bridge=bridge)
        return self._last[1]

    def reset(
        self,
        world: str = "",
        world_overrides: Any = None,
        seed: int | None = None,
        headless: bool | str = True,
    ) -> None:
        super().reset(world, world_overrides, seed)
        self.tracks = Tracks(self.session.simulation)

    def shutdown(self) -> None:
        """Keeps errors such as a full disk in `errors`, because the runner would only log them."""
        try:
            with ExitStack() as ending:
                ending.callback(super().shutdown)
                if self.tracks:
                    self._keep_final_state(self.tracks, self.session.simulation)
        except Exception as error:
            self.errors.append(str(error) or type(error).__name__)
            raise

    def _keep_final_state(self, tracks: Tracks, simulation: Simulation) -> None:
        snapshot = simulation.snapshot()
        tracks.sample(simulation.state)
        self.seconds = snapshot.stamp / 1e9
        self.digest = hashlib.sha256(snapshot.vector.tobytes()).hexdigest()[:16]
