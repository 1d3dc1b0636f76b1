"""Opens a file or an address as the viewer's source."""

import contextlib
import os
import subprocess
import sys
import time
from pathlib import Path

from roqsim.errors import InputError, RoqsimError
from roqsim.inputs.resources import Resolver
from roqsim.inputs.suffixes import MODEL_SUFFIXES, WORLD_SUFFIXES
from roqsim.outputs.files import check_writable
from roqsim.recording import open_recording
from roqsim.recording.format import files
from roqsim.stream import Beacon, Discovery
from roqsim.stream.client.client import DEFAULT_ADDRESS, split_address
from roqsim.stream.protocol.profile import parse_profile
from roqsim.viewer.process.pipe import Job
from roqsim.viewer.sources.live import Child
from roqsim.viewer.sources.replay import Replay
from roqsim.viewer.sources.servers import Connection, LogReplay
from roqsim.viewer.sources.source import Source
from roqsim.viewer.state import ViewerState

_LOG = ".rrtcs"
REPLAY_SUFFIXES = (files.ARCHIVE, files.PART, _LOG)
_MOST_RECENT = 8
_LISTING_PERIOD = 0.5  # Wall seconds.


class Opener:
    """A failure to open raises RoqsimError and keeps the present source.

    `address` is the last server's. A world loads in a child process, so its errors arrive later, as
    problems of its source.
    """

    def __init__(self, viewer: ViewerState) -> None:
        self._viewer = viewer
        self._profile = parse_profile(viewer.options.wire)
        self.address = next(iter(viewer.settings.recent_connections), DEFAULT_ADDRESS)
        self.discovery_problem = ""
        self._discovery: Discovery | None = None
        self._servers: list[Beacon] = []
        self._listed = 0.0
        self._others: list[subprocess.Popen[bytes]] = []

    @property
    def folders(self) -> list[str]:
        named = (*self._viewer.options.resource_dirs, *self._viewer.settings.resource_dirs)
        return list(filter(os.path.isdir, dict.fromkeys(map(os.path.expanduser, named))))

    def connect(self, address: str, log: Path | None = None) -> None:
        viewer, address = self._viewer, address.strip()
        split_address(address)
        if log:
            check_writable(log)
        viewer.show(Source())  # A server takes one client, and this viewer may be that client.
        self.address = address
        viewer.show(Connection(address, viewer.update_rate, self.folders, self._profile, log))
        recent = dict.fromkeys((address, *viewer.settings.recent_connections))
        viewer.preferences.change(recent_connections=tuple(recent)[:_MOST_RECENT])

    def run(self, target: str, *, inspects: bool = False) -> None:
        resolver = Resolver(folders=tuple(map(Path, self.folders)))
        resolver.find(target, "world", WORLD_SUFFIXES + MODEL_SUFFIXES)
        self._viewer.show(Child(Job(target, self.folders, inspects)))

    def replay(self, path: Path, episode: int | None = None, at: str | None = None) -> None:
        """Replay a recording, or a session log if `path` has that extension."""
        if path.suffix.lower() == _LOG:
            self.replay_log(path, at)
            return
        options, notices = self._viewer.options, self._viewer.notices
        with contextlib.ExitStack() as undo:
            recording = undo.enter_context(open_recording(path, episode))
            self._viewer.show(Replay(recording, at, options.replay_speed, options.replay_loop))
            undo.pop_all()
        if recording.partial:
            notices.say(f"{path} is partial: its run was cut short or is still going")
        if episode is None and recording.episodes > 1:
            notices.say(
                f"{path} has {recording.episodes} episodes; this is the last, "
                f"--episode {recording.episode}"
            )

    def replay_log(self, path: Path, at: str | None = None) -> None:
        """`at` is seconds since the log began."""
        try:
            start = None if at is None else float(at)
        except ValueError:
            raise InputError(f"a moment of a session log is seconds, not {at!r}") from None
        speed, loop = self._viewer.options.replay_speed, self._viewer.options.replay_loop
        log = LogReplay(path, self.folders, self._profile, speed, loop)
        if start is not None:
            log.timeline.seek_time(start)
        self._viewer.show(log)

    @staticmethod
    def replays(name: str) -> bool:
        return name.lower().endswith(REPLAY_SUFFIXES)

    def open(self, name: str) -> None:
        """Replay a recording or a log, inspect a model, or run anything else as a world."""
        if self._viewer.attached:
            raise InputError("this viewer belongs to its run; open files in `roqsim viewer`")
        if not (name := os.path.expanduser(name.strip())):
            raise InputError("name a world, a model, a recording or a session log")
        if self.replays(name):
            self.replay(Path(name))
        else:
            self.run(name, inspects=name.lower().endswith(MODEL_SUFFIXES))

    def add_folder(self, folder: str) -> None:
        if not os.path.isdir(path := os.path.expanduser(folder)):
            raise InputError(f"{folder!r} is not a folder")
        known = self._viewer.settings.resource_dirs[-99:]
        self.set_folders(tuple(dict.fromkeys((*known, os.path.abspath(path)))))

    def set_folders(self, folders: tuple[str, ...]) -> None:
        self._viewer.preferences.change(resource_dirs=folders)
        self.refresh_assets()

    def refresh_assets(self) -> None:
        if isinstance(source := self._viewer.source, Connection) and not source.log:
            self.connect(self.address)

    def servers(self) -> list[Beacon]:
        """The servers that announced themselves recently. The first call starts listening."""
        if not (self._discovery or self.discovery_problem):
            try:
                self._discovery = Discovery(self._profile, network=self._viewer.options.network)
            except RoqsimError as error:
                self.discovery_problem = str(error)
        if self._discovery and time.monotonic() - self._listed > _LISTING_PERIOD:
            self._servers, self._listed = self._discovery.servers(), time.monotonic()
        return self._servers

    def open_another(self) -> None:
        """Start a separate viewer. A window outlives this viewer, and a browser's viewer does not."""
        options = self._viewer.options
        flags = [
            "--no-auto-connect",
            *["--web"] * options.web,
            *["--network"] * options.network,
            *["--no-save-settings"] * (not options.save_settings),
            f"--screenshot-dir={self._viewer.capture.place}",
            *(f"--resource-dir={folder}" for folder in options.resource_dirs),
            *(f"--wire={change}" for change in options.wire),
        ]
        command = [sys.executable, "-P", "-m", "roqsim", "viewer", *flags]
        self._others.append(subprocess.Popen(command, stdin=subprocess.DEVNULL))
        if options.web:
            self._viewer.notices.hint("The new viewer's address is in the terminal")

    def close(self) -> None:
        if self._discovery:
            self._discovery.close()
        for other in self._others if self._viewer.options.web else ():
            other.terminate()
            other.wait()
