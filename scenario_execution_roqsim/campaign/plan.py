"""A campaign file, and the runs that it describes."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from roqsim.core.config import Config, Positive, key
from roqsim.errors import InputError, Origin, Problem, WorldError
from roqsim.inputs.resources import Resolver
from roqsim.world.config.settings import MAX_SEED
from roqsim.world.parsing.nodes import Table, plain
from roqsim.world.parsing.validation import describe, validate
from roqsim.world.parsing.yaml_reader import read_yaml, read_yaml_as_typed

MAX_RUNS = 1_000_000

_Seed = Annotated[int, Field(ge=0, le=MAX_SEED)]
# Factors, by kind and name, and the key that would overrule each.
_OVERRULED = {
    ("parameter", "world"): "world",
    ("parameter", "seed"): "seeds",
    ("override", "sim.seed"): "seeds",
}


class CampaignFile(Config):
    """In `world`, `parameters` and `overrides`, a list is a factor's levels."""

    version: Literal[1] = key(1, "Version of the campaign format.")
    scenario: str = key(..., "The .osc file.", min_length=1)
    scenario_name: str | None = key(None, "Which of its scenarios, if it has several.")
    world: str | tuple[str, ...] = key("", "Any target; the scenario's `world` by default.")
    parameters: dict[str, Any] = key({}, "Scenario parameters, in the units of their defaults.")
    overrides: dict[str, Any] = key({}, "Changes to the world, by the paths of --set.")
    seeds: _Seed | tuple[_Seed, ...] | None = key(None, "A list, or how many from 0 on.")
    steps_per_tick: int = key(1, "Physics steps in a tick.", ge=1, le=1_000_000)
    time_limit: Positive = key(600.0, "Wall seconds after which a run is killed.")
    record: bool = key(True, "Write run.npz for each run.")
    ros: bool = key(False, "Put each run on ROS, in a domain of its own.")
    files: tuple[str, ...] = key((), "Patterns of further inputs, which other programs read.")


@dataclass(frozen=True)
class Factor:
    """The `sampled` factors of a campaign change together: their levels are the points of one sample."""

    kind: Literal["world", "robot", "parameter", "override", "stack", "variation", "goal", "seed"]
    name: str
    levels: tuple[Any, ...]
    origin: Origin
    sampled: bool = False

    def check_levels(self) -> Iterator[Problem]:
        if not self.levels or len(set(map(repr, self.levels))) < len(self.levels):
            message = f"{self.name}: needs at least one level, with none twice"
            yield Problem("config", self.origin, message)


@dataclass(frozen=True)
class Run:
    """`levels` has one value for each of the campaign's factors."""

    id: str
    levels: tuple[Any, ...]


@dataclass(frozen=True)
class Campaign:
    path: Path
    config: CampaignFile
    factors: tuple[Factor, ...]

    @property
    def folder(self) -> Path:
        return self.path.parent

    @property
    def size(self) -> int:
        return math.prod(len(factor.levels) for factor in self.factors)

    def runs(self) -> Iterator[Run]:
        return (self.run(str(index)) for index in range(self.size))

    def run(self, name: str) -> Run:
        """Runs are numbered through the grid, with the last factor changing fastest."""
        size = self.size
        if not (name.isdecimal() and len(name) < 10 and int(name) < size):
            raise InputError(f"no run {name!r}: they are numbered from 0 to {size - 1}")
        rest, levels = int(name), []
        for factor in reversed(self.factors):
            rest, index = divmod(rest, len(factor.levels))
            levels.append(factor.levels[index])
        return Run(f"{int(name):0{max(4, len(str(size - 1)))}}", tuple(reversed(levels)))

    def samples(self) -> Iterator[Run]:
        """A few runs that together use every level of every factor, except for the seeds."""
        varied = (len(factor.levels) for factor in self.factors if factor.kind != "seed")
        for index in range(max(varied, default=1)):
            yield Run("sample", tuple(f.levels[index % len(f.levels)] for f in self.factors))

    def chosen(self, run: Run, kind: str) -> dict[str, Any]:
        """A run's levels of the factors of one kind, by name."""
        pairs = zip(self.factors, run.levels, strict=True)
        return {factor.name: level for factor, level in pairs if factor.kind == kind}


def read_campaign(path: Path) -> Campaign:
    """Raises WorldError with every problem."""
    node, origin = read_yaml(path), Origin(str(path))
    if not isinstance(node, Table):
        raise WorldError(
            Problem("resolve", origin, f"a campaign is a mapping, not {describe(node)}")
        )
    problems: list[Problem] = []
    config = validate(CampaignFile, node, "", problems)
    if config is None:
        raise WorldError(*problems)
    try:
        Resolver(path.parent).file(config.scenario, "scenario")
    except InputError as error:
        problems.append(Problem("inputs", node.at("scenario"), f"scenario: {error}"))
    campaign = Campaign(Path(os.path.abspath(path)), config, tuple(_factors(config, node)))
    stated = {name for name in ("world", "seeds") if getattr(config, name)}
    for factor in campaign.factors:
        if factor.kind != "parameter" or not factor.levels:  # `with_types` checks the others.
            problems += factor.check_levels()
        if (winner := _OVERRULED.get((factor.kind, factor.name))) and winner in stated:
            message = f"{factor.name}: has no effect beside `{winner}`; give only one of them"
            problems.append(Problem("config", factor.origin, message))
    if campaign.size > MAX_RUNS:
        problems.append(Problem("config", origin, f"makes more than the limit of {MAX_RUNS} runs"))
    if problems:
        raise WorldError(*problems)
    return campaign


def with_types(campaign: Campaign, defaults: dict[str, Any]) -> Campaign:
    """Keep the levels of string parameters as they were written, so that 007 is not read as 7.

    Raises WorldError.
    """
    if not campaign.config.parameters:
        return campaign
    typed = plain(read_yaml_as_typed(campaign.path)["parameters"])
    factors, problems = [], list[Problem]()
    for factor in campaign.factors:
        if factor.kind == "parameter":
            pairs = zip(factor.levels, _levels(typed[factor.name]), strict=True)
            levels = tuple(_with_type_of(defaults[factor.name], *pair) for pair in pairs)
            factors.append(replace(factor, levels=levels))
            problems += factors[-1].check_levels()
        else:
            factors.append(factor)
    if problems:
        raise WorldError(*problems)
    return replace(campaign, factors=tuple(factors))


def _with_type_of(default: Any, level: Any, text: Any) -> Any:
    if isinstance(default, dict) and isinstance(level, dict):
        return {name: _with_type_of(default.get(name), level[name], text[name]) for name in level}
    if isinstance(default, list) and default and isinstance(level, tuple):
        return tuple(_with_type_of(default[0], *pair) for pair in zip(level, text, strict=True))
    return text if isinstance(default, str) else level


def _factors(config: CampaignFile, node: Table) -> Iterator[Factor]:
    if "world" in node:
        yield Factor("world", "world", _levels(config.world), node.at("world"))
    for name, value in config.parameters.items():
        yield Factor("parameter", name, _levels(value), node["parameters"].at(name))
    for name, value in config.overrides.items():
        yield Factor("override", name, _levels(value), node["overrides"].at(name))
    if (seeds := config.seeds) is not None:
        levels = tuple(range(min(seeds, MAX_RUNS + 1))) if isinstance(seeds, int) else seeds
        yield Factor("seed", "seed", levels, node.at("seeds"))


def _levels(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)
