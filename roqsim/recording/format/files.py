"""The names and columns of a run's files, and whether a process still writes them."""

import contextlib
import fcntl
import os
from pathlib import Path

from roqsim.geometry import POSE_COLUMNS

ARCHIVE, PART, CLOCK_MAP = ".npz", ".npz.part", ".clock_map.csv"
POSES, ENTITY_LIST = "sim_poses.csv", "entities.json"

POSE_HEADER = ",".join(("timestamp", "wall_time", "frame", *POSE_COLUMNS))
CLOCK_HEADER = "wall_ts,sim_ts"


def run_name(path: Path) -> str:
    """`run` for any of the files that are named after it."""
    ending = next((e for e in (PART, CLOCK_MAP, ARCHIVE) if path.name.endswith(e)), "")
    return path.name.removesuffix(ending)


def sibling(path: Path, ending: str) -> Path:
    return path.with_name(run_name(path) + ending)


def csv_cell(text: str) -> str:
    """A name as one cell, which a spreadsheet will not take for a formula."""
    text = " ".join(text.splitlines())
    text = f"'{text}" if text.startswith(("=", "+", "-", "@", "\t")) else text
    return '"' + text.replace('"', '""') + '"' if "," in text or '"' in text else text


def output_folder() -> Path:
    """Where a run's relative paths start. SCENARIO_OUTPUT_DIR is not used, as all runs share it."""
    return Path(os.environ.get("RUN_OUTPUT_DIR") or os.environ.get("OUTPUT_DIR") or "")


def sync_name(path: Path) -> None:
    """Put a new file's entry in its folder on the disk, where the file system can."""
    with contextlib.suppress(OSError):
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def being_written(part: Path) -> bool:
    """The recorder locks its `.part` file, and the system releases the lock however the process ends."""
    try:
        with part.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except OSError:
        pass
    return False
