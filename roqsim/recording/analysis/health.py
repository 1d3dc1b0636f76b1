"""Checks for what can go wrong in a run without an error. The names of the checks are public."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from roqsim.errors import InputError
from roqsim.recording.analysis.run import WINDOW, ListedEntity, Run
from roqsim.recording.format import files

FAILED = 5
# Within the window: metres that a robot must move, and simulated seconds that must pass.
MIN_TRAVEL = 0.01
MIN_ADVANCE = 5.0

Track = list[tuple[float, bytes]]


@dataclass
class Report:
    findings: list[dict[str, str]] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    exit: int = 0
    state: dict[str, Any] = field(default_factory=dict)

    def find(self, level: Literal["warn", "error"], check: str, detail: str) -> None:
        self.findings.append({"level": level, "check": check, "detail": detail})
        if level == "error":
            self.exit = FAILED

    def skip(self, check: str, reason: str) -> None:
        self.skipped.append(f"{check}: {reason}")


def check_run(run: Run, robots: Sequence[str], now: float, *, watching: bool) -> Report:
    """`now` is Unix time. The time since the last row counts as a stall only while `watching`."""
    run.refresh()
    report, rows = Report(), run.clock.rows
    if run.status == "dead":
        kept = run.part if run.part.exists() else run.archive
        report.find("error", "run-dead", f"the run did not end on purpose; {kept} has what it left")
    else:
        report.notes.append(_STATUS[run.status])
    for flaw in run.flaws:
        report.find("warn", "run-flawed", flaw)
    silence_counts = watching and run.status in ("running", "unknown")
    if _check_start(run, now if silence_counts or run.status == "running" else None, report):
        _check_rate(run, now if silence_counts else None, report)
    if run.status == "running" and rows and not watching and now - rows[-1][0] > WINDOW:
        report.notes.append(
            f"no sample for {now - rows[-1][0]:.0f} s; --watch counts that as a stall"
        )
    tracks: dict[str, Track] = defaultdict(list)
    for time, (frame, values) in run.poses.rows if run.poses else ():
        tracks[frame].append((time, values))
    try:
        _check_motion(run, robots, tracks, report)
        report.state = _state(run, tracks)
    except ValueError as error:
        raise InputError(f"the pose series cannot be read: {error}") from None
    for tail in (run.clock, run.poses):
        if tail and tail.unread:
            report.notes.append(f"{tail.unread} older bytes of {tail.path.name} were left unread")
    if not rows and not report.exit:
        report.exit = InputError.exit_code
    return report


_STATUS = {
    "running": "the run is going",
    "ended": "the run has ended",
    "unknown": "there is no recording beside the clock map, so the run may or may not be going",
}


def _advance(rows: Iterable[tuple[float, float]], since: float) -> float:
    """Simulated seconds gained after a wall time. A reset neither gains nor loses any."""
    total = 0.0
    for (start, before), (end, after) in itertools.pairwise(rows):
        if end > since and after > before:
            total += (after - before) * ((end - since) / (end - start) if start < since else 1.0)
    return total


def _check_start(run: Run, now: float | None, report: Report) -> bool:
    """Whether simulated time has started."""
    rows = run.clock.rows
    if any(time > 0 for _, time in rows) and (run.clock.unread or _advance(rows, -math.inf)):
        return True
    end = rows[-1][0] if now is None and rows else now
    waited = end - run.started if end is not None and run.started is not None else 0.0
    if waited - run.sample_period >= WINDOW:
        report.find(
            "error", "sim-time-start", f"simulated time has not started after {waited:.0f} s"
        )
    else:
        report.skip(
            "sim-time-start", f"simulated time has not started, and has had under {WINDOW:g} s"
        )
    report.skip("sim-time-rate", "simulated time has not started")
    return False


def _check_rate(run: Run, now: float | None, report: Report) -> None:
    rows = run.clock.rows
    end = rows[-1][0] if now is None else max(now, rows[-1][0])
    gained = _advance(rows, end - WINDOW)
    if gained + (0.0 if now is None else run.sample_period) >= MIN_ADVANCE:
        return
    if end - rows[0][0] < WINDOW:
        report.skip("sim-time-rate", f"the record covers under {WINDOW:g} s of wall time")
    else:
        detail = f"simulated time gained {gained:.3g} s in the last {WINDOW:g} s of wall time"
        report.find("error", "sim-time-rate", f"{detail}, and {MIN_ADVANCE:g} s is the minimum")


def _check_motion(
    run: Run, robots: Sequence[str], tracks: dict[str, Track], report: Report
) -> None:
    """A robot moves if any of its links does, so a fixed arm can pass too."""
    check, entity_list = "robot-motion", {entity.name: entity for entity in run.entity_list or ()}
    names = robots or [m.name for m in entity_list.values() if m.kind == "robot" and m.present]
    if run.poses is None:
        return report.skip(check, "there is no pose series: run with ROQSIM_SIM_POSES=1")
    if not names:
        reason = (
            "there is no entities.json"
            if run.entity_list is None
            else "entities.json has no robot that is present"
        )
        return report.skip(check, f"{reason}, and no --robot was given")
    if not tracks:
        return report.skip(check, "the pose series has no rows yet")
    for name in names:
        links = _links(name, entity_list.get(name), tracks)
        if not links:
            report.find("warn", check, f"{name} does not appear in {run.poses.path.name}")
        elif any(map(_moved, links)):
            continue
        elif (span := max(track[-1][0] - track[0][0] for track in links)) < WINDOW - 1e-6:
            report.skip(check, f"{name} has stood still, but for only {span:.3g} simulated s")
        else:
            detail = f"moved under {MIN_TRAVEL * 100:g} cm in the last {WINDOW:g} simulated s"
            report.find("warn", check, f"{name} {detail}")
    return None


def _links(name: str, entity: ListedEntity | None, tracks: dict[str, Track]) -> list[Track]:
    """The tracks of an entity's links, or of one body by its full or its short name."""
    if entity is None and files.csv_cell(name) in tracks:
        return [tracks[files.csv_cell(name)]]
    body = files.csv_cell(entity.body) if entity else None
    prefix = files.csv_cell(f"{name}/").removesuffix('"')
    return [
        track
        for frame, track in tracks.items()
        if frame == body or frame.startswith(prefix) or (not entity and frame.endswith(f"/{name}"))
    ]


