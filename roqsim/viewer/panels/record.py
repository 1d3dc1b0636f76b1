"""The Record tab: screenshots, takes, shots, session logs and videos."""

from pathlib import Path

from mujoco.studio.dear_imgui import dear_imgui as imgui

from roqsim.render.encoding import VIDEO_SUFFIXES
from roqsim.viewer.app import App
from roqsim.viewer.output.shot_recorder import ShotRecorder
from roqsim.viewer.panels import widgets
from roqsim.viewer.panels.files import PathField
from roqsim.viewer.panels.widgets import button, section
from roqsim.viewer.sources.servers import Connection
from roqsim.viewer.sources.source import Ability
from roqsim.viewer.tools.file_browser import Wanted

_FOLDER = Wanted("Choose the output folder", "folder")
_VIDEO = Wanted("Name the video", "new file", VIDEO_SUFFIXES)


class RecordPanel:
    def __init__(self, app: App) -> None:
        self._app = app
        self._folder = PathField(app, "Output folder", str(app.capture.place), self._use_folder)
        self._video = PathField(app, "Video")

    def _use_folder(self, folder: str) -> None:
        self._app.capture.folder = Path(folder.strip() or Path.cwd())

    def draw(self) -> None:
        app, source = self._app, self._app.source
        imgui.SeparatorText("Record")
        imgui.TextUnformatted("Output folder")
        before = self._folder.text
        self._folder.draw("the working folder", _FOLDER)
        if self._folder.text != before:
            self._use_folder(self._folder.text)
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
        self._video.draw("A name in .mp4, .webm, .mov or .mkv", _VIDEO, base=capture.place)
        widgets.slider("Frames/s", capture, "fps", 1, 240)
        widgets.slider("CRF (low is best)", capture, "crf", 0, 51)
        button(app, "Start a video", capture.start_video, app.viewport, self._video.text.strip())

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
