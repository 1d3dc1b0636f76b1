"""Which run of one campaign is the same trial as which run of another."""

import json
import math
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from roqsim.errors import InputError
from scenario_execution_roqsim.campaign.reading import Results, RunResult, level_text

_SEED_NAMES = ("seed", "sim.seed")  # Also as a scenario's parameter, and as an override.
_TOLERANCE = 0.01  # m and rad


class Pair(NamedTuple):
    a: RunResult
    b: RunResult


@dataclass(frozen=True)
class Pairing:
    """`factors` has the kind of each factor that the pairs share, apart from the seed.

    `settings` has A's and B's level of each fixed factor that differs, with None for one that is absent.
    """

    pairs: list[Pair]
    factors: dict[str, str]
    seeds: list[tuple[Any, Any]]
    settings: dict[str, tuple[str | None, str | None]]
    only_a: list[RunResult]
    only_b: list[RunResult]


def level_key(level: Any) -> str:
    """Equal for levels that mean the same, such as 1 and 1.0."""
    whole = isinstance(level, float) and level.is_integer()
    return level_text(int(level) if whole else level)


def pair_runs(a: Results, b: Results) -> Pairing:
    """Raises InputError if no runs pair, or if paired runs had different starts or goals."""
    for results in (a, b):
        if not results.runs:
            raise InputError(f"{results.folder} has no finished run")
    (seed_a, seeds_a), (seed_b, seeds_b) = _seeds(a), _seeds(b)
    names = [name for name in a.factors | b.factors if name not in (seed_a, seed_b)]
    factors, settings = _shared_factors(a, b, names)
    seeds = _pair_seeds(seeds_a, seeds_b)
    partner = dict(seeds)
    # A sample can have the same levels twice. Such runs pair in their order.
    waiting: dict[tuple[Any, ...], deque[RunResult]] = defaultdict(deque)
    for run in b.runs:
        waiting[run.levels.get(seed_b), *levels_key(run, factors)].append(run)
    pairs, only_a = [], []
    for run in a.runs:
        seed = run.levels.get(seed_a)
        if seed in partner and (queue := waiting[partner[seed], *levels_key(run, factors)]):
            pairs.append(Pair(run, queue.popleft()))
        else:
            only_a.append(run)
    if not pairs:
        raise InputError(f"no finished run of {a.folder} has the levels of one of {b.folder}")
    for pair in pairs:
        _check_same_trial(pair)
    only_b = sorted((run for queue in waiting.values() for run in queue), key=lambda run: run.id)
    return Pairing(pairs, factors, seeds if seed_a or seed_b else [], settings, only_a, only_b)


def levels_key(run: RunResult, names: Iterable[str]) -> tuple[str, ...]:
    return tuple(level_key(run.levels[name]) for name in names)


def _seeds(results: Results) -> tuple[str, Sequence[Any]]:
    """The name and the levels of the factor that is the seed. None stands for the world's own seed."""
    for name, factor in results.factors.items():
        if name in _SEED_NAMES and all(isinstance(level, int) for level in factor.levels):
            return name, factor.levels
    return "", [None]


def _pair_seeds(a: Sequence[Any], b: Sequence[Any]) -> list[tuple[Any, Any]]:
    common = set(a) & set(b)
    rest = ([seed for seed in seeds if seed not in common] for seeds in (a, b))
    return [*((seed, seed) for seed in a if seed in common), *zip(*rest, strict=False)]


def _shared_factors(
    a: Results, b: Results, names: Iterable[str]
) -> tuple[dict[str, str], dict[str, tuple[str | None, str | None]]]:
    factors, settings = {}, {}
    for name in names:
        in_a, in_b = (
            set(map(level_key, side.factors[name].levels if name in side.factors else ()))
            for side in (a, b)
        )
        if len(in_a) <= 1 and len(in_b) <= 1:
            if in_a != in_b:
                settings[name] = min(in_a, default=None), min(in_b, default=None)
        elif in_a & in_b:
            factors[name] = a.factors[name].kind
        else:
            varies, other = (a, b) if len(in_a) > 1 else (b, a)
            raise InputError(
                f"no runs pair: {varies.folder} varies {name}, and {other.folder} has none of its "
                "levels; give both campaigns the same levels, or one level each"
            )
    return factors, settings


def _check_same_trial(pair: Pair) -> None:
    a, b = map(_ends, pair)
    for name in sorted(a.keys() & b.keys(), reverse=True):
        turns = (
            math.remainder(p - q, math.tau) for p, q in zip(a[name][2:], b[name][2:], strict=False)
        )
        if max(math.dist(a[name][:2], b[name][:2]), *map(abs, turns), 0) > _TOLERANCE:
            raise InputError(
                f"{pair.a.folder} and {pair.b.folder} are not the same trial: the {name} is "
                f"{a[name]} in one and {b[name]} in the other; use the same world, robot and goals"
            )


def _ends(run: RunResult) -> Mapping[str, Sequence[float]]:
    try:
        tracks = json.loads((run.folder / "tracks.json").read_bytes())
        return {name: tracks[name] for name in ("start", "goal") if tracks.get(name)}
    except (OSError, ValueError, AttributeError):  # The run did not get as far as writing it.
        return {}
