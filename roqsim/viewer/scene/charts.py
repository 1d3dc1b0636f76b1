"""A server's charts, put together from the parts that its frames carry."""

import bisect
from collections.abc import Iterable

from roqsim.stream.protocol.frame import Chart

MOST_SAMPLES = 600


def updated(known: Iterable[Chart], sent: Iterable[Chart]) -> tuple[Chart, ...]:
    """The charts that were `sent`, with the titles and the earlier samples that are `known`.

    A sample replaces those of its own time and later, so a series starts again when time does.
    """
    before = {chart.tag: chart for chart in known}
    return tuple(_joined(before.get(chart.tag), chart) for chart in sent)


def _joined(old: Chart | None, new: Chart) -> Chart:
    if old and new.title is None:
        new = new._replace(title=old.title, names=old.names, labels=old.labels)
    if new.times is None:
        return new
    count = min(len(new.times), len(new.values))
    times, rows = new.times[:count], new.values[:count]
    if old and old.times:
        kept = bisect.bisect_left(old.times, times[0]) if times else len(old.times)
        times, rows = old.times[:kept] + times, old.values[:kept] + rows
    return new._replace(times=times[-MOST_SAMPLES:], values=rows[-MOST_SAMPLES:])
