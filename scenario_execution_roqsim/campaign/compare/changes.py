"""What differs between paired runs by more than chance."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal, NamedTuple

from scenario_execution_roqsim.campaign.compare import significance
from scenario_execution_roqsim.campaign.compare.pairing import Pair, Pairing, levels_key
from scenario_execution_roqsim.campaign.reading import Results
from scenario_execution_roqsim.metrics import built_in, in_order

Finding = Literal["worse", "better", "changed", "small", "chance", "same"]
Conclusion = Literal["regression", "incomplete", "too few runs", "no regression"]

# With fewer trials than this, a test across trials could find very little.
_ENOUGH_TRIALS = 20
_PLACE_KINDS = ("world", "robot", "goal")
_DIGITS = 9  # Differences beyond these decimals are rounding.


class Change(NamedTuple):
    """`a` and `b` are means over `pairs` pairs. `relative` is None where A's is 0 and B's is not."""

    name: str
    a: float
    b: float
    relative: float | None
    pairs: int
    p: float
    finding: Finding


@dataclass(frozen=True)
class Comparison:
    """`sample_factors` are those whose levels make a sample, or None if each pair is one.

    `gaps` are the reasons why a regression could be hidden. `untested` has the metrics that differ in
    too few samples to be found, or that only one side has, with the reason for each.
    """

    samples: int
    sample_factors: list[str] | None
    samples_needed: int
    pass_rate: Change | None
    metrics: list[Change]
    untested: dict[str, str]
    now_fail: list[Pair]
    now_pass: list[Pair]
    gaps: list[str]

    @property
    def worse(self) -> list[str]:
        changes = (self.pass_rate, *self.metrics)
        return [change.name for change in changes if change and change.finding == "worse"]

    @property
    def conclusion(self) -> Conclusion:
        if self.worse:
            return "regression"
        if self.gaps:
            return "incomplete"
        return "too few runs" if self.samples < self.samples_needed else "no regression"


def compare(a: Results, b: Results, pairing: Pairing, alpha: float, least: float) -> Comparison:
    """A metric's change counts only if it is at least the share `least` of A's mean."""
    pairs = [pair for pair in pairing.pairs if pair.a.is_verdict and pair.b.is_verdict]
    factors, samples = _samples(pairs, pairing.factors)
    metrics, untested = _metrics(pairs, samples, alpha, least)
    return Comparison(
        samples=len(samples),
        sample_factors=factors,
        samples_needed=significance.fewest_samples(alpha),
        pass_rate=_pass_rate(pairs, samples, alpha) if pairs else None,
        metrics=metrics,
        untested=untested,
        now_fail=[pair for pair in pairs if pair.a.passed and not pair.b.passed],
        now_pass=[pair for pair in pairs if pair.b.passed and not pair.a.passed],
        gaps=list(_gaps(a, b, pairing)),
    )


def _samples(
    pairs: Sequence[Pair], kinds: dict[str, str]
) -> tuple[list[str] | None, list[list[Pair]]]:
    """Groups of pairs that are independent of each other. Runs to one goal tend to end alike."""
    for names in ([name for name, kind in kinds.items() if kind in _PLACE_KINDS], list(kinds)):
        trials: dict[tuple[str, ...], list[Pair]] = defaultdict(list)
        for pair in pairs:
            trials[levels_key(pair.a, names)].append(pair)
        if len(trials) >= _ENOUGH_TRIALS:
            return names if len(trials) < len(pairs) else None, list(trials.values())
    samples = []
    for trial in trials.values():  # Seeds that change nothing are one run, done several times.
        ends = {(a.digest, a.status, b.digest, b.status) for a, b in trial}
        copies = len(ends) == 1 and trial[0].a.digest and trial[0].b.digest
        samples += [trial] if copies else [[pair] for pair in trial]
    return None, samples


def _pass_rate(pairs: Sequence[Pair], samples: Sequence[Sequence[Pair]], alpha: float) -> Change:
    gains = [sum(b.passed - a.passed for a, b in sample) for sample in samples]
    p = significance.sign_flip_p(gains)
    before, after = fmean(a.passed for a, _ in pairs), fmean(b.passed for _, b in pairs)
    finding: Finding = "chance" if any(a.passed != b.passed for a, b in pairs) else "same"
    if p <= alpha:
        finding = "worse" if after < before else "better"
    return Change("pass rate", before, after, _relative(before, after), len(pairs), p, finding)


def _comparable(name: str, pair: Pair) -> bool:
    """A run that fails ends early, which makes most of its figures look better."""
    match name.rpartition(".")[2]:
        case "barn_score":  # It is defined for a failure, as 0.
            return True
        case "collisions":
            return pair.a.passed == pair.b.passed
    return pair.a.passed and pair.b.passed


def _values(name: str, sample: Sequence[Pair]) -> list[tuple[float, float]]:
    return [
        (pair.a.metrics[name], pair.b.metrics[name])
        for pair in sample
        if name in pair.a.metrics and name in pair.b.metrics and _comparable(name, pair)
    ]


def _metrics(
    pairs: Sequence[Pair], samples: Sequence[Sequence[Pair]], alpha: float, least: float
) -> tuple[list[Change], dict[str, str]]:
    in_a = {name for pair in pairs for name in pair.a.metrics}
    in_b = {name for pair in pairs for name in pair.b.metrics}
    values, ranks, untested = {}, {}, {}
    for name in in_order(in_a | in_b):
        if groups := [group for sample in samples if (group := _values(name, sample))]:
            values[name] = groups
            differences = [round(fmean(b - a for a, b in group), _DIGITS) for group in groups]
            ranks[name] = significance.signed_ranks(differences)
        elif name in in_a and name in in_b:
            untested[name] = "no pair has it in runs that can be compared"
        else:
            untested[name] = f"only {'A' if name in in_a else 'B'} has it"
    adjusted = significance.holm({n: significance.sign_flip_p(r) for n, r in ranks.items() if r})
    changes = []
    for name, groups in values.items():
        before, after = (fmean(value[i] for group in groups for value in group) for i in (0, 1))
        relative, p = _relative(before, after), adjusted.get(name, 1.0)
        finding: Finding = "chance" if ranks[name] else "same"
        if p <= alpha:
            large = relative is None or abs(relative) >= least
            # The test is about the ranks. A mean that moved the other way is due to a few runs.
            agree = sum(ranks[name]) * (after - before) > 0
            finding = _direction(name, after > before) if large and agree else "small"
        elif ranks[name] and len(groups) < (
            need := significance.fewest_samples(alpha, len(adjusted))
        ):
            untested[name] = f"finding a change takes {need} samples, and it has {len(groups)}"
        changes.append(Change(name, before, after, relative, sum(map(len, groups)), p, finding))
    return changes, untested


def _direction(name: str, rose: bool) -> Finding:
    if not (metric := built_in(name)) or not metric.better:
        return "changed"
    return "better" if rose == (metric.better == "higher") else "worse"


def _relative(before: float, after: float) -> float | None:
    if before == 0:
        return None if after else 0.0
    return (after - before) / abs(before)


def _gaps(a: Results, b: Results, pairing: Pairing) -> Iterable[str]:
    """A missing run or verdict is harmless only if no run of the other campaign could pair with it."""
    sides = ((a, b, pairing.only_b), (b, a, pairing.only_a))
    for index, (results, other, unpaired) in enumerate(sides):
        missing = results.size - len(results.runs)
        if missing and (unpaired or len(other.runs) < other.size):
            yield f"{results.folder} has not done {missing} of its {results.size} runs"
        if lost := [pair[index] for pair in pairing.pairs if not pair[index].is_verdict]:
            yield (
                f"{results.folder} has no verdict for {len(lost)} of its paired runs, "
                f"such as {lost[0].id} ({lost[0].cause})"
            )
