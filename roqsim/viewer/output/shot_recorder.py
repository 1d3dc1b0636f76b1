"""Shots, clips and camera takes of a replay, added to a shots file for `roqsim render`."""

import functools
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

from roqsim.errors import InputError
from roqsim.outputs.file_kinds import EDITED, NEW
from roqsim.outputs.files import numbers, taken, write_bytes
from roqsim.recording.format import files
from roqsim.shots import read_shots, render_args
from roqsim.viewer.notices import Notices
from roqsim.viewer.output.capture import in_background
from roqsim.viewer.scene.camera import Camera
from roqsim.viewer.sources.replay import Replay
from roqsim.world.parsing.yaml_reader import read_text

SHOTS_FILE = "shots.yaml"


class ShotRecorder:
    """`where` returns the path of the shots file, which may change.

    During a camera take, `take` maps each frame to its camera. `mark` is a clip's first frame.
    """

    def __init__(
        self, replay: Replay, where: Callable[[], Path], size: tuple[int, int], notices: Notices
    ) -> None:
        self._where = where
        self.ceiling = True
        self.weather, self.hour = "none", 0.0
        self.take: dict[int, dict[str, Any]] | None = None
        self.mark: int | None = None
        self._replay, self._size, self._notices = replay, size, notices
        self._previous: int | None = None

    @property
    def path(self) -> Path:
        return self._where()

    def add(self, camera: Camera, *, draw: bool = False) -> None:
        """Add a shot of the present frame. With `draw`, also render it in the background."""
        keys = {"at": self._replay.timeline.time, "view": _view(camera)}
        self._append("shot", "png", ".png", keys)
        if draw:
            shot, start = read_shots(self.path)[-1], time.monotonic()
            done = in_background(functools.partial(_draw, shot))
            self._notices.expect(
                done, lambda: f"drawing {shot['png']}: {time.monotonic() - start:.0f} s"
            )
            self._notices.watch(done, lambda png: self._notices.say(f"wrote {png}"))

    def toggle_clip(self, camera: Camera) -> None:
        """The first call marks one end. The second adds the clip, seen through `camera`."""
        timeline = self._replay.timeline
        if self.mark is None:
            self.mark = timeline.index
            return
        (first, last), self.mark = sorted((self.mark, timeline.index)), None
        if first == last:
            raise InputError("the clip has only one frame, so it is dropped")
        keys = {"from": timeline.times[first], "to": timeline.times[last], "view": _view(camera)}
        self._append("clip", "video", ".mp4", keys)

    def toggle_take(self) -> None:
        if self.take is None:
            self.take, self._previous = {}, None
            self._notices.hint("Camera take: play, move the camera, then Shift+F9")
            return
        if len(self.take) < 2:
            self.take = None
            raise InputError("the camera take never played, so it is dropped")
        times, frames = self._replay.timeline.times, sorted(self.take)
        keyframes = [{"t": times[frame], **self.take[frame]} for frame in frames]
        keys = {"from": times[frames[0]], "to": times[frames[-1]], "view": self.take[frames[0]]}
        self._append("take", "video", ".mp4", keys, {"version": 1, "keyframes": keyframes})
        self.take = None

    def update(self, camera: Camera) -> None:
        """Note the camera for a take. Playing a section again replaces all of its frames."""
        timeline = self._replay.timeline
        index, previous = timeline.index, self._previous
        self._previous = index if timeline.playing else None
        ran_out = previous is not None and index == len(timeline.times) - 1
        if self.take is not None and (timeline.playing or ran_out):
            for skipped in range(index if previous is None else previous + 1, index):
                self.take.pop(skipped, None)
            self.take[index] = camera.stated(free=True)

    def _append(
        self, kind: str, output: str, suffix: str, keys: dict[str, Any], camera_path: object = None
    ) -> None:
        """Raises InputError, and adds nothing, if the existing file is not a shots file."""
        folder, recording = self.path.parent, self._replay.recording
        exists = os.path.exists(self.path)
        earlier, text = (read_shots(self.path), read_text(self.path)) if exists else ([], "")
        named = {Path(shot.get(output, "")).name for shot in earlier}
        names = (f"{files.run_name(recording.path)}_{kind}{number}" for number in numbers())
        name = next(
            n
            for n in names
            if n + suffix not in named and not taken(folder / (n + suffix), folder / f"{n}.yaml")
        )
        width, height = (side - (side % 2 if output == "video" else 0) for side in self._size)
        shot = {
            "version": 1,
            "state": os.path.relpath(recording.path.resolve(), folder.resolve()),
            **({"episode": recording.episode} if recording.episodes > 1 else {}),
            **keys,
            **({} if self.ceiling else {"no_ceiling": True}),
            **({} if self.weather == "none" else {"weather": self.weather}),
            **({} if self.weather in ("none", "night") else {"time_of_day": self.hour}),
            **({"camera_path": f"{name}.yaml"} if camera_path else {}),
            "size": f"{width}x{height}",
            output: name + suffix,
            "source": "viewer",
        }
        if camera_path:
            write_bytes(folder / f"{name}.yaml", _dump(camera_path).encode(), NEW)
        text += "\n" if text and not text.endswith("\n") else ""
        write_bytes(self.path, f"{text}---\n{_dump(shot)}".encode(), EDITED)
        self._notices.say(f"added the {kind} {name} to {self.path}")


def _draw(shot: dict[str, Any]) -> str:
    command = [sys.executable, "-P", "-m", "roqsim", "render", *render_args(shot)]
    run = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if run.returncode:
        raise InputError(f"roqsim render failed: {run.stderr.strip()[-400:]}")
    return str(shot["png"])


def _view(camera: Camera) -> dict[str, Any]:
    """Every key of the view, so that none is inherited from the world's own view."""
    return {"track": None, "follow_heading": False} | camera.stated()


def _dump(document: object) -> str:
    return yaml.safe_dump(document, sort_keys=False, default_flow_style=None, allow_unicode=True)
