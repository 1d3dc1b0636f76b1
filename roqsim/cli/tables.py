"""Aligned text tables. A row is never wrapped, so that grep finds it whole."""

from collections.abc import Iterable, Iterator, Sequence


def columns(rows: Iterable[Sequence[str]]) -> Iterator[str]:
    table = list(rows)
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        yield ("  " + "  ".join(map(str.ljust, row, widths))).rstrip()
