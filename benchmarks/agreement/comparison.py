"""Running the trials, and saying where the simulators differ."""

import logging
import shutil
from collections.abc import Iterator
from typing import NamedTuple

from benchmarks.agreement.measures import MEASURES, Measure
from benchmarks.agreement.mechanics import Mechanics
from benchmarks.agreement.simulators import MissingBindingsError, in_gazebo, in_roqsim
from benchmarks.agreement.trials import ARC, SPOT, Track, Trial
from benchmarks.measure import Figure

_TOLERANCE = 0.05
_INSTALL = """To install it:
  micromamba create -n gazebo -c conda-forge gz-sim gz-tools gz-math-python gz-msgs-python \\
    gz-transport-python sdformat-python
Then add that environment's bin folder to the end of PATH."""


class _Row(NamedTuple):
    what: str
    measure: Measure
    here: float
    gazebo: float
    expected: float | None

    @property
    def differs(self) -> bool:
        return self.measure.difference(self.here, self.gazebo) > _TOLERANCE

    def error(self, value: float) -> float:
        return 0.0 if self.expected is None else self.measure.difference(value, self.expected)

    @property
    def verdict(self) -> str:
        if not self.differs:
            return "agree"
        if self.expected is None:
            return "undecided"
        name, value = min(
            ("here", self.here), ("Gazebo", self.gazebo), key=lambda v: self.error(v[1])
        )
        return name if self.error(value) <= _TOLERANCE else "neither"

    def __str__(self) -> str:
        values = (self.here, self.gazebo, self.expected)
        numbers = "".join(f"{'-' if v is None else format(v, '.4g'):>11}" for v in values)
        return f"{f'{self.what} ({self.measure.unit})':<58}{numbers}  {self.verdict}"


def _rows(base: str, trial: Trial, here: Track, gazebo: Track) -> Iterator[_Row]:
    mechanics = Mechanics(base, trial)
    for measure in MEASURES[trial]:
        if measure.only in (None, base):
            what = f"{base}, {trial.name}: {measure.name}"
            yield _Row(
                what, measure, measure.of(here), measure.of(gazebo), measure.expected(mechanics)
            )


def _with_skid_track(trial: Trial) -> Iterator[Figure]:
    """Gazebo has no such repair, so the command is the yardstick."""
    rate = next(measure for measure in MEASURES[trial] if measure.name == "turn rate")
    for base in trial.bases:
        if Mechanics(base, trial).skids:
            share = rate.of(in_roqsim(base, trial, skid_track=True)) / trial.command[2]
            yield Figure(f"{base}, {trial.name}: turn rate with skid_track", share, "x command")


def motion(*, everything: bool = False) -> Iterator[Figure]:
    if not shutil.which("gz"):
        print(f"Gazebo is not on PATH, so the comparison with it is skipped. {_INSTALL}")
        return
    logging.getLogger("roqsim").setLevel(logging.ERROR)  # Every load would list its repairs.
    rows: list[_Row] = []
    try:
        for trial in MEASURES:
            for base, track in in_gazebo(trial).items():
                rows += _rows(base, trial, in_roqsim(base, trial), track)
    except MissingBindingsError as error:
        print(f"Gazebo lacks Python bindings ({error}), so the comparison is skipped. {_INSTALL}")
        return
    print(f"{'':<58}{'Here':>11}{'Gazebo':>11}{'Mechanics':>11}  Right")
    for row in rows:
        if everything or row.differs or row.error(row.here) > _TOLERANCE:
            print(row)
    verdicts = [row.verdict for row in rows]
    for verdict, words in (
        ("agree", "are within 5% of Gazebo's"),
        ("here", "differ, and are right here"),
        ("Gazebo", "differ, and are right in Gazebo"),
        ("neither", "differ, and are right in neither"),
        ("undecided", "differ, and have no value by mechanics"),
    ):
        yield Figure(f"Figures of motion that {words}", verdicts.count(verdict), f"of {len(rows)}")
    errors = [(r.error(r.here), r.error(r.gazebo)) for r in rows if r.expected is not None]
    for name, each in zip(("here", "in Gazebo"), zip(*errors, strict=True), strict=True):
        right = sum(error <= _TOLERANCE for error in each)
        yield Figure(f"Figures that are within 5% of mechanics {name}", right, f"of {len(each)}")
    for trial in (SPOT, ARC):
        yield from _with_skid_track(trial)
