"""Opening a recording. Its states stay on the disk until they are asked for."""

import bisect
import builtins
import functools
import math
import os
import re
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError

from roqsim.core.composing import Composer
from roqsim.core.scene import MAX_ENTITIES
from roqsim.errors import InputError, RecordingError
from roqsim.physics.diagnostics import capture_warnings
from roqsim.recording.format.archive import open_store
from roqsim.recording.format.documents import SceneDocument, read_document
from roqsim.recording.format.store import Block, Store
from roqsim.recording.read.navigation import NavigationLog
from roqsim.recording.read.onset import Onset, OnsetFinder
from roqsim.recording.read.rebuild import RebuiltScene, read_piece
from roqsim.recording.read.sample import Sample
from roqsim.recording.read.stored_outputs import MessageLog
from roqsim.render.views import Orbit
from roqsim.world.config.settings import ViewSettings

Moment = float | str

_ONSET = re.compile(r"onset\s*(?:([+-])\s*([\d.]+(?:e-?\d+)?))?")
_ROUNDING = 1e-9
# Seconds: the last that a ROS stamp can hold, and by how much a time may be off its step.
_LATEST, _OFF_STEP = 2**31 - 1, 1e-5


def open_recording(path: str | os.PathLike[str], episode: int | None = None) -> "Recording":
    """Open a `.npz`, or the `.npz.part` of a run that is still going or was killed.

    Episodes count from 0, or back from -1; the default is the last. Raises RecordingError.
    """
    capture_warnings()
    store = open_store(Path(path))
    try:
        return Recording(store, episode)
    except BaseException:
        store.close()
        raise


