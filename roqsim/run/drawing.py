"""Drawing a recording, for `roqsim render --state` and for `--video` after a run.

With no `out`, `still` and `video` resolve everything and draw nothing. Each returns its part of the
JSON line.
"""

import itertools
import logging
import math
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from roqsim.errors import InputError
from roqsim.recording import Recording, Sample, open_recording
from roqsim.render import encoding, framing
from roqsim.render.cameras import first_with
from roqsim.render.job import VIDEO_SIZE, RenderJob, Request
from roqsim.render.views import Moment
from roqsim.run.progress import track
from roqsim.world.loader import World

# How many samples, spread over the run, the view of the whole scene must contain.
_FRAMED_SAMPLES = 24

_log = logging.getLogger("roqsim")


def still(
    recording: Recording, request: Request, out: Path | None, at: str | None
) -> dict[str, Any]:
    sample = recording.at(recording.times[-1] if at is None else at)
    job = _job(recording, request, sample)
    if out:
        if at is None:
            _log.info("with no --at, this is the last sample, at %g s", sample.sim_time)
        job.still(sample, out)
    return _sample_summary(recording, sample) | job.summary(sample)


def video(
    recording: Recording,
    request: Request,
    out: Path | None,
    start: str | None = None,
    end: str | None = None,
) -> dict[str, Any]:
    """One frame for each sample, at the recording's rate."""
    indices = recording.indices(start, end)
    first, last = recording.times[indices[0]], recording.times[indices[-1]]
    opening = recording[indices[0]]
    job = _job(recording, request, opening)
    if out:
        samples = track(recording.range(start, end), len(indices), "frames")
        with closing(samples), closing(job.frames(samples)) as frames:
            encoding.write_video(frames, out, job.size, recording.fps)
    span = {"from": first, "to": last, "frames": len(indices), "fps": float(recording.fps)}
    return _sample_summary(recording, opening) | span | job.summary(opening)


def whole_run(recording: Recording, out: Path) -> None:
    """A video of every episode, one after the other, at the highest of their rates."""
    fps = max(episode.fps for episode in _episodes(recording))
    with (
        closing(_frames_with_repeats(recording, fps)) as drawn,
        closing(track(drawn, len(recording.store.samples), "frames")) as frames,
    ):
        repeated = itertools.chain.from_iterable(itertools.starmap(itertools.repeat, frames))
        encoding.write_video(repeated, out, VIDEO_SIZE, fps)


def _episodes(run: Recording) -> Iterator[Recording]:
    for number in range(run.episodes):
        with open_recording(run.path, number) as episode:
            yield episode


def _frames_with_repeats(
    run: Recording, fps: Fraction
) -> Generator[tuple[Image.Image, int], None, None]:
    """Each sample's picture, and how many frames it lasts: another world may have another rate."""
    due = Fraction(0)
    for episode in _episodes(run):
        job = _job(episode, Request(video=True), episode[0])
        with closing(job.frames(episode.range())) as frames:
            for frame in frames:
                shown, due = math.ceil(due), due + fps / episode.fps
                yield frame, math.ceil(due) - shown


def confirm_world(recording: Recording, world: World) -> None:
    """Check that the recording was made in `world`. The recording's own copy is what gets drawn."""
    recorded = set(recording.at(recording.times[0]).scene.entities)
    declared = {entity.name for entity in world.plan.entities}
    if missing := declared - recorded:
        raise InputError(
            f"{recording.path} was not recorded in {world.listing.name}: it has no "
            f"{', '.join(sorted(missing))}. A recording contains its world, so leave the target out"
        )
    _log.info("%s contains its own world, which is drawn in place of the target", recording.path)


def _job(recording: Recording, request: Request, first: Sample) -> RenderJob:
    spread = np.unique(np.linspace(0, len(recording) - 1, _FRAMED_SAMPLES).astype(int))
    others = [recording[index] for index in spread.tolist()]
    if request.places_camera:
        leading: list[Moment] = [first]
        if name := request.subject:
            leading.append(
                first_with(name, itertools.chain([first], recording.generation_starts()))[0]
            )
            if leading[1] is not first and not request.video:
                _log.warning("%r is not in the world at %g s", name, first.sim_time)
        return RenderJob(
            request, [*leading, *others], recording.view.model_dump(exclude_defaults=True)
        )
    if not request.path and recording.camera(-1):
        cameras = filter(None, (recording.camera(sample.index) for sample in others))
        above = max(camera.eye[2] for camera in cameras) > framing.ceiling_height(first.state)
        request = replace(
            request, path=_RecordedCamera(recording), no_ceiling=request.no_ceiling or above
        )
        return RenderJob(request, others, {})
    return RenderJob(replace(request, no_ceiling=True), others, {})


class _RecordedCamera:
    """The viewer's camera during the run. Samples from before the viewer opened use its first pose."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        cameras = (recording.camera(sample.index) for sample in recording.generation_starts())
        self._first = next(filter(None, cameras))

    def at(self, time: float) -> dict[str, Any]:
        return (self._recording.camera(self._recording.at(time).index) or self._first)._asdict()


def _sample_summary(recording: Recording, sample: Sample) -> dict[str, Any]:
    return {
        "state": str(recording.path),
        "episode": recording.episode,
        "partial": recording.partial,
        "sim_time": sample.sim_time,
        "index": sample.index,
    }
