"""What the commands that read a recording share: their flags, and opening the file."""

import argparse
import logging
from collections.abc import Generator
from contextlib import closing
from typing import TYPE_CHECKING

from roqsim.run.command_line import Parser
from roqsim.run.progress import track

if TYPE_CHECKING:
    from roqsim.recording import Recording, Sample

MOMENT_HELP = "seconds, onset, onset+N or onset-N"

# With fewer samples, the work ends before a progress bar could be read.
_SAMPLES_FOR_PROGRESS = 2500

_log = logging.getLogger("roqsim")


def add_state_flags(parser: Parser, *, required: bool = True, moments: bool = True) -> None:
    """With `moments`, also the flags that choose a part of the episode."""
    add = parser.flag
    add("--state FILE", "The recording, a .npz or .npz.part file.", required=required)
    add(
        "--episode N",
        "The episode, counted from 0. Each time reset starts one. The default is the last.",
        type=int,
    )
    parser.set_defaults(onset_select="auto")
    if moments:
        add("--from T", f"The first moment: {MOMENT_HELP}. The default is the start.", dest="start")
        add("--to T", "The last moment. The default is the end.", dest="end")
        add(
            "--onset-select WHAT",
            "The motion that `onset` waits for: planar, actuated, any, or joint names between commas.",
            default="auto",
        )


def with_progress(
    recording: "Recording", indices: range
) -> "closing[Generator[Sample, None, None]]":
    samples = (recording[index] for index in indices)
    return closing(
        track(samples, len(indices), "samples") if len(indices) > _SAMPLES_FOR_PROGRESS else samples
    )


def open_from(arguments: argparse.Namespace) -> "Recording":
    """Open `--state`, and say which episode is read if the user did not choose one."""
    from roqsim.recording import open_recording

    recording = open_recording(arguments.state, arguments.episode)
    recording.onset_select = arguments.onset_select
    warn_of_defects(recording)
    if arguments.episode is None and recording.episodes > 1:
        _log.info(
            "%s has %d episodes; this is the last, --episode %d",
            *(recording.path, recording.episodes, recording.episode),
        )
    return recording


def warn_of_defects(recording: "Recording") -> None:
    for flaw in recording.flaws:
        _log.warning("%s records a flawed run: %s", recording.path, flaw)
    if recording.store.corrupt:
        _log.warning("%s is damaged inside, and is read only up to the damage", recording.path)
    if recording.partial:
        _log.warning(
            "%s is partial: its run was cut short or is still going. It reaches %g s",
            *(recording.path, recording.store.samples["t"][-1]),
        )