class Recording:
    """One episode of a run. `partial` says that the run did not end on purpose, or has not yet.

    `flaws` say why the run, in any of its episodes, was not sound or will not repeat.
    A moment is simulated seconds, `onset`, `onset+N` or `onset-N`.
    """

    def __init__(self, store: Store, episode: int | None) -> None:
        self.store = store
        self.path = store.path
        self.meta: dict[str, Any] = store.meta
        self.partial = store.meta.get("complete") is not True
        self.flaws: tuple[str, ...] = tuple(store.meta.get("flaws", ()))
        self.onset_select = "auto"
        self._bounds = _episode_bounds(store)
        self.episodes = len(self._bounds) - 1
        if not -self.episodes <= (episode or 0) < self.episodes:
            choices = f"0 to {self.episodes - 1}" if self.episodes > 1 else "only episode 0"
            raise InputError(f"{self.path} has no episode {episode}; it has {choices}")
        self.episode = (-1 if episode is None else episode) % self.episodes
        self._first, end = self._bounds[self.episode : self.episode + 2]
        self.samples = store.samples[self._first : end]
        self.times: NDArray[np.float64] = self.samples["t"]
        self.wall_times: NDArray[np.float64] = self.samples["w"]
        self.document = functools.lru_cache(16)(self._read_document)
        self._messages = MessageLog(store, int(self.samples["episode"][0]))
        self.navigation = NavigationLog(store, self._messages, self)
        self._composer = Composer()
        self.rebuilt = functools.lru_cache(4)(self._rebuild)
        remembering = functools.lru_cache(2 * MAX_ENTITIES)
        self.piece = remembering(
            functools.partial(read_piece, store, read_asset=remembering(store.read))
        )
        self._block = functools.lru_cache(2)(self._read_block)
        self.first_scene = first = self.document(int(self.samples["generation"][0]))
        self.fps = 1 / (Fraction(*first.timestep) * first.capture_every_steps)
        finder = OnsetFinder(self.times, float(self.fps), self.blocks, self.document, self.rebuilt)
        self._onset = functools.cache(finder.find)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        return len(self.times)

    def close(self) -> None:
        self.store.close()

    @property
    def view(self) -> ViewSettings:
        """The world's `sim.view`."""
        try:
            return ViewSettings.model_validate(self.first_scene.view, strict=False)
        except ValidationError as error:
            raise self.store.damaged(f"its view: {error.errors()[0]['msg']}") from None

    @property
    def real_time_factor(self) -> float:
        """Simulated seconds per wall second, over all episodes. NaN for a single sample."""
        times, walls, bounds = self.store.samples["t"], self.store.samples["w"], self._bounds
        simulated = np.sum(times[np.subtract(bounds[1:], 1)] - times[bounds[:-1]])
        wall = walls[-1] - walls[0]
        return float(simulated / wall) if wall > 0 else math.nan

    def onset(self, select: str | None = None) -> Onset:
        """When the run starts to move, judged by `select` or else by `onset_select`."""
        return self._onset(select or self.onset_select)

    def moment(self, moment: Moment) -> float:
        """In seconds. Raises InputError if it is over half a sample period outside the episode."""
        time, first, last = self._seconds(moment), self.times[0], self.times[-1]
        slack = 0.5 / self.fps + _ROUNDING
        if not first - slack <= time <= last + slack:
            named = f"{moment} ({time:g} s)" if "onset" in str(moment) else f"{time:g} s"
            whole = f"episode {self.episode} of {self.path}" if self.episodes > 1 else self.path
            raise InputError(f"{named} is outside {whole}, which runs from {first:g} to {last:g} s")
        return time

    def _seconds(self, moment: Moment) -> float:
        relative = _ONSET.fullmatch(str(moment).strip())
        try:
            seconds = float("".join(relative.groups("0")) if relative else moment)
        except ValueError:
            raise InputError(
                f"{moment!r} is not a moment: give seconds, onset, onset+N or onset-N"
            ) from None
        if not relative:
            return seconds
        if (onset := self.onset().time) is None:
            raise InputError(f"{self.path} has no onset: nothing in it moved")
        return onset + seconds

    def at(self, moment: Moment) -> Sample:
        """The nearest sample."""
        time = self.moment(moment)
        after = min(bisect.bisect_left(self.times, time), len(self) - 1)
        nearer = after and time - self.times[after - 1] <= self.times[after] - time
        return self[after - 1 if nearer else after]

    def range(self, start: Moment | None = None, end: Moment | None = None) -> Iterator[Sample]:
        """Every sample from `start` to `end`, both included."""
        return map(self.__getitem__, self.indices(start, end))

    def indices(self, start: Moment | None = None, end: Moment | None = None) -> builtins.range:
        """The indices of the samples that `range` gives. Raises InputError if there is none."""
        low, high = self.times[0], self.times[-1]
        # A span around the onset is cut to fit, because a user cannot know where the onset is.
        if start is not None and not ("onset" in str(start) and self._seconds(start) < low):
            low = self.moment(start)
        if end is not None and not ("onset" in str(end) and self._seconds(end) > high):
            high = self.moment(end)
        first = bisect.bisect_left(self.times, low - _ROUNDING)
        if not (found := range(first, bisect.bisect_right(self.times, high + _ROUNDING))):
            raise InputError(
                f"no sample lies from {low:g} to {high:g} s; there are {float(self.fps):g} a "
                f"second, from {self.times[0]:g} to {self.times[-1]:g} s"
            )
        return found

    def generation_starts(self, indices: builtins.range | None = None) -> Iterator[Sample]:
        """The first sample of each generation, among `indices` or in the whole episode."""
        indices = indices or range(len(self))
        generations = self.samples["generation"][indices.start : indices.stop]
        changes = np.flatnonzero(generations[1:] != generations[:-1]) + 1
        return (self[indices[offset]] for offset in (0, *changes.tolist()))

    def camera(self, index: int) -> Orbit | None:
        """The camera of the window in which the run was watched, once there was one."""
        block, offset = self._locate(self._first + range(len(self))[index])
        columns = self.document(block.generation).columns().get("camera", slice(0))
        match block.states[offset, columns].tolist():
            case [x, y, z, distance, azimuth, elevation] as values:
                if not (all(map(math.isfinite, values)) and distance > 0):
                    raise self.store.damaged(f"sample {index} has no valid camera")
                return Orbit((x, y, z), distance, azimuth, elevation)
        return None

    def blocks(self) -> Iterator[Block]:
        """The episode's raw states, which need no world."""
        row, end = self._first, self._first + len(self)
        while row < end:
            block, offset = self._locate(row)
            within = slice(offset, offset + end - row)
            yield (block := Block(block.samples[within], block.states[within]))
            row += len(block.samples)

    def _locate(self, row: int) -> tuple[Block, int]:
        number = bisect.bisect_right(self.store.starts, row) - 1
        return self._block(number), row - self.store.starts[number]

    def __getitem__(self, index: int) -> Sample:
        index = range(len(self))[index]
        block, offset = self._locate(self._first + index)
        record, row = block.samples[offset], block.states[offset].copy()
        return Sample(index, record, row, self.rebuilt, self._messages, self.navigation)

    def _read_block(self, number: int) -> Block:
        block = self.store.block(number)
        document, samples = self.document(block.generation), block.samples
        if block.states.shape[1] != document.width:
            raise self.store.damaged(f"the states of generation {block.generation} do not fit it")
        times = samples["step"] * float(Fraction(*document.timestep))
        if samples["step"].min() < 0 or np.abs(times - samples["t"]).max() > _OFF_STEP:
            raise self.store.damaged("its times do not match its steps")
        return block

    def _read_document(self, generation: int) -> SceneDocument:
        return read_document(self.store, f"scene/{generation}", SceneDocument)

    def _rebuild(self, generation: int) -> RebuiltScene:
        document = self.document(generation)
        return RebuiltScene(
            self.store, document, list(map(self.piece, document.pieces)), self._composer
        )


def _episode_bounds(store: Store) -> list[int]:
    """The row at which each episode starts, then the number of rows."""
    times, episodes = store.samples["t"], store.samples["episode"]
    if not len(times):
        raise RecordingError(f"{store.path} holds no sample: its run has not written one")
    changes = episodes[1:] != episodes[:-1]
    onward = np.where(changes, episodes[1:] > episodes[:-1], times[1:] > times[:-1])
    if not (0 <= times.min() <= times.max() <= _LATEST and onward.all()):
        raise store.damaged("its samples are not in the order of time")
    return [0, *(np.flatnonzero(changes) + 1).tolist(), len(times)]
