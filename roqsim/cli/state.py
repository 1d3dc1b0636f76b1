"""`roqsim state`"""

import argparse
import dataclasses
import logging
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from roqsim.cli.flags import recording_options
from roqsim.cli.flags.recording_options import with_progress
from roqsim.errors import InputError
from roqsim.export import series
from roqsim.outputs.files import check_writable, replacing, write_bytes
from roqsim.recording import Recording, open_recording
from roqsim.recording.analysis.query import Query, Selection
from roqsim.recording.analysis.summary import summary
from roqsim.recording.read.rewrite import decimate

_SELECTORS = {
    "body": "a body's or an entity's pose and twist in the world",
    "site": "the same of a site",
    "joint": "a joint's position, velocity and effort",
    "actuator": "an actuator's control and force",
    "sensor": "run one of the world's sensors again",
}
_TABLES, _PICTURES = tuple(series.KINDS), (".png", ".svg", ".pdf", ".jpg")

_log = logging.getLogger("roqsim")


def main(argv: Sequence[str]) -> int:
    parser = _parser()
    arguments = parser.parse_args(argv)
    selection = Selection(
        **{f.name: getattr(arguments, f.name) for f in dataclasses.fields(Selection)}
    )
    if conflict := _conflict(arguments, selection):
        parser.error(conflict)
    if arguments.decimate:
        with open_recording(arguments.state, arguments.episode) as recording:
            recording_options.say_what_is_amiss(recording)
            report = _decimated(recording, arguments)
    else:
        with recording_options.open_from(arguments) as recording:
            if arguments.check:
                report = summary(recording)
            elif arguments.onset:
                onset = recording.onset()
                report = {"moved": onset.time is not None, **onset._asdict()}
            else:
                report = _answer(recording, selection, arguments)
    if report:
        print(series.to_json(report, 2 if arguments.check else None))
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="roqsim state",
        description="Read numbers out of a recording. Selectors take globs, and can be repeated. "
        "Without any, every entity's root is selected.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    recording_options.add_state_flags(parser, required=True)
    add("--at", metavar="T", help="one moment, as JSON: seconds, onset or onset+N")
    recording_options.add_span_flags(parser)
    for kind, meaning in _SELECTORS.items():
        add(f"--{kind}", action="extend", nargs="+", default=[], metavar="NAME", help=meaning)
    add(
        "--contacts",
        action="append",
        nargs="?",
        const="*",
        default=[],
        metavar="BODY",
        help="the contacts of an entity or a body, or all of them",
    )
    add("--out", type=Path, metavar="FILE", help="a series as .csv or .npz, or a moment as .json")
    add("--plot", type=Path, metavar="FILE.png", help="draw the selection")
    add(
        "--over",
        choices=("floor", "time"),
        help="what --plot draws over (default: the floor plan, if only bodies and sites are selected)",
    )
    instead = parser.add_mutually_exclusive_group().add_argument
    instead("--check", action="store_true", help="verify the recording and list what it offers")
    instead("--onset", action="store_true", help="say when the run starts to move")
    instead("--decimate", type=_factor, metavar="N", help="copy every Nth sample to --out FILE.npz")
    return parser


def _factor(text: str) -> int:
    if not (text.isdecimal() and len(text) < 10 and int(text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 to 999999999")
    return int(text)


def _conflict(arguments: argparse.Namespace, selection: Selection) -> str | None:
    out, plot, at = arguments.out, arguments.plot, arguments.at is not None
    span = arguments.start is not None or arguments.end is not None
    querying = at or span or plot or any(dataclasses.astuple(selection))
    conflicts = {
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
    return next((message for message, found in conflicts.items() if found), None)


def _decimated(recording: Recording, arguments: argparse.Namespace) -> dict[str, Any]:
    whole = arguments.episode is None
    path = decimate(recording, arguments.decimate, arguments.out, every_episode=whole)
    with open_recording(path) as thin:
        rate = {"fps": float(thin.fps), "capture_fps": thin.fps.as_integer_ratio()}
        return {"out": str(path), "samples": len(thin.store.samples), **rate}


def _answer(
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
