"""`roqsim state`"""

import argparse
import dataclasses
import logging
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from roqsim.cli import recordings
from roqsim.cli.recordings import MOMENT_HELP, with_progress
from roqsim.errors import InputError
from roqsim.export import series
from roqsim.outputs.files import check_writable, replacing, write_bytes
from roqsim.recording import Recording, open_recording
from roqsim.recording.analysis.query import Query, Selection
from roqsim.recording.analysis.summary import summary
from roqsim.recording.read.rewrite import decimate
from roqsim.run import values
from roqsim.run.command_line import Parser

_SELECTORS = {
    "body": "Select the pose and twist of these bodies or entities, in the world frame.",
    "site": "Select the pose and twist of these sites.",
    "joint": "Select the position, velocity and effort of these joints.",
    "actuator": "Select the control and force of these actuators.",
    "sensor": "Compute these sensors again, and select their messages.",
}
_TABLES, _PICTURES = tuple(series.KINDS), (".png", ".svg", ".pdf", ".jpg")

_log = logging.getLogger("roqsim")


def main(argv: Sequence[str]) -> int:
    parser = build_parser()
    arguments = parser.parse_args(argv)
    selection = Selection(
        **{f.name: getattr(arguments, f.name) for f in dataclasses.fields(Selection)}
    )
    parser.refuse(_conflicts(arguments, selection))
    if arguments.decimate:
        with open_recording(arguments.state, arguments.episode) as recording:
            recordings.warn_of_defects(recording)
            report = _decimated(recording, arguments)
    else:
        with recordings.open_from(arguments) as recording:
            if arguments.check:
                report = summary(recording)
            elif arguments.onset:
                onset = recording.onset()
                report = {"moved": onset.time is not None, **onset._asdict()}
            else:
                report = _query(recording, selection, arguments)
    if report:
        print(series.to_json(report, 2 if arguments.check else None))
    return 0


def build_parser() -> Parser:
    parser = Parser(
        "roqsim state",
        "Read numbers from a recording. Selectors take glob patterns, and can be repeated. "
        "Without a selector, the root body of every entity is selected.",
    )
    add = parser.flag
    recordings.add_state_flags(parser)
    add("--at T", f"Print one moment as JSON: {MOMENT_HELP}. The default is the last sample.")
    for kind, meaning in _SELECTORS.items():
        add(f"--{kind} NAME", meaning, action="extend", nargs="+")
    contacts = "Select the contacts of an entity or a body, or all contacts if none is named."
    add("--contacts BODY", contacts, action="append", nargs="?", const="*")
    add("--out FILE", "Write a series as .csv or .npz, or one moment as .json.", type=Path)
    add("--plot FILE.png", "Plot the selection.", type=Path)
    add(
        "--over",
        "What --plot draws over. The default is the floor for bodies and sites, and otherwise time.",
        choices=("floor", "time"),
    )
    add = parser.exclusive()
    add("--check", "Verify the recording, and list what can be selected.")
    add("--onset", "Print the time at which the run starts to move.")
    factor = values.number(int, 1, 999_999_999)
    add("--decimate N", "Copy every Nth sample to --out FILE.npz.", type=factor)
    return parser


def _conflicts(arguments: argparse.Namespace, selection: Selection) -> dict[str, object]:
    out, plot, at = arguments.out, arguments.plot, arguments.at is not None
    span = arguments.start is not None or arguments.end is not None
    querying = at or span or plot or any(dataclasses.astuple(selection))
    return {
        "--check and --onset take no selector, moment or output": (
            (arguments.check or arguments.onset) and (querying or out)
        ),
        "--decimate takes --out FILE.npz, and no selector or moment": (
            arguments.decimate and (querying or not out)
        ),
        "--at is one moment, and --from, --to and --plot are for many": at and (span or plot),
        "--over needs --plot": arguments.over and not plot,
        f"--out ends in {' or '.join(_TABLES)}": out and out.suffix not in _TABLES,
        f"--plot ends in {' or '.join(_PICTURES)}": plot and plot.suffix not in _PICTURES,
        "a .json holds one moment: for a span, use .csv or .npz": (
            out and out.suffix == ".json" and (span or plot)
        ),
    }


def _decimated(recording: Recording, arguments: argparse.Namespace) -> dict[str, Any]:
    whole = arguments.episode is None
    path = decimate(recording, arguments.decimate, arguments.out, every_episode=whole)
    with open_recording(path) as decimated:
        rate = {"fps": float(decimated.fps), "capture_fps": decimated.fps.as_integer_ratio()}
        return {"out": str(path), "samples": len(decimated.store.samples), **rate}


def _query(
    recording: Recording, selection: Selection, arguments: argparse.Namespace
) -> dict[str, Any]:
    out, plot = arguments.out, arguments.plot
    if out and os.path.exists(f"{out}.part"):
        raise InputError(f"{out} is the name of a recording that is not packed yet; choose another")
    if out:
        check_writable(out, series.KINDS[out.suffix])
    if plot:
        from roqsim.export.plot import PLOT

        check_writable(plot, PLOT)
    tabular = out and out.suffix != ".json"
    span = arguments.start is not None or arguments.end is not None
    if arguments.at is None and (tabular or span or plot):
        query = Query(recording, selection, recording.indices(arguments.start, arguments.end))
        return _write_series(query, out, plot, arguments.over)
    sample = recording[-1] if arguments.at is None else recording.at(arguments.at)
    if arguments.at is None:
        _log.info("no --at was given, so this is the last sample, at %g s", sample.sim_time)
    query = Query(recording, selection, range(sample.index, sample.index + 1))
    if tabular:
        return _write_series(query, out, None, None)
    asked = {} if arguments.at is None else {"requested": recording.moment(arguments.at)}
    moment = asked | series.moment(query, sample)
    if out:
        write_bytes(out, series.to_json(moment).encode(), series.KINDS[out.suffix])
    return moment


def _write_series(
    query: Query, out: Path | None, plot: Path | None, over: str | None
) -> dict[str, Any]:
    """With no file to write, the CSV goes to stdout, and there is no report."""
    recording, indices = query.recording, query.indices
    if not (out or plot):
        series.write_csv(query, map(recording.__getitem__, indices), sys.stdout)
        return {}
    if out and out.suffix == ".csv":
        with (
            replacing(out, series.KINDS[out.suffix]) as draft,
            draft.open("w", encoding="utf-8") as text,
            with_progress(recording, indices) as samples,
        ):
            series.write_csv(query, samples, text)
    if plot or (out and out.suffix == ".npz"):
        with with_progress(recording, indices) as samples:
            arrays = series.collect(query, samples)
        if out and out.suffix == ".npz":
            with replacing(out, series.KINDS[out.suffix]) as draft, draft.open("wb") as file:
                series.write_npz(query, arrays, file)
        if plot:
            from roqsim.export.plot import draw

            placed = all(subject.kind in ("body", "site") for subject in query.subjects)
            draw(query, arrays, plot, over_floor=over == "floor" if over else placed)
    written = {key: str(path) for key, path in (("out", out), ("plot", plot)) if path}
    first, last = recording.times[[indices[0], indices[-1]]]
    return written | {"samples": len(indices), "from": first, "to": last}
