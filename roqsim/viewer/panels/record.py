"""The Record tab: screenshots, takes, shots, session logs and videos."""

from pathlib import Path

from mujoco.studio.dear_imgui import dear_imgui as imgui

from roqsim.viewer.app import App
from roqsim.viewer.output.shot_recorder import ShotRecorder
from roqsim.viewer.panels import widgets
from roqsim.viewer.panels.widgets import button, section
from roqsim.viewer.sources.servers import Connection
from roqsim.viewer.sources.source import Ability


class RecordPanel:
    def __init__(self, app: App) -> None:
        self._app = app
        self._folder, self._video = str(app.capture.place), ""

    def draw(self) -> None:
        app, source = self._app, self._app.source
        imgui.SeparatorText("Record")
        imgui.TextUnformatted("Output folder")
        folder = widgets.entry("Output folder", "the working folder", self._folder)[1]
        if folder != self._folder:
            self._folder, app.capture.folder = folder, Path(folder.strip() or Path.cwd())
        button(app, "Screenshot", app.screenshot, tip="The scene, without the panels (F12)")
        if app.can(Ability.SESSION) and section("Take"):
            button(app, "End the take" if source.take else "Start a take", app.toggle_take)
            widgets.note(
                f"{source.take}: {source.take_seconds:.1f} s so far"
                if source.take
                else "A recording of the run from now on, for replay and roqsim render."
            )
        if app.shots and section("Shots and clips"):
            self._shots(app.shots)
        if isinstance(source, Connection) and section("Session log"):
            self._log(source)
        if section("Video"):
            self._video_section()
        if section("PNG sequence"):
            self._sequence()

    def _shots(self, shots: ShotRecorder) -> None:
        app = self._app
        button(app, "Add shot##here", shots.add, app.camera)
        imgui.SameLine()
        button(app, "Add + PNG", lambda: shots.add(app.camera, draw=True))
        verb = "Start a" if shots.mark is None else "End the"
        button(app, f"{verb} clip", shots.toggle_clip, app.camera)
        imgui.SameLine()
        verb = "Start a" if shots.take is None else "End the"
        button(app, f"{verb} camera take", shots.toggle_take)
        widgets.note(f"They go to {shots.path}, for roqsim render.")

    def _log(self, connection: Connection) -> None:
        app = self._app
        if imgui.Button("End the log" if connection.log else "Start a log"):
            path = None if connection.log else app.capture.new_path("session", ".rrtcs")
            app.notices.watch(connection.record(path))
        widgets.note(str(connection.log or "The server's updates, for --replay-session."))

    def _video_section(self) -> None:
        app, capture = self._app, self._app.capture
        if capture.video:
            button(app, "Stop the video", capture.stop_video)
            return
        self._video = widgets.entry("Video", "A name in .mp4, .webm, .mov or .mkv", self._video)[1]
        widgets.slider("Frames/s", capture, "fps", 1, 240)
        widgets.slider("CRF (low is best)", capture, "crf", 0, 51)
        button(app, "Start a video", capture.start_video, app.viewport, self._video.strip())

    def _sequence(self) -> None:
        app, capture = self._app, self._app.capture
        if capture.sequence:
            button(app, "Stop the sequence", capture.stop_sequence)
            return
        widgets.slider("Every N frames", capture, "stride", 1, 120)
        button(app, "Start a sequence", capture.start_sequence, app.viewport)
        if (last := capture.last_sequence) and last.done.done():
            imgui.SameLine()
            button(app, "Encode to video", capture.encode_sequence, last)
