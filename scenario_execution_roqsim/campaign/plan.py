"""A campaign file, and the runs that it describes."""

import functools
import math
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from roqsim.errors import InputError, Origin, Problem, WorldError
from roqsim.inputs.resources import Resolver
from roqsim.world.parsing.nodes import Table, plain
from roqsim.world.parsing.validation import describe, validate
from roqsim.world.parsing.yaml_reader import read_yaml, read_yaml_as_typed
from scenario_execution_roqsim.campaign.factors import (
    ARGUMENT,
    FLOOR_PLAN,
    Factor,
    is_range,
    levels_in,
    read_factors,
)
from scenario_execution_roqsim.campaign.keys import MAX_RUNS, CampaignFile, StackKeys

GOAL_SCENARIO = Path(__file__).with_name("reach_goal.osc")

# Factors, by kind and name, and the key that would overrule each.
_OVERRULED = {
    ("parameter", "world"): "world",
    ("parameter", "seed"): "seeds",
    ("override", "sim.seed"): "seeds",
}
# Keys that have no effect without another.
_NEEDS = {
    **dict.fromkeys(("obstacles", "pedestrians", "goal_distance"), "goals"),
    **dict.fromkeys(("obstacle_size", "obstacles_appear_within"), "obstacles"),
    **dict.fromkeys(("floor_size", "rooms", "door_width"), "floor_plans"),
    "pedestrian_speed": "pedestrians",
}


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
    def scenario_file(self) -> Path:
        return self.folder / self.config.scenario if self.config.scenario else GOAL_SCENARIO

    @functools.cached_property
    def _axes(self) -> list[int]:
        """For each factor, the one that counts its levels: itself, or the first sampled one."""
        first = next((index for index, f in enumerate(self.factors) if f.sampled), 0)
        return [first if factor.sampled else index for index, factor in enumerate(self.factors)]

    @property
    def size(self) -> int:
        return math.prod(len(self.factors[axis].levels) for axis in set(self._axes))

    def runs(self) -> Iterator[Run]:
        return (self.run(str(index)) for index in range(self.size))

    def run(self, name: str) -> Run:
        """Runs are numbered through the grid, with the last factor changing fastest."""
        size = self.size
        if not (name.isdecimal() and len(name) < 10 and int(name) < size):
            raise InputError(f"no run {name!r}: they are numbered from 0 to {size - 1}")
        rest, indices = int(name), {}
        for axis in sorted(set(self._axes), reverse=True):
            rest, indices[axis] = divmod(rest, len(self.factors[axis].levels))
        levels = (f.levels[indices[axis]] for f, axis in zip(self.factors, self._axes, strict=True))
        return Run(f"{int(name):0{max(4, len(str(size - 1)))}}", tuple(levels))

    def samples(self) -> Iterator[Run]:
        """A few runs that together use every level that the file lists, and the ends of sampled ranges."""
        checked = [self._checked_levels(factor) for factor in self.factors]
        for index in range(max(map(len, checked), default=1)):
            yield Run("sample", tuple(levels[index % len(levels)] for levels in checked))

    def _checked_levels(self, factor: Factor) -> tuple[Any, ...]:
        if factor.sampled:
            return min(factor.levels), max(factor.levels)
        drawn = factor.name == FLOOR_PLAN or (
            factor.kind == "goal" and isinstance(self.config.goals, int)
        )
        return factor.levels[:1] if drawn or factor.kind == "seed" else factor.levels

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
    names_nav2 = node.get("stack") == "nav2"
    config = validate(CampaignFile, node.without("stack") if names_nav2 else node, "", problems)
    if config is None:
        raise WorldError(*problems)
    if names_nav2 or (config.goals and not (config.stack or config.scenario)):
        config = config.model_copy(update={"stack": StackKeys()})
    problems += _check_keys(config, node, path)
    path = Path(os.path.abspath(path))
    factors = read_factors(config, node, path.parent, problems)
    if config.stack and config.stack.arguments:
        typed = plain(read_yaml_as_typed(path)["stack"]["arguments"])
        factors = [_as_typed(factor, typed, problems) for factor in factors]
    campaign = Campaign(path, config, tuple(factors))
    stated = {name for name in ("world", "seeds") if getattr(config, name)}
    for factor in campaign.factors:
        if factor.kind != "parameter" or not factor.levels:  # `with_types` checks the others.
            problems += factor.check_levels()
        if (
            not config.scenario
            and factor.kind == "parameter"
            and any(isinstance(level, int | float) and level < 0 for level in factor.levels)
        ):
            problems.append(
                Problem("config", factor.origin, f"{factor.name}: must not be negative")
            )
        if (winner := _OVERRULED.get((factor.kind, factor.name))) and winner in stated:
            message = f"{factor.name}: has no effect beside `{winner}`; give only one of them"
            problems.append(Problem("config", factor.origin, message))
    if campaign.size > MAX_RUNS:
        problems.append(Problem("config", origin, f"makes more than the limit of {MAX_RUNS} runs"))
    if problems:
        raise WorldError(*problems)
    return campaign


