"""Screenshots, videos and PNG sequences of the scene, without the panels.

The offscreen renderer draws them from the viewer's camera, on a thread. Frames are queued as
snapshots, so a slow renderer finishes late but drops nothing.
"""

import functools
import os
import queue
import re
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from roqsim.errors import InputError
from roqsim.optics.imaging import View
from roqsim.outputs.files import check_writable, numbers, suffixed, taken
from roqsim.physics.snapshot import Snapshot
from roqsim.physics.state import State
from roqsim.render import encoding
from roqsim.render.look import Look
from roqsim.render.renderer import FrameRenderer
from roqsim.render.views import Size
from roqsim.viewer.notices import Notices
from roqsim.viewer.scene.camera import Viewport
from roqsim.viewer.scene.objects import SceneView

Frames = Iterable[Image.Image]
Sink = Callable[[Frames], object]


def in_background(work: Callable[[], object]) -> "Future[object]":
    executor = ThreadPoolExecutor(1, "capture")
    future = executor.submit(work)
    executor.shutdown(wait=False)
    return future


class _Frame(NamedTuple):
    snapshot: Snapshot
    sim_time: float
    view: View
    look: Look
    repeats: int


class CaptureJob:
    """Renders frames of one size and gives them to `sink`. `taken` and `drawn` count the frames."""

    def __init__(self, path: Path, size: Size, sink: Sink, *, still: bool, ceiling: bool) -> None:
        self.path, self.size = path, size
        self.taken = self.drawn = 0
        self._queue: queue.SimpleQueue[_Frame | None] = queue.SimpleQueue()
        self.done = in_background(lambda: self._write(sink, still, ceiling))

    def add_frame(self, scene: SceneView, viewport: Viewport, look: Look, count: int = 1) -> None:
        self.taken += count
        snapshot = Snapshot.take(scene.state, 0, 0, {})
        self._queue.put(_Frame(snapshot, scene.sim_time, viewport.view(self.size), look, count))

    def progress(self) -> str:
        return f"{self.path.name}: {self.drawn} of {self.taken} frames drawn"

    def end(self) -> None:
        self._queue.put(None)

    def _write(self, sink: Sink, still: bool, ceiling: bool) -> None:
        with closing(FrameRenderer(None, video=not still, no_ceiling=not ceiling)) as renderer:
            sink(self._frames(renderer))

    def _frames(self, renderer: FrameRenderer) -> Iterator[Image.Image]:
        state: State | None = None
        while exposure := self._queue.get():
            snapshot, sim_time, view, look, count = exposure
            state = snapshot.restore(state)
            frame = renderer.draw(state, view, look, sim_time)
            for _ in range(count):
                yield frame
                self.drawn += 1


