"""Time is a count of steps, and everything periodic is due on an exact rational rate."""

import sys
from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import Generic, TypeVar

Task = TypeVar("Task")

NEVER = sys.maxsize


def exact(value: float) -> Fraction:
    """The fraction that a person meant by `value`: 1/500 for 0.002."""
    return Fraction(value).limit_denominator(10**9)


def period(rate_hz: float, timestep: Fraction) -> Fraction:
    """Steps between two events. Nothing happens more than once a step."""
    return max(1 / (exact(rate_hz) * timestep), Fraction(1))


class Ticker(Generic[Task]):
    """Tasks that are due together: at step ceil(k * period), for each period and every k."""

    __slots__ = ("_periods", "_stride", "due", "tasks")

    def __init__(self, periods: tuple[Fraction, ...]) -> None:
        self._periods = [(p.numerator, p.denominator) for p in periods]
        whole = len(periods) == 1 and periods[0].denominator == 1
        self._stride = periods[0].numerator if whole else 0
        self.due = 0
        self.tasks: tuple[Task, ...] = ()

    def after(self, step: int) -> int:
        """The first due step later than `step`."""
        if stride := self._stride:
            return step - step % stride + stride
        return min(-(-(step * den // num + 1) * num // den) for num, den in self._periods)


class Schedule(Generic[Task]):
    """A set of tickers. Its owner runs the tasks, in a loop too hot for another call."""

    def __init__(self) -> None:
        self._by_periods: dict[tuple[Fraction, ...], Ticker[Task]] = {}
        self.tickers: tuple[Ticker[Task], ...] = ()
        self.due = NEVER

    def add(self, periods: Iterable[Fraction], task: Task, first: int) -> Callable[[], None]:
        """Schedule `task` from step `first` on. Returns a function that removes it."""
        distinct = set(periods)
        needed = tuple(
            sorted(p for p in distinct if not any(p != q and p % q == 0 for q in distinct))
        )
        ticker = self._by_periods.get(needed)
        if ticker is None:
            ticker = self._by_periods[needed] = Ticker(needed)
            ticker.due = ticker.after(first - 1)
        ticker.tasks += (task,)
        self._index()

        def remove() -> None:
            ticker.tasks = tuple(other for other in ticker.tasks if other is not task)
            self._index()

        return remove

    def update(self) -> None:
        """Recompute `due` after tickers have moved on."""
        due = NEVER
        for ticker in self.tickers:  # Several times faster than min() over a generator.
            if ticker.due < due:
                due = ticker.due
        self.due = due

    def rewind(self) -> None:
        """Make everything due at step 0."""
        for ticker in self.tickers:
            ticker.due = 0
        self._index()

    def _index(self) -> None:
        self._by_periods = {p: ticker for p, ticker in self._by_periods.items() if ticker.tasks}
        # Fastest first, so that the clock goes out ahead of the messages it stamps.
        self.tickers = tuple(self._by_periods[p] for p in sorted(self._by_periods))
        self.update()