def _as_typed(factor: Factor, typed: dict[str, Any], problems: list[Problem]) -> Factor:
    """A launch argument is text, so 1.10 must not become 1.1, nor `true` become `True`."""
    name = factor.name.removeprefix(ARGUMENT)
    if factor.kind != "stack" or name == factor.name or is_range(typed.get(name)):
        return factor
    if any(level is None or isinstance(level, dict | tuple) for level in factor.levels):
        message = (
            f"stack.{factor.name}: must be text or a number; put a word such as {{map}} in quotes"
        )
        problems.append(Problem("config", factor.origin, message))
        return factor
    pairs = zip(factor.levels, levels_in(typed[name]), strict=True)
    return replace(factor, levels=tuple(v if str(v) == text else text for v, text in pairs))


def _check_keys(config: CampaignFile, node: Table, path: Path) -> Iterator[Problem]:
    if config.scenario:
        try:
            Resolver(path.parent).file(config.scenario, "scenario")
        except InputError as error:
            yield Problem("inputs", node.at("scenario"), f"scenario: {error}")
    stack, origin = config.stack or StackKeys(), Origin(str(path))
    mistakes = {
        "scenario: this key is required, unless the campaign has `goals`": (
            "" if config.scenario or config.goals is not None else "scenario"
        ),
        "world: this key is required, unless the campaign has a `scenario` or `floor_plans`": (
            ""
            if config.scenario or config.world or config.floor_plans or not config.goals
            else "world"
        ),
        "floor_plans: give this or `world`, not both": config.world
        and config.floor_plans
        and "world",
        "stack: give `launch` or `command`, not both": stack.launch and stack.command and "stack",
        "goal_distance: has no effect on goals that are listed": (
            isinstance(config.goals, tuple) and "goal_distance" in node and "goal_distance"
        ),
        "variation_seed: has no effect without `goals` or `floor_plans`": (
            "variation_seed" in node
            and not (config.goals or config.floor_plans)
            and "variation_seed"
        ),
        **{
            f"{key}: has no effect without `{other}`": key in node and other not in node and key
            for key, other in _NEEDS.items()
        },
    }
    for message, key in mistakes.items():
        if key:
            yield Problem("config", node.at(key) if key in node else origin, message)


def with_types(campaign: Campaign, defaults: dict[str, Any]) -> Campaign:
    """Keep the levels of string parameters as they were written, so that 007 is not read as 7.

    Raises WorldError.
    """
    if not campaign.config.parameters:
        return campaign
    typed = plain(read_yaml_as_typed(campaign.path)["parameters"])
    factors, problems = [], list[Problem]()
    for factor in campaign.factors:
        if factor.kind == "parameter" and not is_range(typed[factor.name]):
            pairs = zip(factor.levels, levels_in(typed[factor.name]), strict=True)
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