class Capture:
    """`video` has `fps` frames a wall second. `sequence` takes one of every `stride` frames shown."""

    def __init__(self, folder: Path, notices: Notices) -> None:
        self.folder = folder
        self.fps, self.crf, self.stride = 30, 20, 1
        self.ceiling, self.look = True, Look()
        self.video: CaptureJob | None = None
        self.sequence: CaptureJob | None = None
        self.last_sequence: CaptureJob | None = None
        self.jobs: list[CaptureJob] = []
        self._notices = notices
        self._writing: list[Future[object]] = []
        self._named: set[Path] = set()
        self._video_clock = 0.0, 0
        self._frames_shown = 0

    @property
    def place(self) -> Path:
        """The absolute path of the output folder. `folder` is as the user typed it."""
        return Path(os.path.abspath(os.path.expanduser(self.folder)))

    def new_path(self, kind: str, suffix: str) -> Path:
        """An unused path in the output folder, with the present time in its name."""
        kind = re.sub(r"[^\w.-]+", "_", kind)[:80]
        return self.unused(f"roqsim_{kind}_{time.strftime('%Y%m%d_%H%M%S')}{suffix}")

    def unused(self, name: str) -> Path:
        wanted = self.place / name
        paths = (suffixed(wanted, number) for number in numbers())
        path = next(path for path in paths if not (taken(path) or path in self._named))
        self._named.add(path)
        return path

    def _start(self, path: Path, size: Size, sink: Sink, *, still: bool = False) -> CaptureJob:
        job = CaptureJob(path, size, sink, still=still, ceiling=self.ceiling)
        self.jobs.append(job)
        self._report(job.done, path, job.progress)
        return job

    def _report(self, done: "Future[object]", path: Path, progress: Callable[[], str]) -> None:
        self._writing = [*(other for other in self._writing if not other.done()), done]
        self._notices.expect(done, progress)
        self._notices.watch(done, lambda _: self._notices.say(f"wrote {path}"))

    def screenshot(
        self, scene: SceneView, viewport: Viewport, path: Path | None = None
    ) -> CaptureJob:
        file = path or self.new_path("viewer", ".png")
        check_writable(file, encoding.PICTURE)

        def write(frames: Frames) -> None:
            for frame in frames:
                encoding.write_still(frame, file)

        job = self._start(file, _size(viewport, 1), write, still=True)
        job.add_frame(scene, viewport, self.look)
        job.end()
        return job

    def start_video(self, viewport: Viewport, name: str = "") -> None:
        """`name` is a file in the output folder; without an extension it is an MP4."""
        self.stop_video()
        name = name if Path(name).suffix or not name else f"{name}.mp4"
        path = self.unused(name) if name else self.new_path("viewer", ".mp4")
        size = _size(viewport, 2)
        self.video = self._start(path, size, self._video_sink(path, size))
        self._video_clock = time.monotonic(), self.fps

    def _video_sink(self, path: Path, size: Size) -> Sink:
        if not encoding.is_video(path):
            raise InputError(f"{path} is not the name of a video")
        check_writable(path)
        return functools.partial(
            encoding.write_video, path=path, size=size, fps=Fraction(self.fps), crf=self.crf
        )

    def stop_video(self) -> None:
        if self.video:
            self.video.end()
        self.video = None

    def start_sequence(self, viewport: Viewport) -> None:
        folder = self.new_path("frames", "")
        check_writable(folder / "000000.png")

        def write(frames: Frames) -> None:
            for number, frame in enumerate(frames):
                encoding.write_still(frame, folder / f"{number:06}.png")

        self.sequence, self._frames_shown = self._start(folder, _size(viewport, 2), write), 0

    def stop_sequence(self) -> None:
        if self.sequence:
            self.sequence.end()
            self.sequence, self.last_sequence = None, self.sequence

    def encode_sequence(self, job: CaptureJob) -> None:
        path = self.unused(f"{job.path.name}.mp4")
        sink, pictures = self._video_sink(path, job.size), sorted(job.path.glob("*.png"))
        if not pictures:
            raise InputError(f"{job.path} holds no pictures")
        done = in_background(lambda: sink(map(Image.open, pictures)))
        self._report(done, path, lambda: f"encoding {path}")

    def update(self, scene: SceneView | None, viewport: Viewport) -> None:
        self.jobs = [job for job in self.jobs if not job.done.done()]
        if self.video not in self.jobs:
            self.video = None
        if self.sequence not in self.jobs:
            self.sequence = None
        if scene and self.video:
            start, fps = self._video_clock
            if (due := 1 + int((time.monotonic() - start) * fps) - self.video.taken) > 0:
                self.video.add_frame(scene, viewport, self.look, due)
        if scene and self.sequence:
            if self._frames_shown % self.stride == 0:
                self.sequence.add_frame(scene, viewport, self.look)
            self._frames_shown += 1

    def close(self) -> None:
        """Wait until every queued frame is written."""
        self.stop_video()
        self.stop_sequence()
        if waiting := sum(job.taken - job.drawn for job in self.jobs if job.taken > 1):
            self._notices.say(f"drawing the last {waiting} frames")
        wait(self._writing)


def _size(viewport: Viewport, multiple: int) -> Size:
    return Size(*(max(16, min(int(side), 8192) // multiple * multiple) for side in viewport.size))
