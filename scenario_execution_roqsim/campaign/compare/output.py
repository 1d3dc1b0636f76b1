"""A comparison as text, and as JSON."""

from collections.abc import Iterator, Sequence
from typing import Any

from scenario_execution_roqsim.campaign.compare.changes import Change, Comparison
from scenario_execution_roqsim.campaign.compare.pairing import Pair, Pairing
from scenario_execution_roqsim.campaign.reading import level_text

_MOST_LISTED = 20
_FINDINGS = {
    "worse": "WORSE",
    "better": "better",
    "changed": "changed",
    "small": "too small to count",
    "chance": "within chance",
    "same": "the same",
}


def as_json(pairing: Pairing, comparison: Comparison) -> dict[str, Any]:
    def flipped(pairs: Sequence[Pair]) -> list[dict[str, Any]]:
        return [
            {"a": a.id, "b": b.id, "levels": b.levels, "cause": a.cause or b.cause}
            for a, b in pairs
        ]

    return {
        "format": "roqsim_ros_bridge.comparison",
        "format_version": 1,
        "conclusion": comparison.conclusion,
        "pairs": len(pairing.pairs),
        "paired_by": list(pairing.factors),
        "seeds": pairing.seeds,
        "settings": pairing.settings,
        "only_a": [run.id for run in pairing.only_a],
        "only_b": [run.id for run in pairing.only_b],
        "samples": comparison.samples,
        "pass_rate": comparison.pass_rate._asdict() if comparison.pass_rate else None,
        "metrics": [change._asdict() for change in comparison.metrics],
        "untested": comparison.untested,
        "now_fail": flipped(comparison.now_fail),
        "now_pass": flipped(comparison.now_pass),
        "gaps": comparison.gaps,
    }


def as_text(pairing: Pairing, comparison: Comparison) -> str:
    parts = (
        _paired(pairing, comparison),
        _table(comparison),
        _flipped("Passed in A and failed in B", comparison.now_fail, pairing),
        _flipped("Failed in A and passed in B", comparison.now_pass, pairing),
        _conclusion(comparison),
    )
    return "\n\n".join(filter(None, ("\n".join(map(_printable, part)) for part in parts)))


def _printable(line: str) -> str:
    """Levels and causes are the user's text, which must not act on the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)


def _paired(pairing: Pairing, comparison: Comparison) -> Iterator[str]:
    by = [*pairing.factors, *["seed"] * (len(pairing.seeds) > 1)]
    yield f"Pairs of runs: {len(pairing.pairs)}{', by ' * bool(by)}{', '.join(by)}"
    if other := [f"{_seed(a)} with {_seed(b)}" for a, b in pairing.seeds if a != b]:
        yield f"Seeds paired by position: {_some(other)}"
    for name, (a, b) in pairing.settings.items():
        yield f"{name}: {'not set' if a is None else a} in A, {'not set' if b is None else b} in B"
    for side, runs in (("A", pairing.only_a), ("B", pairing.only_b)):
        if runs:
            yield f"Left over in {side}: {len(runs)} ({_some([run.id for run in runs])})"
    if comparison.sample_factors:
        same = ", ".join(comparison.sample_factors)
        yield f"Samples: {comparison.samples}, since the runs with the same {same} count as one"
    elif pairing.seeds[1:]:
        yield (
            f"Samples: {comparison.samples}. The seeds count as samples, "
            "so the findings hold for these trials only."
        )


def _seed(seed: int | None) -> str:
    return "the world's" if seed is None else str(seed)


def _some(items: Sequence[str]) -> str:
    return ", ".join([*items[:5], *["..."] * (len(items) > 5)])


def _table(comparison: Comparison) -> Iterator[str]:
    if not (rate := comparison.pass_rate):
        return
    points = f"{100 * (rate.b - rate.a):+.1f} points"
    rows = [
        ["", "A", "B", "change", "pairs", "p", ""],
        _row(rate, f"{rate.a:.1%}", f"{rate.b:.1%}", points),
    ]
    for metric in comparison.metrics:
        size = "from 0" if metric.relative is None else f"{metric.relative:+.1%}"
        rows.append(_row(metric, f"{metric.a:.4g}", f"{metric.b:.4g}", size))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *numbers, finding in rows:
        cells = map(str.rjust, numbers, widths[1:])
        yield "  ".join([name.ljust(widths[0]), *cells, finding]).rstrip()
    for name, reason in comparison.untested.items():
        yield f"{name} cannot be judged: {reason}"


def _row(change: Change, *cells: str) -> list[str]:
    p = f"{change.p:.2g}" if change.p >= 0.0001 else "<0.0001"
    return [change.name, *cells, str(change.pairs), p, _FINDINGS[change.finding]]


def _flipped(title: str, pairs: Sequence[Pair], pairing: Pairing) -> Iterator[str]:
    if pairs:
        yield f"{title}: {len(pairs)}"
    for a, b in pairs[:_MOST_LISTED]:
        names = [name for name in b.levels if name in pairing.factors or name == "seed"]
        levels = ", ".join(f"{name}={level_text(b.levels[name])}" for name in names)
        yield f"  A {a.id}, B {b.id}{f' ({levels})' * bool(levels)}: {a.cause or b.cause}"
    if len(pairs) > _MOST_LISTED:
        yield f"  and {len(pairs) - _MOST_LISTED} more, which --json lists"


def _conclusion(comparison: Comparison) -> Iterator[str]:
    yield from comparison.gaps
    yield {
        "regression": f"Regression: B is worse in {', '.join(comparison.worse)}",
        "incomplete": "Incomplete: these runs could hide a regression; run their campaign again",
        "too few runs": (
            f"Too few runs to detect any change: that takes {comparison.samples_needed} "
            f"independent samples, and these runs give {comparison.samples}"
        ),
        "no regression": "No regression found",
    }[comparison.conclusion]
