"""A recording as a source."""

import abc
import functools
import time
from collections.abc import Generator

from roqsim.errors import RoqsimError
from roqsim.physics.state import State
from roqsim.recording import Recording
from roqsim.viewer.scene.objects import Item, SceneView
from roqsim.viewer.scene.rebuilt import RebuiltView, SceneIndex
from roqsim.viewer.sources.source import Source
from roqsim.viewer.sources.timeline import Timeline

# A replay advances by at most this many wall seconds a frame, so a stall does not skip ahead.
_LONGEST_FRAME = 0.5


class Playback(Source, abc.ABC):
    """A source that shows the frame at its timeline's position."""

    timeline: Timeline

    def __init__(self, name: str, timeline: Timeline) -> None:
        super().__init__(name)
        self.timeline, self.healthy = timeline, True
        self._shown = -1
        self._polled: float | None = None

    @abc.abstractmethod
    def _scene(self, index: int) -> SceneView | None: ...

    @abc.abstractmethod
    def scenes(self) -> Generator[SceneView, None, None]:
        """Yield every frame from the start. Each is valid until the next. Raises RoqsimError."""

    def poll(self, rate_hz: float, selected: Item | None) -> SceneView | None:
        timeline, now = self.timeline, time.monotonic()
        if self._polled is not None:
            timeline.advance(min(now - self._polled, _LONGEST_FRAME))
        self._polled, self.paused = now, not timeline.playing
        self.status = "paused" if self.paused else "replaying"
        if timeline.index == self._shown:
            return None
        self._shown = timeline.index
        try:
            return self._scene(timeline.index)
        except RoqsimError:  # This frame is damaged, but the others can still be viewed.
            timeline.playing = False
            raise

    def hold(self) -> None:
        self._polled = None


class Replay(Playback):
    """Owns `recording`. With `at`, the replay opens paused at that moment."""

    def __init__(
        self, recording: Recording, at: str | None = None, speed: float = 1.0, loop: bool = False
    ) -> None:
        super().__init__(recording.path.name, Timeline(recording.times.tolist(), speed, loop=loop))
        self.recording = recording
        self._scene_index = functools.lru_cache(4)(SceneIndex)
        self._state: State | None = None
        if at is not None:
            self.timeline.seek(recording.at(at).index)

    def _scene(self, index: int) -> SceneView:
        sample = self.recording.at(self.timeline.times[index])
        self._state = sample.restore(self._state)
        return RebuiltView(self._scene_index(sample.rebuilt), self._state, sample.recall)

    def scenes(self) -> Generator[SceneView, None, None]:
        state: State | None = None
        for sample in self.recording.range():
            state = sample.restore(state)
            yield RebuiltView(self._scene_index(sample.rebuilt), state, sample.recall)

    def close(self) -> None:
        self.recording.close()
