"""Starting the recording that the options of a run ask for."""

import functools
import logging
import os
import re
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING

from roqsim.errors import InputError
from roqsim.outputs.files import numbers, taken
from roqsim.recording.format import files
from roqsim.run.options import DEFAULT_FPS, DEFAULT_RECORDING, RecordingOptions

if TYPE_CHECKING:
    from roqsim.recording.write.recorder import Recorder
    from roqsim.session.session import Session

_RATE = re.compile(r"[\d.]{1,30}(e[+-]?\d{1,2})?|\d{1,15}/\d{1,15}", re.ASCII)

_log = logging.getLogger("roqsim")


def start_recording(
    session: "Session",
    options: RecordingOptions,
    *,
    output_dir: str | os.PathLike[str] | None = None,
    suffix: str = "",
) -> "Recorder | None":
    """Record `session` until it closes, if `options` ask for a recording or for a file made from one.

    Relative paths start at `output_dir`, RUN_OUTPUT_DIR or OUTPUT_DIR, the first that is set.
    `suffix` goes before the extension of every file that is written. Raises InputError.
    """
    capture, poses, fps = options.capture_export_dir, options.sim_poses, options.capture_fps
    wanted = bool(capture or poses) if options.record is None else options.record
    if wanted is False:
        if capture or poses or fps:
            _log.warning("nothing is recorded without --record or ROQSIM_RECORD")
        return None
    path = DEFAULT_RECORDING if wanted is True else wanted
    if Path(path).suffix != files.ARCHIVE:
        raise InputError(f"a recording's name ends in .npz, and {path!r} does not")
    rate = _capture_rate(DEFAULT_FPS if fps is None else fps)
    folder = Path(output_dir or files.output_folder()).absolute()

    from roqsim.recording.write.outputs import Outputs
    from roqsim.recording.write.recorder import Recorder

    outputs = Outputs(folder / os.path.expanduser(path), suffix, poses=poses)
    try:
        derive = functools.partial(_export, folder / capture, outputs.suffix) if capture else None
        recorder = Recorder(session, outputs, rate, derive)
    except BaseException:
        outputs.discard()
        raise
    session.attach(recorder)
    return recorder


def record_to(
    session: "Session", path: str | os.PathLike[str], fps: float | str | None = None
) -> "Recorder":
    """Record `session` to `path`. The other options come from their environment variables."""
    options = RecordingOptions.resolve({"record": os.fspath(path), "capture_fps": fps})
    recorder = start_recording(session, options)
    assert recorder
    return recorder


def _capture_rate(value: float | str) -> Fraction:
    """Samples per simulated second, from a number or a fraction such as 500/17."""
    try:
        rate = Fraction(str(value)) if _RATE.fullmatch(str(value).strip()) else Fraction(0)
    except (ValueError, ZeroDivisionError):
        rate = Fraction(0)
    if not Fraction(1, 1000) <= rate <= 10**6:
        raise InputError(
            f"{value!r} is not a capture rate: give 0.001 to 1000000 fps, as in 25 or 500/17"
        )
    return rate


def _export(wanted: Path, suffix: str, archive: Path) -> None:
    """Write the run capture, to a numbered folder if `wanted` has one already."""
    from roqsim.export.capture import export_capture
    from roqsim.recording.read.reader import open_recording

    wanted = wanted.resolve()
    folders = (wanted.with_name(wanted.name + suffix + number) for number in numbers())
    folder = next(folder for folder in folders if not taken(folder / "capture.json"))
    with open_recording(archive) as recording:
        export_capture(recording, folder)
    _log.info("wrote the run capture to %s", folder)
    if recording.episodes > 1:
        _log.warning(
            "the capture has the last of %d episodes; for another, run `roqsim export capture --episode N`",
            recording.episodes,
        )
