"""`--video`: a run is recorded, and drawn once it has ended. The video never replaces a file."""

import logging
import os
from pathlib import Path

from roqsim.errors import InputError
from roqsim.outputs.files import check_writable, drafting, publish
from roqsim.recording.format.files import output_folder


class RunVideo:
    """Raises InputError before the run if the video could not be written.

    `recording` is the file beside the video, for a run that names no recording of its own.
    """

    def __init__(self, name: str) -> None:
        from roqsim.render.encoding import is_video

        self._path = output_folder() / os.path.expanduser(name)
        if not is_video(self._path):
            raise InputError(f"--video {name} must end in .mp4 or .webm")
        check_writable(self._path)
        self.recording = str(self._path.absolute().with_suffix(".npz"))

    def draw(self, archive: Path) -> None:
        from roqsim.recording import open_recording
        from roqsim.run import drawing

        log = logging.getLogger("roqsim")
        with open_recording(archive) as recording, drafting(self._path) as draft:
            if recording.episodes > 1:
                log.info("the video shows all %d episodes, one after another", recording.episodes)
            drawing.whole_run(recording, draft)
            path = publish(draft, self._path)
        if path != self._path:
            log.warning("%s exists already, and is not replaced", self._path)
        log.info("wrote the video to %s", path)