def _moved(track: Track) -> bool:
    """Whether it was ever away from its first position, so that driving a circle counts."""
    origin = _numbers(track[0][1], 3)
    return any(math.dist(origin, _numbers(at, 3)) >= MIN_TRAVEL for _, at in reversed(track))


def _numbers(values: bytes, count: int | None = None) -> list[float]:
    return list(map(float, values.split(b",")[:count]))


def _state(run: Run, tracks: dict[str, Track]) -> dict[str, Any]:
    rows = run.clock.rows
    wall, time = rows[-1] if rows else (None, None)
    span = min(WINDOW, rows[-1][0] - rows[0][0]) if rows else 0.0
    listed = [(m.name, m.kind, files.csv_cell(m.body)) for m in run.entity_list or () if m.present]
    entities = []
    for name, kind, frame in (
        listed if run.entity_list is not None else [(f, None, f) for f in tracks]
    ):
        if frame in tracks:
            stamp, values = tracks[frame][-1][0], _numbers(tracks[frame][-1][1])
            parts = values[:3], values[3:7], values[7:10], values[10:]
            keys = "position", "orientation", "twist_linear", "twist_angular"
            entity = {"name": name, "kind": kind, "sim_ts": stamp}
            entities.append(entity | dict(zip(keys, parts, strict=True)))
    rate = _advance(rows, rows[-1][0] - span) / span if span else None
    return {"sim_ts": time, "wall_ts": wall, "rate": rate, "entities": entities}
