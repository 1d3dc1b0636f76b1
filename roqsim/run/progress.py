"""Progress of long work, on stderr: a bar at a terminal, or a few lines in a log."""

import logging
import sys
import time
from collections.abc import Generator, Iterable
from typing import TypeVar

Item = TypeVar("Item")

_LINES = 5

_log = logging.getLogger("roqsim")


def track(items: Iterable[Item], total: int, unit: str) -> Generator[Item, None, None]:
    """Yield the `total` items, and show the progress. Close the generator if you stop early."""
    if sys.stderr.isatty():
        from rich import progress
        from rich.console import Console

        columns = progress.BarColumn(), progress.MofNCompleteColumn(), unit
        with progress.Progress(
            *columns, progress.TimeRemainingColumn(), console=Console(stderr=True)
        ) as bar:
            yield from bar.track(items, total)
        return
    start = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if done * _LINES // total > (done - 1) * _LINES // total:
            _log.info("%d of %d %s in %.0f s", done, total, unit, time.monotonic() - start)
