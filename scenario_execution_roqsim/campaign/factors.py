"""The factors of a campaign file, with their levels: from lists, ranges and patterns of files."""

import glob
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from roqsim.errors import Origin, Problem
from roqsim.world.parsing.nodes import Table, located
from roqsim.world.parsing.validation import validate
from scenario_execution_roqsim.campaign.keys import MAX_RUNS, Between, CampaignFile, VariationKeys

Kind = Literal["world", "robot", "parameter", "override", "stack", "variation", "goal", "seed"]

FLOOR_PLAN = "floor_plan"
ARGUMENT = "arguments."  # The start of the name of a launch argument's factor.

_COUNTS = ("obstacles", "pedestrians", "rooms")
_DIGITS = 6


@dataclass(frozen=True)
class Factor:
    """The `sampled` factors of a campaign change together: their levels are the points of one sample."""

    kind: Kind
    name: str
    levels: tuple[Any, ...]
    origin: Origin
    sampled: bool = False

    def check_levels(self) -> Iterator[Problem]:
        repeats = not self.sampled and len(set(map(repr, self.levels))) < len(self.levels)
        if repeats or not self.levels:
            message = f"{self.name}: needs at least one level, with none twice"
            yield Problem("config", self.origin, message)


def levels_in(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)


def is_range(value: Any) -> bool:
    return isinstance(value, dict) and "between" in value


def read_factors(
    config: CampaignFile, node: Table, folder: Path, problems: list[Problem]
) -> list[Factor]:
    factors, ranges = list[Factor](), dict[int, Between]()
    for kind, name, value, origin in _stated(config, node, folder, problems):
        factor = Factor(kind, name, levels_in(value), origin)
        if is_range(value):
            stated = {"whole": kind == "variation" and name in _COUNTS} | value
            span = validate(Between, located(stated, origin), name, problems)
            factor = replace(factor, levels=_grid(span) if span and span.steps else (0,))
            if span and not span.steps:
                ranges[len(factors)] = span
        factors.append(factor)
    if ranges and config.samples:
        points = _sobol(len(ranges), config.samples).T
        for (index, span), shares in zip(ranges.items(), points, strict=True):
            factors[index] = replace(factors[index], levels=_sampled(span, shares), sampled=True)
    elif ranges:
        first = factors[min(ranges)]
        message = f"{first.name}: a range needs `steps` of its own, or the campaign's `samples`"
        problems.append(Problem("config", first.origin, message))
    elif config.samples:
        message = "samples: there is no range to sample, such as {between: [0.2, 0.6]}"
        problems.append(Problem("config", node.at("samples"), message))
    for factor in factors:
        if factor.kind == "variation" and factors.index(factor) not in (
            () if config.samples else ranges
        ):
            for level in {repr(level): level for level in factor.levels}.values():
                if not validate(
                    VariationKeys, located({factor.name: level}, factor.origin), "", problems
                ):
                    break
    return factors


def _stated(
    config: CampaignFile, node: Table, folder: Path, problems: list[Problem]
) -> Iterator[tuple[Kind, str, Any, Origin]]:
    """Their order numbers the runs, with the last changing fastest."""
    if "world" in node:
        yield (
            "world",
            "world",
            _worlds(config.world, folder, node.at("world"), problems),
            node.at("world"),
        )
    if config.floor_plans:
        yield "world", FLOOR_PLAN, tuple(range(config.floor_plans)), node.at("floor_plans")
    if config.robot:
        yield "robot", "robot", config.robot, node.at("robot")
    for name, value in config.parameters.items():
        yield "parameter", name, value, node["parameters"].at(name)
    for name, value in config.overrides.items():
        yield "override", name, value, node["overrides"].at(name)
    if config.stack and isinstance(stack := node.get("stack"), Table):
        for name in ("localization", "params_file"):
            if name in stack:
                yield "stack", name, getattr(config.stack, name), stack.at(name)
        for name, value in config.stack.parameters.items():
            yield "stack", name, value, stack["parameters"].at(name)
        for name, value in config.stack.arguments.items():
            yield "stack", ARGUMENT + name, value, stack["arguments"].at(name)
    for name in VariationKeys.model_fields:
        if getattr(config, name) is not None:
            yield "variation", name, getattr(config, name), node.at(name)
    if (goals := config.goals) is not None:
        yield (
            "goal",
            "goal",
            tuple(range(goals if isinstance(goals, int) else len(goals))),
            node.at("goals"),
        )
    if (seeds := config.seeds) is not None:
        levels = tuple(range(min(seeds, MAX_RUNS + 1))) if isinstance(seeds, int) else seeds
        yield "seed", "seed", levels, node.at("seeds")


def _worlds(stated: Any, folder: Path, origin: Origin, problems: list[Problem]) -> tuple[str, ...]:
    """Files that match a pattern come in the order of their numbers, with 2 before 10."""
    worlds: list[str] = []
    for target in levels_in(stated):
        if glob.escape(target) == target or os.path.exists(folder / target):
            worlds.append(target)
            continue
        matches = glob.glob(target, root_dir=folder, recursive=True)
        if not matches:
            problems.append(Problem("inputs", origin, f"world: nothing matches {target!r}"))
        in_order = sorted(matches, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(20), name))
        worlds += in_order or [target]
    return tuple(worlds)


def _sobol(dimensions: int, count: int) -> np.ndarray:
    """The sequence itself, not scrambled, so that it is the same everywhere. Points are cell centres."""
    from scipy.stats import qmc

    power = (count - 1).bit_length()
    return np.asarray(
        qmc.Sobol(dimensions, scramble=False).random_base2(power)[:count] + 0.5 / 2**power
    )


def _rounded(value: float) -> float:
    return float(f"{value:.{_DIGITS}g}")


def _grid(span: Between) -> tuple[float, ...]:
    values = np.linspace(*span.between, span.steps or 2).tolist()
    return tuple(dict.fromkeys(map(round, values))) if span.whole else tuple(map(_rounded, values))


def _sampled(span: Between, shares: np.ndarray) -> tuple[float, ...]:
    low, high = sorted(span.between)
    if span.whole:  # Each whole number gets an equal share.
        return tuple(
            np.floor(np.ceil(low) + shares * (high // 1 - np.ceil(low) + 1)).astype(int).tolist()
        )
    return tuple(map(_rounded, (low + shares * (high - low)).tolist()))
