"""The flags of the commands that read a recording."""

import argparse
import logging
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from roqsim.recording import Recording

_log = logging.getLogger("roqsim")


def add_state_flags(parser: argparse.ArgumentParser, required: bool) -> None:
    parser.add_argument(
        "--state", required=required, metavar="FILE", help="a recording: .npz or .npz.part"
    )
    parser.add_argument(
        "--episode",
        type=int,
        metavar="N",
        help="which stretch between time resets, from 0 (default: the last)",
    )
    parser.add_argument(
        "--onset-select",
        default="auto",
        metavar="WHAT",
        help="what `onset` watches: planar, actuated, any, or joint names with commas",
    )


def open_from(arguments: argparse.Namespace) -> "Recording":
    """Open `--state`, and say what the user did not choose."""
    from roqsim.recording import open_recording

    recording = open_recording(arguments.state, arguments.episode)
    recording.onset_select = arguments.onset_select
    if recording.partial:
        _log.warning(
            "%s is partial: its run was cut short or is still going. It reaches %g s",
            *(recording.path, recording.times[-1]),
        )
    if arguments.episode is None and recording.episodes > 1:
        _log.info(
            "%s has %d episodes; this is the last, --episode %d",
            *(recording.path, recording.episodes, recording.episode),
        )
    return recording
