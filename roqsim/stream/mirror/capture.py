"""Screenshots and videos of a mirror, from a camera that the user or the server places."""

import itertools
import logging
import math
import os
import queue
import re
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import numpy as np
from PIL import Image

from roqsim.errors import InputError
from roqsim.geometry import MAX_COORDINATE, Vec3, add, vec3
from roqsim.render import encoding, framing
from roqsim.render.renderer import FrameRenderer
from roqsim.render.views import Orbit, Size, parse_size
from roqsim.stream.mirror.mirror import Mirror
from roqsim.stream.protocol.frame import Prompt, PromptKind

_FOVY = 45.0
_ANGLES = 130.0, -35.0  # Azimuth and elevation of a camera that nobody has placed.
_FPS = 30

_log = logging.getLogger("roqsim")


@dataclass
class Placement:
    """Where the camera is. With no `orbit` and nothing to `follow`, it frames the whole scene.

    `offset` leads from the followed object to the eye. The server cannot move a `fixed` camera.
    """

    orbit: Orbit | None = None
    follow: str = ""
    offset: Vec3 | None = None
    fixed: bool = False


class _VideoWriter:
    """Encodes on a thread, at a constant rate in wall time. Slow drawing repeats pictures."""

    def __init__(self, path: Path, size: Size) -> None:
        self.size = Size(size.width // 2 * 2, size.height // 2 * 2)
        self._path = path
        self._start: float | None = None
        self._count = 0
        self._waiting: queue.Queue[tuple[Image.Image, int] | None] = queue.Queue(4)
        self._thread = threading.Thread(target=self._encode, name="video")
        self._thread.start()

    @property
    def frames_due(self) -> int:
        self._start = self._start or time.monotonic()
        return math.floor((time.monotonic() - self._start) * _FPS) + 1 - self._count

    def add(self, picture: Image.Image) -> None:
        count = self.frames_due
        self._waiting.put((picture, count))
        self._count += count

    def close(self) -> None:
        self._waiting.put(None)
        self._thread.join()

    def _pictures(self) -> Iterator[Image.Image]:
        while repeated := self._waiting.get():
            yield from itertools.repeat(*repeated)

    def _encode(self) -> None:
        pictures = self._pictures()
        try:
            encoding.write_video(pictures, self._path, self.size, Fraction(_FPS))
            _log.info("wrote %s", self._path)
        except InputError as error:
            _log.error("%s", error)
        finally:
            for _ in pictures:  # Empty the queue, or `add` would block for ever.
                pass


class MirrorCapture:
    """The files that a server asks for go into `folder`, and never replace an existing file."""

    def __init__(self, mirror: Mirror, placement: Placement, size: Size, folder: Path) -> None:
        self._mirror = mirror
        self._placement = placement
        self._size = size
        self._folder = folder
        self._renderer: FrameRenderer | None = None
        self._video: _VideoWriter | None = None

    def close(self) -> None:
        self._stop_video()
        if self._renderer:
            self._renderer.close()

    @property
    def recording_video(self) -> bool:
        return self._video is not None

    def screenshot(self, path: Path) -> None:
        encoding.write_still(self._draw(self._size), path)
        _log.info("wrote %s", path)

    def handle_prompts(self, prompts: tuple[Prompt, ...], *, capture: bool) -> None:
        """Call this for each frame, after the mirror's update. Only `capture` allows writing files."""
        for kind, arguments in prompts:
            if kind is PromptKind.WINDOW_SIZE:
                self._resize(*arguments)
            elif kind in (PromptKind.CAMERA, PromptKind.FOCUS):
                self._move_camera(kind, arguments)
            elif capture and kind is PromptKind.SCREENSHOT:
                self.screenshot(self._unused_path(time.strftime("roqsim_%Y%m%d_%H%M%S"), ".png"))
            elif capture and kind in (PromptKind.START_VIDEO, PromptKind.STOP_VIDEO):
                self._stop_video()
                if arguments:
                    self._start_video(*arguments)
        if self._video and self._video.frames_due:
            self._video.add(self._draw(self._video.size))

    def _resize(self, width: int, height: int) -> None:
        try:
            self._size = parse_size(f"{width}x{height}")
        except ValueError as error:
            _log.warning("the server asks for %d x %d pixels, but %s", width, height, error)

    def _move_camera(self, kind: PromptKind, arguments: tuple[float, ...]) -> None:
        if self._placement.fixed:
            return
        if kind is PromptKind.FOCUS:
            names = {tag: name for name, tag in self._mirror.tags.items()}
            if (name := names.get(int(arguments[0]))) in self._mirror.entities:
                self._placement = Placement(follow=name, offset=self._placement.offset)
        elif max(map(abs, arguments)) < MAX_COORDINATE / 4:
            self._placement = Placement(Orbit.between(vec3(arguments[:3]), vec3(arguments[3:])))

    def _start_video(self, requested_name: str) -> None:
        name = Path(
            re.sub(r"[^\w.-]", "_", re.split(r"[/\\]", requested_name)[-1][-60:]).lstrip(".-")
        )
        suffix = ".webm" if name.suffix.lower() == ".webm" else ".mp4"
        self._video = _VideoWriter(self._unused_path(name.stem or "video", suffix), self._size)

    def _stop_video(self) -> None:
        video, self._video = self._video, None
        if video:
            video.close()

    def _unused_path(self, stem: str, suffix: str) -> Path:
        stems = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
        paths = (self._folder / f"{candidate}{suffix}" for candidate in stems)
        return next(path for path in paths if not os.path.lexists(path))

    def _draw(self, size: Size) -> Image.Image:
        self._renderer = self._renderer or FrameRenderer(
            None, video=bool(self._video), no_ceiling=False
        )
        return self._renderer.draw(self._mirror.state, self._orbit(size).view(size, _FOVY))

    def _orbit(self, size: Size) -> Orbit:
        """The framing is computed once and then kept, so that a video does not zoom in and out."""
        place, state = self._placement, self._mirror.state
        field = framing.FieldOfView(_FOVY, size.width / size.height)
        if place.follow not in self._mirror.tags:
            place.orbit = place.orbit or field.fit(framing.scene_points(state), *_ANGLES)
            return place.orbit
        root, model = self._mirror.root(place.follow), state.model
        geoms = framing.visible_solids(model)
        geoms = geoms[model.body_rootid[model.geom_bodyid[geoms]] == root]
        pose = state.body_pose(root)
        points = framing.corners(state, geoms) if len(geoms) else np.array([pose.position] * 8)
        centre = vec3((points.min(axis=0) + points.max(axis=0)) / 2)
        if place.offset is None:
            clear = framing.focus(state, framing.Target(geoms, points, 0.0), field, 1.6)
            place.offset = vec3(np.subtract(clear.eye, centre))
        return Orbit.between(add(centre, place.offset), centre)
