"""From a file or an address to a source."""

import contextlib
import subprocess
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

from roqsim.errors import InputError, RoqsimError
from roqsim.files import check_writable
from roqsim.recording import files, open_recording
from roqsim.recording.request import DEFAULT_PATH
from roqsim.stream import Beacon, Discovery
from roqsim.stream.client import DEFAULT_ADDRESS, split_address
from roqsim.stream.profile import parse_profile
from roqsim.viewer.live import Child, Job
from roqsim.viewer.replay import Replay
from roqsim.viewer.servers import Connection, LogReplay
from roqsim.viewer.source import Source
from roqsim.world.resources import MODEL_SUFFIXES

if TYPE_CHECKING:
    from roqsim.viewer.app import App

_MOST_RECENT = 8
_LISTING_PERIOD = 0.5  # Wall seconds.


class Opener:
    """What fails to open raises RoqsimError, and leaves what was open. `address` is the last dialled."""

    def __init__(self, app: "App") -> None:
        self._app = app
        self._profile = parse_profile(app.options.wire)
        self.address = next(iter(app.settings.recent_connections), DEFAULT_ADDRESS)
        self.discovery_problem = ""
        self._discovery: Discovery | None = None
        self._servers: list[Beacon] = []
        self._listed = 0.0
        self._others: list[subprocess.Popen[bytes]] = []

    @property
    def folders(self) -> list[str]:
        named = (*self._app.options.resource_dirs, *self._app.settings.resource_dirs)
        return [folder for folder in dict.fromkeys(named) if Path(folder).is_dir()]

    def connect(self, address: str, log: Path | None = None) -> None:
        app, address = self._app, address.strip()
        split_address(address)
        if log:
            check_writable(log)
        app.show(Source())  # A server has one seat, and this viewer may be in it.
        self.address = address
        app.show(Connection(address, app.update_rate, self.folders, self._profile, log))
        recent = dict.fromkeys((address, *app.settings.recent_connections))
        app.preferences.change(recent_connections=tuple(recent)[:_MOST_RECENT])

    def run(self, target: str, *, inspects: bool = False) -> None:
        takes = str(self._app.capture.folder.absolute() / DEFAULT_PATH)
        self._app.show(Child(Job(target, self.folders, inspects, takes)))

    def replay(self, path: Path, episode: int | None = None, at: str | None = None) -> None:
        options = self._app.options
        if path.suffix.lower() == ".rrtcs":
            speed, loop = options.replay_speed, options.replay_loop
            self._app.show(LogReplay(path, self.folders, self._profile, speed, loop))
            return
        with contextlib.ExitStack() as undo:
            recording = undo.enter_context(open_recording(path, episode))
            self._app.show(Replay(recording, at, options.replay_speed, options.replay_loop))
            undo.pop_all()

    @staticmethod
    def replays(name: str) -> bool:
        return name.lower().endswith((files.ARCHIVE, files.PART, ".rrtcs"))

    def open(self, name: str) -> None:
        """A recording or a log is replayed, a model is inspected, and anything else is run."""
        if self._app.attached:
            raise InputError("this viewer belongs to its run; open files in `roqsim viewer`")
        if not (name := name.strip()):
            raise InputError("name a world, a model, a recording or a session log")
        path = Path(name).expanduser()
        if self.replays(name):
            self.replay(path)
        else:
            self.run(str(path), inspects=name.lower().endswith(MODEL_SUFFIXES))

    def add_folder(self, folder: str) -> None:
        if not (folder and (path := Path(folder).expanduser()).is_dir()):
            raise InputError(f"{folder!r} is not a folder")
        known = self._app.settings.resource_dirs[-99:]
        self.set_folders(tuple(dict.fromkeys((*known, str(path.absolute())))))

    def set_folders(self, folders: tuple[str, ...]) -> None:
        self._app.preferences.change(resource_dirs=folders)
        self.refresh_assets()

    def refresh_assets(self) -> None:
        if isinstance(source := self._app.source, Connection) and not source.log:
            self.connect(self.address)

    def servers(self) -> list[Beacon]:
        """Those that have announced themselves lately. Listening starts with the first call."""
        if not (self._discovery or self.discovery_problem):
            try:
                self._discovery = Discovery(self._profile, network=self._app.options.network)
            except RoqsimError as error:
                self.discovery_problem = str(error)
        if self._discovery and time.monotonic() - self._listed > _LISTING_PERIOD:
            self._servers, self._listed = self._discovery.servers(), time.monotonic()
        return self._servers

    def open_another(self) -> None:
        """A viewer of its own, which outlasts this one if it has a window."""
        flags = ["--no-auto-connect", *["--web"] * self._app.options.web]
        flags += (f"--wire={change}" for change in self._app.options.wire)
        command = [sys.executable, "-P", "-m", "roqsim", "viewer", *flags]
        self._others.append(subprocess.Popen(command, stdin=subprocess.DEVNULL))
        if self._app.options.web:
            self._app.notices.hint("Its address is in the terminal")

    def close(self) -> None:
        if self._discovery:
            self._discovery.close()
        for other in self._others if self._app.options.web else ():
            other.terminate()
            other.wait()
