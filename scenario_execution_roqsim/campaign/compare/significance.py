"""Two-sided tests of paired differences. Without a change, each is as likely negative as positive."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.stats import rankdata

# The exact distribution takes this many additions at most. Beyond that it is close to normal.
_MOST_WORK = 50_000_000


def sign_flip_p(differences: Sequence[int]) -> float:
    """The chance that random signs give a sum this far from 0. For ±1, it is McNemar's exact test."""
    sizes = [abs(difference) for difference in differences if difference]
    total, distance = sum(sizes), abs(sum(differences))
    if len(sizes) * total > _MOST_WORK:
        return math.erfc(distance / math.sqrt(2 * sum(size**2 for size in sizes)))
    # The chance of each sum of the sizes that have the rarer sign, up to the sum that was seen.
    chances = np.zeros((total - distance) // 2 + 1)
    chances[0] = 1
    for size in sizes:
        chances[size:] += chances[:-size].copy()
        chances /= 2
    return min(1.0, 2 * float(chances.sum()))


def signed_ranks(differences: Sequence[float]) -> list[int]:
    """Twice Wilcoxon's signed ranks, without the zeros. `sign_flip_p` of them is his test."""
    changed = np.array([difference for difference in differences if difference])
    return [round(rank) for rank in 2 * rankdata(np.abs(changed)) * np.sign(changed)]


def holm(p_values: Mapping[str, float]) -> dict[str, float]:
    """The p-values, adjusted for their number by Holm's method."""
    adjusted, highest = {}, 0.0
    for index, name in enumerate(sorted(p_values, key=p_values.__getitem__)):
        highest = max(highest, (len(p_values) - index) * p_values[name])
        adjusted[name] = min(1.0, highest)
    return adjusted


def fewest_samples(alpha: float, tests: int = 1) -> int:
    """How many differences, all of one sign, it takes to reach `alpha` in one of several tests."""
    return math.ceil(math.log2(2 * tests / alpha))
