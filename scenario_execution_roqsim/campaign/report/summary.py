"""The report's counts: pass rates by factor, and failures by cause."""

import bisect
import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import NormalDist
from typing import Any, NamedTuple

from scenario_execution_roqsim.campaign.factors import Factor
from scenario_execution_roqsim.campaign.plan import Campaign
from scenario_execution_roqsim.campaign.reading import cause_of, level_text
from scenario_execution_roqsim.campaign.results import Outcome
from scenario_execution_roqsim.campaign.tables import Row, factor_names

_Z = NormalDist().inv_cdf(0.975)
_BINS = 6
_MOST_UNBINNED = 50
_MOST_MESSAGES = 3


class Rate(NamedTuple):
    """`hits` of `total`, which is not 0."""

    hits: int
    total: int

    @property
    def share(self) -> float:
        return self.hits / self.total

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's, at 95%. Importing scipy.stats for it would take longer than most reports."""
        middle = self.hits + _Z**2 / 2
        half = _Z * math.sqrt(self.hits * (1 - self.share) + _Z**2 / 4)
        return max(0, (middle - half) / (self.total + _Z**2)), (middle + half) / (
            self.total + _Z**2
        )


class Grouping(NamedTuple):
    """A varied factor, at `position` in a run's levels. `groups` maps a level's text into `labels`."""

    name: str
    kind: str
    position: int
    labels: list[str]
    groups: dict[str, int]

    def of(self, row: Row) -> int:
        return self.groups[level_text(row[0].levels[self.position])]


class Cause(NamedTuple):
    name: str
    rate: Rate
    messages: list[str]


def groupings(campaign: Campaign) -> list[Grouping]:
    named = enumerate(zip(factor_names(campaign), campaign.factors, strict=True))
    return [Grouping(name, f.kind, i, *_groups(f)) for i, (name, f) in named if len(f.levels) > 1]


def is_number(level: Any) -> bool:
    return isinstance(level, int | float) and not isinstance(level, bool) and math.isfinite(level)


def _groups(factor: Factor) -> tuple[list[str], dict[str, int]]:
    """Quantities with many levels fall into ranges that have about equally many of them."""
    quantity = factor.kind not in ("world", "goal", "seed") and all(map(is_number, factor.levels))
    levels = sorted(factor.levels) if quantity and factor.sampled else factor.levels
    texts = list(dict.fromkeys(map(level_text, levels)))
    if not quantity or len(texts) <= (_BINS if factor.sampled else _MOST_UNBINNED):
        return texts, {text: index for index, text in enumerate(texts)}
    values = sorted(set(levels))
    cuts = [len(values) * index // _BINS for index in range(_BINS + 1)]
    ranges = [(values[start], values[end - 1]) for start, end in itertools.pairwise(cuts)]
    lows = [low for low, _ in ranges]
    digits = next((n for n in range(3, 17) if len({f"{low:.{n}g}" for low in lows}) == _BINS), 17)
    labels = [" to ".join(f"{float(f'{x:.{digits}g}'):.15g}" for x in ends) for ends in ranges]
    return labels, {level_text(level): bisect.bisect(lows, level) - 1 for level in levels}


def pass_rate(outcomes: Iterable[Outcome]) -> Rate | None:
    """Of the runs that have a verdict, if there are any."""
    counts = Counter(outcome.status for outcome in outcomes)
    total = counts["passed"] + counts["failed"]
    return Rate(counts["passed"], total) if total else None


def pass_rates(grouping: Grouping, rows: Sequence[Row]) -> list[tuple[int, Rate]]:
    members = defaultdict(list)
    for row in rows:
        members[grouping.of(row)].append(row[1])
    return [(group, rate) for group in sorted(members) if (rate := pass_rate(members[group]))]


def causes(rows: Sequence[Row]) -> list[Cause]:
    """The commonest first, each with its share of all finished runs and its commonest messages."""
    messages: dict[str, Counter[str]] = defaultdict(Counter)
    for _, outcome in rows:
        if cause := cause_of(outcome.status, outcome.cause, outcome.message):
            messages[cause][outcome.message] += 1
    found = (
        Cause(
            name, Rate(texts.total(), len(rows)), [t for t, _ in texts.most_common(_MOST_MESSAGES)]
        )
        for name, texts in messages.items()
    )
    return sorted(found, key=lambda cause: -cause.rate.hits)
