"""The flags of the commands that read a recording."""

import argparse
import logging
from collections.abc import Generator
from contextlib import closing
from typing import TYPE_CHECKING

from roqsim.cli.progress import track

if TYPE_CHECKING:
    from roqsim.recording import Recording, Sample

# Fewer samples are done before a progress bar could be read.
_LONG = 2500

_log = logging.getLogger("roqsim")


def add_state_flags(
    parser: argparse.ArgumentParser, required: bool, *, moments: bool = True
) -> None:
    parser.add_argument(
        "--state", required=required, metavar="FILE", help="a recording: .npz or .npz.part"
    )
    parser.add_argument(
        "--episode",
        type=int,
        metavar="N",
        help="which stretch between time resets, from 0 (default: the last)",
    )
    parser.set_defaults(onset_select="auto")
    if moments:
        parser.add_argument(
            "--onset-select",
            metavar="WHAT",
            help="what `onset` watches: planar, actuated, any, or joint names with commas",
        )


def add_span_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--from", dest="start", metavar="T", help="the first moment: seconds, onset or onset+N"
    )
    parser.add_argument("--to", dest="end", metavar="T", help="the last moment")


def with_progress(
    recording: "Recording", indices: range
) -> "closing[Generator[Sample, None, None]]":
    samples = (recording[index] for index in indices)
    return closing(track(samples, len(indices), "samples") if len(indices) > _LONG else samples)


def open_from(arguments: argparse.Namespace) -> "Recording":
    """Open `--state`, and say what the user did not choose."""
    from roqsim.recording import open_recording

    recording = open_recording(arguments.state, arguments.episode)
    recording.onset_select = arguments.onset_select
    say_what_is_amiss(recording)
    if arguments.episode is None and recording.episodes > 1:
        _log.info(
            "%s has %d episodes; this is the last, --episode %d",
            *(recording.path, recording.episodes, recording.episode),
        )
    return recording


def say_what_is_amiss(recording: "Recording") -> None:
    for flaw in recording.flaws:
        _log.warning("%s is of a flawed run: %s", recording.path, flaw)
    if recording.store.corrupt:
        _log.warning("%s is damaged inside, and is read up to there", recording.path)
    if recording.partial:
        _log.warning(
            "%s is partial: its run was cut short or is still going. It reaches %g s",
            *(recording.path, recording.store.samples["t"][-1]),
        )
