"""`--video`: a run is recorded, and drawn once it has ended. The video replaces nothing."""

import logging
import os
from pathlib import Path

from roqsim.errors import InputError
from roqsim.outputs.files import check_writable, drafting, publish
from roqsim.recording.format.files import output_folder


class RunVideo:
    """Raises InputError at once if the file could not be written, so that no run is wasted."""

    def __init__(self, name: str) -> None:
        from roqsim.render.encoding import is_video

        self._path = output_folder() / os.path.expanduser(name)
        if not is_video(self._path):
            raise InputError(f"--video {name} must end in .mp4 or .webm")
        check_writable(self._path)

    @property
    def recording(self) -> Path | None:
        """Where to record without `--record`: beside the video, unless ROQSIM_RECORD names a file."""
        named = os.getenv("ROQSIM_RECORD", "").endswith(".npz")
        return None if named else self._path.absolute().with_suffix(".npz")

    def draw(self, archive: Path) -> None:
        from roqsim.cli import replaying
        from roqsim.recording import open_recording

        log = logging.getLogger("roqsim")
        with open_recording(archive) as recording, drafting(self._path) as draft:
            if recording.episodes > 1:
                log.info("the video shows all %d episodes, one after another", recording.episodes)
            replaying.whole_run(recording, draft)
            path = publish(draft, self._path)
        if path != self._path:
            log.warning("%s exists, and is left as it is", self._path)
        log.info("wrote the video to %s", path)
