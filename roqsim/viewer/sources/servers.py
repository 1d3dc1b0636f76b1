"""A TCP server as a source, live or from a session log."""

import logging
import time
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future
from pathlib import Path

from roqsim import stream
from roqsim.core.commands import Command, Result, RunState
from roqsim.stream.client.remote import RecordSession
from roqsim.stream.protocol import profile as wire
from roqsim.viewer.scene.mirrored import MirrorCopier, MirrorCopy, MirroredView
from roqsim.viewer.scene.objects import Item, SceneView
from roqsim.viewer.sources.replay import Playback
from roqsim.viewer.sources.source import Ability, Packet, Source
from roqsim.viewer.sources.timeline import Timeline

# Wall seconds of each poll that may be spent reading towards the target of a seek.
_SEEK_BUDGET = 0.03

_log = logging.getLogger("roqsim")


class Connection(Source):
    """Reconnects whenever the server is lost, and keeps showing the last scene meanwhile.

    With `verbose`, each field that arrives is logged.
    """

    def __init__(
        self,
        address: str,
        rate_hz: float,
        folders: Sequence[str],
        profile: wire.WireProfile,
        log: Path | None = None,
    ) -> None:
        super().__init__(address)
        self._profile = profile
        self.verbose = False
        self.lost = False
        self.log: Path | None = None
        self._remote = stream.Remote(
            address, rate_hz=rate_hz, resource_dirs=folders, profile=profile, trace=self._trace
        )
        self.prompts = self._remote.prompts
        self._copier = MirrorCopier(self._remote.mirror, address)
        self._copy: MirrorCopy | None = None
        self._shown: MirrorCopy | None = None
        self._scene: MirroredView | None = None
        if log:
            self.record(log)
        self._remote.start(self)

    def _trace(self, offset: int, name: str, value: object) -> None:
        if self.verbose:
            _log.info("%8d %s = %.200r", offset, name, value)

    def on_frame(self, mirrored: stream.MirroredFrame | None) -> None:
        """Called by the Remote, on its thread."""
        while self._remote.charts:
            self._copier.note_charts(self._remote.charts.popleft())
        if mirrored:
            self._copy = self._copier.copy(mirrored.snapshot, mirrored.selected)
            self.packets.append(Packet(time.monotonic(), mirrored.size, mirrored.round_trip))
        else:
            self.lost, self._copier.charts = True, ()

    def on_step_done(self) -> None:
        """The viewer has nothing to do at the end of a Step."""

    def poll(self, rate_hz: float, selected: Item | None) -> SceneView | None:
        remote, was_healthy = self._remote, self.healthy
        remote.rate_hz, remote.selected = rate_hz, selected.name if selected else ""
        latest = remote.latest
        self.healthy, self.paused = latest is not None, remote.run_state is RunState.PAUSED
        self.status = remote.run_state.value if latest else remote.problem
        self.abilities = Ability.NONE
        if latest:
            self.lost = False
            control = Ability.RUN | Ability.PUSH | Ability.PLACE
            controlled = wire.has(latest.frame.features, self._profile.sim_control)
            self.abilities = Ability.EDIT | (control if controlled else Ability.NONE)
        elif was_healthy:
            self.problems.append(f"the server is lost: {remote.problem}")
        if (copy := self._copy) is None or copy is self._shown:
            return None
        self._shown, self._scene = copy, MirroredView(copy, self._scene)
        return self._scene

    def submit(self, command: Command[Result]) -> "Future[Result]":
        return self._remote.submit(command)

    def record(self, path: Path | None) -> "Future[Path | None]":
        """Start a session log at `path`, or end it with None."""

        def note(future: "Future[Path | None]") -> None:
            self.log = None if future.exception() else future.result()

        future = self._remote.submit(RecordSession(path))
        future.add_done_callback(note)
        return future

    def close(self) -> None:
        self._remote.close()


class LogReplay(Playback):
    """Each frame depends on earlier ones, so seeking back rereads the log, a little in each poll."""

    def __init__(
        self,
        path: Path,
        folders: Sequence[str],
        profile: wire.WireProfile,
        speed: float,
        loop: bool,
    ) -> None:
        self._log = stream.SessionLog(path, profile)
        super().__init__(path.name, Timeline(self._log.times, speed, loop=loop))
        self._folders = folders
        self._mirror = stream.Mirror(folders)
        self._copier = MirrorCopier(self._mirror, path.name)
        self._frames: Iterator[stream.Frame] | None = None
        self._read = 0
        self._last: MirroredView | None = None

    def _scene(self, index: int) -> SceneView | None:
        frames, self._frames = self._frames, None  # After an error, read from the start again.
        if frames is None or index < self._read:
            frames, self._read = iter(self._log), 0
            self._copier.charts = ()
        deadline = time.monotonic() + _SEEK_BUDGET
        for frame in frames:
            self._read += 1
            self._copier.note_charts(frame.charts)
            if self._read > index:
                self._mirror.update(frame)
                copy = self._copier.copy(self._mirror.snapshot())
                self._frames, self._last = frames, MirroredView(copy, self._last)
                return self._last
            if time.monotonic() > deadline:
                self._frames, self._shown = frames, -1
                break
        return None

    def scenes(self) -> Generator[SceneView, None, None]:
        with stream.Mirror(self._folders) as mirror:
            copier, scene = MirrorCopier(mirror, self.name), None
            for frame in self._log:
                mirror.update(frame)
                yield (scene := MirroredView(copier.copy(mirror.snapshot()), scene))

    def close(self) -> None:
        self._mirror.close()
