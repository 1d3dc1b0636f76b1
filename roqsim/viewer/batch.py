"""The flags that make `roqsim viewer` write files or exit by itself, such as --screenshot."""

import time

from roqsim.errors import InputError, RoqsimError
from roqsim.outputs.files import check_writable
from roqsim.render import encoding
from roqsim.stream import StreamError
from roqsim.viewer.app import App
from roqsim.viewer.output import reports
from roqsim.viewer.output.capture import CaptureJob
from roqsim.viewer.sources.live import Child
from roqsim.viewer.sources.replay import Playback
from roqsim.viewer.sources.source import Source


class Batch:
    """Create this after the first source is open. If that source fails to load, the viewer quits.

    An output file that cannot be written raises InputError at once. `finish` raises later errors.
    """

    def __init__(self, app: App) -> None:
        options = app.options
        if options.screenshot and encoding.is_video(options.screenshot):
            raise InputError(f"--screenshot {options.screenshot} must end in .png or .jpg")
        if options.screenshot:
            check_writable(options.screenshot, encoding.PICTURE)
        if options.export_scene:
            check_writable(options.export_scene, reports.SCENE)
        self._app, self._first = app, app.source
        self._trajectory = reports.Trajectory(options.trajectory) if options.trajectory else None
        self._start = time.monotonic()
        self._seen = False
        self._screenshot: CaptureJob | None = None
        self._failure: RoqsimError | None = None

    def update(self) -> None:
        try:
            self._work()
        except RoqsimError as error:
            self._failure = error
            self._app.quit()

    def _work(self) -> None:
        app, options = self._app, self._app.options
        scene, source, elapsed = app.scene, app.source, time.monotonic() - self._start
        if scene and not self._seen:
            self._seen = True
            if options.export_scene:
                reports.write_scene(scene, options.export_scene)
            if self._trajectory and isinstance(source, Playback):  # Playing would skip frames.
                for each in source.scenes():
                    self._trajectory.add(each)
            if options.screenshot:
                self._screenshot = app.capture.screenshot(scene, app.viewport, options.screenshot)
                app.quit()
        if scene and self._trajectory and not isinstance(source, Playback):
            self._trajectory.add(scene)
        over = options.exit_after is not None and elapsed >= options.exit_after
        if not self._seen:
            if isinstance(source, Child) and source.stopped and source is self._first:
                raise InputError(f"{source.name} did not load")
            if options.screenshot and type(source) is Source:
                raise InputError("nothing is open, so there is nothing to take a screenshot of")
            waited = options.wait_for_server is not None and elapsed >= options.wait_for_server
            if waited or (over and (options.screenshot or options.export_scene)):
                raise StreamError(f"no scene came within {elapsed:.1f} s: {source.status}")
        if over:
            app.quit()

    def close(self) -> None:
        if self._trajectory:
            self._trajectory.close()

    def finish(self) -> None:
        if self._failure:
            raise self._failure
        if self._screenshot:
            self._screenshot.done.result()
