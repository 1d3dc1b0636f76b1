"""Whether and where to record, from arguments and the ROQSIM_* variables."""

import functools
import logging
import os
import re
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING

from roqsim.errors import InputError
from roqsim.inputs import switches
from roqsim.outputs.files import numbers, taken
from roqsim.recording.format import files

if TYPE_CHECKING:
    from roqsim.recording.write.recorder import Recorder
    from roqsim.session.session import Session

DEFAULT_PATH = "run.npz"
DEFAULT_FPS = 25

_RATE = re.compile(r"[\d.]{1,30}(e[+-]?\d{1,2})?|\d{1,15}/\d{1,15}", re.ASCII)

_log = logging.getLogger("roqsim")


def start_recording(
    session: "Session",
    *,
    path: str | os.PathLike[str] | None = None,
    fps: Fraction | float | str | None = None,
    output_dir: str | os.PathLike[str] | None = None,
    suffix: str = "",
) -> "Recorder | None":
    """Record `session` until it closes, if `path` or ROQSIM_RECORD asks for that.

    So does a variable that asks for one of the files beside a recording.
    Relative paths start at `output_dir`, RUN_OUTPUT_DIR or OUTPUT_DIR, the first that is set.
    `suffix` goes before the extension of everything that is written. Raises InputError.
    """
    variable = os.environ.get
    capture = variable("ROQSIM_CAPTURE_EXPORT_DIR")
    poses = switches.switch("ROQSIM_SIM_POSES", variable("ROQSIM_SIM_POSES"))
    if path is None:
        path = variable("ROQSIM_RECORD", "")
        if not Path(path).suffix:
            name = "ROQSIM_RECORD, unless it names a file that ends in .npz,"
            wanted = switches.switch(name, path, default=bool(capture or poses))
            path = DEFAULT_PATH if wanted else None
    if path is None:
        if capture or poses or fps:
            _log.warning("nothing is recorded without --record or ROQSIM_RECORD")
        return None
    if Path(path).suffix != files.ARCHIVE:
        raise InputError(f"a recording's name ends in .npz, and {os.fspath(path)!r} does not")
    rate = capture_rate((variable("ROQSIM_CAPTURE_FPS") or DEFAULT_FPS) if fps is None else fps)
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


def capture_rate(value: Fraction | float | str) -> Fraction:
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
            "it has the last of %d episodes; `roqsim export capture --episode N` gives another",
            recording.episodes,
        )
